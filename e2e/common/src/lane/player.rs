//! A lane under way: its user, and what the oracle has seen of it so far. Whoever plays it does the waiting.

use super::{
    Act, Lane,
    Operation::ScaleUp,
    User,
    help::{self, Help},
};
use crate::{
    api::Api,
    oracle::{Event, Sight, State},
    report::Outcome,
};

/// How many seconds a workload may be short of pods, beyond those that they take to start, before the user steps in.
const WEDGED_AFTER: i64 = 10;

pub struct Player {
    pub user: User,
    /// One for each workload.
    states: Vec<State>,
    /// When each was last seen to serve in full.
    served: Vec<i64>,
    outcome: Outcome,
    helps: usize,
}

#[derive(PartialEq)]
pub enum Quiet {
    Reached,
    /// The user has done something, which the history has yet to show.
    Helped,
    NotYet,
}

impl Player {
    /// Creates the lane's objects.
    pub fn new(lane: Lane, api: &dyn Api) -> Self {
        let states = vec![State::new(&lane.rules); lane.workloads.len()];
        let served = vec![api.now().as_second(); states.len()];
        Self { user: User::new(lane, api), states, served, outcome: Outcome::default(), helps: 0 }
    }

    pub fn take_in(&mut self, events: &[Event], sight: &Sight) {
        for event in events {
            for (index, state) in self.states.iter_mut().enumerate() {
                if event.concerns(&self.user.lane, index) {
                    state.apply(event, sight);
                }
            }
        }
    }

    pub fn has_failing_pod(&self) -> bool {
        self.states.iter().any(State::has_failing_pod)
    }

    /// One look at a quiet point. Only the last waits for garbage that the settings keep for a while.
    pub fn try_quiet(&mut self, api: &dyn Api, sight: &Sight, is_last: bool) -> Quiet {
        let clears_up = is_last || self.user.lane.rules.cleanup_wait == Some(0);
        if self.help(api, sight, clears_up) {
            return Quiet::Helped;
        }
        let Outcome { lost, leftovers, .. } = self.shortfall(sight, clears_up);
        if !lost.is_empty() || !leftovers.is_empty() {
            return Quiet::NotYet;
        }
        self.outcome.quiet_points += 1;
        for state in &self.states {
            self.outcome.excused.extend(state.excused(sight, self.failed_workloads()));
        }
        Quiet::Reached
    }

    /// Notes why the quiet point has not come.
    pub fn give_up(&mut self, sight: &Sight, is_last: bool) {
        let Outcome { lost, leftovers, .. } =
            self.shortfall(sight, is_last || self.user.lane.rules.cleanup_wait == Some(0));
        (self.outcome.lost, self.outcome.leftovers) = (lost, leftovers);
    }

    pub fn outcome(self) -> Outcome {
        Outcome { operations: self.user.operations, ..self.outcome }
    }

    fn shortfall(&self, sight: &Sight, clears_up: bool) -> Outcome {
        let place = |what: String| format!("{}: {what}", self.user.lane.namespace);
        let mut shortfall = Outcome::default();
        for state in &self.states {
            let garbage = if clears_up { state.garbage() } else { Vec::new() };
            shortfall.leftovers.extend(state.unsettled().into_iter().chain(garbage).map(place));
            shortfall.lost.extend(state.lost(sight, self.failed_workloads()).into_iter().map(place));
        }
        shortfall
    }

    fn failed_workloads(&self) -> usize {
        self.states.iter().filter(|state| state.has_had_trouble_since_change()).count()
    }

    fn help(&mut self, api: &dyn Api, sight: &Sight, clears_up: bool) -> bool {
        let now = api.now().as_second();
        for (workload, state) in self.states.iter().enumerate() {
            if state.serves_in_full() {
                self.served[workload] = now;
            }
            let start = i64::from(self.user.lane.workloads[workload].ready_after);
            let is_wedged = now - self.served[workload] > WEDGED_AFTER + start;
            let Some(help) = help::needed(&self.user, workload, state, sight, is_wedged, clears_up) else { continue };
            self.helps += 1;
            // No script has such dice, so each value that the user writes is new.
            let dice = 1_000_000 + self.helps;
            match help {
                Help::Do(operation) => _ = self.user.perform(api, Act { operation, workload, dice }),
                Help::ScaleTo(dice) => _ = self.user.perform(api, Act { operation: ScaleUp, workload, dice }),
                Help::DoTo(operation, pod) => self.user.perform_on(api, operation, &pod.name, &pod.uid),
            }
            return true;
        }
        false
    }
}
