//! `config-change`: pods that started with ConfigMap or Secret content that has changed since.
//!
//! A pod that may have started with other content is replaced once, no other pod is, and where that cannot be known a
//! finding says so.
//!
//! The workload's labels record a digest for each object. When one differs, a single patch records the new digests and
//! marks the outdated pods. Those marks are the rule's demand on [the restart engine](crate::restart), which does the rest.
//!
//! [`observe`] works out what changed and when, [`marks`] says which pods that concerns, and [`labels`] keeps the
//! workload's labels true to both.

mod debounce;
mod error;
mod findings;
mod labels;
mod marks;
mod observe;
mod opt_in;
mod record;
mod status;

use std::time::Duration;

pub use self::status::status;
use self::{
    error::Untrackable,
    findings::{report, report_doubts, report_lost_opt_in, report_reloaders_pause, report_untrackable},
    labels::Known,
    observe::Observation,
    opt_in::{How, OptIn, Proviso},
    record::Label,
};
use super::{Check, Reading, Rule, Severity};
use crate::{
    config::{State, Use},
    family::Family,
    finding::Finding,
    model::{CONFIG_CHANGING_PREFIX, Workload, is_config_label},
    pass::Pass,
    plan::Patch,
    proof::SETTLE_UNWATCHED,
    remedy::{Remedy, RemedyKind},
    restart::{
        self, CANARY, Cause, Changed, Demand, Hold, Limits, LivePods, MAX_UNAVAILABLE, MAX_WORKLOADS, MIN_INTERVAL,
        SURGE_TIMEOUT, Unrecorded, WINDOW,
    },
    settings::{Key, Mode},
    strategy::Strategy,
    text::{clip, list},
    tracking::{Marks, Tracking},
};

const SETTLE: Key = Key::seconds(restart::SETTLE, SETTLE_UNWATCHED.as_secs())
    .about("How long the first replacement has to stay up to be [proven](../use/restarts.md#proven-pods).");
const DEBOUNCE: Key = Key::seconds("debounce", 10).about("How long changes are gathered.");
const WAVE_AND_RELOADER: Key =
    Key::flag("waveAndReloader", false).about("Honour Wave's and Reloader's opt-in annotations.");
const STRATEGY: Key = Key::STRATEGY.about(
    "As for `restart`. Unset, it is `rollout` for Wave's and Reloader's opt-ins, and `auto` for the opt-in `evict`.",
);

pub static RULE: Rule = Rule {
    name: "config-change",
    finds: "changed ConfigMaps and Secrets of workloads that opted in, and the pods that still have the old content",
    details: "Pods with outdated ConfigMap or Secret content, only in workloads annotated \
        `revkeeper/on-config-change`. See [restarts](../use/restarts.md#when-config-changes).",
    severity: Severity::Warning,
    mode: Mode::Enforce,
    keys: &[
        DEBOUNCE,
        STRATEGY,
        SETTLE,
        CANARY,
        MAX_UNAVAILABLE,
        SURGE_TIMEOUT,
        MAX_WORKLOADS,
        MIN_INTERVAL,
        WINDOW,
        WAVE_AND_RELOADER,
    ],
    remedies: &[RemedyKind::RecordConfig, RemedyKind::EvictPod, RemedyKind::Surge, RemedyKind::RestartByRollout],
    reads: &[Reading::Config],
    check: Check::Restart(demand),
};

fn demand(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Demand> {
    let workload = family.snapshot.workload.as_ref()?;
    let is_unmarked = workload.annotations.is_empty() && workload.template_annotations.is_empty();
    if is_unmarked && own_labels(workload).next().is_none() {
        report_lost_opt_in(family, pass);
        return None;
    }
    report_reloaders_pause(family, workload, pass);
    let earlier = family.snapshot.tracking.as_ref().filter(|tracking| tracking.workload == workload.meta.uid);
    // An evaluation that ends early forgets nothing.
    pass.remember(earlier.cloned());
    let live = LivePods::of(family, pass)?;
    if pass.exempts(workload.into()) {
        return None;
    }

    let opt_in = match OptIn::of(workload, &family.snapshot.namespace, pass) {
        Ok(opt_in) => opt_in,
        Err(why) => {
            // The pods that are marked stay so, and a surge that has begun is seen through.
            let marks = remembered_marks(workload, earlier).ok();
            let pending = marks.map(|marks| Pending::held(marks, Hold::Reported));
            report_untrackable(&live, &why, pass);
            return pending?.into_demand(&live, How::Evict, &workload.uses, pass);
        }
    };
    // A sidecar may honour an opt-in that this command's settings do not, so only a sidecar drops records.
    if opt_in.how.is_none() && family.snapshot.one_shot && own_labels(workload).next().is_some() {
        return None;
    }
    for ignored in &opt_in.ignored {
        report(pass, workload, ignored.clone());
    }
    let Some(how) = opt_in.how else {
        report_lost_opt_in(family, pass);
        drop_records(&live, pass);
        return None;
    };
    let pending = track(&live, pass, &opt_in, earlier).or_else(|why| {
        report_untrackable(&live, &why, pass);
        remembered_marks(workload, earlier).map(|marks| Pending::held(marks, Hold::Reported))
    });
    let uses: Vec<Use> = opt_in.uses.into_iter().map(|(config, _)| config).collect();
    pending.ok()?.into_demand(&live, how, &uses, pass)
}

/// The pods that are marked, or will be once a change is recorded.
struct Pending {
    marks: Marks,
    hold: Option<Hold>,
    unrecorded: Option<Unrecorded>,
}

impl Pending {
    fn held(marks: Marks, hold: Hold) -> Self {
        Self { marks, hold: Some(hold), unrecorded: None }
    }

    fn into_demand(self, live: &LivePods<'_>, how: How, uses: &[Use], pass: &Pass<'_>) -> Option<Demand> {
        let Self { marks, hold, unrecorded } = self;
        if marks.outdated_before.is_none() && marks.pods.is_empty() && marks.stage.recorded.is_none() {
            return None;
        }
        let strategy = match how {
            How::Rollout => Ok(Strategy::Rollout),
            How::Evict | How::EvictOrRollout => restart::own_strategy(live.workload).map(|own| {
                own.or(pass.settings.strategy()).filter(|strategy| *strategy != Strategy::Rollout).unwrap_or_default()
            }),
        };
        let mut stage = marks.stage;
        // Marks without a stage were written together with their stamp, unless they wait.
        stage.is_stamped |= how == How::Rollout && stage.recorded.is_none() && stage.waiting().is_none();
        let changed = |object: &Use| Some(Changed { at: *marks.changed.get(&object.id())?, object: object.clone() });
        let uses = if marks.changed.is_empty() { &[] } else { uses };
        Some(Demand {
            rule: &RULE,
            pods: marks.outdated(live),
            cause: Cause::Config(uses.iter().filter_map(changed).collect()),
            strategy,
            falls_back: how == How::EvictOrRollout,
            limits: Limits::of(&RULE, live.workload, pass),
            stage,
            hold,
            unrecorded,
        })
    }
}

fn track(
    live: &LivePods<'_>,
    pass: &mut Pass<'_>,
    opt_in: &OptIn,
    earlier: Option<&Tracking>,
) -> Result<Pending, Untrackable> {
    let workload = live.workload;
    // Every use is asked for before any is judged, so that the plan's reads do not depend on the answers.
    let states: Vec<_> = opt_in.uses.iter().map(|(config, _)| pass.config(config, true)).collect();
    let marks = remembered_marks(workload, earlier)?;
    // Going on would drop the records of the objects that the pattern stands for.
    if let Some(pattern) = &opt_in.unlisted {
        let reason = format!("what \"{}\" matches has not been read; only a cluster shows that", clip(pattern, 80));
        pass.keep(workload.into(), reason);
        return Ok(Pending::held(marks, Hold::Reported));
    }
    let mut known = Known { marks: marks.clone(), ..Known::default() };
    for ((config, proviso), state) in opt_in.uses.iter().zip(states) {
        if let Some(unseen) = take_in(&mut known, config, *proviso, state, earlier, live, pass)? {
            return Ok(by_labels_alone(live, marks, config, unseen, pass));
        }
    }
    known.close_if_recorded(live);
    if live.has_all_pods_in_view() && !known.marks.has_outdated_pods(live) {
        known.marks.stage.stop_waiting();
    }
    pass.remember(Some(known.to_remember(live)));

    // A Secret that is deleted and made again is missing in between, and no replacement could start then.
    if let Some(shortfall) = &known.shortfall {
        report(pass, workload, format!("{shortfall}, so nothing is restarted"));
        restart::note_blocked(live, 0, pass);
        keep_labels_true(&known, live, pass);
        return Ok(Pending::held(known.marks, Hold::Reported));
    }
    if known.changes().next().is_none() {
        report_doubts(live, &known.marks, pass);
        keep_labels_true(&known, live, pass);
        return Ok(Pending { marks: known.marks, hold: None, unrecorded: None });
    }
    Ok(with_changes(&known, live, pass, opt_in.pause))
}

/// Evictions for an earlier change pause while these are gathered, or their replacements would have to go again.
fn with_changes(known: &Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>, pause: Option<Duration>) -> Pending {
    let hold = debounce::gathers_until(known, live, pass, pause).map(Hold::Gathering);
    if hold.is_some() {
        keep_labels_true(known, live, pass);
    }
    let mut names: Vec<String> = known.changes().map(|(config, ..)| config.to_string()).collect();
    names.sort();
    names.dedup();
    let what = format!("{} changed", list(names.iter().map(String::as_str)));
    let marks = known.with_changes(live);
    let labels = known.record(live, &marks).labels;
    Pending { marks, hold, unrecorded: Some(Unrecorded { what, labels }) }
}

/// Why an object cannot be compared with its record.
enum Unseen {
    /// There is no cluster to read it from, or its watch is still starting.
    NotRead,
    /// A command lacks the sidecar's permission or its digest key.
    NotShown,
}

/// Adds one object to what is known.
fn take_in<'a>(
    known: &mut Known<'a>,
    config: &'a Use,
    proviso: Proviso,
    state: Option<&State>,
    earlier: Option<&Tracking>,
    live: &LivePods<'_>,
    pass: &Pass<'_>,
) -> Result<Option<Unseen>, Untrackable> {
    let (workload, is_command) = (live.workload, live.snapshot().one_shot);
    let state = match state {
        None | Some(State::Pending) => return Ok(Some(Unseen::NotRead)),
        Some(State::Forbidden(_)) if is_command => return Ok(Some(Unseen::NotShown)),
        Some(State::Forbidden(error) | State::Unreadable(error)) => {
            return Err(Untrackable::Unreadable { config: config.clone().into(), cause: error.clone() });
        }
        Some(state) => state,
    };
    let key = record::label(config);
    let before = earlier.and_then(|earlier| earlier.objects.get(&key));
    if let Some(shortfall) = state.shortfall(config) {
        known.shortfall.get_or_insert(shortfall);
        known.unusable.push((key, before.cloned()));
        return Ok(None);
    }
    if !proviso.is_met(state, before.is_some() || workload.meta.labels.get(&key).is_some()) {
        return Ok(None);
    }
    let Some(content) = state.content() else { return Ok(Some(Unseen::NotShown)) };
    let label = record::read(workload, &key, content)?;
    // Recording it afresh would wipe out a change that the sidecar, which has the key, is still gathering.
    if is_command && matches!(label, Label::OtherScheme) {
        return Ok(Some(Unseen::NotShown));
    }
    let noticed = pass.timer_start(&workload.meta.uid, &content.digest);
    let (tracked, unknown) = Observation { config, content, noticed }.observe(&label, before, live);
    known.marks.doubt(&unknown, live);
    known.objects.push((config, tracked));
    Ok(None)
}

/// The sidecar marks a workload as soon as it sees a change, so a command can go by the labels.
fn by_labels_alone(live: &LivePods<'_>, marks: Marks, config: &Use, unseen: Unseen, pass: &mut Pass<'_>) -> Pending {
    let workload = live.workload;
    if let Unseen::NotRead = unseen {
        pass.keep(workload.into(), format!("{config} has not been read; only a cluster shows config content"));
        return Pending::held(marks, Hold::Reported);
    }
    let reason = format!(
        "only the changes of {config} that a sidecar has noted are known here; seeing others takes the permission to \
         read it, and the sidecar's digest key (--digest-key-file)"
    );
    pass.keep(workload.into(), reason);
    report_doubts(live, &marks, pass);
    let is_changing = own_labels(workload).any(|label| label.starts_with(CONFIG_CHANGING_PREFIX));
    Pending { marks, hold: is_changing.then_some(Hold::Reported), unrecorded: None }
}

/// What the labels say, and what they said before another tool rewrote them.
fn remembered_marks(workload: &Workload, earlier: Option<&Tracking>) -> Result<Marks, Untrackable> {
    let mut marks = Marks::read(workload)?;
    if let Some(earlier) = earlier {
        marks.include(&earlier.marks);
    }
    Ok(marks)
}

/// Writes first records, and restores the labels that another tool has removed or set back.
fn keep_labels_true(known: &Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>) {
    // A first record vouches for every pod that is not marked with it, so none may be hidden by a lagging watch.
    if known.objects.iter().any(|(_, tracked)| !tracked.stored) && !live.has_all_pods_in_view() {
        return;
    }
    let (patch, reason) = known.upkeep(live, pass.is_carried_out() && !live.snapshot().one_shot);
    write(pass, live.workload, patch, reason);
}

/// Records that outlived an opt-out would pass for a change when it opts in again.
fn drop_records(live: &LivePods<'_>, pass: &mut Pass<'_>) {
    pass.remember(None);
    let labels = own_labels(live.workload).map(|label| (label.into(), None)).collect();
    let reason = "it has opted out, so its config is no longer recorded".into();
    write(pass, live.workload, Patch { labels, ..Patch::default() }, reason);
}

fn own_labels(workload: &Workload) -> impl Iterator<Item = &str> {
    workload.meta.labels.iter().map(|(label, _)| &**label).filter(|label| is_config_label(label))
}

fn write(pass: &mut Pass<'_>, workload: &Workload, patch: Patch, reason: String) {
    if !patch.labels.is_empty() {
        pass.add(
            Finding::new(workload, &reason).topic(reason).severity(Severity::Info).remedy(Remedy::RecordConfig(patch)),
        );
    }
}
