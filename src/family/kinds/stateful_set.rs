//! A StatefulSet names the revision that it wants in its status, and labels each pod with the one that it is on.
//!
//! `currentRevision == updateRevision` says nothing about the pods. Under OnDelete the first never advances, and after
//! a rollback the two are equal while a stuck pod is on a third.

use super::{Rollout, Wanted, WorkloadKind};
use crate::{
    family::Family,
    model::{Pod, REVISION_LABEL, Workload},
};

pub struct StatefulSet;

impl WorkloadKind for StatefulSet {
    fn revision_of<'a>(&self, pod: &'a Pod) -> Option<&'a str> {
        pod.meta.labels.get(REVISION_LABEL)
    }

    fn wanted_revision<'a>(&self, workload: &'a Workload, _: &Family<'a>) -> Wanted<'a> {
        if !workload.observed {
            return Wanted::Unknown("has a change that its controller has not seen yet");
        }
        match &workload.revisions {
            Some(revisions) => Wanted::Named(&revisions.update),
            None => Wanted::Unknown("names no revision in its status"),
        }
    }

    fn rollout(&self, workload: &Workload, family: &Family<'_>) -> Rollout {
        let Some(revisions) = &workload.revisions else {
            return if workload.rolling { Rollout::unfinished(workload) } else { Rollout::Complete };
        };
        let is_on_another_revision = |pod: &Pod| match self.revision_of(pod) {
            Some(revision) => *revision != *revisions.update,
            None => workload.updated < workload.total,
        };
        let has_old_pods =
            workload.rolling || family.direct_pods().any(|pod| pod.is_live() && is_on_another_revision(pod));
        // Below the partition a pod comes back on the current revision, even if it has been updated.
        if revisions.partition > 0 && (has_old_pods || revisions.current != revisions.update) {
            return if workload.on_delete { Rollout::OnDelete } else { Rollout::Partitioned };
        }
        if has_old_pods { Rollout::unfinished(workload) } else { Rollout::Complete }
    }

    /// It stops at any unready pod, whichever revision that is on.
    fn rollout_waits_for(&self, _: &Pod, workload: &Workload, _: &Family<'_>) -> bool {
        workload.revisions.is_some()
    }

    fn has_finished(&self, workload: &Workload) -> Option<bool> {
        let revisions = workload.revisions.as_ref()?;
        // They are equal during the very first rollout too, so only a difference says anything.
        (revisions.current != revisions.update && !workload.on_delete).then_some(false)
    }

    fn has_ordinals(&self) -> bool {
        true
    }
}
