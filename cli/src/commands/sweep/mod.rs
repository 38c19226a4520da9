//! `sweep`: show the plan, ask, and carry out what was shown, down to the pods of a ReplicaSet that it deletes.
//!
//! One write can outdate the evidence for the next, and a drained ReplicaSet's pods leave in turn. So the work goes in
//! rounds: the namespaces concerned are listed and reconciled again, and a write is made only if it was agreed to and the
//! policy still wants it.

mod agreed;

use std::{
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use futures::StreamExt;
use parking_lot::Mutex;
use revkeeper_guards::Planned;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    protocol::{ConfigState, Directive, Effect, Grant, Peers},
    text::count,
    time::brief,
};
use revkeeper_sidecar::{
    cluster::Scope,
    controller::{Controller, Coordination, Task},
    evaluator::Evaluator,
    writer::{Outcome, describe_outcome, outcome_name},
};
use tokio::time::Instant;

use self::agreed::Agreed;
use super::{
    follow::{Follow, Rounds, Subjects},
    sidecars::Sidecars,
    signals::Stop,
    source,
};
use crate::{
    flags::{Connection, Format, Sweep},
    listing::Listing,
    logging,
    output::{self, Report, SweepResult, note},
};

/// An owner that keeps changing is left to settle.
const MOST_IDLE_ROUNDS: u32 = 3;
const IDLE_ROUNDS_WORTH_A_NOTE: u32 = 10;

struct SweepTask {
    agreed: Mutex<Agreed>,
    /// `None` if stop switches are ignored.
    sidecars: Option<Sidecars>,
    is_interrupted: AtomicBool,
}

impl SweepTask {
    /// Why nothing may be written in this namespace.
    fn stop(&self, namespace: &str) -> Option<String> {
        if self.is_interrupted.load(Ordering::Relaxed) {
            return Some("the sweep was interrupted".into());
        }
        self.sidecars.as_ref()?.stop(namespace)
    }
}

impl Task for SweepTask {
    fn may_write(&self, family: &FamilyKey) -> Result<(), String> {
        self.stop(&family.namespace).map_or(Ok(()), Err)
    }

    fn wants(&self, family: &Planned, directive: &Directive) -> bool {
        self.agreed.lock().covers(family, directive)
    }
}

struct Sweeper<'a> {
    args: &'a Sweep,
    scopes: &'a [Scope],
    task: &'a SweepTask,
    controller: Arc<Controller>,
    began: Instant,
    idle_rounds: u32,
    has_given_up: bool,
    results: Vec<SweepResult>,
}

impl Rounds for Sweeper<'_> {
    const PAUSE: Duration = Duration::from_millis(500);

    fn open(&self) -> Option<Subjects> {
        let agreed = self.task.agreed.lock();
        let namespaces = agreed.unsettled().map(|(directive, _)| &directive.target.namespace);
        (agreed.len() > 0 && !self.has_given_up).then(|| Subjects::namespaces(namespaces, self.scopes))
    }

    async fn take(&mut self, found: Listing) -> Result<()> {
        let mut families = found.cache.index.families();
        families.retain(|key| self.task.agreed.lock().concerns(&found.snapshot(key)));
        let reconciled = self.controller.run_once(found.cache, families).await?;

        let mut agreed = self.task.agreed.lock();
        let settled = agreed.settle(&reconciled, |namespace| self.task.stop(namespace));
        self.results.extend(settled.iter().map(|(directive, outcome)| conclude(self.args, directive, outcome)));
        self.idle_rounds = if settled.is_empty() { self.idle_rounds + 1 } else { 0 };
        if self.idle_rounds == IDLE_ROUNDS_WORTH_A_NOTE
            && let Some(why) = agreed.first_wait()
        {
            note(format!("Waiting, until --timeout {} is over: {why}", brief(self.args.timeout)));
        }
        self.has_given_up = if agreed.follows_pods() {
            self.began.elapsed() > self.args.timeout
        } else {
            self.idle_rounds >= MOST_IDLE_ROUNDS
        };
        Ok(())
    }
}

pub async fn run(connection: &Connection, args: &Sweep, stop: Stop) -> Result<ExitCode> {
    logging::start(tracing::Level::ERROR.into());
    let mut evaluator = args.policy.start(connection).await?;
    evaluator.skips_waits = args.no_wait;
    let client = connection.connect().await?;
    let scopes = connection.scopes(Some(client.default_namespace()));
    let key = args.digest.load(&args.policy)?;
    let found = source::read_cluster(&client, &scopes, key.clone(), None).await?;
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

    let mut found = Some(found);
    if !args.yes && agreed.len() > 0 {
        if !output::confirm(&format!("{} on {}. Go ahead?", count(agreed.len(), "write"), client.address()))? {
            note("Nothing was changed.");
            return Ok(ExitCode::SUCCESS);
        }
        // Any amount of time may have passed.
        found = None;
    }

    let heeds_sidecars = !args.policy.no_installed && agreed.len() > 0;
    let sidecars = if heeds_sidecars { Some(Sidecars::find(&client, &args.lease).await) } else { None };
    let task = Arc::new(SweepTask { agreed: agreed.into(), sidecars, is_interrupted: AtomicBool::new(false) });
    let follow = Follow { client: &client, key: &key, deadline: None };
    let controller = follow.controller(evaluator, task.clone(), &args.limits);
    *controller.coordination.lock() = coordination;
    let (began, results) = (Instant::now(), Vec::new());
    let mut sweeper =
        Sweeper { args, scopes: &scopes, task: &task, controller, began, idle_rounds: 0, has_given_up: false, results };
    let signal = stop.listen()?;
    let interrupted = async {
        signal.await;
        task.is_interrupted.store(true, Ordering::Relaxed);
    };
    let rounds = follow.until(interrupted, &mut sweeper, found);
    // A signal or a failure ends the rounds, but what was done until then is still printed.
    let rounds = match &task.sidecars {
        Some(sidecars) => sidecars.beside(rounds).await,
        None => rounds.await,
    };
    let mut results = sweeper.results;
    results.extend(task.agreed.lock().unsettled().map(|(directive, outcome)| conclude(args, directive, outcome)));

    let unfinished =
        results.iter().filter(|result| matches!(result.outcome, "blocked" | "withheld" | "failed")).count();
    if !args.output.is_text() {
        report.results = Some(results);
        output::print(args.output, &report)?;
    } else if !results.is_empty() {
        let done = results.iter().filter(|result| result.outcome == "done").count();
        output::line(&format!("{done} done, {} left alone, {unfinished} not done.", results.len() - done - unfinished));
    }
    let was_interrupted = rounds?.is_some();
    if was_interrupted {
        note("Interrupted. A later sweep, or an enforcing sidecar, carries on.");
    }
    Ok(if unfinished == 0 && !was_interrupted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What is shown, the writes in it, and whose turn it is to restart.
async fn plan(found: &Listing, evaluator: &Evaluator) -> Result<(Report, Agreed, Coordination)> {
    let (mut report, mut agreed) = (Report::new(found, evaluator), Agreed::default());
    let mut lacks_key = false;
    let mut show = |mut family: Planned| {
        lacks_key |= has_unsigned_config(&family);
        family.plan.due().filter(|it| !it.begins_surge()).for_each(|directive| agreed.add(&family, directive));
        for directive in family.plan.directives.iter_mut().filter(|it| it.begins_surge()) {
            directive.effect = Effect::Informational;
            directive.cause += "; sweep could not see that through, so use revkeeper restart";
        }
        report.add(family);
    };
    let (mut coordination, mut restarting) = (Coordination::default(), Vec::new());
    let keys = found.cache.index.families();
    let families = found.evaluate_each(evaluator, keys.clone(), |snapshot| {
        (snapshot.facts.turn, snapshot.facts.peers) = (Some(Grant::NotGranted), Some(Peers::Pending));
    });
    let mut families = std::pin::pin!(families.zip(futures::stream::iter(keys)));
    while let Some((family, key)) = families.next().await {
        let family = family?;
        if family.plan.turn().is_some() || family.plan.consumers().next().is_some() {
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
fn has_unsigned_config(Planned { plan, snapshot, .. }: &Planned) -> bool {
    plan.reads()
        .any(|read| read.content && matches!(snapshot.facts.config.get(&read.of.id()), Some(ConfigState::Exists(_))))
}

fn conclude(args: &Sweep, directive: &Directive, outcome: &Outcome) -> SweepResult {
    let message = describe_outcome(outcome, directive);
    if args.output.is_text() {
        output::line(&format!("{}: {message} ({})", directive.target.namespace, directive.rule));
    }
    let Directive { rule, target, .. } = directive.clone();
    SweepResult { rule, action: directive.action(), target, outcome: outcome_name(outcome), message }
}
