//! When a read is tried again. A write never is.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;

use super::Error;

const WAITS: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(5).with_jitter();
const MOST_RELISTS: u32 = 2;

/// The retries of one request.
pub(super) struct Retries {
    waits: ExponentialBackoff,
    deadline: Instant,
}

impl Retries {
    /// No retry starts later than `window` from now.
    pub fn within(window: Duration) -> Self {
        Self { waits: WAITS.build(), deadline: Instant::now() + window }
    }

    /// How long to wait before the next try, or `None` to give up.
    pub fn after(&mut self, error: &Error) -> Option<Duration> {
        let asked = match error {
            Error::Refused { status, .. } if matches!(status.code, 429 | 500 | 502 | 503 | 504) => status.retry_after,
            Error::Unreachable { was_cut: true, .. } => None,
            _ => return None,
        };
        let wait = self.waits.next()?.max(asked.unwrap_or_default());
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
