//! What a kubelet cannot set up for a pod: its config, its volumes, its sandbox or a container.

use super::{own_pod, recurring};
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::{ConfigKind, Culprit, Event, Pod, Symptom},
    protocol::{Code, ConfigState, Fix, Outlook},
    text::{between, clip},
};

const OF_VOLUMES: Blame = Blame::Only(&["volumes", "volumeMounts"]);
const OF_SANDBOX: Blame =
    Blame::Only(&["runtimeClassName", "sysctls", "hostNetwork", "hostPort", "annotations", "dns"]);

pub fn of_container<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, culprit: &Culprit) -> Cause<'a> {
    let (state, message) =
        (culprit.waiting.as_deref().unwrap_or_default(), culprit.message.as_deref().unwrap_or_default());
    let place = format!("({state}, pod {})", pod.meta.name);
    if let Some(cause) = of_config(inquiry, pod, message, &culprit.to_string(), &place) {
        return cause;
    }
    // The kubelet goes on to name the pod and the container.
    let message = clip(message.split(" (pod: ").next().unwrap_or_default(), 300);
    let colon = if message.is_empty() { "" } else { ": " };
    let cause =
        Cause::in_pod(pod, Code::ContainerConfig, format!("{culprit} cannot be created{colon}{message} {place}"));
    if message.contains("runAsNonRoot") || message.contains("non-root policy") {
        let fix = inquiry.edit("set securityContext.runAsUser to a number other than 0");
        return cause.fix(fix).blame(Blame::Only(&["runAsNonRoot", "runAsUser", "].image"]));
    }
    cause.fix(inquiry.edit("correct what the message names")).blame(Blame::Likely(&[
        "securityContext",
        "volume",
        "command",
    ]))
}

/// A volume or a sandbox that keeps a pod's containers from being started. Only Events show those.
pub fn from_events<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, events: &'a [Event]) -> Option<Cause<'a>> {
    // The kubelet pulls images only once the volumes and the sandbox are there.
    let got_further = events.iter().find(|event| matches!(&*event.reason, "Pulling" | "Pulled")).and_then(|it| it.time);
    let fits = |event: &&Event| {
        let reasons =
            ["FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady"];
        let is_vague =
            event.message.contains("timed out waiting for the condition") || event.message.contains("not registered");
        let is_overtaken = got_further.is_some() && event.time <= got_further;
        reasons.contains(&&*event.reason) && !is_overtaken && !(is_vague && event.count < 2)
    };
    if !matches!(pod.symptom(), Symptom::Preparing | Symptom::Unknown) {
        return None;
    }
    let (vague, exact): (Vec<&Event>, _) =
        events.iter().filter(fits).partition(|it| it.message.starts_with("Unable to attach"));
    let Event { reason, message, count, .. } = recurring(exact).or(recurring(vague))?;
    let place = format!("({reason}, pod {})", pod.meta.name);
    if matches!(&**reason, "FailedCreatePodSandBox" | "NetworkNotReady") {
        return (*count > 1 || !inquiry.health.is_starting(pod)).then(|| sandbox(inquiry, pod, message, &place));
    }
    if message.contains("Multi-Attach") {
        return Some(attached_elsewhere(inquiry, pod, message, &place));
    }
    let volume = between(message, "volume \"", "\"").map_or("a volume".into(), |name| format!("volume {name}"));
    let detail = clip(message.split_once("\" : ").map_or(&**message, |(_, detail)| detail), 300);
    let cause = of_config(inquiry, pod, message, &volume, &place).unwrap_or_else(|| {
        let fix =
            if detail.contains("hostPath") { "create the path on the node" } else { "mend what the message names" };
        let fixes = [Fix::mend(fix), inquiry.edit(format!("correct {volume}"))];
        Cause::in_pod(pod, Code::Mount, format!("{volume} cannot be mounted: {detail} {place}"))
            .fixes(fixes)
            .blame(OF_VOLUMES)
    });
    // An attachment often takes a second try.
    let is_lasting = &**reason == "FailedMount" && cause.outlook.is_none();
    Some(if is_lasting { cause.outlook(Outlook::Unlikely) } else { cause })
}

/// `user` is the container or the volume that needs the object.
fn of_config<'a>(
    inquiry: &mut Inquiry<'a, '_, '_>,
    pod: &'a Pod,
    message: &str,
    user: &str,
    place: &str,
) -> Option<Cause<'a>> {
    let kinds = [("configmap \"", ConfigKind::ConfigMap), ("secret \"", ConfigKind::Secret)];
    let missing = kinds.into_iter().find_map(|(start, kind)| Some((kind, between(message, start, "\"")?)));
    let namespace = &inquiry.snapshot.namespace;
    if let Some((kind, name)) = missing.filter(|_| message.ends_with("not found")) {
        let config = inquiry.workload.uses.iter().find(|config| config.kind == kind && *config.name == *name);
        let state = config.and_then(|config| inquiry.pass.config(config, false));
        if matches!(state, Some(ConfigState::Present(_) | ConfigState::Exists(Some(_)))) {
            let text =
                format!("{kind:?} {name} was missing and is there now; the kubelet tries again within 2m {place}");
            return Some(Cause::in_pod(pod, Code::Starting, text).outlook(Outlook::Open));
        }
        let cause = Cause::in_pod(
            pod,
            Code::MissingConfig,
            format!("{kind:?} {name} does not exist, and {user} needs it {place}"),
        )
        .object(&format!("{kind:?}"), name)
        .fixes([Fix::mend(format!("create {kind:?} {name} in {namespace}")), inquiry.edit("correct the name")])
        .shared(format!("{kind:?} {name} in {namespace} does not exist"));
        return Some(cause.blame(Blame::Reference(name.into())));
    }
    let (key, object) = match between(message, "couldn't find key ", " in ") {
        Some(key) => {
            let (kind, name) = between(message, &format!("{key} in "), "\n")?.split_once(' ')?;
            (key, format!("{kind} {}", name.rsplit('/').next()?))
        }
        None => {
            let (kind, key) = between(message, "references non-existent ", "\n")?.split_once(" key: ")?;
            let has_key = |it: &&crate::model::Use| it.required_keys.iter().any(|required| **required == *key);
            let unnamed = if kind == "secret" { "its Secret" } else { "its ConfigMap" };
            (key, inquiry.workload.uses.iter().find(has_key).map_or(unnamed.into(), ToString::to_string))
        }
    };
    let cause = Cause::in_pod(pod, Code::MissingKey, format!("{object} has no key {key}, and {user} needs it {place}"))
        .fixes([Fix::mend(format!("add key {key} to {object}")), inquiry.edit("correct the key's name")])
        .shared(format!("{object} in {namespace} has no key {key}"));
    Some(cause.blame(Blame::Reference(key.into())))
}

fn sandbox<'a>(inquiry: &Inquiry<'a, '_, '_>, pod: &'a Pod, message: &str, place: &str) -> Cause<'a> {
    let detail = clip(message.rsplit_once("desc = ").map_or(message, |(_, detail)| detail), 300);
    let node = pod.node.as_deref().unwrap_or_default();
    let cause =
        Cause::in_pod(pod, Code::Sandbox, format!("node {node} cannot set up the pod's sandbox: {detail} {place}"));
    let cause = cause.object("node", node).blame(OF_SANDBOX);
    if detail.contains("no runtime for") {
        return cause.fixes([inquiry.edit("correct runtimeClassName"), Fix::mend("install that runtime on the node")]);
    }
    if detail.contains("network") {
        return cause
            .fix(Fix::mend(format!("mend the network plugin on node {node}")))
            .shared(format!("the network plugin on node {node} fails"));
    }
    cause.fix(Fix::mend("mend what the message names, in the template or on the node"))
}

fn attached_elsewhere<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, message: &str, place: &str) -> Cause<'a> {
    let holder = inquiry.health.old.iter().find(|old| message.split([' ', ',']).any(|word| *word == *old.meta.name));
    if let Some(cause) = holder.and_then(|old| own_pod::blocked(inquiry, pod, old, "holds its volume on another node"))
    {
        return cause;
    }
    let text = format!("its volume is attached to another node: {} {place}", clip(message, 300));
    Cause::in_pod(pod, Code::Mount, text)
        .fix(Fix::mend("stop the pod that uses it there, or use a ReadWriteMany volume"))
}
