//! What a restart's replacements show so far: that new pods work, that they fail, or nothing yet.

use std::time::Duration;

use super::LivePods;
use crate::{
    family::proof::{Lack, Proof},
    model::{Pod, Symptom},
    time::Time,
};

/// A replacement gets twice as long to become Ready as the workload's other pods took, within these bounds.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(60), Duration::from_secs(600));
/// A pod is unscheduled or without its volumes for a moment in any start.
const PLACED_WITHIN: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub enum Verdict<'a> {
    /// There is no replacement.
    Untried,
    /// None is proven yet. The verdict changes at that time, if not before.
    Pending(&'a Pod, Time),
    /// None is proven, and this one has not got as far as running, or may have had other config. So it says nothing about
    /// the program or its config.
    Stuck(&'a Pod),
    /// This one has crashed, or does not become Ready.
    Failed(&'a Pod),
    /// One is proven and none has failed. The later ones only need to be available.
    Proven,
}

impl<'a> Verdict<'a> {
    pub fn of(pods: &LivePods<'a>, replacements: impl Iterator<Item = &'a Pod>, settle: Duration) -> Self {
        let patience = patience(pods);
        let verdicts = replacements.map(|pod| Self::of_pod(pods, pod, settle, patience));
        verdicts.min_by_key(|verdict| verdict.precedence()).unwrap_or(Self::Untried)
    }

    /// A pod that may have the old config proves nothing. But it may have the new, so it gets its time to fail on that.
    ///
    /// One that has crashed reads the new config as it starts again, so it holds the restart up until it stays up.
    pub fn of_doubted(pods: &LivePods<'a>, doubted: impl Iterator<Item = &'a Pod>, settle: Duration) -> Self {
        let mut verdicts = doubted.map(|pod| Self::of_pod(pods, pod, settle, patience(pods)));
        let holds_up = |verdict| match verdict {
            Self::Pending(..) => Some(verdict),
            Self::Failed(pod) if pod.has_crashed() => Some(Self::Stuck(pod)),
            _ => None,
        };
        verdicts.find_map(holds_up).unwrap_or(Self::Untried)
    }

    fn of_pod(pods: &LivePods<'a>, pod: &'a Pod, settle: Duration, patience: Duration) -> Self {
        match pods.proof(pod, settle) {
            Proof::Proven => return Self::Proven,
            Proof::Pending { lacks: Lack::LongerRun, .. } => return Self::Failed(pod),
            Proof::Pending { until, .. } => return Self::Pending(pod, until),
            Proof::Down => {}
        }
        let (wait, then) = match pod.symptom() {
            Symptom::Config | Symptom::CrashLoop | Symptom::Crashed => return Self::Failed(pod),
            Symptom::InvalidImage | Symptom::ImagePull | Symptom::Mount | Symptom::NodeLost => return Self::Stuck(pod),
            Symptom::Unschedulable | Symptom::Unscheduled => (PLACED_WITHIN, Self::Stuck(pod)),
            Symptom::Preparing => (patience, Self::Stuck(pod)),
            // It was relabelled.
            _ if pod.ready => return Self::Stuck(pod),
            Symptom::Probe | Symptom::Starting | Symptom::Unknown => (patience, Self::Failed(pod)),
        };
        let deadline = pod.unready_since().or(pod.meta.created).unwrap_or_default().plus(wait);
        if pods.now() >= deadline { then } else { Self::Pending(pod, deadline) }
    }

    /// The least speaks for all.
    fn precedence(self) -> (u8, Option<Time>, Option<&'a str>) {
        match self {
            Self::Failed(pod) => (0, None, Some(&pod.meta.name)),
            Self::Proven => (1, None, None),
            Self::Pending(pod, until) => (2, Some(until), Some(&pod.meta.name)),
            Self::Stuck(pod) => (3, None, Some(&pod.meta.name)),
            Self::Untried => (4, None, None),
        }
    }

    /// The replacement that keeps serving pods from going.
    pub fn unproven(self) -> Option<&'a Pod> {
        match self {
            Self::Pending(pod, _) | Self::Stuck(pod) | Self::Failed(pod) => Some(pod),
            Self::Untried | Self::Proven => None,
        }
    }

    pub fn is_proven(self) -> bool {
        matches!(self, Self::Proven)
    }

    pub fn is_untried(self) -> bool {
        matches!(self, Self::Untried)
    }

    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Stuck(_))
    }

    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed(_))
    }

    /// When it changes if nothing happens.
    pub fn changes_at(self) -> Option<Time> {
        if let Self::Pending(_, until) = self { Some(until) } else { None }
    }
}

/// The quickest start counts, since a pod that was unready later in its life looks as if it had started slowly.
fn patience(pods: &LivePods<'_>) -> Duration {
    let starts = pods.all().filter(|pod| pod.ready).filter_map(|pod| Some(pod.since?.since(pod.meta.created?)));
    starts.min().unwrap_or_default().saturating_mul(2).clamp(PATIENCE.0, PATIENCE.1)
}
