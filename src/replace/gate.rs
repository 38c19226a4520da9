//! The eviction gate: whether any outdated pod of a workload may go now.
//!
//! [`LivePods::next_step`] is the whole of it. It has one exception, [`LivePods::stalling_rollout`], which lifts the
//! waits for a rollout and for a single replica, and then narrows the queue to those pods.
//!
//! What the gate lets through still has to pass the
//! sidecar's guards, a live check that the other pods are still ready, and the pod's disruption budget.

use std::time::Duration;

use super::{Candidate, Cause, LivePods, MAX_UNAVAILABLE, Outdated};
use crate::{config::State, kinds::Rollout, model::ALLOW_DOWNTIME_ANNOTATION, pass::Pass, text::clip};

/// How often to look for missing config, which may not be watched.
const LOOK_FOR_CONFIG: Duration = Duration::from_secs(3);

pub(super) enum Step<'a> {
    Evict(Vec<Candidate<'a>>),
    /// Change the pod template, so that the workload's own controller replaces the pod.
    Stamp,
    Wait(Hold),
}

/// What a restart waits for.
pub(super) enum Hold {
    /// Its replacements to become available. The text names the one that is furthest behind.
    Replacement(String),
    Other(String),
}

impl<'a> LivePods<'a> {
    /// `queue` has the outdated pods in the order in which they go, and is not empty.
    pub(super) fn next_step(
        &self,
        pass: &mut Pass<'_>,
        outdated: &Outdated<'_>,
        mut queue: Vec<Candidate<'a>>,
    ) -> Step<'a> {
        if let Some(obstacle) = self.obstacle(outdated) {
            return Step::Wait(Hold::Other(obstacle));
        }
        let max_unavailable = pass.settings.count(MAX_UNAVAILABLE);
        let room = if self.busy().is_some() {
            // A rollout is stalled on outdated config. Only the unready pods that stall it may go.
            queue = self.stalling_rollout(outdated).collect();
            max_unavailable
        } else {
            self.room(max_unavailable, &queue)
        };
        // The last replacement has not proved itself. If it never does, the old pods are all that serves.
        if room == 0 {
            return Step::Wait(Hold::Replacement(self.shortage(outdated)));
        }
        // A running pod survives the loss of its ConfigMap or Secret, but its replacement would not start.
        if let Some(missing) = self.missing_config(pass) {
            pass.look_again(self.now().plus(LOOK_FOR_CONFIG));
            return Step::Wait(Hold::Other(missing));
        }
        // Recreate promises that two never run at once, but a ReplicaSet replaces an evicted pod while that still runs.
        if self.workload.recreate && self.workload.desired == 1 {
            return Step::Stamp;
        }
        queue.truncate(room);
        Step::Evict(queue)
    }

    /// What would keep these pods from being replaced, however many others are available.
    pub fn obstacle(&self, outdated: &Outdated<'_>) -> Option<String> {
        if let Some(refusal) = self.refusal(outdated) {
            return Some(refusal);
        }
        // A replacement that was created before the cutoff would be outdated too, and go in its turn.
        if self.now() < outdated.cutoff {
            return Some(format!("the cutoff, {}, has not passed", outdated.cutoff));
        }
        // A rollout that outdated config has stalled never ends, so waiting for it would keep the correction out.
        if self.stalling_rollout(outdated).next().is_some() {
            return None;
        }
        // The controller is taking pods down too, and an evicted pod could come back on another revision, or not at all.
        self.busy().map(String::from)
    }

    /// What no amount of waiting will change.
    pub(super) fn refusal(&self, outdated: &Outdated<'_>) -> Option<String> {
        // A misspelt answer to a question about downtime is taken as neither yes nor no.
        if let Some(value) = self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION)
            && value != "true"
            && value != "false"
        {
            return Some(format!(
                "annotation {ALLOW_DOWNTIME_ANNOTATION} is \"{}\", not true or false",
                clip(value, 40)
            ));
        }
        if self.workload.desired != 1 || self.allows_downtime() {
            return None;
        }
        // A pod that is down already costs no downtime.
        if !self.outdated(outdated).any(|(pod, _)| pod.ready) {
            return None;
        }
        // Only the unready new pod goes, and the old one goes on serving.
        if self.stalling_rollout(outdated).next().is_some() {
            return None;
        }
        let annotate = format!("annotate it {ALLOW_DOWNTIME_ANNOTATION}=true");
        // Under OnDelete a rollout replaces nothing.
        if self.workload.on_delete {
            return Some(format!("evicting its only pod means downtime; to accept that, {annotate}"));
        }
        Some(format!(
            "evicting its only pod means downtime; use kubectl rollout restart {}, or {annotate}",
            self.as_argument()
        ))
    }

    /// The unready pods with which outdated config holds up a rollout. They serve nothing, and come back on the
    /// revision that is being rolled out, so they may go although the rollout is not over.
    pub fn stalling_rollout(&self, outdated: &Outdated<'_>) -> impl Iterator<Item = Candidate<'a>> {
        let applies = outdated.cause == Cause::Config && self.rollout == Rollout::InProgress;
        self.outdated(outdated).filter(move |(pod, _)| applies && !pod.ready && self.has_been_rolled(pod))
    }

    pub(super) fn allows_downtime(&self) -> bool {
        self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION) == Some("true")
    }

    /// Why a replacement could not start.
    fn missing_config(&self, pass: &mut Pass<'_>) -> Option<String> {
        // Every use is asked for before any is judged, so that the plan's reads do not depend on the answers.
        let required = self.workload.uses.iter().filter(|config| config.required);
        let states: Vec<_> = required.map(|config| (config, pass.config(config, false))).collect();
        states.iter().find_map(|(config, state)| match (*state)? {
            State::Unreadable(error) => Some(format!("{config} could not be read: {error}")),
            State::Pending => Some(format!("{config} has not been read yet")),
            // Without the permission to look, the first replacement is what shows whether pods can start.
            state => state.shortfall(config),
        })
    }
}
