//! Whether a user has asked for pods to be replaced, going only by what no policy can write.

use revkeeper_policy::{
    model::{ON_CONFIG_CHANGE_ANNOTATION, Pod, RESTART_LABEL, THEIR_OPT_INS, Workload, reloader},
    protocol::ConfigState,
    time::Time,
};

use crate::Planned;

/// Whether it has revkeeper's opt-in for changes of config, or Wave's, or one of Reloader's that is not turned off.
pub(crate) fn has_opted_in(workload: &Workload) -> bool {
    let mut annotations = workload.annotations.iter().chain(workload.template_annotations.iter());
    annotations.any(|(key, value)| {
        if **key == *ON_CONFIG_CHANGE_ANNOTATION {
            return true;
        }
        if reloader::KEYS.iter().any(|keys| **key == *keys.reload) {
            return !value.is_empty();
        }
        let is_switch = THEIR_OPT_INS.contains(&&**key) || reloader::is_opt_in(key);
        is_switch && ["1", "t", "true"].iter().any(|on| value.eq_ignore_ascii_case(on))
    })
}

/// Whether the pod is older than a restart label whose time has come.
pub(crate) fn is_requested(family: &Planned, pod: &Pod) -> bool {
    let cutoff = family.workload_of(pod).and_then(|it| it.meta.labels.get(RESTART_LABEL)).and_then(Time::from_label);
    cutoff.is_some_and(|cutoff| cutoff <= family.snapshot.now && pod.meta.created.is_some_and(|it| it < cutoff))
}

/// Whether the pod is older than a restart label, or than the last write to config that its workload follows.
pub(crate) fn is_outdated(family: &Planned, pod: &Pod) -> bool {
    if family.workload_of(pod).is_none() {
        return false;
    }
    if is_requested(family, pod) {
        return true;
    }
    // The config labels are the policy's own word, so the objects themselves have to show a later write.
    let mut contents = family.snapshot.facts.config.values().filter_map(ConfigState::content);
    let Some(created) = pod.meta.created else { return false };
    // Only times are compared, since pods and config need not share an etcd, and so resourceVersions.
    contents.any(|content| content.written.or(content.created).is_some_and(|written| created <= written))
}

/// Whether its node is cordoned, and it is either being replaced already or on the node that a user has named.
pub(crate) fn is_leaving_its_node(family: &Planned, pod: &Pod) -> bool {
    let is_named = family.snapshot.extras.node_request.as_ref().is_some_and(|it| pod.node.as_ref() == Some(&it.node));
    family.snapshot.facts.cordon_under(pod).is_some() && (is_named || pod.is_moved())
}

/// Whether evicting this pod uses up one of the live removals that the breaker allows.
pub fn counts_towards_breaker(family: &Planned, pod: &Pod) -> bool {
    pod.is_live() && !is_outdated(family, pod) && !is_leaving_its_node(family, pod)
}
