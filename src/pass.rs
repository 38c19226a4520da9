//! Running the cleanup rules over a family.
//!
//! A rule says what it found and when it is due. What holds for all rules is applied here, once: modes, waits, the
//! keep label, and that terminating objects are never written to.

use std::time::Duration;

use crate::{
    config::{Read, State, Use},
    family::{Family, Member, Set},
    model::{KEEP_LABEL, Text},
    plan::{Action, Directive, Kept, Plan, Progress},
    rules::{self, Check},
    settings::{Mode, RuleSettings, Settings},
    snapshot::{SCHEMA, Sight, Snapshot},
    standing::Standing,
    time::Time,
    tracking::Tracking,
};

/// The plan for one snapshot.
pub fn plan(snapshot: &Snapshot, settings: &Settings) -> Plan {
    let mut plan = Plan { schema: SCHEMA, ..Plan::default() };
    if settings.excludes(&snapshot.namespace) {
        return plan;
    }
    let family = Family::of(snapshot);
    let unreadable = snapshot.unreadable();
    if unreadable.is_some() {
        plan.tracking.clone_from(&snapshot.tracking);
    }
    if let (Some(reason), Some(workload)) = (&unreadable, &snapshot.workload) {
        plan.kept.push(Kept { rule: None, reason: reason.clone(), target: family.target(workload.into()) });
        return plan;
    }
    let unknown_sets = family.with(Standing::Unknown).map(|set| (set.member(), &set.judgement));
    // No cleanup rule removes a StatefulSet's or DaemonSet's pod, so an unknown revision is not why one stays.
    let unknown_pods = family.loose_with(Standing::Unknown).filter(|(pod, _)| pod.meta.direct_workload().is_none());
    let unknown_pods = unknown_pods.map(|(pod, judgement)| (pod.into(), judgement));
    for (member, judgement) in unknown_sets.chain(unknown_pods) {
        plan.kept.push(Kept { rule: None, reason: judgement.why.clone(), target: family.target(member) });
    }
    if unreadable.is_some() {
        return plan;
    }
    let mut restarting = false;
    for rule in rules::ALL {
        let settings = settings.of(rule);
        if let Check::Cleanup(check) = rule.check
            && settings.mode() != Mode::Off
        {
            let mut pass = Pass { rule: rule.name.into(), settings, family: &family, plan: &mut plan, restarting };
            check(&family, &mut pass);
            restarting = pass.restarting;
        }
    }
    plan
}

/// When a finding may be acted on. `None` is at once.
pub type Due = Option<Time>;

/// One rule's turn.
pub struct Pass<'a> {
    rule: Text,
    pub settings: RuleSettings<'a>,
    family: &'a Family<'a>,
    plan: &'a mut Plan,
    restarting: bool,
}

impl<'a> Pass<'a> {
    /// `None` for a stored object in admission, where there is no clock and waits are taken as over.
    pub fn now(&self) -> Option<Time> {
        Some(self.family.snapshot.now).filter(|_| self.family.snapshot.sight != Sight::Lineage)
    }

    /// A wait that counts from a time the object carries. A zero wait is over even if clocks disagree.
    pub fn after(&self, start: Time, wait: Duration) -> Due {
        Some(start.plus(wait)).filter(|due| !wait.is_zero() && self.now().is_some_and(|now| now < *due))
    }

    /// A wait that counts from when the caller first saw `state`.
    pub fn after_first_sight(&mut self, state: &str, wait: Duration) -> Due {
        let start = self.first_seen(state);
        self.after(start, wait).filter(|_| !self.skips_waits())
    }

    /// When the caller first saw `state`, which holds now.
    pub fn first_seen(&mut self, state: &str) -> Time {
        self.plan.marks.push(format!("{}/{state}", self.rule).into());
        self.seen_since(state)
    }

    /// The same, without asking the caller to remember it.
    pub fn seen_since(&self, state: &str) -> Time {
        let snapshot = self.family.snapshot;
        snapshot.first_seen.get(&*format!("{}/{state}", self.rule)).copied().unwrap_or(snapshot.now)
    }

    /// The states that this rule marked in the last plan, and when each was first seen.
    pub fn earlier_marks(&self) -> Vec<(&'a str, Time)> {
        let own = |(mark, seen): (&'a Text, &Time)| Some((mark.strip_prefix(&*self.rule)?.strip_prefix('/')?, *seen));
        self.family.snapshot.first_seen.iter().filter_map(own).collect()
    }

    pub fn skips_waits(&self) -> bool {
        self.family.snapshot.no_wait
    }

    /// Has the caller return `tracking` in the next snapshot.
    pub fn remember(&mut self, tracking: Option<Tracking>) {
        self.plan.tracking = tracking;
    }

    /// Asks to be told about a ConfigMap or Secret, and returns what the snapshot says of it already.
    pub fn config(&mut self, of: &Use, content: bool) -> Option<&'a State> {
        let id = of.id();
        match self.plan.reads.iter_mut().find(|read| read.of.id() == id) {
            Some(read) => read.content |= content,
            None => self.plan.reads.push(Read { of: of.clone(), content }),
        }
        self.family.snapshot.config.get(&id)
    }

    pub fn restarting(&mut self, progress: Progress) {
        self.restarting = self.settings.mode() == Mode::Enforce
            && progress.outdated > 0
            && !progress.refused
            && progress.cutoff <= self.family.snapshot.now;
        self.plan.restart = Some(progress);
    }

    /// Whether a requested restart is evicting this workload's pods.
    pub fn is_restarting(&self) -> bool {
        self.restarting
    }

    pub fn look_again(&mut self, time: Time) {
        self.plan.look_again = Some(self.plan.look_again.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether the keep label covers `member`, noting so if it does.
    pub fn exempts(&mut self, member: Member<'_>) -> bool {
        if member.exempt {
            let holder = if member.meta.kept { "it" } else { "its owner" };
            self.keep(member, format!("{holder} has the label {KEEP_LABEL}"));
        }
        member.exempt
    }

    /// Whether the keep label, on it or on one of its pods, stops `set` from being deleted.
    pub fn protects(&mut self, set: &Set<'_>) -> bool {
        if !set.exempt && set.has_kept_pod() {
            self.keep(set.member(), format!("one of its pods has the label {KEEP_LABEL}"));
            return true;
        }
        self.exempts(set.member())
    }

    /// Notes why the rule leaves `member` alone.
    pub fn keep(&mut self, member: Member<'_>, reason: String) {
        self.plan.kept.push(Kept { rule: Some(self.rule.clone()), reason, target: self.family.target(member) });
    }

    /// Records a finding, as a report while it is not due or the rule is not enforced.
    /// Returns the directive if it writes.
    pub fn find(&mut self, member: Member<'_>, wanted: Action, due: Due, reason: String) -> Option<&mut Directive> {
        if (wanted.writes() && member.meta.is_terminating()) || self.exempts(member) {
            return None;
        }
        if let Some(due) = due {
            self.look_again(due);
        }
        let action = if due.is_none() && self.settings.mode() == Mode::Enforce { wanted } else { Action::Report };
        self.plan.directives.push(Directive {
            rule: self.rule.clone(),
            action,
            reason,
            target: self.family.target(member),
            pending: Some(wanted).filter(|wanted| *wanted != action),
            not_before: due,
            drain: None,
            patch: None,
        });
        self.plan.directives.last_mut().filter(|_| action.writes())
    }
}
