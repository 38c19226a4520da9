//! `restart`: set the cutoff, and show the pods being replaced.
//!
//! The label is the whole request, and the policy does the rest. This follows the same loop as the sidecar, narrowed
//! to these workloads and this rule, and writes only while no sidecar does.

mod display;
mod select;
pub mod sidecars;
mod task;

use std::{process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use futures::StreamExt;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{rules, settings::Mode, snapshot::Snapshot, time::brief};

use self::{
    display::{Summary, rows},
    task::{Job, RestartTask, Stage, has_moved_pod},
};
use super::{names::Typed, run::stop_signal, source};
use crate::{
    cache::Cache,
    cli::{Connection, Restart},
    cluster::{Client, lease},
    controller::{Controller, Setup},
    failure::bad_input,
    logging,
    output::{self, live::Display, note},
};

const READ_LEASES_EVERY: Duration = Duration::from_secs(2);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const UNDO_WITHIN: Duration = Duration::from_secs(10);
const LABELS_AT_ONCE: usize = 16;

pub async fn run(connection: &Connection, args: &Restart) -> Result<ExitCode> {
    logging::start(tracing::Level::ERROR.into());
    Typed::workloads(&args.workloads)?;
    let evaluator = args.policy.start(connection).await?;
    let settings = evaluator.settings().unwrap_or_default();
    let mode = settings.strongest_mode(&rules::RESTART, None);
    if mode != Mode::Enforce {
        return Err(bad_input(format!("rules.restart.mode is {}, so no pod would be replaced", mode.name())));
    }
    let client = connection.connect().await?;
    let scopes = connection.scopes(Some(client.default_namespace()));
    let key = args.policy.sidecars_key();
    let found = source::read_cluster(&client, &scopes, key.clone(), None).await?;

    let mut chosen = select::workloads(&client, &found, &scopes, args).await?;
    if let Some(named) = chosen.iter().find(|key| !args.workloads.is_empty() && settings.excludes(&key.namespace)) {
        return Err(bad_input(format!("{named} is not restarted: its namespace is in excludeNamespaces")));
    }
    chosen.retain(|key| !settings.excludes(&key.namespace));
    if chosen.is_empty() {
        bail!("no Deployment, StatefulSet or DaemonSet matches, outside excluded namespaces");
    }
    let mut jobs = select::jobs(&found, &evaluator, chosen, args).await?;
    drop(found);
    if let Some(resumed) = jobs.iter().find(|job| job.resumed) {
        note(format!("Resuming the restart of {}; --fresh would start over.", resumed.progress.cutoff));
    }

    if !args.dry_run {
        let task = Arc::new(RestartTask::new(jobs));
        let setup = Setup { client: client.clone(), evaluator, key, task: task.clone(), scopes, tracks_config: false };
        follow(&client, &Controller::new(setup, args.limits.for_writer()), &task, args).await?;
        jobs = task.jobs();
    }
    output::print(args.output, &Summary::new(&jobs, args.dry_run))?;
    let fell_short = |job: &Job| match job.stage {
        Stage::Done => false,
        Stage::Running => !args.dry_run,
        Stage::Skipped(_) => !args.workloads.is_empty(),
        Stage::Failed(_) => true,
    };
    Ok(if jobs.iter().any(fell_short) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn follow(client: &Client, controller: &Arc<Controller>, task: &RestartTask, args: &Restart) -> Result<()> {
    let mut display = Display::new(args.output);
    let interrupted = stop_signal()?;
    let timeout = tokio::time::sleep(args.timeout);
    let mut stop = std::pin::pin!(async {
        tokio::select! {
            () = interrupted => "Interrupted".to_string(),
            () = timeout, if !args.timeout.is_zero() => format!("Not done after {}", brief(args.timeout)),
        }
    });
    let watch_leases = async {
        loop {
            tokio::time::sleep(READ_LEASES_EVERY).await;
            read_leases(client, task, args).await;
            controller.requeue();
            task.changed.notify_one();
        }
    };
    let mut watch_leases = std::pin::pin!(watch_leases);
    let request = async {
        read_leases(client, task, args).await;
        if let Some(warning) = task.sidecars.lock().blind_spot() {
            note(warning);
        }
        // Labelling many workloads takes a while, and the switch can be thrown meanwhile.
        tokio::select! {
            () = set_cutoffs(controller, task, args) => {}
            () = &mut watch_leases => {}
        }
    };
    let mut stopped = tokio::select! {
        why = &mut stop => Some(why),
        () = request => None,
    };

    if stopped.is_none() {
        let show = async {
            while task.jobs().iter().any(|job| job.stage == Stage::Running) {
                let jobs = task.jobs();
                let remark = jobs.iter().filter(|job| job.stage == Stage::Running).find_map(|job| {
                    let stop = task.sidecars.lock().stop(&job.key.namespace);
                    stop.or_else(|| controller.broken_watch(&job.key))
                });
                display.show(rows(&jobs, remark, false));
                tokio::time::sleep(BETWEEN_LOOKS).await;
                task.changed.notified().await;
            }
        };
        let until = async {
            tokio::select! {
                why = stop => stopped = Some(why),
                () = show => {}
                () = watch_leases => {}
            }
        };
        let outcome = controller.run(until).await;
        undo_surges(client, controller, task, args).await;
        outcome?;
    }
    display.show(rows(&task.jobs(), None, true));
    if let Some(why) = stopped {
        note(format!(
            "{why}. The request stands, and an enforcing sidecar would carry it on. Until it is done, this command resumes it; after \
             that, it would start a new restart. --dry-run says which."
        ));
    }
    Ok(())
}

/// Hands back the pods that nobody else can be counted on to see to.
async fn undo_surges(client: &Client, controller: &Controller, task: &RestartTask, args: &Restart) {
    let mut left = task.end();
    let undo = async {
        while !left.is_empty() {
            read_leases(client, task, args).await;
            let round = controller.run_once(Cache::of_workloads(client, &left).await?, left.clone()).await?;
            let open: Vec<_> = round.iter().map(|it| &it.family.snapshot).filter(|it| has_moved_pod(it)).collect();
            let is_it = |key: &FamilyKey, it: &Snapshot| {
                it.namespace == key.namespace && it.workload.as_ref().is_some_and(|it| it.meta.name == key.name)
            };
            left.retain(|key| open.iter().any(|snapshot| is_it(key, snapshot)));
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
        anyhow::Ok(())
    };
    let cause = match tokio::time::timeout(UNDO_WITHIN, undo).await {
        Ok(Err(error)) => format!(" ({error:#})"),
        _ => String::new(),
    };
    for key in left {
        note(format!(
            "warning: a pod of {key} could not be handed back to its ReplicaSet{cause}. It serves on until a sidecar, \
             sweep or this command sees to it."
        ));
    }
}

async fn set_cutoffs(controller: &Controller, task: &RestartTask, args: &Restart) {
    let new =
        task.jobs().into_iter().filter(|job| job.stage == Stage::Running && (!job.resumed || args.strategy.is_some()));
    let label = async |job: Job| {
        // A label would start the restart whenever the switch is turned off, long after anyone expects it.
        let stop = task.sidecars.lock().stop(&job.key.namespace);
        if let Some(why) = stop {
            return task.update(&job.key, |job| job.stage = Stage::Failed(why));
        }
        if let Err(error) =
            controller.writer.request_restart(&job.key, &job.uid, job.progress.cutoff, args.strategy).await
        {
            task.update(&job.key, |job| job.stage = Stage::Failed(error.to_string()));
        }
    };
    // No label waits more than a second for its turn, so the look at the switch is still good by then.
    let at_once = match args.limits.max_writes_per_second {
        0 => LABELS_AT_ONCE,
        rate => LABELS_AT_ONCE.min(rate as usize),
    };
    futures::stream::iter(new).for_each_concurrent(at_once, label).await;
}

async fn read_leases(client: &Client, task: &RestartTask, args: &Restart) {
    let look = lease::search(client, args.lease.lease_namespace.as_deref(), args.lease.lease_name.as_deref()).await;
    task.sidecars.lock().update(look);
}
