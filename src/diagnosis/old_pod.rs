//! Causes in a pod that should have gone.

use super::{Cause, Health, cause::describe_command, new_pod::of_pod};
use crate::{
    family::kinds::Rollout,
    model::{Pod, Symptom},
    pass::Pass,
    text::list,
};

/// Under Recreate, and in a StatefulSet or DaemonSet, no new pod starts until the old one has gone.
pub fn leaving_pod<'a>(health: &Health<'a>) -> Option<Cause<'a>> {
    let pod = *health.leaving.iter().min_by_key(|pod| (pod.meta.deleted, &pod.meta.name))?;
    let holder = match &*pod.meta.finalizers {
        [] => pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default(),
        finalizers => format!(", held by finalizer {}", list(finalizers.iter().map(|name| &**name))),
    };
    let text = format!("pod {} is still terminating{holder}", pod.meta.name);
    Some(Cause::in_pod(pod, Symptom::Unknown, text, describe_command(health, pod)))
}

pub fn old_pod<'a>(health: &Health<'a>, pod: &'a Pod, pass: &mut Pass<'_>) -> Option<Cause<'a>> {
    let mut cause = of_pod(health, pod, pass);
    cause.text += "; that pod is on an old revision";
    let revisions = health.workload.revisions.as_deref();
    let is_held_back = revisions.is_some_and(|it| it.partition > 0 && it.updated_ordinal(&pod.meta.name).is_none());
    let is_stuck = (pod.does_no_work() || cause.symptom == Symptom::Mount) && !pod.waits_for_a_claim();
    let delete = format!("kubectl delete pod/{} -n {}", pod.meta.name, health.family.snapshot.namespace);
    if is_stuck && health.workload.on_delete {
        cause.text += ", and OnDelete does not replace it";
        cause.next_step = delete;
    } else if is_stuck && is_held_back {
        cause.text += ", where the partition holds it";
        cause.next_step = format!("lower the partition, and then: {delete}");
    } else if is_stuck && health.kind.has_ordinals() {
        cause.text += ", and keeps its StatefulSet from going on";
        cause.next_step = delete;
    } else if health.rollout == Rollout::InProgress && !health.kind.has_ordinals() {
        // Its controller is about to remove it.
        return None;
    } else if cause.symptom.is_hard()
        && let Some(container) = pod.running_container()
    {
        cause.text += &format!(", but its container {container} runs and may be at work");
    }
    Some(cause)
}

/// No ReplicaSet removes a pod that a surge has moved, so it outlasts a rollout, and scaling to zero.
pub fn moved_pod<'a>(health: &Health<'a>) -> Option<Cause<'a>> {
    let unwanted = if health.workload.desired == 0 { &health.new[..] } else { &[] };
    let pod = *health.old.iter().chain(unwanted).find(|pod| pod.is_moved())?;
    let (name, namespace) = (&pod.meta.name, &health.family.snapshot.namespace);
    let text = format!("pod {name} still runs, since a surge has moved it out of its ReplicaSet");
    let next_step = format!(
        "a sidecar or revkeeper restart that is at work removes it; otherwise: kubectl delete pod/{name} -n {namespace}"
    );
    Some(Cause::in_pod(pod, Symptom::Unknown, text, next_step))
}
