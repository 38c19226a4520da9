//! HTTP/2 connections, which the watches of many namespaces share, or a command's lookups. kube speaks HTTP/1, where each
//! watch takes a file, and each request that is made beside another takes a handshake.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use http::uri::Scheme;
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

use super::{Client, Clock};

/// Each has up to eight watches, and an API server allows 100 requests at once on a connection.
const NAMESPACES_EACH: usize = 10;
/// One connection that dies silently would otherwise take the next watches with it too.
const PING_EVERY: Duration = Duration::from_secs(30);

/// Not if the namespaces are few, or if HTTP/2 cannot be had.
pub async fn is_of_use(config: &Config, namespaces: usize) -> bool {
    if namespaces <= NAMESPACES_EACH {
        return false;
    }
    let probe = async {
        anyhow::ensure!(config.proxy_url.is_none(), "it is reached through a proxy");
        Ok(Client::over(connect(config, Speaks::Http2)?, Clock::default()).version().await?)
    };
    let files = namespaces * 8;
    probe.await.inspect_err(|cause| warn!(%cause, "no HTTP/2, so the watches need up to {files} open files")).is_ok()
}

/// By namespace.
pub fn connections(config: &Config, namespaces: &[Text]) -> Result<HashMap<Text, kube::Client>> {
    let mut shared = HashMap::new();
    for namespaces in namespaces.chunks(NAMESPACES_EACH) {
        let client = connect(config, Speaks::Http2)?;
        shared.extend(namespaces.iter().map(|namespace| (namespace.clone(), client.clone())));
    }
    Ok(shared)
}

/// It speaks HTTP/1 to a server that has nothing else. `None` through a proxy, or without TLS.
pub async fn for_lookups(config: &Config) -> Option<kube::Client> {
    if config.proxy_url.is_some() || config.cluster_url.scheme() != Some(&Scheme::HTTPS) {
        return None;
    }
    let client = connect(config, Speaks::Either).ok()?;
    // Until a first request has shown which it is, each would open a connection of its own.
    _ = client.apiserver_version().await;
    Some(client)
}

#[derive(PartialEq)]
enum Speaks {
    Http2,
    Either,
}

fn connect(config: &Config, speaks: Speaks) -> Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_only();
    if let Some(name) = &config.tls_server_name {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
    }
    let tls = match speaks {
        Speaks::Http2 => tls.enable_http2().wrap_connector(tcp),
        Speaks::Either => tls.enable_all_versions().wrap_connector(tcp),
    };
    let http = (legacy::Builder::new(TokioExecutor::new()).timer(TokioTimer::new()))
        .http2_only(speaks == Speaks::Http2)
        .http2_keep_alive_interval(PING_EVERY)
        .build::<_, Body>(tls);
    let service = (ServiceBuilder::new().layer(config.base_uri_layer()).option_layer(config.auth_layer()?))
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, &config.default_namespace))
}
