//! From a change that has been seen to a restart that has begun.

use std::time::Duration;

use super::{
    DEBOUNCE,
    labels::Known,
    limits::{self, Delay},
    opt_in::How,
    outdated, report, write,
};
use crate::{
    finding::{Due, Finding},
    pass::Pass,
    remedy::Remedy,
    replace::{LivePods, Outdated, waiting_for_turn},
    rules::Severity,
    text::{count, list},
    time::Time,
    tracking::{Bound, Marks},
};

/// Config that never stops changing is acted on after this many debounces.
const MOST_DEBOUNCES: u32 = 6;
const SECOND: Duration = Duration::from_secs(1);

/// Whether the labels are being written to.
#[derive(PartialEq)]
pub enum Changes {
    Recorded,
    Waiting,
}

/// Records the open changes, or reports what that waits for.
pub fn act_on_changes(
    known: &Known<'_>,
    live: &LivePods<'_>,
    pass: &mut Pass<'_>,
    how: How,
    pause: Option<Duration>,
) -> Changes {
    let workload = live.workload;
    let mut names: Vec<String> = known.changes().map(|(config, ..)| config.to_string()).collect();
    names.sort();
    names.dedup();
    let what = format!("{} changed", list(names.iter().map(|name| &**name)));
    let mut marks = known.with_changes(live);
    let due = gathering(known, live, pass, pause);

    let (mut stamp, mut obstacle) = (None, None);
    let then = if live.outdated(&outdated(&marks)).next().is_none() {
        "no pod started before that, so nothing is restarted".into()
    } else {
        match start(live, pass, how, &mut marks, due.is_none()) {
            Start::Later(Delay { until: Some(until), why }) => format!("its restart waits until {until}, since {why}"),
            Start::Later(Delay { why, .. }) => format!("its restart waits, since {why}"),
            Start::Hindered(why) => {
                report(pass, workload, format!("{what}{why}"));
                return Changes::Waiting;
            }
            Start::Now(begun) => {
                (stamp, obstacle) = (begun.stamp, begun.obstacle);
                begun.then
            }
        }
    };
    let mut patch = known.record(live, &marks);
    patch.stamp = stamp;
    let obstacle = obstacle.map(|why| format!("; the restart will wait: {why}")).unwrap_or_default();
    if due.is_some() {
        pass.add(
            Finding::new(workload, format!("{what}; further changes are being gathered{obstacle}"))
                .due(due)
                .topic("gathering")
                .severity(Severity::Info)
                .remedy(Remedy::RecordConfig(patch)),
        );
        return Changes::Waiting;
    }
    write(pass, workload, patch, format!("{what}; {then}{obstacle}"));
    Changes::Recorded
}

/// Begins the restart that a recorded change is waiting for, or reports until when it waits.
pub fn end_waiting(known: &mut Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>, how: How) -> Changes {
    let (workload, mut marks) = (live.workload, known.marks.clone());
    let pods = count(live.outdated(&outdated(&marks)).count(), "pod");
    match start(live, pass, how, &mut marks, true) {
        Start::Later(Delay { until, why }) => {
            let reason = format!("{pods} started before its config changed; the restart waits, since {why}");
            pass.add(Finding::new(workload, reason).due(until).topic("limits").severity(Severity::Info));
            if !live.is_one_shot() {
                known.marks = marks;
            }
        }
        Start::Hindered(why) => report(pass, workload, format!("its config changed{why}")),
        Start::Now(Begun { stamp, then, .. }) => {
            let mut patch = known.record(live, &marks);
            patch.stamp = stamp;
            write(pass, workload, patch, format!("its config changed, and the wait is over; {then}"));
            return Changes::Recorded;
        }
    }
    Changes::Waiting
}

enum Start {
    Now(Begun),
    /// A limit holds it back.
    Later(Delay),
    /// The template is not to be stamped now. This has the rest of a reason.
    Hindered(String),
}

struct Begun {
    stamp: Option<Time>,
    then: String,
    /// What the evictions will wait for.
    obstacle: Option<String>,
}

/// Whether the pods that `marks` have as outdated can be restarted now, which it notes in them.
fn start(live: &LivePods<'_>, pass: &mut Pass<'_>, how: How, marks: &mut Marks, is_due: bool) -> Start {
    let before = marks.clone();
    let outdated = outdated(&before);
    let pods: Vec<&str> = live.outdated(&outdated).map(|(pod, _)| &*pod.meta.name).collect();
    if let Some(delay) = limits::delay(live, pass, marks) {
        if delay.until.is_none() {
            live.is_due(pass, pods.len());
        }
        marks.hold(live.now(), delay.until);
        return Start::Later(delay);
    }
    let refusal = if how == How::Rollout { None } else { live.method(pass, &outdated).err() };
    let stamps =
        how == How::Rollout || (how == How::EvictOrRollout && refusal.is_some() && live.failed_surge().is_none());
    if stamps && let Some(why) = obstacle_to_rollout(live, pass, &outdated) {
        live.is_due(pass, pods.len());
        return Start::Hindered(why);
    }
    // A turn that was taken while changes are gathered would keep the others waiting for nothing.
    if (is_due || marks.waiting().is_some()) && !live.take_turn(pass, pods.len(), false) {
        marks.hold(live.now(), None);
        return Start::Later(Delay { until: None, why: waiting_for_turn(pass) });
    }
    if limits::are_set(pass) || marks.waiting().is_some() {
        marks.begin(live.now());
    }
    let obstacle = if stamps { None } else { refusal.or_else(|| live.obstacle(&outdated)) };
    let then = match (stamps, &obstacle) {
        (true, _) => "its template is stamped to start a rollout",
        (false, Some(_)) => "the pods that started before that are outdated",
        (false, None) => "the pods that started before that will be evicted",
    };
    let then = format!("{then} ({}: {})", count(pods.len(), "pod"), list(pods));
    Start::Now(Begun { stamp: stamps.then_some(live.now()), then, obstacle })
}

/// The rest of a reason, if the template is not to be stamped now.
fn obstacle_to_rollout(live: &LivePods<'_>, pass: &Pass<'_>, outdated: &Outdated<'_>) -> Option<String> {
    if live.workload.on_delete {
        return Some(", but its OnDelete strategy would ignore a rollout; opt in with evict instead".into());
    }
    // The rollout would take its maxUnavailable on top of the pods that the restart has taken.
    if pass.is_restarting() {
        return Some("; waiting: a restart is under way".into());
    }
    // A rollout that is under way may replace them all. But one that the old config has stalled never ends by itself.
    if live.stalling_rollout(outdated).next().is_some() {
        return None;
    }
    live.busy().map(|why| format!("; waiting: {why}"))
}

/// Until when further changes are waited for.
fn gathering(known: &Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>, pause: Option<Duration>) -> Due {
    let uid = &live.workload.meta.uid;
    let first_noticed = pass.keep_timer(uid, "");
    let mut last_noticed = Time::default();
    for (_, tracked, change) in known.changes() {
        // A one-shot command notices everything just now, so it goes by the time of the change wherever there is one.
        last_noticed = last_noticed.max(match change.moment.bound {
            Bound::Exact if live.is_one_shot() => change.moment.at,
            _ => pass.keep_timer(uid, &tracked.content.digest),
        });
    }
    if pass.skips_waits() {
        return None;
    }
    if let Some(pause) = pause {
        return pass.after(first_noticed.plus(SECOND), pause);
    }
    let debounce = pass.settings.wait(DEBOUNCE);
    // Times are cut to the second, so one more makes the wait a full one.
    let quiet = pass.after(last_noticed.plus(SECOND), debounce)?;
    let at_latest = pass.after(first_noticed.plus(SECOND), debounce.saturating_mul(MOST_DEBOUNCES))?;
    Some(quiet.min(at_latest))
}
