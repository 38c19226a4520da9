//! An HTTP client for one loopback server, with no retries and no proxy.

use std::future::ready;

use futures::{AsyncBufReadExt, StreamExt, stream::BoxStream};
use http::{Method, Request, header::CONTENT_TYPE};
use k8s_openapi::jiff::Timestamp;
use kube::{Client, Config};
use revkeeper_e2e_common::api::{self, Api, JSON, MERGE_PATCH};
use serde_json::Value;

use crate::{
    certificate::Certificate,
    net::RUNTIME,
    wait::{PATIENCE, eventually},
};

#[derive(Clone)]
pub struct Http(pub Client);

#[derive(Debug)]
pub struct Response {
    pub code: u16,
    pub body: String,
}

impl Http {
    pub fn new(url: &str, trust: Option<&Certificate>, token: Option<&str>) -> Self {
        let mut config = Config::new(url.parse().expect("a valid URL"));
        config.root_cert = Some(trust.iter().map(|certificate| certificate.der()).collect());
        config.auth_info.token = token.map(Into::into);
        config.default_retry = false;
        // A proxy that is built on this has to pass an answer on as it is.
        config.disable_compression = true;
        config.read_timeout = Some(PATIENCE * 5);
        let _runtime = RUNTIME.enter();
        Self(Client::try_from(config).expect("cannot make an HTTP client"))
    }

    /// A request that got no answer has code 0, and the cause as its body.
    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Response {
        let content = if method == Method::PATCH { MERGE_PATCH } else { JSON };
        self.send_as(method, path, content, body).await
    }

    async fn send_as(&self, method: Method, path: &str, content: &str, body: Option<&Value>) -> Response {
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, content).body(body.into());
        let exchange = async {
            let response = self.0.send(request.expect("a valid request")).await?;
            let code = response.status().as_u16();
            let body = String::from_utf8_lossy(&response.into_body().collect_bytes().await?).into_owned();
            kube::Result::<_>::Ok(Response { code, body })
        };
        exchange.await.unwrap_or_else(|error| Response { code: 0, body: error.to_string() })
    }

    /// The lines of an answer that does not end, such as a watch.
    pub async fn lines(&self, method: Method, path: &str, body: &str) -> BoxStream<'static, String> {
        let request = Request::builder().method(method).uri(path).body(body.into()).expect("a valid request");
        let answer = self.0.request_stream(request).await.unwrap_or_else(|error| panic!("cannot read {path}: {error}"));
        answer.lines().take_while(|line| ready(line.is_ok())).map(Result::unwrap_or_default).boxed()
    }

    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Response {
        RUNTIME.block_on(self.send(method, path, body))
    }

    pub fn get(&self, path: &str) -> Response {
        self.call(Method::GET, path, None)
    }

    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.call(Method::POST, path, Some(body))
    }
}

/// It tries again until the API server is there to answer.
impl Api for Http {
    fn call(&self, api::Request { method, path, content_type, body }: &api::Request<'_>) -> (u16, Value) {
        let body = Some(*body).filter(|body| !body.is_null());
        eventually("the API server to answer", || {
            let response = RUNTIME.block_on(self.send_as(method.clone(), path, content_type, body));
            let is_answer = (200..500).contains(&response.code);
            is_answer.then(|| (response.code, serde_json::from_str(&response.body).unwrap_or_default()))
        })
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.is_success(), "HTTP {}: {}", self.code, self.body);
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("not JSON ({error}): {}", self.body))
    }
}
