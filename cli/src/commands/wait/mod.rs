//! `wait`: follow a release to its end.
//!
//! [`select`] and [`release`] say which objects that is, and [`view`] and [`feeds`] read them. [`waiter`] has the policy
//! judge each [`follower`] once a second. [`summary`], [`junit`] and [`github`] report the outcomes. It never writes.

mod feeds;
mod follower;
mod github;
mod junit;
mod orphans;
mod release;
mod select;
mod summary;
mod view;
mod waiter;
mod wording;

use std::{process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail};
use revkeeper_sidecar::config::DigestKey;
use tokio::time::{Instant, timeout_at};

use self::{
    follower::Follower,
    summary::{Ending, Summary},
    waiter::{LAST_ROUND, Waiter},
};
use super::names::Typed;
use crate::{
    flags::{Connection, rollout::Wait},
    logging,
    output::{self, live::Display},
};

const FAILED: u8 = 3;
/// What a `--timeout` of zero stands for.
const FOR_EVER: Duration = Duration::from_secs(10 * 365 * 86_400);

pub async fn run(connection: &Connection, args: &Wait) -> Result<ExitCode> {
    logging::start_for_lookups();
    let write_error = |cause: &str| args.junit.iter().try_for_each(|path| junit::write_error(path, cause));
    write_error("the wait did not come to an end")?;
    let summary = wait(connection, args).await.inspect_err(|error| _ = write_error(&format!("{error:#}")))?;
    output::print(args.output, &summary)?;
    github::report(&summary);
    args.junit.iter().try_for_each(|path| junit::write(path, &summary))?;
    Ok(if summary.is_success() { ExitCode::SUCCESS } else { FAILED.into() })
}

async fn wait(connection: &Connection, args: &Wait) -> Result<Summary> {
    let began = Instant::now();
    let deadline = began + if args.timeout.is_zero() { FOR_EVER } else { args.timeout.min(FOR_EVER) };
    Typed::diagnosed(&args.workloads)?;
    let manifests = select::manifests(args)?;
    // The labels say how far a change of config has got, so a sidecar's key is not looked for.
    let key = match args.digest.load(&args.policy)? {
        given @ DigestKey::Given(_) => given,
        _ => DigestKey::Unused,
    };
    let prepare = async {
        let (evaluator, client) = (args.policy.start(connection).await?, connection.connect().await?);
        let selection = select::all(&client, connection, args, manifests).await?;
        anyhow::Ok((evaluator, client, selection))
    };
    let prepared = timeout_at(deadline + LAST_ROUND, prepare).await.ok();
    let (evaluator, client, selection) = prepared.context("the API server did not answer within --timeout")??;

    let mut waiter = Waiter {
        client: &client,
        evaluator,
        key,
        args,
        began,
        followers: selection.subjects.into_values().map(Follower::new).collect(),
        has_custom_resources: selection.has_custom_resources,
        display: Display::new(args.output),
    };
    let unread = waiter.follow(deadline).await?;
    let mut summary = Summary::of(&waiter.followers, selection.not_followed, client.now());
    summary.objects.extend(selection.revision.filter(|revision| revision.has_failed).map(Ending::of_failed));
    // A pipeline goes back on a release that has failed, and this one may be sound.
    if let Some(cause) = unread.filter(|_| !summary.is_success()) {
        bail!("the outcome is not known, because the cluster could not be read when the time was up: {cause}");
    }
    Ok(summary)
}
