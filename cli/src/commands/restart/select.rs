//! Which workloads a `restart` is for, and with which cutoff each.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, anyhow};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{KEEP_LABEL, Kind, Pod, RESTART_LABEL, RESTART_WITH_LABEL},
    protocol::{Progress, Snapshot},
    rules,
    settings::{Mode, Settings, Strategy},
    text::nearest,
    time::Time,
};
use revkeeper_sidecar::{
    cluster::{Client, Scope},
    evaluator::Evaluator,
};

use super::task::{Job, Stage};
use crate::{
    commands::names::{self, Typed},
    failure::bad_input,
    flags::Restart,
    listing::{Listing, warn_of_unchecked_config},
};

/// For this long after its cutoff, a finished workload counts as part of a restart that is unfinished elsewhere. Later, the
/// same command is taken to ask for a new restart of it.
const SAME_REQUEST: Duration = Duration::from_secs(3600);

const CLOCK_LAG: Duration = Duration::from_secs(2);

pub async fn workloads(
    client: &Client,
    found: &Listing,
    scopes: &[Scope],
    args: &Restart,
) -> Result<BTreeSet<FamilyKey>> {
    let mut known = found.cache.index.families();
    known.retain(|key| Kind::WORKLOADS.contains(&key.kind) && found.snapshot(key).workload.is_some());
    let mut chosen = BTreeSet::new();
    if args.all {
        chosen.extend(known);
    } else if let Some(selector) = &args.selector {
        chosen.extend(names::matching(client, scopes, &Kind::WORKLOADS, selector).await?);
    } else {
        let [Some(namespace)] = scopes else {
            return Err(bad_input("a workload is named within one namespace; give one -n"));
        };
        for (kind, name) in Typed::workloads(&args.workloads)? {
            let key = FamilyKey { namespace: namespace.clone(), kind, name: name.into() };
            if !known.contains(&key) {
                let names = known.iter().filter(|known| known.kind == kind).map(|known| &*known.name);
                let hint = nearest(name, names).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                // The live read tells a missing permission from a missing workload.
                client.get(kind, namespace, name).await?;
                return Err(anyhow!("there is no {key}{hint}"));
            }
            chosen.insert(key);
        }
    }
    Ok(chosen)
}

/// A job for each workload: resumed if a restart of it is unfinished, else with a cutoff just after now.
pub async fn jobs(
    found: &Listing,
    evaluator: &Evaluator,
    chosen: BTreeSet<FamilyKey>,
    args: &Restart,
) -> Result<Vec<Job>> {
    let is_recent = |cutoff: Time| found.now.since(cutoff) < SAME_REQUEST;
    let next_second = next_second(found, &chosen);

    let mut earlier = Vec::new();
    for key in chosen {
        let snapshot = requested(found.snapshot(&key), None, args.strategy);
        let progress = if args.fresh { None } else { progress(found, evaluator, &key, snapshot).await? };
        // Only a new request tries a surge again at once that has failed.
        let progress = progress.filter(|progress| !progress.refused);
        // A cutoff in the future is a restart scheduled for later, and this one is wanted now.
        earlier.push((key, progress.filter(|progress| progress.cutoff <= next_second.plus(CLOCK_LAG))));
    }
    // With no old pod left, an unready pod may be the last replacement, or may have come long after. To resume then could
    // report a restart that replaces nothing.
    let is_unfinished = |key: &FamilyKey, it: &Progress| {
        let is_leaving = |pod: &Pod| !pod.is_dead() && pod.meta.is_terminating() && pod.is_older_than(it.cutoff);
        it.outdated > 0 || (!it.is_done() && is_recent(it.cutoff) && found.snapshot(key).pods.iter().any(is_leaving))
    };
    let unfinished = earlier.iter().filter_map(|(key, progress)| progress.as_ref().filter(|it| is_unfinished(key, it)));
    let open: BTreeSet<Time> = unfinished.map(|it| it.cutoff).collect();

    let (mut jobs, settings) = (Vec::new(), evaluator.settings());
    for (key, earlier) in earlier {
        let resumed =
            earlier.filter(|it| is_unfinished(&key, it) || (open.contains(&it.cutoff) && is_recent(it.cutoff)));
        let snapshot =
            Snapshot { now: next_second, ..requested(found.snapshot(&key), Some(next_second), args.strategy) };
        let Some(workload) = &snapshot.workload else { continue };
        let (uid, is_resumed) = (workload.meta.uid.clone(), resumed.is_some());
        let as_it_goes_on = if is_resumed { requested(found.snapshot(&key), None, args.strategy) } else { snapshot };
        let family = found.evaluate(evaluator, &key, as_it_goes_on.clone()).await?;
        warn_of_unchecked_config(&family);
        let plan = family.plan;
        let stage = first_stage(&as_it_goes_on, plan.restart.as_ref(), settings);
        let mut job = Job::new(key, uid, plan.restart.clone().unwrap_or_default(), is_resumed, stage);
        job.note_kept_pods(&plan);
        jobs.push(job);
    }
    Ok(jobs)
}

/// A time that is just after now, and after the creation of all these workloads' pods.
pub fn next_second<'a>(found: &Listing, workloads: impl IntoIterator<Item = &'a FamilyKey>) -> Time {
    // Our estimate of the API server's clock can be a second behind the pods that it has stamped.
    let created = workloads.into_iter().flat_map(|key| found.snapshot(key).pods).filter_map(|pod| pod.meta.created);
    created.fold(found.now, Time::max).min(found.now.plus(CLOCK_LAG)).plus(Duration::from_secs(1))
}

/// `progress` is what the policy has said of this snapshot.
pub fn first_stage(snapshot: &Snapshot, progress: Option<&Progress>, settings: &Settings) -> Stage {
    let mode = settings.for_family(&rules::RESTART, snapshot).mode();
    let meta = snapshot.workload.as_ref().map(|workload| workload.meta.clone()).unwrap_or_default();
    match progress {
        _ if mode != Mode::Enforce => Stage::Skipped(format!("rules.restart.mode is {} for it", mode.name())),
        None if meta.has_keep_label => Stage::Skipped(format!("it has the label {KEEP_LABEL}")),
        None if meta.is_terminating() => Stage::Skipped("it is being deleted".into()),
        None if let Some(why) = snapshot.unreadable() => Stage::Failed(why),
        None => Stage::Failed("the policy does not restart it".into()),
        Some(Progress { refused: true, waiting, .. }) => Stage::Failed(waiting.clone().unwrap_or_default()),
        Some(_) => Stage::Running,
    }
}

/// The snapshot as it will be once its labels ask for this. Without a `cutoff`, the one that it has stays.
fn requested(mut snapshot: Snapshot, cutoff: Option<Time>, strategy: Option<Strategy>) -> Snapshot {
    if let Some(labels) = snapshot.workload.as_mut().map(|workload| &mut workload.meta.labels)
        && let Some(cutoff) = cutoff.or_else(|| Time::from_label(labels.get(RESTART_LABEL)?))
    {
        let with = strategy.map(|strategy| (RESTART_WITH_LABEL.into(), strategy.for_request(cutoff).into()));
        let before = (RESTART_LABEL.into(), cutoff.unix().to_string().into());
        *labels = labels.iter().cloned().chain([before]).chain(with).collect();
    }
    snapshot
}

async fn progress(
    found: &Listing,
    evaluator: &Evaluator,
    key: &FamilyKey,
    snapshot: Snapshot,
) -> Result<Option<Progress>> {
    Ok(found.evaluate(evaluator, key, snapshot).await?.plan.restart)
}
