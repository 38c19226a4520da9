//! The families that need a look. Each is in the queue at most once, and never with two workers.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    hash::Hash,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

/// Far-off times are looked at again by then, in case the clocks have drifted.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub struct Queue<K> {
    state: Mutex<State<K>>,
    changed: Notify,
}

struct State<K> {
    waiting: VecDeque<K>,
    /// Waiting, or to wait again as soon as its worker is done.
    dirty: HashSet<K>,
    active: HashSet<K>,
    alarms: BTreeSet<(Instant, K)>,
    alarm_of: HashMap<K, Instant>,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        let (waiting, dirty, active, alarms, alarm_of) = Default::default();
        Self { state: Mutex::new(State { waiting, dirty, active, alarms, alarm_of }), changed: Notify::new() }
    }
}

impl<K: Clone + Ord + Hash> Queue<K> {
    pub fn add(&self, keys: impl IntoIterator<Item = K>) {
        let mut state = self.state.lock();
        keys.into_iter().for_each(|key| state.add(key));
        self.changed.notify_one();
    }

    pub fn is_drained(&self) -> bool {
        self.state.lock().waiting.is_empty()
    }

    /// For a single taker, which must hand each key back to [`Self::done`].
    pub async fn take(&self) -> K {
        loop {
            let alarm = match self.state.lock().take() {
                Ok(key) => return key,
                Err(alarm) => alarm.unwrap_or_else(|| Instant::now() + LONGEST_WAIT),
            };
            let _ = tokio::time::timeout_at(alarm, self.changed.notified()).await;
        }
    }

    /// `again` is when to look once more even if nothing happens.
    pub fn done(&self, key: K, again: Option<Duration>) {
        let mut state = self.state.lock();
        state.active.remove(&key);
        if state.dirty.contains(&key) {
            state.waiting.push_back(key);
        } else if let Some(wait) = again {
            let alarm = Instant::now() + wait.min(LONGEST_WAIT);
            state.alarm_of.insert(key.clone(), alarm);
            state.alarms.insert((alarm, key));
        }
        self.changed.notify_one();
    }
}

impl<K: Clone + Ord + Hash> State<K> {
    fn add(&mut self, key: K) {
        if let Some(alarm) = self.alarm_of.remove(&key) {
            self.alarms.remove(&(alarm, key.clone()));
        }
        if self.dirty.insert(key.clone()) && !self.active.contains(&key) {
            self.waiting.push_back(key);
        }
    }

    /// The next key, or else the next alarm.
    fn take(&mut self) -> Result<K, Option<Instant>> {
        while let Some((_, key)) = self.alarms.first().filter(|(alarm, _)| *alarm <= Instant::now()) {
            self.add(key.clone());
        }
        let key = self.waiting.pop_front().ok_or_else(|| self.alarms.first().map(|(alarm, _)| *alarm))?;
        self.dirty.remove(&key);
        self.active.insert(key.clone());
        Ok(key)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_busy_family_goes_to_the_back_and_only_once() {
        let queue = Queue::default();
        queue.add(["a", "a"]);
        assert_eq!(queue.take().await, "a");
        queue.add(["a", "a"]);
        assert_eq!(queue.take().now_or_never(), None, "its worker is not done");
        queue.add(["b"]);
        queue.done("a", None);
        assert_eq!([queue.take().await, queue.take().await], ["b", "a"]);
        queue.done("a", None);
        assert_eq!(queue.take().now_or_never(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn an_alarm_rings_unless_an_event_comes_first() {
        let (queue, start) = (Queue::default(), Instant::now());
        queue.add(["a"]);
        queue.done(queue.take().await, Some(Duration::from_secs(30)));
        queue.done(queue.take().await, Some(Duration::from_secs(30)));
        assert_eq!(start.elapsed(), Duration::from_secs(30));

        queue.add(["a"]);
        queue.done(queue.take().await, None);
        assert!(tokio::time::timeout(Duration::from_secs(60), queue.take()).await.is_err());
    }
}
