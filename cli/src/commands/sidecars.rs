//! What a command that writes knows of the sidecars: which namespaces they lead in, and where a stop switch is on.

use std::time::Duration;

use parking_lot::Mutex;
use revkeeper_sidecar::cluster::{
    Client, Error,
    lease::{self, Found, Seen},
};
use tokio::time::Instant;

use crate::{flags, output::note};

/// As for a sidecar, writes stop this long after the Leases were last read.
const SHELF_LIFE: Duration = Duration::from_secs(10);
const READ_EVERY: Duration = Duration::from_secs(2);

pub struct Sidecars {
    client: Client,
    lease: flags::Lease,
    leases: Mutex<Leases>,
}

impl Sidecars {
    /// Reads the Leases once, and warns if a stop switch may be out of sight.
    pub async fn find(client: &Client, lease: &flags::Lease) -> Self {
        let this = Self { client: client.clone(), lease: lease.clone(), leases: Mutex::default() };
        this.read().await;
        if let Some(warning) = this.leases.lock().blind_spot() {
            note(warning);
        }
        this
    }

    /// Keeps reading them while `work` runs.
    pub async fn beside<T>(&self, work: impl Future<Output = T>) -> T {
        let keep_reading = async {
            loop {
                tokio::time::sleep(READ_EVERY).await;
                self.read().await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            never = keep_reading => never,
        }
    }

    async fn read(&self) {
        let flags::Lease { lease_namespace, lease_name } = &self.lease;
        let look = lease::search(&self.client, lease_namespace.as_deref(), lease_name.as_deref()).await;
        self.leases.lock().update(look);
    }

    /// Why nothing may be written in this namespace.
    pub fn stop(&self, namespace: &str) -> Option<String> {
        self.leases.lock().stop(namespace)
    }

    pub fn lead_in(&self, namespace: &str) -> bool {
        self.leases.lock().covering(namespace).any(|lease| lease.enforces && lease.holder.is_some())
    }
}

#[derive(Default)]
struct Leases {
    /// What the last look that succeeded found, and when.
    known: Option<(Found, Instant)>,
    /// Why the latest look failed.
    failure: Option<Error>,
}

impl Leases {
    fn update(&mut self, look: Result<Found, Error>) {
        let saw_all = self.known.as_ref().is_some_and(|(found, _)| found.refusal.is_none());
        match look {
            // A permission that is lost midway must not read as a switch that was turned off.
            Ok(Found { refusal: Some(error), .. }) if saw_all => self.failure = Some(error),
            Ok(found) => (self.known, self.failure) = (Some((found, Instant::now())), None),
            Err(error) => self.failure = Some(error),
        }
    }

    /// What to tell the user if some stop switch may be out of sight.
    fn blind_spot(&self) -> Option<String> {
        let refusal = self.known.as_ref()?.0.refusal.as_ref()?;
        Some(format!(
            "warning: a stop switch may go unseen; --lease-namespace and --lease-name say where to look: {refusal}"
        ))
    }

    fn stop(&self, namespace: &str) -> Option<String> {
        if let Some(error) = &self.failure {
            return Some(format!("the stop switch cannot be read: {error}"));
        }
        if self.known.as_ref().is_none_or(|(_, read)| read.elapsed() > SHELF_LIFE) {
            return Some("the stop switch cannot be read: the API server has not answered".into());
        }
        self.covering(namespace).find_map(|Seen { namespace, name, stop, .. }| {
            Some(format!("the stop switch is on: {} (Lease {namespace}/{name})", stop.as_ref()?))
        })
    }

    fn covering(&self, namespace: &str) -> impl Iterator<Item = &Seen> {
        self.known.iter().flat_map(|(found, _)| &found.leases).filter(move |lease| lease.covers(namespace))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn writes_stop_when_the_leases_can_no_longer_be_seen() {
        let mut sidecars = Leases::default();
        sidecars.update(Ok(Found::default()));
        assert_eq!(sidecars.stop("shop"), None);
        tokio::time::advance(Duration::from_secs(11)).await;
        assert!(sidecars.stop("shop").unwrap().contains("has not answered"));

        let refusal = Error::Forbidden { what: "list leases".into(), status: Default::default() };
        sidecars.update(Ok(Found { leases: Vec::new(), refusal: Some(refusal) }));
        assert!(sidecars.stop("shop").unwrap().contains("not allowed to list leases"));
        sidecars.update(Ok(Found::default()));
        assert_eq!(sidecars.stop("shop"), None);
    }
}
