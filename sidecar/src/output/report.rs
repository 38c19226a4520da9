//! The plans of all families together, as `scan` and `sweep` print them.

use std::io::{self, Write};

use revkeeper_policy::{
    model::{Kind, Text},
    plan::{Action, Directive, Disposition, Kept, Plan, Target},
    text::count,
    time::{Time, brief},
    timer::Timer,
};
use serde::Serialize;

use super::{Printable, table};
use crate::evaluation::OneShot;

#[derive(Serialize)]
pub struct Report {
    pub directives: Vec<Directive>,
    kept: Vec<Kept>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Vec<SweepResult>>,
    #[serde(skip)]
    pub has_timers: bool,
    #[serde(skip)]
    now: Time,
    #[serde(skip)]
    seen: String,
}

#[derive(Serialize)]
pub struct SweepResult {
    pub rule: Text,
    pub action: Action,
    pub target: Target,
    pub outcome: &'static str,
    pub message: String,
}

impl Report {
    pub fn new(found: &OneShot) -> Self {
        let counted = |kind: Kind| count(found.cache.index.count(kind), kind.name());
        let is_worth_naming = |kind: &Kind| kind.uses_replica_sets() || found.cache.index.count(*kind) > 0;
        let workloads: Vec<String> = Kind::WORKLOADS.into_iter().filter(is_worth_naming).map(counted).collect();
        let seen = format!("{}, {} and {}", workloads.join(", "), counted(Kind::ReplicaSet), counted(Kind::Pod));
        Self { directives: Vec::new(), kept: Vec::new(), results: None, has_timers: false, now: found.now, seen }
    }

    pub fn add(&mut self, plan: Plan) {
        let is_marked = |it: &Directive| plan.marks.iter().any(|mark| *Timer::from_mark(mark).object == *it.target.uid);
        self.has_timers = self.has_timers || plan.directives.iter().any(|it| it.not_before.is_some() && is_marked(it));
        self.directives.extend(plan.directives);
        self.kept.extend(plan.kept);
    }

    fn action(&self, directive: &Directive) -> String {
        match directive.disposition() {
            Disposition::Due(action) => action.name().into(),
            Disposition::Waiting { until, .. } => format!("report (due in {})", brief(until.since(self.now))),
            Disposition::NotEnforced(action) => format!("report (would {})", action.name()),
            Disposition::Informational => "report".into(),
        }
    }

    fn summary(&self) -> String {
        let mut parts: Vec<String> = [Action::Delete, Action::Evict, Action::Patch, Action::Report]
            .into_iter()
            .map(|action| (self.directives.iter().filter(|directive| directive.action == action).count(), action))
            .filter(|(number, _)| *number > 0)
            .map(|(number, action)| format!("{number} to {}", action.name()))
            .collect();
        if parts.is_empty() {
            parts.push("nothing to do".into());
        }
        parts.extend((!self.kept.is_empty()).then(|| format!("{} kept", self.kept.len())));
        format!("Looked at {}: {}.", self.seen, parts.join(", "))
    }
}

impl Printable for Report {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |target: &Target, rule: &str, action: String, reason: &str| {
            [target.namespace.to_string(), target.to_string(), rule.into(), action, reason.into()]
        };
        let directives = self.directives.iter().map(|it| row(&it.target, &it.rule, self.action(it), &it.reason));
        let kept =
            self.kept.iter().map(|it| row(&it.target, it.rule.as_deref().unwrap_or("-"), "keep".into(), &it.reason));
        if !self.directives.is_empty() || !self.kept.is_empty() {
            table::write(out, ["NAMESPACE", "OBJECT", "RULE", "ACTION", "REASON"], directives.chain(kept))?;
            writeln!(out)?;
        }
        writeln!(out, "{}", self.summary())
    }
}
