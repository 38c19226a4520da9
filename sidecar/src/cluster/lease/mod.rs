//! Leader election on a Lease.
//!
//! Leadership is a deadline on this process's own clock, pushed back by each renewal that succeeds. So it lapses by
//! itself when the API server is away or the process is frozen, before anyone else may take the Lease.

mod search;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
    jiff::Timestamp,
};
use parking_lot::Mutex;
use revkeeper_policy::{protocol::WRITE_TIMEOUT, text::Text};
use tokio::time::{Instant, MissedTickBehavior};
use tracing::{error, info, warn};

pub use self::search::{Found, Seen, search};
use super::{Call, Client, Error, Resource, Scope};

/// Others wait this long after the last renewal they saw.
const DURATION: Duration = Duration::from_secs(15);
/// Writes may start this long after a renewal was sent.
const TENURE: Duration = DURATION.saturating_sub(WRITE_TIMEOUT);
const RENEW_EVERY: Duration = Duration::from_secs(2);

/// The stop switch. On the Lease, with any value but `false`, it stops every write. It is there because that is read
/// every two seconds anyway, and a process that cannot read it may not write either.
pub const STOP_ANNOTATION: &str = "revkeeper/stop";
/// On the Lease: the namespaces that its holder watches, separated by commas, or `*` for all.
const NAMESPACES_ANNOTATION: &str = "revkeeper/namespaces";
/// On the Lease, with the value `true`: its holder only publishes findings, and enforces nothing.
const REPORTING_ANNOTATION: &str = "revkeeper/only-reporting";
/// The Lease's name unless another is given. The chart starts every name with it.
pub const DEFAULT_NAME: &str = "revkeeper";

#[derive(Clone, Default)]
pub struct Leadership(Arc<Mutex<Tenure>>);

#[derive(Default)]
struct Tenure {
    until: Option<Instant>,
    stop: Option<String>,
}

impl Leadership {
    pub fn holds(&self) -> bool {
        self.0.lock().until.is_some_and(|until| Instant::now() < until)
    }

    pub fn is_stopped(&self) -> bool {
        self.0.lock().stop.is_some()
    }

    pub fn may_write(&self) -> Result<(), &'static str> {
        if self.is_stopped() {
            Err("the stop switch is on")
        } else if !self.holds() {
            Err("this process does not hold the Lease")
        } else {
            Ok(())
        }
    }
}

fn stop_of(lease: &Lease) -> Option<String> {
    lease.metadata.annotations.as_ref()?.get(STOP_ANNOTATION).filter(|value| *value != "false").cloned()
}

pub struct Candidate {
    client: Client,
    namespace: Text,
    name: Text,
    identity: String,
    /// The value of [`NAMESPACES_ANNOTATION`].
    watched: String,
    enforces: bool,
    leadership: Leadership,
    /// Someone else's Lease as last seen, and since when it has looked like that. Their clock is never believed.
    rival: Option<(LeaseSpec, Instant)>,
    /// What was last logged.
    leading: bool,
    last_error: String,
}

impl Candidate {
    pub fn new(client: Client, namespace: Text, name: Text) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "revkeeper".into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        let (leadership, rival, leading, last_error) = Default::default();
        Self {
            client,
            namespace,
            name,
            identity,
            watched: "*".into(),
            enforces: true,
            leadership,
            rival,
            leading,
            last_error,
        }
    }

    /// Has the Lease say that it concerns only these namespaces.
    #[must_use]
    pub fn watching(self, scopes: &[Scope]) -> Self {
        let names: Vec<&str> = scopes.iter().map(|scope| scope.as_deref().unwrap_or("*")).collect();
        Self { watched: names.join(","), ..self }
    }

    /// Has the Lease say whether its holder carries plans out.
    #[must_use]
    pub fn enforcing(self, enforces: bool) -> Self {
        Self { enforces, ..self }
    }

    pub fn leadership(&self) -> Leadership {
        self.leadership.clone()
    }

    /// Takes the Lease when it is free and renews it for ever, calling `on_gain` whenever writes become allowed.
    pub async fn campaign(&mut self, on_gain: impl Fn()) -> ! {
        let mut turns = tokio::time::interval_at(Instant::now() + RENEW_EVERY, RENEW_EVERY);
        turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            turns.tick().await;
            if self.try_once().await {
                on_gain();
            }
        }
    }

    /// Takes or renews the Lease if it can. Returns whether that has made writes allowed.
    pub async fn try_once(&mut self) -> bool {
        let lease = format!("{}/{}", self.namespace, self.name);
        let (sent, was_stopped) = (Instant::now(), self.leadership.is_stopped());
        // A read that hangs must not use up the tenure that the next try could have saved.
        let late = self.client.unreachable("no answer in time about the Lease".into());
        let claim = tokio::time::timeout(WRITE_TIMEOUT, self.claim()).await.unwrap_or(Err(late));
        if self.leading && (!self.leadership.holds() || matches!(claim, Ok(false))) {
            self.leading = false;
            warn!(%lease, "lost the Lease; writes are stopped");
        }
        match claim {
            Ok(held) => {
                self.leadership.0.lock().until = held.then_some(sent + TENURE);
                self.last_error.clear();
            }
            Err(error) if error.to_string() != self.last_error => {
                self.last_error = error.to_string();
                error!(%lease, "{error}");
            }
            Err(_) => {}
        }
        let gained = !self.leading && self.leadership.holds();
        if gained {
            self.leading = true;
            info!(%lease, identity = %self.identity, "took the Lease");
        }
        gained || (was_stopped && !self.leadership.is_stopped())
    }

    fn obey(&self, stop: Option<String>) {
        match (std::mem::replace(&mut self.leadership.0.lock().stop, stop.clone()), stop) {
            (None, Some(why)) => warn!("the stop switch is on, so nothing is written: {why}"),
            (Some(_), None) => warn!("the stop switch is off again"),
            _ => {}
        }
    }

    /// Gives the Lease up, so that a successor need not wait it out. Call it once no write is under way.
    pub async fn resign(&mut self) {
        self.leadership.0.lock().until = None;
        let release = async {
            let mut lease = read_once(&self.client, &self.namespace, &self.name).await.ok()??;
            lease.spec.as_mut()?.holder_identity.take_if(|holder| *holder == self.identity)?;
            self.write("update", &lease).await.ok()
        };
        if let Ok(Some(true)) = tokio::time::timeout(RENEW_EVERY, release).await {
            info!("released the Lease");
        }
    }

    async fn claim(&mut self) -> Result<bool, Error> {
        let found = read_once(&self.client, &self.namespace, &self.name).await?;
        self.obey(found.as_ref().and_then(stop_of));
        let verb = if found.is_some() { "update" } else { "create" };
        let metadata = ObjectMeta { name: Some(self.name.to_string()), ..ObjectMeta::default() };
        let mut lease = found.unwrap_or(Lease { metadata, spec: None });
        let spec = lease.spec.get_or_insert_default();
        // Commands compare this with the API server's time, to tell whether a sidecar leads.
        let now = Timestamp::try_from(self.client.clock().estimate()).ok().map(MicroTime);

        if spec.holder_identity.as_ref() != Some(&self.identity) {
            if spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty()) && !self.has_expired(spec) {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = DURATION.as_secs().try_into().ok();
        let annotations = lease.metadata.annotations.get_or_insert_default();
        annotations.insert(NAMESPACES_ANNOTATION.into(), self.watched.clone());
        if self.enforces {
            annotations.remove(REPORTING_ANNOTATION);
        } else {
            annotations.insert(REPORTING_ANNOTATION.into(), "true".into());
        }
        self.write(verb, &lease).await
    }

    fn has_expired(&mut self, spec: &LeaseSpec) -> bool {
        let since = match &self.rival {
            Some((seen, since)) if seen == spec => *since,
            _ => self.rival.insert((spec.clone(), Instant::now())).1,
        };
        let seconds = spec.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok());
        since.elapsed() > seconds.map_or(DURATION, Duration::from_secs)
    }

    /// False if someone else wrote first.
    async fn write(&self, verb: &'static str, lease: &Lease) -> Result<bool, Error> {
        let call = Call::new(verb, leases(), Some(&self.namespace));
        let call = if verb == "update" { call.name(&self.name) } else { call };
        match self.client.send(&call.body(serde_json::json!(lease))).await {
            Err(error) if error.code() == Some(409) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }
}

fn leases() -> Resource {
    Resource { api_version: "coordination.k8s.io/v1", plural: "leases".into() }
}

/// A candidate does not retry, since its next turn comes sooner than a retry might end.
async fn read_once(client: &Client, namespace: &str, name: &str) -> Result<Option<Lease>, Error> {
    read(client, namespace, name, Duration::ZERO).await
}

async fn read(client: &Client, namespace: &str, name: &str, retry_window: Duration) -> Result<Option<Lease>, Error> {
    let call = Call::new("get", leases(), Some(namespace)).name(name).retry_within(retry_window);
    match client.send(&call).await {
        Ok(json) => serde_json::from_slice(&json).map_err(|error| call.unreadable(error)),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}
