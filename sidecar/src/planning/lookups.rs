//! Answering the policy's lookups. Each is optional: one that fails only leaves the plan less exact.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_policy::{
    model::{Source, is_object_name},
    protocol::{Found, Lookup, Observed, Plan, Snapshot},
    text::Text,
};
use tokio::{
    sync::{OnceCell, Semaphore},
    time::Instant,
};

use super::{Known, fetch::fetch};
use crate::cluster::{Client, Error};

/// A crash loop has its family reconciled every few seconds, and its diagnosis reads the same each time.
const KEEP_ANSWERS: Duration = Duration::from_secs(20);
const MOST_LOOKUPS: usize = 32;
/// For all the families of a command. Without HTTP/2 each takes a connection, whose handshake costs more than the lookup.
const LOOKUPS_AT_ONCE: usize = 8;

/// The lookups that have been made for one family, and their answers.
#[derive(Default)]
pub struct Lookups {
    /// The answer to one that has failed is empty.
    answers: BTreeMap<Lookup, Found>,
    since: Option<Instant>,
    /// The workload's resourceVersion at the last plan.
    version: Option<Text>,
}

/// What a command that shows causes has read of the whole cluster, so that it reads that once for all families.
///
/// Only a caller that has this reads logs, nodes, webhooks and Helm's history. It does so with the user's own permissions.
pub struct Shared {
    answers: Mutex<BTreeMap<Lookup, Arc<OnceCell<Found>>>>,
    connections: Semaphore,
    /// Only a command that plans the same families every second has this.
    pub known: Option<Known>,
}

impl Default for Shared {
    fn default() -> Self {
        Self { answers: Mutex::default(), connections: Semaphore::new(LOOKUPS_AT_ONCE), known: None }
    }
}

#[derive(Default)]
pub struct Answered {
    pub has_news: bool,
    /// Whether a lookup that a write waits for has failed, and may work the next time.
    pub is_incomplete: bool,
}

impl Lookups {
    pub fn is_empty(&self) -> bool {
        self.answers.is_empty()
    }

    /// Starts a plan with the answers that are still fresh, and that no write can rest on.
    pub fn recall(&mut self, snapshot: &mut Snapshot) {
        if self.since.is_none_or(|since| since.elapsed() > KEEP_ANSWERS) {
            *self = Self::default();
        }
        // A rollout or a rollback changes the revisions, and shows in the workload's status once it has.
        let version = snapshot.workload.as_ref().map(|workload| workload.meta.resource_version.clone());
        if std::mem::replace(&mut self.version, version) != self.version {
            self.answers.remove(&Lookup::Revisions);
        }
        self.answers.retain(|lookup, _| !lookup.bears_on_writes());
        snapshot.facts.found = self.found();
    }

    fn found(&self) -> Found {
        let mut found = Found::default();
        self.answers.values().for_each(|answer| found.include(answer.clone()));
        found
    }

    /// Makes those of the plan's lookups that are new, and puts the answers in the snapshot.
    pub async fn answer(
        &mut self,
        plan: &Plan,
        snapshot: &mut Snapshot,
        client: &Client,
        shared: Option<&Shared>,
    ) -> Answered {
        let mut answered = Answered::default();
        let is_wanted = |lookup: &&Lookup| is_answered(lookup, snapshot, shared.is_some());
        let wanted: Vec<&Lookup> = plan.lookups().take(MOST_LOOKUPS).filter(is_wanted).collect();
        if wanted.is_empty() {
            *self = Self::default();
            return answered;
        }
        let new = wanted.into_iter().filter(|lookup| !self.answers.contains_key(lookup));
        let family = &*snapshot;
        let made = new.map(|lookup| async move { (lookup, make(lookup, family, client, shared).await) });
        for (lookup, answer) in futures::future::join_all(Vec::from_iter(made)).await {
            self.since.get_or_insert_with(Instant::now);
            if let Err(error) = &answer {
                // Without the answer, a restart would be held up until the family next changes.
                answered.is_incomplete |=
                    matches!(lookup, Lookup::Budgets | Lookup::Claim { .. } | Lookup::Probes { .. })
                        && !matches!(error, Error::Forbidden { .. });
                say_once(lookup, error);
            }
            let answer = answer.unwrap_or_default();
            answered.has_news |= answer != Found::default();
            self.answers.insert(lookup.clone(), answer);
        }
        // Unless the policy is asked again, the snapshot has to stay the one that the plan was made for.
        if answered.has_news {
            snapshot.facts.found = self.found();
        }
        answered
    }
}

async fn make(lookup: &Lookup, snapshot: &Snapshot, client: &Client, shared: Option<&Shared>) -> Result<Found, Error> {
    let Some(shared) = shared else { return fetch(lookup, snapshot, client).await };
    if let Some(found) = shared.known.as_ref().and_then(|known| known.answer(lookup, &snapshot.namespace)) {
        return Ok(found);
    }
    // A command that keeps planning has its connections open already, and a list of nodes is worth compressing.
    let client =
        &if shared.known.is_some() || *lookup == Lookup::Nodes { client.clone() } else { client.for_lookups() };
    let in_turn = async {
        let _connection = shared.connections.acquire().await;
        fetch(lookup, snapshot, client).await
    };
    if !matches!(lookup, Lookup::Nodes | Lookup::Webhooks | Lookup::Endpoints { .. }) {
        return in_turn.await;
    }
    let cell = shared.answers.lock().entry(lookup.clone()).or_default().clone();
    let once = || async { in_turn.await.inspect_err(|it| say_once(lookup, it)).unwrap_or_default() };
    Ok(cell.get_or_init(once).await.clone())
}

/// A policy gets to see nothing beyond its family, and what a cause in that family leads to.
fn is_answered(lookup: &Lookup, snapshot: &Snapshot, shows_causes: bool) -> bool {
    let is_its_node = |name| is_object_name(name) && snapshot.pods.iter().any(|pod| pod.node.as_deref() == Some(name));
    let workload = snapshot.workload.as_ref();
    match lookup {
        Lookup::Events { uid } | Lookup::Probes { uid } | Lookup::Spec { uid } => {
            snapshot.members().any(|(_, meta)| meta.uid == *uid)
        }
        Lookup::Revisions => workload.is_some_and(|it| it.kind.controls_pods_directly()),
        Lookup::Node { name } | Lookup::PodsOn { node: name } => is_its_node(name),
        Lookup::Claim { name } => is_object_name(name) && workload.is_some_and(|it| it.claims.contains(name)),
        Lookup::ClaimState { name } => {
            let of_pods = snapshot.facts.found.pod_specs.values().flat_map(|spec| &spec.claims);
            is_object_name(name)
                && of_pods.chain(workload.into_iter().flat_map(|it| it.claims.iter())).any(|it| it == name)
        }
        // Whoever keeps trying learns of a budget from its refusal, and needs no permission to list them. But a
        // drain's evictions are someone else's.
        Lookup::Budgets => snapshot.observed == Observed::Once || snapshot.facts.cordons.values().any(Option::is_some),
        Lookup::Selected { service } => snapshot.routes.iter().any(|route| route.service.meta.name == *service),
        Lookup::Preemptions | Lookup::LimitRanges | Lookup::Quotas => workload.is_some(),
        Lookup::Log { pod, .. } => {
            shows_causes && snapshot.extras.log_lines > 0 && snapshot.pods.iter().any(|it| it.meta.name == *pod)
        }
        Lookup::Nodes | Lookup::Webhooks => shows_causes,
        Lookup::Endpoints { namespace, service } => {
            shows_causes && snapshot.refusing_services().contains(&(namespace.clone(), service.clone()))
        }
        Lookup::HelmHistory => {
            shows_causes && matches!(workload.and_then(|it| it.source.as_deref()), Some(Source::Helm { .. }))
        }
    }
}

fn say_once(lookup: &Lookup, error: &Error) {
    static SAID: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let loss = match lookup {
        Lookup::Events { .. } => "causes are given without what Events say of mounts, probes and refused pods",
        Lookup::Probes { .. } => "a pod with a liveness probe takes longer to be proven",
        Lookup::Revisions => "the way back for a workload without ReplicaSets is given without its history",
        Lookup::Node { .. } => "no pod is evicted whose node would have to be checked first",
        Lookup::Claim { .. } => "no surge begins whose claims would have to be checked first",
        // Budgets hold whether or not a plan knows of them, and a cause says by itself what was not read.
        _ => return tracing::debug!("{error}"),
    };
    if SAID.lock().insert(loss) {
        tracing::warn!("{loss}: {error}");
    }
}
