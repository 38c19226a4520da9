//! `sweep`: show the plan, ask, and carry out what was shown and nothing else.
//!
//! One write can outdate the evidence for the next, and a drained ReplicaSet's pods leave in turn. So the work goes in
//! rounds: the namespaces concerned are read and judged again, and a write is made only if it was agreed to and the
//! policy still wants it.

mod agreed;

use std::{process::ExitCode, sync::Arc, time::Duration};

use anyhow::Result;
use futures::TryStreamExt;
use revkeeper_policy::{plan::Directive, text::count};
use tokio::time::Instant;

use self::agreed::Agreed;
use crate::{
    cli::{Connection, Format, Sweep},
    cluster::{Client, Scope},
    evaluation::Evaluated,
    evaluator::Evaluator,
    logging,
    output::{self, Report, SweepResult, note},
    survey::Survey,
    writer::{Outcome, Writer},
};

const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
/// An owner that keeps changing is left to settle.
const MOST_IDLE_ROUNDS: u32 = 3;

pub async fn run(connection: &Connection, args: &Sweep) -> Result<ExitCode> {
    logging::start(tracing::Level::ERROR.into());
    let evaluator = args.policy.start(connection).await?;
    let client = connection.connect().await?;
    let scopes = connection.scopes(Some(client.default_namespace()));
    let (mut report, mut families) =
        look(&client, &evaluator, &scopes, args, |family| family.writes().count() > 0).await?;

    let mut agreed = Agreed::default();
    families.iter().for_each(|family| family.writes().for_each(|directive| agreed.add(family, directive)));
    if args.output == Format::Table {
        output::print(Format::Table, &report)?;
    } else if !args.yes {
        output::show_on_stderr(&report);
    }
    if !args.no_wait && report.has_timers {
        note(
            "Waits that count from when a state was first observed start again with each sweep; --no-wait skips them.",
        );
    }

    let look_again = async |agreed: &Agreed| {
        look(&client, &evaluator, &agreed.scopes(&scopes), args, |family| agreed.concerns(family))
            .await
            .map(|found| found.1)
    };
    if !args.yes && agreed.len() > 0 {
        if !output::confirm(&format!("{} on {}. Go ahead?", count(agreed.len(), "write"), client.address()))? {
            note("Nothing was changed.");
            return Ok(ExitCode::SUCCESS);
        }
        // Any amount of time may have passed.
        families = look_again(&agreed).await?;
    }

    let writer = Writer::new(client.clone(), &args.limits, Arc::default());
    let (began, mut idle_rounds, mut results) = (Instant::now(), 0, Vec::new());
    // A failure ends the rounds, but what was done until then is still printed.
    let rounds = loop {
        let settled = agreed.round(&writer, &families).await;
        idle_rounds = if settled.is_empty() { idle_rounds + 1 } else { 0 };
        results.extend(settled.iter().map(|(directive, outcome)| conclude(args, directive, outcome)));
        let gives_up =
            if agreed.follows_pods() { began.elapsed() > args.timeout } else { idle_rounds >= MOST_IDLE_ROUNDS };
        if agreed.len() == 0 || gives_up {
            break Ok(());
        }
        tokio::time::sleep(BETWEEN_ROUNDS).await;
        match look_again(&agreed).await {
            Ok(found) => families = found,
            Err(error) => break Err(error),
        }
    };
    results.extend(agreed.unsettled().map(|(directive, outcome)| conclude(args, directive, outcome)));

    let unfinished =
        results.iter().filter(|result| matches!(result.outcome, "blocked" | "withheld" | "failed")).count();
    if args.output != Format::Table {
        report.results = Some(results);
        output::print(args.output, &report)?;
    } else if !results.is_empty() {
        let done = results.iter().filter(|result| result.outcome == "done").count();
        output::line(&format!("{done} done, {} left alone, {unfinished} not done.", results.len() - done - unfinished));
    }
    rounds.map(|()| if unfinished == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The whole report, and the families that are `wanted`.
async fn look(
    client: &Client,
    evaluator: &Evaluator,
    scopes: &[Scope],
    args: &Sweep,
    wanted: impl Fn(&Evaluated) -> bool,
) -> Result<(Report, Vec<Evaluated>)> {
    let mut survey = Survey::of_cluster(client, scopes, args.digest.load()?).await?;
    survey.no_wait = args.no_wait;
    let (mut report, mut families) = (Report::new(&survey), Vec::new());
    let mut judged = std::pin::pin!(survey.judged(evaluator));
    while let Some(family) = judged.try_next().await? {
        report.add(family.plan.clone());
        families.extend(Some(family).filter(&wanted));
    }
    Ok((report, families))
}

fn conclude(args: &Sweep, directive: &Directive, outcome: &Outcome) -> SweepResult {
    let message = outcome.describe(directive);
    if args.output == Format::Table {
        output::line(&format!("{}: {message} ({})", directive.target.namespace, directive.rule));
    }
    let Directive { rule, action, target, .. } = directive.clone();
    SweepResult { rule, action, target, outcome: outcome.name(), message }
}
