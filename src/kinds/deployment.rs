//! A Deployment's revisions are its ReplicaSets, and the one with its template is wanted.

use std::time::Duration;

use super::{Kind, Rollout, Wanted, WorkloadKind};
use crate::{
    family::Family,
    model::{Pod, Progressing, Workload},
    surge,
    wire::workload::{RollingUpdate, Source},
};

pub struct Deployment;

impl WorkloadKind for Deployment {
    fn decode(&self, source: &Source<'_>, workload: &mut Workload) {
        if let Some(rolling_update) = source.rolling_update() {
            workload.max_unavailable = rolling_update.unavailable_of(workload.desired);
        }
        workload.rolling = workload.updated < workload.total;
        workload.progressing = progressing(source).map(Into::into);
        workload.surge_obstacle = match &source.spec.template {
            _ if workload.recreate => Some("its strategy is Recreate".into()),
            _ if source.rolling_update().is_some_and(RollingUpdate::forbids_surge) => Some("its maxSurge is 0".into()),
            template => template.as_ref().and_then(|it| surge::obstacle_in(it, workload.desired)).map(Into::into),
        };
        workload.can_surge = workload.surge_obstacle.is_none();
    }

    fn uses_replica_sets(&self) -> bool {
        true
    }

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

    fn rollout_has_reached(&self, pod: &Pod, _: &Workload, family: &Family<'_>) -> bool {
        family.current().is_some_and(|current| pod.meta.is_controlled_by(Kind::ReplicaSet, &current.meta))
    }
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
