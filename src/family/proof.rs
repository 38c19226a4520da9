//! Whether a pod works. Restarts, surges, `status` and `wait` all ask [`proof`].
//!
//! Ready is not enough: a pod without a readiness probe is Ready until it crashes, and a program that fails on its
//! config often does so only after its first probe has passed.

use std::time::Duration;

use crate::{
    model::{Liveness, Pod, Workload},
    protocol::Snapshot,
    time::{Time, brief},
};

/// How long a pod has to stay up if nothing else would show that it fails.
pub const SETTLE_UNWATCHED: Duration = Duration::from_secs(30);
/// The same for a pod whose readiness probes have passed. A busy kubelet reports a crash seconds late.
const SETTLE_PROBED: Duration = Duration::from_secs(4);
/// Without managed fields, as in a dump, nothing corrects a node's clock that is ahead. Beyond this it says nothing.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    Proven,
    /// It is Ready, and will be proven then if nothing happens to it.
    Pending {
        until: Time,
        lacks: Lack,
    },
    /// It is not Ready, or has left its workload.
    Down,
}

/// What a Ready pod has yet to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lack {
    MinReadySeconds,
    Settle(Duration),
    Liveness,
    /// To outlive its last run, which was short.
    LongerRun,
}

impl Lack {
    /// Completes "pod web-1 ...".
    pub fn describe(self, pod: &Pod) -> String {
        match (self, &pod.recent_crash) {
            (Self::MinReadySeconds, _) => "has not been ready for minReadySeconds yet".into(),
            (Self::Settle(settle), _) => format!("has not stayed up for {} yet", brief(settle)),
            (Self::Liveness, _) => "is not known to pass its liveness probe yet".into(),
            (Self::LongerRun, Some(recent_crash)) => format!("has crashed: {}", recent_crash.cause),
            (Self::LongerRun, None) => "has crashed".into(),
        }
    }
}

/// How long a pod has to stay up unless a setting or a flag says otherwise.
pub fn usual_settle(workload: &Workload) -> Duration {
    if workload.probes.has_readiness { SETTLE_PROBED } else { SETTLE_UNWATCHED }
}

/// A pod is proven once it is available, has stayed up for `settle`, passes its liveness probe, and has outlived its
/// last run by half if that was short.
pub fn proof(pod: &Pod, workload: &Workload, settle: Duration, snapshot: &Snapshot) -> Proof {
    let Some(available) = available_at(pod, workload) else { return Proof::Down };
    let now = snapshot.now;
    let settled = if settle.is_zero() { None } else { Some(up_since(pod, now).plus(settle)) };
    // A crash comes first, since it says most. The time is that of whichever is met last.
    let conditions = [
        (pod.recent_crash.as_ref().map(|recent_crash| recent_crash.until), Lack::LongerRun),
        (Some(available), Lack::MinReadySeconds),
        (settled, Lack::Settle(settle)),
        (passes_liveness_at(pod, workload, snapshot), Lack::Liveness),
    ];
    let mut unmet = conditions.into_iter().filter_map(|(at, lack)| Some((at.filter(|at| *at > now)?, lack)));
    match unmet.next() {
        Some((first, lacks)) => Proof::Pending { until: unmet.map(|(at, _)| at).fold(first, Time::max), lacks },
        None => Proof::Proven,
    }
}

/// When Kubernetes counts it as available. `None` if it is not Ready, or was relabelled and has left its Services.
pub fn available_at(pod: &Pod, workload: &Workload) -> Option<Time> {
    if !pod.ready || !workload.selector.matches(&pod.meta.labels) {
        return None;
    }
    match workload.min_ready {
        0 => Some(Time::default()),
        // The time of readiness is cut to the second, hence one more.
        seconds => Some(pod.since?.plus(Duration::from_secs(u64::from(seconds) + 1))),
    }
}

/// Whether the pod's Events would decide sooner that it passes its liveness probe, or show that it does not.
pub fn needs_probe_events(pod: &Pod, workload: &Workload, now: Time) -> bool {
    let Some(Liveness { first_run, kills_within }) = workload.probes.liveness else { return false };
    let probed = up_since(pod, now).plus(seconds(first_run));
    pod.ready && probed <= now && now < probed.plus(seconds(kills_within))
}

/// Only Events show a probe that fails. Without them, a pod has passed once the probe would have killed it.
fn passes_liveness_at(pod: &Pod, workload: &Workload, snapshot: &Snapshot) -> Option<Time> {
    let Liveness { first_run, kills_within } = workload.probes.liveness?;
    let up_since = up_since(pod, snapshot.now);
    let probed = up_since.plus(seconds(first_run));
    let has_no_failure = |latest: &Option<Time>| latest.is_none_or(|failed| failed < up_since);
    if snapshot.now < probed || snapshot.facts.found.probes.get(&pod.meta.uid).is_some_and(has_no_failure) {
        return Some(probed);
    }
    Some(probed.plus(seconds(kills_within)))
}

/// Since when it has been Ready with none of its containers restarting. A quick restart can leave Ready as it was.
fn up_since(pod: &Pod, now: Time) -> Time {
    let restarted = pod.recent_crash.as_ref().map(|recent_crash| recent_crash.started);
    let by_its_node = pod.since.max(restarted).filter(|since| *since <= now.plus(CLOCK_SKEW));
    by_its_node.max(pod.meta.created).unwrap_or_default()
}

fn seconds(seconds: u32) -> Duration {
    Duration::from_secs(seconds.into())
}
