//! Whether the latest change or request has been shown to work.

use std::collections::BTreeMap;

use super::{Ground, Moment, Span, State, Version, require};
use crate::kubelet::Fate;

/// A sidecar that watches notes a failure within so many seconds.
const NOTED_WITHIN: i64 = 3;

/// What the pods that are gone, and the workload's earlier versions, have shown.
#[derive(Clone, Default)]
pub struct Trial {
    /// By UID, when each pod that is still there first crashed on today's content.
    crashed: BTreeMap<String, i64>,
    /// From the first crash of such a pod until it was removed, and its image.
    removed_failure: Option<(Span, String)>,
    /// When the latest pod was created that has crashed, turned unready, stayed so, or could not start.
    pub troubled: i64,
    /// When a moved pod was last handed back.
    pub handed_back: i64,
    /// When the template's annotations last changed.
    pub stamped: i64,
    /// The template until then.
    pub unstamped: String,
}

impl Trial {
    /// New content or a new request lifts a failure.
    pub fn lift(&mut self) {
        (self.crashed, self.removed_failure) = Default::default();
    }

    /// `is_new` is whether the pod was created after the latest change.
    pub fn note_pod(&mut self, now: i64, old: Option<&Version>, new: &Version, is_new: bool) {
        if new.terminating {
            if let Some(crashed) = self.crashed.remove(&new.uid) {
                self.removed_failure = Some((crashed..=now, new.image.clone()));
            }
            return;
        }
        let has_turned_unready = old.is_some_and(|old| old.ready) && !new.ready;
        if has_turned_unready || new.cannot_start || new.fate != Fate::Works {
            self.troubled = self.troubled.max(new.created);
        }
        if is_new && new.is_crash_looping() {
            self.crashed.entry(new.uid.clone()).or_insert(now);
        }
    }
}

impl State {
    /// No serving pod goes while there is a replacement and none has stayed up for `settle`, or while one has failed.
    pub(super) fn is_proven(
        &self,
        workload: &Version,
        pod: &Version,
        ground: Ground,
        moment: &Moment<'_>,
    ) -> Result<(), String> {
        let is_request = matches!(ground, Ground::Restart(_));
        let is_replacement = |other: &&Version| {
            other.uid != pod.uid
                && if is_request { workload.restarts(other).is_none() } else { !self.config.may_be_outdated(other) }
        };
        let replacements = || self.members(workload).filter(is_replacement);
        require(!replacements().any(|it| it.shows_crash_loop(moment.until)), "a replacement has failed")?;
        let settle = self.settle(workload, is_request);
        let proves = |other: &Version| {
            let is_new = if is_request { is_replacement(&other) } else { other.read.as_ref() == self.config.today() };
            is_new && other.has_stayed_up(settle, moment.until)
        };
        if settle == 0 || self.members(workload).any(proves) {
            return Ok(());
        }
        // The first pods go together, as many as may be down at once.
        require(replacements().count() < self.rules.max_unavailable, "no replacement is proven")?;
        require(is_request || !self.has_seen_failure(pod, moment), "a replacement has failed, and has been removed")
    }

    pub(super) fn settle(&self, workload: &Version, is_request: bool) -> i64 {
        if is_request { self.rules.settle_after_request(workload.is_probed) } else { self.rules.settle_after_change() }
    }

    /// Whether a sidecar has had the time to note that a pod like this one fails, and nothing has made it forget that.
    fn has_seen_failure(&self, pod: &Version, moment: &Moment<'_>) -> bool {
        let Some((span, image)) = &self.trial.removed_failure else { return false };
        let began = self.config.recorded().max(*span.start());
        *image == pod.image
            && self.config.recorded() >= self.config.changed()
            && began + NOTED_WITHIN <= *span.end()
            && moment.sight.is_prompt(&(began - 1..=moment.arrival))
    }

    /// Whether a pod has crashed on today's content, or runs with it and will never be Ready.
    pub fn has_failing_pod(&self) -> bool {
        let fails = |pod: &Version| pod.is_crash_looping() || pod.fate == Fate::NeverReady;
        let mut pods = self.workload().into_iter().flat_map(|workload| self.members(workload));
        pods.any(|pod| fails(pod) && pod.read.as_ref() == self.config.today())
    }

    pub fn has_had_trouble_since_change(&self) -> bool {
        self.trial.troubled >= self.config.changed()
    }
}

impl Version {
    /// It has been seen to crash, and will again.
    pub(super) fn is_crash_looping(&self) -> bool {
        matches!(self.fate, Fate::DiesAt(_)) && (self.crashes > 0 || self.running_since == 0)
    }

    /// The same, unless its node is cut off and still shows a run that has long outlived the last.
    pub(super) fn shows_crash_loop(&self, now: i64) -> bool {
        let is_overdue = matches!(self.fate, Fate::DiesAt(end) if end.as_second() < now);
        self.is_crash_looping() && !(self.ready && is_overdue)
    }

    pub(super) fn has_stayed_up(&self, seconds: i64, now: i64) -> bool {
        self.ready && self.ready_since.max(self.running_since) + seconds <= now
    }

    pub fn could_be_ready(&self) -> bool {
        self.running_since > 0 && self.fate != Fate::NeverReady
    }
}
