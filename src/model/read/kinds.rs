//! The fields that each kind of workload has in its own way.

use std::time::Duration;

use serde_json::Value;

use super::{
    meta::{Condition, HELM_HOOK},
    workload::{RollingUpdate, Sent},
};
use crate::model::{
    Job, JobEnd, Kind, Progressing, Revisions, TEMPLATE_GENERATION_ANNOTATION, Workload, template::containers,
};

/// Volumes that one node, or one pod, can write to at a time.
const DISKS: [&str; 9] = [
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "fc",
    "gcePersistentDisk",
    "iscsi",
    "portworxVolume",
    "rbd",
    "vsphereVolume",
];

/// The fields that all kinds share have been read into `workload` already.
pub fn complete(sent: &Sent<'_>, workload: &mut Workload) {
    match workload.kind {
        Kind::Deployment => deployment(sent, workload),
        Kind::StatefulSet => stateful_set(sent, workload),
        Kind::DaemonSet => daemon_set(sent, workload),
        Kind::Job => job(sent, workload),
        Kind::CronJob | Kind::ReplicaSet | Kind::Pod | Kind::Service => {}
    }
}

fn deployment(sent: &Sent<'_>, workload: &mut Workload) {
    if let Some(rolling_update) = sent.rolling_update() {
        workload.max_unavailable = rolling_update.unavailable_of(workload.desired);
    }
    workload.rolling = workload.updated < workload.total;
    workload.progressing = progressing(sent).map(Into::into);
    workload.surge_obstacle = match &sent.spec.template {
        _ if workload.recreate => Some("its strategy is Recreate".into()),
        _ if sent.rolling_update().is_some_and(RollingUpdate::forbids_surge) => Some("its maxSurge is 0".into()),
        template => template.as_ref().and_then(|it| obstacle_to_surge(it, workload.desired)).map(Into::into),
    };
}

fn progressing(sent: &Sent<'_>) -> Option<Progressing> {
    let condition = sent.status.conditions.iter().flatten().find(|condition| condition.r#type == "Progressing")?;
    // Kubernetes takes the largest number for no deadline at all.
    let allowed = sent.spec.progress_deadline_seconds.filter(|seconds| *seconds < i32::MAX.unsigned_abs());
    let deadline =
        condition.last_update_time.zip(allowed).map(|(at, seconds)| at.plus(Duration::from_secs(seconds.into())));
    let reason = condition.reason.as_deref().unwrap_or_default();
    let refusal = if reason == "ReplicaSetCreateError" { condition.whole_cause().map(Into::into) } else { None };
    Some(Progressing { finished: reason == "NewReplicaSetAvailable", deadline, refusal })
}

/// Why two pods of this template may not be able to run side by side.
fn obstacle_to_surge(template: &Value, replicas: u32) -> Option<String> {
    let spec = &template["spec"];
    if spec["hostNetwork"] == true {
        return Some("it uses the host network".into());
    }
    let mut ports = containers(template).filter_map(|container| container["ports"].as_array()).flatten();
    if let Some(port) = ports.find_map(|port| port["hostPort"].as_u64().filter(|port| *port > 0)) {
        return Some(format!("it uses host port {port}"));
    }
    // The scheduler counts the moved pod, so the replacement is kept out of the very zone that is about to lose one.
    let mut spreads = spec["topologySpreadConstraints"].as_array().into_iter().flatten();
    if replicas > 1 && spreads.any(|spread| spread["whenUnsatisfiable"] == "DoNotSchedule") {
        return Some("it has a hard topology spread, which a surge would leave uneven".into());
    }
    let mut volumes = spec["volumes"].as_array().into_iter().flatten();
    let disk = volumes.find_map(|volume| DISKS.into_iter().find(|disk| volume[disk].is_object()))?;
    Some(format!("it mounts a disk directly ({disk})"))
}

fn stateful_set(sent: &Sent<'_>, workload: &mut Workload) {
    let (current, update) = (&sent.status.current_revision, &sent.status.update_revision);
    if let Some(update) = update.clone() {
        let partition = sent.rolling_update().and_then(|it| it.partition).unwrap_or_default();
        let current = current.clone().unwrap_or_default();
        let start = sent.spec.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or_default();
        // Without a `rollingUpdate` block, the pods that are counted as current come back on the current revision.
        let held = match sent.rolling_update() {
            None if current != update => sent.status.current_replicas.unwrap_or_default(),
            _ => partition,
        };
        let updating = start.saturating_add(held)..start.saturating_add(workload.desired);
        let is_parallel = sent.spec.pod_management_policy.as_deref() == Some("Parallel");
        workload.revisions = Some(Revisions { current, update, partition, updating, is_parallel }.into());
    }
    // It counts a terminating pod as not updated, so the counts alone would take a restart for a rollout.
    workload.rolling = current != update && workload.updated < workload.total;
}

fn daemon_set(sent: &Sent<'_>, workload: &mut Workload) {
    workload.desired = sent.status.desired_number_scheduled.unwrap_or_default();
    workload.total = sent.status.current_number_scheduled.unwrap_or_default();
    workload.updated = sent.status.updated_number_scheduled.unwrap_or_default();
    workload.available = sent.status.number_available.unwrap_or_default();
    workload.rolling = workload.updated < workload.total;
    workload.template_generation = sent.metadata.annotation(TEMPLATE_GENERATION_ANNOTATION).cloned();
}

fn job(sent: &Sent<'_>, workload: &mut Workload) {
    let met = |name| Condition::find(&sent.status.conditions, name, "True");
    // It gets the second as soon as it is bound to fail, and the first only once its pods have gone.
    let failure = met("Failed").or(met("FailureTarget")).map(|failure| JobEnd::Failed {
        reason: failure.reason.as_deref().unwrap_or("Failed").into(),
        message: failure.message.as_deref().unwrap_or_default().into(),
        at: failure.last_transition_time,
    });
    let succeeded = sent.status.succeeded.unwrap_or_default();
    (workload.desired, workload.available, workload.observed) = (sent.spec.completions.unwrap_or(1), succeeded, true);
    let job = Job {
        end: failure.or(met("Complete").map(|_| JobEnd::Complete)),
        succeeded,
        failed: sent.status.failed.unwrap_or_default(),
        has_failed_index: sent.status.failed_indexes.as_deref().is_some_and(|indexes| !indexes.is_empty()),
        deadline: sent.spec.active_deadline_seconds,
        hook: sent.metadata.annotation(HELM_HOOK).cloned(),
    };
    workload.job = Some(job.into());
}
