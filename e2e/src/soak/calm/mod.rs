//! A lane whose workload stays complete for long enough to be restarted.
//!
//! It goes in rounds. Each has one main event, with smaller operations around it, and ends at a quiet point: the lane
//! does nothing more until every pod is Ready, restarted and up to date. So no later change can hide a lost one.

mod config;
mod operation;
mod shape;
mod workload;

use std::{collections::BTreeSet, thread::sleep, time::Duration};

use fastrand::Rng;
use serde_json::Value;

pub use self::shape::shapes;
use self::{
    operation::{
        CHANGES, DISTURBANCES, HARMLESS,
        Operation::{self, *},
    },
    shape::{NAME, Shape},
    workload::partitioned,
};
use super::{
    client::Client,
    observer::Observer,
    oracle::State,
    report::Outcome,
    run::Run,
    version::{Kind, Strategy},
};
use crate::wait::until;

/// How long revkeeper is given to evict a pod that it should leave alone.
const TEMPTATION: Duration = Duration::from_secs(4);

#[derive(Clone, Copy)]
enum Round {
    Single(Operation),
    /// Changes that come faster than a restart.
    Burst,
    /// The content changes and changes back, at times with a pod starting in between.
    ThereAndBack,
    /// The config is deleted, and created again with the same content or another.
    Recreation,
    /// Workload and config are replaced together, as by `helm upgrade --force-replace`.
    ForceReplace,
    /// An export is applied again and again after a key was removed.
    StaleExport,
    /// A pod turns unready, and then everything is outdated.
    Outage,
    /// Under OnDelete: template A, then B with the pods replaced by hand, then A, and then everything is outdated.
    HoldBack,
    /// A partition holds a new template back, and then everything is outdated.
    Canary,
    /// A StatefulSet gets an image that cannot be pulled, and then one that can. Only revkeeper frees it.
    Mend,
    /// Something else happens to a Deployment in the middle of a surge.
    Interruption,
}

pub struct Lane<'a> {
    run: &'a Run,
    shape: Shape,
    client: Client,
    observer: Option<Observer<'a>>,
    rng: Rng,
    /// The workload as it was at some earlier time.
    export: Value,
    /// The config's data as it was at some earlier time.
    backup: Value,
    /// The UIDs of the pods that this lane has made unready.
    failing: BTreeSet<String>,
}

impl<'a> Lane<'a> {
    pub fn new(run: &'a Run, shape: Shape, rng: Rng) -> Self {
        let (client, export) = (Client::new(&run.cluster, &shape.lane_name()), shape.workload());
        let observer = Some(Observer::new(run, client.namespace(), NAME));
        let lane = Self { run, shape, client, observer, rng, export, backup: Value::Null, failing: BTreeSet::new() };
        lane.create_config("first").expect("a ConfigMap or Secret");
        lane.client.create(&lane.export).expect("a workload");
        lane
    }

    /// Plays rounds for as long as there are faults, or until a quiet point does not come.
    pub fn drive(mut self) -> Outcome {
        if self.open() {
            let mut hand = Vec::new();
            while !self.run.faults_have_ended() {
                if hand.is_empty() {
                    hand = self.deck();
                    self.rng.shuffle(&mut hand);
                }
                self.play(hand.pop().expect("a round"));
                if !self.await_quiet() {
                    break;
                }
            }
        }
        self.observer.expect("an observer").outcome()
    }

    /// A plain restart and a plain config change, so that even the shortest run reaches both in every lane.
    fn open(&mut self) -> bool {
        for operation in [Restart, PatchConfig] {
            if !self.await_quiet() {
                return false;
            }
            // No pod is then from the second of the change.
            sleep(Duration::from_secs(1));
            let dice = self.rng.usize(..);
            until("the API server to take a change", || self.attempt(operation, dice));
        }
        self.await_quiet()
    }

    fn deck(&self) -> Vec<Round> {
        let mut deck = Vec::from(CHANGES.map(Round::Single));
        deck.extend([Restart, Restart, Restart, Restart, RollOut].map(Round::Single));
        deck.extend([Round::Burst, Round::ThereAndBack, Round::ThereAndBack, Round::Recreation]);
        deck.extend([Round::ForceReplace, Round::StaleExport, Round::Outage]);
        if self.shape.strategy == Strategy::OnDelete {
            deck.extend([Round::HoldBack; 12]);
        }
        if self.shape.surges {
            deck.extend([Round::Interruption; 16]);
        }
        if self.shape.is_partitioned {
            deck.extend([Round::Canary; 8]);
        } else if self.shape.kind == Kind::StatefulSet && self.shape.strategy == Strategy::RollingUpdate {
            deck.extend([Round::Mend; 5]);
        }
        deck
    }

    fn play(&mut self, round: Round) {
        self.some_of(&HARMLESS, 4);
        match round {
            Round::Single(operation) => self.make(operation),
            Round::Burst => self.some_of(&CHANGES, 6),
            Round::ThereAndBack => {
                self.back_up();
                self.make(PatchConfig);
                self.one_of(&[DeletePod, DeletePod, FailProbe, LabelWorkload]);
                self.pause(2500);
                self.make(RevertConfig);
            }
            Round::Recreation => {
                self.back_up();
                self.make(DeleteConfig);
                self.pause(2500);
                self.one_of(&[CreateConfig, RestoreConfig]);
            }
            Round::ForceReplace => {
                let mut both = [StripLabels, PutConfig];
                self.rng.shuffle(&mut both);
                both.into_iter().for_each(|operation| self.make(operation));
            }
            Round::StaleExport => {
                self.take_export();
                self.make(RemoveKey);
                for _ in 0..3 {
                    self.pause(4000);
                    self.make(ApplyExport);
                }
            }
            Round::Outage => {
                self.make(FailProbe);
                self.tempt();
            }
            Round::HoldBack => self.hold_back(),
            Round::Mend => self.mend(),
            Round::Interruption => {
                self.one_of(&[Restart, Restart, PatchConfig]);
                sleep(Duration::from_millis(self.rng.u64(1000..4000)));
                self.one_of(&[RollOut, ScaleToZero, StripLabels, DeletePod, FailProbe]);
                self.pause(4000);
                until("the API server to take a change", || self.attempt(ScaleBack, 0));
            }
            Round::Canary => {
                self.make(Partition);
                self.one_of(&[RollOut, RollOut, LabelWorkload]);
                self.tempt();
            }
        }
        if self.rng.bool() {
            self.some_of(&DISTURBANCES, 6);
        }
        if self.rng.usize(..4) == 0 {
            self.take_export();
        }
    }

    fn hold_back(&mut self) {
        let dice = self.rng.usize(..);
        self.attempt(RollOut, dice);
        if !self.await_quiet() {
            return;
        }
        self.make(RollBack);
        self.tempt();
        // With template B again the pods may be evicted. Otherwise they are replaced by hand.
        if self.rng.bool() {
            self.attempt(RollOut, dice);
        }
    }

    fn mend(&mut self) {
        self.make(Break);
        sleep(TEMPTATION);
        let (operation, dice) = ([RollBack, RollOut][self.rng.usize(..2)], self.rng.usize(..));
        until("the API server to take a change", || self.attempt(operation, dice));
    }

    /// Makes every pod outdated while some must not go.
    fn tempt(&mut self) {
        self.one_of(&[Restart, PatchConfig]);
        sleep(TEMPTATION);
    }

    fn some_of(&mut self, operations: &[Operation], most: usize) {
        for _ in 0..self.rng.usize(most / 2..=most) {
            self.pause(800);
            self.one_of(operations);
        }
    }

    fn one_of(&mut self, operations: &[Operation]) {
        let operation = operations[self.rng.usize(..operations.len())];
        self.make(operation);
    }

    /// It draws the same whatever the cluster's state, so that a seed always gives the same sequence.
    fn make(&mut self, operation: Operation) {
        let dice = self.rng.usize(..);
        self.attempt(operation, dice);
    }

    /// Short pauses are the likelier.
    fn pause(&mut self, most_milliseconds: u64) {
        sleep(Duration::from_millis(most_milliseconds).mul_f64(self.rng.f64().powi(2)));
    }

    fn back_up(&mut self) {
        self.backup = self.read_data().unwrap_or_default();
    }

    fn take_export(&mut self) {
        if let Some(workload) = self.read_workload() {
            self.export = workload;
        }
    }

    fn await_quiet(&mut self) -> bool {
        let mut observer = self.observer.take().expect("an observer");
        let is_quiet = observer.await_quiet(|state| self.help(state));
        self.observer = Some(observer);
        self.failing.clear();
        is_quiet
    }

    /// Takes away one thing that revkeeper has to wait for, and returns whether there was any.
    fn help(&self, state: &State) -> bool {
        let Some(workload) = state.workload() else { return false };
        let failing = state.members(workload).find(|pod| !pod.ready && self.failing.contains(&pod.uid));
        let held_back = state.members(workload).find(|pod| pod.build != workload.build);
        let (operation, outcome) = match (failing, held_back) {
            _ if state.standing(self.shape.config, NAME).is_none() => {
                (CreateConfig, self.create_config(&format!("after-{}", fastrand::u64(..))))
            }
            (Some(pod), _) => (PassProbe, self.set_ready(pod, true)),
            (_, Some(pod)) if workload.strategy == Strategy::OnDelete => (DeletePod, self.delete_pod(pod)),
            (_, Some(_)) if workload.partition > 0 => (Partition, self.patch_spec(&partitioned(0))),
            _ => return false,
        };
        if outcome.is_some() {
            self.run.count(operation);
        }
        true
    }
}
