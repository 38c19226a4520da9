//! The reconcile loop. A [`Task`] says which writes it may make.
//!
//! An event only marks a family dirty. Each reconcile works everything out again: cache, snapshot, policy, plan,
//! guards, writer.

mod consumers;
mod coordination;
mod drains;
mod findings;
mod queue;
pub mod serve;
mod state;
mod task;
#[cfg(test)]
mod tests;
mod turns;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use revkeeper_guards::Planned;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::Kind,
    protocol::{Action, Directive, Grant, Observed},
    time::Time,
};
use tokio::{sync::Notify, task::JoinSet, time::Instant};
use tracing::error;

pub use self::{
    consumers::Consumers,
    coordination::Coordination,
    findings::{Finding, Findings},
    task::Task,
};
use self::{
    consumers::Noted,
    findings::Intent,
    queue::Queue,
    state::{FamilyState, backoff},
};
use crate::{
    cache::Cache,
    cluster::{Client, Scope, watch},
    config::{Configs, DigestKey, Tracker},
    evaluator::Evaluator,
    metrics::Metrics,
    planning::Planner,
    writer::{Limits, Outcome, Writer},
};

const FAMILIES_AT_ONCE: usize = 64;
/// A family with more to do than fits in this goes to the back of the queue, and is judged afresh.
const TIME_SLICE: Duration = Duration::from_secs(3);
/// A family that gets no plan keeps its turn for about a minute.
const MOST_FAILURES_IN_TURN: u32 = 7;
const STOP_WITHIN: Duration = Duration::from_secs(8);

pub struct Setup {
    pub client: Client,
    pub evaluator: Evaluator,
    pub key: DigestKey,
    pub task: Arc<dyn Task>,
    pub scopes: Vec<Scope>,
    /// Whether to watch the config that the policy reads, rather than fetch it each time.
    pub tracks_config: bool,
}

/// What one reconcile found and did.
pub struct Reconciled {
    pub family: Planned,
    pub outcomes: Vec<(Directive, Outcome)>,
    /// When there is more to write.
    next_write: Option<Duration>,
}

pub struct Controller {
    client: Client,
    evaluator: Mutex<Arc<Evaluator>>,
    /// Tells of each new evaluator.
    reloaded: Notify,
    configs: Configs,
    pub writer: Writer,
    task: Arc<dyn Task>,
    pub metrics: Arc<Metrics>,
    scopes: Vec<Scope>,
    cache: Mutex<Cache>,
    queue: Arc<Queue<FamilyKey>>,
    /// `None` while a worker has it.
    states: Mutex<HashMap<FamilyKey, Option<Box<FamilyState>>>>,
    pub coordination: Mutex<Coordination>,
    /// Since when each restart that is due has not advanced.
    blocked: Mutex<HashMap<FamilyKey, Time>>,
    stopping: AtomicBool,
}

impl Controller {
    pub fn new(Setup { client, evaluator, key, task, scopes, tracks_config }: Setup, limits: Limits) -> Arc<Self> {
        let (metrics, queue) = (Arc::<Metrics>::default(), Arc::<Queue<FamilyKey>>::default());
        let dirty = queue.clone();
        let tracker = tracks_config.then(|| Tracker::new(client.clone(), &scopes, move |keys| dirty.add(keys)));
        Arc::new(Self {
            configs: Configs { client: client.clone(), key, tracker },
            writer: Writer::new(client.clone(), limits, metrics.clone()),
            cache: Mutex::new(Cache::new(&scopes)),
            client,
            evaluator: Mutex::new(evaluator.into()),
            reloaded: Notify::new(),
            task,
            metrics,
            scopes,
            queue,
            states: Mutex::default(),
            coordination: Mutex::default(),
            blocked: Mutex::default(),
            stopping: AtomicBool::new(false),
        })
    }

    /// Runs until `stop` completes, then lets the writes that were already sent finish.
    pub async fn run(self: &Arc<Self>, stop: impl Future<Output = ()>) -> Result<()> {
        let mut watches = JoinSet::new();
        for (scope, kind) in self.scopes.iter().flat_map(|scope| Kind::WATCHED.map(|kind| (scope.clone(), kind))) {
            let this = self.clone();
            watches.spawn(async move { this.watch(scope, kind).await });
        }
        let this = self.clone();
        watches.spawn(async move { this.follow_drains().await });
        let mut workers = JoinSet::new();
        let mut ticks = tokio::time::interval(Duration::from_secs(1));
        let mut stop = std::pin::pin!(stop);
        let outcome = loop {
            tokio::select! {
                () = &mut stop => break Ok(()),
                key = self.queue.take(), if workers.len() < FAMILIES_AT_ONCE => drop(workers.spawn(self.clone().work(key))),
                // After a panic the index may be stale for good. A restart rebuilds everything.
                Some(ended) = workers.join_next() => if let Err(error) = ended { break Err(error.into()) },
                Some(Err(error)) = watches.join_next() => break Err(error.into()),
                _ = ticks.tick() => self.tick(),
            }
        };
        self.stopping.store(true, Ordering::Relaxed);
        let _ = tokio::time::timeout(STOP_WITHIN, async { while workers.join_next().await.is_some() {} }).await;
        outcome
    }

    fn tick(&self) {
        // The breaker logs that it has closed only when it is asked, and no write may be waiting to ask.
        self.metrics.breaker_open.set(self.writer.breaker.is_open().into());
        let is_caught_up = self.is_caught_up();
        self.queue.add(self.coordination.lock().look(is_caught_up));
    }

    /// Reconciles each of these families once, from a cache that lists have filled. It needs no permission to watch.
    ///
    /// The families are remembered until the next call, unless the cache says that they are observed only once.
    pub async fn run_once(&self, cache: Cache, families: Vec<FamilyKey>) -> Result<Vec<Reconciled>> {
        if cache.observed == Observed::Once {
            self.states.lock().clear();
        }
        *self.cache.lock() = cache;
        let one = async |key: FamilyKey| {
            let mut state = self.take_state(&key);
            let reconciled = self.reconcile(&key, &mut state, None).await;
            self.put_state(&key, state);
            reconciled.with_context(|| format!("judging {key}"))
        };
        let all: Vec<_> =
            futures::stream::iter(families).map(one).buffer_unordered(FAMILIES_AT_ONCE).try_collect().await?;
        self.coordination.lock().begin();
        Ok(all.into_iter().flatten().collect())
    }

    /// Whether every watch is in sync, and no family waits in the queue.
    pub fn is_caught_up(&self) -> bool {
        self.cache.lock().fault().is_none() && self.queue.is_drained()
    }

    pub fn evaluator(&self) -> Arc<Evaluator> {
        self.evaluator.lock().clone()
    }

    /// Plans that the old one gave are dropped, and every family is judged again.
    pub fn replace_evaluator(&self, evaluator: Evaluator) {
        *self.evaluator.lock() = evaluator.into();
        self.reloaded.notify_one();
        let families = self.cache.lock().index.families();
        self.queue.add(families);
    }

    /// Looks again at every family that has a finding.
    pub fn requeue(&self) {
        self.requeue_where(FamilyState::has_findings);
    }

    /// Looks again at every family of which anything is remembered, such as the config that it reads.
    pub fn requeue_all(&self) {
        self.requeue_where(|_| true);
    }

    fn requeue_where(&self, wanted: impl Fn(&FamilyState) -> bool) {
        let states = self.states.lock();
        let families = states.iter().filter(|(_, state)| state.as_deref().is_none_or(&wanted));
        self.queue.add(families.map(|(key, _)| key.clone()));
    }

    async fn watch(&self, scope: Scope, kind: Kind) {
        let mut listed = false;
        watch::follow(&self.client, kind, &scope, |event| {
            listed |= matches!(event, watch::Event::Listed);
            let was_listed = matches!(event, watch::Event::Watching) && std::mem::take(&mut listed);
            let dirty = self.cache.lock().apply(&scope, kind, event);
            if was_listed {
                // Families that vanished meanwhile are no longer in the index, but still in the metrics.
                self.requeue_where(|_| true);
            }
            self.queue.add(dirty);
        })
        .await
    }

    async fn work(self: Arc<Self>, key: FamilyKey) {
        let mut state = self.take_state(&key);
        let reconciled = self.reconcile(&key, &mut state, Some(TIME_SLICE)).await;
        let again = self.requeue_after(&key, reconciled, &mut state);
        self.put_state(&key, state);
        self.queue.done(key, again);
    }

    /// The entry stays, so that `requeue` finds a family that is being worked on.
    fn take_state(&self, key: &FamilyKey) -> Box<FamilyState> {
        self.states.lock().insert(key.clone(), None).flatten().unwrap_or_default()
    }

    fn put_state(&self, key: &FamilyKey, state: Box<FamilyState>) {
        if state.is_empty() {
            self.states.lock().remove(key);
        } else {
            self.states.lock().insert(key.clone(), Some(state));
        }
    }

    /// When to reconcile again if no event comes first.
    fn requeue_after(
        &self,
        key: &FamilyKey,
        result: Result<Option<Reconciled>>,
        state: &mut FamilyState,
    ) -> Option<Duration> {
        let Reconciled { family, next_write, .. } = match result {
            Ok(Some(reconciled)) => reconciled,
            // The watch's return requeues every family in the cache. This is for those that have left it.
            Ok(None) => return (!state.is_empty()).then_some(backoff(u32::MAX)),
            Err(error) => {
                self.metrics.evaluation_errors.inc();
                error!("nothing is done about {key}: {error:#}");
                state.failures += 1;
                if state.failures > MOST_FAILURES_IN_TURN {
                    self.queue.add(self.coordination.lock().forget(key));
                }
                return Some(backoff(state.failures));
            }
        };
        state.failures = if state.carried.is_incomplete { state.failures + 1 } else { 0 };
        let retry = state.carried.is_incomplete.then(|| backoff(state.failures));
        // Never at once, so that a policy which names a time in the past cannot make this spin.
        let planned = family.plan.look_again.map(|time| self.client.until(time).max(Duration::from_millis(100)));
        [retry, next_write, planned, state.findings.next_end()].into_iter().flatten().min()
    }

    /// `None` while the cache cannot be trusted for this family. No write starts later than `slice` from the first.
    async fn reconcile(
        &self,
        key: &FamilyKey,
        state: &mut FamilyState,
        slice: Option<Duration>,
    ) -> Result<Option<Reconciled>> {
        let Some((mut snapshot, listing)) = self.cache.lock().snapshot(key, self.client.now()) else { return Ok(None) };
        // While nobody watched, an orphan may have been adopted and orphaned again.
        if std::mem::replace(&mut state.listing, listing) != listing {
            state.carried.memory.timers.clear();
        }
        let is_enforced = self.task.enforces(key);
        if is_enforced {
            self.coordination.lock().inform(key, &mut snapshot);
        }
        self.task.prepare(&mut snapshot);
        snapshot.facts.refusals = state.refusals();
        if self.task.is_ending() {
            snapshot.facts.turn = Some(Grant::Withdrawn);
        }
        let (began, evaluator) = (Instant::now(), self.evaluator());
        let planner = Planner { evaluator: &evaluator, live: Some(&self.configs), shows_causes: None };
        let family = planner.plan(key, snapshot, &mut state.carried).await;
        self.metrics.evaluation_seconds.observe(began.elapsed().as_secs_f64());
        let family = family?;

        if !self.note_restart(key, is_enforced.then_some(&family)) {
            return Ok(Some(Reconciled { family, outcomes: Vec::new(), next_write: Some(Duration::ZERO) }));
        }
        self.task.evaluated(key, &family);
        let permission = || self.permission(key, &evaluator);
        let held_back = permission().err();
        let intent = Intent { is_enforced, held_back: held_back.as_deref() };
        state.take_in(&family, intent, &self.metrics);
        self.task.found(key, &state.findings);
        if held_back.is_some() {
            return Ok(Some(Reconciled { family, outcomes: Vec::new(), next_write: None }));
        }

        let mut wanted: Vec<_> = family.plan.due().collect();
        wanted.retain(|directive| self.task.wants(&family, directive) && state.should_try(&family, directive));
        // Deletions can run to thousands, and would fill every time slice while a restart waited behind them.
        wanted.sort_by_key(|directive| directive.action() == Action::Delete);
        let began = Instant::now();
        let may_go_on = || slice.is_none_or(|slice| began.elapsed() < slice) && permission().is_ok();
        let in_time = wanted.iter().copied().take_while(|_| may_go_on());
        let cached = |kind, name: &str| self.cache.lock().index.get(&key.namespace, kind, name);
        let mut outcomes = Vec::new();
        // Its future is large, and most looks write nothing.
        let attempts = if wanted.is_empty() {
            Vec::new()
        } else {
            Box::pin(self.writer.carry_out(&family, in_time, &cached, &permission)).await
        };
        for (directive, outcome) in attempts {
            self.task.attempted(key, directive, &outcome);
            state.note(&family, directive, &outcome);
            outcomes.push((directive.clone(), outcome));
        }
        let next_write = if outcomes.len() < wanted.len() { Some(Duration::ZERO) } else { state.next_retry() };
        Ok(Some(Reconciled { family, outcomes, next_write }))
    }

    /// Returns whether the plan stands. Otherwise another workload has got in first, and the family is judged again.
    fn note_restart(&self, key: &FamilyKey, enforced: Option<&Planned>) -> bool {
        let Noted { stands, others } = match enforced {
            Some(family) => self.coordination.lock().note(key, &family.snapshot, &family.plan),
            None => Noted { stands: true, others: self.coordination.lock().forget(key) },
        };
        self.queue.add(others);
        match enforced.and_then(|family| family.plan.blocked_since) {
            Some(since) => self.blocked.lock().insert(key.clone(), since),
            None => self.blocked.lock().remove(key),
        };
        stands
    }

    fn permission(&self, key: &FamilyKey, judged_by: &Arc<Evaluator>) -> Result<(), String> {
        if self.stopping.load(Ordering::Relaxed) {
            return Err("this process is stopping".into());
        }
        if !Arc::ptr_eq(judged_by, &self.evaluator.lock()) {
            return Err("the settings have changed".into());
        }
        self.task.may_write(key)?;
        self.cache.lock().fault_for(key).map_or(Ok(()), Err)
    }
}
