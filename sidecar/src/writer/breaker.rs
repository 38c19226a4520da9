//! `--max-live-removals`: the last line of defence against a policy, or a setting, that is wrong about everything.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use revkeeper_policy::time::brief;
use tokio::time::Instant;
use tracing::{error, warn};

use super::Outcome;

const WINDOW: Duration = Duration::from_secs(600);

pub struct Breaker {
    /// Zero is no limit.
    limit: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    removals: VecDeque<Instant>,
    /// Whether a removal has been refused, and there has been no room since.
    open: bool,
}

/// One removal's place in the count.
pub struct Removal(Instant);

impl Breaker {
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default() }
    }

    pub fn is_open(&self) -> bool {
        let mut state = self.state.lock();
        self.has_room(&mut state);
        state.open
    }

    /// Refuses as [`Self::take`] would, but counts nothing.
    pub(super) fn check(&self) -> Result<(), Outcome> {
        self.admit(&mut self.state.lock())
    }

    /// Counts a removal before it is sent, so that concurrent ones cannot overshoot.
    pub(super) fn take(&self) -> Result<Removal, Outcome> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        self.admit(&mut state)?;
        state.removals.push_back(now);
        Ok(Removal(now))
    }

    pub(super) fn give_back(&self, Removal(at): Removal) {
        let mut state = self.state.lock();
        if let Some(place) = state.removals.iter().rposition(|removal| *removal == at) {
            state.removals.remove(place);
        }
    }

    fn admit(&self, state: &mut State) -> Result<(), Outcome> {
        if self.has_room(state) {
            return Ok(());
        }
        let why = format!("{} live pods were removed in the last {} (--max-live-removals)", self.limit, brief(WINDOW));
        if !std::mem::replace(&mut state.open, true) {
            let wait = state.removals.front().map(|oldest| WINDOW.saturating_sub(oldest.elapsed())).unwrap_or_default();
            error!("live removals stopped for {}: {why}", brief(wait));
        }
        Err(Outcome::Withheld(why))
    }

    fn has_room(&self, state: &mut State) -> bool {
        while state.removals.pop_front_if(|removal| removal.elapsed() >= WINDOW).is_some() {}
        let has_room = self.limit == 0 || state.removals.len() < self.limit;
        if has_room && std::mem::take(&mut state.open) {
            warn!("live removals resumed");
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn stops_at_the_limit_and_resumes_as_removals_age() {
        let breaker = Breaker::new(2);
        assert!(breaker.take().is_ok());
        tokio::time::advance(Duration::from_secs(100)).await;
        assert!(breaker.take().is_ok());
        assert!(!breaker.is_open(), "nothing has been refused yet");
        assert!(breaker.take().is_err() && breaker.is_open());

        tokio::time::advance(Duration::from_secs(499)).await;
        assert!(breaker.check().is_err());
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!breaker.is_open());
        assert!(breaker.take().is_ok());
        assert!(breaker.take().is_err(), "only the oldest removal has aged out");
    }

    #[test]
    fn a_refused_eviction_does_not_count() {
        let breaker = Breaker::new(1);
        breaker.give_back(breaker.take().unwrap());
        assert!(breaker.take().is_ok());
    }

    #[test]
    fn zero_lifts_the_limit() {
        let breaker = Breaker::new(0);
        assert!((0..1_000).all(|_| breaker.take().is_ok()));
    }
}
