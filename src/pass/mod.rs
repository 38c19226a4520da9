//! What a rule is given besides the family: its settings, a place for its findings, and ways to ask and to remember.
//!
//! A rule says what it found and when it is due. What holds for all rules is applied here, once: modes, waits, the
//! keep label, and that terminating objects are never written to.

mod admission;
mod finding;

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use self::{
    admission::{Case, Change, Scaled},
    finding::{Due, Finding},
};
use crate::{
    family::{Family, Member},
    model::{Meta, Use, is_object_name},
    protocol::{
        Action, ConfigState, Consumer, Coverage, Directive, Effect, Kept, Lookup, Matches, Observed, Pattern, Plan,
        Premise, Query, Read, SCHEMA, Snapshot, Timer, Tracking, Turn, Write,
    },
    settings::{Mode, Rule, RuleSettings, Settings},
    text::{Text, short_hash},
    time::Time,
};

/// One run of the rules over a family, which builds up its plan.
pub struct Pass<'a> {
    /// The rule that is running, and its settings.
    pub rule: &'static Rule,
    pub settings: RuleSettings<'a>,
    all_settings: &'a Settings,
    family: &'a Family<'a>,
    plan: Plan,
    /// In an excluded namespace nothing is written, and no config is read.
    is_excluded: bool,
    has_plain_names: OnceCell<bool>,
    /// Where each read is among the plan's queries, by its ID.
    read_places: BTreeMap<Text, usize>,
    lookups: BTreeSet<Lookup>,
}

impl<'a> Pass<'a> {
    pub fn new(family: &'a Family<'a>, settings: &'a Settings, rule: &'static Rule) -> Self {
        Self {
            rule,
            settings: settings.for_family(rule, family.snapshot),
            all_settings: settings,
            family,
            plan: Plan { schema: SCHEMA, ..Plan::default() },
            is_excluded: settings.excludes(&family.snapshot.namespace),
            has_plain_names: OnceCell::new(),
            read_places: BTreeMap::new(),
            lookups: BTreeSet::new(),
        }
    }

    pub fn into_plan(mut self) -> Plan {
        self.plan.queries.extend(self.lookups.into_iter().map(Query::Lookup));
        self.plan
    }

    /// What is recorded from now on is this rule's.
    pub fn set_rule(&mut self, rule: &'static Rule) {
        (self.rule, self.settings) = (rule, self.settings_of(rule));
    }

    pub fn is_enforced(&self) -> bool {
        !self.is_excluded && self.settings.mode() == Mode::Enforce
    }

    /// The same for any rule.
    pub fn enforces(&self, rule: &'static Rule) -> bool {
        !self.is_excluded && self.settings_of(rule).mode() == Mode::Enforce
    }

    pub fn settings_of(&self, rule: &'static Rule) -> RuleSettings<'a> {
        self.all_settings.for_family(rule, self.family.snapshot)
    }

    /// Whether the rule's writes are going to be made. A sidecar can be told to only report, whatever the settings say.
    pub fn is_carried_out(&self) -> bool {
        let snapshot = self.family.snapshot;
        self.is_enforced() && (snapshot.facts.turn.is_some() || snapshot.observed == Observed::Once)
    }

    /// `None` for a stored object in admission, where there is no clock and waits are taken as over.
    pub fn now(&self) -> Option<Time> {
        let snapshot = self.family.snapshot;
        if snapshot.coverage == Coverage::Lineage { None } else { Some(snapshot.now) }
    }

    /// A wait that counts from a time the object carries. A zero wait is over even if clocks disagree.
    pub fn after(&self, start: Time, wait: Duration) -> Due {
        let due = start.plus(wait);
        if wait.is_zero() || self.now()? >= due { None } else { Some(due) }
    }

    /// A wait that counts from when the object with this UID was first observed in the state that it is in now.
    /// It starts again when `detail` changes.
    pub fn after_first_observed(&mut self, object: &str, detail: &str, wait: Duration) -> Due {
        let start = self.first_observed(object, detail);
        self.after(start, wait)
    }

    /// The start of such a wait.
    pub fn first_observed(&mut self, object: &str, detail: &str) -> Time {
        self.remember_timer(object, detail, true)
    }

    /// Like [`Self::first_observed`], for a time that is evidence, and that `sweep --no-wait` therefore leaves as it is.
    pub fn keep_timer(&mut self, object: &str, detail: &str) -> Time {
        self.remember_timer(object, detail, false)
    }

    /// A timer that a plan does not keep is forgotten.
    fn remember_timer(&mut self, object: &str, detail: &str, is_wait: bool) -> Time {
        let since = self.timer_start(object, detail);
        let timer = Timer { rule: self.rule.name.into(), object: object.into(), detail: detail.into(), since, is_wait };
        self.plan.memory.timers.insert(timer);
        since
    }

    /// When a timer started, or now if it is not running.
    pub fn timer_start(&self, object: &str, detail: &str) -> Time {
        let snapshot = self.family.snapshot;
        snapshot.memory.timer_start(self.rule.name, object, detail).unwrap_or(snapshot.now)
    }

    pub fn remember_config(&mut self, tracking: Option<Tracking>) {
        self.plan.memory.config = tracking;
    }

    /// Asks to be told about a ConfigMap or Secret, and returns what the snapshot says of it already.
    pub fn config(&mut self, of: &Use, content: bool) -> Option<&'a ConfigState> {
        if self.is_excluded {
            return None;
        }
        let id = of.id();
        let place = *self.read_places.entry(id.clone()).or_insert(self.plan.queries.len());
        match self.plan.queries.get_mut(place) {
            Some(Query::Config(read)) => read.content |= content,
            _ => self.plan.queries.push(Query::Config(Read { of: of.clone(), content })),
        }
        self.family.snapshot.facts.config.get(&id)
    }

    /// Asks whether a ConfigMap or Secret exists, and returns whether it is known not to.
    pub fn is_missing(&mut self, of: &Use) -> bool {
        matches!(self.config(of, false), Some(ConfigState::Missing(_)))
    }

    /// Asks for the workload's ControllerRevisions, and returns whether [`Family::revisions`] has them.
    pub fn ask_for_revisions(&mut self, of: &Meta) -> bool {
        self.lookups.insert(Lookup::Revisions);
        self.family.snapshot.facts.found.revisions.contains_key(&of.uid)
    }

    /// Asks whether a node is ready, and returns the answer if there is one.
    pub fn node_is_ready(&mut self, name: &Text) -> Option<bool> {
        self.lookups.insert(Lookup::Node { name: name.clone() });
        self.family.snapshot.facts.found.nodes.get(name).copied()
    }

    /// Asks for something whose answer the next snapshot has in [`Facts::found`].
    pub fn look_up(&mut self, lookup: Lookup) {
        self.lookups.insert(lookup);
    }

    /// Asks which objects a pattern matches, and returns the answer if there is one.
    pub fn matches(&mut self, pattern: Pattern) -> Option<&'a Matches> {
        let answer = self.family.snapshot.facts.matches.iter().find(|(asked, _)| *asked == pattern);
        self.plan.queries.push(Query::Pattern(pattern));
        answer.map(|(_, matches)| matches)
    }

    /// Asks for a turn, unless another rule has.
    pub fn claim(&mut self, turn: Turn) {
        if self.plan.turn().is_none() {
            self.plan.queries.push(Query::Turn(turn));
        }
    }

    pub fn tell_peers(&mut self, consumer: Consumer) {
        self.plan.queries.push(Query::Peers(consumer));
    }

    pub fn blocked_since(&mut self, time: Time) {
        self.plan.blocked_since = Some(self.plan.blocked_since.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether its names can go into a command that someone will paste. Only those in an edited dump cannot.
    pub fn has_plain_names(&self) -> bool {
        let snapshot = self.family.snapshot;
        *self.has_plain_names.get_or_init(|| {
            let containers = snapshot.pods.iter().filter_map(|pod| Some(&pod.culprit()?.name));
            let places = snapshot.pods.iter().filter_map(|pod| pod.node.as_ref()).chain([&snapshot.namespace]);
            snapshot
                .members()
                .map(|(_, meta)| &meta.name)
                .chain(containers)
                .chain(places)
                .all(|name| is_object_name(name))
        })
    }

    /// What the rules before this one have found.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn look_again(&mut self, time: Time) {
        self.plan.look_again = Some(self.plan.look_again.map_or(time, |earlier| earlier.min(time)));
    }

    /// Notes why the rule leaves `member` alone.
    pub fn keep(&mut self, member: Member<'_>, reason: String) {
        self.plan.kept.push(Kept { rule: Some(self.rule.name.into()), reason, target: self.family.target(member) });
    }

    /// Notes why no rule looks at `member`.
    pub fn keep_as_unknown(&mut self, member: Member<'_>, reason: String) {
        self.plan.kept.push(Kept { rule: None, reason, target: self.family.target(member) });
    }

    /// Records a finding, and orders its write if nothing stands in the way.
    pub fn add(&mut self, finding: Finding<'_>) {
        // A second request to remove it would only use up a disruption budget.
        if finding.write.is_some() && finding.subject.meta.is_terminating() {
            return;
        }
        match finding.subject.keep_label_reason() {
            Some(reason) => self.keep(finding.subject, reason),
            None => self.record(finding, self.is_enforced()),
        }
    }

    /// For the end of a surge, which neither a rule's mode nor the keep label may leave half done.
    pub fn add_whatever_the_mode(&mut self, finding: Finding<'_>) {
        self.record(finding, true);
    }

    fn record(&mut self, finding: Finding<'_>, is_enforced: bool) {
        let Finding { subject, mut cause, due, mut write, mut rests_on, fix, diagnosis, severity, topic } = finding;
        // The sidecar's permissions come from the declarations, so it would be refused such a write.
        if let Some(undeclared) = write.take_if(|write| !self.rule.writes.contains(&write.kind())) {
            cause = format!("{cause}; the rule does not declare the write {:?}", undeclared.kind());
        }
        let is_due_eviction = write == Some(Write::EvictPod) && due.is_none();
        let obstacle = if is_due_eviction { self.budget_against(subject.meta) } else { None };
        let effect = match (due, write) {
            (Some(until), write) => {
                self.look_again(until);
                Effect::Waiting { until, then: write.as_ref().map_or(Action::Report, Write::action) }
            }
            (None, None) => Effect::Informational,
            (None, Some(write)) if !is_enforced => Effect::NotEnforced(write.action()),
            (None, Some(write)) => {
                rests_on.extend(self.premise_of_overrides());
                Effect::Due { write, rests_on }
            }
        };
        self.plan.directives.push(Directive {
            id: short_hash(&format!("{}/{}/{topic}", self.rule.name, subject.meta.uid), 8),
            rule: self.rule.name.into(),
            severity: severity.unwrap_or(self.rule.severity),
            target: self.family.target(subject),
            cause,
            obstacle,
            fix: if self.has_plain_names() { fix } else { None },
            diagnosis,
            effect,
        });
    }

    /// Other labels could select the workload for an override that does not enforce this rule.
    fn premise_of_overrides(&self) -> Option<Premise> {
        let workload = self.family.snapshot.workload.as_ref()?;
        let keys = self.settings.deciding_labels();
        if keys.is_empty() {
            return None;
        }
        Some(Premise::SameLabels { of: self.family.target(workload.into()), keys })
    }

    fn budget_against(&mut self, meta: &Meta) -> Option<String> {
        self.look_up(Lookup::Budgets);
        let Snapshot { pods, facts, .. } = self.family.snapshot;
        facts.found.budgets.as_ref()?;
        facts.found.objection_to_evicting(pods.iter().find(|pod| pod.meta.uid == meta.uid)?)
    }
}
