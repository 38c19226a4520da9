//! One request at a time. A read may be tried again, but never a write, which would then rest on a stale decision.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{Method, Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use revkeeper_policy::{protocol::WRITE_TIMEOUT, text::Text, time::Time};
use serde_json::Value;

use super::{
    Call, Scope,
    clock::Clock,
    error::{Error, Status, is_cut},
    link::{Issuer, Link, Traffic},
    retry::Retries,
    root_cause,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server's own limit. A write can need much of it, since an admission webhook may take 30 s.
const TIMEOUT: Duration = Duration::from_secs(60);
/// For reads that are of use only while they are fresh.
pub(super) const BRIEF_RETRY_WINDOW: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Client {
    link: Arc<Link>,
    traffic: Traffic,
    address: Arc<str>,
    clock: Arc<Clock>,
    timeout: Duration,
    is_under_lease: bool,
    /// Whether a proxy has refused to pass on objects that are cut down to their metadata, as Teleport does.
    needs_whole_objects: Arc<AtomicBool>,
}

impl Client {
    pub async fn new(mut config: kube::Config, issuer: Option<Box<dyn Issuer>>) -> anyhow::Result<Self> {
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let address = config.cluster_url.to_string().trim_end_matches('/').into();
        Ok(Self { address, ..Self::with(Link::open(config, issuer).await?, Clock::default()) })
    }

    /// A client whose requests go to any service, and whose time is that of `clock`.
    pub fn over(inner: kube::Client, clock: Clock) -> Self {
        Self::with(Link::over(inner), clock)
    }

    fn with(link: Link, clock: Clock) -> Self {
        Self {
            link: link.into(),
            traffic: Traffic::Any,
            address: "the API server".into(),
            clock: clock.into(),
            timeout: TIMEOUT,
            is_under_lease: false,
            needs_whole_objects: Arc::default(),
        }
    }

    /// Waits this long for each answer.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Prepares for watches in each of these namespaces.
    pub async fn watching(self, scopes: &[Scope]) -> Self {
        self.link.share(scopes).await;
        self
    }

    pub(super) fn for_watch_in(&self, scope: &Scope) -> Self {
        Self { traffic: scope.clone().map_or(Traffic::Any, Traffic::WatchesIn), ..self.clone() }
    }

    /// For many small reads at once, which then share a connection. Their answers are not compressed.
    pub(crate) fn for_lookups(&self) -> Self {
        Self { traffic: Traffic::Lookups, ..self.clone() }
    }

    /// Gives each write up in time for another process to take the Lease. Without this, a slow one is waited for.
    #[must_use]
    pub fn under_lease(self) -> Self {
        Self { is_under_lease: true, ..self }
    }

    /// The context's namespace, or in a pod its own.
    pub fn default_namespace(&self) -> Text {
        self.link.current().default_namespace().into()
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
        let late = |_| Err(self.unreachable(format!("no answer in {} s to {call}", self.timeout.as_secs_f32())));
        tokio::time::timeout(self.timeout, work).await.unwrap_or_else(late)
    }

    /// Asks again at once where the answer shows how a read has to be made instead.
    async fn respond(&self, call: &Call<'_>) -> Result<Response<Body>, Error> {
        let (mut may_log_in, mut whole) = (self.link.can_renew(), self.needs_whole_objects.load(Ordering::Relaxed));
        loop {
            match self.exchange(call, whole).await {
                Err(Error::Unauthorized { .. }) if call.is_read() && may_log_in => may_log_in = false,
                Err(error) if call.is_read() && call.is_metadata_only() && !whole && error.refuses_metadata() => {
                    whole = true;
                    self.needs_whole_objects.store(true, Ordering::Relaxed);
                }
                outcome => return outcome,
            }
        }
    }

    async fn exchange(&self, call: &Call<'_>, whole_objects: bool) -> Result<Response<Body>, Error> {
        let request = call.request(whole_objects)?.map(Body::from);
        let connections = self.link.valid().await.map_err(|cause| self.unreachable(cause))?;
        let connection = connections.carrying(&self.traffic).await;
        let sent = tokio::time::Instant::now();
        let response = connection.send(request).await;
        let response = response.map_err(|error| self.lost(&error, is_cut(&error)))?;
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
            StatusCode::UNAUTHORIZED => {
                connections.expire();
                Error::Unauthorized { address: self.address.to_string() }
            }
            StatusCode::FORBIDDEN => Error::Forbidden { what, status },
            _ => Error::Refused { what, status },
        })
    }

    async fn collect(&self, response: Response<Body>) -> Result<Bytes, Error> {
        // Each piece is dropped as it arrives. Joining them at the end would hold a large page twice.
        let (mut pieces, mut body) = (response.into_body().into_data_stream(), Vec::new());
        while let Some(piece) = pieces.try_next().await.map_err(|error| self.lost(&error, true))? {
            body.extend_from_slice(&piece);
        }
        Ok(body.into())
    }

    pub(super) fn unreachable(&self, cause: String) -> Error {
        Error::Unreachable { address: self.address.to_string(), cause, was_cut: false }
    }

    fn lost(&self, error: &kube::Error, was_cut: bool) -> Error {
        Error::Unreachable { address: self.address.to_string(), cause: root_cause(error), was_cut }
    }
}
