//! `run`: the sidecar.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Context, Result};
use revkeeper_policy::model::Kind;
use tokio::net::TcpListener;
use tracing::info;

use crate::{
    cli::{Connection, Run},
    cluster::{Call, Error, lease::Candidate},
    controller::{Controller, Setup, serve},
    logging,
};

pub async fn run(connection: &Connection, args: &Run) -> Result<ExitCode> {
    logging::start(args.log_level);
    let mut stop = std::pin::pin!(stop_signal()?);
    let (controller, mut candidate) = tokio::select! {
        started = start(connection, args) => started?,
        () = &mut stop => return Ok(ExitCode::SUCCESS),
    };

    let listener = TcpListener::bind(args.listen).await.with_context(|| format!("cannot listen on {}", args.listen))?;
    info!(address = %listener.local_addr()?, "listening");
    let campaign = async {
        match &mut candidate {
            Some(candidate) => candidate.campaign(|| controller.revisit()).await,
            None => std::future::pending::<()>().await,
        }
    };
    let outcome = tokio::select! {
        outcome = controller.run(stop) => outcome,
        outcome = axum::serve(listener, serve::router(controller.clone())) => outcome.map_err(Into::into),
        () = campaign => Ok(()),
    };
    if let Some(candidate) = &mut candidate {
        candidate.resign().await;
    }
    info!("stopped");
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn start(connection: &Connection, args: &Run) -> Result<(Arc<Controller>, Option<Candidate>)> {
    let evaluator = args.policy.start(connection).await?;
    let key = args.digest.load()?;
    let client = connection.connect().await?;
    let scopes = connection.scopes(None);
    // A wrong address or credential will not mend itself. A missing right may, so that only keeps the process unready.
    let probe = Call::new("list", Kind::Deployment, scopes[0].as_deref()).query("limit", 1);
    if let Err(error @ (Error::Unreachable { .. } | Error::Unauthorized { .. })) = client.send(&probe).await {
        return Err(error.into());
    }

    let mode = if args.enforce { "enforcing" } else { "reporting only; --enforce would act" };
    info!(server = %client.address(), version = %env!("CARGO_PKG_VERSION"), "{mode}");
    let candidate = args.enforce.then(|| {
        let namespace = args.lease.lease_namespace.clone().unwrap_or_else(|| client.default_namespace());
        Candidate::new(client.clone(), namespace, args.lease.lease_name.clone())
    });
    let mandate = Arc::new(candidate.as_ref().map(Candidate::leadership));
    let setup = Setup { client, evaluator, key, mandate, scopes, tracks_config: true };
    Ok((Controller::new(setup, &args.limits), candidate))
}

/// Listens from the moment it is called, not from when it is first awaited.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
