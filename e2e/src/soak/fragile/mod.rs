//! A lane whose pods fail on bad config, and whose workloads have disruption budgets and a `settle` of some seconds.
//!
//! Like a calm lane it goes in rounds, each of which ends at a quiet point. Its user corrects each mistake, and leaves
//! the broken pods to revkeeper.

mod shape;

use std::{thread::sleep, time::Duration};

use fastrand::Rng;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use self::shape::{CONFIG, SETTLE, Shape};
pub use self::shape::{SHAPES, settings_override};
use super::{
    client::Client,
    observer::{Observer, POLL},
    oracle::{Staleness, State},
    report::Outcome,
    run::Run,
    version::{RESTART_LABEL, Version},
};
use crate::{
    kubelet::BAD_CONFIG,
    manifest,
    wait::{eventually, until},
};

/// How long revkeeper is given to take a pod that it should leave alone. A crash loop is Ready twice in that time.
const TEMPTATION: Duration = Duration::from_secs(SETTLE + 3);
const STAMP: &str = "revkeeper/config-changed-at";
/// More pods than any workload has.
const ALL_PODS: u32 = 10;

#[derive(Clone, Copy)]
pub enum Round {
    /// The config gets another good value.
    Rotation,
    /// A restart is asked for.
    Request,
    /// The config gets a bad value, and then a good one or the one before.
    Mistake,
    /// The config gets a bad value in the middle of a good rotation, whose first pod may be proven already.
    Haste,
    /// While the config is bad, a pod is deleted by hand.
    LostPod,
    /// While the config is bad, a restart is asked for.
    Insistence,
    /// A rollout stalls on bad config, and is undone.
    Undo,
    /// A budget allows no disruption for a while, during a rotation.
    TightBudget,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    RotateConfig,
    BreakConfig,
    CorrectConfig,
    Restart,
    DeletePod,
    UndoStamp,
    TightenBudget,
    RelaxBudget,
}

use Operation::*;

pub struct Lane<'a> {
    run: &'a Run,
    shape: &'a Shape,
    client: Client,
    /// One for each consumer. Whatever a round does to a workload, it does to the first.
    observers: Vec<Observer<'a>>,
    rng: Rng,
    /// The config's last good value.
    good: String,
}

impl<'a> Lane<'a> {
    pub fn new(run: &'a Run, shape: &'a Shape, rng: Rng) -> Self {
        let client = Client::new(&run.cluster, shape.lane);
        let observers = shape.consumers.iter().map(|it| Observer::new(run, client.namespace(), it.name)).collect();
        let lane = Self { run, shape, client, observers, rng, good: "first".into() };
        lane.client.create(&lane.config(&lane.good)).expect("a ConfigMap or Secret");
        for consumer in shape.consumers {
            lane.client.create(&consumer.disruption_budget()).expect("a disruption budget");
            lane.client.create(&consumer.workload(shape.config)).expect("a workload");
        }
        lane
    }

    /// Plays rounds for as long as there are faults, or until a quiet point does not come.
    pub fn drive(mut self) -> Vec<Outcome> {
        let mut hand = vec![self.shape.rounds[0]];
        let mut goes_on = self.await_quiet();
        while goes_on {
            if hand.is_empty() {
                hand = self.shape.rounds.to_vec();
                self.rng.shuffle(&mut hand);
            }
            // No pod is then from the second of the change.
            sleep(Duration::from_secs(2));
            self.play(hand.pop().expect("a round"));
            goes_on = self.await_quiet() && !self.run.faults_have_ended();
        }
        self.observers.into_iter().map(Observer::outcome).collect()
    }

    fn play(&mut self, round: Round) {
        let (next, goes_back) = (self.rng.u64(..).to_string(), self.rng.bool());
        match round {
            Round::Rotation => self.set_good(RotateConfig, next),
            Round::Request => self.restart(),
            Round::Mistake => {
                let correction = if goes_back { self.good.clone() } else { next };
                self.while_bad(correction, |_| {});
            }
            Round::Haste => {
                self.set_good(RotateConfig, format!("before-{next}"));
                sleep(Duration::from_millis(self.rng.u64(..2000 * SETTLE)));
                self.while_bad(next, |_| {});
            }
            Round::LostPod => self.while_bad(next, Self::delete_good_pod),
            Round::Insistence => self.while_bad(next, |lane| lane.restart()),
            Round::Undo => {
                let stamp = self.read_stamp();
                self.while_bad(next, |lane| lane.restore_stamp(&stamp));
            }
            Round::TightBudget => {
                let (field, pods) = self.shape.consumers[0].budget;
                self.patch_budget(TightenBudget, &json!({field: ALL_PODS}));
                self.set_good(RotateConfig, next);
                sleep(TEMPTATION);
                self.patch_budget(RelaxBudget, &json!({field: pods}));
            }
        }
    }

    /// Breaks the config, waits for a pod to fail, does `meanwhile`, tempts revkeeper, and corrects the config.
    fn while_bad(&mut self, correction: String, meanwhile: impl FnOnce(&mut Self)) {
        let bad = format!("{BAD_CONFIG}-{}", self.rng.u64(..));
        self.set_config(BreakConfig, &bad);
        self.run.history.catch_up();
        while !self.observers.iter_mut().any(|observer| observer.glance().has_failing_pod()) {
            // The change was lost. With no correction to hide that, the quiet point reports it.
            if self.run.is_out_of_patience() {
                return;
            }
            sleep(POLL);
        }
        meanwhile(self);
        sleep(TEMPTATION);
        self.set_good(CorrectConfig, correction);
    }

    fn await_quiet(&mut self) -> bool {
        let (run, client) = (self.run, &self.client);
        // revkeeper may take a pod from the second of the correction for one that has it.
        let help = |state: &State| {
            let mut stale = state.stale_pods();
            let Some((pod, _)) = stale.find(|(pod, excuse)| !pod.ready && *excuse == Staleness::SameSecond) else {
                return false;
            };
            if delete(client, pod).is_some() {
                run.count(DeletePod);
            }
            true
        };
        self.observers.iter_mut().all(|observer| observer.await_quiet(help))
    }

    fn set_good(&mut self, operation: Operation, value: String) {
        self.set_config(operation, &value);
        self.good = value;
    }

    fn set_config(&self, operation: Operation, value: &str) {
        self.patch(operation, &self.client.path(&self.shape.config.name(), CONFIG), &self.config(value));
    }

    fn restart(&self) {
        let cutoff = (Timestamp::now().as_second() + 1).to_string();
        self.patch(Restart, &self.workload_path(), &json!({"metadata": {"labels": {RESTART_LABEL: cutoff}}}));
    }

    /// The oldest, which is the likeliest to work.
    fn delete_good_pod(&mut self) {
        until("the API server to take a change", || {
            let state = self.observers[0].look();
            let oldest = state.workload().and_then(|workload| state.members(workload).min_by_key(|pod| pod.born));
            oldest.and_then(|pod| delete(&self.client, pod)).is_some()
        });
        self.run.count(DeletePod);
    }

    /// Null if the template has none.
    fn read_stamp(&self) -> Value {
        let mut workload = eventually("the API server to answer", || self.client.get(&self.workload_path()));
        workload["spec"]["template"]["metadata"]["annotations"][STAMP].take()
    }

    /// As `kubectl rollout undo` does.
    fn restore_stamp(&self, stamp: &Value) {
        let template = json!({"metadata": {"annotations": {STAMP: stamp}}});
        self.patch(UndoStamp, &self.workload_path(), &json!({"spec": {"template": template}}));
    }

    fn patch_budget(&self, operation: Operation, spec: &Value) {
        let path = self.client.path("PodDisruptionBudget", self.shape.consumers[0].name);
        self.patch(operation, &path, &json!({"spec": spec}));
    }

    fn patch(&self, operation: Operation, path: &str, patch: &Value) {
        until("the API server to take a change", || self.client.patch(path, patch).is_some());
        self.run.count(operation);
    }

    fn config(&self, value: &str) -> Value {
        manifest::config(&self.shape.config.name(), CONFIG, &json!({"value": value}))
    }

    fn workload_path(&self) -> String {
        let first = &self.shape.consumers[0];
        self.client.path(&first.kind.name(), first.name)
    }
}

fn delete(client: &Client, pod: &Version) -> Option<()> {
    client.send(Method::DELETE, &client.path("Pod", &pod.name), &json!({"preconditions": {"uid": pod.uid}}))
}
