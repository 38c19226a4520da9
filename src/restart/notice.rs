//! The notice that a request for a node puts on a Ready pod before it evicts or moves it.
//!
//! Other demands are in the workload's labels, so every process chooses the same pod for them. A request for a node is
//! known only to its command. Another command or a sidecar would choose another pod, and no write can be made
//! conditional on that one. So the command says which pod is next, and waits until every write that could not have
//! known of that has landed. Any later write sees the notice, or fails its premise.

use std::{collections::BTreeMap, time::Duration};

use super::{LivePods, state::Restart};
use crate::{
    model::{Notice, Pod},
    pass::Pass,
    protocol::WRITE_LANDS_WITHIN,
    text::Text,
    time::Time,
};

/// Times are cut to the second, and each process's reading of the API server's clock can be a second off.
pub const PERIOD: Duration = WRITE_LANDS_WITHIN.saturating_add(Duration::from_secs(2));
/// Nothing takes a notice back, so the command that gave it may have ended.
const LAPSES_AFTER: Duration = Duration::from_secs(60);

/// How far the notice on the next pod of a request has got.
pub enum Progress {
    Needed,
    Running,
    Over,
}

/// When the period of each pod's notice ends, by UID. It runs from when this process saw it, since it may have landed late.
pub fn periods(pods: &[&Pod], pass: &mut Pass<'_>) -> BTreeMap<Text, Time> {
    let period = |pod: &&Pod| {
        let seen = pass.keep_timer(&pod.meta.uid, &pod.notice()?.to_string());
        Some((pod.meta.uid.clone(), seen.plus(PERIOD)))
    };
    pods.iter().filter_map(period).collect()
}

/// The pod that goes before any other, and when its notice lapses.
fn first<'a>(pods: &LivePods<'a>) -> Option<(&'a Pod, Time)> {
    let now = pods.now();
    let standing = |pod: &'a Pod| {
        let Notice { at } = pod.notice().filter(|notice| notice.at < now.plus(LAPSES_AFTER))?;
        Some((pod, at.plus(LAPSES_AFTER))).filter(|(_, lapses)| now < *lapses)
    };
    pods.all()
        .filter(|pod| !pods.is_kept(pod))
        .filter_map(standing)
        .min_by_key(|(pod, lapses)| (*lapses, &pod.meta.name))
}

/// Why this demand has to wait for another process.
pub fn in_the_way(Restart { pods, demand, queue, .. }: &Restart<'_>) -> Option<String> {
    let (pod, lapses) = first(pods)?;
    let next = queue.first()?;
    let may_go = demand.is_asked_off_node() && (pod.meta.uid == next.meta.uid || !next.ready);
    (!may_go).then(|| format!("restart --node has given notice on pod {}, which stands until {lapses}", pod.meta.name))
}

/// For a demand that nothing is [`in_the_way`] of.
pub fn progress(restart: &Restart<'_>) -> Progress {
    let now = restart.pods.now();
    // Nobody counts on a pod that is not ready, and everyone chooses an only pod.
    if !restart.demand.is_asked_off_node() || !restart.queue[0].ready || restart.pods.desired() == 1 {
        return Progress::Over;
    }
    match first(restart.pods) {
        // The write has to land while the others still heed the notice.
        Some((_, lapses)) if now.plus(PERIOD) < lapses => {
            if period_ends(restart).is_some_and(|end| end <= now) {
                Progress::Over
            } else {
                Progress::Running
            }
        }
        _ => Progress::Needed,
    }
}

fn period_ends(Restart { demand, queue, .. }: &Restart<'_>) -> Option<Time> {
    demand.off_node()?.notices.get(&queue.first()?.meta.uid).copied()
}

/// When a notice stops holding this demand up.
pub fn changes_at(restart: &Restart<'_>) -> Option<Time> {
    let (_, lapses) = first(restart.pods)?;
    period_ends(restart).filter(|end| *end > restart.pods.now()).or(Some(lapses))
}
