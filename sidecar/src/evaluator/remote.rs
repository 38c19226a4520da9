//! A Kubewarden policy-server's `/validate_raw` endpoint.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, anyhow, bail};
use http::{Uri, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Limited};
use revkeeper_policy::{entry::Reply, text::clip};
use serde::Deserialize;
use tokio::net::TcpStream;

use crate::cluster::root_cause;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REQUEST_BYTES: usize = 2 * 1024 * 1024;
const MOST_REPLY_BYTES: usize = 32 * 1024 * 1024;

pub struct Remote {
    url: Uri,
    http: reqwest::Client,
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
    /// `url` is that of the policy under `/validate_raw/`.
    pub fn new(url: Uri) -> Result<Self> {
        // It is in the same pod or cluster as a rule, where a proxy for the internet would not reach it.
        let mut http =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
        if url.scheme_str() == Some("http") {
            http = http.tls_certs_only([]);
        }
        Ok(Self { http: http.build()?, url })
    }

    /// Waits until the server listens, for at most `patience`. If it still does not, the first question says why.
    pub async fn wait(&self, patience: Duration) {
        let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = self.url.port_u16().unwrap_or(if self.url.scheme_str() == Some("https") { 443 } else { 80 });
        let listening = async {
            let mut told = false;
            while let Err(cause) = TcpStream::connect((host, port)).await {
                if !std::mem::replace(&mut told, true) {
                    tracing::info!(url = %self.url, %cause, "waiting for the policy-server");
                }
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        };
        if !patience.is_zero() {
            let _ = tokio::time::timeout(patience, listening).await;
        }
    }

    pub(super) async fn post(&self, payload: Vec<u8>) -> Result<Reply> {
        if payload.len() > MOST_REQUEST_BYTES {
            bail!(
                "it has too many live pods or ReplicaSets for a policy-server's 2 MiB; use the .wasm file as the policy"
            );
        }
        let unreachable = |cause: String| anyhow!("cannot reach the policy-server at {}: {cause}", self.url);
        let request = self.http.post(self.url.to_string()).header(CONTENT_TYPE, "application/json").body(payload);
        let answer = request.send().await.map_err(|error| unreachable(root_cause(&error)))?;
        let status = answer.status();
        let body = Limited::new(reqwest::Body::from(answer), MOST_REPLY_BYTES).collect().await;
        let body = body.map_err(|error| unreachable(root_cause(&*error)))?.to_bytes();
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
