//! The API server's clock, which stamps the objects, as learnt from the `Date` header of its answers.

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use revkeeper_policy::time::Time;
use tokio::time::Instant;

/// A `Date` is cut to the second and arrives late, so the estimate is never ahead of the server.
/// One this far behind the estimate means that the server's clock was set back.
const STEP: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Clock(Mutex<Option<(SystemTime, Instant)>>);

impl Clock {
    pub fn observe(&self, date: &str) {
        let Ok(date) = httpdate::parse_http_date(date) else { return };
        let mut best = self.0.lock();
        let estimate = best.map(|(time, at)| time + at.elapsed());
        if estimate.is_none_or(|estimate| date > estimate || date + STEP < estimate) {
            *best = Some((date, Instant::now()));
        }
    }

    fn estimate(&self) -> SystemTime {
        self.0.lock().map_or_else(SystemTime::now, |(time, at)| time + at.elapsed())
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

/// This machine's clock, for dumps.
pub fn system_now() -> Time {
    whole_seconds(SystemTime::now())
}

fn whole_seconds(time: SystemTime) -> Time {
    Time::from_unix(0).plus(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn follows_the_server_and_not_this_machine() {
        let clock = Clock::default();
        clock.observe("Sat, 01 Jan 2000 00:00:00 GMT");
        tokio::time::advance(Duration::from_millis(10_500)).await;
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:10Z");
        assert_eq!(clock.until("2000-01-01T00:00:12Z".parse().unwrap()), Duration::from_millis(1_500));

        clock.observe("Sat, 01 Jan 2000 00:00:09 GMT");
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:10Z", "a late answer does not turn it back");
        clock.observe("Sat, 01 Jan 2000 00:00:01 GMT");
        assert_eq!(clock.now().to_string(), "2000-01-01T00:00:01Z", "a clock that was set back does");
    }
}
