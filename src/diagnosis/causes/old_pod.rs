//! A pod that should have gone.

use std::time::Duration;

use super::of_pod;
use crate::{
    diagnosis::{Cause, Inquiry},
    family::kinds::Rollout,
    model::{Pod, template::containers},
    protocol::{Code, Fix},
    text::list,
    time::brief,
};

/// A pod that goes within this time is no problem. It is twice the usual grace period.
const USUAL_END: Duration = Duration::from_secs(60);
/// A controller that runs removes its finalizer within this time.
const FINALIZER_DELAY: Duration = Duration::from_secs(30);

/// Under Recreate, and in a StatefulSet or DaemonSet, no new pod starts until the old one has gone.
pub fn leaving<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let (health, now) = (inquiry.health, inquiry.snapshot.now);
    // A pod that has ended is in the way only where its replacement needs its name.
    let ended =
        health.family.direct_pods().filter(|pod| health.has_ordinals() && pod.is_dead() && pod.meta.is_terminating());
    let pod = health.leaving.iter().copied().chain(ended).min_by_key(|pod| (pod.meta.deleted, &pod.meta.name))?;
    let (name, due) = (&pod.meta.name, pod.meta.deleted?);
    if !pod.meta.finalizers.is_empty() && now >= due.plus(FINALIZER_DELAY) {
        let finalizers = list(pod.meta.finalizers.iter().map(|name| &**name));
        let remove = inquiry.kubectl(&["patch", &format!("pod/{name}"), "-p", r#"{"metadata":{"finalizers":null}}"#]);
        let cause = Cause::in_pod(
            pod,
            Code::StuckTerminating,
            format!("pod {name} is still terminating, held by finalizer {finalizers}"),
        )
        .fix(Fix::mend("mend the controller that added the finalizer"))
        .fix(Fix::mend("if that controller is gone for good, remove it").by(remove));
        return Some(cause.since(Some(due)).shared(format!("finalizer {finalizers} is not removed")));
    }
    let node = pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
    if now >= due.plus(USUAL_END) {
        let text = format!("pod {name} is still terminating{node}, although its grace period is over");
        let fix = Fix::mend("check the kubelet and the container runtime of that node");
        return Some(Cause::in_pod(pod, Code::StuckTerminating, text).fix(fix).since(Some(due)));
    }
    let cause = Cause::in_pod(pod, Code::Terminating, format!("pod {name} is still terminating{node}"));
    if due.since(now) <= USUAL_END || pod.is_dead() {
        return Some(cause.since(None));
    }
    let template = inquiry.template_for(pod);
    let grace = template.and_then(|template| template["spec"]["terminationGracePeriodSeconds"].as_u64());
    let grace = grace.map_or("its grace period".into(), |seconds| {
        format!("its grace period of {}", brief(Duration::from_secs(seconds)))
    });
    let hooked = template.and_then(|template| containers(template).find(|it| it["lifecycle"]["preStop"].is_object()));
    let (why, fix) = match hooked.and_then(|container| container["name"].as_str()) {
        Some(container) => (format!("container {container} has a preStop hook, and"), "shorten the hook"),
        None => ("it has not ended on SIGTERM, and".into(), "make the program end on SIGTERM"),
    };
    let text = format!("pod {name} is still terminating{node}: {why} {grace} ends at {due}");
    Some(Cause { text, ..cause }.fixes([Fix::mend("wait for that"), inquiry.edit(format!("for the next time, {fix}"))]))
}

pub fn broken<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Option<Cause<'a>> {
    let (health, workload) = (inquiry.health, inquiry.workload);
    let cause = of_pod(inquiry, pod);
    let revisions = workload.revisions.as_deref();
    let is_held_back = revisions.is_some_and(|it| it.partition > 0 && it.updated_ordinal(&pod.meta.name).is_none());
    let cannot_mount =
        matches!(cause.code, Code::Mount | Code::MissingConfig | Code::MissingKey) && pod.running_container().is_none();
    let is_stuck = (pod.does_no_work() || cannot_mount) && !pod.waits_for_a_claim();
    let delete = inquiry.kubectl(&["delete", &format!("pod/{}", pod.meta.name)]);
    let (fact, fix) = if is_stuck && workload.on_delete {
        (", and OnDelete does not replace it", "replace it")
    } else if is_stuck && is_held_back {
        (", where the partition holds it", "if the new revision mends that, lower the partition, and then replace it")
    } else if is_stuck && health.stops_at_unready_pod() {
        (", and keeps its StatefulSet from going on", "replace it")
    } else if health.rollout == Rollout::InProgress && !health.stops_at_unready_pod() {
        // Its controller is about to remove it.
        return None;
    } else {
        let at_work = pod.running_container().filter(|_| pod.symptom().is_hard());
        let at_work = at_work.map(|container| format!(", but its container {container} runs and may be at work"));
        return Some(cause.evidence([format!("that pod is on an old revision{}", at_work.unwrap_or_default())]));
    };
    // Where the partition holds it, nothing shows that the wanted revision would do better.
    let has_run = cause.has_run && is_held_back;
    let cause = Cause { code: Code::BrokenOldPod, fixes: Vec::new(), shared: None, has_run, ..cause };
    Some(cause.evidence([format!("that pod is on an old revision{fact}")]).fix(Fix::mend(fix).by(delete)))
}

/// No ReplicaSet removes a pod that a surge has moved, so it outlasts a rollout, and scaling to zero.
pub fn moved<'a>(inquiry: &Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let health = inquiry.health;
    let unwanted = if health.workload.desired == 0 { &health.new[..] } else { &[] };
    let pod = *health.old.iter().chain(unwanted).find(|pod| pod.is_moved())?;
    let text = format!("pod {} still runs, since a surge has moved it out of its ReplicaSet", pod.meta.name);
    let fix = Fix::mend("a sidecar or revkeeper restart that is at work removes it; otherwise");
    Some(
        Cause::in_pod(pod, Code::MovedPod, text)
            .fix(fix.by(inquiry.kubectl(&["delete", &format!("pod/{}", pod.meta.name)]))),
    )
}
