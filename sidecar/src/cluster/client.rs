//! One request at a time. A read may be tried again, but never a write, which would then rest on a stale decision.

use std::{fmt, path::Path, sync::Arc, time::Duration};

use anyhow::anyhow;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use kube::client::Body;
use revkeeper_policy::{
    config::ConfigKind,
    model::{Kind, Text},
    time::Time,
};
use serde_json::Value;

use super::{
    clock::Clock,
    error::{Error, Status},
    kubeconfig,
    retry::Retries,
};
use crate::failure::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server's own limit. A write can need much of it, since an admission webhook may take 30 s.
const TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_WINDOW: Duration = Duration::from_secs(30);
/// For reads that are of use only while they are fresh.
pub(super) const BRIEF_RETRY_WINDOW: Duration = Duration::from_secs(2);
/// Short enough that a write sent under the Lease is over before another process can take the Lease.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Client {
    inner: kube::Client,
    address: Arc<str>,
    clock: Arc<Clock>,
    is_under_lease: bool,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub api_version: &'static str,
    pub plural: String,
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        Self { api_version: kind.api_version(), plural: kind.plural() }
    }
}

impl From<ConfigKind> for Resource {
    fn from(kind: ConfigKind) -> Self {
        Self { api_version: "v1", plural: kind.plural().into() }
    }
}

/// A request, in the terms that RBAC uses.
#[derive(Clone)]
pub struct Call<'a> {
    verb: &'static str,
    resource: Resource,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    subresource: Option<&'static str>,
    query: Vec<(&'static str, String)>,
    body: Option<Value>,
    form: Form,
    retry_window: Duration,
    /// In place of the resource's, for one that was discovered or for discovery itself.
    root: Option<&'a str>,
}

/// Of the answer.
#[derive(Clone, Copy)]
enum Form {
    Json,
    Metadata,
    Protobuf,
}

impl<'a> Call<'a> {
    pub fn new(verb: &'static str, resource: impl Into<Resource>, namespace: Option<&'a str>) -> Self {
        let resource = resource.into();
        Self {
            verb,
            resource,
            namespace,
            name: None,
            subresource: None,
            query: Vec::new(),
            body: None,
            form: Form::Json,
            retry_window: RETRY_WINDOW,
            root: None,
        }
    }

    /// A request under `root`, such as `/apis/batch/v1`. Without a `plural` it is for the root itself.
    pub(super) fn under(verb: &'static str, root: &'a str, plural: &str, namespace: Option<&'a str>) -> Self {
        Self { root: Some(root), ..Self::new(verb, Resource { api_version: "", plural: plural.into() }, namespace) }
    }

    #[must_use]
    pub fn name(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    #[must_use]
    pub fn subresource(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    /// Empty values are left out.
    #[must_use]
    pub fn query(mut self, key: &'static str, value: impl ToString) -> Self {
        self.query.extend(Some((key, value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    #[must_use]
    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    /// Asks the API server to leave all but metadata out of its answer.
    #[must_use]
    pub fn metadata_only(self) -> Self {
        Self { form: Form::Metadata, ..self }
    }

    /// The answer may still be JSON.
    #[must_use]
    pub(super) fn prefer_protobuf(self) -> Self {
        Self { form: Form::Protobuf, ..self }
    }

    /// If this is a read, no retry starts later than `retry_window` after the first try.
    #[must_use]
    pub fn retry_within(self, retry_window: Duration) -> Self {
        Self { retry_window, ..self }
    }

    fn accept(&self) -> &'static str {
        match (self.form, self.verb) {
            (Form::Json, _) => "application/json",
            (Form::Protobuf, _) => "application/vnd.kubernetes.protobuf, application/json",
            (Form::Metadata, "list") => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
            (Form::Metadata, _) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
        }
    }

    fn method(&self) -> Method {
        match self.verb {
            "create" => Method::POST,
            "update" => Method::PUT,
            "patch" => Method::PATCH,
            "delete" => Method::DELETE,
            _ => Method::GET,
        }
    }

    /// A review is sent as a creation, but only asks a question.
    fn is_read(&self) -> bool {
        self.method() == Method::GET || self.resource.plural.ends_with("reviews")
    }

    fn uri(&self) -> String {
        let root = if self.resource.api_version.contains('/') { "apis" } else { "api" };
        let mut uri = self.root.map_or_else(|| format!("/{root}/{}", self.resource.api_version), String::from);
        let namespace = self.namespace.map(|namespace| ["namespaces", namespace]).into_iter().flatten();
        let plural = Some(&*self.resource.plural).filter(|plural| !plural.is_empty());
        for segment in namespace.chain(plural).chain(self.name).chain(self.subresource) {
            uri.push('/');
            uri.extend(form_urlencoded::byte_serialize(segment.as_bytes()));
        }
        if !self.query.is_empty() {
            uri.push('?');
            uri += &form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        }
        uri
    }

    pub(super) fn unreadable(&self, cause: impl fmt::Display) -> Error {
        Error::Unreadable {
            what: self.to_string(),
            cause: revkeeper_policy::text::clip(&cause.to_string(), 200).into(),
        }
    }
}

/// `list pods in namespace shop`.
impl fmt::Display for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(root) = self.root.filter(|_| self.resource.plural.is_empty()) {
            return write!(f, "{} {root}", self.verb);
        }
        write!(f, "{} {}", self.verb, self.resource.plural)?;
        self.subresource.iter().try_for_each(|subresource| write!(f, "/{subresource}"))?;
        match self.namespace {
            Some(namespace) => write!(f, " in namespace {namespace}"),
            None => f.write_str(" in all namespaces"),
        }
    }
}

impl Client {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Self> {
        let mut config = kubeconfig::load(kubeconfig, context).await?;
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let address: Arc<str> = config.cluster_url.to_string().trim_end_matches('/').into();
        let inner = kube::Client::try_from(config)
            .map_err(|error| anyhow!("cannot connect to {address}: {}", kubeconfig::explain(&error)))?;
        Ok(Self { inner, address, clock: Arc::default(), is_under_lease: false })
    }

    /// Gives each write up in time for another process to take the Lease. Without this, a slow one is waited for.
    #[must_use]
    pub fn under_lease(self) -> Self {
        Self { is_under_lease: true, ..self }
    }

    /// The context's namespace, or in a pod its own.
    pub fn default_namespace(&self) -> Text {
        self.inner.default_namespace().into()
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub(super) fn clock(&self) -> &Clock {
        &self.clock
    }

    /// The time on the API server's clock, or a little before it.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn until(&self, time: Time) -> Duration {
        self.clock.until(time)
    }

    /// The API server's version, such as `v1.34.3`.
    pub async fn version(&self) -> Result<String, Error> {
        let call = Call::under("get", "/version", "", None);
        let answer = tokio::time::timeout(CONNECT_TIMEOUT * 2, self.read::<Value>(&call)).await;
        let version = answer.map_err(|_| self.unreachable("it does not answer".into()))??;
        version["gitVersion"].as_str().map(String::from).ok_or_else(|| call.unreadable("it names no version"))
    }

    /// Sends the request and reads the whole answer.
    pub async fn send(&self, call: &Call<'_>) -> Result<Bytes, Error> {
        let mut retries = Retries::within(if call.is_read() { call.retry_window } else { Duration::ZERO });
        loop {
            let exchange = async { self.collect(self.respond(call).await?.into_body()).await };
            let error = match self.in_time(call, exchange).await {
                Ok(body) => return Ok(body),
                Err(error) => error,
            };
            let Some(wait) = retries.after(&error) else { return Err(error) };
            tokio::time::sleep(wait).await;
        }
    }

    /// Sends the request and returns the answer as it arrives.
    pub(super) async fn stream(&self, call: &Call<'_>) -> Result<Body, Error> {
        self.in_time(call, self.respond(call)).await.map(Response::into_body)
    }

    async fn in_time<T>(&self, call: &Call<'_>, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        if self.is_under_lease && !call.is_read() {
            let late = |_| Err(Error::SlowWrite { what: call.to_string(), seconds: WRITE_TIMEOUT.as_secs() });
            return tokio::time::timeout(WRITE_TIMEOUT, work).await.unwrap_or_else(late);
        }
        let late = |_| Err(self.unreachable(format!("no answer in {} s to {call}", TIMEOUT.as_secs())));
        tokio::time::timeout(TIMEOUT, work).await.unwrap_or_else(late)
    }

    async fn respond(&self, call: &Call<'_>) -> Result<Response<Body>, Error> {
        let content = if call.verb == "patch" { "application/merge-patch+json" } else { "application/json" };
        let body = call.body.as_ref().map_or_else(Body::empty, |body| body.to_string().into_bytes().into());
        let request = Request::builder()
            .method(call.method())
            .uri(call.uri())
            .header(header::USER_AGENT, concat!("revkeeper/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, call.accept())
            .header(header::CONTENT_TYPE, content)
            .body(body)
            .map_err(|error| call.unreadable(error))?;

        let sent = tokio::time::Instant::now();
        let response = self.inner.send(request).await.map_err(|error| self.unreachable(root_cause(&error)))?;
        let code = response.status();
        if code.is_success() {
            if call.method() == Method::GET
                && let Some(date) = response.headers().get(header::DATE).and_then(|date| date.to_str().ok())
            {
                self.check_clock(date, sent).await;
            }
            return Ok(response);
        }
        let retry_after = response.headers().get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        let (what, mut status) = (call.to_string(), Status::read(code, &self.collect(response.into_body()).await?));
        status.retry_after = retry_after.map(Duration::from_secs);
        Err(match code {
            StatusCode::UNAUTHORIZED => Error::Unauthorized { address: self.address.to_string() },
            StatusCode::FORBIDDEN => Error::Forbidden { what, status },
            _ => Error::Refused { what, status },
        })
    }

    async fn collect(&self, body: Body) -> Result<Bytes, Error> {
        body.collect_bytes().await.map_err(|error| self.unreachable(root_cause(&error)))
    }

    pub(super) fn unreachable(&self, cause: String) -> Error {
        Error::Unreachable { address: self.address.to_string(), cause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_place_in_the_path() {
        let call = Call::new("get", Kind::ReplicaSet, Some("shop")).name("../secrets/x?y").query("continue", "a&b");
        assert_eq!(call.uri(), "/apis/apps/v1/namespaces/shop/replicasets/..%2Fsecrets%2Fx%3Fy?continue=a%26b");
    }
}
