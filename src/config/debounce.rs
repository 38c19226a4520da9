//! For how long further changes are gathered before the pods are restarted for them all.

use std::time::Duration;

use super::{labels::Known, record};
use crate::{
    pass::Pass,
    protocol::{Observed, Precision},
    restart::LivePods,
    time::Time,
};

/// Config that never stops changing is acted on after this many debounces.
const MOST_DEBOUNCES: u32 = 6;
/// Times are cut to the second, so one more makes a wait a full one.
const SECOND: Duration = Duration::from_secs(1);

/// When the open changes are due. `None` if they are. `pause` is Reloader's `pause-period`.
pub fn gathers_until(
    known: &Known<'_>,
    live: &LivePods<'_>,
    pass: &mut Pass<'_>,
    debounce: Duration,
    pause: Option<Duration>,
) -> Option<Time> {
    let uid = &live.workload.meta.uid;
    let (mut first_seen, mut last_seen) = (pass.first_observed(uid, ""), Time::default());
    for (config, tracked, change) in known.changes() {
        // The label outlasts a broken watch and a restart of the sidecar, which a timer does not.
        first_seen = record::noticed(live.workload, config).map_or(first_seen, |it| it.seen.min(first_seen));
        // Whoever looks only once notices everything just now, and so goes by the time of the change wherever there is one.
        last_seen = last_seen.max(match change.time.precision {
            Precision::Exact if live.snapshot().observed == Observed::Once => change.time.at,
            _ => pass.keep_timer(uid, &tracked.content.digest),
        });
    }
    if let Some(pause) = pause {
        return pass.after(first_seen.plus(SECOND), pause);
    }
    let quiet = pass.after(last_seen.plus(SECOND), debounce)?;
    let at_latest = pass.after(first_seen.plus(SECOND), debounce.saturating_mul(MOST_DEBOUNCES))?;
    Some(quiet.min(at_latest))
}
