//! The eviction gate: whether any outdated pod of a workload may go now.
//!
//! [`LivePods::next_step`] is the whole of it. It has one exception, [`LivePods::stalling_rollout`], which lifts the
//! waits for a rollout and for a single replica, and then narrows the queue to those pods.
//!
//! What the gate lets through still has to pass the
//! sidecar's guards, a live check that the other pods are still ready, and the pod's disruption budget.

use std::time::Duration;

use super::{Candidate, Cause, LivePods, Method, Outdated, turn::waiting_for_turn};
use crate::{config::State, kinds::Rollout, pass::Pass};

/// How often to look for missing config, which may not be watched.
const LOOK_FOR_CONFIG: Duration = Duration::from_secs(3);

pub(super) enum Step<'a> {
    Evict(Vec<Candidate<'a>>),
    Move(Candidate<'a>),
    /// Change the pod template, so that the workload's own controller replaces the pods.
    Rollout,
    /// The same, for an only pod that must stop before the next one starts.
    Stamp,
    Wait(Hold),
}

/// What a restart waits for.
pub(super) enum Hold {
    /// Its replacements to become available. The text names the one that is furthest behind.
    Replacement(String),
    /// Other workloads to finish theirs.
    Turn(String),
    Other(String),
}

impl<'a> LivePods<'a> {
    /// `queue` has the outdated pods in the order in which they go, and is not empty.
    pub(super) fn next_step(
        &self,
        pass: &mut Pass<'_>,
        outdated: &Outdated<'_>,
        method: Method,
        mut queue: Vec<Candidate<'a>>,
    ) -> Step<'a> {
        let obstacle = self.obstacle(outdated);
        if self.now() < outdated.cutoff {
            return Step::Wait(Hold::Other(obstacle.unwrap_or_default()));
        }
        // What only a person can move on takes no turn from the others.
        if matches!(self.rollout, Rollout::Paused | Rollout::Partitioned | Rollout::OnDelete) {
            self.is_due(pass, queue.len());
        } else if !self.take_turn(pass, queue.len(), self.has_begun(outdated)) {
            return Step::Wait(Hold::Turn(waiting_for_turn(pass)));
        }
        if let Some(obstacle) = obstacle {
            return Step::Wait(Hold::Other(obstacle));
        }
        let has_unready = queue.iter().any(|(pod, _)| !pod.ready);
        let room = match method {
            Method::Evict(most) if self.busy().is_some() => {
                // A rollout is stalled on outdated config. Only the unready pods that stall it may go.
                queue = self.stalling_rollout(outdated).collect();
                most
            }
            Method::Evict(most) => self.room(most, &queue),
            // Those are at the head of the queue, and there is nothing of theirs to keep serving.
            Method::Surge if has_unready => self.room(1, &queue).min(1),
            Method::Surge => usize::from(self.available() >= self.workload.desired as usize),
            Method::Rollout => queue.len(),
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
        queue.truncate(room);
        match method {
            Method::Rollout => Step::Rollout,
            Method::Surge if !has_unready => Step::Move(queue[0]),
            // Recreate promises that two never run at once, but a ReplicaSet replaces an evicted pod while that still runs.
            _ if self.workload.recreate && self.workload.desired == 1 => Step::Stamp,
            _ => Step::Evict(queue),
        }
    }

    fn has_begun(&self, outdated: &Outdated<'_>) -> bool {
        let mut pods = self.family.snapshot.pods.iter().filter(|pod| !pod.is_dead());
        outdated.cause == Cause::Config
            || self.is_stamped_for(outdated.cutoff)
            || pods.any(|pod| pod.meta.is_terminating() || !outdated.includes(pod))
    }

    /// What would keep these pods from being replaced, however many others are available.
    pub fn obstacle(&self, outdated: &Outdated<'_>) -> Option<String> {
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

    /// The unready pods with which outdated config holds up a rollout. They serve nothing, and come back on the
    /// revision that is being rolled out, so they may go although the rollout is not over.
    pub fn stalling_rollout(&self, outdated: &Outdated<'_>) -> impl Iterator<Item = Candidate<'a>> {
        let applies = outdated.cause == Cause::Config && self.rollout == Rollout::InProgress;
        self.outdated(outdated).filter(move |(pod, _)| applies && !pod.ready && self.has_been_rolled(pod))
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
