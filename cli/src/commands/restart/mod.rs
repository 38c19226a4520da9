//! `restart`: set the cutoff, and show the pods being replaced.
//!
//! The label is the whole request, and the policy does the rest. Each round reconciles as the sidecar does, narrowed
//! to these workloads and this rule, and writes only while no sidecar does.

mod display;
mod node;
mod rounds;
mod select;
mod task;

use std::{process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use futures::StreamExt;
use revkeeper_policy::{rules, settings::Mode, time::brief};
use revkeeper_sidecar::{
    cluster::{Client, Scope},
    controller::Controller,
    evaluator::Evaluator,
};

use self::{
    display::{Summary, rows},
    rounds::{Replacing, Undoing},
    task::{Job, RestartTask, Stage},
};
use super::{follow::Follow, names::Typed, sidecars::Sidecars, signals::Stop, source};
use crate::{
    failure::bad_input,
    flags::{Connection, Format, Restart},
    logging,
    output::{self, live::Display, note},
};

const UNDO_WITHIN: Duration = Duration::from_secs(10);
const LABELS_AT_ONCE: usize = 16;

pub async fn run(connection: &Connection, args: &Restart, stop: Stop) -> Result<ExitCode> {
    logging::start(tracing::Level::ERROR.into());
    Typed::workloads(&args.workloads)?;
    let evaluator = args.policy.start(connection).await?;
    let settings = evaluator.settings();
    let mode = settings.strongest_mode(&rules::RESTART, None);
    if mode != Mode::Enforce {
        return Err(bad_input(format!("rules.restart.mode is {}, so no pod would be replaced", mode.name())));
    }
    let client = connection.connect().await?;
    let scopes = connection.scopes(args.node.is_none().then(|| client.default_namespace()));
    let key = args.policy.sidecars_key();
    let (for_node, mut jobs) = match &args.node {
        Some(name) => {
            node::jobs(&client, name, &scopes, key.clone(), &evaluator).await.map(|(it, jobs)| (Some(it), jobs))?
        }
        None => (None, jobs_of_workloads(&client, &scopes, &evaluator, args).await?),
    };

    if !args.dry_run {
        let task = Arc::new(RestartTask::new(jobs, Sidecars::find(&client, &args.lease).await, for_node));
        let follow = Follow { client: &client, key: &key, deadline: None };
        let controller = follow.controller(evaluator, task.clone(), &args.limits);
        let rounds =
            Replacing { controller: &controller, task: &task, scopes: &scopes, display: Display::new(args.output) };
        task.sidecars.beside(carry_out(follow, rounds, args, stop)).await?;
        jobs = task.jobs();
    }
    if args.dry_run && args.output == Format::Name {
        Display::new(args.output).show(
            rows(&jobs, None, true).zip(&jobs).filter(|(_, job)| job.stage != Stage::Running).map(|(row, _)| row),
        );
    }
    output::print(args.output, &Summary::new(&jobs, args.dry_run))?;
    let is_gone = |job: &Job| job.stage == Stage::Done && job.why_kept().is_none();
    match &args.node {
        Some(node) if jobs.is_empty() => {
            note(format!("No Deployment or StatefulSet was found with a pod on node {node}."))
        }
        Some(node) if !args.dry_run && !jobs.iter().all(is_gone) => {
            note(format!("Pods are left that may block a drain or go down in it: revkeeper status --node {node}"));
        }
        _ => {}
    }
    let fell_short = |job: &Job| match job.stage {
        Stage::Done => false,
        Stage::Running => !args.dry_run,
        Stage::Skipped(_) => !args.workloads.is_empty(),
        Stage::Failed(_) => true,
    };
    Ok(if jobs.iter().any(fell_short) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn jobs_of_workloads(
    client: &Client,
    scopes: &[Scope],
    evaluator: &Evaluator,
    args: &Restart,
) -> Result<Vec<Job>> {
    let settings = evaluator.settings();
    let found = source::read_cluster(client, scopes, args.policy.sidecars_key(), None).await?;
    let mut chosen = select::workloads(client, &found, scopes, args).await?;
    if let Some(named) = chosen.iter().find(|key| !args.workloads.is_empty() && settings.excludes(&key.namespace)) {
        return Err(bad_input(format!("{named} is not restarted: its namespace is in excludeNamespaces")));
    }
    chosen.retain(|key| !settings.excludes(&key.namespace));
    if chosen.is_empty() {
        bail!("no Deployment, StatefulSet or DaemonSet matches, outside excluded namespaces");
    }
    let jobs = select::jobs(&found, evaluator, chosen, args).await?;
    if let Some(resumed) = jobs.iter().find(|job| job.resumed) {
        note(format!("Resuming the restart of {}; --fresh would start over.", resumed.progress.cutoff));
    }
    Ok(jobs)
}

async fn carry_out(follow: Follow<'_>, mut rounds: Replacing<'_>, args: &Restart, stop: Stop) -> Result<()> {
    let Replacing { controller, task, .. } = rounds;
    let interrupted = stop.listen()?;
    let timeout = tokio::time::sleep(args.timeout);
    let mut stop = std::pin::pin!(async {
        let why = tokio::select! {
            () = interrupted => "Interrupted".to_string(),
            () = timeout, if !args.timeout.is_zero() => format!("Not done after {}", brief(args.timeout)),
        };
        task.end();
        why
    });
    let mut stopped = tokio::select! {
        why = &mut stop => Some(why),
        () = set_cutoffs(controller, task, args) => None,
    };
    if stopped.is_none() {
        rounds.show(None);
        let outcome = follow.until(stop, &mut rounds, None).await;
        undo_surges(follow, controller, task).await;
        stopped = outcome?;
    }
    rounds.display.show(rows(&task.jobs(), None, true));
    if let Some(why) = stopped.as_ref().filter(|_| task.for_node.is_some()) {
        note(format!("{why}. The same command goes on with the pods that are still on the node."));
    } else if let Some(why) = stopped {
        note(format!(
            "{why}. The request stands, and an enforcing sidecar would carry it on. While an old pod is left, this \
             command resumes it; after that, it would start a new restart. --dry-run says which."
        ));
    }
    Ok(())
}

/// Hands back the pods that nobody else can be counted on to see to.
async fn undo_surges(follow: Follow<'_>, controller: &Controller, task: &RestartTask) {
    task.end();
    let mut rounds = Undoing { controller, left: task.open_surges() };
    let cause = match tokio::time::timeout(UNDO_WITHIN, follow.to_the_end(&mut rounds, None)).await {
        Ok(Err(error)) => format!(" ({error:#})"),
        _ => String::new(),
    };
    for Job { key, .. } in rounds.left {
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
        if let Some(why) = task.sidecars.stop(&job.key.namespace) {
            return task.update(&job.key, |job| job.stage = Stage::Failed(why));
        }
        if task.for_node.is_some() {
            return;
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
