//! `wait`: follow rollouts to their end.
//!
//! It polls each workload and what that selects, and does not watch. So it needs only `get` and `list` in one
//! namespace, and its cost does not grow with the namespace.

mod follower;
mod orphans;
mod select;

use std::{
    io::{self, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use futures::TryStreamExt;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    plan::Target,
    snapshot::Snapshot,
    status::{State, Status},
    time::brief,
};
use serde::Serialize;
use tokio::time::Instant;

use self::follower::{Follower, Outcome, Terms};
use super::{names::Typed, source, status::Entry};
use crate::{
    cli::{Connection, rollout::Wait},
    cluster::{self, Client},
    config::DigestKey,
    evaluation::Evaluated,
    evaluator::Evaluator,
    failure::bad_input,
    logging,
    output::{
        self, Printable,
        live::{Display, Row},
        note, prose,
    },
};

const FAILED: u8 = 3;
const POLL_EVERY: Duration = Duration::from_secs(1);
/// With many workloads it polls less often, so that it stays near 30 requests a second.
const POLL_EACH: Duration = Duration::from_millis(100);

struct Waiter<'a> {
    client: Client,
    evaluator: Evaluator,
    key: DigestKey,
    args: &'a Wait,
}

pub async fn run(connection: &Connection, args: &Wait) -> Result<ExitCode> {
    let began = Instant::now();
    logging::start_for_lookups();
    Typed::workloads(&args.workloads)?;
    let in_manifests = select::in_manifests(args)?;
    let (evaluator, client) = (args.policy.start(connection).await?, connection.connect().await?);
    let workloads = select::workloads(&client, connection, args, in_manifests).await?;
    let key = args.digest.load(&args.policy)?;

    let mut followers: Vec<Follower> = workloads.into_iter().map(Follower::new).collect();
    let (waiter, mut display) = (Waiter { client, evaluator, key, args }, Display::new(args.output));
    let mut last_failure = String::new();
    loop {
        let mut open: Vec<&mut Follower> = followers.iter_mut().filter(|it| it.outcome.is_none()).collect();
        let is_last = !args.timeout.is_zero() && began.elapsed() >= args.timeout;
        match waiter.poll(&mut open, is_last).await {
            Ok(()) => {}
            // A control plane that is away for a moment must not fail a pipeline.
            Err(error) if open[0].latest.is_some() && error.downcast_ref().is_some_and(may_pass) => {
                if std::mem::replace(&mut last_failure, error.to_string()) != last_failure {
                    display.show([]);
                    note(format!("warning: {error}"));
                }
            }
            Err(error) => return Err(error),
        }
        let pause = POLL_EVERY.max(POLL_EACH.saturating_mul(open.len().try_into().unwrap_or(u32::MAX)));
        for follower in open {
            follower.took = began.elapsed();
            if is_last {
                follower.outcome.get_or_insert(Outcome::TimedOut);
            }
        }
        display.show(followers.iter().map(row));
        if followers.iter().all(|follower| follower.outcome.is_some()) {
            break;
        }
        let left = if args.timeout.is_zero() { pause } else { args.timeout.saturating_sub(began.elapsed()) };
        tokio::time::sleep(pause.min(left)).await;
    }
    let summary = Summary { workloads: followers.iter().map(Ending::of).collect() };
    output::print(args.output, &summary)?;
    let is_success = summary.workloads.iter().all(|ending| ending.outcome == Some(Outcome::Complete));
    Ok(if is_success { ExitCode::SUCCESS } else { FAILED.into() })
}

fn may_pass(error: &cluster::Error) -> bool {
    !error.is_definite() || error.code() == Some(429)
}

impl Waiter<'_> {
    /// With `is_last`, each obstacle comes with its checked advice.
    async fn poll(&self, open: &mut [&mut Follower], is_last: bool) -> Result<()> {
        let keys: Vec<FamilyKey> = open.iter().map(|follower| follower.key.clone()).collect();
        let found = source::read_workloads(&self.client, &keys, self.key.clone()).await?;
        let ask = |snapshot: &mut Snapshot| {
            (snapshot.wants_status, snapshot.asked_about) = (true, is_last);
            snapshot.stable_for = self.args.stable_for.map(|time| time.as_secs());
        };
        let families: Vec<Evaluated> = found.evaluate_each(&self.evaluator, keys, ask).try_collect().await?;
        let terms = Terms { grace: self.args.grace, drained: self.args.drained };
        let mut search = orphans::Search::new(&self.client);
        for (follower, family) in open.iter_mut().zip(&families) {
            let seen = family.snapshot.workload.as_ref().zip(Entry::of(family)?);
            match &seen {
                None if follower.latest.is_none() => return Err(bad_input(format!("there is no {}", follower.key))),
                Some((workload, entry)) if terms.drained && entry.status.state == State::Complete => {
                    let orphans = search.beside(workload, &follower.key.namespace).await?;
                    follower.has_no_service = orphans.is_none();
                    follower.orphans = orphans.unwrap_or_default();
                }
                _ => {}
            }
            follower.outcome = follower.observe(seen, terms);
        }
        Ok(())
    }
}

fn row(follower: &Follower) -> Row {
    let (took, progress) = (brief(follower.took), follower.progress());
    let state = match follower.outcome {
        None => follower.cause().map_or(progress.clone(), |cause| format!("{progress}; {cause}")),
        Some(Outcome::Complete) => match follower.latest.as_ref().and_then(|latest| latest.status.obstacle.as_ref()) {
            Some(remark) => format!("complete after {took}: {progress}; {}", remark.cause),
            None if follower.has_no_service => {
                format!("complete after {took}: {progress}; no Service selects it, so no orphans were looked for")
            }
            None => format!("complete after {took}: {progress}"),
        },
        Some(Outcome::Failed) => format!("failed after {took}: {progress}"),
        Some(Outcome::TimedOut) => format!("timed out after {took}: {progress}"),
        Some(Outcome::Superseded) => format!("superseded after {took}: someone has changed its template again"),
        Some(Outcome::Deleted) => format!("deleted after {took}"),
    };
    let is_running = follower.outcome.is_none();
    Row { subject: follower.key.to_string(), state, is_running, left: is_running.then(|| follower.left()) }
}

#[derive(Serialize)]
struct Summary {
    workloads: Vec<Ending>,
}

#[derive(Serialize)]
struct Ending {
    target: Option<Target>,
    outcome: Option<Outcome>,
    seconds: u64,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
    status: Option<Status>,
}

impl Ending {
    fn of(follower: &Follower) -> Self {
        let latest = follower.latest.as_ref();
        let has_cause = matches!(follower.outcome, Some(Outcome::Failed | Outcome::TimedOut));
        Self {
            target: latest.map(|latest| latest.target.clone()),
            outcome: follower.outcome,
            seconds: follower.took.as_secs(),
            message: row(follower).state,
            cause: if has_cause { follower.cause() } else { None },
            fix: if has_cause { follower.fix() } else { None },
            status: latest.map(|latest| latest.status.clone()),
        }
    }
}

impl Printable for Summary {
    /// The outcomes have been shown as they came, so only the causes are left.
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for Ending { target, cause, fix, .. } in &self.workloads {
            if let Some((target, cause)) = target.as_ref().zip(cause.as_ref()) {
                writeln!(out)?;
                prose::write_cause_and_fix(
                    out,
                    &target.object_name().to_string(),
                    cause,
                    fix.as_deref().unwrap_or_default(),
                )?;
            }
        }
        Ok(())
    }
}
