//! Which pods started with ConfigMap or Secret content that has changed since. The result is a [`Demand`].
//!
//! A pod that may have started with other content is replaced once, no other pod is, and where that cannot be known a
//! finding says so.
//!
//! The workload's labels record a digest for each object. When one differs, a single patch records the new digests and
//! marks the outdated pods. Those marks are the rule's demand on [the restart engine](crate::restart), which does the rest.
//!
//! A change passes through these files in turn:
//!
//! 1. `opt_in` says which objects the workload follows.
//! 2. `observe` compares each with its `record`, and works out when it changed.
//! 3. `order` says which pods were created before that.
//! 4. `debounce` waits for further changes.
//! 5. `marks` and `labels` put the result on the workload.

mod debounce;
mod error;
mod findings;
mod labels;
mod marks;
mod observe;
mod opt_in;
mod order;
mod record;
mod reloader;

use std::time::Duration;

pub(crate) use self::marks::{Mark, Marks};
pub use self::reloader::ReloaderRequest;
use self::{
    error::Untrackable,
    findings::{report, report_doubts, report_lost_opt_in, report_reloaders_pause, report_untrackable},
    labels::Known,
    observe::Observation,
    opt_in::{How, OptIn, Proviso},
    record::Label,
};
use crate::{
    family::{Family, Member},
    model::{CONFIG_CHANGING_PREFIX, Use, Workload, is_config_label},
    pass::{Finding, Pass},
    protocol::{ConfigState, LabelChanges, Observed, Severity, Tracking, Write},
    restart::{self, Cause, Changed, Demand, Hold, Limits, LivePods, Unrecorded},
    settings::Strategy,
    text::{Text, clip, list},
    time::Time,
};

/// The rule's own settings. Those that all restarts have are in [`Limits`].
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub debounce: Duration,
    pub honours_wave_and_reloader: bool,
}

pub(crate) fn demand(family: &Family<'_>, options: Options, pass: &mut Pass<'_>) -> Option<Demand> {
    let workload = family.snapshot.workload.as_ref()?;
    let has_no_opt_in = workload.annotations.is_empty() && workload.template_annotations.is_empty();
    if has_no_opt_in && own_labels(workload).next().is_none() {
        report_lost_opt_in(family, options, pass);
        return None;
    }
    report_reloaders_pause(family, workload, pass);
    let earlier = family.snapshot.memory.config.as_ref().filter(|tracking| tracking.workload == workload.meta.uid);
    // An evaluation that ends early forgets nothing.
    pass.remember_config(earlier.cloned());
    let live = LivePods::of(family, pass)?;
    if let Some(reason) = Member::from(workload).keep_label_reason() {
        pass.keep(workload.into(), reason);
        return None;
    }

    let opt_in = match OptIn::of(workload, &family.snapshot.namespace, options, pass) {
        Ok(opt_in) => opt_in,
        Err(why) => {
            // The pods that are marked stay so, and a surge that has begun is seen through.
            let marks = remembered_marks(workload, earlier).ok();
            let pending = marks.map(|it| Pending::held(it.marks, Hold::Reported));
            report_untrackable(&live, &why, pass);
            return pending?.into_demand(&live, How::Evict, &workload.uses, pass);
        }
    };
    // A sidecar may honour an opt-in that this command's settings do not, so only a sidecar drops records.
    if opt_in.how.is_none() && family.snapshot.observed == Observed::Once && own_labels(workload).next().is_some() {
        return None;
    }
    for ignored in &opt_in.ignored {
        report(pass, workload, ignored.clone());
    }
    let Some(how) = opt_in.how else {
        report_lost_opt_in(family, options, pass);
        drop_records(&live, pass);
        return None;
    };
    let pending = track(&live, pass, &opt_in, options, earlier).or_else(|why| {
        report_untrackable(&live, &why, pass);
        remembered_marks(workload, earlier).map(|it| Pending::held(it.marks, Hold::Reported))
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
            rule: pass.rule,
            pods: marks.outdated(live),
            cause: Cause::Config(uses.iter().filter_map(changed).collect()),
            strategy,
            falls_back: how == How::EvictOrRollout,
            limits: Limits::of(pass.rule, live.workload, pass),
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
    options: Options,
    earlier: Option<&Tracking>,
) -> Result<Pending, Untrackable> {
    let workload = live.workload;
    // Every use is asked for before any is judged, so that the plan's reads do not depend on the answers.
    let states: Vec<_> = opt_in.uses.iter().map(|(config, _)| pass.config(config, true)).collect();
    let Remembered { marks, has_new_restart } = remembered_marks(workload, earlier)?;
    // Going on would drop the records of the objects that the pattern stands for.
    if let Some(pattern) = &opt_in.unlisted {
        let reason = format!("what \"{}\" matches has not been read; only a cluster shows that", clip(pattern, 80));
        pass.keep(workload.into(), reason);
        return Ok(Pending::held(marks, Hold::Reported));
    }
    let mut known = Known { marks: marks.clone(), has_new_restart, ..Known::default() };
    for ((config, proviso), state) in opt_in.uses.iter().zip(states) {
        if let Some(unseen) = take_in(&mut known, config, *proviso, state, earlier, live, pass)? {
            return Ok(by_labels_alone(live, marks, config, unseen, pass));
        }
    }
    known.close_if_recorded(live);
    if live.has_all_pods_in_view() && !known.marks.has_outdated_pods(live) {
        known.marks.stage.stop_waiting();
    }
    pass.remember_config(Some(known.to_remember(live)));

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
    let gathers_until = debounce::gathers_until(&known, live, pass, options.debounce, opt_in.pause);
    Ok(with_changes(&known, live, pass, gathers_until))
}

/// Evictions for an earlier change pause while these are gathered, or their replacements would have to go again.
fn with_changes(known: &Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>, gathers_until: Option<Time>) -> Pending {
    let hold = gathers_until.map(Hold::Gathering);
    if hold.is_some() {
        keep_labels_true(known, live, pass);
    }
    let mut names: Vec<String> = known.changes().map(|(config, ..)| config.to_string()).collect();
    names.sort();
    names.dedup();
    let what = format!("{} changed", list(names.iter().map(String::as_str)));
    let marks = known.with_changes(live);
    let labels = known.record(live, &marks);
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
    state: Option<&ConfigState>,
    earlier: Option<&Tracking>,
    live: &LivePods<'_>,
    pass: &Pass<'_>,
) -> Result<Option<Unseen>, Untrackable> {
    let (workload, is_observed_once) = (live.workload, live.snapshot().observed == Observed::Once);
    let state = match state {
        None | Some(ConfigState::Pending) => return Ok(Some(Unseen::NotRead)),
        Some(ConfigState::Forbidden(_)) if is_observed_once => return Ok(Some(Unseen::NotShown)),
        Some(ConfigState::Forbidden(error) | ConfigState::Unreadable(error)) => {
            return Err(Untrackable::Unreadable { config: config.clone().into(), cause: error.clone() });
        }
        Some(state) => state,
    };
    let key = record::label(config);
    let before = earlier.and_then(|earlier| earlier.objects.get(&key));
    let unread = earlier.and_then(|earlier| earlier.unread.get(&key));
    if let Some(shortfall) = state.shortfall(config) {
        known.shortfall.get_or_insert(shortfall);
        // A sidecar that starts while the object is missing has only the label, which another tool may remove.
        if before.is_none()
            && let Some(record) = workload.meta.labels.get(&key).map(Text::from).or(unread.cloned())
        {
            known.unread.insert(key.clone(), record);
        }
        known.unusable.push((key, before.cloned()));
        return Ok(None);
    }
    if !proviso.is_met(state, before.is_some() || unread.is_some() || workload.meta.labels.get(&key).is_some()) {
        return Ok(None);
    }
    let Some(content) = state.content() else { return Ok(Some(Unseen::NotShown)) };
    let label = record::read(workload, &key, unread, content)?;
    // Recording it afresh would wipe out a change that the sidecar, which has the key, is still gathering.
    if is_observed_once && matches!(label, Label::OtherScheme) {
        return Ok(Some(Unseen::NotShown));
    }
    let noticed = pass.timer_start(&workload.meta.uid, &content.digest);
    let has_new_restart = known.has_new_restart;
    let (tracked, unknown) = Observation { config, content, noticed, has_new_restart }.observe(&label, before, live);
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
    // A sidecar that has yet to get its key would go on past a change, and its notes would hide the time of that.
    let is_blind_sidecar = live.snapshot().observed == Observed::Continuously;
    Pending { marks, hold: (is_changing || is_blind_sidecar).then_some(Hold::Reported), unrecorded: None }
}

struct Remembered {
    /// What the labels say, and what they said before another tool rewrote them.
    marks: Marks,
    has_new_restart: bool,
}

fn remembered_marks(workload: &Workload, earlier: Option<&Tracking>) -> Result<Remembered, Untrackable> {
    let mut marks = Marks::read(&workload.meta.labels)?;
    let before = earlier.map(|earlier| Marks::read(&earlier.marks)).transpose()?;
    let has_new_restart = marks.stage.recorded > before.as_ref().and_then(|before| before.stage.recorded);
    before.iter().for_each(|before| marks.include(before));
    Ok(Remembered { marks, has_new_restart })
}

/// Writes first records, and restores the labels that another tool has removed or set back.
fn keep_labels_true(known: &Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>) {
    // A first record vouches for every pod that is not marked with it, so none may be hidden by a lagging watch.
    if known.objects.iter().any(|(_, tracked)| !tracked.stored) && !live.has_all_pods_in_view() {
        return;
    }
    let (labels, reason) = known.upkeep(live, pass.is_carried_out() && live.snapshot().observed != Observed::Once);
    write(pass, live.workload, labels, reason);
}

/// Records that outlived an opt-out would pass for a change when it opts in again.
fn drop_records(live: &LivePods<'_>, pass: &mut Pass<'_>) {
    pass.remember_config(None);
    let labels = own_labels(live.workload).map(|label| (label.into(), None)).collect();
    let reason = "it has opted out, so its config is no longer recorded".into();
    write(pass, live.workload, labels, reason);
}

fn own_labels(workload: &Workload) -> impl Iterator<Item = &str> {
    workload.meta.labels.iter().map(|(label, _)| &**label).filter(|label| is_config_label(label))
}

fn write(pass: &mut Pass<'_>, workload: &Workload, labels: LabelChanges, reason: String) {
    if !labels.is_empty() {
        let write = Write::RecordConfig { labels, stamp: None };
        pass.add(Finding::new(workload, &reason).topic(reason).severity(Severity::Info).write(write));
    }
}
