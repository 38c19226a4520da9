//! A workload with its live pods, and whether its own controller is still at work on them.

use super::Candidate;
use crate::{
    family::Family,
    kinds::{Rollout, WorkloadKind},
    model::{Pod, Workload},
    pass::Pass,
    time::Time,
    window::{Offset, UTC},
};

pub struct LivePods<'a> {
    pub workload: &'a Workload,
    pub(super) kind: &'static dyn WorkloadKind,
    pub(super) rollout: Rollout,
    pub(super) members: Vec<Candidate<'a>>,
    pub(super) family: &'a Family<'a>,
}

impl<'a> LivePods<'a> {
    /// `None` without a workload, or without a clock.
    pub fn of(family: &'a Family<'a>, pass: &Pass<'_>) -> Option<Self> {
        pass.now()?;
        let workload = family.snapshot.workload.as_ref().filter(|workload| !workload.meta.is_terminating())?;
        let revisions = family.sets.iter().filter(|set| set.standing().is_revision());
        let direct = family.direct_pods().chain(family.moved()).filter(|pod| pod.is_live());
        let direct = direct.map(|pod| (pod, family.loose_member(pod)));
        let members = revisions.flat_map(|set| set.live().map(|pod| (pod, set.pod(pod)))).chain(direct).collect();
        Some(Self { workload, kind: workload.kind.as_workload()?, rollout: family.rollout(workload), members, family })
    }

    pub fn now(&self) -> Time {
        self.family.snapshot.now
    }

    /// Those of a time zone, if the caller knows it.
    pub fn offsets(&self, zone: &str) -> Option<&'a [Offset]> {
        if zone == UTC { Some(&[Offset::NONE]) } else { self.family.snapshot.zones.get(zone).map(Vec::as_slice) }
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
        self.pods().filter(|pod| !self.kind.uses_replica_sets() || pod.is_moved() || self.has_been_rolled(pod))
    }

    pub fn is_surging(&self) -> bool {
        self.family.moved().any(Pod::is_live)
    }

    /// Whether its own controller is replacing pods, or is about to.
    pub fn is_rolling(&self) -> bool {
        matches!(self.rollout, Rollout::InProgress | Rollout::Unobserved)
    }

    /// Why its own controller has to be left to it for now.
    pub fn busy(&self) -> Option<&'static str> {
        match self.rollout {
            Rollout::Paused => Some("it is paused"),
            Rollout::Unobserved => Some("its controller has not seen its latest change"),
            Rollout::OnDelete => Some("it has a template change that its OnDelete strategy is holding back"),
            Rollout::Partitioned => {
                Some("it is in the middle of a rollout, which ends only once you lower its partition to 0")
            }
            Rollout::InProgress => Some("it is in the middle of a rollout"),
            Rollout::Complete if self.is_surging() => Some("a surge is under way"),
            Rollout::Complete if !self.pods().all(|pod| self.selects(pod)) => {
                Some("one of its pods no longer matches its selector, and is about to be released")
            }
            Rollout::Complete if self.members.len() > self.workload.desired as usize => Some(self.kind.surplus_cause()),
            Rollout::Complete => None,
        }
    }

    /// A pod that was relabelled keeps its owner for a moment, but has left the workload and its Services.
    pub(super) fn selects(&self, pod: &Pod) -> bool {
        self.workload.selector.matches(&pod.meta.labels)
    }

    pub(super) fn has_been_rolled(&self, pod: &Pod) -> bool {
        self.kind.rollout_has_reached(pod, self.workload, self.family)
    }
}
