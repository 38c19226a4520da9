//! Whether the latest change or request has been shown to work, in a lane whose workload has a `settle`.

use std::{collections::BTreeMap, sync::Arc};

use super::{Moment, State, require};
use crate::soak::version::{SETTLE_LABEL, Version};

/// What has become of the pods that were created since the latest change of content or request for a restart.
#[derive(Clone, Default)]
pub struct Trial {
    began: i64,
    /// By UID, each as it last was. Those that are gone stay here, so that an undo does not hide a failure.
    pods: BTreeMap<String, Arc<Version>>,
    /// The most seconds that a pod had been up for when it was removed while Ready.
    longest_ended_run: i64,
}

impl Trial {
    pub fn begin(now: i64) -> Self {
        // The history reaches us late.
        Self { began: now - 1, ..Self::default() }
    }

    pub fn note_pod(&mut self, now: i64, old: Option<&Version>, new: &Arc<Version>) {
        if old.is_none() || self.pods.contains_key(&new.uid) {
            self.pods.insert(new.uid.clone(), new.clone());
        }
        if let Some(old) = old.filter(|_| new.terminating) {
            self.longest_ended_run = self.longest_ended_run.max(self.uptime(old, now));
        }
    }

    /// A container reads the config at each start, so an older pod that has restarted shows as much as a new one.
    fn uptime(&self, pod: &Version, now: i64) -> i64 {
        if pod.ready && pod.running_since >= self.began { now - pod.running_since } else { 0 }
    }
}

impl State {
    /// No serving pod goes while there has been a replacement, and none has stayed up for `settle`.
    pub(super) fn is_proven(&self, workload: &Version, moment: &Moment<'_>) -> Result<(), String> {
        let Some(settle) = workload.labels.get(SETTLE_LABEL).and_then(|it| it.parse::<i64>().ok()) else {
            return Ok(());
        };
        let is_replacement = |pod: &Arc<Version>| workload.restarts(pod).is_none() && !self.config.may_be_outdated(pod);
        if !self.trial.pods.values().any(is_replacement) {
            return Ok(());
        }
        let runs = self.members(workload).map(|pod| self.trial.uptime(pod, moment.until));
        require(runs.chain([self.trial.longest_ended_run]).any(|run| run >= settle), "no replacement is proven")
    }

    /// Whether a pod that was created since the latest change has crashed, or runs and is not Ready.
    pub fn has_failing_pod(&self) -> bool {
        self.trial.pods.values().any(|pod| pod.crashes > 0 || (pod.running_since > 0 && !pod.ready && !pod.terminating))
    }
}
