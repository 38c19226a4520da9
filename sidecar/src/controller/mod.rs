//! The loop behind `run`. An event only marks a family dirty, and everything is worked out again from the index.

mod queue;
pub mod serve;
mod state;
mod task;
mod view;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{model::Kind, plan::Action};
use tokio::{task::JoinSet, time::Instant};
use tracing::error;

pub use self::task::Task;
use self::{
    queue::Queue,
    state::{FamilyState, backoff},
    view::View,
};
use crate::{
    cli::Limits,
    cluster::{Client, Scope, watch},
    config::{Configs, DigestKey, Tracker},
    evaluation::{Evaluated, evaluate},
    evaluator::Evaluator,
    metrics::Metrics,
    writer::{Permission, Writer},
};

const FAMILIES_AT_ONCE: usize = 64;
/// A family with more to do than fits in this goes to the back of the queue, and is judged afresh.
const TIME_SLICE: Duration = Duration::from_secs(3);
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

pub struct Controller {
    client: Client,
    evaluator: Mutex<Arc<Evaluator>>,
    configs: Configs,
    pub writer: Writer,
    task: Arc<dyn Task>,
    pub metrics: Arc<Metrics>,
    scopes: Vec<Scope>,
    view: Mutex<View>,
    queue: Arc<Queue<FamilyKey>>,
    /// `None` while a worker has it.
    states: Mutex<HashMap<FamilyKey, Option<Box<FamilyState>>>>,
    stopping: AtomicBool,
}

impl Controller {
    pub fn new(Setup { client, evaluator, key, task, scopes, tracks_config }: Setup, limits: &Limits) -> Arc<Self> {
        let (metrics, queue) = (Arc::<Metrics>::default(), Arc::<Queue<FamilyKey>>::default());
        let dirty = queue.clone();
        let tracker = tracks_config.then(|| Tracker::new(client.clone(), &scopes, move |keys| dirty.add(keys)));
        Arc::new(Self {
            configs: Configs { client: client.clone(), key, tracker },
            writer: Writer::new(client.clone(), limits, metrics.clone()),
            view: Mutex::new(View::new(&scopes)),
            client,
            evaluator: Mutex::new(evaluator.into()),
            task,
            metrics,
            scopes,
            queue,
            states: Mutex::default(),
            stopping: AtomicBool::new(false),
        })
    }

    /// What is wrong with a watch that this family depends on, once it has been tried.
    pub fn broken_watch(&self, key: &FamilyKey) -> Option<String> {
        self.view.lock().fault_for(key).filter(|fault| !fault.ends_with(view::NOT_LISTED))
    }

    /// Runs until `stop` completes, then lets the writes that were already sent finish.
    pub async fn run(self: &Arc<Self>, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let mut watches = JoinSet::new();
        for (scope, kind) in self.scopes.iter().flat_map(|scope| Kind::ALL.map(|kind| (scope.clone(), kind))) {
            let this = self.clone();
            watches.spawn(async move { this.watch(scope, kind).await });
        }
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
                // So that it says when it resumes, even if nothing is waiting for it.
                _ = ticks.tick() => drop(self.metrics.breaker_open.set(self.writer.breaker.is_open().into())),
            }
        };
        self.stopping.store(true, Ordering::Relaxed);
        let _ = tokio::time::timeout(STOP_WITHIN, async { while workers.join_next().await.is_some() {} }).await;
        outcome
    }

    pub fn evaluator(&self) -> Arc<Evaluator> {
        self.evaluator.lock().clone()
    }

    /// Plans that the old one gave are dropped, and every family is judged again.
    pub fn replace_evaluator(&self, evaluator: Evaluator) {
        *self.evaluator.lock() = evaluator.into();
        let families = self.view.lock().index.families();
        self.queue.add(families);
    }

    /// Looks again at every family that has a finding.
    pub fn requeue(&self) {
        self.requeue_where(FamilyState::has_findings);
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
            let dirty = self.view.lock().apply(&scope, kind, event);
            if was_listed {
                // Families that vanished meanwhile are no longer in the index, but still in the metrics.
                self.requeue_where(|_| true);
            }
            self.queue.add(dirty.into_iter().filter(|key| self.task.covers(key)));
        })
        .await
    }

    async fn work(self: Arc<Self>, key: FamilyKey) {
        // The entry stays, so that `requeue` finds a family that is being worked on.
        let mut state = self.states.lock().insert(key.clone(), None).flatten().unwrap_or_default();
        let again = self.reconcile(&key, &mut state).await;
        match state.is_empty() {
            true => self.states.lock().remove(&key),
            false => self.states.lock().insert(key.clone(), Some(state)),
        };
        self.queue.done(key, again);
    }

    /// Returns when to look again if no event comes first.
    async fn reconcile(&self, key: &FamilyKey, state: &mut FamilyState) -> Option<Duration> {
        let Some((snapshot, listing)) = self.view.lock().snapshot(key, self.client.now()) else {
            // The watch's return brings a look at every family in the index. This is for those that have left it.
            return (!state.is_empty()).then_some(backoff(u32::MAX));
        };
        // While nobody watched, an orphan may have been adopted and orphaned again.
        if std::mem::replace(&mut state.listing, listing) != listing {
            state.memory.restart_waits();
        }
        let (began, evaluator) = (Instant::now(), self.evaluator());
        let judged = evaluate(&evaluator, Some(&self.configs), key, snapshot, &mut state.memory).await;
        self.metrics.evaluation_seconds.observe(began.elapsed().as_secs_f64());
        state.failures = if judged.as_ref().is_ok_and(|family| !family.incomplete) { 0 } else { state.failures + 1 };
        let retry = (state.failures > 0).then(|| backoff(state.failures));
        let family = match judged {
            Ok(family) => family,
            Err(error) => {
                self.metrics.evaluation_errors.inc();
                error!("nothing is done about {key}: {error:#}");
                return retry;
            }
        };

        self.task.evaluated(key, &family);
        let permission = || self.permission(key, &evaluator);
        let held_back = permission().err();
        state.publish(&family, held_back.as_deref(), &self.metrics);
        let more = if held_back.is_none() { self.act(key, &family, state, &permission).await } else { None };
        // Never at once, so that a policy which names a time in the past cannot make this spin.
        let planned = family.plan.look_again.map(|time| self.client.until(time).max(Duration::from_millis(100)));
        [retry, more, planned].into_iter().flatten().min()
    }

    /// Returns when there is more to write.
    async fn act(
        &self,
        key: &FamilyKey,
        family: &Evaluated,
        state: &mut FamilyState,
        permission: Permission<'_>,
    ) -> Option<Duration> {
        let mut wanted: Vec<_> =
            family.writes().filter(|it| self.task.wants(it) && state.should_try(family, it)).collect();
        // Deletions can run to thousands, and would fill every time slice while a restart waited behind them.
        wanted.sort_by_key(|directive| directive.action == Action::Delete);
        let until = Instant::now() + TIME_SLICE;
        let in_time = wanted.iter().copied().take_while(|_| Instant::now() < until && permission().is_ok());
        let outcomes = self.writer.carry_out(family, in_time, permission).await;
        for (directive, outcome) in &outcomes {
            self.task.attempted(key, directive, outcome);
            state.note(family, directive, outcome);
        }
        if outcomes.len() < wanted.len() { Some(Duration::ZERO) } else { state.next_retry() }
    }

    fn permission(&self, key: &FamilyKey, judged_by: &Arc<Evaluator>) -> Result<(), String> {
        if self.stopping.load(Ordering::Relaxed) {
            return Err("this process is stopping".into());
        }
        if !Arc::ptr_eq(judged_by, &self.evaluator.lock()) {
            return Err("the settings have changed".into());
        }
        self.task.may_write(key)?;
        self.view.lock().fault_for(key).map_or(Ok(()), Err)
    }
}
