//! When the restart for a change may begin: `minInterval` and `window`.
//!
//! A change is recorded when it is seen, whatever the limits, so none is lost while its restart waits.

use std::time::Duration;

use crate::{
    model::Pod,
    pass::Pass,
    replace::{LivePods, MAX_WORKLOADS},
    settings::Key,
    time::{Time, brief},
    tracking::{Mark, Marks},
};

pub const MIN_INTERVAL: Key = Key::seconds("minInterval", 0)
    .about("Between the starts of two restarts of a workload. The correction of a stalled one does not wait.");
pub const WINDOW: Key = Key::WINDOW.about("The [days and hours](../use/restarts.md#limits) in which restarts begin.");

/// A replacement that has not become ready in this time counts as stalled, whatever the cause.
const STALLED_AFTER: Duration = Duration::from_secs(60);

pub struct Delay {
    /// `None` if that cannot be told.
    pub until: Option<Time>,
    pub why: String,
}

pub fn are_set(pass: &Pass<'_>) -> bool {
    let settings = pass.settings;
    settings.count(MAX_WORKLOADS) > 0 || !settings.wait(MIN_INTERVAL).is_zero() || settings.window().is_some()
}

/// `None` if the restart may begin now.
pub fn delay(live: &LivePods<'_>, pass: &mut Pass<'_>, marks: &Marks) -> Option<Delay> {
    // The label is the sidecar's word, and a command may have other settings.
    if let Some(until) = marks.waiting().and_then(|held| held.until).filter(|until| *until > live.now())
        && live.is_one_shot()
    {
        return Some(Delay { until: Some(until), why: "the sidecar's window or minInterval holds it back".into() });
    }
    let interval = pass.settings.wait(MIN_INTERVAL);
    // Times are cut to the second, so one more makes the interval a full one.
    let rested = marks.began.and_then(|began| pass.after(began.plus(Duration::from_secs(1)), interval));
    let rested = rested.filter(|_| !has_stalled(live, pass, marks));
    let start = rested.unwrap_or(live.now());
    if let Some(window) = pass.settings.window() {
        let Some(opens) = live.offsets(&window.zone).and_then(|offsets| window.next_open(start, offsets)) else {
            return Some(Delay {
                until: None,
                why: format!("its window's time zone, {}, is not known here", window.zone),
            });
        };
        if opens > start {
            return Some(Delay { until: Some(opens), why: "its window is closed".into() });
        }
    }
    rested.map(|until| Delay { until: Some(until), why: format!("minInterval is {}", brief(interval)) })
}

/// Whether the last restart has failed on config that has changed again since.
fn has_stalled(live: &LivePods<'_>, pass: &mut Pass<'_>, marks: &Marks) -> bool {
    let is_suspect =
        |pod: &&Pod| !pod.ready && pod.meta.created >= marks.began && marks.of(pod) == Some(Mark::Outdated);
    let has_failed = |pod: &Pod| {
        let patience = pass.after(pod.unready_since().or(pod.meta.created).unwrap_or_default(), STALLED_AFTER);
        pod.symptom().is_hard() || patience.inspect(|end| pass.look_again(*end)).is_none()
    };
    live.failed_surge().is_some_and(|(at, ..)| Some(at) >= marks.began)
        || live.pods().filter(is_suspect).any(has_failed)
}
