//! A ConfigMap or Secret that was written since the pods that work were started. kubectl's undo leaves that as it is.

use std::{collections::BTreeSet, time::Duration};

use super::{
    Cause, Inquiry,
    change::{Fit, is_checksum},
    history::{History, onset},
    way_back,
};
use crate::{
    config::{Mark, Marks},
    model::{Source, Use, Workload, uses_in},
    pass::Pass,
    protocol::{Code, ConfigState, Fix, FixKind},
    restart,
    text::list,
    time::Time,
};

/// Config that is applied together with a workload is written within this time of it.
const TOGETHER: Duration = Duration::from_secs(5);
/// Only so many of a workload's objects are looked up.
const MOST_ASKED: usize = 20;

pub struct Writes {
    /// `ConfigMap app, Secret db`.
    names: String,
    pub facts: Vec<String>,
    /// Whether nothing in the template explains the failure as well.
    pub are_to_blame: bool,
    /// Whether revkeeper replaces the pods once the config is corrected.
    is_tracked: bool,
    /// The command that undoes them, where Helm has made them.
    rollback: Option<Vec<String>>,
}

pub fn suspects(inquiry: &mut Inquiry<'_, '_, '_>, cause: &Cause<'_>, history: &History<'_>) -> Option<Writes> {
    let marks = Marks::read(&inquiry.workload.meta.labels).unwrap_or_default();
    let written = written_since_it_worked(inquiry, cause, history);
    if let Some(writes) = of_own_restart(inquiry, &marks, history) {
        return Some(writes);
    }
    let is_tracked = marks.outdated_before.is_some();
    if written.is_empty() {
        let ids = Vec::from_iter(marks.changed.keys().map(|id| &**id));
        let all = Vec::from_iter(inquiry.workload.uses.iter().map(ToString::to_string));
        let names = match &all[..] {
            [_, ..] if ids.is_empty() => list(all.iter().map(String::as_str)),
            _ => config_names(inquiry.workload, inquiry.pass, &ids),
        };
        let facts = vec![format!("its config ({names}), for which this rollout was started")];
        return history.is_stamped_for_config.then_some(Writes {
            names,
            facts,
            are_to_blame: true,
            is_tracked,
            rollback: None,
        });
    }
    let rollback = written.iter().rev().find_map(|(_, at)| way_back::of_config(inquiry, *at));
    let changes = history.baseline().and_then(|baseline| baseline.changes.as_deref());
    let explains = |(fit, difference): &(Fit, _)| *fit >= Fit::Possible && !is_checksum(difference);
    let names: Vec<String> = written.iter().map(|(config, _)| config.to_string()).collect();
    let fact = |(config, at): &(&Use, Time)| {
        format!("{config} was written {}, after the pods that worked had started", inquiry.when(*at))
    };
    Some(Writes {
        names: list(names.iter().map(String::as_str)),
        facts: written.iter().take(3).map(fact).collect(),
        are_to_blame: history.has_served
            || !history.is_rollouts_doing
            || changes.is_some_and(|changes| !changes.iter().any(explains)),
        is_tracked,
        rollback,
    })
}

/// revkeeper has replaced a pod for a change, and its labels say that the replacement has failed.
fn of_own_restart(inquiry: &Inquiry<'_, '_, '_>, marks: &Marks, history: &History<'_>) -> Option<Writes> {
    let health = inquiry.health;
    // A StatefulSet whose pods all fail looks like one in a rollout.
    let has_older_template = history.began_after.is_some_and(|began| Some(began) < marks.stage.recorded);
    let has_failed = marks.stage.has_failed && (marks.stage.is_stamped || !health.is_under_way() || has_older_template);
    let has_pods_left = health.new.iter().chain(&health.old).any(|pod| marks.of(pod) == Mark::Outdated);
    if !has_failed || !(has_pods_left || health.new.iter().all(|pod| !pod.ready)) {
        return None;
    }
    let names = config_names(inquiry.workload, inquiry.pass, &Vec::from_iter(marks.changed.keys().map(|id| &**id)));
    let facts = vec![format!("new pods have failed since {names} changed at {}", marks.changed.values().max()?)];
    Some(Writes { names, facts, are_to_blame: true, is_tracked: true, rollback: None })
}

/// The latest first.
fn written_since_it_worked<'a>(
    inquiry: &mut Inquiry<'a, '_, '_>,
    cause: &Cause<'_>,
    history: &History<'_>,
) -> Vec<(&'a Use, Time)> {
    let health = inquiry.health;
    let working = health.new.iter().chain(&health.old).filter(|pod| pod.ready && pod.recent_crash.is_none());
    let worked =
        working.filter_map(|pod| pod.meta.created).max().or(history.began_after.map(|began| began.plus(TOGETHER)));
    // A write that came after the trouble had begun is an attempt to mend it.
    let failing_since = cause.pod.and_then(onset).map(|onset| onset.plus(TOGETHER));
    let earlier_template = history.baseline().and_then(|baseline| inquiry.template_of(baseline.revision));
    let earlier_uses = earlier_template.map(uses_in);

    let mut written = Vec::new();
    for config in inquiry.workload.uses.iter().take(MOST_ASKED) {
        let state = inquiry.pass.config(config, false);
        if matches!(state, Some(ConfigState::Forbidden(_) | ConfigState::Unreadable(_))) {
            inquiry.unread.insert(config.kind.as_plural_noun());
        }
        let is_same = |it: &Use| (it.kind, &it.name) == (config.kind, &config.name);
        let was_used = earlier_uses.as_ref().is_none_or(|uses| uses.iter().any(is_same));
        let Some(at) = state.and_then(ConfigState::written) else { continue };
        if was_used && worked.is_some_and(|worked| at > worked) && failing_since.is_none_or(|since| at <= since) {
            written.push((config, at));
        }
    }
    written.sort_by_key(|(_, at)| std::cmp::Reverse(*at));
    written
}

impl Writes {
    /// For writes that are to blame.
    pub fn advise(&self, inquiry: &Inquiry<'_, '_, '_>, cause: &mut Cause<'_>) {
        // The cause of a missing key has a more exact fix.
        if cause.code != Code::MissingKey {
            let follow = if self.is_tracked { ", and the pods follow" } else { ", or put back what it held" };
            cause.fixes.insert(0, Fix::mend(format!("{}{follow}", restart::correction(&self.names))));
            cause.shared = Some(format!("{} in {} has changed", self.names, inquiry.snapshot.namespace));
        }
    }

    /// What they add to the way back that the template alone leads to, if there is one.
    pub fn way_back(self, inquiry: &Inquiry<'_, '_, '_>, given: &[Fix]) -> Option<Fix> {
        let names = self.names;
        let if_at_fault = |then: &str| Fix::note(format!("if the change of {names} is at fault, {then}"));
        let has_way_back = given.iter().any(|fix| fix.kind == FixKind::WayBack);
        match (self.rollback, inquiry.workload.source.as_deref()) {
            (Some(rollback), _) if given.iter().any(|fix| fix.commands.contains(&rollback)) => None,
            (Some(rollback), _) if has_way_back => Some(if_at_fault("this also puts that back").by(rollback)),
            (Some(rollback), _) => {
                Some(Fix::new(FixKind::WayBack, format!("go back to before Helm changed {names}")).by(rollback))
            }
            (None, _) if self.are_to_blame => None,
            (None, None | Some(Source::Operator { .. })) => Some(if_at_fault("a rollback does not undo it")),
            (None, Some(_)) => Some(if_at_fault("going back undoes it only if it came with the manifests")),
        }
    }
}

/// The objects with these IDs, as far as its template and its opt-in name them.
pub fn config_names(workload: &Workload, pass: &Pass<'_>, ids: &[&str]) -> String {
    let uses = workload.uses.iter().chain(pass.plan().reads().map(|read| &read.of));
    let names: BTreeSet<String> = uses.filter(|it| ids.contains(&&*it.id())).map(ToString::to_string).collect();
    if names.is_empty() { "its config".into() } else { list(names.iter().map(String::as_str)) }
}
