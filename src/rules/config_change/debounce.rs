//! For how long further changes are gathered before the pods are restarted for them all.

use std::time::Duration;

use super::{DEBOUNCE, labels::Known, record};
use crate::{pass::Pass, restart::LivePods, time::Time, tracking::Bound};

/// Config that never stops changing is acted on after this many debounces.
const MOST_DEBOUNCES: u32 = 6;
/// Times are cut to the second, so one more makes a wait a full one.
const SECOND: Duration = Duration::from_secs(1);

/// When the open changes are due. `None` if they are. `pause` is Reloader's `pause-period`.
pub fn gathers_until(
    known: &Known<'_>,
    live: &LivePods<'_>,
    pass: &mut Pass<'_>,
    pause: Option<Duration>,
) -> Option<Time> {
    let uid = &live.workload.meta.uid;
    let (mut first_seen, mut last_seen) = (pass.keep_timer(uid, ""), Time::default());
    for (config, tracked, change) in known.changes() {
        // The label outlasts a broken watch and a restart of the sidecar, which a timer does not.
        first_seen = record::first_sight(live.workload, config).map_or(first_seen, |sight| sight.seen.min(first_seen));
        // A one-shot command notices everything just now, so it goes by the time of the change wherever there is one.
        last_seen = last_seen.max(match change.moment.bound {
            Bound::Exact if live.snapshot().one_shot => change.moment.at,
            _ => pass.keep_timer(uid, &tracked.content.digest),
        });
    }
    if pass.skips_waits() {
        return None;
    }
    if let Some(pause) = pause {
        return pass.after(first_seen.plus(SECOND), pause);
    }
    let debounce = pass.settings.wait(DEBOUNCE);
    let quiet = pass.after(last_seen.plus(SECOND), debounce)?;
    let at_latest = pass.after(first_seen.plus(SECOND), debounce.saturating_mul(MOST_DEBOUNCES))?;
    Some(quiet.min(at_latest))
}
