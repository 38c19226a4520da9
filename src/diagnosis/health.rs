//! Whether a workload's rollout is under way, and since when it has not moved.
//!
//! The rules that report trouble and the status all start from [`Health`], so they cannot disagree.

use std::time::Duration;

use crate::{
    family::{
        Family,
        kinds::{self, Rollout, WorkloadKind},
        proof::{Lack, Proof, proof},
    },
    model::{Phase, Pod, RecentCrash, Symptom, Workload},
    pass::Pass,
    text::{count, list},
    time::Time,
};

/// A kubelet first writes a pod's Ready condition within this time of taking the pod on, so one that has been unready
/// since then has never been ready.
const FIRST_REPORT: Duration = Duration::from_secs(30);
/// How long a pod may take to become ready, beyond what its probes allow, before that is a problem.
const USUAL_START: Duration = Duration::from_secs(90);
/// A pod that took longer than this has more likely lost its readiness in between.
const SLOWEST_START: Duration = Duration::from_secs(900);
/// So many pods have to die one after the other, within this time, for that to be a pattern.
const DYING: (usize, Duration) = (3, Duration::from_secs(3600));
const LATEST_DEATHS: usize = 20;

pub struct Health<'a> {
    pub workload: &'a Workload,
    pub rollout: Rollout,
    /// The live pods that are on the wanted revision, or that may be.
    pub new: Vec<&'a Pod>,
    /// The live pods of earlier revisions.
    pub old: Vec<&'a Pod>,
    /// The pods of any revision that are terminating and may still run.
    pub leaving: Vec<&'a Pod>,
    /// Those of the wanted revision, the latest death first.
    pub(super) dead: Vec<&'a Pod>,
    /// `None` for a Job.
    kind: Option<&'static dyn WorkloadKind>,
    pub(super) family: &'a Family<'a>,
}

impl<'a> Health<'a> {
    /// `None` without a workload, or if that is being deleted. A Job that has ended keeps its outcome to the last.
    pub fn of(family: &'a Family<'a>) -> Option<Self> {
        let has_ended = |workload: &Workload| workload.job.as_ref().is_some_and(|job| job.end.is_some());
        let workload = family.snapshot.workload.as_ref().filter(|it| !it.meta.is_terminating() || has_ended(it))?;
        let kind = kinds::of(workload.kind);
        let rollout = if kind.is_some() { family.rollout(workload) } else { Rollout::Complete };
        let (new, old, leaving, dead) = Default::default();
        let mut health = Self { workload, rollout, new, old, leaving, dead, kind, family };

        let revisions = family.revisions().iter();
        let pods = revisions.flat_map(|it| it.pods.iter().map(|(pod, _)| (*pod, it.standing.is_superseded())));
        let of_job = workload.job.iter().flat_map(|_| &family.snapshot.pods).map(|pod| (pod, false));
        for (pod, is_superseded) in pods.chain(of_job) {
            match (pod.is_dead(), pod.meta.is_terminating(), is_superseded) {
                (true, _, true) => {}
                (true, _, false) => health.dead.push(pod),
                (false, true, _) => health.leaving.push(pod),
                (false, false, true) => health.old.push(pod),
                (false, false, false) => health.new.push(pod),
            }
        }
        health.dead.sort_by(|a, b| a.latest_death_first(b));
        Some(health)
    }

    /// Whether a pod keeps its name when it is replaced.
    pub(super) fn has_ordinals(&self) -> bool {
        self.kind.is_some_and(|kind| kind.has_ordinals())
    }

    /// Whether its controller stops at an unready pod, so that no other template reaches that pod.
    pub(super) fn stops_at_unready_pod(&self) -> bool {
        self.workload.revisions.as_ref().is_some_and(|revisions| !revisions.is_parallel)
    }

    pub(super) fn is_new(&self, pod: &Pod) -> bool {
        self.new.iter().chain(&self.dead).any(|new| std::ptr::eq(*new, pod))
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

    /// When the rollout of the wanted revision began, as far as anything shows.
    pub fn rolled_out_at(&self) -> Option<Time> {
        let all = self.family.revisions();
        super::history::rolled_out_at(all.iter().find(|revision| !revision.standing.is_superseded())?, all)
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
            Rollout::Complete => match self.kind.and_then(|kind| kind.has_finished(self.workload)) {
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

    /// `, still on 2 pods of revision 1 (web-1)`, or nothing.
    pub fn remnant(&self) -> String {
        let superseded = self.family.revisions().iter().filter(|revision| revision.standing.is_superseded());
        let earlier: Vec<_> = superseded.filter(|revision| revision.total() > 0).collect();
        if earlier.is_empty() {
            return String::new();
        }
        let pods = earlier.iter().map(|revision| revision.total()).fold(0, usize::saturating_add);
        let titles: Vec<String> = earlier.iter().map(|revision| revision.title()).collect();
        format!(", still on {} of {}", count(pods, "pod"), list(titles.iter().map(String::as_str)))
    }

    /// Whether an unready pod has shown no fault, and has had no longer than its probes and its siblings suggest.
    pub fn is_starting(&self, pod: &Pod) -> bool {
        let is_sound =
            matches!(pod.symptom(), Symptom::Probe | Symptom::Preparing | Symptom::Starting | Symptom::Unknown)
                || (pod.symptom() == Symptom::Unscheduled
                    && pod.diagnosis.as_ref().is_some_and(|it| it.status.is_none()));
        let has_restarted = pod.culprit().is_some_and(|culprit| culprit.restarts > 0);
        if !is_sound || has_restarted || !has_never_been_ready(pod) {
            return false;
        }
        let took = self.new.iter().chain(&self.old).filter_map(|it| Some(it.since?.since(it.meta.created?)));
        let as_siblings = 2 * took.filter(|took| *took <= SLOWEST_START).min().unwrap_or_default();
        let allowed = as_siblings.max(USUAL_START + Duration::from_secs(self.workload.probes.starts_within.into()));
        taken_on(pod).is_some_and(|since| self.family.snapshot.now < since.plus(allowed))
    }

    /// The Ready pod of the wanted revision that is furthest from outliving its last run, if any has yet to.
    pub fn recently_crashed(&self) -> Option<(&'a Pod, &'a RecentCrash)> {
        let has_crashed = |pod: &&&Pod| {
            let proof = proof(pod, self.workload, Duration::ZERO, self.family.snapshot);
            matches!(proof, Proof::Pending { lacks: Lack::LongerRun, .. })
        };
        let open = self.new.iter().filter(has_crashed).filter_map(|pod| Some((*pod, pod.recent_crash.as_deref()?)));
        open.max_by_key(|(pod, it)| (it.looping_since.is_some(), it.until, &pod.meta.name))
    }

    /// The pods that have lately failed one after the other, the latest first, and until when that counts.
    ///
    /// Each was made no sooner than the one before it died, so a node that takes ten pods with it counts once.
    pub fn dying(&self) -> Option<(Vec<&'a Pod>, Time)> {
        let (least, window) = DYING;
        let is_recent = |pod: &&&Pod| pod.since.is_some_and(|died| self.family.snapshot.now < died.plus(window));
        // A large family comes in pages, and only the first has the latest deaths.
        let snapshot = self.family.snapshot;
        if self.dead.len() < least || snapshot.omitted.iter().any(|omitted| omitted.newer > 0) {
            return None;
        }
        let mut latest: Vec<&Pod> = snapshot.pods.iter().filter(|pod| pod.is_dead()).collect();
        latest.sort_by(|a, b| a.latest_death_first(b));
        let mut chain: Vec<&Pod> = Vec::new();
        let of_revision = latest.iter().take(LATEST_DEATHS).filter(|pod| self.is_new(pod));
        for pod in of_revision.filter(is_recent).filter(|pod| pod.phase == Phase::Failed) {
            let overlap = Duration::from_secs(5);
            let follows = |later: &&Pod| later.meta.created.map(|born| born.plus(overlap)) >= pod.since;
            if chain.last().is_none_or(follows) {
                chain.push(pod);
            }
        }
        let until = chain.get(least - 1)?.since?.plus(window);
        Some((chain, until))
    }
}

/// When its kubelet took it on, or else when it was made. It can have waited long for a node.
fn taken_on(pod: &Pod) -> Option<Time> {
    pod.diagnosis.as_ref().and_then(|diagnosis| diagnosis.started).max(pod.meta.created)
}

pub(super) fn has_never_been_ready(pod: &Pod) -> bool {
    pod.unready_since().zip(taken_on(pod)).is_some_and(|(since, taken_on)| since.since(taken_on) <= FIRST_REPORT)
}
