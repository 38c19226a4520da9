//! `status`: one line for each workload.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use futures::TryStreamExt;
use revkeeper_guards::Planned;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{Object, Role},
    protocol::{Replacement, Snapshot, Status, Target},
    text::count,
};
use serde::Serialize;

use super::{
    names::{self, Typed},
    source,
};
use crate::{
    flags::{Connection, Format, rollout},
    logging,
    output::{self, Printable, prose, table},
};

const HEADER: [&str; 9] =
    ["NAMESPACE", "WORKLOAD", "REVISION", "READY", "OLD", "ROLLOUT", "RESTART", "CONFIG", "OBSTACLE"];

#[derive(Serialize)]
struct Statuses {
    workloads: Vec<Entry>,
    #[serde(skip)]
    is_wide: bool,
    /// Whether the workloads were named, so that each obstacle is worth its whole text and its fix.
    #[serde(skip)]
    is_named: bool,
    /// Workloads of which only the pods were read.
    #[serde(skip)]
    unread: Vec<String>,
}

#[derive(Serialize)]
pub struct Entry {
    pub target: Target,
    #[serde(flatten)]
    pub status: Status,
}

impl Entry {
    /// `None` if the family has no workload.
    pub fn of(family: &Planned) -> Result<Option<Self>> {
        let Some(workload) = &family.snapshot.workload else { return Ok(None) };
        let status = family.plan.status.clone().context("the policy gives no status")?;
        Ok(Some(Self { target: family.snapshot.target(workload.kind, &workload.meta), status }))
    }

    /// What holds up its rollout, or else its restart, or else its change of config.
    pub fn obstacle(&self) -> Option<&str> {
        let Status { obstacle, restart, config, .. } = &self.status;
        let mut notes = restart.iter().chain(config).filter_map(|replacement| replacement.note.as_deref());
        obstacle.as_ref().map(|obstacle| &*obstacle.cause).or_else(|| notes.next())
    }
}

pub async fn run(connection: &Connection, args: &rollout::Status) -> Result<ExitCode> {
    logging::start_for_lookups();
    let named = Typed::workloads(&args.workloads)?;
    let evaluator = args.policy.start(connection).await?;
    let found =
        if args.source.files.is_empty() && !named.is_empty() && args.selector.is_none() && !connection.all_namespaces {
            let client = connection.connect().await?;
            let workloads = names::in_namespace(&named, &connection.scopes(Some(client.default_namespace())))?;
            source::read_workloads(&client, &workloads, args.digest.load(&args.policy)?).await?
        } else {
            source::read(connection, &args.source, args.digest.load(&args.policy)?, None).await?
        };

    let index = &found.cache.index;
    named.iter().try_for_each(|(kind, name)| names::find(index, *kind, name).map(drop))?;
    let is_wanted = |key: &FamilyKey| match (index.get(&key.namespace, key.kind, &key.name), &args.selector) {
        _ if named.contains(&(key.kind, &key.name)) => true,
        (Some(Object::Workload(workload)), Some(selector)) => selector.matches(&workload.meta.labels),
        _ => named.is_empty() && key.kind.role() == Role::Workload,
    };
    let families = index.families().into_iter().filter(is_wanted).collect();
    let is_named = !named.is_empty();
    let ask = |snapshot: &mut Snapshot| (snapshot.extras.status, snapshot.extras.all_checks) = (true, is_named);
    let mut families = std::pin::pin!(found.evaluate_each(&evaluator, families, ask));
    let mut all =
        Statuses { workloads: Vec::new(), is_wide: args.output == Format::Wide, is_named, unread: Vec::new() };
    while let Some(family) = families.try_next().await? {
        all.unread.extend(output::unread_workload(&family.snapshot));
        all.workloads.extend(Entry::of(&family)?);
    }
    output::print(args.output, &all)?;
    Ok(ExitCode::SUCCESS)
}

fn row(entry: &Entry) -> [String; 9] {
    let Entry { target, status } = entry;
    let replacement = |replacement: &Option<Replacement>, done: &str| match replacement {
        None => "-".into(),
        Some(Replacement { pods_left: 0, done: true, note: None, .. }) => done.into(),
        Some(Replacement { pods_left: 0, done: true, .. }) => "unknown".into(),
        Some(Replacement { pods_left: 0, .. }) => "changed".into(),
        Some(Replacement { pods_left, .. }) => format!("{} to go", count(*pods_left, "pod")),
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
        entry.obstacle().unwrap_or_default().into(),
    ]
}

impl Printable for Statuses {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.workloads.is_empty() {
            writeln!(out, "No Deployment, StatefulSet or DaemonSet was found.")?;
            return output::write_unread(out, &self.unread);
        }
        let mut rows: Vec<_> = self.workloads.iter().map(row).collect();
        if !self.is_wide {
            prose::fit_last_column(HEADER, &mut rows);
        }
        table::write(out, HEADER, rows.into_iter())?;
        output::write_unread(out, &self.unread)?;
        if !self.is_named {
            return Ok(());
        }
        for entry in &self.workloads {
            let Some(cause) = entry.obstacle() else { continue };
            let fix = entry.status.obstacle.as_ref().map_or("", |obstacle| &obstacle.fix);
            writeln!(out)?;
            prose::write_cause_and_fix(out, &entry.target.object_name().to_string(), cause, fix)?;
        }
        Ok(())
    }
}
