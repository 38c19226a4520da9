//! `config-change`: pods that started with ConfigMap or Secret content that has changed since.
//!
//! The workload's labels record a digest for each object. When one differs, a single patch records the new digests
//! and a cutoff, and under `rollout` stamps the template. From then on it is a restart like any other: pods from
//! before the cutoff that no rollout is replacing are evicted. That is all of them under `evict`, and under `rollout`
//! those that are left when the stamp is reverted or undone.
//!
//! The cutoff is the time of the change, not of noticing it, so a rollout that has picked the change up already is not
//! followed by another.

mod opt_in;
mod record;

use std::time::Duration;

use self::{
    opt_in::{How, OptIn},
    record::Record,
};
use super::{Check, Rule, described};
use crate::{
    config::{Content, State, Use},
    family::Family,
    model::{CONFIG_CUTOFF_LABEL, CONFIG_LABEL_PREFIX, Workload},
    order::gather,
    pass::Pass,
    plan::{Action, Patch},
    replace::{self, Fleet, MAX_UNAVAILABLE},
    settings::{Key, Mode},
    text::list,
    time::Time,
};

const DEBOUNCE: Key = Key::seconds("debounce", 10);
const WAVE_AND_RELOADER: Key = Key::flag("waveAndReloader", false);
/// Config that never stops changing is acted on after this many debounces.
const MOST_DEBOUNCES: u32 = 6;
const SECOND: Duration = Duration::from_secs(1);

pub static RULE: Rule = Rule {
    name: "config-change",
    finds: described(
        "changed ConfigMaps and Secrets of workloads that opted in, and the pods that still have the old content",
    ),
    mode: Mode::Enforce,
    keys: &[DEBOUNCE, MAX_UNAVAILABLE, WAVE_AND_RELOADER],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let involved = |workload: &&Workload| !workload.annotations.is_empty() || recorded(workload).next().is_some();
    let Some(workload) = family.snapshot.workload.as_ref().filter(involved) else { return };
    let Some(fleet) = Fleet::of(family, pass).filter(|_| !pass.exempts(workload.into())) else { return };

    let OptIn { how, uses, ignored } =
        match OptIn::of(workload, &family.snapshot.namespace, pass.settings.flag(WAVE_AND_RELOADER)) {
            Ok(opt_in) => opt_in,
            Err(unreadable) => return report(pass, workload, format!("{unreadable}, so nothing is restarted")),
        };
    match how {
        Some(how) => track(&fleet, pass, how, &uses).unwrap_or_else(|reason| report(pass, workload, reason)),
        // Records that outlived an opt-out would pass for a change when it opts in again.
        None => {
            let patch = Patch { labels: gather(recorded(workload).map(|label| (label.into(), None))), stamp: None };
            write(pass, workload, patch, "it has opted out, so its config is no longer recorded".into());
        }
    }
    if let Some(ignored) = ignored {
        report(pass, workload, ignored);
    }
}

fn recorded(workload: &Workload) -> impl Iterator<Item = &str> {
    workload.meta.labels.iter().map(|(label, _)| &**label).filter(|label| label.starts_with(CONFIG_LABEL_PREFIX))
}

fn report(pass: &mut Pass<'_>, workload: &Workload, reason: String) {
    pass.find(workload.into(), Action::Report, None, reason);
}

fn write(pass: &mut Pass<'_>, workload: &Workload, patch: Patch, reason: String) {
    if !patch.labels.is_empty()
        && let Some(directive) = pass.find(workload.into(), Action::Patch, None, reason)
    {
        directive.patch = Some(patch);
    }
}

/// An object whose digest is not the recorded one.
struct Change<'a> {
    config: &'a Use,
    content: &'a Content,
    /// The time in the object cannot be that of the change: removing a key, or the object, leaves none.
    is_undated: bool,
}

/// The error is the reason for a report.
fn track(fleet: &Fleet<'_>, pass: &mut Pass<'_>, how: How, uses: &[Use]) -> Result<(), String> {
    let workload = fleet.workload;
    let states: Vec<_> = uses.iter().map(|config| pass.config(config, true)).collect();
    let cutoff = replace::cutoff(workload, CONFIG_CUTOFF_LABEL)?;

    let mut patch = Patch::default();
    patch
        .labels
        .extend(recorded(workload).filter(|label| *label != CONFIG_CUTOFF_LABEL).map(|label| (label.into(), None)));
    let (mut changes, mut first_seen, mut shortfall) = (Vec::new(), Vec::new(), None);
    for (config, state) in uses.iter().zip(states) {
        let label = record::label(config);
        patch.labels.remove(&label);
        let content = match state {
            Some(State::Forbidden(error) | State::Unreadable(error)) => {
                return Err(format!("{config} could not be read, so nothing is restarted: {error}"));
            }
            Some(state) if state.shortfall(config).is_some() => {
                shortfall = shortfall.or(state.shortfall(config));
                continue;
            }
            _ => state.and_then(State::content),
        };
        let Some(content) = content else {
            pass.keep(workload.into(), format!("{config} has not been read; only a cluster shows config content"));
            return Ok(());
        };
        match Record::read(workload, &label, content)? {
            Some(record) if record.digest == &*content.digest => continue,
            Some(record) => changes.push(Change { config, content, is_undated: content.keys < record.keys }),
            None => first_seen.push(config.to_string()),
        }
        patch.labels.insert(label, Some(Record::text(content)));
    }

    if changes.is_empty() && !patch.labels.is_empty() {
        let reason = match first_seen.is_empty() {
            true => "it no longer uses some config, which is dropped from its record".into(),
            false => {
                format!("first sight of {}: recorded, and nothing restarted", list(first_seen.iter().map(|it| &**it)))
            }
        };
        write(pass, workload, patch, reason);
    } else if let Some(shortfall) = shortfall {
        return Err(format!("{shortfall}, so nothing is restarted"));
    } else if !changes.is_empty() {
        return act_on(&changes, fleet, pass, how, cutoff, patch);
    } else if let Some(cutoff) = cutoff.filter(|_| !pass.is_restarting()) {
        // Two rules that each took their share would take twice the limit, so a requested restart goes first.
        fleet.replace(pass, cutoff, "when its config changed");
    }
    Ok(())
}

fn act_on(
    changes: &[Change<'_>],
    fleet: &Fleet<'_>,
    pass: &mut Pass<'_>,
    how: How,
    earlier_cutoff: Option<Time>,
    mut patch: Patch,
) -> Result<(), String> {
    let workload = fleet.workload;
    let names: Vec<String> = changes.iter().map(|change| change.config.to_string()).collect();
    let what = format!("{} changed", list(names.iter().map(|name| &**name)));

    let first_noticed = pass.first_seen(&workload.meta.uid);
    let (mut last_noticed, mut cutoff) = (first_noticed, Time::default());
    for change in changes {
        let noticed = pass.first_seen(&format!("{}/{}", workload.meta.uid, change.content.digest));
        last_noticed = last_noticed.max(noticed);
        cutoff = cutoff.max(change.cutoff(fleet, noticed));
    }
    let debounce = pass.settings.wait(DEBOUNCE);
    // Times are cut to the second, so one more makes the wait a full one.
    let quiet = pass.after(last_noticed.plus(SECOND), debounce);
    let at_latest = pass.after(first_noticed.plus(SECOND), debounce.saturating_mul(MOST_DEBOUNCES));
    // A rollout that began before the cutoff would make pods that look outdated themselves.
    let not_passed = Some(cutoff).filter(|cutoff| pass.now() < Some(*cutoff));
    if let Some(due) = quiet.min(at_latest).filter(|_| !pass.skips_waits()).max(not_passed) {
        pass.find(workload.into(), Action::Patch, Some(due), format!("{what}; further changes are being gathered"));
        return Ok(());
    }

    let then = match how {
        _ if fleet.outdated(cutoff).next().is_none() => "no pod is older than that, so nothing is restarted",
        How::Evict => "pods from before that will be evicted",
        How::Rollout if workload.on_delete => {
            return Err(format!("{what}, but its OnDelete strategy would ignore a rollout; opt in with evict instead"));
        }
        How::Rollout => {
            // A rollout or restart that is under way may replace them all.
            if let Some(why) = fleet.busy().or(pass.is_restarting().then_some("a restart is under way")) {
                return Err(format!("{what}; waiting: {why}"));
            }
            patch.stamp = pass.now();
            "its template is stamped to start a rollout"
        }
    };
    let cutoff = cutoff.max(earlier_cutoff.unwrap_or_default());
    patch.labels.insert(CONFIG_CUTOFF_LABEL.into(), Some(cutoff.unix().to_string().into()));
    write(pass, workload, patch, format!("{what}; {then}"));
    Ok(())
}

impl Change<'_> {
    /// Pods created before this time started without the change.
    fn cutoff(&self, fleet: &Fleet<'_>, noticed: Time) -> Time {
        // The seconds in which it may have happened. Our clock can be up to one behind the API server's.
        let (earliest, latest) = match self.content.written.filter(|_| !self.is_undated) {
            Some(written) => (written.min(noticed.plus(SECOND)), written.min(noticed.plus(SECOND))),
            None => (noticed, noticed.plus(SECOND)),
        };
        // A pod from those same seconds is old if it had started up, and so was last written to, before the change.
        // One that was still starting reads the new content. Both versions come from one etcd; where they cannot be
        // compared, the pod is taken as old.
        let version = |text: &str| text.parse::<u64>().ok();
        let change = version(&self.content.resource_version);
        let pods = fleet.pods.iter().map(|(pod, _)| &pod.meta);
        let before =
            pods.filter(|pod| version(&pod.resource_version).zip(change).is_none_or(|(pod, change)| pod < change));
        let created = before.filter_map(|pod| pod.created).filter(|created| *created <= latest);
        created.map(|created| created.plus(SECOND)).fold(earliest, Time::max)
    }
}
