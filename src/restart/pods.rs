//! A workload with its live pods: which of them serve, and whether its own controller is still at work on them.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    family::{
        Family, Member, Revision, Standing,
        kinds::{self, Rollout, WorkloadKind},
        proof::{self, Proof},
    },
    model::{ALLOW_DOWNTIME_ANNOTATION, Phase, Pod, Symptom, Workload},
    pass::Pass,
    protocol::{Action, Snapshot},
    time::Time,
};

/// A running pod that has been unready for less than this may be back in a moment, with config that no other pod has.
const BLIP: Duration = Duration::from_secs(20);

pub struct LivePods<'a> {
    pub workload: &'a Workload,
    pub(super) kind: &'static dyn WorkloadKind,
    pub(super) rollout: Rollout,
    pub(super) family: &'a Family<'a>,
    pods: Vec<&'a Pod>,
    /// The UIDs of those that the keep label covers.
    kept: BTreeSet<&'a str>,
}

impl<'a> LivePods<'a> {
    /// `None` without a workload, or without a clock.
    pub fn of(family: &'a Family<'a>, pass: &Pass<'_>) -> Option<Self> {
        pass.now()?;
        let workload = family.snapshot.workload.as_ref().filter(|workload| !workload.meta.is_terminating())?;
        let members: Vec<_> = family.revisions().iter().flat_map(Revision::live).collect();
        Some(Self {
            workload,
            kind: kinds::of(workload.kind)?,
            rollout: family.rollout(workload),
            family,
            pods: members.iter().map(|(pod, _)| *pod).collect(),
            kept: members.iter().filter(|(_, member)| member.is_kept).map(|(pod, _)| &*pod.meta.uid).collect(),
        })
    }

    pub fn snapshot(&self) -> &'a Snapshot {
        self.family.snapshot
    }

    pub fn now(&self) -> Time {
        self.snapshot().now
    }

    /// As kubectl and revkeeper take it: `deployment/web`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.workload.kind.singular(), self.workload.meta.name)
    }

    pub fn restart_command(&self) -> String {
        format!("revkeeper restart {} -n {}", self.name(), self.snapshot().namespace)
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().copied()
    }

    pub fn is_kept(&self, pod: &Pod) -> bool {
        self.kept.contains(&*pod.meta.uid)
    }

    pub(super) fn member(&self, pod: &'a Pod) -> Member<'a> {
        Member { is_kept: self.is_kept(pod), ..pod.into() }
    }

    /// Whether its controller has counted its pods, adopted ones included, and the snapshot has as many.
    pub fn has_all_pods_in_view(&self) -> bool {
        self.workload.observed && self.snapshot().pods.len() >= self.workload.total as usize
    }

    /// All but those of a Deployment's old ReplicaSets, whose template may use other config.
    pub fn on_wanted_revision(&self) -> impl Iterator<Item = &'a Pod> {
        self.all()
            .filter(|pod| !self.workload.kind.uses_replica_sets() || pod.is_moved() || self.is_awaited_by_rollout(pod))
    }

    pub(super) fn is_awaited_by_rollout(&self, pod: &Pod) -> bool {
        self.kind.rollout_waits_for(pod, self.workload, self.family)
    }

    /// Whether its replacement would be on the same revision.
    pub(super) fn comes_back_as_it_is(&self, pod: &Pod) -> bool {
        let has_partition = self.workload.revisions.as_ref().is_some_and(|revisions| revisions.partition > 0);
        let mut current = self.family.revisions().iter().filter(|revision| revision.standing == Standing::Current);
        !has_partition && current.any(|revision| revision.pods.iter().any(|(it, _)| it.meta.uid == pod.meta.uid))
    }

    pub(super) fn desired(&self) -> usize {
        self.workload.desired as usize
    }

    pub(super) fn allows_downtime(&self) -> bool {
        self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION) == Some("true")
    }

    pub(super) fn is_surging(&self) -> bool {
        self.family.moved().any(Pod::is_live)
    }

    /// Whether its own controller is replacing pods, or is about to.
    pub(super) fn is_rolling(&self) -> bool {
        matches!(self.rollout, Rollout::InProgress | Rollout::Unobserved)
    }

    /// Whether its rollout goes on only when someone changes the workload.
    pub(super) fn waits_for_a_person(&self) -> bool {
        matches!(self.rollout, Rollout::Paused | Rollout::Partitioned | Rollout::OnDelete)
    }

    /// Whether a pod is being replaced, by anyone.
    pub(super) fn is_in_flux(&self) -> bool {
        self.is_rolling() || self.is_surging() || self.available() < self.desired()
    }

    /// Why its own controller has to be left to it for now. That is taking pods down too, and an evicted pod could come
    /// back on another revision, or not at all.
    pub fn busy(&self) -> Option<&'static str> {
        match self.rollout {
            Rollout::Paused => Some("it is paused"),
            Rollout::Unobserved => Some("its controller has not seen its latest change"),
            Rollout::OnDelete => Some("it has a template change that its OnDelete strategy is holding back"),
            Rollout::Partitioned => {
                Some("it is in the middle of a rollout, which ends only once you lower its partition to 0")
            }
            Rollout::InProgress => Some("it is in the middle of a rollout"),
            Rollout::Complete if !self.all().all(|pod| self.selects(pod)) => {
                Some("one of its pods no longer matches its selector, and is about to be released")
            }
            Rollout::Complete if self.pods.len() > self.desired() => Some(self.kind.surplus_cause()),
            Rollout::Complete => None,
        }
    }

    /// A pod that was relabelled keeps its owner for a moment, but has left the workload and its Services.
    pub(super) fn selects(&self, pod: &Pod) -> bool {
        self.workload.selector.matches(&pod.meta.labels)
    }

    pub(super) fn proof(&self, pod: &Pod, settle: Duration) -> Proof {
        proof::proof(pod, self.workload, settle, self.snapshot())
    }

    /// When it counts as available. One in a crash loop does not, although it can be Ready for most of each run.
    fn available_at(&self, pod: &Pod) -> Option<Time> {
        let outlives_last_run = pod.recent_crash.as_ref().map(|recent_crash| recent_crash.until);
        Some(proof::available_at(pod, self.workload)?.max(outlives_last_run.unwrap_or_default()))
    }

    pub(super) fn is_available(&self, pod: &Pod) -> bool {
        self.available_at(pod).is_some_and(|at| at <= self.now())
    }

    /// The status still looks complete just after an eviction, and the pods do while their watch lags: so the lower.
    pub(super) fn available(&self) -> usize {
        let moved = self.family.moved().filter(|pod| pod.is_serving()).count();
        let counted = self.all().filter(|pod| self.is_available(pod)).count();
        let available = counted.min(self.workload.available as usize + moved);
        if moved > 0 { available.min(self.desired()) } else { available }
    }

    /// When the next pod becomes available, or broken, if nothing happens to it.
    pub(super) fn next_change(&self) -> Option<Time> {
        let times = self.all().filter_map(|pod| self.available_at(pod).or_else(|| broken_at(pod)));
        times.filter(|at| *at > self.now()).min()
    }

    /// Whether it serves nothing, and is not about to again. Evicting such a pod costs nothing.
    pub(super) fn is_broken(&self, pod: &Pod) -> bool {
        broken_at(pod).is_some_and(|at| at <= self.now())
    }

    /// Why this write to the pod has been refused, or would be.
    pub(super) fn refusal(&self, pod: &Pod, action: Action) -> Option<String> {
        let snapshot = self.snapshot();
        let met =
            snapshot.facts.refusals.iter().find(|refusal| refusal.uid == pod.meta.uid && refusal.action == action);
        match met {
            Some(refusal) => Some(refusal.why.clone()),
            None if action == Action::Evict && self.is_broken(pod) => snapshot.facts.found.objection_to_evicting(pod),
            None => None,
        }
    }

    /// Completes "pod web-1 ...", for one that is not proven.
    pub(super) fn why_unproven(&self, pod: &Pod, settle: Duration) -> String {
        match (self.proof(pod, settle), pod.describe_trouble()) {
            (Proof::Pending { lacks, .. }, _) => lacks.describe(pod),
            _ if !self.selects(pod) => "no longer matches the selector".into(),
            (_, Some(trouble)) => format!("is not ready: {trouble}"),
            (_, None) => "is not ready".into(),
        }
    }

    /// Which pod it is short of. Those that are not `old` are called replacements, and come first.
    pub(super) fn shortage(&self, is_old: impl Fn(&Pod) -> bool) -> String {
        let down = self.all().filter(|pod| !self.is_available(pod));
        let Some(pod) = down.min_by_key(|pod| (is_old(pod), pod.ready, &pod.meta.name)) else {
            return self.missing_pod();
        };
        let which = if is_old(pod) { "pod" } else { "replacement" };
        format!("{which} {} {}", pod.meta.name, self.why_unproven(pod, Duration::ZERO))
    }

    /// Why it is short of pods although all that it has are available.
    fn missing_pod(&self) -> String {
        if let Some(trouble) = &self.workload.trouble {
            return format!("a replacement cannot be created ({trouble})");
        }
        if self.all().filter(|pod| !pod.is_moved()).count() >= self.desired() {
            return "its status does not show enough pods available yet".into();
        }
        // Unlike a ReplicaSet, a StatefulSet or DaemonSet makes no replacement until the old pod has gone.
        match self.family.direct_pods().find(|pod| pod.meta.is_terminating()) {
            Some(pod) => format!("pod {} is still terminating", pod.meta.name),
            None => "a replacement is yet to be created".into(),
        }
    }
}

/// `None` for a Ready pod.
fn broken_at(pod: &Pod) -> Option<Time> {
    if pod.ready {
        return None;
    }
    // A container that starts again reads its config afresh, so a pod that has crashed has no old config to lose.
    let has_crashed = pod.symptom() == Symptom::Crashed && pod.running_container().is_none();
    if pod.phase == Phase::Pending || pod.does_no_work() || has_crashed {
        return Some(Time::default());
    }
    Some(pod.unready_since().unwrap_or_default().plus(BLIP))
}
