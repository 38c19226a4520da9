//! The settings that bound a restart, and when they let one begin: `window`, `minInterval` and `maxWorkloads`.
//!
//! The policy sees one workload at a time, so for `maxWorkloads` it claims a turn, and the caller counts the claims.

use std::time::Duration;

use super::state::Restart;
use crate::{
    family::proof,
    model::{MAX_UNAVAILABLE_ANNOTATION, Phase, Pod, Symptom, Workload},
    pass::Pass,
    protocol::{Grant, Observed, Offset, Turn},
    settings::{Key, Rule, Setting, Share, UTC, Window},
    text::Text,
    time::{Time, brief},
};

pub const SETTLE: &str = "settle";
pub const MAX_UNAVAILABLE: Key = Key::share("maxUnavailable", 1)
    .about("How many pods of one workload may be down at once while it evicts. It takes a percentage too.");
pub const SURGE_TIMEOUT: Key = Key::timeout("surgeTimeout", 600)
    .about("How long a surge waits for the replacement to become Ready before it is undone.");
pub const MAX_WORKLOADS: Key =
    Key::count("maxWorkloads", 0).about("How many workloads restart at once. 0 is no limit.");
pub const MIN_INTERVAL: Key = Key::seconds("minInterval", 0)
    .about("Between the starts of two restarts of a workload. The correction of a stalled one does not wait.");
pub const WINDOW: Key = Key::WINDOW.about("The [days and hours](../use/restarts.md#limits) in which restarts begin.");
pub const CANARY: Key = Key::flag("canary", true)
    .about("Try a change on [one of the workloads](../use/restarts.md#the-canary) that share it before the others.");

/// A restart that has not advanced for this long gives up its turn, so that the others come through in the end.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// A pod that is pending for longer, with no fault to show for it, counts as a failed replacement.
const START_WITHIN: Duration = Duration::from_secs(20);

/// A rule's settings for one workload. A rule that lacks one of the keys has its default.
pub struct Limits {
    pub is_enforced: bool,
    /// How long the first replacement has to stay up.
    pub settle: Duration,
    pub max_unavailable: usize,
    pub surge_timeout: Duration,
    pub has_canary: bool,
    min_interval: Duration,
    window: Option<Window>,
    max_workloads: usize,
    /// Names the workloads that share `max_workloads`. Each override that sets it has a pool of its own.
    pool: Text,
}

impl Limits {
    pub fn of(rule: &'static Rule, workload: &Workload, pass: &Pass<'_>) -> Self {
        let settings = pass.settings_of(rule);
        // A rule can have its own default for a key. Without one for `settle`, that is left to the workload's probes.
        let own_key = |name| rule.keys.iter().find(|key| key.name == name).copied();
        let settle = match own_key(SETTLE).map(|key| settings.get(key)) {
            Some(Setting::Wait(settle)) => settle,
            _ => proof::usual_settle(workload),
        };
        let own_share = workload.annotations.get(MAX_UNAVAILABLE_ANNOTATION).and_then(Share::parse);
        let part = settings.overridden_by(MAX_WORKLOADS).map(|at| format!("/{at}")).unwrap_or_default();
        Self {
            is_enforced: pass.enforces(rule),
            settle,
            max_unavailable: own_share.unwrap_or(settings.share(MAX_UNAVAILABLE)).of(workload.desired),
            surge_timeout: settings.wait(SURGE_TIMEOUT),
            has_canary: settings.flag(CANARY),
            min_interval: settings.wait(MIN_INTERVAL),
            window: settings.window().cloned(),
            max_workloads: settings.count(own_key(MAX_WORKLOADS.name).unwrap_or(MAX_WORKLOADS)),
            pool: format!("{}{part}", rule.name).into(),
        }
    }

    /// Whether any of them can keep a restart from beginning.
    pub(super) fn can_delay(&self) -> bool {
        self.max_workloads > 0 || !self.min_interval.is_zero() || self.window.is_some()
    }

    pub(super) fn waiting_for_turn(&self) -> String {
        format!("it is in line for a turn (maxWorkloads is {})", self.max_workloads)
    }
}

#[derive(Clone)]
pub struct Delay {
    /// `None` if that cannot be told.
    pub until: Option<Time>,
    pub why: String,
}

/// What the window and `minInterval` have against beginning now.
pub fn delay(restart: &Restart<'_>) -> Option<Delay> {
    if restart.has_begun() {
        return None;
    }
    let (snapshot, stage, limits) = (restart.pods.snapshot(), &restart.demand.stage, &restart.demand.limits);
    // The label is the sidecar's word, and a command may have other settings.
    let by_label = stage.waiting().and_then(|waiting| waiting.until).filter(|until| *until > snapshot.now);
    if by_label.is_some() && snapshot.observed == Observed::Once {
        return Some(Delay { until: by_label, why: "the sidecar's window or minInterval holds it back".into() });
    }
    let mut rested = None;
    if !limits.min_interval.is_zero() && !is_correction(restart) {
        // Times are cut to the second, so one more makes the interval a full one.
        let interval = limits.min_interval.saturating_add(Duration::from_secs(1));
        rested = stage.began.map(|began| began.plus(interval)).filter(|rested| *rested > snapshot.now);
    }
    let start = rested.unwrap_or(snapshot.now);
    if let Some(window) = &limits.window {
        let offsets = if *window.zone == *UTC {
            Some(&[Offset::NONE][..])
        } else {
            snapshot.facts.zones.get(&window.zone).map(Vec::as_slice)
        };
        let Some(opens) = offsets.and_then(|offsets| window.next_open(start, offsets)) else {
            let why = format!("its window's time zone, {}, is not known here", window.zone);
            return Some(Delay { until: None, why });
        };
        if opens > start {
            return Some(Delay { until: Some(opens), why: "its window is closed".into() });
        }
    }
    rested.map(|until| Delay { until: Some(until), why: format!("minInterval is {}", brief(limits.min_interval)) })
}

/// Whether the last restart has failed on config that has changed again since.
pub fn is_correction(restart: &Restart<'_>) -> bool {
    let Some(began) = restart.demand.stage.began else { return false };
    restart.last_failed_surge().is_some_and(|failure| failure.at >= began)
        || correction_at(restart).is_some_and(|at| at <= restart.pods.now())
}

/// From when a broken pod of the last restart shows that this has failed. Every new pod is pending for a moment.
pub fn correction_at(restart: &Restart<'_>) -> Option<Time> {
    let began = restart.demand.stage.began?;
    let failed_at = |pod: &&Pod| {
        let created = pod.meta.created.filter(|created| *created >= began)?;
        let is_starting = pod.phase == Phase::Pending && !pod.symptom().is_hard() && pod.symptom() != Symptom::Crashed;
        Some(if is_starting { created.plus(START_WITHIN) } else { began })
    };
    restart.queue.iter().filter(|pod| restart.pods.is_broken(pod)).filter_map(failed_at).min()
}

/// Whether it began so lately that a pod which is down now is likely to be its own.
pub fn is_recent(Restart { pods, demand, .. }: &Restart<'_>) -> bool {
    let began = demand.made().max(demand.stage.began.unwrap_or_default());
    began <= pods.now() && pods.now() < began.plus(PATIENCE)
}

/// The detail of the timer that runs while a restart does not advance.
pub fn pods_left(count: usize) -> String {
    format!("{count} left")
}

/// When it gives up its turn, unless it advances.
pub fn patience_ends(Restart { pods, demand, queue, .. }: &Restart<'_>) -> Time {
    let since = pods.snapshot().memory.timer_start(demand.rule.name, &pods.workload.meta.uid, &pods_left(queue.len()));
    since.unwrap_or(pods.now()).plus(PATIENCE)
}

fn takes_turns(restart: &Restart<'_>) -> bool {
    let limits = &restart.demand.limits;
    // A surge off a node has a timeout of its own, and holds its turn for no longer.
    let is_patient = restart.demand.is_for_node() || restart.pods.now() < patience_ends(restart);
    limits.is_enforced && limits.max_workloads > 0 && is_patient
}

fn granted<'a>(restart: &Restart<'a>) -> Option<&'a Turn> {
    match &restart.pods.snapshot().facts.turn {
        Some(Grant::Granted(turn)) if turn.pool == restart.demand.limits.pool => Some(turn),
        _ => None,
    }
}

/// A turn is good for one restart. Otherwise a workload whose config keeps changing would never give it up.
pub fn has_turn(restart: &Restart<'_>) -> bool {
    if !takes_turns(restart) || restart.pods.snapshot().facts.turn.is_none() {
        return true;
    }
    granted(restart).is_some_and(|turn| restart.has_begun() || !turn.is_under_way)
}

/// What a restart would do with a turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    None,
    ToBegin,
    ToGoOn,
}

pub fn claim(restart: &Restart<'_>, need: Need) -> Option<Turn> {
    if !takes_turns(restart) || restart.pods.waits_for_a_person() {
        return None;
    }
    // A restart keeps its turn until its last replacement is available.
    let was_under_way = granted(restart).is_some_and(|turn| turn.is_under_way);
    let has_just_ended = restart.queue.is_empty() && restart.has_begun() && is_recent(restart);
    let is_finishing = !restart.demand.is_for_node() && restart.pods.is_in_flux() && (was_under_way || has_just_ended);
    if need == Need::None && !is_finishing {
        return None;
    }
    let limits = &restart.demand.limits;
    Some(Turn {
        pool: limits.pool.clone(),
        limit: limits.max_workloads,
        is_under_way: need == Need::ToGoOn || is_finishing,
    })
}
