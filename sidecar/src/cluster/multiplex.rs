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
        Ok(Client::over(connect(config)?, Clock::default()).version().await?)
    };
    let files = namespaces * 8;
    probe.await.inspect_err(|cause| warn!(%cause, "no HTTP/2, so the watches need up to {files} open files")).is_ok()
}

/// By namespace.
pub fn connections(config: &Config, namespaces: &[Text]) -> Result<HashMap<Text, kube::Client>> {
    let mut shared = HashMap::new();
    for namespaces in namespaces.chunks(NAMESPACES_EACH) {
        let client = connect(config)?;
        shared.extend(namespaces.iter().map(|namespace| (namespace.clone(), client.clone())));
    }
    Ok(shared)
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
