//! The HTTP client for servers other than the API server.

use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{ClientConfig, RootCertStore};

use crate::failure::root_cause;

pub struct Http {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    timeout: Duration,
}

impl Http {
    /// Unless it `needs_tls`, it also works on a machine that trusts no certificate.
    pub fn new(needs_tls: bool, timeout: Duration) -> Result<Self> {
        let tls = ClientConfig::builder_with_provider(crate::crypto().into()).with_safe_default_protocol_versions()?;
        let tls = match tls.clone().with_native_roots() {
            Err(_) if !needs_tls => tls.with_root_certificates(RootCertStore::empty()),
            roots => roots.context("cannot load trusted certificates")?,
        };
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls.with_no_client_auth()).https_or_http();
        Ok(Self { client: Client::builder(TokioExecutor::new()).build(connector.enable_http1().build()), timeout })
    }

    /// The whole answer, whatever its status, or why there is none.
    pub async fn send(&self, request: Request<Full<Bytes>>, most_bytes: usize) -> Result<Response<Bytes>, String> {
        let exchange = async {
            let (head, body) = self.client.request(request).await.map_err(|error| root_cause(&error))?.into_parts();
            match Limited::new(body, most_bytes).collect().await {
                Ok(body) => Ok(Response::from_parts(head, body.to_bytes())),
                Err(error) if error.is::<LengthLimitError>() => Err(format!("its answer is over {most_bytes} bytes")),
                Err(error) => Err(error.to_string()),
            }
        };
        (tokio::time::timeout(self.timeout, exchange).await)
            .unwrap_or_else(|_| Err(format!("no answer in {} s", self.timeout.as_secs())))
    }
}
