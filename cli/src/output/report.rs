//! The plans of all families together, as `scan` and `sweep` print them.

use std::io::{self, Write};

use revkeeper_guards::Planned;
use revkeeper_inventory::{
    ownership::{action_in_brief, shown_of_run},
    view,
};
use revkeeper_policy::{
    family::{Family, Standing},
    model::{Kind, Role},
    protocol::{Action, Directive, Kept, Severity, Snapshot, Target},
    rules,
    settings::{Mode, Settings},
    text::{Text, count, list, printable},
    time::Time,
};
use revkeeper_sidecar::evaluator::Evaluator;
use serde::Serialize;

use super::{Printable, prose, table};
use crate::listing::Listing;

const HEADER: [&str; 5] = ["NAMESPACE", "OBJECT", "RULE", "ACTION", "REASON"];
/// With more critical findings than this, only the table is shown.
const MOST_EXPLAINED: usize = 10;

#[derive(Serialize)]
pub struct Report {
    #[serde(serialize_with = "view::directives")]
    pub directives: Vec<Directive>,
    kept: Vec<Kept>,
    #[serde(rename = "notFollowed", skip_serializing_if = "Vec::is_empty")]
    pub not_followed: Vec<NotFollowed>,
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
    other_pods: usize,
    passed_over: Vec<String>,
    /// Workloads of which only the pods were read.
    unread: Vec<String>,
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

        let mut passed_over = Vec::new();
        let excluded =
            || index.namespaces().filter(|(name, objects)| *objects > 0 && evaluator.settings().excludes(name));
        if excluded().next().is_some() {
            let (objects, names) =
                (excluded().map(|(_, objects)| objects).sum(), list(excluded().map(|(name, _)| &**name)));
            passed_over.push(format!("{} in {names} (excludeNamespaces)", count(objects, "object")));
        }
        if found.other_files > 0 {
            passed_over.push(format!("{} with no Kubernetes objects", count(found.other_files, "file")));
        }
        let about = About {
            now: found.now,
            settings: evaluator.settings().clone(),
            seen: format!("{}, {} and {}", workloads.join(", "), counted(Kind::ReplicaSet), counted(Kind::Pod)),
            unenforced: index
                .namespaces()
                .map(|(name, _)| name.clone())
                .filter(|name| !evaluator.enforces_in(name))
                .collect(),
            other_pods: index.passed_over(),
            passed_over,
            unread: Vec::new(),
        };
        Self {
            directives: Vec::new(),
            kept: Vec::new(),
            not_followed: Vec::new(),
            results: None,
            has_timers: false,
            is_wide: false,
            about,
        }
    }

    /// For a report on some families only, which says nothing of what else was read.
    pub fn narrow_to(&mut self, seen: String) {
        (self.about.seen, self.about.other_pods, self.about.passed_over) = (seen, 0, Vec::new());
    }

    pub fn add(&mut self, family: Planned) {
        self.about.unread.extend(unread_workload(&family.snapshot));
        let Planned { snapshot, plan, .. } = family;
        let has_timer = |it: &Directive| plan.memory.timers.iter().any(|timer| timer.object == it.target.uid);
        self.has_timers =
            self.has_timers || plan.directives.iter().any(|it| it.waits_until().is_some() && has_timer(it));
        if snapshot.workload.is_none() && plan.directives.is_empty() {
            self.about.other_pods +=
                Family::of(&snapshot).with(Standing::Foreign).map(|set| set.pods.len()).sum::<usize>();
        }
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
        let mut passed_over = self.about.passed_over.clone();
        if self.about.other_pods > 0 {
            passed_over.push(format!("{} of other controllers or none", count(self.about.other_pods, "pod")));
        }
        let rest =
            if passed_over.is_empty() { String::new() } else { format!(" Passed over: {}.", passed_over.join("; ")) };
        format!("Looked at {}: {}.{rest}", self.about.seen, parts.join(", "))
    }
}

/// `kubectl cluster-info dump`, for one, has a StatefulSet's pods and leaves out the StatefulSet.
pub fn write_unread(out: &mut dyn Write, workloads: &[String]) -> io::Result<()> {
    if workloads.is_empty() {
        return Ok(());
    }
    let names = list(workloads.iter().map(String::as_str));
    writeln!(out, "Not judged: {}. Only the pods were found, and not the workload itself.", printable(&names))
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
        let critical = self.directives.iter().filter(|it| it.severity == Severity::Critical && it.fix.is_some());
        let critical: Vec<&Directive> = critical.collect();
        if !self.is_wide && critical.len() <= MOST_EXPLAINED {
            for directive in &critical {
                let Directive { target, rule, fix, .. } = directive;
                let title = format!("{target} in {} ({rule})", target.namespace);
                prose::write_cause_and_fix(
                    out,
                    &title,
                    &directive.reason_without_fix(),
                    fix.as_deref().unwrap_or_default(),
                )?;
                writeln!(out)?;
            }
            is_cut &= critical.len() < all;
        }
        writeln!(out, "{}{}", self.summary(), if is_cut { " -o wide shows everything." } else { "" })?;
        write_unread(out, &self.about.unread)
    }
}

/// The workload that these pods name as their controller, if it was not read.
pub fn unread_workload(snapshot: &Snapshot) -> Option<String> {
    if snapshot.workload.is_some() {
        return None;
    }
    let owner = snapshot.pods.first()?.meta.controller()?;
    let kind = owner.known_kind().filter(|kind| kind.role() == Role::Workload)?;
    Some(format!("{}/{} in {}", kind.singular(), owner.name, snapshot.namespace))
}
