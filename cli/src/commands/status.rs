//! `status`: where each workload stands, and what is in its way.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use futures::TryStreamExt;
use revkeeper_inventory::{FamilyKey, Index};
use revkeeper_policy::{
    model::{Kind, Meta, Object, Role, Workload},
    protocol::Snapshot,
    text::Text,
};
use revkeeper_sidecar::{
    cache::Cache,
    cluster::{Client, Error, lease},
    evaluator::Evaluator,
};
use tokio::time::Instant;

use super::{
    forecast,
    names::{self, Typed},
    source,
};
use crate::{
    failure::bad_input,
    flags::{Connection, Format, rollout},
    listing::{Listing, warn_of_unchecked_config},
    logging,
    output::{self, Entry, Statuses, note},
};

/// The shortest pause between two looks under `--watch`.
const PAUSE: Duration = Duration::from_secs(2);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

pub async fn run(connection: &Connection, args: &rollout::Status) -> Result<ExitCode> {
    logging::start_for_lookups();
    let named = Typed::among(&args.workloads, &[&Kind::WORKLOADS[..], &Kind::BATCH, &[Kind::Pod]].concat())?;
    let evaluator = args.policy.start(connection).await?;
    if let Some(node) = &args.node {
        return forecast::run(connection, args, node, &evaluator).await;
    }
    let mut shown = None;
    loop {
        let began = Instant::now();
        match look(connection, args, &named, &evaluator).await {
            Ok(all) if !args.watch => return output::print(args.output, &all).map(|()| ExitCode::SUCCESS),
            Ok(all) => print_if_changed(args.output, &all, &mut shown)?,
            // A cluster that is away for a moment, or a workload that is made anew, does not end the watch.
            Err(error) if shown.is_some() => note(format!("warning: {error}")),
            Err(error) => return Err(error),
        }
        // However large the cluster is, it is read for a third of the time at most.
        tokio::time::sleep(PAUSE.max(began.elapsed() * 2)).await;
    }
}

/// Ages and logs change all the time, and are no reason to print it again.
fn print_if_changed(format: Format, all: &Statuses, shown: &mut Option<String>) -> Result<()> {
    let gist = |Entry { target, status, .. }: &Entry| {
        let cause = status.obstacle.as_ref().map(|obstacle| &obstacle.cause);
        format!(
            "{:?}",
            (
                target,
                status.state,
                &status.revision,
                status.available,
                status.desired,
                status.old,
                cause,
                &status.restart,
                &status.config
            )
        )
    };
    let gist: String = all.entries().map(gist).chain(all.stop_switches.iter().cloned()).collect();
    let earlier = shown.replace(gist);
    if earlier == *shown {
        return Ok(());
    }
    let lead = match format {
        Format::Table | Format::Wide if io::stdout().is_terminal() => CLEAR_SCREEN,
        Format::Table | Format::Wide if earlier.is_some() => "\n",
        Format::Yaml => "---\n",
        _ => "",
    };
    output::to_stdout(|out| out.write_all(lead.as_bytes()))?;
    output::print(format, all)
}

async fn look(
    connection: &Connection,
    args: &rollout::Status,
    named: &[(Kind, &str)],
    evaluator: &Evaluator,
) -> Result<Statuses> {
    let reads_little =
        args.source.files.is_empty() && !named.is_empty() && args.selector.is_none() && !connection.all_namespaces;
    let found = match if reads_little { read_named(connection, args, named).await? } else { None } {
        Some(found) => found,
        None => source::read_with_jobs(connection, &args.source, args.digest.load(&args.policy)?).await?,
    };
    let families = choose(&found, args, named)?;

    let ask = |snapshot: &mut Snapshot| {
        (snapshot.extras.status, snapshot.extras.all_checks) = (true, !named.is_empty());
        args.detail.ask(&mut snapshot.extras);
        let is_named = |name: &&Text| named.contains(&(Kind::Pod, name));
        snapshot.extras.pod = snapshot.pods.iter().map(|pod| &pod.meta.name).find(is_named).cloned();
    };
    let mut all = Statuses { is_wide: args.output == Format::Wide, is_named: !named.is_empty(), ..Statuses::default() };
    let mut planned = std::pin::pin!(found.evaluate_each(evaluator, families.clone(), ask));
    for key in &families {
        let Some(family) = planned.try_next().await? else { break };
        all.unjudged.add(&family.snapshot, &family.plan);
        if !named.is_empty() {
            warn_of_unchecked_config(&family);
        }
        match Entry::of(key, &family)? {
            Some(entry) if args.problems && !entry.has_problem() => all.fine += 1,
            entry if key.kind.role() == Role::Batch => all.jobs.extend(entry),
            entry => all.workloads.extend(entry),
        }
    }
    let awaits_writes = all.entries().any(|it| it.status.restart.iter().chain(&it.status.config).any(|it| !it.done));
    if let Some(live) = found.live.as_ref().filter(|_| named.is_empty() || awaits_writes) {
        all.stop_switches = stop_switches(&live.client, &families).await;
    }
    Ok(all)
}

/// Only these workloads, which takes a few small requests each. `None` if one does not exist, so that the whole
/// namespace is read to suggest a name.
async fn read_named(
    connection: &Connection,
    args: &rollout::Status,
    named: &[(Kind, &str)],
) -> Result<Option<Listing>> {
    let client = connection.connect().await?;
    let mut keys = Vec::new();
    for mut key in names::in_namespace(named, &connection.scopes(Some(client.default_namespace())))? {
        while matches!(key.kind, Kind::Pod | Kind::ReplicaSet) {
            let Some(object) = client.get(key.kind, &key.namespace, &key.name).await? else { return Ok(None) };
            key = owner_of(&key, object.meta())?;
        }
        keys.push(key);
    }
    let mut cache = Cache::of_workloads(&client, &keys, &[]).await?;
    if keys.iter().any(|key| names::find(&cache.index, key.kind, &key.name).is_err()) {
        return Ok(None);
    }
    match cache.add_services(&client, &keys).await {
        Err(refusal @ Error::Forbidden { .. }) => note(format!("warning: Services are not checked: {refusal}")),
        added => added?,
    }
    Ok(Some(Listing::live(&client, cache, args.digest.load(&args.policy)?)))
}

fn owner_of(key: &FamilyKey, meta: &Meta) -> Result<FamilyKey> {
    let kinds =
        Kind::WORKLOADS.into_iter().chain([Kind::Job]).chain((key.kind == Kind::Pod).then_some(Kind::ReplicaSet));
    let mut owners =
        kinds.filter_map(|kind| Some(FamilyKey { kind, name: meta.controller_name(kind)?.clone(), ..key.clone() }));
    owners.next().ok_or_else(|| belongs_to_none(&key.to_string()))
}

fn belongs_to_none(what: &str) -> anyhow::Error {
    bad_input(format!(
        "{what} belongs to no Deployment, StatefulSet, DaemonSet or Job; revkeeper explain shows its owners"
    ))
}

fn choose(found: &Listing, args: &rollout::Status, named: &[(Kind, &str)]) -> Result<Vec<FamilyKey>> {
    let index = &found.cache.index;
    let (pods, workloads): (Vec<_>, Vec<_>) = named.iter().partition(|(kind, _)| *kind == Kind::Pod);
    workloads.iter().try_for_each(|(kind, name): &&(Kind, &str)| names::find(index, *kind, name).map(drop))?;
    let all = index.families().into_iter().filter(|key| key.kind.role() == Role::Workload);
    let all: Vec<FamilyKey> = all.chain(index.batch().map(|(key, _)| key.clone())).collect();
    let mut of_pods = Vec::new();
    for (_, name) in pods {
        let has_it = |key: &&FamilyKey| {
            key.kind != Kind::CronJob && found.snapshot(key).pods.iter().any(|pod| *pod.meta.name == **name)
        };
        let owners: Vec<&FamilyKey> = all.iter().filter(has_it).collect();
        if owners.is_empty() {
            return Err(bad_input(format!(
                "pod/{name} was not found in any Deployment, StatefulSet, DaemonSet or Job"
            )));
        }
        of_pods.extend(owners);
    }
    let is_wanted = |key: &&FamilyKey| match (workload(index, key), &args.selector) {
        _ if named.contains(&(key.kind, &key.name)) || of_pods.contains(key) => true,
        (Some(workload), Some(selector)) => selector.matches(&workload.meta.labels),
        (workload, _) => named.is_empty() && workload.is_none_or(|workload| !workload.is_past_or_scheduled_job()),
    };
    Ok(all.iter().filter(is_wanted).cloned().collect())
}

fn workload(index: &Index, key: &FamilyKey) -> Option<Workload> {
    match index.get(&key.namespace, key.kind, &key.name)? {
        Object::Workload(workload) => Some(workload),
        _ => None,
    }
}

/// Someone who may not read the Leases is not told.
async fn stop_switches(client: &Client, families: &[FamilyKey]) -> Vec<String> {
    let leases = lease::search(client, None, None).await.map(|found| found.leases).unwrap_or_default();
    let covering = leases.iter().filter(|lease| families.iter().any(|key| lease.covers(&key.namespace)));
    covering
        .filter_map(|lease| Some(format!("{} (Lease {}/{})", lease.stop.as_ref()?, lease.namespace, lease.name)))
        .collect()
}
