//! A kubelet writes times by its node's clock, and every wait is counted on the API server's.
//!
//! On a node that is a minute behind, each pod would seem to have stayed up for a minute as soon as it is Ready. The pod
//! itself shows such an error: no kubelet takes a pod up before it is scheduled, or reports a thing before it happens.

use super::{
    meta::{Condition, Metadata},
    pod::Status,
};
use crate::time::Time;

const KUBELETS_CONDITIONS: [&str; 3] = ["Initialized", "ContainersReady", "Ready"];

/// Moves the kubelet's times by as much as they are certainly wrong.
pub fn correct(status: &mut Status, metadata: &Metadata) {
    let scheduled = Condition::find(&status.conditions, "PodScheduled", "True").and_then(|it| it.last_transition_time);
    let placed = scheduled.max(metadata.creation_timestamp);
    let taken_up = status.start_time.filter(|time| time.is_real());
    let behind = placed.zip(taken_up).map_or(0, |(placed, taken_up)| placed.unix() - taken_up.unix());
    // The clock may have been put right since the pod started, and no time can be later than its report.
    let latest = times(status).map(|time| *time).max();
    let room = metadata.status_written().zip(latest).map(|(written, latest)| written.unix() - latest.unix());
    let shift = behind.max(0).min(room.unwrap_or(i64::MAX));
    if shift != 0 {
        times(status).for_each(|time| *time = Time::from_unix(time.unix() + shift));
    }
}

fn times(status: &mut Status) -> impl Iterator<Item = &mut Time> {
    let conditions = status.conditions.iter_mut().flatten().filter(|it| KUBELETS_CONDITIONS.contains(&&*it.r#type));
    let containers = status.init_container_statuses.iter_mut().chain(&mut status.container_statuses).flatten();
    let states = containers.flat_map(|container| container.state.iter_mut().chain(&mut container.last_state));
    let runs = states.flat_map(|states| states.running.iter_mut().chain(&mut states.terminated));
    (runs.flat_map(|run| [&mut run.started_at, &mut run.finished_at]))
        .chain(conditions.map(|condition| &mut condition.last_transition_time))
        .chain([&mut status.start_time])
        .flatten()
        .filter(|time| time.is_real())
}
