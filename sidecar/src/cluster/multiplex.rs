//! HTTP/2 connections, which the watches of many namespaces share. kube speaks HTTP/1, where each watch takes a file.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Config,
    client::{Body, ConfigExt},
};
use revkeeper_policy::text::Text;
use tower::{BoxError, ServiceBuilder};
use tracing::warn;

use super::{Client, Scope};
use crate::cluster::Clock;

/// Each has up to eight watches, and an API server allows 100 requests at once on a connection.
const NAMESPACES_EACH: usize = 10;
/// One connection that dies silently would otherwise take the next watches with it too.
const PING_EVERY: Duration = Duration::from_secs(30);

/// By namespace. It is empty if the namespaces are few, or if HTTP/2 cannot be had.
pub async fn connections(config: &Config, scopes: &[Scope]) -> HashMap<Text, kube::Client> {
    if scopes.len() <= NAMESPACES_EACH {
        return HashMap::new();
    }
    let share = async {
        anyhow::ensure!(config.proxy_url.is_none(), "it is reached through a proxy");
        Client::over(connect(config)?, Clock::default()).version().await?;
        let mut shared = HashMap::new();
        for namespaces in scopes.chunks(NAMESPACES_EACH) {
            let client = connect(config)?;
            shared.extend(namespaces.iter().flatten().map(|namespace| (namespace.clone(), client.clone())));
        }
        Ok(shared)
    };
    let outcome: Result<_> = share.await;
    let files = scopes.len() * 8;
    outcome
        .inspect_err(|cause| warn!(%cause, "no HTTP/2, so the watches need up to {files} open files"))
        .unwrap_or_default()
}

fn connect(config: &Config) -> Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_only();
    if let Some(name) = &config.tls_server_name {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
    }
    let http = (legacy::Builder::new(TokioExecutor::new()).timer(TokioTimer::new()))
        .http2_only(true)
        .http2_keep_alive_interval(PING_EVERY)
        .build::<_, Body>(tls.enable_http2().wrap_connector(tcp));
    let service = (ServiceBuilder::new().layer(config.base_uri_layer()).option_layer(config.auth_layer()?))
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, &config.default_namespace))
}
