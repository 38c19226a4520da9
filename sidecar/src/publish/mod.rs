//! Putting open findings where teams look: Events on their workloads, and an OpenReports Report in each namespace.
//!
//! It is a task of its own with a rate limit of its own, so it never holds up a removal. What has been published is
//! read back from the cluster by each new leader, so a finding opens and ends once whoever leads.

mod events;
mod reports;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::text::Text;
use tokio::time::Instant;
use tracing::warn;

use self::{events::Events, reports::Reports};
use crate::{
    cluster::{Call, Client, Error, Scope, lease::Leadership},
    controller::{Finding, Findings},
    writer::Pace,
};

const TICK: Duration = Duration::from_millis(500);
/// How long it waits after a failure, and how often it looks for what has come due by time alone.
const PERIOD: Duration = Duration::from_secs(10);
/// After the controller has caught up, the last families are still being reconciled.
const SETTLE: Duration = Duration::from_secs(2);
const WRITES_PER_SECOND: u32 = 10;

pub struct Publisher {
    client: Client,
    leadership: Leadership,
    scopes: Vec<Scope>,
    /// Tells this install's objects from another's. It is the name of the Lease.
    name: Text,
    pace: Pace,
    findings: Mutex<BTreeMap<FamilyKey, Arc<[Finding]>>>,
    has_changed: AtomicBool,
    complaints: Mutex<BTreeSet<String>>,
}

#[derive(Clone, Copy)]
pub struct Outlets {
    pub events: bool,
    pub reports: bool,
}

impl Publisher {
    pub fn new(client: Client, leadership: Leadership, scopes: Vec<Scope>, name: Text) -> Self {
        let (findings, has_changed, complaints) = Default::default();
        Self { client, leadership, scopes, name, pace: Pace::new(WRITES_PER_SECOND), findings, has_changed, complaints }
    }

    pub fn update(&self, family: &FamilyKey, findings: &Findings) {
        let mut all = self.findings.lock();
        if all.get(family).map_or(&[][..], |known| known).iter().eq(findings.iter()) {
            return;
        }
        if findings.is_empty() {
            all.remove(family);
        } else {
            all.insert(family.clone(), findings.iter().cloned().collect());
        }
        self.has_changed.store(true, Ordering::Relaxed);
    }

    /// Until the controller `is_caught_up` for the first time, a finding that is missing may yet come.
    pub async fn run(&self, outlets: Outlets, is_caught_up: impl Fn() -> bool) -> ! {
        while !is_caught_up() {
            tokio::time::sleep(TICK).await;
        }
        tokio::time::sleep(SETTLE).await;
        let (mut events, mut reports, mut last) = (Events::default(), Reports::default(), None::<Instant>);
        loop {
            tokio::time::sleep(TICK).await;
            if self.leadership.may_write().is_err() {
                // Another process may publish meanwhile.
                (events, reports, last) = Default::default();
                continue;
            }
            if !self.has_changed.swap(false, Ordering::Relaxed) && last.is_some_and(|last| last.elapsed() < PERIOD) {
                continue;
            }
            let families: Vec<Arc<[Finding]>> = self.findings.lock().values().cloned().collect();
            let findings: Vec<&Finding> = families.iter().flat_map(|findings| findings.iter()).collect();
            let mut has_failed = false;
            if outlets.events {
                has_failed |= self.complain("Events", events.publish(self, &findings).await);
            }
            if outlets.reports {
                has_failed |= self.complain("reports", reports.publish(self, &findings).await);
            }
            last = Some(Instant::now());
            if has_failed {
                tokio::time::sleep(PERIOD).await;
            }
        }
    }

    /// Logs each kind of failure once, and returns whether this was one.
    fn complain(&self, outlet: &str, outcome: Result<(), Error>) -> bool {
        let Err(error) = outcome else { return false };
        if self.complaints.lock().insert(format!("{outlet} {:?}", error.code())) {
            let hint = if outlet == "reports" && error.code() == Some(404) {
                "; is the OpenReports CRD installed?"
            } else {
                ""
            };
            warn!("{outlet} are not published in full: {error}{hint}");
        }
        true
    }

    /// Returns false, and sends nothing, if this process has lost the Lease or been stopped.
    async fn send(&self, call: &Call<'_>) -> Result<bool, Error> {
        self.pace.wait().await;
        if self.leadership.may_write().is_err() {
            return Ok(false);
        }
        self.client.send(call).await.map(|_| true)
    }
}
