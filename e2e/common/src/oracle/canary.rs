//! That a change which has failed in two workloads is held back from the others.

use super::{Event, Ground, Kind, Sight, State, Write};
use crate::lane::Lane;

/// A sidecar that watches has taken a crash in within so many seconds.
const NOTED_WITHIN: i64 = 5;

/// What the writes since the latest change have begun in one workload.
#[derive(Clone, Copy, Default)]
struct Part {
    /// When a serving pod was first put at risk.
    began: Option<i64>,
    /// Whether that was so for the change before too. A canary that has failed tries the correction.
    was_canary: bool,
    /// When a pod that was created since then first crashed.
    failed: Option<i64>,
}

/// Returns those of the sound writes that take a change to a third workload. They come in order.
pub fn overreaching<'a>(lane: &Lane, events: &[Event], sound: &[(&'a Write, Ground)], sight: &Sight) -> Vec<&'a Write> {
    let mut states = vec![State::new(&lane.rules); lane.workloads.len()];
    let (mut parts, mut is_proven) = (vec![Part::default(); states.len()], false);
    let (mut events, mut found) = (events.iter().peekable(), Vec::new());
    for (write, ground) in sound {
        while let Some(event) = events.next_if(|event| event.seen < write.received) {
            let (now, changed) = (event.seen.as_second(), states[0].config.today().cloned());
            is_proven |= states.iter().any(|state| state.has_proven_content(now));
            for (index, state) in states.iter_mut().enumerate().filter(|(index, _)| event.concerns(lane, *index)) {
                state.apply(event, sight);
                parts[index].note(state, event);
            }
            if states[0].config.today() != changed.as_ref() {
                is_proven = false;
                parts.iter_mut().for_each(Part::begin_next_change);
            }
        }
        let (now, own) = (write.received.as_second(), lane.workload_of(&write.name));
        if !states[own].puts_serving_pod_at_risk(write, *ground) {
            continue;
        }
        is_proven |= states.iter().any(|state| state.has_proven_content(now));
        let failed = parts.iter().filter(|part| part.failed.is_some_and(|failed| failed + NOTED_WITHIN < now));
        let is_first = parts[own].began.is_none() && !parts[own].was_canary;
        let span = states[own].config.changed() - NOTED_WITHIN..=now;
        if is_first && failed.count() >= 2 && !is_proven && sight.is_prompt(&span) && sight.is_unbroken(&span) {
            found.push(*write);
        }
        parts[own].began.get_or_insert(now);
    }
    found
}

impl Part {
    fn begin_next_change(&mut self) {
        *self =
            Self { was_canary: self.failed.is_some() || (self.was_canary && self.began.is_none()), ..Self::default() };
    }

    fn note(&mut self, state: &State, event: &Event) {
        let Some((pod, began)) = event.version.as_deref().zip(self.began) else { return };
        if pod.kind == Kind::Pod && pod.created >= began && pod.is_crash_looping() && state.has_failing_pod() {
            self.failed.get_or_insert(event.seen.as_second());
        }
    }
}

impl State {
    fn has_proven_content(&self, now: i64) -> bool {
        let settle = self.rules.settle_after_change();
        self.all(Kind::Pod).any(|pod| pod.read.as_ref() == self.config.today() && pod.has_stayed_up(settle, now))
    }

    /// For the change, and not for a request, which overrules the canary.
    fn puts_serving_pod_at_risk(&self, write: &Write, ground: Ground) -> bool {
        let Some(workload) = self.workload() else { return false };
        let is_requested = self.members(workload).any(|pod| workload.restarts(pod).is_some());
        let is_serving =
            matches!(ground, Ground::Stamp(_)) || self.standing(Kind::Pod, &write.name).is_some_and(|pod| pod.ready);
        matches!(ground, Ground::ConfigChange(_) | Ground::Move | Ground::Stamp(_)) && is_serving && !is_requested
    }
}
