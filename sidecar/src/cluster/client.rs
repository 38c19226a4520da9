//! One request at a time. A read may be tried again, but never a write, which would then rest on a stale decision.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{Method, Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use revkeeper_policy::{text::Text, time::Time};
use serde_json::Value;

use super::{
    Call, Scope,
    clock::Clock,
    error::{Error, Status},
    multiplex,
    retry::Retries,
    root_cause,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server's own limit. A write can need much of it, since an admission webhook may take 30 s.
const TIMEOUT: Duration = Duration::from_secs(60);
/// For reads that are of use only while they are fresh.
pub(super) const BRIEF_RETRY_WINDOW: Duration = Duration::from_secs(2);
/// Short enough that a write sent under the Lease is over before another process can take the Lease.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Client {
    inner: kube::Client,
    config: Option<Arc<kube::Config>>,
    /// By namespace, where there are too many for each watch to have a connection.
    shared: Arc<HashMap<Text, kube::Client>>,
    address: Arc<str>,
    clock: Arc<Clock>,
    is_under_lease: bool,
}

impl Client {
    pub fn new(mut config: kube::Config) -> Result<Self, kube::Error> {
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let address: Arc<str> = config.cluster_url.to_string().trim_end_matches('/').into();
        let inner = kube::Client::try_from(config.clone())?;
        Ok(Self { config: Some(config.into()), address, ..Self::over(inner, Clock::default()) })
    }

    /// A client whose requests go to any service, and whose time is that of `clock`.
    pub fn over(inner: kube::Client, clock: Clock) -> Self {
        Self {
            inner,
            config: None,
            shared: Arc::default(),
            address: "the API server".into(),
            clock: clock.into(),
            is_under_lease: false,
        }
    }

    /// Prepares for watches in each of these namespaces.
    pub async fn watching(self, scopes: &[Scope]) -> Self {
        let Some(config) = &self.config else { return self };
        Self { shared: multiplex::connections(config, scopes).await.into(), ..self }
    }

    pub(super) fn for_watch_in(&self, scope: &Scope) -> Self {
        let shared = scope.as_ref().and_then(|namespace| self.shared.get(namespace));
        Self { inner: shared.unwrap_or(&self.inner).clone(), ..self.clone() }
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
            let exchange = async { self.collect(self.respond(call).await?).await };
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

    pub(super) async fn in_time<T>(
        &self,
        call: &Call<'_>,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        if self.is_under_lease && !call.is_read() {
            let late = |_| Err(Error::SlowWrite { what: call.to_string(), seconds: WRITE_TIMEOUT.as_secs() });
            return tokio::time::timeout(WRITE_TIMEOUT, work).await.unwrap_or_else(late);
        }
        let late = |_| Err(self.unreachable(format!("no answer in {} s to {call}", TIMEOUT.as_secs())));
        tokio::time::timeout(TIMEOUT, work).await.unwrap_or_else(late)
    }

    async fn respond(&self, call: &Call<'_>) -> Result<Response<Body>, Error> {
        let request = call.request()?.map(Body::from);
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
        let (what, mut status) = (call.to_string(), Status::read(code, &self.collect(response).await?));
        status.retry_after = retry_after.map(Duration::from_secs);
        Err(match code {
            StatusCode::UNAUTHORIZED => Error::Unauthorized { address: self.address.to_string() },
            StatusCode::FORBIDDEN => Error::Forbidden { what, status },
            _ => Error::Refused { what, status },
        })
    }

    async fn collect(&self, response: Response<Body>) -> Result<Bytes, Error> {
        // Each piece is dropped as it arrives. Joining them at the end would hold a large page twice.
        let (mut pieces, mut body) = (response.into_body().into_data_stream(), Vec::new());
        while let Some(piece) = pieces.try_next().await.map_err(|error| self.unreachable(root_cause(&error)))? {
            body.extend_from_slice(&piece);
        }
        Ok(body.into())
    }

    pub(super) fn unreachable(&self, cause: String) -> Error {
        Error::Unreachable { address: self.address.to_string(), cause }
    }
}
