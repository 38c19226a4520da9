//! `wait`: follow rollouts to their end.
//!
//! It reads only each workload and what that selects. So it needs only `get` and `list` in one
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
use revkeeper_guards::Planned;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::Role,
    protocol::{Code, Obstacle, RolloutState, Snapshot, Status, Target},
    time::brief,
};
use revkeeper_sidecar::{cluster::Client, evaluator::Evaluator};
use serde::Serialize;
use tokio::time::Instant;

use self::follower::{Follower, Outcome, Terms};
use super::{
    follow::{Follow, Rounds, Subjects},
    names::Typed,
};
use crate::{
    failure::bad_input,
    flags::{Connection, rollout::Wait},
    listing::Listing,
    logging,
    output::{
        self, Entry, Printable,
        causes::{self, Cause},
        live::{Display, Row},
        note,
    },
};

const FAILED: u8 = 3;

struct Waiter<'a> {
    client: &'a Client,
    evaluator: Evaluator,
    args: &'a Wait,
    began: Instant,
    followers: Vec<Follower>,
    display: Display,
    last_failure: String,
}

pub async fn run(connection: &Connection, args: &Wait) -> Result<ExitCode> {
    let began = Instant::now();
    logging::start_for_lookups();
    Typed::diagnosed(&args.workloads)?;
    let in_manifests = select::in_manifests(args)?;
    let (evaluator, client) = (args.policy.start(connection).await?, connection.connect().await?);
    let workloads = select::workloads(&client, connection, args, in_manifests).await?;
    let key = args.digest.load(&args.policy)?;

    let mut waiter = Waiter {
        client: &client,
        evaluator,
        args,
        began,
        followers: workloads.into_iter().map(Follower::new).collect(),
        display: Display::new(args.output),
        last_failure: String::new(),
    };
    let deadline = if args.timeout.is_zero() { None } else { began.checked_add(args.timeout) };
    Follow { client: &client, key: &key, deadline }.to_the_end(&mut waiter, None).await?;

    let Waiter { mut followers, mut display, .. } = waiter;
    for follower in followers.iter_mut().filter(|follower| follower.outcome.is_none()) {
        (follower.outcome, follower.took) = (Some(Outcome::TimedOut), began.elapsed());
    }
    display.show(followers.iter().map(row));
    let summary = Summary { workloads: followers.iter().map(Ending::of).collect() };
    output::print(args.output, &summary)?;
    let is_success = summary.workloads.iter().all(|ending| ending.outcome == Some(Outcome::Complete));
    Ok(if is_success { ExitCode::SUCCESS } else { FAILED.into() })
}

impl Waiter<'_> {
    fn open_keys(&self) -> Vec<FamilyKey> {
        self.followers.iter().filter(|it| it.outcome.is_none()).map(|it| it.key.clone()).collect()
    }
}

impl Rounds for Waiter<'_> {
    const PAUSE: Duration = Duration::from_secs(1);

    fn open(&self) -> Option<Subjects> {
        let keys = self.open_keys();
        (!keys.is_empty()).then_some(Subjects::Workloads { keys, also: Vec::new() })
    }

    /// A control plane that is away for a moment must not fail a pipeline.
    fn goes_on_after(&mut self, error: &anyhow::Error) -> bool {
        if self.followers.iter().any(|follower| follower.latest.is_none()) {
            return false;
        }
        if std::mem::replace(&mut self.last_failure, error.to_string()) != self.last_failure {
            self.display.show([]);
            note(format!("warning: {error}"));
        }
        self.display.show(self.followers.iter().map(row));
        true
    }

    /// In the last round, each obstacle comes with its checked advice.
    async fn take(&mut self, found: Listing, is_last: bool) -> Result<()> {
        let keys = self.open_keys();
        let ask = |snapshot: &mut Snapshot| {
            (snapshot.extras.status, snapshot.extras.all_checks) = (true, is_last);
            self.args.detail.ask(&mut snapshot.extras);
            snapshot.extras.stable_for = self.args.stable_for.map(|time| time.as_secs());
        };
        let families: Vec<Planned> = found.evaluate_each(&self.evaluator, keys, ask).try_collect().await?;
        let terms = Terms { grace: self.args.grace, drained: self.args.drained };
        let mut search = orphans::Search::new(self.client);
        let open = self.followers.iter_mut().filter(|follower| follower.outcome.is_none());
        for (follower, family) in open.zip(&families) {
            let seen = family.snapshot.workload.as_ref().zip(Entry::of(&follower.key, family)?);
            match &seen {
                None if follower.latest.is_none() => return Err(bad_input(format!("there is no {}", follower.key))),
                Some((workload, entry))
                    if terms.drained
                        && workload.kind.role() == Role::Workload
                        && entry.status.state == RolloutState::Complete =>
                {
                    let orphans = search.beside(workload, &follower.key.namespace).await?;
                    follower.has_no_service = orphans.is_none();
                    follower.orphans = orphans.unwrap_or_default();
                }
                _ => {}
            }
            follower.outcome = follower.observe(seen, terms);
            follower.took = self.began.elapsed();
        }
        if !is_last {
            self.display.show(self.followers.iter().map(row));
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
    fn obstacle(&self) -> Option<&Obstacle> {
        self.status.as_ref()?.obstacle.as_ref()
    }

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
        let failed =
            self.workloads.iter().filter_map(|ending| Some((ending, ending.target.as_ref()?, ending.cause.as_ref()?)));
        let causes = failed.map(|(ending, target, cause)| match ending.obstacle() {
            Some(obstacle) => Cause::of(target, obstacle),
            None => Cause::plain(target, cause, ending.fix.as_deref()),
        });
        causes::write(out, causes.collect(), "\n", "")?;
        let lacks_config = |it: &Ending| {
            it.outcome == Some(Outcome::Failed) && it.obstacle().is_some_and(|it| it.code == Code::MissingConfig)
        };
        if self.workloads.iter().any(lacks_config) {
            writeln!(out, "\nIf a controller makes that config a little later, give wait a longer --grace.")?;
        }
        Ok(())
    }
}
