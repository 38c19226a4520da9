//! `stalled-rollout`: old revisions still serving past the progress deadline. It only reports: they are what serves.

use super::{Check, Rule, Severity};
use crate::{
    family::Family,
    finding::Finding,
    model::Workload,
    pass::Pass,
    settings::Mode,
    text::{count, list},
};

pub static RULE: Rule = Rule {
    name: "stalled-rollout",
    finds: "unpaused Deployments past their progress deadline that still run old pods",
    details: "Old revisions still serving past the progress deadline, with the cause and the way back.",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[],
    remedies: &[],
    reads: &[],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(deployment) = family.deployment().filter(|deployment| deployment.past_deadline && !deployment.paused)
    else {
        return;
    };
    let old: Vec<_> = family.superseded().filter(|set| set.total > 0 || set.live().next().is_some()).collect();
    let Some(fallback) = old.iter().max_by_key(|set| (set.available, set.revision)) else { return };

    let titles: Vec<String> = old.iter().map(|set| set.title()).collect();
    let pods = old.iter().map(|set| set.live().count().max(set.total as usize)).fold(0, usize::saturating_add);
    let reason = format!(
        "past its progress deadline, still on {} of {}{}; fix that, or go back: {}",
        count(pods, "pod"),
        list(titles.iter().map(String::as_str)),
        cause(family, deployment).map(|cause| format!(": {cause}")).unwrap_or_default(),
        fallback.undo_command(&deployment.meta.name, &family.snapshot.namespace),
    );
    pass.add(Finding::new(deployment, reason));
}

fn cause(family: &Family<'_>, deployment: &Workload) -> Option<String> {
    if let Some(trouble) = &deployment.trouble {
        return Some(format!("new pods cannot be created ({trouble})"));
    }
    let unready = family.current()?.live().filter(|pod| !pod.ready);
    let pod = unready.min_by_key(|pod| (pod.trouble.is_none(), &pod.meta.name))?;
    let detail = pod.trouble.as_ref().map(|trouble| format!(": {trouble}")).unwrap_or_default();
    Some(format!("new pod {} is {:?} and not ready{detail}", pod.meta.name, pod.phase))
}
