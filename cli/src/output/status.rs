//! `status`, as text: a table that fits the terminal, and then the causes, the worst first.

use std::io::{self, Write};

use anyhow::{Context, Result};
use revkeeper_guards::Planned;
use revkeeper_inventory::{FamilyKey, Unjudged};
use revkeeper_policy::{
    model::Role,
    protocol::{Line, Replacement, RolloutState, Status, Target},
    text::{count, printable},
};
use serde::Serialize;

use super::{
    Printable,
    causes::{self, Cause},
    prose,
    style::PLAIN,
    table,
};

const HEADER: [&str; 9] =
    ["NAMESPACE", "WORKLOAD", "REVISION", "READY", "OLD", "ROLLOUT", "RESTART", "CONFIG", "OBSTACLE"];
/// The columns that go where the table is too wide, in this order. The causes under it say what the last one does.
const DISPENSABLE: [&str; 3] = ["REVISION", "OLD", "OBSTACLE"];
const GAP: usize = 3;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Statuses {
    pub workloads: Vec<Entry>,
    /// Jobs and CronJobs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Entry>,
    /// Each says on which Lease a stop switch is on, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stop_switches: Vec<String>,
    #[serde(skip)]
    pub is_wide: bool,
    /// Whether the workloads were named, so that even an obstacle which is no problem is worth its text.
    #[serde(skip)]
    pub is_named: bool,
    /// How many were left out for having no problem.
    #[serde(skip)]
    pub fine: usize,
    #[serde(rename = "notJudged", skip_serializing_if = "Unjudged::lacks_no_workload")]
    pub unjudged: Unjudged,
}

#[derive(Serialize)]
pub struct Entry {
    pub target: Target,
    /// For a CronJob: its latest Job, which the status is that of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Target>,
    #[serde(flatten)]
    pub status: Status,
}

impl Entry {
    /// `None` if the family has no workload.
    pub fn of(key: &FamilyKey, family: &Planned) -> Result<Option<Self>> {
        let Some(workload) = &family.snapshot.workload else { return Ok(None) };
        let status = family.plan.status.clone().context("the policy gives no status")?;
        let own = family.snapshot.target(workload.kind, &workload.meta);
        Ok(Some(match workload.meta.controller().filter(|_| key.kind != workload.kind) {
            Some(owner) => Self {
                target: Target { kind: key.kind, name: key.name.clone(), uid: owner.uid.clone(), ..own.clone() },
                job: Some(own),
                status,
            },
            None => Self { target: own, job: None, status },
        }))
    }

    /// What holds up its restart, or else its change of config.
    fn note(&self) -> Option<&str> {
        self.status.restart.iter().chain(&self.status.config).find_map(|replacement| replacement.note.as_deref())
    }

    pub fn has_problem(&self) -> bool {
        let Status { obstacle, state, .. } = &self.status;
        let is_held = self
            .status
            .restart
            .iter()
            .chain(&self.status.config)
            .any(|it| it.pods_left > 0 && it.note.is_some() && it.until.is_none());
        obstacle.as_ref().map_or(*state == RolloutState::Degraded, |obstacle| obstacle.code.is_problem()) || is_held
    }

    /// Lower is worse.
    fn rank(&self) -> u8 {
        let Status { obstacle, available, desired, .. } = &self.status;
        match obstacle {
            Some(obstacle) if !obstacle.code.is_problem() => 5,
            None => 4,
            Some(_) if self.target.kind.role() == Role::Batch => 3,
            Some(obstacle) if *available == 0 || obstacle.code.is_in_service() => 0,
            Some(_) if available < desired => 1,
            Some(_) => 2,
        }
    }

    pub fn cause(&self) -> Option<Cause<'_>> {
        match &self.status.obstacle {
            Some(obstacle) if obstacle.code.is_problem() || self.note().is_none() => {
                Some(Cause::of(&self.target, obstacle))
            }
            _ => Some(Cause::plain(&self.target, self.note()?, None)),
        }
    }

    fn row(&self, is_wide: bool) -> [String; 9] {
        let Self { target, status, .. } = self;
        let replacement = |replacement: &Option<Replacement>, done: &str| match replacement {
            None => "-".into(),
            Some(Replacement { pods_left: 0, done: true, note: None, .. }) => done.into(),
            Some(Replacement { pods_left: 0, done: true, .. }) => "unknown".into(),
            Some(Replacement { pods_left: 0, .. }) => "changed".into(),
            Some(Replacement { pods_left, .. }) => format!("{} to go", count(*pods_left, "pod")),
        };
        let obstacle = match &status.obstacle {
            Some(obstacle) if is_wide => &obstacle.cause,
            Some(obstacle) => obstacle.code.title(),
            None if is_wide => self.note().unwrap_or_default(),
            None => "",
        };
        [
            target.namespace.to_string(),
            target.to_string(),
            status.revision.as_deref().unwrap_or("-").into(),
            format!("{}/{}", status.available, status.desired),
            status.old.to_string(),
            status.state.name().into(),
            replacement(&status.restart, "done"),
            replacement(&status.config, "current"),
            obstacle.into(),
        ]
    }
}

impl Statuses {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.workloads.iter().chain(&self.jobs)
    }

    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut entries: Vec<&Entry> = self.entries().collect();
        entries.sort_by_key(|entry| &entry.target.namespace);
        let rows: Vec<[String; 9]> = entries.iter().map(|entry| entry.row(self.is_wide)).collect();
        let is_empty = |column: usize| {
            rows.iter().all(|row| matches!(&*row[column], "" | "-") || (HEADER[column] == "OLD" && row[column] == "0"))
        };
        let mut columns: Vec<usize> = (0..HEADER.len()).filter(|column| self.is_wide || !is_empty(*column)).collect();

        let widest = |column: &usize| {
            rows.iter().map(|row| row[*column].chars().count()).fold(HEADER[*column].len(), usize::max)
        };
        let room = prose::terminal_width().filter(|_| !self.is_wide).unwrap_or(usize::MAX);
        for dispensable in DISPENSABLE {
            if columns.iter().map(|column| widest(column) + GAP).sum::<usize>() - GAP > room {
                columns.retain(|column| HEADER[*column] != dispensable);
            }
        }
        let all = std::iter::once(HEADER.map(String::from)).chain(rows.iter().cloned());
        let cells = all.map(|row| columns.iter().map(|column| (row[*column].clone(), PLAIN)).collect());
        table::write_styled(out, "", &Vec::from_iter(cells))
    }
}

impl Printable for Statuses {
    fn objects(&self) -> Option<Vec<&Target>> {
        Some(self.entries().map(|entry| &entry.target).collect())
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        match (self.entries().next(), self.fine) {
            (Some(_), _) => self.write_table(out)?,
            (None, 0) => writeln!(out, "No Deployment, StatefulSet or DaemonSet was found.")?,
            (None, fine) => writeln!(out, "No problem was found in {}.", count(fine, "workload"))?,
        }
        self.unjudged.not_judged().iter().try_for_each(|sentence| writeln!(out, "{}", printable(sentence)))?;
        for switch in &self.stop_switches {
            writeln!(out)?;
            prose::write_block(
                out,
                "The stop switch is on, so nothing is cleaned up or restarted",
                &[Line::new("cause", switch)],
            )?;
        }
        let is_worth_it = |entry: &&Entry| {
            let is_passing = entry
                .status
                .obstacle
                .as_ref()
                .is_some_and(|it| !it.code.is_problem() && it.fixes.is_empty() && it.evidence.is_empty());
            self.is_named || !is_passing || entry.note().is_some()
        };
        let mut entries: Vec<&Entry> = self.entries().filter(is_worth_it).collect();
        entries.sort_by_key(|entry| entry.rank());
        causes::write(out, entries.into_iter().filter_map(Entry::cause).collect(), "\n", "")
    }
}
