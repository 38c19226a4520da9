//! The fields that each kind of workload has in its own way.

use std::time::Duration;

use serde_json::Value;

use super::workload::{RollingUpdate, Source};
use crate::model::{Kind, Progressing, Revisions, TEMPLATE_GENERATION_ANNOTATION, Workload};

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
pub fn complete(source: &Source<'_>, workload: &mut Workload) {
    match workload.kind {
        Kind::Deployment => deployment(source, workload),
        Kind::StatefulSet => stateful_set(source, workload),
        Kind::DaemonSet => daemon_set(source, workload),
        Kind::ReplicaSet | Kind::Pod | Kind::Service => {}
    }
}

fn deployment(source: &Source<'_>, workload: &mut Workload) {
    if let Some(rolling_update) = source.rolling_update() {
        workload.max_unavailable = rolling_update.unavailable_of(workload.desired);
    }
    workload.rolling = workload.updated < workload.total;
    workload.progressing = progressing(source).map(Into::into);
    workload.surge_obstacle = match &source.spec.template {
        _ if workload.recreate => Some("its strategy is Recreate".into()),
        _ if source.rolling_update().is_some_and(RollingUpdate::forbids_surge) => Some("its maxSurge is 0".into()),
        template => template.as_ref().and_then(|it| obstacle_to_surge(it, workload.desired)).map(Into::into),
    };
}

fn progressing(source: &Source<'_>) -> Option<Progressing> {
    let condition = source.status.conditions.iter().flatten().find(|condition| condition.r#type == "Progressing")?;
    // Kubernetes takes the largest number for no deadline at all.
    let allowed = source.spec.progress_deadline_seconds.filter(|seconds| *seconds < i32::MAX.unsigned_abs());
    let deadline =
        condition.last_update_time.zip(allowed).map(|(at, seconds)| at.plus(Duration::from_secs(seconds.into())));
    let reason = condition.reason.as_deref().unwrap_or_default();
    let refusal = if reason == "ReplicaSetCreateError" { condition.cause().map(Into::into) } else { None };
    Some(Progressing { finished: reason == "NewReplicaSetAvailable", deadline, refusal })
}

/// Why two pods of this template may not be able to run side by side.
fn obstacle_to_surge(template: &Value, replicas: u32) -> Option<String> {
    let spec = &template["spec"];
    if spec["hostNetwork"] == true {
        return Some("it uses the host network".into());
    }
    let containers = ["initContainers", "containers"].into_iter().filter_map(|field| spec[field].as_array()).flatten();
    let mut ports = containers.filter_map(|container| container["ports"].as_array()).flatten();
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

fn stateful_set(source: &Source<'_>, workload: &mut Workload) {
    let (current, update) = (&source.status.current_revision, &source.status.update_revision);
    if let Some(update) = update.clone() {
        let partition = source.rolling_update().and_then(|it| it.partition).unwrap_or_default();
        let current = current.clone().unwrap_or_default();
        let start = source.spec.ordinals.as_ref().and_then(|ordinals| ordinals.start).unwrap_or_default();
        // Without a `rollingUpdate` block, the pods that are counted as current come back on the current revision.
        let held = match source.rolling_update() {
            None if current != update => source.status.current_replicas.unwrap_or_default(),
            _ => partition,
        };
        let updating = start.saturating_add(held)..start.saturating_add(workload.desired);
        workload.revisions = Some(Revisions { current, update, partition, updating }.into());
    }
    // It counts a terminating pod as not updated, so the counts alone would take a restart for a rollout.
    workload.rolling = current != update && workload.updated < workload.total;
}

fn daemon_set(source: &Source<'_>, workload: &mut Workload) {
    workload.desired = source.status.desired_number_scheduled.unwrap_or_default();
    workload.total = source.status.current_number_scheduled.unwrap_or_default();
    workload.updated = source.status.updated_number_scheduled.unwrap_or_default();
    workload.available = source.status.number_available.unwrap_or_default();
    workload.rolling = workload.updated < workload.total;
    workload.template_generation = source.metadata.annotation(TEMPLATE_GENERATION_ANNOTATION).cloned();
}
