//! What differs between the kinds of workload. Each has a file that implements [`WorkloadKind`].

mod daemon_set;
mod deployment;
mod stateful_set;

use super::Family;
use crate::model::{Kind, Pod, Workload};

/// `None` for a kind that is not a workload.
pub(crate) fn of(kind: Kind) -> Option<&'static dyn WorkloadKind> {
    match kind {
        Kind::Deployment => Some(&deployment::Deployment),
        Kind::StatefulSet => Some(&stateful_set::StatefulSet),
        Kind::DaemonSet => Some(&daemon_set::DaemonSet),
        Kind::ReplicaSet | Kind::Pod | Kind::Service | Kind::Job | Kind::CronJob => None,
    }
}

/// What the rules need to know about one kind of workload.
pub(crate) trait WorkloadKind {
    /// The name of the revision that this pod is on.
    fn revision_of<'a>(&self, pod: &'a Pod) -> Option<&'a str>;

    /// The name of the ReplicaSet or ControllerRevision that [`Self::revision_of`] stands for.
    fn revision_name(&self, revision: &str, _: &Workload) -> String {
        revision.into()
    }

    /// The revision that has the workload's template.
    fn wanted_revision<'a>(&self, workload: &'a Workload, family: &Family<'a>) -> Wanted<'a>;

    /// Whether every pod is on the revision that it would come back on. The workload's generation has been observed.
    fn rollout(&self, workload: &Workload, family: &Family<'_>) -> Rollout;

    /// Whether the rollout that is under way cannot go on while this pod is unready.
    fn rollout_waits_for(&self, pod: &Pod, workload: &Workload, family: &Family<'_>) -> bool;

    /// Whether its status shows that the latest rollout has finished. `None` where only the pods can show that.
    fn has_finished(&self, _: &Workload) -> Option<bool> {
        None
    }

    /// Whether a pod keeps its name when it is replaced. Its controller then works from the highest ordinal down.
    fn has_ordinals(&self) -> bool {
        false
    }

    /// Why it has more live pods than it wants, which would not come back if they were evicted.
    fn surplus_cause(&self) -> &'static str {
        "it is scaling down"
    }
}

/// What can be told of the revision that a workload wants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted<'a> {
    /// It has this name.
    Named(&'a str),
    /// Its name is not known, but no pod is on it yet.
    NotStarted,
    /// The text completes "StatefulSet db ...".
    Unknown(&'static str),
}

/// How far a workload's controller has got with its template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rollout {
    Complete,
    InProgress,
    /// A StatefulSet's partition keeps some pods on the earlier revision.
    Partitioned,
    /// The `OnDelete` strategy leaves it to others to replace the pods.
    OnDelete,
    Paused,
    /// The controller has not seen the latest spec, so the status describes an earlier one.
    Unobserved,
}

impl Rollout {
    /// For a workload that has pods on another revision than they would come back on.
    fn unfinished(workload: &Workload) -> Self {
        if workload.on_delete { Self::OnDelete } else { Self::InProgress }
    }
}
