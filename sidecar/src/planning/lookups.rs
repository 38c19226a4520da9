//! Answering the policy's lookups. Each is optional: one that fails only leaves the plan less exact.

use std::{collections::BTreeSet, time::Duration};

use parking_lot::Mutex;
use revkeeper_policy::{
    model::is_object_name,
    protocol::{Found, Lookup, Observed, Plan, Snapshot},
    text::Text,
};
use serde_json::Value;
use tokio::time::Instant;

use crate::cluster::{Call, Client, Error, Resource};

/// A crash loop has its family reconciled every few seconds, and its Events say the same each time.
const KEEP_WARNINGS: Duration = Duration::from_secs(20);
const MOST_LOOKUPS: usize = 16;

/// The lookups that have been made for one family, and their answers.
#[derive(Default)]
pub struct Lookups {
    made: BTreeSet<Lookup>,
    found: Found,
    since: Option<Instant>,
    /// The workload's resourceVersion at the last plan.
    version: Option<Text>,
}

#[derive(Default)]
pub struct Answered {
    pub has_news: bool,
    /// Whether a lookup that a write waits for has failed, and may work the next time.
    pub is_incomplete: bool,
}

impl Lookups {
    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// Starts a plan with the Warning Events and revisions that are still fresh. A write can rest on the other answers.
    pub fn recall(&mut self, snapshot: &mut Snapshot) {
        if self.since.is_none_or(|since| since.elapsed() > KEEP_WARNINGS) {
            *self = Self::default();
        }
        // A rollout or a rollback changes the revisions, and shows in the workload's status once it has.
        let version = snapshot.workload.as_ref().map(|workload| workload.meta.resource_version.clone());
        if std::mem::replace(&mut self.version, version) != self.version {
            self.made.remove(&Lookup::Revisions);
            self.found.revisions.clear();
        }
        self.made.retain(|lookup| matches!(lookup, Lookup::Warnings { .. } | Lookup::Revisions));
        let Found { warnings, revisions, .. } = std::mem::take(&mut self.found);
        self.found = Found { warnings, revisions, ..Found::default() };
        snapshot.facts.found.clone_from(&self.found);
    }

    /// Makes those of the plan's lookups that are new, and puts the answers in the snapshot.
    pub async fn answer(&mut self, plan: &Plan, snapshot: &mut Snapshot, client: &Client) -> Answered {
        let mut answered = Answered::default();
        let wanted: Vec<&Lookup> = plan.lookups().take(MOST_LOOKUPS).filter(|it| is_answered(it, snapshot)).collect();
        if wanted.is_empty() {
            *self = Self::default();
            return answered;
        }
        let before = self.found.clone();
        for lookup in wanted {
            if !self.made.insert(lookup.clone()) {
                continue;
            }
            self.since.get_or_insert_with(Instant::now);
            if let Err(error) = self.make(lookup, snapshot, client).await {
                // Without the answer, a restart would be held up until the family next changes.
                answered.is_incomplete |= matches!(lookup, Lookup::Claim { .. } | Lookup::Probes { .. })
                    && !matches!(error, Error::Forbidden { .. });
                say_once(lookup, &error);
            }
        }
        answered.has_news = self.found != before;
        snapshot.facts.found.clone_from(&self.found);
        answered
    }

    async fn make(&mut self, lookup: &Lookup, snapshot: &Snapshot, client: &Client) -> Result<(), Error> {
        let namespace = &*snapshot.namespace;
        let list = |api_version, plural: &str| {
            Call::new("list", Resource { api_version, plural: plural.into() }, Some(namespace))
                .retry_within(Duration::ZERO)
        };
        let warnings =
            |uid| list("v1", "events").query("fieldSelector", format!("involvedObject.uid={uid},type=Warning"));
        match lookup {
            Lookup::Warnings { uid } => {
                client.each(warnings(uid), |event: Value| self.found.add_event(&event)).await?;
            }
            Lookup::Probes { uid } => {
                client.each(warnings(uid), |event: Value| self.found.add_probe_event(&event)).await?;
                self.found.probes.entry(uid.clone()).or_default();
            }
            Lookup::Revisions => {
                let Some(workload) = &snapshot.workload else { return Ok(()) };
                let labels = workload.selector.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
                let call =
                    list("apps/v1", "controllerrevisions").query("labelSelector", Vec::from_iter(labels).join(","));
                client.each(call, |revision: Value| self.found.add_revision(&revision)).await?;
                // The selector can match another workload's too.
                self.found.revisions.retain(|owner, _| *owner == workload.meta.uid);
                self.found.revisions.entry(workload.meta.uid.clone()).or_default();
            }
            Lookup::Budgets => {
                client.each(list("policy/v1", "poddisruptionbudgets"), |it: Value| self.found.add_budget(&it)).await?;
            }
            Lookup::Node { name } => {
                let call = Call::new("get", Resource { api_version: "v1", plural: "nodes".into() }, None).name(name);
                match client.read(&call.retry_within(Duration::ZERO)).await {
                    Err(error) if error.shows_absent(name) => drop(self.found.nodes.insert(name.clone(), false)),
                    node => self.found.add_node(&node?),
                }
            }
            Lookup::Claim { name } => {
                let claims = Resource { api_version: "v1", plural: "persistentvolumeclaims".into() };
                self.found.add_claim(
                    &client
                        .read(&Call::new("get", claims, Some(namespace)).name(name).retry_within(Duration::ZERO))
                        .await?,
                );
            }
        }
        Ok(())
    }
}

/// A policy gets to see nothing beyond its family.
fn is_answered(lookup: &Lookup, snapshot: &Snapshot) -> bool {
    match lookup {
        Lookup::Warnings { uid } | Lookup::Probes { uid } => snapshot.members().any(|(_, meta)| meta.uid == *uid),
        Lookup::Revisions => snapshot.workload.as_ref().is_some_and(|it| it.kind.controls_pods_directly()),
        Lookup::Node { name } => {
            is_object_name(name) && snapshot.pods.iter().any(|pod| pod.node.as_ref() == Some(name))
        }
        Lookup::Claim { name } => is_object_name(name) && snapshot.workload.iter().any(|it| it.claims.contains(name)),
        // Whoever keeps trying learns of a budget from its refusal, and needs no permission to list them.
        Lookup::Budgets => snapshot.observed == Observed::Once,
    }
}

fn say_once(lookup: &Lookup, error: &Error) {
    static SAID: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let loss = match lookup {
        Lookup::Warnings { .. } => "causes are given without what Events say of mounts, probes and refused pods",
        Lookup::Probes { .. } => "a pod with a liveness probe takes longer to be proven",
        Lookup::Revisions => "the way back for a workload without ReplicaSets is given without its history",
        Lookup::Node { .. } => "no pod is evicted whose node would have to be checked first",
        Lookup::Claim { .. } => "no surge begins whose claims would have to be checked first",
        // Budgets hold whether or not a plan knows of them.
        Lookup::Budgets => return tracing::debug!("{error}"),
    };
    if SAID.lock().insert(loss) {
        tracing::warn!("{loss}: {error}");
    }
}
