//! Carrying directives out: the only code that writes to a workload's objects.
//!
//! Each write waits for its slot under the rate limit, has its premises confirmed by live reads, checks that this
//! process may still write, and is sent once. 404 and 409 are ordinary outcomes. Nothing here knows a rule.

mod attempt;
mod breaker;
mod confirm;
mod events;
mod outcome;
mod pace;
mod requests;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures::StreamExt;
use revkeeper_guards::Planned;
use revkeeper_policy::{
    model::{Kind, Object, ObjectName},
    protocol::{Directive, Write},
    settings::Strategy,
    text::Text,
    time::Time,
};
use serde_json::Value;
use tokio::sync::Semaphore;
use tracing::{info, warn};

use self::{
    attempt::Attempt,
    breaker::Breaker,
    confirm::{Live, OwnerReads},
    events::{Series, Summary},
};
pub use self::{
    events::{camel_case, event, reference_to},
    outcome::{NotWritten, Outcome, describe_outcome, outcome_name},
    pace::Pace,
};
use crate::{
    cluster::{Call, Client, Error, Resource},
    metrics::{Metrics, rule_label},
};

const WRITES_AT_ONCE: usize = 16;
/// How many deletions of dead pods begin together, and so share the reads of their owners, if no rate limit spaces them out.
const BATCH: usize = WRITES_AT_ONCE / 2;

/// Asked just before each write is sent. The error says why it may not be.
pub type Permission<'a> = &'a (dyn Fn() -> Result<(), String> + Sync);

/// Gives an object of the family's namespace by its name, as the cache has it. That only saves reading one that is unchanged.
pub type Cached<'a> = &'a (dyn Fn(Kind, &str) -> Option<Object> + Sync);

type Wanted<'a> = (&'a Directive, &'a Write);

/// Zero lifts a limit.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub writes_per_second: u32,
    /// In any ten minutes.
    pub live_removals: usize,
    /// What the user calls that limit, for messages.
    pub live_removals_name: &'static str,
}

pub struct Writer {
    client: Client,
    pace: Pace,
    pub breaker: Breaker,
    connections: Semaphore,
    series: Series,
    metrics: Arc<Metrics>,
}

impl Writer {
    pub fn new(client: Client, limits: Limits, metrics: Arc<Metrics>) -> Self {
        Self {
            client,
            pace: Pace::new(limits.writes_per_second),
            breaker: Breaker::new(limits.live_removals, limits.live_removals_name),
            connections: Semaphore::new(WRITES_AT_ONCE),
            series: Series::default(),
            metrics,
        }
    }

    /// Takes writes from `wanted` for as long as it gives any, and sums up what was done in Events.
    pub async fn carry_out<'a>(
        &self,
        family: &Planned,
        wanted: impl Iterator<Item = &'a Directive> + Send,
        cached: Cached<'_>,
        permission: Permission<'_>,
    ) -> Vec<(&'a Directive, Outcome)> {
        // Dead pods go side by side. All else goes one at a time, since each such write may change the case for the next.
        let one_at_a_time = tokio::sync::Mutex::new(());
        let owners = OwnerReads::default();
        let one = async |(directive, write): Wanted<'a>| {
            let live = Live { client: &self.client, family, cached, owners: &owners };
            let outcome = self.write(live, directive, write, permission).await;
            self.record(directive, &outcome);
            (directive, outcome)
        };
        let together = |batch: Vec<Wanted<'a>>| async {
            let _lock = if batch.iter().all(is_of_dead_pod) { None } else { Some(one_at_a_time.lock().await) };
            // These are taken first, so that no wait comes between confirming the premises and writing.
            let _connections = self.connections.acquire_many(batch.len() as u32).await;
            futures::future::join_all(batch.into_iter().map(&one)).await
        };
        let (size, at_once) = match self.pace.per_second() {
            // More would only queue up in front of other families.
            Some(rate) => (1, (rate / 10).clamp(1, WRITES_AT_ONCE)),
            None => (BATCH, WRITES_AT_ONCE / BATCH),
        };
        let batches = in_batches(wanted.filter_map(|directive| Some((directive, directive.write()?))), size);
        let outcomes = futures::stream::iter(batches).map(together).buffer_unordered(at_once).boxed().concat().await;

        for summary in events::summaries(family, &outcomes, self.client.now()) {
            if let Err(NotWritten::Failed(error)) = self.publish(&family.snapshot.namespace, summary, permission).await
            {
                warn!("no Event records this: {error}");
            }
        }
        outcomes
    }

    async fn publish(&self, namespace: &str, mut summary: Summary, permission: Permission<'_>) -> Outcome {
        if let Some((name, patch)) = self.series.continued(&summary, self.client.now()) {
            self.pace.wait().await;
            match self.send(&requests::continue_event(namespace, &name, &patch), permission).await {
                // It has expired, or someone has deleted it.
                Err(NotWritten::Gone) => {}
                outcome => return outcome,
            }
        }
        self.series.begin(&mut summary, self.client.now());
        self.pace.wait().await;
        self.send(&requests::create_event(namespace, &summary.event), permission).await
    }

    /// Sets the label that asks for a restart, for a user.
    pub async fn request_restart(
        &self,
        workload: &ObjectName,
        uid: &str,
        cutoff: Time,
        strategy: Option<Strategy>,
    ) -> Result<(), Error> {
        self.pace.wait().await;
        self.client.send(&requests::set_cutoff(workload, uid, cutoff, strategy)).await.map(drop)
    }

    /// Sends a merge patch that a user has agreed to. The caller puts its precondition in it.
    pub async fn merge(&self, resource: Resource, namespace: &str, name: &str, patch: &Value) -> Result<(), Error> {
        self.pace.wait().await;
        self.client.send(&requests::merge(resource, namespace, name, None, patch)).await.map(drop)
    }

    async fn write(&self, live: Live<'_>, directive: &Directive, write: &Write, permission: Permission<'_>) -> Outcome {
        permission().map_err(NotWritten::Withheld)?;
        let attempt =
            Attempt { writer: self, live, target: &directive.target, rests_on: directive.rests_on(), permission };
        attempt.make(write).await
    }

    /// Sends a request that may cost the live pods with these UIDs.
    async fn remove(&self, call: &Call<'_>, pods: &[&Text], permission: Permission<'_>) -> Outcome {
        let taken = self.breaker.take(pods)?;
        let outcome = self.send(call, permission).await;
        if outcome.as_ref().is_err_and(NotWritten::is_certain) {
            self.breaker.give_back(&taken);
        }
        outcome
    }

    async fn send(&self, call: &Call<'_>, permission: Permission<'_>) -> Outcome {
        permission().map_err(NotWritten::Withheld)?;
        self.client.send(call).await.map(drop).map_err(NotWritten::from)
    }

    fn record(&self, directive: &Directive, outcome: &Outcome) {
        let (Directive { rule, target, .. }, reason) = (directive, directive.reason());
        let labels =
            [("rule", rule_label(rule)), ("action", directive.action().name()), ("outcome", outcome_name(outcome))];
        self.metrics.actions.get_or_create(&labels).inc();
        let (namespace, message) = (&target.namespace, describe_outcome(outcome, directive));
        match outcome {
            // A budget can refuse for days, so the controller logs that once.
            Err(NotWritten::Blocked(_)) => {}
            Err(NotWritten::Failed(_)) => warn!(%rule, %namespace, reason, "{message}"),
            _ => info!(%rule, %namespace, reason, "{message}"),
        }
    }
}

fn is_of_dead_pod((_, write): &Wanted<'_>) -> bool {
    **write == Write::DeletePod
}

/// Any other write than the deletion of a dead pod is a batch by itself.
fn in_batches<'a>(wanted: impl Iterator<Item = Wanted<'a>>, size: usize) -> impl Iterator<Item = Vec<Wanted<'a>>> {
    let mut wanted = wanted.peekable();
    std::iter::from_fn(move || {
        let first = wanted.next()?;
        let room = if is_of_dead_pod(&first) { size - 1 } else { 0 };
        Some([first].into_iter().chain(std::iter::from_fn(|| wanted.next_if(is_of_dead_pod)).take(room)).collect())
    })
}
