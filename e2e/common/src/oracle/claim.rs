//! What a command claims by exiting with 0.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use super::{Event, RESTART_LABEL, Sight, State};
use crate::lane::Lane;

pub struct Claim {
    pub claimed: Claimed,
    pub workload: usize,
    /// While the command ran.
    pub span: RangeInclusive<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub enum Claimed {
    /// No pod is older than the restart, but for those that the keep label covers.
    Restarted,
    /// All pods are Ready and have the template.
    Complete,
}

impl Claim {
    /// What is wrong, unless the claim was true at some moment while the command ran.
    pub fn judge(&self, lane: &Lane, events: &[Event], sight: &Sight) -> Option<String> {
        let mut state = State::new(&lane.rules);
        let events = events.iter().filter(|event| event.concerns(lane, self.workload));
        for event in events.take_while(|event| event.seen <= *self.span.end()) {
            if event.seen >= *self.span.start() && self.holds(&state) {
                return None;
            }
            state.apply(event, sight);
        }
        let (end, name) = (self.span.end(), &lane.workloads[self.workload].name);
        let failure =
            format!("{end:.3} {}/{name}: a command exited with 0, and it was not {:?}", lane.namespace, self.claimed);
        (!self.holds(&state)).then_some(failure)
    }

    fn holds(&self, state: &State) -> bool {
        let Some(workload) = state.workload() else { return false };
        match self.claimed {
            Claimed::Complete => workload.replicas == 0 || state.serves_in_full(),
            Claimed::Restarted => {
                let mut old = state.members(workload).filter(|pod| workload.restarts(pod).is_some());
                workload.labels.contains_key(RESTART_LABEL) && old.all(|pod| state.not_kept(pod).is_err())
            }
        }
    }
}
