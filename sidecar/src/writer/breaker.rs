//! The limit on live removals. It is the last line of defence against a policy, or a setting, that is wrong about everything.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use revkeeper_policy::{text::Text, time::brief};
use tokio::time::Instant;
use tracing::{error, warn};

use super::NotWritten;

const WINDOW: Duration = Duration::from_secs(600);

pub struct Breaker {
    /// Zero is no limit.
    limit: usize,
    name: &'static str,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By pod UID, so that trying the same pod again after a timeout does not count twice.
    removals: VecDeque<(Instant, Text)>,
    /// Whether a removal has been refused, and there has been no room since.
    open: bool,
}

impl Breaker {
    pub fn new(limit: usize, name: &'static str) -> Self {
        Self { limit, name, state: Mutex::default() }
    }

    pub fn is_open(&self) -> bool {
        let mut state = self.state.lock();
        self.has_room(&mut state);
        state.open
    }

    /// Refuses as [`Self::take`] would, but counts nothing.
    pub(super) fn check(&self, pods: &[&Text]) -> Result<(), NotWritten> {
        self.admit(&mut self.state.lock(), pods).map(drop)
    }

    /// Counts all these pods or none, before they are removed, so that concurrent removals cannot overshoot.
    /// Returns those that had not been counted before.
    pub(super) fn take(&self, pods: &[&Text]) -> Result<Vec<Text>, NotWritten> {
        let mut state = self.state.lock();
        let new = self.admit(&mut state, pods)?;
        state.removals.extend(new.iter().map(|uid| (Instant::now(), uid.clone())));
        Ok(new)
    }

    pub(super) fn give_back(&self, taken: &[Text]) {
        self.state.lock().removals.retain(|(_, uid)| !taken.contains(uid));
    }

    fn admit(&self, state: &mut State, pods: &[&Text]) -> Result<Vec<Text>, NotWritten> {
        let has_room = self.has_room(state);
        let is_new = |pod: &&&Text| self.limit > 0 && state.removals.iter().all(|(_, uid)| uid != **pod);
        let new: Vec<Text> = pods.iter().filter(is_new).map(|pod| (*pod).clone()).collect();
        if state.removals.len() + new.len() <= self.limit {
            return Ok(new);
        }
        if has_room {
            return Err(NotWritten::Withheld(format!(
                "its {} live pods are more than {} allows",
                new.len(),
                self.name
            )));
        }
        let why = format!("{} live pods were removed in the last {} ({})", self.limit, brief(WINDOW), self.name);
        if !std::mem::replace(&mut state.open, true) {
            let wait = state.removals.front().map(|(at, _)| WINDOW.saturating_sub(at.elapsed())).unwrap_or_default();
            error!("live removals stopped for {}: {why}", brief(wait));
        }
        Err(NotWritten::Withheld(why))
    }

    fn has_room(&self, state: &mut State) -> bool {
        while state.removals.pop_front_if(|(at, _)| at.elapsed() >= WINDOW).is_some() {}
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

    fn take(breaker: &Breaker, pods: &str) -> Result<Vec<Text>, NotWritten> {
        let pods: Vec<Text> = pods.split(' ').map(Text::from).collect();
        breaker.take(&Vec::from_iter(&pods))
    }

    #[tokio::test(start_paused = true)]
    async fn stops_at_the_limit_and_resumes_as_removals_age() {
        let breaker = Breaker::new(2, "the limit");
        assert!(take(&breaker, "a").is_ok());
        tokio::time::advance(Duration::from_secs(100)).await;
        assert!(take(&breaker, "b").is_ok());
        assert!(!breaker.is_open(), "nothing has been refused yet");
        assert!(take(&breaker, "c").is_err() && breaker.is_open());

        tokio::time::advance(Duration::from_secs(499)).await;
        assert!(breaker.check(&[&"c".into()]).is_err());
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!breaker.is_open());
        assert!(take(&breaker, "c").is_ok());
        assert!(take(&breaker, "d").is_err(), "only the oldest removal has aged out");
    }

    #[test]
    fn a_refused_eviction_does_not_count_and_a_repeated_one_counts_once() {
        let breaker = Breaker::new(2, "the limit");
        breaker.give_back(&take(&breaker, "a").unwrap());
        assert!((0..5).all(|_| take(&breaker, "b").is_ok()));
        assert!(take(&breaker, "c").is_ok());
    }

    #[test]
    fn pods_that_go_together_are_counted_together_or_not_at_all() {
        let breaker = Breaker::new(2, "the limit");
        assert!(take(&breaker, "a b c").is_err() && !breaker.is_open());
        assert!(take(&breaker, "a b").is_ok());
        assert!(take(&breaker, "c").is_err());
    }

    #[test]
    fn zero_lifts_the_limit() {
        let breaker = Breaker::new(0, "the limit");
        assert!((0..1_000).all(|pod| take(&breaker, &pod.to_string()).is_ok()));
    }
}
