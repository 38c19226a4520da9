//! Whether a workload's rollout is under way, since when it has not moved, and what is in its way.
//!
//! The rules that report trouble and the status all start from [`Health`], so they cannot disagree.

mod advice;
mod cause;
mod new_pod;
mod old_pod;
mod refusal;

use std::time::Duration;

pub use self::{
    advice::{advice, advice_at_rest, remnant},
    cause::{Cause, find_cause},
    new_pod::recently_crashed,
};
use crate::{
    family::{
        Family,
        kinds::{self, Rollout, WorkloadKind},
    },
    model::{Pod, Workload},
    pass::Pass,
    time::Time,
};

/// A pod's Ready condition is first written within this time of its creation, so one that has been unready since then
/// has never been ready.
const FIRST_REPORT: Duration = Duration::from_secs(30);

pub struct Health<'a> {
    pub workload: &'a Workload,
    pub rollout: Rollout,
    /// The live pods that are on the wanted revision, or that may be.
    pub new: Vec<&'a Pod>,
    /// The live pods of earlier revisions.
    pub old: Vec<&'a Pod>,
    /// The pods of any revision that are terminating and may still run.
    pub leaving: Vec<&'a Pod>,
    dead: Vec<&'a Pod>,
    kind: &'static dyn WorkloadKind,
    family: &'a Family<'a>,
}

impl<'a> Health<'a> {
    /// `None` without a workload, or if that is being deleted.
    pub fn of(family: &'a Family<'a>) -> Option<Self> {
        let workload = family.snapshot.workload.as_ref().filter(|workload| !workload.meta.is_terminating())?;
        let (kind, rollout) = (kinds::of(workload.kind)?, family.rollout(workload));
        let (new, old, leaving, dead) = Default::default();
        let mut health = Self { workload, rollout, new, old, leaving, dead, kind, family };

        let pods = family.revisions().iter().flat_map(|it| it.pods.iter().map(|(pod, _)| (*pod, it.standing)));
        for (pod, standing) in pods {
            match (pod.is_dead(), pod.meta.is_terminating(), standing.is_superseded()) {
                (true, _, true) => {}
                (true, _, false) => health.dead.push(pod),
                (false, true, _) => health.leaving.push(pod),
                (false, false, true) => health.old.push(pod),
                (false, false, false) => health.new.push(pod),
            }
        }
        Some(health)
    }

    /// A Deployment's status leaves out a pod that a surge has moved, although it serves.
    pub fn available(&self) -> u32 {
        let Workload { available, desired, .. } = *self.workload;
        let lacks_a_moved_pod = available < desired && self.family.moved().any(Pod::is_serving);
        available + u32::from(lacks_a_moved_pod)
    }

    /// Whether a pod that a surge has moved still runs.
    pub fn is_surging(&self) -> bool {
        self.family.moved().any(Pod::is_live)
    }

    /// The ready pods of the wanted revision. A moved pod is on its way out, and does not count.
    pub fn updated(&self) -> usize {
        self.new.iter().filter(|pod| pod.ready && !pod.is_moved()).count()
    }

    pub fn is_short(&self) -> bool {
        self.available() < self.workload.desired
    }

    /// The controller gives up before it notes the generation, so such a Deployment looks unobserved for good.
    pub fn has_refused_replica_set(&self) -> bool {
        self.workload.progressing.as_ref().is_some_and(|progressing| progressing.refusal.is_some())
    }

    /// Whether its controller is at work on a template that has never been served in full.
    pub fn is_under_way(&self) -> bool {
        match self.rollout {
            Rollout::InProgress => true,
            Rollout::Unobserved => self.has_refused_replica_set(),
            Rollout::Paused | Rollout::Partitioned | Rollout::OnDelete => false,
            Rollout::Complete if !self.is_short() || self.workload.on_delete => false,
            Rollout::Complete => match self.kind.has_finished(self.workload) {
                Some(has_finished) => !has_finished,
                None => self.new.iter().all(|pod| has_never_been_ready(pod)) && self.workload.available == 0,
            },
        }
    }

    /// When the rollout counts as stalled, unless it advances. `patience` is for a workload without a deadline.
    /// `None` if it has failed already.
    pub fn deadline(&self, pass: &mut Pass<'_>, patience: Duration) -> Option<Time> {
        let progressing = self.workload.progressing.as_deref();
        if self.workload.past_deadline || self.has_refused_replica_set() {
            return None;
        }
        if let Some(deadline) = progressing.filter(|it| !it.finished).and_then(|it| it.deadline) {
            return Some(deadline);
        }
        let advanced = self.new.iter().filter_map(|pod| pod.meta.created.max(pod.since)).max();
        Some(self.troubled_since(pass).max(advanced.unwrap_or_default()).plus(patience))
    }

    /// Since when it has lacked what it lacks now. Where no object says, that is when it was first observed.
    pub fn troubled_since(&self, pass: &mut Pass<'_>) -> Time {
        // While new pods come up, it is not the old ones that are waited for.
        let are_new_fine = self.new.iter().all(|pod| pod.ready);
        let pods = self.new.iter().chain(if are_new_fine { &self.old[..] } else { &[] });
        let unready = pods.filter_map(|pod| pod.unready_since());
        let leaving = self.leaving.iter().filter_map(|pod| pod.meta.deleted);
        let Workload { meta, updated, available, trouble_since, .. } = self.workload;
        // Nothing has ever run, so it has been like this from the start.
        let born = if self.workload.total == 0 && self.workload.is_untouched { meta.created } else { None };
        let known = unready.chain(leaving).chain(*trouble_since).chain(born).min();
        known.unwrap_or_else(|| pass.keep_timer(&meta.uid, &format!("{updated} updated, {available} available")))
    }

    /// Whether there is any sign of trouble, as opposed to pods that are starting. It takes no lookup.
    pub fn shows_trouble(&self) -> bool {
        let lacks_pods = self.new.len() + self.old.len() + self.leaving.len() < self.workload.desired as usize;
        self.workload.trouble.is_some()
            || (lacks_pods
                && self.workload.available == 0
                && self.new.is_empty()
                && !self.workload.kind.uses_replica_sets())
            || self.new.iter().chain(&self.old).any(|pod| pod.symptom().is_hard())
    }

    pub fn has_lost_a_ready_pod(&self) -> bool {
        self.new.iter().any(|pod| !pod.ready && !has_never_been_ready(pod))
    }

    /// `2 of 3 pods available`.
    pub fn availability(&self) -> String {
        format!("{} of {} pods available", self.available(), self.workload.desired)
    }
}

fn has_never_been_ready(pod: &Pod) -> bool {
    pod.unready_since().zip(pod.meta.created).is_some_and(|(since, created)| since.since(created) <= FIRST_REPORT)
}
