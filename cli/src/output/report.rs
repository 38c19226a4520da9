//! The plans of all families together, as `scan` and `sweep` print them.

use std::io::{self, Write};

use revkeeper_guards::Planned;
use revkeeper_inventory::{
    Unjudged,
    ownership::{action_in_brief, shown_of_run},
    view,
};
use revkeeper_policy::{
    model::Kind,
    protocol::{Action, Directive, Kept, Severity, Target},
    rules,
    settings::{Mode, Settings},
    text::{Text, count, printable},
    time::Time,
};
use revkeeper_sidecar::evaluator::Evaluator;
use serde::Serialize;

use super::{
    Printable,
    causes::{self, Cause},
    prose, table,
};
use crate::listing::Listing;

const HEADER: [&str; 5] = ["NAMESPACE", "OBJECT", "RULE", "ACTION", "REASON"];

#[derive(Serialize)]
pub struct Report {
    #[serde(serialize_with = "view::directives")]
    pub directives: Vec<Directive>,
    kept: Vec<Kept>,
    #[serde(rename = "notFollowed", skip_serializing_if = "Vec::is_empty")]
    pub not_followed: Vec<NotFollowed>,
    #[serde(rename = "notJudged", skip_serializing_if = "Unjudged::lacks_no_workload")]
    pub unjudged: Unjudged,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Vec<SweepResult>>,
    #[serde(skip)]
    pub has_timers: bool,
    /// Whether to print every row, and every reason whole.
    #[serde(skip)]
    pub is_wide: bool,
    #[serde(skip)]
    about: About,
}

struct About {
    now: Time,
    settings: Settings,
    seen: String,
    /// Namespaces in which an enforced rule only reports.
    unenforced: Vec<Text>,
}

/// An object with Reloader's annotations, of a kind that no rule looks at.
#[derive(Serialize)]
pub struct NotFollowed {
    pub kind: &'static str,
    pub namespace: Text,
    pub name: Text,
    pub reason: String,
}

impl NotFollowed {
    pub const RULE: &str = "config-change";

    fn row(&self) -> [String; 5] {
        let object = format!("{}/{}", self.kind.to_lowercase(), self.name);
        [self.namespace.to_string(), object, Self::RULE.into(), Action::Report.name().into(), self.reason.clone()]
    }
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
    pub fn new(found: &Listing, evaluator: &Evaluator) -> Self {
        let index = &found.cache.index;
        let counted = |kind: Kind| count(index.count(kind), kind.name());
        let is_worth_naming = |kind: &Kind| kind.uses_replica_sets() || index.count(*kind) > 0;
        let workloads: Vec<String> = Kind::WORKLOADS.into_iter().filter(is_worth_naming).map(counted).collect();

        let about = About {
            now: found.now,
            settings: evaluator.settings().clone(),
            seen: format!("{}, {} and {}", workloads.join(", "), counted(Kind::ReplicaSet), counted(Kind::Pod)),
            unenforced: index
                .namespaces()
                .map(|(name, _)| name.clone())
                .filter(|name| !evaluator.enforces_in(name))
                .collect(),
        };
        Self {
            directives: Vec::new(),
            kept: Vec::new(),
            not_followed: Vec::new(),
            unjudged: Unjudged::of(index, evaluator.settings(), found.other_files),
            results: None,
            has_timers: false,
            is_wide: false,
            about,
        }
    }

    /// For a report on some families only, which says nothing of what else was read.
    pub fn narrow_to(&mut self, seen: String) {
        (self.about.seen, self.unjudged) = (seen, Unjudged::default());
    }

    pub fn add(&mut self, family: Planned) {
        self.unjudged.add(&family.snapshot, &family.plan);
        let Planned { plan, .. } = family;
        let has_timer = |it: &Directive| plan.memory.timers.iter().any(|timer| timer.object == it.target.uid);
        self.has_timers =
            self.has_timers || plan.directives.iter().any(|it| it.waits_until().is_some() && has_timer(it));
        self.directives.extend(plan.directives);
        self.kept.extend(plan.kept);
    }

    fn action(&self, directive: &Directive) -> String {
        let About { now, settings, unenforced, .. } = &self.about;
        let mode = rules::named(&directive.rule)
            .map(|rule| settings.for_workload(rule, &directive.target.namespace, None).mode());
        let is_unenforced = unenforced.binary_search(&directive.target.namespace).is_ok();
        action_in_brief(directive, if is_unenforced { Some(Mode::Report) } else { mode }, *now)
    }

    fn rows(&self) -> Vec<[String; 5]> {
        let row = |target: &Target, rule: &str, action: String, reason: &str| {
            [target.namespace.to_string(), target.to_string(), rule.into(), action, reason.into()]
        };
        let directives = self.directives.iter().map(|it| row(&it.target, &it.rule, self.action(it), &it.reason()));
        let kept =
            self.kept.iter().map(|it| row(&it.target, it.rule.as_deref().unwrap_or("-"), "keep".into(), &it.reason));
        directives.chain(self.not_followed.iter().map(NotFollowed::row)).chain(kept).collect()
    }

    fn summary(&self) -> String {
        let mut parts: Vec<String> = [Action::Delete, Action::Evict, Action::Patch, Action::Report]
            .into_iter()
            .map(|action| (self.directives.iter().filter(|directive| directive.action() == action).count(), action))
            .filter(|(number, _)| *number > 0)
            .map(|(number, action)| format!("{number} to {}", action.name()))
            .collect();
        if !self.not_followed.is_empty() {
            parts.push(format!("{} not followed", self.not_followed.len()));
        }
        if parts.is_empty() {
            parts.push("nothing to do".into());
        }
        if !self.kept.is_empty() {
            parts.push(format!("{} kept", self.kept.len()));
        }
        let rest = self.unjudged.passed_over().map(|sentence| format!(" {sentence}")).unwrap_or_default();
        format!("Looked at {}: {}.{rest}", self.about.seen, parts.join(", "))
    }
}

/// Rows about pods of one owner fold if their rule and action are the same, whenever each is due.
fn folded(rows: &[[String; 5]]) -> Vec<[String; 5]> {
    fn likeness([namespace, object, rule, action, _]: &[String; 5]) -> Option<[&str; 4]> {
        let owner = object.strip_prefix("pod/")?.rsplit_once('-')?.0;
        Some([namespace, owner, rule, action.split(" in ").next()?])
    }
    let is_due = |row: &[String; 5]| !row[3].contains(" in ");
    let mut shown = Vec::new();
    for run in rows.chunk_by(|a, b| likeness(a).is_some() && likeness(a) == likeness(b) && is_due(a) == is_due(b)) {
        let (listed, rest) = run.split_at(shown_of_run(run.len()));
        shown.extend_from_slice(listed);
        if let Some([namespace, _, rule, action, _]) = rest.last() {
            shown.push([
                namespace.clone(),
                format!("... {} more like these", rest.len()),
                rule.clone(),
                action.clone(),
                String::new(),
            ]);
        }
    }
    shown
}

impl Printable for Report {
    fn objects(&self) -> Option<Vec<&Target>> {
        Some(self.directives.iter().map(|directive| &directive.target).collect())
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.rows();
        let (all, mut is_cut) = (rows.len(), false);
        if !self.is_wide {
            rows = folded(&rows);
            is_cut = prose::fit_last_column(HEADER, &mut rows) || rows.len() < all;
        }
        if all > 0 {
            table::write(out, HEADER, rows.into_iter())?;
            writeln!(out)?;
        }
        let critical = self
            .directives
            .iter()
            .filter(|it| it.severity == Severity::Critical && (it.fix.is_some() || it.diagnosis.is_some()));
        let critical: Vec<&Directive> = critical.collect();
        if !self.is_wide {
            let causes = Vec::from_iter(critical.iter().map(|it| Cause::of_directive(it)));
            causes::write(out, causes, "", "\n")?;
            is_cut &= critical.len() < all;
        }
        writeln!(out, "{}{}", self.summary(), if is_cut { " -o wide shows everything." } else { "" })?;
        self.unjudged.not_judged().iter().try_for_each(|sentence| writeln!(out, "{}", printable(sentence)))
    }
}
