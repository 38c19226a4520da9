//! In which order outdated pods go, and how many at a time.

use std::cmp::Ordering;

use super::{Demand, LivePods, Outdated, state::Restart};
use crate::model::Pod;

/// The outdated pods that the keep label does not cover, in the order in which they go.
pub fn queue<'a>(pods: &LivePods<'a>, demand: &Demand, old_config: Option<&Outdated>) -> Vec<&'a Pod> {
    // Config can change again before the restart is through. Unless the oldest pods went first, the same few would
    // then be replaced every time, and the others never.
    let goes_by_ordinal = pods.kind.has_ordinals() && !demand.is_for_config();
    // A request can be made or cancelled while another process is evicting. If that changed which pod is next, the
    // two would take one each. So the pods with outdated config come first whichever rule asks, in the same order.
    let has_old_config = |pod: &Pod| old_config.is_some_and(|outdated| outdated.includes(pod));
    let mut queue: Vec<_> = pods.all().filter(|pod| !pods.is_kept(pod) && demand.pods.includes(pod)).collect();
    queue.sort_by(|a, b| match (a.ready, b.ready) {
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

/// How many pods at the head of the queue may be evicted now.
pub fn room(Restart { pods, demand, queue, .. }: &Restart<'_>) -> usize {
    let desired = pods.desired();
    let all_but_the_last = if pods.allows_downtime() { desired } else { desired.saturating_sub(1) };
    let limit = demand.limits.max_unavailable.min(all_but_the_last);
    let down = desired.saturating_sub(pods.available());
    let unready = queue.iter().filter(|pod| !pod.ready).count();
    // A Ready pod serves even before it counts as available, so it goes only while there are pods to spare.
    if down <= limit {
        return unready + (limit - down);
    }
    // Evicting an unready pod costs nothing, but its replacement has to come up like any other.
    let outdated_and_down = queue.iter().filter(|pod| !pods.is_available(pod)).count();
    let being_replaced = down.saturating_sub(outdated_and_down + held_up(pods));
    limit.max(1).saturating_sub(being_replaced).min(unready)
}

/// The pods that are missing or dead, and that an ordered StatefulSet does not make while an earlier one is unready.
fn held_up(pods: &LivePods<'_>) -> usize {
    if !pods.kind.has_ordinals() {
        return 0;
    }
    pods.desired().saturating_sub(pods.family.direct_pods().filter(|pod| !pod.is_dead()).count())
}

/// By name, with `db-9` before `db-10`.
fn by_ordinal(a: &Pod, b: &Pod) -> Ordering {
    (a.meta.name.len(), &a.meta.name).cmp(&(b.meta.name.len(), &b.meta.name))
}
