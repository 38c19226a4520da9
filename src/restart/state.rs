//! One demand beside the workload's pods: which are still to go, and what the others show.

use super::{Demand, LivePods, Outdated, node, pace, replacements::Verdict, stage::Role};
use crate::{
    family::{kinds::Rollout, proof::Proof},
    model::{FailedSurge, Pod},
};

pub struct Restart<'a> {
    pub pods: &'a LivePods<'a>,
    pub demand: &'a Demand,
    /// The outdated pods that the keep label does not cover, in the order in which they go.
    pub queue: Vec<&'a Pod>,
    pub verdict: Verdict<'a>,
}

impl<'a> Restart<'a> {
    /// `old_config` has the pods whose config is outdated, whichever demand this is.
    pub fn new(pods: &'a LivePods<'a>, demand: &'a Demand, old_config: Option<&Outdated>) -> Self {
        let replacements = pods.all().filter(|pod| is_replacement(demand, pod));
        let verdict = match Verdict::of(pods, replacements, demand.limits.settle) {
            Verdict::Untried if demand.is_asked_off_node() => node::earlier_verdict(pods, demand),
            Verdict::Untried => Verdict::of_doubted(pods, doubted_replacements(pods, demand), demand.limits.settle),
            verdict => verdict,
        };
        Self { pods, demand, queue: pace::queue(pods, demand, old_config), verdict }
    }

    pub fn is_due(&self) -> bool {
        self.demand.pods.cutoff <= self.pods.now()
    }

    /// Whether it has passed its limits already.
    pub fn has_begun(&self) -> bool {
        let Demand { stage, unrecorded, .. } = self.demand;
        if self.demand.is_for_node() {
            return self.queue.iter().any(|pod| pod.is_moved());
        }
        if self.demand.is_for_config() {
            return unrecorded.is_none() && stage.waiting().is_none();
        }
        let is_under_way = |pod: &Pod| pod.meta.is_terminating() || pod.is_moved() || !self.demand.pods.includes(pod);
        stage.is_stamped || self.pods.snapshot().pods.iter().filter(|pod| !pod.is_dead()).any(is_under_way)
    }

    /// Whether anything waits for its verdict. The labels stay for good, and later pods have nothing to do with them.
    pub fn is_followed(&self) -> bool {
        let has_peers = self.pods.snapshot().facts.known_peers().is_some_and(|peers| !peers.is_empty());
        !self.queue.is_empty() || (self.demand.is_for_config() && has_peers) || super::limits::is_recent(self)
    }

    /// The outdated pods that serve nothing.
    ///
    /// In a rollout, only those count that outdated config can make it stall on. They come back on the revision that is
    /// being rolled out, and waiting for such a rollout to end would keep the correction out.
    pub fn broken(&self) -> impl Iterator<Item = &'a Pod> {
        let pods = self.pods;
        let is_correction = self.demand.is_for_config();
        let may_go = move |pod: &Pod| match pods.rollout {
            Rollout::InProgress => is_correction && pods.is_awaited_by_rollout(pod),
            Rollout::OnDelete => is_correction && pods.comes_back_as_it_is(pod),
            _ => pods.busy().is_none(),
        };
        self.queue.iter().copied().filter(move |pod| pods.is_broken(pod) && may_go(pod))
    }

    /// The latest surge that was undone, if it was for this demand. One that began earlier did not try the correction.
    pub fn failed_surge(&self) -> Option<FailedSurge<'a>> {
        self.last_failed_surge().filter(|failure| failure.began >= self.demand.made())
    }

    pub fn last_failed_surge(&self) -> Option<FailedSurge<'a>> {
        self.pods.all().filter_map(|pod| FailedSurge::parse(pod.surge.as_deref()?)).max_by_key(|failure| failure.at)
    }

    /// Whether a replacement has failed, and none has been proven since.
    pub fn has_failed(&self) -> bool {
        self.verdict.has_failed() || (self.demand.stage.has_failed && !self.verdict.is_proven())
    }

    /// Whether new pods are known to fail on a change of config, here or in other workloads.
    pub fn has_bad_config(&self) -> bool {
        let is_held = self.demand.stage.role == Some(Role::Held);
        let has_failed = self.has_failed() || self.failed_surge().is_some_and(|failure| failure.has_run);
        self.demand.is_for_config() && !self.queue.is_empty() && (is_held || has_failed)
    }

    /// Whether any replacement is proven, even if another has failed.
    pub fn has_proven_replacement(&self) -> bool {
        let is_proven = |pod: &Pod| self.pods.proof(pod, self.demand.limits.settle) == Proof::Proven;
        self.pods.all().any(|pod| is_replacement(self.demand, pod) && is_proven(pod))
    }

    /// Which replacement is not proven, and why.
    pub fn unproven(&self) -> Option<String> {
        let pod = self.verdict.unproven()?;
        Some(format!("replacement {} {}", pod.meta.name, self.pods.why_unproven(pod, self.demand.limits.settle)))
    }

    pub fn shortage(&self) -> String {
        self.pods.shortage(|pod| self.demand.pods.includes(pod))
    }
}

/// The pods that may have the new config, or the old.
fn doubted_replacements<'a>(pods: &LivePods<'a>, demand: &Demand) -> impl Iterator<Item = &'a Pod> {
    pods.all().filter(|pod| !demand.pods.includes(pod) && demand.pods.doubted.contains(&pod.meta.uid))
}

/// Whether this pod shows what becomes of a pod that starts now.
pub fn is_replacement(demand: &Demand, pod: &Pod) -> bool {
    // The pods on other nodes stay, and most of them are old.
    let is_new = demand.off_node().is_none_or(|off_node| !pod.is_older_than(off_node.since));
    is_new && !demand.pods.includes(pod) && !demand.pods.doubted.contains(&pod.meta.uid) && !pod.is_moved()
}
