//! The earlier revisions, each compared with the one that fails, and whether a rollout is to blame at all.

use std::{cmp::Reverse, time::Duration};

use super::{
    Cause, Inquiry,
    change::{self, Fit},
};
use crate::{
    family::{
        Revision,
        kinds::Rollout,
        proof::{self, Proof},
    },
    model::{
        Pod, Source, Symptom, Workload,
        template::{Difference, Stamp, differences},
    },
    protocol::{Change, Code},
    text::list,
    time::Time,
};

/// Only so many revisions have their templates and their config looked up.
const MOST_COMPARED: usize = 5;
/// Trouble that begins later than this after a rollout is not its doing. Memory and disks can take longer to fill.
const SOON: Duration = Duration::from_secs(15 * 60);
const SOON_TO_FILL: Duration = Duration::from_secs(24 * 3600);
/// From so many restarts on, the kubelet's back-off has stopped growing and is this long.
const LONG_LOOP: (u32, u64) = (7, 300);
/// What a program prints when something else is down.
const OUTAGE_WORDS: [&str; 6] =
    ["connection refused", "no such host", "timed out", "timeout", "unreachable", "bad address"];

pub struct History<'a> {
    /// Those that are most likely to work come first. None has the same template as the workload.
    pub earlier: Vec<Earlier<'a>>,
    /// One that differs only by a stamp. It is one that serves, if any does.
    pub twin: Option<&'a Revision<'a>>,
    /// Whether the stamp that parts it from the twin stands for a change of config.
    pub is_stamped_for_config: bool,
    /// When the template, stamps aside, was rolled out.
    pub began: Option<Time>,
    /// It was no earlier than this, although after a rollback only its pods show when, and those may be younger.
    pub began_after: Option<Time>,
    /// Whether the rollout has finished, so that the template has worked.
    pub has_served: bool,
    pub is_rollouts_doing: bool,
    /// Whether all revisions are known.
    pub is_whole: bool,
}

pub struct Earlier<'a> {
    pub revision: &'a Revision<'a>,
    /// From it to the workload's template, the best fit first. `None` if either template was not read.
    pub changes: Option<Vec<(Fit, Difference)>>,
    /// Why it would not work either. It completes "revision 1 ...".
    pub fault: Option<String>,
    /// Whether the workload's status shows that it was rolled out in full.
    was_complete: bool,
    /// Whether the next revision came so soon that it may have been a try at mending this one.
    was_brief: bool,
}

impl Earlier<'_> {
    /// Whether it may have had the fault already.
    pub fn is_doubtful(&self) -> bool {
        self.revision.available() == 0 && !self.was_complete && self.was_brief && self.fit() < Fit::Named
    }

    /// That of the change which fits the cause best.
    pub fn fit(&self) -> Fit {
        self.changes.as_ref().and_then(|changes| changes.first()).map_or(Fit::Possible, |(fit, _)| *fit)
    }
}

impl<'a> History<'a> {
    /// `printed` is what the failing program has printed.
    pub fn of(inquiry: &mut Inquiry<'a, '_, '_>, cause: &Cause<'_>, printed: &str) -> Self {
        let (health, workload) = (inquiry.health, inquiry.workload);
        let has_no_history = workload.is_untouched || workload.job.is_some();
        let is_whole =
            workload.kind.uses_replica_sets() || has_no_history || inquiry.pass.ask_for_revisions(&workload.meta);
        let is_held_half_way = health.rollout != Rollout::Complete && !health.old.is_empty();
        let mut history = Self {
            earlier: Vec::new(),
            twin: None,
            is_stamped_for_config: false,
            began: health.rolled_out_at(),
            began_after: None,
            has_served: !health.is_under_way() && !is_held_half_way,
            is_rollouts_doing: false,
            is_whole,
        };
        let (mut twins, all) = (Vec::new(), health.family.revisions());
        // Every one is asked about before any is chosen, so that the plan's reads do not depend on the answers.
        for revision in candidates(inquiry) {
            let templates = inquiry.template_of(revision).zip(inquiry.template());
            let found = templates.map(|(old, new)| differences(old, new, inquiry.snapshot.extras.values));
            let fault =
                fault(inquiry, revision).or_else(|| was_withdrawn(revision, all).then(|| "was rolled back".into()));
            if let Some(found) = found.as_ref().filter(|found| found.iter().all(|it| Stamp::of(it).is_some())) {
                twins.push((revision, found.iter().any(|it| Stamp::of(it) == Some(Stamp::Config))));
                continue;
            }
            let changes = found.map(|found| change::ranked(found, cause, printed, templates));
            let (was_complete, was_brief) = (was_complete(workload, revision), was_brief(revision, all));
            history.earlier.push(Earlier { revision, changes, fault, was_complete, was_brief });
        }
        // A DaemonSet may have been off all nodes on purpose for a while, so only its last change is asked about.
        if cause.code == Code::MatchesNoNode {
            history.earlier.truncate(1);
            history.earlier.retain(|earlier| earlier.fit() == Fit::Likely);
        }
        if let Some((twin, is_for_config)) = twins.first() {
            (history.twin, history.is_stamped_for_config) = (Some(*twin), *is_for_config);
            let last_change = history.earlier.iter().filter_map(|earlier| earlier.revision.number).max();
            let since_then = twins.iter().filter(|(twin, _)| twin.number > last_change);
            history.began = since_then.filter_map(|(twin, _)| twin.created).chain(history.began).min();
        }
        let latest_made = all.iter().filter_map(|revision| revision.created).max();
        history.began_after = history.began.map(|began| began.min(latest_made.unwrap_or(began)));
        history.is_rollouts_doing = history.blames_rollout(inquiry, cause, printed);
        history
    }

    fn blames_rollout(&self, inquiry: &Inquiry<'_, '_, '_>, cause: &Cause<'_>, printed: &str) -> bool {
        let health = inquiry.health;
        if self.twin.is_some_and(|twin| twin.available() > 0) {
            return false;
        }
        let is_unfinished = !self.has_served;
        if (is_unfinished && self.twin.is_none()) || cause.code == Code::MatchesNoNode {
            return true;
        }
        let fills_up = matches!(cause.code, Code::OutOfMemory | Code::PodsKeepDying);
        let settle = proof::SETTLE_UNWATCHED;
        let is_proven = |pod: &&Pod| proof::proof(pod, inquiry.workload, settle, inquiry.snapshot) == Proof::Proven;
        if !fills_up && health.new.iter().any(is_proven) {
            return false;
        }
        let of_pods = health.new.iter().filter_map(|pod| onset(pod));
        let Some((onset, began)) = of_pods.chain(cause.since).min().zip(self.began) else { return false };
        // The template has served in full, so a program that cannot reach another has more likely lost that one. That
        // is not so if it was given other settings, and failed at once.
        let printed = printed.to_lowercase();
        let is_setting = |it: &Difference| [".env", ".args"].iter().any(|field| it.path.contains(field));
        let mut changes = self.earlier.iter().take(1).flat_map(|earlier| earlier.changes.iter().flatten());
        let is_explained =
            changes.any(|(fit, it)| *fit == Fit::Named || (is_setting(it) && onset.since(began) <= settle));
        if !is_unfinished && !is_explained && OUTAGE_WORDS.iter().any(|words| printed.contains(words)) {
            return false;
        }
        onset.since(began) <= if fills_up { SOON_TO_FILL } else { SOON }
    }

    /// The revision that could work and lacks the change at fault. One that serves is best, and then one that has.
    pub fn best(&self) -> Option<&Earlier<'a>> {
        self.usable()
            .min_by_key(|it| (it.revision.available() == 0, !it.was_complete, it.is_doubtful(), Reverse(it.fit())))
    }

    pub fn usable(&self) -> impl Iterator<Item = &Earlier<'a>> {
        self.earlier.iter().filter(|it| self.is_rollouts_doing && it.fault.is_none() && it.fit() > Fit::None)
    }

    /// The revision that the template is shown against.
    pub fn baseline(&self) -> Option<&Earlier<'a>> {
        self.best().or(self.earlier.first().filter(|_| self.is_rollouts_doing))
    }

    pub fn change(&self, inquiry: &Inquiry<'_, '_, '_>) -> Change {
        if let Some(Earlier { revision, changes, fault, .. }) = self.baseline() {
            let differences = changes.iter().flatten().map(|(_, difference)| difference);
            return Change {
                from: Some(revision.short_title()),
                works: revision.available() > 0 && fault.is_none(),
                fields: change::described(differences, inquiry),
                other: Vec::new(),
            };
        }
        let unchanged = match (self.twin, self.began) {
            (Some(twin), _) => {
                Some(format!("nothing in its template: it is {} with a restart's stamp", twin.short_title()))
            }
            (None, Some(began)) if !self.earlier.is_empty() => {
                Some(format!("nothing in its template since it was rolled out {}", inquiry.when(began)))
            }
            _ => None,
        };
        Change { other: Vec::from_iter(unchanged), ..Change::default() }
    }

    /// Whether going back would bring back the config as well: a chart has rolled the pods for a change of its own.
    pub fn restores_config(&self, inquiry: &Inquiry<'_, '_, '_>) -> bool {
        let is_whole_release = match inquiry.workload.source.as_deref() {
            Some(Source::Helm { is_edited, .. }) => !is_edited,
            Some(Source::ArgoCd { .. } | Source::Flux { .. }) => true,
            Some(Source::Operator { .. }) | None => false,
        };
        let mut changes = self.best().into_iter().flat_map(|best| best.changes.iter().flatten());
        is_whole_release && changes.any(|(_, difference)| change::is_checksum(difference))
    }
}

fn candidates<'a>(inquiry: &Inquiry<'a, '_, '_>) -> Vec<&'a Revision<'a>> {
    let workload = inquiry.workload;
    let revisions = inquiry.health.family.revisions();
    let mut earlier: Vec<_> = revisions.iter().filter(|it| it.can_be_restored(workload)).collect();
    earlier.sort_by_key(|it| Reverse((it.available(), it.total() > 0, was_complete(workload, it))));
    earlier.truncate(MOST_COMPARED);
    earlier
}

/// A StatefulSet's status names the last such revision. Under OnDelete it does not follow that.
fn was_complete(workload: &Workload, revision: &Revision<'_>) -> bool {
    !workload.on_delete && workload.revisions.as_ref().is_some_and(|revisions| *revisions.current == *revision.name)
}

/// Whether someone went from it back to an older template, and none of its pods is left to show that it works.
fn was_withdrawn(revision: &Revision<'_>, all: &[Revision<'_>]) -> bool {
    let is_older = |next: &Revision<'_>| next.created.zip(revision.created).is_some_and(|(next, own)| next < own);
    revision.available() == 0 && next_after(revision, all).is_some_and(is_older)
}

fn was_brief(revision: &Revision<'_>, all: &[Revision<'_>]) -> bool {
    let replaced = next_after(revision, all).and_then(|next| rolled_out_at(next, all));
    replaced.zip(revision.created).is_some_and(|(replaced, made)| replaced.since(made) < SOON)
}

pub fn next_after<'r, 'a>(revision: &Revision<'_>, all: &'r [Revision<'a>]) -> Option<&'r Revision<'a>> {
    all.iter().filter(|other| other.number > revision.number).min_by_key(|other| other.number)
}

/// A rollback renumbers an old revision, so then only its pods show when it began again.
pub fn rolled_out_at(revision: &Revision<'_>, all: &[Revision<'_>]) -> Option<Time> {
    let is_reused = all.iter().any(|other| other.number < revision.number && other.created > revision.created);
    let first_pod = || revision.pods.iter().filter_map(|(pod, _)| pod.meta.created).min();
    if is_reused { first_pod() } else { revision.created.or_else(first_pod) }
}

/// When a pod's trouble began, as early as its restarts suggest.
pub fn onset(pod: &Pod) -> Option<Time> {
    let since = pod.recent_crash.as_ref().map_or(pod.unready_since(), |it| it.looping_since.or(Some(it.started)))?;
    let (restarts, back_off) = LONG_LOOP;
    let of_loop = pod.culprit().filter(|culprit| culprit.restarts >= restarts).and_then(|culprit| {
        let exit = culprit.exit.as_ref()?;
        let round = back_off.saturating_add(exit.lasted.unwrap_or_default().min(back_off));
        Some(Time::from_unix(exit.at?.unix().saturating_sub_unsigned(round.saturating_mul(culprit.restarts.into()))))
    });
    Some(since.min(of_loop.unwrap_or(since))).max(pod.meta.created)
}

fn fault(inquiry: &mut Inquiry<'_, '_, '_>, revision: &Revision<'_>) -> Option<String> {
    let missing = revision.uses.iter().filter(|config| inquiry.pass.is_missing(config));
    let missing: Vec<String> = missing.map(ToString::to_string).collect();
    if !missing.is_empty() {
        return Some(format!("requires {}, which is gone", list(missing.iter().map(String::as_str))));
    }
    // A full cluster or a lost node is no fault of a revision that serves.
    let is_failing = |pod: &&Pod| !pod.ready && (pod.symptom() < Symptom::Unschedulable || revision.available() == 0);
    let failing = revision.live().map(|(pod, _)| pod).filter(is_failing);
    let pod = failing.min_by_key(|pod| (pod.symptom(), &pod.meta.name))?;
    let trouble = pod.trouble.as_ref().map(|trouble| format!(" ({})", crate::text::clip(trouble, 160)));
    Some(format!("has failing pods too{}", trouble.unwrap_or_default()))
}
