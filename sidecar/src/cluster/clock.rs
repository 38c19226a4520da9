//! The API server's clock, which stamps the objects.
//!
//! A cutoff is compared with the creation times of pods. If our time ran ahead of the API server's, each replacement
//! would look outdated in its turn. So the time is taken from an object that the API server has stamped: the answer to
//! a SelfSubjectReview, which every user may ask for and which is not stored. The `Date` header may be a proxy's, so a
//! jump in it is only a reason to ask again.

use std::time::{Duration, SystemTime};

use jiff::fmt::rfc2822;
use parking_lot::Mutex;
use revkeeper_policy::time::Time;
use serde_json::json;
use tokio::time::Instant;

use super::{Call, Client, Partial, Resource, client::BRIEF_RETRY_WINDOW};

const SECOND: Duration = Duration::from_secs(1);
/// A `Date` and a stamp are both cut to the second, so they differ by this much without either clock having moved.
const JUMP: i64 = 2;
/// A stamp that took more than a second to come can leave the estimate further behind than the policy allows for.
const AFTER_SLOW_STAMP: Duration = Duration::from_secs(30);

/// The default shows this machine's time until the API server has first answered.
#[derive(Default)]
pub struct Clock {
    state: Mutex<State>,
    /// Held while the API server is asked, so that many answers lead to one question.
    asking: tokio::sync::Mutex<()>,
    /// What stands in for this machine's clock: its time at some instant.
    machine: Option<(SystemTime, Instant)>,
}

#[derive(Default)]
struct State {
    /// The API server's time at some instant, or a little before it.
    known: Option<(SystemTime, Instant)>,
    /// How many seconds `Date` was ahead of our estimate when the API server was last asked.
    skew: Option<i64>,
    /// Whether the last stamp was too slow to go by for long.
    may_lag: bool,
    /// When to ask again whatever `Date` says.
    due: Option<Instant>,
}

impl Client {
    /// Takes note of the `Date` of the answer to a request that was sent at `sent`.
    pub(super) async fn check_clock(&self, date: &str, sent: Instant) {
        let Ok(date) = rfc2822::DateTimeParser::new().parse_timestamp(date) else { return };
        let (clock, date) = (self.clock(), Reading { time: date.into(), sent, received: Instant::now() });
        if clock.expects(&date) {
            return;
        }
        let _asking = clock.asking.lock().await;
        if clock.expects(&date) {
            return;
        }
        let reviews = Resource { api_version: "authentication.k8s.io/v1", plural: "selfsubjectreviews".into() };
        let call = Call::new("create", reviews, None).body(json!({})).retry_within(BRIEF_RETRY_WINDOW);
        let sent = Instant::now();
        let answer = Box::pin(self.send(&call)).await;
        let review = answer.as_ref().ok().and_then(|json| serde_json::from_slice::<Partial>(json).ok());
        match review.and_then(|review| review.metadata.creation_timestamp) {
            Some(stamp) => {
                let time = SystemTime::UNIX_EPOCH + stamp.since(Time::from_unix(0));
                clock.set(&Reading { time, sent, received: Instant::now() });
            }
            None => clock.guess(&date),
        }
        // After a failure that may pass, the next answer leads to another try.
        if answer.err().is_none_or(|error| error.is_definite() && error.code() != Some(429)) {
            clock.expect(&date);
        }
    }
}

/// A time, cut to the second, that some clock showed between two instants.
struct Reading {
    time: SystemTime,
    sent: Instant,
    received: Instant,
}

impl Reading {
    /// The least and the most that this clock can show now.
    fn range(&self) -> (SystemTime, SystemTime) {
        (self.time + self.received.elapsed(), self.time + SECOND + self.sent.elapsed())
    }
}

impl Clock {
    /// That of a machine whose own clock shows this time now, and goes on by tokio's, which a test can pause.
    pub fn starting_at(time: Time) -> Self {
        let machine = Some((SystemTime::UNIX_EPOCH + time.since(Time::from_unix(0)), Instant::now()));
        Self { machine, ..Self::default() }
    }

    /// A slow answer does not turn back an estimate that it agrees with.
    fn set(&self, stamp: &Reading) {
        let (least, most) = stamp.range();
        let mut state = self.state.lock();
        if state.estimate().is_none_or(|estimate| !(least..most).contains(&estimate)) {
            state.known = Some((least, Instant::now()));
        }
        state.may_lag = state.estimate().is_some_and(|estimate| estimate + 2 * SECOND < most);
    }

    /// With no stamp ever, the earlier of the two other clocks is used: being behind only delays a restart.
    fn guess(&self, date: &Reading) {
        self.state.lock().known.get_or_insert((date.range().0.min(self.machine()), Instant::now()));
    }

    fn expect(&self, date: &Reading) {
        let skew = seconds_after(date.range().0, self.estimate());
        let mut state = self.state.lock();
        (state.skew, state.due) = (Some(skew), state.may_lag.then(|| Instant::now() + AFTER_SLOW_STAMP));
    }

    fn expects(&self, date: &Reading) -> bool {
        let ((least, most), estimate) = (date.range(), self.estimate());
        let possible = seconds_after(least, estimate) - JUMP..=seconds_after(most, estimate) + JUMP;
        let state = self.state.lock();
        state.skew.is_some_and(|skew| possible.contains(&skew)) && state.due.is_none_or(|due| Instant::now() < due)
    }

    pub(super) fn estimate(&self) -> SystemTime {
        self.state.lock().estimate().unwrap_or_else(|| self.machine())
    }

    fn machine(&self) -> SystemTime {
        self.machine.map_or_else(SystemTime::now, |(time, at)| time + at.elapsed())
    }

    pub fn now(&self) -> Time {
        whole_seconds(self.estimate())
    }

    /// How long until [`Self::now`] reaches `time`.
    pub fn until(&self, time: Time) -> Duration {
        let elapsed = self.estimate().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        time.since(Time::from_unix(0)).saturating_sub(elapsed)
    }
}

impl State {
    fn estimate(&self) -> Option<SystemTime> {
        self.known.map(|(time, at)| time + at.elapsed())
    }
}

/// This machine's clock, for dumps.
pub fn system_now() -> Time {
    whole_seconds(SystemTime::now())
}

fn whole_seconds(time: SystemTime) -> Time {
    Time::from_unix(0).plus(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

fn seconds_after(time: SystemTime, other: SystemTime) -> i64 {
    whole_seconds(time).unix() - whole_seconds(other).unix()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clock showed this second of the year 2000, in an answer that took `took` seconds and has just come.
    fn reading(second: u64, took: u64) -> Reading {
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(946_684_800 + second);
        Reading { time, sent: Instant::now() - Duration::from_secs(took), received: Instant::now() }
    }

    #[tokio::test(start_paused = true)]
    async fn follows_the_stamps_and_not_this_machine() {
        let clock = Clock::default();
        clock.set(&reading(0, 0));
        tokio::time::advance(Duration::from_millis(10_500)).await;
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:10Z");
        assert_eq!(clock.until("2000-01-01T00:00:12Z".parse().unwrap()), Duration::from_millis(1_500));

        clock.set(&reading(5, 6));
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:10Z", "a late answer does not turn it back");
        clock.guess(&reading(99, 0));
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:10Z", "nor does a Date move it");
        clock.set(&reading(1, 0));
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:01Z", "a clock that was set back does");
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_stamp_is_asked_for_again_until_a_quick_one_comes() {
        let clock = Clock::default();
        for (second, took, is_enough) in [(0, 3, false), (33, 0, true)] {
            clock.set(&reading(second, took));
            clock.expect(&reading(second, 0));
            assert!(clock.expects(&reading(second, 0)));
            tokio::time::advance(AFTER_SLOW_STAMP).await;
            assert_eq!(clock.expects(&reading(second + 30, 0)), is_enough);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_date_that_has_jumped_is_a_reason_to_ask_again() {
        let clock = Clock::default();
        assert!(!clock.expects(&reading(30, 0)), "it has never asked");
        clock.set(&reading(0, 0));
        clock.expect(&reading(30, 0));
        tokio::time::advance(Duration::from_secs(100)).await;
        let expects = |second, took| clock.expects(&reading(second, took));
        assert!(expects(130, 0) && expects(131, 0) && expects(124, 6));
        assert!(!expects(135, 0) && !expects(124, 0));
    }
}
