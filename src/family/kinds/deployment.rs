//! A Deployment's revisions are its ReplicaSets, and the one with its template is wanted.

use super::{Rollout, Wanted, WorkloadKind};
use crate::{
    family::Family,
    model::{Kind, Pod, Workload},
};

pub struct Deployment;

impl WorkloadKind for Deployment {
    fn revision_of<'a>(&self, pod: &'a Pod) -> Option<&'a str> {
        pod.meta.controller().map(|replica_set| &*replica_set.name)
    }

    fn wanted_revision<'a>(&self, _: &'a Workload, family: &Family<'a>) -> Wanted<'a> {
        family.current().map_or(Wanted::NotStarted, |current| Wanted::Named(&current.set.meta.name))
    }

    fn rollout(&self, workload: &Workload, family: &Family<'_>) -> Rollout {
        if workload.rolling {
            return Rollout::InProgress;
        }
        // The status can look complete while the wanted ReplicaSet is yet to be made, or is being deleted.
        if family.current().is_none_or(|current| current.meta.is_terminating()) {
            return Rollout::InProgress;
        }
        // It also lags behind an old ReplicaSet that has just been scaled up, and leaves out a pod that a surge has moved.
        let mut superseded = family.revisions().iter().filter(|revision| revision.standing.is_superseded());
        if superseded.any(|old| old.replica_set.is_some_and(|set| set.desired > 0) || old.live().next().is_some()) {
            return Rollout::InProgress;
        }
        Rollout::Complete
    }

    fn has_finished(&self, workload: &Workload) -> Option<bool> {
        workload.progressing.as_ref().map(|progressing| progressing.finished)
    }

    fn rollout_waits_for(&self, pod: &Pod, _: &Workload, family: &Family<'_>) -> bool {
        family.current().is_some_and(|current| pod.meta.is_controlled_by(Kind::ReplicaSet, &current.meta))
    }
}
