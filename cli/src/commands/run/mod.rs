//! `run`: the sidecar.

mod enforcement;
mod reload;

use std::{future::pending, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use revkeeper_policy::model::Kind;
use revkeeper_sidecar::{
    cluster::{
        Call, Client, Error, Scope,
        lease::{self, Candidate, Seen},
    },
    config::{DigestKey, Keeper, KeySecret},
    controller::{Controller, Setup, serve},
    publish::Publisher,
};
use tokio::net::TcpListener;
use tracing::info;

use self::enforcement::{Enforcement, Selection};
use super::signals::Stop;
use crate::{
    failure::bad_input,
    flags::{Connection, Run},
};

const RESTORE_KEY_WITHIN: Duration = Duration::from_secs(2);

struct Sidecar {
    client: Client,
    controller: Arc<Controller>,
    enforcement: Arc<Enforcement>,
    candidate: Option<Candidate>,
    key: DigestKey,
    listener: TcpListener,
}

pub async fn run(connection: &Connection, args: &Run, stop: Stop) -> Result<ExitCode> {
    let mut stop = std::pin::pin!(stop.listen()?);
    let settings = args.policy.settings.as_deref().filter(|path| path.is_file());
    let settings = settings.map(|path| (path, reload::content(path)));
    if args.enforce
        && let Some((path, Ok(bytes))) = &settings
    {
        reload::refuse_empty(path, bytes)?;
    }
    let Sidecar { client, controller, enforcement, mut candidate, key, listener } = tokio::select! {
        started = start(connection, args) => started?,
        () = &mut stop => return Ok(ExitCode::SUCCESS),
    };

    let campaign = candidate.as_mut().map(|candidate| candidate.campaign(|| controller.requeue()));
    let selection = enforcement.namespaces.as_ref().map(|selection| selection.follow(&client, || controller.requeue()));
    let reload = settings.map(|(path, content)| reload::follow(&controller, path, content));
    let keeper = if let DigestKey::Kept(keeper) = &key { Some(keeper) } else { None };
    let keeping = keeper.map(|keeper| keeper.keep(|| controller.requeue_all()));
    let publisher = enforcement.publisher.as_ref();
    let publishing = publisher.map(|publisher| publisher.run(args.publishing.outlets(), || controller.is_caught_up()));
    let outcome = tokio::select! {
        outcome = controller.run(stop) => outcome,
        outcome = axum::serve(listener, serve::router(controller.clone())) => outcome.map_err(Into::into),
        never = for_ever(campaign) => never,
        never = for_ever(selection) => never,
        never = for_ever(reload) => never,
        never = for_ever(keeping) => never,
        never = for_ever(publishing) => never,
    };
    // Before the Lease is released, or a successor that finds no Secret would make another key.
    if let Some(keeper) = keeper {
        _ = tokio::time::timeout(RESTORE_KEY_WITHIN, keeper.restore()).await;
    }
    if let Some(candidate) = &mut candidate {
        candidate.resign().await;
    }
    info!("stopped");
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn for_ever(task: Option<impl Future>) -> Result<()> {
    if let Some(task) = task {
        task.await;
    }
    pending().await
}

/// Beside an install, it would take a Lease of its own and go by other settings, and each would undo the other's labels.
/// Someone who names a Lease, as the chart does, has thought of that.
async fn refuse_to_rival(client: &Client, scopes: &[Scope]) -> Result<()> {
    let is_own = |seen: &Seen| seen.name == lease::DEFAULT_NAME && *seen.namespace == *client.default_namespace();
    let overlaps = |seen: &Seen| scopes.iter().any(|scope| scope.as_ref().is_none_or(|name| seen.covers(name)));
    let leases = lease::search(client, None, None).await?.leases;
    match leases.iter().find(|seen| seen.holder.is_some() && seen.enforces && !is_own(seen) && overlaps(seen)) {
        Some(Seen { namespace, name, .. }) => Err(bad_input(format!(
            "the sidecar of Lease {namespace}/{name} already enforces in these namespaces; leave --enforce out, or \
             stand by for it with --lease-namespace {namespace} --lease-name {name} and its settings"
        ))),
        None => Ok(()),
    }
}

async fn start(connection: &Connection, args: &Run) -> Result<Sidecar> {
    let evaluator = args.policy.start(connection).await?;
    let given_key = args.digest.given()?;
    let client = connection.connect().await?.under_lease();
    let scopes = connection.scopes(None);
    // A wrong address or credential will not fix itself. A missing permission may, so that only keeps the process unready.
    let probe =
        Call::new("list", Kind::Deployment, scopes[0].as_deref()).query("limit", 1).retry_within(Duration::ZERO);
    if let Err(error @ (Error::Unreachable { .. } | Error::Unauthorized { .. })) = client.send(&probe).await {
        return Err(error.into());
    }
    if args.enforce && args.lease.lease_name.is_none() && args.lease.lease_namespace.is_none() {
        refuse_to_rival(&client, &scopes).await?;
    }
    let client = client.watching(&scopes).await;
    let namespaces = args.enforce_namespace_selector.clone().map(Selection::new);
    if let Some(selection) = &namespaces
        && let Err(error) = selection.probe(&client).await
        && error.code() == Some(400)
    {
        return Err(bad_input(format!("--enforce-namespace-selector: {error}")));
    }

    let mode = if args.enforce { "enforcing" } else { "reporting only; --enforce would act" };
    info!(server = %client.address(), version = %env!("CARGO_PKG_VERSION"), "{mode}");
    let listener = TcpListener::bind(args.listen).await.with_context(|| format!("cannot listen on {}", args.listen))?;
    info!(address = %listener.local_addr()?, "listening");

    let publishes = !args.publishing.publish.is_empty();
    let name = args.lease.lease_name.clone().unwrap_or_else(|| lease::DEFAULT_NAME.into());
    let namespace = args.lease.lease_namespace.clone().unwrap_or_else(|| client.default_namespace());
    let secret = KeySecret::beside_lease(&namespace, &name);
    let mut candidate = (args.enforce || publishes)
        .then(|| Candidate::new(client.clone(), namespace, name.clone()).watching(&scopes).enforcing(args.enforce));
    if let Some(candidate) = &mut candidate {
        // Before the first plan, which would otherwise be logged as if it were a dry run.
        candidate.try_once().await;
    }
    let leadership = candidate.as_ref().map(Candidate::leadership);
    let key = given_key.unwrap_or_else(|| {
        let leadership = if args.enforce { leadership.clone() } else { None };
        DigestKey::Kept(Keeper::new(client.clone(), secret, leadership).into())
    });
    let publisher = match &leadership {
        Some(leadership) if publishes => Some(Publisher::new(client.clone(), leadership.clone(), scopes.clone(), name)),
        _ => None,
    };
    let enforcement = Arc::new(Enforcement { enforce: args.enforce, leadership, publisher, namespaces });
    let setup = Setup {
        client: client.clone(),
        evaluator,
        key: key.clone(),
        task: enforcement.clone(),
        scopes,
        tracks_config: true,
    };
    let controller = Controller::new(setup, args.limits.for_writer());
    if args.metrics_by_namespace {
        controller.metrics.split_findings_by_namespace();
    }
    Ok(Sidecar { client, controller, enforcement, candidate, key, listener })
}
