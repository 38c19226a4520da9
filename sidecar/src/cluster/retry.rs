//! When a read is tried again. A write never is.

use std::time::Duration;

use tokio::time::Instant;

use super::Error;

const MOST_RETRIES: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(100);
const MOST_RELISTS: u32 = 2;

/// The retries of one request.
pub(super) struct Retries {
    made: u32,
    deadline: Instant,
}

impl Retries {
    /// No retry starts later than `window` from now.
    pub fn within(window: Duration) -> Self {
        Self { made: 0, deadline: Instant::now() + window }
    }

    /// How long to wait before the next try, or `None` to give up.
    pub fn after(&mut self, error: &Error) -> Option<Duration> {
        let Error::Refused { status, .. } = error else { return None };
        if !matches!(status.code, 429 | 500 | 502 | 503 | 504) || self.made == MOST_RETRIES {
            return None;
        }
        let backoff = (FIRST_WAIT * (1 << self.made)).mul_f64(1.0 + fastrand::f64() / 2.0);
        let wait = backoff.max(status.retry_after.unwrap_or_default());
        self.made += 1;
        (wait < self.deadline.saturating_duration_since(Instant::now())).then_some(wait)
    }
}

/// Counts how often one listing has started again because its continue token expired.
///
/// The API server offers to go on from there, but the pages would then show different moments. So whoever takes the
/// pages has to drop those that it has, and list again.
#[derive(Default)]
pub struct Relists(u32);

impl Relists {
    pub fn allow(&mut self, error: &Error) -> bool {
        self.0 += 1;
        error.code() == Some(410) && self.0 <= MOST_RELISTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::error::Status;

    fn refusal(code: u16, retry_after: Option<u64>) -> Error {
        let mut status = Status::default();
        (status.code, status.retry_after) = (code, retry_after.map(Duration::from_secs));
        Error::Refused { what: String::new(), status }
    }

    #[tokio::test(start_paused = true)]
    async fn retries_are_bounded_in_number_and_in_time() {
        let within = |seconds| Retries::within(Duration::from_secs(seconds));
        let mut retries = within(30);
        assert_eq!(std::iter::from_fn(|| retries.after(&refusal(503, None))).count(), 5);

        assert_eq!(within(30).after(&refusal(429, Some(7))), Some(Duration::from_secs(7)));
        assert_eq!(within(2).after(&refusal(429, Some(7))), None);
        assert_eq!(within(30).after(&refusal(429, Some(u64::MAX))), None);
        assert_eq!(within(0).after(&refusal(500, None)), None);
        assert_eq!(within(30).after(&refusal(404, None)), None);
    }
}
