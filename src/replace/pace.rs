//! In which order outdated pods go, and how many at a time.

use std::{cmp::Ordering, time::Duration};

use super::{Candidate, Cause, LivePods, Outdated};
use crate::{
    model::{Pod, Workload},
    time::Time,
    tracking::{Mark, Marks},
};

impl<'a> LivePods<'a> {
    /// The outdated pods, in the order in which they go.
    pub(super) fn queue(&self, outdated: &Outdated<'_>) -> Vec<Candidate<'a>> {
        // Config can change again before the restart is through. Unless the oldest pods went first, the same few would
        // then be replaced every time, and the others never.
        let goes_by_ordinal = self.kind.has_ordinals() && outdated.cause == Cause::Request;
        // A request can be made or cancelled while another process is evicting. If that changed which pod is next, the
        // two would take one each. So the pods with outdated config come first whichever rule asks, in the same order.
        let marks = self.config_marks();
        let has_old_config = |pod: &Pod| marks.of(pod) == Some(Mark::Outdated);
        let mut queue: Vec<_> = self.outdated(outdated).collect();
        queue.sort_by(|(a, _), (b, _)| match (a.ready, b.ready) {
            (false, true) => Ordering::Less,
            (true, false) => Ordering::Greater,
            // An ordered StatefulSet brings up no pod while an earlier one is down.
            (false, false) => by_ordinal(a, b),
            (true, true) if has_old_config(a) != has_old_config(b) => has_old_config(b).cmp(&has_old_config(a)),
            // The highest ordinal is first in its own rollouts too.
            (true, true) if goes_by_ordinal && !has_old_config(a) => by_ordinal(b, a),
            (true, true) => a.meta.created.cmp(&b.meta.created).then_with(|| by_ordinal(b, a)),
        });
        queue
    }

    /// What the workload's labels say of its pods' config, and what they said before another tool rewrote them.
    pub(super) fn config_marks(&self) -> Marks {
        let mut marks = Marks::read(self.workload).unwrap_or_default();
        if let Some(tracking) = &self.family.snapshot.tracking
            && tracking.workload == self.workload.meta.uid
        {
            marks.include(&tracking.marks);
        }
        marks
    }

    /// How many pods at the head of `queue` may go now.
    pub(super) fn room(&self, max_unavailable: usize, queue: &[Candidate<'_>]) -> usize {
        let desired = self.workload.desired as usize;
        let limit = max_unavailable.min(if self.allows_downtime() { desired } else { desired.saturating_sub(1) });
        let down = desired.saturating_sub(self.available());
        let unready = queue.iter().filter(|(pod, _)| !pod.ready).count();
        // A Ready pod serves even before minReadySeconds is over, so it goes only while there are pods to spare.
        if down <= limit {
            return unready + (limit - down);
        }
        // Evicting an unready pod costs nothing, but its replacement has to prove itself like any other.
        let outdated_and_down = queue.iter().filter(|(pod, _)| !self.is_available(pod)).count();
        let being_replaced = down.saturating_sub(outdated_and_down);
        limit.max(1).saturating_sub(being_replaced).min(unready)
    }

    /// When the next pod will have been ready for `minReadySeconds`.
    pub(super) fn next_available(&self) -> Option<Time> {
        self.pods().filter_map(|pod| self.available_at(pod)).filter(|at| *at > self.now()).min()
    }

    pub(super) fn available_at(&self, pod: &Pod) -> Option<Time> {
        if !pod.ready || !self.selects(pod) {
            return None;
        }
        match self.workload.min_ready {
            0 => Some(Time::default()),
            // The time of readiness is cut to the second, hence one more.
            seconds => Some(pod.since?.plus(Duration::from_secs(u64::from(seconds) + 1))),
        }
    }

    fn is_available(&self, pod: &Pod) -> bool {
        self.available_at(pod).is_some_and(|at| at <= self.now())
    }

    /// The status still looks complete just after an eviction, and the pods do while their watch lags: so the lower.
    pub(super) fn available(&self) -> usize {
        let moved = self.family.moved().filter(|pod| pod.is_serving()).count();
        let counted = self.pods().filter(|pod| self.is_available(pod)).count();
        let available = counted.min(self.workload.available as usize + moved);
        if moved > 0 { available.min(self.workload.desired as usize) } else { available }
    }

    /// Which pod is being waited for.
    pub(super) fn shortage(&self, outdated: &Outdated<'_>) -> String {
        let down = self.pods().filter(|pod| !self.is_available(pod));
        let Some(pod) = down.min_by_key(|pod| (outdated.includes(pod), pod.ready, &pod.meta.name)) else {
            return self.missing_pod();
        };
        let which = if outdated.includes(pod) { "pod" } else { "replacement" };
        match &pod.trouble {
            _ if !self.selects(pod) => format!("{which} {} no longer matches the selector", pod.meta.name),
            _ if pod.ready => format!("{which} {} has not been ready for minReadySeconds yet", pod.meta.name),
            Some(trouble) => format!("{which} {} is not ready: {trouble}", pod.meta.name),
            None => format!("{which} {} is not ready", pod.meta.name),
        }
    }

    /// Which replacement a moved pod waits for.
    pub(super) fn surge_shortage(&self) -> String {
        let moved = self.family.moved().map(|pod| &*pod.meta.uid);
        self.shortage(&Outdated { cutoff: Time::default(), named: moved.collect(), cause: Cause::Request })
    }

    /// Why it is short of pods although all that it has are available.
    fn missing_pod(&self) -> String {
        let Workload { kind, meta, trouble, desired, .. } = self.workload;
        if let Some(trouble) = trouble {
            return format!("a replacement cannot be created ({trouble})");
        }
        if self.pods().filter(|pod| !pod.is_moved()).count() >= *desired as usize {
            return "its status does not show enough pods available yet".into();
        }
        // Unlike a ReplicaSet, a StatefulSet or DaemonSet makes no replacement until the old pod has gone.
        let mut loose = self.family.loose.iter().map(|(pod, _)| &pod.meta);
        match loose.find(|pod| pod.is_terminating() && pod.is_controlled_by(*kind, meta)) {
            Some(pod) => format!("pod {} is still terminating", pod.name),
            None => "a replacement is yet to be created".into(),
        }
    }
}

/// By name, with `db-9` before `db-10`.
fn by_ordinal(a: &Pod, b: &Pod) -> Ordering {
    (a.meta.name.len(), &a.meta.name).cmp(&(b.meta.name.len(), &b.meta.name))
}
