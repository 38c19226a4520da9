//! The rate limit: evenly spaced slots, first come, first served, with no bursts.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

pub struct Pace {
    /// Zero is no limit.
    per_second: u32,
    next: Mutex<Instant>,
}

impl Pace {
    pub fn new(per_second: u32) -> Self {
        Self { per_second, next: Mutex::new(Instant::now()) }
    }

    pub fn per_second(&self) -> Option<usize> {
        (self.per_second > 0).then_some(self.per_second as usize)
    }

    pub async fn wait(&self) {
        let Some(gap) = Duration::from_secs(1).checked_div(self.per_second) else { return };
        let slot = {
            let mut next = self.next.lock();
            let slot = Instant::now().max(*next);
            *next = slot + gap;
            slot
        };
        tokio::time::sleep_until(slot).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn time_for(slots: usize, pace: &Pace) -> Duration {
        let start = Instant::now();
        futures::future::join_all((0..slots).map(|_| pace.wait())).await;
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn idle_time_earns_no_burst() {
        let pace = Pace::new(20);
        tokio::time::advance(Duration::from_secs(60)).await;
        assert_eq!(time_for(41, &pace).await, Duration::from_secs(2));
    }

    #[tokio::test(start_paused = true)]
    async fn zero_lifts_the_limit() {
        assert_eq!(time_for(1_000, &Pace::new(0)).await, Duration::ZERO);
    }
}
