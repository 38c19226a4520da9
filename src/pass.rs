//! Running the cleanup rules over a family.
//!
//! A rule says what it found and when it is due. What holds for all rules is applied here, once: modes, waits, the
//! keep label, and that terminating objects are never written to.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    config::{Matches, Pattern, Read, State, Use},
    family::{Family, Member, Set},
    finding::{Due, Finding},
    lookup::{Lookup, Warning},
    model::{KEEP_LABEL, Meta, Text, is_object_name},
    plan::{Action, Directive, Kept, Plan, Progress, Turn, finding_id},
    premise::{Implied, Premise},
    remedy::Remedy,
    restart::{self, Demand, canary::Consumer},
    rules::{self, Check, Rule},
    settings::{Mode, RuleSettings, Settings},
    snapshot::{Coverage, SCHEMA, Snapshot},
    standing::Standing,
    status,
    time::Time,
    timer::Timer,
    tracking::Tracking,
};

/// The plan for one snapshot.
pub fn plan(snapshot: &Snapshot, settings: &Settings) -> Plan {
    let mut plan = Plan { schema: SCHEMA, ..Plan::default() };
    let (family, implied) = (Family::of(snapshot), Implied::new(snapshot));
    let is_excluded = settings.excludes(&snapshot.namespace);
    let rule = &rules::STALLED_ROLLOUT;
    let mut pass = Pass {
        rule,
        settings: settings.for_family(rule, snapshot),
        all_settings: settings,
        family: &family,
        implied: &implied,
        plan: &mut plan,
        is_excluded,
        has_plain_names: None,
        read_places: BTreeMap::new(),
        unmarked_pods: 0,
    };
    let demands = if is_excluded { Vec::new() } else { run_rules(&family, &mut pass) };
    restart::run(&family, &demands, &mut pass);
    if snapshot.wants_status {
        pass.speak_for(rule);
        pass.plan.status = status::of(&family, &mut pass);
    }
    plan
}

/// Returns what the rules ask of the restart engine.
fn run_rules(family: &Family<'_>, pass: &mut Pass<'_>) -> Vec<Demand> {
    let (snapshot, plan) = (family.snapshot, &mut *pass.plan);
    let unreadable = snapshot.unreadable();
    if unreadable.is_some() {
        plan.tracking.clone_from(&snapshot.tracking);
    }
    if let (Some(reason), Some(workload)) = (&unreadable, &snapshot.workload) {
        plan.kept.push(Kept { rule: None, reason: reason.clone(), target: family.target(workload.into()) });
        return Vec::new();
    }
    let unknown_sets = family.with(Standing::Unknown).map(|set| (set.member(), &set.judgement));
    // No cleanup rule removes a StatefulSet's or DaemonSet's pod, so an unknown revision is not why one stays.
    let unknown_pods = family.loose_with(Standing::Unknown).filter(|(pod, _)| pod.meta.direct_workload().is_none());
    let unknown_pods = unknown_pods.map(|(pod, judgement)| (pod.into(), judgement));
    for (member, judgement) in unknown_sets.chain(unknown_pods) {
        plan.kept.push(Kept { rule: None, reason: judgement.why.clone(), target: family.target(member) });
    }
    let mut demands = Vec::new();
    for rule in rules::ALL.into_iter().filter(|_| unreadable.is_none()) {
        pass.speak_for(rule);
        match rule.check {
            _ if pass.settings.mode() == Mode::Off => {}
            Check::Admission { .. } => {}
            Check::Cleanup(check) => check(family, pass),
            Check::Restart(demand) => demands.extend(demand(family, pass)),
        }
    }
    demands
}

/// One rule's turn.
pub struct Pass<'a> {
    rule: &'static Rule,
    pub settings: RuleSettings<'a>,
    all_settings: &'a Settings,
    family: &'a Family<'a>,
    implied: &'a Implied<'a>,
    plan: &'a mut Plan,
    /// In an excluded namespace only the status is worked out, and no config is read for it.
    is_excluded: bool,
    has_plain_names: Option<bool>,
    /// Where each of the plan's reads is, by its ID.
    read_places: BTreeMap<Text, usize>,
    /// How many pods a change of config has left outdated that is due, but that no sidecar has recorded yet.
    pub unmarked_pods: usize,
}

impl<'a> Pass<'a> {
    /// Makes it this rule's turn.
    pub fn speak_for(&mut self, rule: &'static Rule) {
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
        self.is_enforced() && (snapshot.counts_turns || snapshot.one_shot)
    }

    /// `None` for a stored object in admission, where there is no clock and waits are taken as over.
    pub fn now(&self) -> Option<Time> {
        let snapshot = self.family.snapshot;
        if snapshot.sight == Coverage::Lineage { None } else { Some(snapshot.now) }
    }

    /// A wait that counts from a time the object carries. A zero wait is over even if clocks disagree.
    pub fn after(&self, start: Time, wait: Duration) -> Due {
        Some(start.plus(wait)).filter(|due| !wait.is_zero() && self.now().is_some_and(|now| now < *due))
    }

    /// A wait that counts from when the object with this UID was first observed in the state that it is in now.
    /// It starts again when `detail` changes.
    pub fn after_first_observed(&mut self, object: &str, detail: &str, wait: Duration) -> Due {
        let start = self.keep_timer(object, detail);
        if self.skips_waits() { None } else { self.after(start, wait) }
    }

    /// Starts a timer or keeps it running, and returns when it started. One that a plan does not keep is forgotten.
    pub fn keep_timer(&mut self, object: &str, detail: &str) -> Time {
        self.plan.marks.push(Timer { rule: self.rule.name, object, detail }.to_mark());
        self.timer_start(object, detail)
    }

    /// When a timer started, or now if it is not running.
    pub fn timer_start(&self, object: &str, detail: &str) -> Time {
        let (snapshot, timer) = (self.family.snapshot, Timer { rule: self.rule.name, object, detail });
        snapshot.first_seen.get(&timer.to_mark()).copied().unwrap_or(snapshot.now)
    }

    /// The timers that this rule kept in the last plan, and when each started.
    pub fn earlier_timers(&self) -> Vec<(Timer<'a>, Time)> {
        let all = self.family.snapshot.first_seen.iter().map(|(mark, start)| (Timer::from_mark(mark), *start));
        all.filter(|(timer, _)| timer.rule == self.rule.name).collect()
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
        if self.is_excluded {
            return None;
        }
        let id = of.id();
        let place = *self.read_places.entry(id.clone()).or_insert(self.plan.reads.len());
        match self.plan.reads.get_mut(place) {
            Some(read) => read.content |= content,
            None => self.plan.reads.push(Read { of: of.clone(), content }),
        }
        self.family.snapshot.config.get(&id)
    }

    /// Asks whether a ConfigMap or Secret exists, and returns whether it is known not to.
    pub fn is_missing(&mut self, of: &Use) -> bool {
        matches!(self.config(of, false), Some(State::Missing(_)))
    }

    /// Asks for the Warning Events of one of the family's objects, and returns those that are known, the latest first.
    pub fn warnings(&mut self, of: &Meta) -> &'a [Warning] {
        self.plan.lookups.insert(Lookup::Warnings { uid: of.uid.clone() });
        self.family.snapshot.found.warnings.get(&of.uid).map_or(&[], Vec::as_slice)
    }

    /// Asks for the workload's ControllerRevisions, and returns whether [`Family::revisions`] has them.
    pub fn ask_for_revisions(&mut self, of: &Meta) -> bool {
        self.plan.lookups.insert(Lookup::Revisions);
        self.family.snapshot.found.revisions.contains_key(&of.uid)
    }

    /// Asks whether a node is ready, and returns the answer if there is one.
    pub fn node_is_ready(&mut self, name: &Text) -> Option<bool> {
        self.plan.lookups.insert(Lookup::Node { name: name.clone() });
        self.family.snapshot.found.nodes.get(name).copied()
    }

    /// Asks for something whose answer the next snapshot has in [`Snapshot::found`].
    pub fn look_up(&mut self, lookup: Lookup) {
        self.plan.lookups.insert(lookup);
    }

    /// Asks which objects a pattern matches, and returns the answer if there is one.
    pub fn matches(&mut self, pattern: Pattern) -> Option<&'a Matches> {
        let answer = self.family.snapshot.matches.iter().find(|(asked, _)| *asked == pattern);
        self.plan.patterns.push(pattern);
        answer.map(|(_, matches)| matches)
    }

    /// Asks for a turn, unless another rule has.
    pub fn claim(&mut self, turn: Turn) {
        self.plan.turn.get_or_insert(turn);
    }

    pub fn tell_peers(&mut self, consumer: Consumer) {
        self.plan.consumes.push(consumer);
    }

    pub fn blocked_since(&mut self, time: Time) {
        self.plan.blocked_since = Some(self.plan.blocked_since.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether its names can go into a command that someone will paste. Only those in an edited dump cannot.
    pub fn has_plain_names(&mut self) -> bool {
        let snapshot = self.family.snapshot;
        *self.has_plain_names.get_or_insert_with(|| {
            let containers = snapshot.pods.iter().filter_map(|pod| pod.diagnosis.as_ref()?.container.as_ref());
            let containers =
                containers.chain(snapshot.pods.iter().filter_map(|pod| Some(&pod.probation.as_ref()?.container)));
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
        self.plan
    }

    pub fn restarting(&mut self, progress: Progress) {
        self.plan.restart = Some(progress);
    }

    pub fn look_again(&mut self, time: Time) {
        self.plan.look_again = Some(self.plan.look_again.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether the keep label covers `member`, noting so if it does.
    pub fn exempts(&mut self, member: Member<'_>) -> bool {
        if member.exempt {
            let holder = if member.meta.has_keep_label() { "it" } else { "its owner" };
            self.keep(member, format!("{holder} has the label {KEEP_LABEL}"));
        }
        member.exempt
    }

    /// Whether the keep label, on it or on one of its pods, stops `set` from being deleted.
    pub fn protects(&mut self, set: &Set<'_>) -> bool {
        if !set.exempt && set.has_pod_with_keep_label() {
            self.keep(set.member(), format!("one of its pods has the label {KEEP_LABEL}"));
            return true;
        }
        self.exempts(set.member())
    }

    /// Notes why the rule leaves `member` alone.
    pub fn keep(&mut self, member: Member<'_>, reason: String) {
        self.plan.kept.push(Kept { rule: Some(self.rule.name.into()), reason, target: self.family.target(member) });
    }

    /// Records a finding, and orders its remedy if nothing stands in the way.
    pub fn add(&mut self, finding: Finding<'_>) {
        // A second request to remove it would only use up a disruption budget.
        let is_leaving = finding.remedy.is_some() && finding.subject.meta.is_terminating();
        if !is_leaving && !self.exempts(finding.subject) {
            self.record(finding, self.is_enforced());
        }
    }

    /// For the end of a surge, which neither a rule's mode nor the keep label may leave half done.
    pub fn add_whatever_the_mode(&mut self, finding: Finding<'_>) {
        self.record(finding, true);
    }

    fn record(&mut self, finding: Finding<'_>, is_enforced: bool) {
        let Finding { subject, mut reason, due, mut remedy, rests_on, fix, severity, topic } = finding;
        // The sidecar's permissions come from the declarations, so it would be refused such a write.
        if let Some(undeclared) = remedy.take_if(|remedy| !self.rule.remedies.contains(&remedy.kind())) {
            reason += &format!("; the rule does not declare the remedy {:?}", undeclared.kind());
        }
        if let Some(due) = due {
            self.look_again(due);
        }
        let obstacle =
            if remedy == Some(Remedy::EvictPod) && due.is_none() { self.budget_against(subject.meta) } else { None };
        let fix = fix.filter(|_| self.has_plain_names());
        for more in obstacle.iter().chain(&fix) {
            reason += &format!("; {more}");
        }
        let mut directive = Directive {
            id: Some(finding_id(self.rule.name, &subject.meta.uid, &topic)),
            severity: Some(severity.unwrap_or(self.rule.severity)),
            fix,
            obstacle,
            rule: self.rule.name.into(),
            action: Action::Report,
            reason,
            target: self.family.target(subject),
            pending: None,
            not_before: due,
            drain: None,
            patch: None,
            surge: None,
            rests_on: Vec::new(),
        };
        match remedy {
            None => {}
            Some(remedy) if due.is_some() || !is_enforced => {
                directive.pending = Some(remedy.kind().action());
            }
            Some(remedy) => {
                remedy.order(&mut directive);
                directive.rests_on = rests_on;
                directive.rests_on.extend(self.implied.by(directive.action, subject.kind, subject.meta));
                let keys = self.settings.deciding_labels();
                if let Some(workload) = self.family.snapshot.workload.as_ref().filter(|_| !keys.is_empty()) {
                    directive.rests_on.push(Premise::SameLabels { of: self.family.target(workload.into()), keys });
                }
            }
        }
        self.plan.directives.push(directive);
    }

    /// A sidecar learns of a budget from its refusal. A command that only shows the plan has to look.
    fn budget_against(&mut self, meta: &Meta) -> Option<String> {
        let snapshot = self.family.snapshot;
        if !snapshot.one_shot {
            return None;
        }
        self.plan.lookups.insert(Lookup::Budgets);
        snapshot.found.objection_to_evicting(snapshot.pods.iter().find(|pod| pod.meta.uid == meta.uid)?)
    }
}
