//! `config-change`: pods that started with ConfigMap or Secret content that has changed since.
//!
//! A pod that may have started with other content is replaced once, no other pod is, and where that cannot be known a
//! finding says so.
//!
//! The workload's labels record a digest for each object. When one differs, a single patch records the new digests and
//! marks the outdated pods, and under `rollout` stamps the template. From then on it is a restart like any other: marked
//! pods that no rollout is replacing are evicted. That is all of them under `evict`, and under `rollout` those that are
//! left when the stamp is reverted or undone.
//!
//! [`observe`] works out what changed and when, [`marks`] says which pods that concerns, and [`labels`] keeps the
//! workload's labels true to both. [`begin`] starts the restart, once the [`limits`] allow.

mod begin;
mod error;
mod labels;
mod limits;
mod marks;
mod observe;
mod opt_in;
mod record;

use std::time::Duration;

use self::{
    begin::{Changes, act_on_changes, end_waiting},
    error::Untrackable,
    labels::Known,
    limits::{MIN_INTERVAL, WINDOW},
    observe::Observation,
    opt_in::{How, OptIn, Proviso},
    record::Label,
};
use super::{Check, Reading, Rule, Severity};
use crate::{
    config::{State, Use},
    family::Family,
    finding::Finding,
    model::{Workload, is_config_label},
    pass::Pass,
    plan::Patch,
    reloader::PAUSED_AT,
    remedy::{Remedy, RemedyKind},
    replace::{Cause, LivePods, MAX_UNAVAILABLE, MAX_WORKLOADS, Outdated, SURGE_TIMEOUT},
    settings::{Key, Mode},
    text::{clip, count, list},
    tracking::{Mark, Marks, Tracking},
};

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
    keys: &[DEBOUNCE, STRATEGY, MAX_UNAVAILABLE, SURGE_TIMEOUT, MAX_WORKLOADS, MIN_INTERVAL, WINDOW, WAVE_AND_RELOADER],
    remedies: &[RemedyKind::RecordConfig, RemedyKind::EvictPod, RemedyKind::Surge, RemedyKind::RestartByRollout],
    reads: &[Reading::Config],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(workload) = &family.snapshot.workload else { return };
    if workload.annotations.is_empty()
        && workload.template_annotations.is_empty()
        && own_labels(workload).next().is_none()
    {
        return;
    }
    if workload.paused && workload.annotations.get(PAUSED_AT).is_some() {
        let fix = format!(
            "once Reloader has been stopped: kubectl rollout resume {} -n {}",
            family.target(workload.into()),
            family.snapshot.namespace
        );
        pass.add(
            Finding::new(workload, "Reloader has paused it, and revkeeper does not resume it").topic("paused").fix(fix),
        );
    }
    let earlier = family.snapshot.tracking.as_ref().filter(|tracking| tracking.workload == workload.meta.uid);
    // An evaluation that ends early forgets nothing.
    pass.remember(earlier.cloned());
    let Some(live) = LivePods::of(family, pass) else { return };
    if pass.exempts(workload.into()) {
        return;
    }

    let untrackable = |pass: &mut Pass<'_>, why: Untrackable| {
        live.is_due(pass, 0);
        report(pass, workload, why.to_string());
    };
    let OptIn { how, uses, pause, ignored, unlisted } = match OptIn::of(workload, &family.snapshot.namespace, pass) {
        Ok(opt_in) => opt_in,
        Err(why) => return untrackable(pass, why),
    };
    match how {
        // Going on would drop the records of the objects that the pattern stands for.
        Some(_) if let Some(pattern) = unlisted => {
            uses.iter().for_each(|(config, _)| _ = pass.config(config, true));
            let reason =
                format!("what \"{}\" matches has not been read; only a cluster shows that", clip(&pattern, 80));
            pass.keep(workload.into(), reason);
        }
        Some(how) => {
            if let Err(why) = track(&live, pass, how, &uses, pause, earlier) {
                untrackable(pass, why);
            }
            if let Ok(Marks { began: Some(began), .. }) = Marks::read(workload) {
                live.keep_turn(pass, began);
            }
        }
        // Records that outlived an opt-out would pass for a change when it opts in again.
        None => {
            pass.remember(None);
            let patch =
                Patch { labels: own_labels(workload).map(|it| (it.into(), None)).collect(), ..Patch::default() };
            write(pass, workload, patch, "it has opted out, so its config is no longer recorded".into());
        }
    }
    for ignored in ignored {
        report(pass, workload, ignored);
    }
}

fn own_labels(workload: &Workload) -> impl Iterator<Item = &str> {
    workload.meta.labels.iter().map(|(label, _)| &**label).filter(|label| is_config_label(label))
}

fn report(pass: &mut Pass<'_>, workload: &Workload, reason: String) {
    pass.add(Finding::new(workload, &reason).topic(reason));
}

fn write(pass: &mut Pass<'_>, workload: &Workload, patch: Patch, reason: String) {
    if !patch.labels.is_empty() {
        pass.add(
            Finding::new(workload, &reason).topic(reason).severity(Severity::Info).remedy(Remedy::RecordConfig(patch)),
        );
    }
}

fn track<'a>(
    live: &LivePods<'a>,
    pass: &mut Pass<'_>,
    how: How,
    uses: &'a [(Use, Proviso)],
    pause: Option<Duration>,
    earlier: Option<&Tracking>,
) -> Result<(), Untrackable> {
    let Some(mut known) = read(live, pass, uses, earlier)? else { return Ok(()) };
    let workload = live.workload;
    known.close_if_recorded(live);
    // A deploy can replace the pods while their restart waits.
    if live.has_all_pods_in_view() && live.outdated(&outdated(&known.marks)).next().is_none() {
        known.marks.held = None;
    }
    pass.remember(Some(known.to_remember(live)));

    // Recording it afresh would wipe out a change that the sidecar, which has the key, is still gathering.
    if live.is_one_shot()
        && let Some(config) = known.other_scheme
    {
        let reason = format!(
            "changes cannot be seen without the sidecar's --digest-key-file: the record of {config} was made with \
             another digest key, or for an earlier {} of this name",
            workload.kind,
        );
        // What holds up a recorded restart comes first, since `status` shows only that.
        carry_on(live, pass, &known.marks);
        report(pass, workload, reason);
        return Ok(());
    }
    // A Secret that is deleted and made again is missing in between, and no replacement could start then.
    if let Some(shortfall) = &known.shortfall {
        report(pass, workload, format!("{shortfall}, so nothing is restarted"));
        live.is_due(pass, 0);
        keep_labels_true(&known, live, pass);
        return Ok(());
    }
    let changes = if known.changes().next().is_some() {
        // Evictions for an earlier change pause meanwhile, or their replacements would have to go again for this one.
        act_on_changes(&known, live, pass, how, pause)
    } else {
        carry_on(live, pass, &known.marks);
        let waits = known.marks.waiting().is_some() && live.outdated(&outdated(&known.marks)).next().is_some();
        if waits { end_waiting(&mut known, live, pass, how) } else { Changes::Waiting }
    };
    if changes == Changes::Waiting {
        keep_labels_true(&known, live, pass);
    }
    Ok(())
}

/// Writes first records, and restores the labels that another tool has removed or set back.
fn keep_labels_true(known: &Known<'_>, live: &LivePods<'_>, pass: &mut Pass<'_>) {
    // A first record vouches for every pod that is not marked with it, so none may be hidden by a lagging watch.
    if known.objects.iter().any(|(_, tracked)| !tracked.stored) && !live.has_all_pods_in_view() {
        return;
    }
    let (patch, reason) = known.upkeep(live);
    write(pass, live.workload, patch, reason);
}

/// `None` while some object has not been read.
fn read<'a>(
    live: &LivePods<'a>,
    pass: &mut Pass<'_>,
    uses: &'a [(Use, Proviso)],
    earlier: Option<&Tracking>,
) -> Result<Option<Known<'a>>, Untrackable> {
    let workload = live.workload;
    // Every use is asked for before any is judged, so that the plan's reads do not depend on the answers.
    let states: Vec<_> = uses.iter().map(|(config, _)| pass.config(config, true)).collect();
    let mut known = Known { marks: Marks::read(workload)?, ..Known::default() };
    if let Some(earlier) = earlier {
        known.marks.include(&earlier.marks);
    }
    for ((config, proviso), state) in uses.iter().zip(states) {
        if let Some(State::Forbidden(error) | State::Unreadable(error)) = state {
            return Err(Untrackable::Unreadable { config: config.clone().into(), cause: error.clone() });
        }
        let key = record::label(config);
        let before = earlier.and_then(|earlier| earlier.objects.get(&key));
        if let Some(shortfall) = state.and_then(|state| state.shortfall(config)) {
            known.shortfall.get_or_insert(shortfall);
            known.unusable.push((key, before.cloned()));
            continue;
        }
        let is_recorded = before.is_some() || workload.meta.labels.get(&key).is_some();
        if state.is_some_and(|state| !proviso.is_met(state, is_recorded)) {
            continue;
        }
        let Some(content) = state.and_then(State::content) else {
            pass.keep(workload.into(), format!("{config} has not been read; only a cluster shows config content"));
            return Ok(None);
        };
        let label = record::read(workload, &key, content)?;
        if let Label::OtherScheme = label {
            known.other_scheme = Some(config);
        }
        let noticed = pass.timer_start(&workload.meta.uid, &content.digest);
        let (tracked, unknown) = Observation { config, content, noticed }.observe(&label, before, live);
        if known.other_scheme.is_none() || !live.is_one_shot() {
            known.marks.doubt(&unknown, live);
        }
        known.objects.push((config, tracked));
    }
    Ok(Some(known))
}

/// Replaces the pods that are marked as outdated, and reports those that are marked as unknown.
fn carry_on(live: &LivePods<'_>, pass: &mut Pass<'_>, marks: &Marks) {
    // Two rules that each took their share would take twice the limit, so a requested restart goes first.
    if !pass.is_restarting() && marks.waiting().is_none() && (marks.outdated_before.is_some() || !marks.pods.is_empty())
    {
        live.replace(pass, &outdated(marks));
    }
    let unknown = live.pods().filter(|pod| marks.of(pod) == Some(Mark::Unknown));
    let names: Vec<&str> = unknown.map(|pod| &*pod.meta.name).collect();
    if !names.is_empty() {
        let reason = format!(
            "{} may have outdated config ({}): it was written while or after they started, and no record shows what \
             it held before",
            count(names.len(), "pod"),
            list(names),
        );
        let fix = format!("to be sure: revkeeper restart {}", live.as_argument());
        pass.add(Finding::new(live.workload, reason).topic("unknown").fix(fix));
    }
}

fn outdated(marks: &Marks) -> Outdated<'_> {
    let named = marks.pods.iter().filter(|(_, mark)| **mark == Mark::Outdated).map(|(uid, _)| &**uid);
    Outdated { cutoff: marks.outdated_before.unwrap_or_default(), named: named.collect(), cause: Cause::Config }
}
