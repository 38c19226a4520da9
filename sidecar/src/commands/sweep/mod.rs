//! `sweep`: show the plan, ask, and carry out what was shown, down to the pods of a ReplicaSet that it deletes.
//!
//! One write can outdate the evidence for the next, and a drained ReplicaSet's pods leave in turn. So the work goes in
//! rounds: the namespaces concerned are listed and reconciled again, and a write is made only if it was agreed to and the
//! policy still wants it.

mod agreed;

use std::{process::ExitCode, sync::Arc, time::Duration};

use anyhow::Result;
use futures::StreamExt;
use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{config::State, plan::Directive, text::count};
use tokio::time::Instant;

use self::agreed::Agreed;
use super::{restart::sidecars::Sidecars, source};
use crate::{
    cli::{Connection, Format, Lease, Sweep},
    cluster::{Client, Scope, lease},
    controller::{Controller, Coordination, Setup, Task},
    evaluation::{Evaluated, OneShot},
    evaluator::Evaluator,
    logging,
    output::{self, Report, SweepResult, note},
    writer::Outcome,
};

const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
const READ_LEASES_EVERY: Duration = Duration::from_secs(2);
/// An owner that keeps changing is left to settle.
const MOST_IDLE_ROUNDS: u32 = 3;

struct SweepTask {
    agreed: Mutex<Agreed>,
    /// `None` if stop switches are ignored.
    sidecars: Option<Mutex<Sidecars>>,
}

impl SweepTask {
    /// Why nothing may be written in this namespace.
    fn stop(&self, namespace: &str) -> Option<String> {
        self.sidecars.as_ref()?.lock().stop(namespace)
    }

    async fn read_leases(&self, client: &Client, lease: &Lease) {
        let Some(sidecars) = &self.sidecars else { return };
        let look = lease::search(client, lease.lease_namespace.as_deref(), lease.lease_name.as_deref()).await;
        sidecars.lock().update(look);
    }

    async fn follow_leases(&self, client: &Client, lease: &Lease) -> ! {
        loop {
            tokio::time::sleep(READ_LEASES_EVERY).await;
            self.read_leases(client, lease).await;
        }
    }
}

impl Task for SweepTask {
    fn may_write(&self, family: &FamilyKey) -> Result<(), String> {
        self.stop(&family.namespace).map_or(Ok(()), Err)
    }

    fn wants(&self, family: &Evaluated, directive: &Directive) -> bool {
        self.agreed.lock().covers(family, directive)
    }
}

pub async fn run(connection: &Connection, args: &Sweep) -> Result<ExitCode> {
    logging::start(tracing::Level::ERROR.into());
    let evaluator = args.policy.start(connection).await?;
    let client = connection.connect().await?;
    let scopes = connection.scopes(Some(client.default_namespace()));
    let key = args.digest.load(&args.policy)?;
    let list = async |scopes: &[Scope]| {
        let mut found = source::read_cluster(&client, scopes, key.clone(), None).await?;
        found.cache.skips_waits = args.no_wait;
        anyhow::Ok(found)
    };
    let mut found = list(&scopes).await?;
    let (mut report, agreed, coordination) = plan(&found, &evaluator).await?;
    // What is about to be agreed to is shown in full.
    report.is_wide = true;
    if args.output.is_text() {
        output::print(Format::Table, &report)?;
    } else if !args.yes {
        output::show_on_stderr(&report);
    }
    if !args.no_wait && report.has_timers {
        note(
            "Waits that count from when a state was first observed start again with each sweep; --no-wait skips them.",
        );
    }

    if !args.yes && agreed.len() > 0 {
        if !output::confirm(&format!("{} on {}. Go ahead?", count(agreed.len(), "write"), client.address()))? {
            note("Nothing was changed.");
            return Ok(ExitCode::SUCCESS);
        }
        // Any amount of time may have passed.
        found = list(&agreed.scopes(&scopes)).await?;
    }

    let sidecars = (!args.policy.no_installed && agreed.len() > 0).then(Mutex::default);
    let task = Arc::new(SweepTask { agreed: agreed.into(), sidecars });
    task.read_leases(&client, &args.lease).await;
    if let Some(warning) = task.sidecars.as_ref().and_then(|sidecars| sidecars.lock().blind_spot()) {
        note(warning);
    }
    let agreed = &task.agreed;
    let setup = Setup {
        client: client.clone(),
        evaluator,
        key: key.clone(),
        task: task.clone(),
        scopes: scopes.clone(),
        tracks_config: false,
    };
    let controller = Controller::new(setup, args.limits.for_writer());
    *controller.coordination.lock() = coordination;
    let (began, mut idle_rounds, mut results) = (Instant::now(), 0, Vec::new());
    // A failure ends the rounds, but what was done until then is still printed.
    let rounds = async {
        loop {
            let mut families = found.cache.index.families();
            families.retain(|key| agreed.lock().concerns(&found.snapshot(key)));
            let reconciled = controller.run_once(found.cache, families).await?;
            let settled = agreed.lock().settle(&reconciled, |namespace| task.stop(namespace));
            idle_rounds = if settled.is_empty() { idle_rounds + 1 } else { 0 };
            results.extend(settled.iter().map(|(directive, outcome)| conclude(args, directive, outcome)));
            let follows_pods = agreed.lock().follows_pods();
            let gives_up = if follows_pods { began.elapsed() > args.timeout } else { idle_rounds >= MOST_IDLE_ROUNDS };
            if agreed.lock().len() == 0 || gives_up {
                return Ok(());
            }
            tokio::time::sleep(BETWEEN_ROUNDS).await;
            let scopes = agreed.lock().scopes(&scopes);
            found = list(&scopes).await?;
        }
    };
    let rounds: Result<()> = tokio::select! {
        outcome = rounds => outcome,
        never = task.follow_leases(&client, &args.lease) => never,
    };
    results.extend(agreed.lock().unsettled().map(|(directive, outcome)| conclude(args, directive, outcome)));

    let unfinished =
        results.iter().filter(|result| matches!(result.outcome, "blocked" | "withheld" | "failed")).count();
    if !args.output.is_text() {
        report.results = Some(results);
        output::print(args.output, &report)?;
    } else if !results.is_empty() {
        let done = results.iter().filter(|result| result.outcome == "done").count();
        output::line(&format!("{done} done, {} left alone, {unfinished} not done.", results.len() - done - unfinished));
    }
    rounds.map(|()| if unfinished == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What is shown, the writes in it, and whose turn it is to restart.
async fn plan(found: &OneShot, evaluator: &Evaluator) -> Result<(Report, Agreed, Coordination)> {
    let (mut report, mut agreed) = (Report::new(found, evaluator), Agreed::default());
    let mut lacks_key = false;
    let mut show = |mut family: Evaluated| {
        lacks_key |= has_unsigned_config(&family);
        let writes = family.writes.iter().map(|write| &write.directive);
        writes.filter(|it| !it.begins_surge()).for_each(|directive| agreed.add(&family, directive));
        for directive in family.plan.directives.iter_mut().filter(|it| it.begins_surge()) {
            directive.hold_back();
            directive.pending = None;
            directive.reason += "; sweep could not see that through, so use revkeeper restart";
        }
        report.add(family);
    };
    let (mut coordination, mut restarting) = (Coordination::default(), Vec::new());
    let keys = found.cache.index.families();
    let families = found.evaluate_each(evaluator, keys.clone(), |snapshot| snapshot.counts_turns = true);
    let mut families = std::pin::pin!(families.zip(futures::stream::iter(keys)));
    while let Some((family, key)) = families.next().await {
        let family = family?;
        if family.plan.turn.is_some() || !family.plan.consumes.is_empty() {
            coordination.note(&key, &family.snapshot, &family.plan);
            restarting.push(key);
        } else {
            show(family);
        }
    }
    // A canary is chosen once all its peers have been heard, and only then claims its turn.
    for is_last in [false, true] {
        coordination.begin();
        for key in &restarting {
            let mut snapshot = found.snapshot(key);
            coordination.inform(key, &mut snapshot);
            let family = found.evaluate(evaluator, key, snapshot).await?;
            coordination.note(key, &family.snapshot, &family.plan);
            if is_last {
                show(family);
            }
        }
    }
    if lacks_key {
        note("note: no digest key was found, so changes of config are left to a sidecar; --digest-key-file gives one");
    }
    Ok((report, agreed, coordination))
}

/// Whether the policy asked for an object's digest, and got only that the object exists.
fn has_unsigned_config(Evaluated { plan, snapshot, .. }: &Evaluated) -> bool {
    plan.reads.iter().any(|read| read.content && snapshot.config.get(&read.of.id()) == Some(&State::Present(None)))
}

fn conclude(args: &Sweep, directive: &Directive, outcome: &Outcome) -> SweepResult {
    let message = outcome.describe(directive);
    if args.output.is_text() {
        output::line(&format!("{}: {message} ({})", directive.target.namespace, directive.rule));
    }
    let Directive { rule, action, target, .. } = directive.clone();
    SweepResult { rule, action, target, outcome: outcome.name(), message }
}
