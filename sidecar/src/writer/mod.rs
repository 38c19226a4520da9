//! Carrying directives out: the only code that writes to a workload's objects.
//!
//! Each write waits for its turn under the rate limit, has its evidence read again if it could cost a serving pod,
//! checks that this process may still write, and is sent once. 404 and 409 are ordinary outcomes.

mod breaker;
mod events;
mod outcome;
mod pace;
mod recheck;
mod requests;

use std::sync::Arc;

use futures::StreamExt;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{Pod, ReplicaSet, Text},
    plan::{Action, Directive},
    time::Time,
};
use tokio::sync::Semaphore;
use tracing::{info, warn};

use self::{
    breaker::Breaker,
    events::{Series, Summary},
    requests::Cascade,
};
pub use self::{outcome::Outcome, pace::Pace};
use crate::{
    cli::Limits,
    cluster::{Call, Client, Error},
    evaluation::{Evaluated, Subject},
    metrics::{Metrics, rule_label},
};

const WRITES_AT_ONCE: usize = 16;

/// Asked just before each write is sent. The error says why it may not be.
pub type Permission<'a> = &'a (dyn Fn() -> Result<(), String> + Sync);

pub struct Writer {
    client: Client,
    pace: Pace,
    pub breaker: Breaker,
    connections: Semaphore,
    series: Series,
    metrics: Arc<Metrics>,
}

impl Writer {
    pub fn new(client: Client, limits: &Limits, metrics: Arc<Metrics>) -> Self {
        Self {
            client,
            pace: Pace::new(limits.max_writes_per_second),
            breaker: Breaker::new(limits.max_live_removals),
            connections: Semaphore::new(WRITES_AT_ONCE),
            series: Series::default(),
            metrics,
        }
    }

    /// Takes directives from `wanted` for as long as it gives any, and sums up what was done in Events.
    pub async fn carry_out<'a>(
        &self,
        family: &'a Evaluated,
        wanted: impl Iterator<Item = &'a Directive> + Send,
        permission: Permission<'_>,
    ) -> Vec<(&'a Directive, Outcome)> {
        // Dead pods go side by side. All else goes in turn, since each such write may change the case for the next.
        let in_turn = tokio::sync::Mutex::new(());
        let one = |directive: &'a Directive| {
            let in_turn = &in_turn;
            async move {
                let subject = family.subject(&directive.target);
                let _turn = match subject {
                    Some(Subject::Pod(pod)) if pod.is_dead() => None,
                    _ => Some(in_turn.lock().await),
                };
                let outcome = self.write(family, directive, subject, permission).await.err().unwrap_or(Outcome::Done);
                self.record(directive, &outcome);
                (directive, outcome)
            }
        };
        // Under a rate limit, more would only queue up in front of other families.
        let at_once = self.pace.per_second().map_or(WRITES_AT_ONCE, |rate| (rate / 10).clamp(1, WRITES_AT_ONCE));
        let outcomes: Vec<_> = futures::stream::iter(wanted).map(one).buffer_unordered(at_once).boxed().collect().await;

        for summary in events::summaries(family, &outcomes, self.client.now()) {
            if let Err(Outcome::Failed(error)) = self.publish(&family.snapshot.namespace, summary, permission).await {
                warn!("no Event records this: {error}");
            }
        }
        outcomes
    }

    async fn publish(&self, namespace: &str, mut summary: Summary, permission: Permission<'_>) -> Result<(), Outcome> {
        if let Some((name, patch)) = self.series.continued(&summary, self.client.now()) {
            self.pace.turn().await;
            match self.send(&requests::continue_event(namespace, &name, patch), permission).await {
                Err(Outcome::Gone | Outcome::Failed(Error::Forbidden { .. })) => {}
                outcome => return outcome,
            }
        }
        self.series.begin(&mut summary, self.client.now());
        self.pace.turn().await;
        self.send(&requests::create_event(namespace, summary.event), permission).await
    }

    pub async fn request_restart(&self, workload: &FamilyKey, uid: &str, cutoff: Time) -> Result<(), Error> {
        self.pace.turn().await;
        self.client.send(&requests::set_cutoff(workload, uid, cutoff)).await.map(drop)
    }

    async fn write(
        &self,
        family: &Evaluated,
        directive: &Directive,
        subject: Option<Subject<'_>>,
        permission: Permission<'_>,
    ) -> Result<(), Outcome> {
        // Taken first, so that no wait comes between reading the evidence and writing.
        let _connection = self.connections.acquire().await;
        permission().map_err(Outcome::Withheld)?;
        let namespace = &family.snapshot.namespace;
        match (directive.action, subject) {
            // Its resourceVersion shows that it is still the dead pod that was judged.
            (Action::Delete, Some(Subject::Pod(pod))) if pod.is_dead() => {
                self.pace.turn().await;
                if family.controller_of(&pod.meta).is_none() {
                    recheck::fresh(recheck::owners(&self.client, family, &pod.meta)).await?;
                }
                self.send(&requests::delete(directive, &pod.meta, Cascade::Background), permission).await
            }
            (Action::Evict, Some(Subject::Pod(pod))) => self.evict(family, pod, permission).await,
            (Action::Delete, Some(Subject::ReplicaSet(set))) => {
                // A drain is not begun while its first pod could not go.
                let first = family.pods_of(&set.meta).find(|pod| pod.is_live()).map(|pod| &pod.meta.uid);
                self.breaker.check(first.as_slice())?;
                self.pace.turn().await;
                recheck::fresh(recheck::replica_set(&self.client, family, set)).await?;
                let cascade = match &directive.drain {
                    Some(origin) => self.mark_for_drain(family, set, origin, permission).await?,
                    None => Cascade::Background,
                };
                // If the garbage collector wakes, it takes a condemned ReplicaSet's pods without an eviction.
                let at_risk = family.pods_of(&set.meta).filter(|pod| pod.is_live() && directive.drain.is_none());
                let at_risk: Vec<_> = at_risk.map(|pod| &pod.meta.uid).collect();
                self.remove(&requests::delete(directive, &set.meta, cascade), &at_risk, permission).await
            }
            (Action::Patch, Some(Subject::Workload(meta))) if let Some(patch) = &directive.patch => {
                self.pace.turn().await;
                // The workload first: the patch's precondition covers whatever happens to it after this read.
                let version = recheck::live_version(&self.client, family, directive.target.kind, meta).await?;
                recheck::fresh(recheck::config(&self.client, family)).await?;
                self.send(&requests::patch(&directive.target, &version, patch), permission).await
            }
            _ => Err(Outcome::Withheld(format!("{} in {namespace} is nothing to write to", directive.target))),
        }
    }

    async fn evict(&self, family: &Evaluated, pod: &Pod, permission: Permission<'_>) -> Result<(), Outcome> {
        let counted = Some(&pod.meta.uid).filter(|_| pod.is_live() && !family.is_restarted(pod));
        self.breaker.check(counted.as_slice())?;
        self.pace.turn().await;
        recheck::fresh(recheck::evicted_pod(&self.client, family, pod)).await?;
        self.remove(&requests::evict(&family.snapshot.namespace, &pod.meta), counted.as_slice(), permission).await
    }

    /// Sends a request that may cost the live pods with these UIDs.
    async fn remove(&self, call: &Call<'_>, pods: &[&Text], permission: Permission<'_>) -> Result<(), Outcome> {
        let taken = self.breaker.take(pods)?;
        let outcome = self.send(call, permission).await;
        if outcome.as_ref().is_err_and(Outcome::wrote_nothing) {
            self.breaker.give_back(&taken);
        }
        outcome
    }

    async fn mark_for_drain(
        &self,
        family: &Evaluated,
        set: &ReplicaSet,
        origin: &str,
        permission: Permission<'_>,
    ) -> Result<Cascade, Outcome> {
        let unmarked = |pod: &&Pod| !pod.meta.is_terminating() && pod.draining.as_deref() != Some(origin);
        for pod in family.pods_of(&set.meta).filter(unmarked) {
            let call = requests::mark_draining(&family.snapshot.namespace, &pod.meta, origin);
            self.send(&call, permission).await.map_err(|outcome| outcome.as_evidence(&pod.meta.name))?;
            self.pace.turn().await;
        }
        // Marking many pods takes a while.
        recheck::fresh(recheck::owners(&self.client, family, &set.meta)).await?;
        Ok(Cascade::Orphan)
    }

    async fn send(&self, call: &Call<'_>, permission: Permission<'_>) -> Result<(), Outcome> {
        permission().map_err(Outcome::Withheld)?;
        self.client.send(call).await.map(drop).map_err(Outcome::from)
    }

    fn record(&self, directive: &Directive, outcome: &Outcome) {
        let Directive { rule, action, target, reason, .. } = directive;
        let labels = [("rule", rule_label(rule)), ("action", action.name()), ("outcome", outcome.name())];
        self.metrics.actions.get_or_create(&labels).inc();
        let (namespace, message) = (&target.namespace, outcome.describe(directive));
        match outcome {
            Outcome::Failed(_) | Outcome::Blocked(_) => warn!(%rule, %namespace, reason, "{message}"),
            _ => info!(%rule, %namespace, reason, "{message}"),
        }
    }
}
