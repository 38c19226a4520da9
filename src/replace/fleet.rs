//! A workload with its live pods, and whether its own controller is still at work on them.

use super::Candidate;
use crate::{
    family::{Family, Member},
    model::{Kind, Pod, REVISION_LABEL, Workload},
    pass::Pass,
    time::Time,
};

pub struct Fleet<'a> {
    pub workload: &'a Workload,
    pub(super) members: Vec<Candidate<'a>>,
    pub(super) family: &'a Family<'a>,
}

impl<'a> Fleet<'a> {
    /// `None` without a workload, or without a clock.
    pub fn of(family: &'a Family<'a>, pass: &Pass<'_>) -> Option<Self> {
        pass.now()?;
        let workload = family.snapshot.workload.as_ref().filter(|workload| !workload.meta.is_terminating())?;
        let revisions = family.sets.iter().filter(|set| set.standing().is_revision());
        let direct = (family.loose.iter().map(|(pod, _)| *pod))
            .filter(|pod| workload.kind != Kind::Deployment && pod.meta.is_controlled_by(workload.kind, &workload.meta))
            .filter(|pod| pod.is_live())
            .map(|pod| (pod, Member { exempt: workload.meta.kept || pod.meta.kept, ..pod.into() }));
        let members = revisions.flat_map(|set| set.live().map(|pod| (pod, set.pod(pod)))).chain(direct).collect();
        Some(Self { workload, members, family })
    }

    pub fn now(&self) -> Time {
        self.family.snapshot.now
    }

    pub fn is_one_shot(&self) -> bool {
        self.family.snapshot.one_shot
    }

    /// As kubectl and revkeeper take it: `deployment/web -n shop`.
    pub fn as_argument(&self) -> String {
        format!("{}/{} -n {}", self.workload.kind.singular(), self.workload.meta.name, self.family.snapshot.namespace)
    }

    pub fn pods(&self) -> impl Iterator<Item = &'a Pod> {
        self.members.iter().map(|(pod, _)| *pod)
    }

    /// Whether its controller has counted its pods, adopted ones included, and the snapshot has as many.
    pub fn has_all_pods_in_view(&self) -> bool {
        self.workload.observed && self.family.snapshot.pods.len() >= self.workload.total as usize
    }

    /// All but those of a Deployment's old ReplicaSets, whose template may use other config.
    pub fn on_wanted_revision(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods().filter(|pod| self.workload.kind != Kind::Deployment || self.is_in_current_set(pod))
    }

    /// Why its own controller has to be left to it for now.
    pub fn busy(&self) -> Option<&'static str> {
        let workload = self.workload;
        if workload.paused {
            return Some("it is paused");
        }
        if !workload.observed {
            return Some("its controller has not seen its latest change");
        }
        if self.has_other_revisions() && workload.on_delete {
            return Some("it has a template change that its OnDelete strategy is holding back");
        }
        if self.has_other_revisions() && workload.revisions.as_ref().is_some_and(|it| it.partition > 0) {
            return Some("it is in the middle of a rollout, which ends only once you lower its partition to 0");
        }
        if self.has_other_revisions() {
            return Some("it is in the middle of a rollout");
        }
        if self.members.len() <= workload.desired as usize {
            return None;
        }
        match workload.kind {
            Kind::DaemonSet => Some("it has pods on nodes where it would not replace them"),
            _ => Some("it is scaling down"),
        }
    }

    /// Whether its controller is moving pods to a new revision, or would if they became ready.
    pub(super) fn is_rolling_out(&self) -> bool {
        let workload = self.workload;
        !workload.paused && workload.observed && !workload.on_delete && self.has_other_revisions()
    }

    /// Whether a rollout has reached this pod, so that its replacement is no step back or forward that nobody ordered.
    pub(super) fn has_been_rolled(&self, pod: &Pod) -> bool {
        match (self.workload.kind, &self.workload.revisions) {
            (Kind::Deployment, _) => self.is_in_current_set(pod),
            (Kind::StatefulSet, Some(revisions)) => {
                let revision = pod.meta.labels.get(REVISION_LABEL);
                revisions.partition == 0 && revision.is_some_and(|revision| *revision != *revisions.current)
            }
            // It replaces an unready pod of an old revision at once, so one that stays is of the new one.
            (Kind::DaemonSet, _) => true,
            _ => false,
        }
    }

    /// Whether some pod would come back on another revision than it has.
    fn has_other_revisions(&self) -> bool {
        let Self { workload, family, .. } = self;
        if workload.rolling {
            return true;
        }
        if workload.kind == Kind::Deployment {
            return family.current().is_none_or(|current| current.set.meta.is_terminating())
                || family.superseded().any(|set| set.set.desired > 0 || set.live().next().is_some());
        }
        let Some(revisions) = &workload.revisions else { return false };
        // Below the partition a pod comes back on the current revision, even if it has been updated.
        if revisions.partition > 0 && revisions.current != revisions.update {
            return true;
        }
        // After a rollback, and under OnDelete, the two revisions can be equal while the pods are on a third.
        self.pods().any(|pod| match pod.meta.labels.get(REVISION_LABEL) {
            Some(revision) => *revision != *revisions.update,
            None => workload.updated < workload.total,
        })
    }

    fn is_in_current_set(&self, pod: &Pod) -> bool {
        self.family.current().is_some_and(|current| pod.meta.is_controlled_by(Kind::ReplicaSet, &current.set.meta))
    }
}
