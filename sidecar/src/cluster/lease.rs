//! Leader election on a Lease.
//!
//! Leadership is a deadline on this process's own clock, pushed back by each renewal that succeeds. So it lapses by
//! itself when the API server is away or the process is frozen, before anyone else may take the Lease.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
    jiff::Timestamp,
};
use parking_lot::Mutex;
use revkeeper_policy::model::Text;
use tokio::time::Instant;
use tracing::{error, info, warn};

use super::{Call, Client, Error, Resource, client::WRITE_TIMEOUT};

/// Others wait this long after the last renewal they saw.
const DURATION: Duration = Duration::from_secs(15);
/// Writes may start this long after a renewal was sent.
const TENURE: Duration = DURATION.saturating_sub(WRITE_TIMEOUT);
const RENEW_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Leadership(Arc<Mutex<Option<Instant>>>);

impl Leadership {
    pub fn holds(&self) -> bool {
        self.0.lock().is_some_and(|until| Instant::now() < until)
    }
}

pub struct Candidate {
    client: Client,
    namespace: Text,
    name: Text,
    identity: String,
    leadership: Leadership,
    /// Someone else's Lease as last seen, and since when it has looked like that. Their clock is never believed.
    rival: Option<(LeaseSpec, Instant)>,
}

impl Candidate {
    pub fn new(client: Client, namespace: Text, name: Text) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "revkeeper".into());
        let identity = format!("{host}_{:016x}", fastrand::u64(..));
        Self { client, namespace, name, identity, leadership: Leadership::default(), rival: None }
    }

    pub fn leadership(&self) -> Leadership {
        self.leadership.clone()
    }

    /// Takes the Lease when it is free and renews it for ever, calling `on_gain` at the start of each tenure.
    pub async fn campaign(&mut self, on_gain: impl Fn()) -> ! {
        let lease = format!("{}/{}", self.namespace, self.name);
        let (mut leading, mut last_error) = (false, String::new());
        loop {
            let sent = Instant::now();
            let claim = self.claim().await;
            if leading && (!self.leadership.holds() || matches!(claim, Ok(false))) {
                leading = false;
                warn!(%lease, "lost the Lease; writes are stopped");
            }
            match claim {
                Ok(held) => {
                    *self.leadership.0.lock() = held.then_some(sent + TENURE);
                    last_error.clear();
                }
                Err(error) if error.to_string() != last_error => {
                    last_error = error.to_string();
                    error!(%lease, "{error}");
                }
                Err(_) => {}
            }
            if !leading && self.leadership.holds() {
                leading = true;
                info!(%lease, identity = %self.identity, "took the Lease");
                on_gain();
            }
            tokio::time::sleep_until(sent + RENEW_EVERY).await;
        }
    }

    /// Gives the Lease up, so that a successor need not wait it out. Call it once no write is under way.
    pub async fn resign(&mut self) {
        *self.leadership.0.lock() = None;
        let release = async {
            let mut lease = read(&self.client, &self.namespace, &self.name).await.ok()??;
            lease.spec.as_mut()?.holder_identity.take_if(|holder| *holder == self.identity)?;
            self.write("update", &lease).await.ok()
        };
        if let Ok(Some(true)) = tokio::time::timeout(RENEW_EVERY, release).await {
            info!("released the Lease");
        }
    }

    async fn claim(&mut self) -> Result<bool, Error> {
        let found = read(&self.client, &self.namespace, &self.name).await?;
        let verb = if found.is_some() { "update" } else { "create" };
        let metadata = ObjectMeta { name: Some(self.name.to_string()), ..ObjectMeta::default() };
        let mut lease = found.unwrap_or(Lease { metadata, spec: None });
        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(Timestamp::now()));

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

/// Who holds a Lease of this name that has not run out, as `NAMESPACE/HOLDER`. Without a namespace it looks in all, or
/// failing that in the client's own.
pub async fn holders(client: &Client, namespace: Option<&str>, name: &str) -> Result<Vec<String>, Error> {
    let mut found: Vec<Lease> = Vec::new();
    let everywhere = Call::new("list", leases(), None).query("fieldSelector", format!("metadata.name={name}"));
    if namespace.is_some() || client.each(everywhere, |lease| found.push(lease)).await.is_err() {
        found.extend(read(client, namespace.unwrap_or(&client.default_namespace()), name).await?);
    }
    let holder = |lease: Lease| {
        let spec = lease.spec?;
        let ends = spec.renew_time?.0.as_second() + i64::from(spec.lease_duration_seconds?);
        let holder = spec.holder_identity.filter(|holder| !holder.is_empty() && client.now().unix() <= ends)?;
        Some(format!("{}/{holder}", lease.metadata.namespace?))
    };
    Ok(found.into_iter().filter_map(holder).collect())
}

async fn read(client: &Client, namespace: &str, name: &str) -> Result<Option<Lease>, Error> {
    let call = Call::new("get", leases(), Some(namespace)).name(name);
    match client.send(&call).await {
        Ok(json) => serde_json::from_slice(&json).map_err(|error| call.unreadable(error)),
        Err(error) if error.code() == Some(404) => Ok(None),
        Err(error) => Err(error),
    }
}
