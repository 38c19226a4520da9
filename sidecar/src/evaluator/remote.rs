//! A Kubewarden policy-server's `/validate_raw` endpoint.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http::{Request, Uri, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use revkeeper_policy::{entry::Reply, text::clip};
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;

use crate::failure::{bad_input, root_cause};

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REQUEST_BYTES: usize = 2 * 1024 * 1024;
const MOST_REPLY_BYTES: usize = 32 * 1024 * 1024;

pub struct Remote {
    url: Uri,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

#[derive(Deserialize)]
struct Review {
    response: Response,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    allowed: bool,
    status: Option<Status>,
    audit_annotations: Option<BTreeMap<String, String>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Status {
    message: Option<String>,
}

impl Remote {
    pub fn new(url: &str) -> Result<Self> {
        let usable =
            |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.path().contains("/validate_raw/");
        let url: Uri = url.parse().ok().filter(usable).ok_or_else(|| {
            bad_input(format!("--policy {url}: expected a .wasm file or http(s)://HOST/validate_raw/ID"))
        })?;
        let tls = ClientConfig::builder_with_provider(crate::crypto().into()).with_safe_default_protocol_versions()?;
        let tls = match url.scheme_str() {
            Some("https") => tls.with_native_roots().context("cannot load trusted certificates")?,
            _ => tls.with_root_certificates(RootCertStore::empty()),
        };
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls.with_no_client_auth()).https_or_http();
        Ok(Self { url, client: Client::builder(TokioExecutor::new()).build(connector.enable_http1().build()) })
    }

    pub async fn post(&self, payload: Vec<u8>) -> Result<Reply> {
        if payload.len() > MOST_REQUEST_BYTES {
            bail!("it has too many live pods or ReplicaSets for a policy-server's 2 MiB; give --policy the .wasm file");
        }
        let request = Request::post(&self.url).header(CONTENT_TYPE, "application/json").body(Full::from(payload))?;
        let exchange = async {
            let response = self.client.request(request).await.map_err(|error| root_cause(&error))?;
            let status = response.status();
            let body = Limited::new(response.into_body(), MOST_REPLY_BYTES).collect().await;
            Ok((status, body.map_err(|error| error.to_string())?.to_bytes()))
        };
        let (status, body) = (tokio::time::timeout(TIMEOUT, exchange).await)
            .unwrap_or_else(|_| Err(format!("no answer in {} s", TIMEOUT.as_secs())))
            .map_err(|cause| anyhow!("cannot reach the policy-server at {}: {cause}", self.url))?;
        if !status.is_success() {
            bail!("the policy-server answered {status}: {}", clip(&String::from_utf8_lossy(&body), 200));
        }
        let Review { response } = serde_json::from_slice(&body).map_err(super::nonsense)?;
        Ok(Reply {
            accepted: response.allowed,
            message: response.status.and_then(|status| status.message),
            code: None,
            audit_annotations: response.audit_annotations,
            warnings: response.warnings,
        })
    }
}
