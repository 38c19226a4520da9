//! The rounds that a lane plays, as lists of steps. Any part of such a list can be played too, so it can be shortened.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::{
    Act, Lane,
    Operation::{self, *},
    Workload,
    operation::{CHANGES, CHURN, DISTURBANCES, HARMLESS, MISCHIEF},
};
use crate::oracle::{Kind, Strategy};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Step {
    Do(Act),
    /// In milliseconds.
    Wait(u64),
    /// Until a pod has failed on the present config.
    AwaitFailure,
    Quiet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Round {
    /// One operation, with nothing else around it.
    Only(Operation),
    /// One operation amid harmless ones and disturbances, as the next nine rounds have them too.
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
    Partitioned,
    /// A StatefulSet gets an image that cannot be pulled, and then one that can.
    Mend,
    /// Something else happens to a Deployment in the middle of a surge.
    Interruption,
    /// The config gets a bad value, and then a good one or the one before.
    Mistake,
    /// The config gets a bad value in the middle of a good rotation, whose first pod may be proven already.
    Haste,
    /// While the config is bad, a pod is deleted by hand.
    LostPod,
    /// While the config is bad, a restart is asked for.
    Insistence,
    /// A rollout stalls on bad config, and is undone.
    UndoneRollout,
    /// A budget allows no disruption for a while, during a rotation.
    TightBudget,
    /// Operations that leave garbage. It ends at no quiet point.
    Churn,
    /// Operations of every sort, in any order.
    Mischief,
}

/// The rounds in which a pod works with any config.
pub fn calm_deck(workload: &Workload) -> Vec<Round> {
    let mut deck = Vec::from(CHANGES.map(Round::Single));
    deck.extend([Restart, Restart, Restart, Restart, RollOut].map(Round::Single));
    deck.extend([Round::Burst, Round::ThereAndBack, Round::ThereAndBack, Round::Recreation]);
    deck.extend([Round::ForceReplace, Round::StaleExport, Round::Outage]);
    match (workload.kind, workload.strategy) {
        (_, Strategy::OnDelete) => deck.extend([Round::HoldBack; 12]),
        (Kind::StatefulSet, _) => deck.extend([[Round::Partitioned; 4], [Round::Mend; 4]].concat()),
        (Kind::Deployment, Strategy::RollingUpdate) if workload.surges || workload.replicas == 1 => {
            deck.extend([Round::Interruption; 16]);
        }
        _ => {}
    }
    deck
}

/// The steps of a round. Its pauses, but for those that the lane's settings call for, are multiplied by `stretch`.
pub fn steps(round: Round, lane: &Lane, workload: usize, stretch: f64, rng: &mut Rng) -> Vec<Step> {
    let mut script = Script { lane, workload, stretch, rng, steps: Vec::new() };
    script.play(round);
    if round != Round::Churn {
        script.steps.push(Step::Quiet);
    }
    script.steps
}

struct Script<'a> {
    lane: &'a Lane,
    workload: usize,
    stretch: f64,
    rng: &'a mut Rng,
    steps: Vec<Step>,
}

impl Script<'_> {
    fn play(&mut self, round: Round) {
        match round {
            Round::Only(operation) => {
                self.leave_the_second();
                self.make(operation);
            }
            Round::Mistake => self.while_bad(None),
            Round::Haste => {
                self.make(PatchConfig);
                let most = 2000 * self.lane.rules.settle_after_change().unsigned_abs();
                self.steps.push(Step::Wait(self.rng.u64(..=most)));
                self.while_bad(None);
            }
            Round::LostPod => self.while_bad(Some(DeleteOldestPod)),
            Round::Insistence => self.while_bad(Some(Restart)),
            Round::UndoneRollout => {
                self.make(TakeExport);
                self.while_bad(Some(UndoStamp));
            }
            Round::TightBudget => {
                self.make(TightenBudget);
                self.make(PatchConfig);
                self.tempt();
            }
            Round::Churn => {
                let deck = Vec::from_iter(CHURN.iter().flat_map(|&(operation, weight)| vec![operation; weight]));
                for _ in 0..10 {
                    self.pause(1500);
                    self.one_of(&deck);
                }
            }
            Round::Mischief => self.some_of(&[&MISCHIEF[..], &CHANGES, &HARMLESS, &DISTURBANCES].concat(), 14, 4000),
            _ => {
                self.some_of(&HARMLESS, 4, 800);
                self.play_amid_others(round);
                if self.rng.bool() {
                    self.some_of(&[&HARMLESS[..], &DISTURBANCES].concat(), 6, 800);
                }
                if self.rng.usize(..4) == 0 {
                    self.make(TakeExport);
                }
            }
        }
    }

    fn play_amid_others(&mut self, round: Round) {
        match round {
            Round::Single(operation) => self.make(operation),
            Round::Burst => self.some_of(&CHANGES, 6, 800),
            Round::ThereAndBack => {
                self.make(BackUpConfig);
                self.make(PatchConfig);
                self.one_of(&[DeletePod, DeletePod, FailProbe, LabelWorkload]);
                self.pause(2500);
                self.make(RevertConfig);
            }
            Round::Recreation => {
                self.make(BackUpConfig);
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
                self.make(TakeExport);
                self.make(RemoveKey);
                for _ in 0..3 {
                    self.pause(4000);
                    self.make(ApplyExport);
                }
            }
            Round::Outage => {
                self.make(FailProbe);
                self.outdate_and_tempt();
            }
            Round::HoldBack => self.hold_back(),
            Round::Mend => {
                self.make(BreakImage);
                self.tempt();
                self.one_of(&[RollBack, RollOut]);
            }
            Round::Interruption => {
                self.one_of(&[Restart, Restart, PatchConfig]);
                self.steps.push(Step::Wait(1000));
                self.pause(5000);
                self.one_of(&[RollOut, ScaleToZero, StripLabels, DeletePod, FailProbe]);
                self.pause(4000);
            }
            _ => {
                self.make(Partition);
                self.one_of(&[RollOut, RollOut, LabelWorkload]);
                self.outdate_and_tempt();
            }
        }
    }

    fn hold_back(&mut self) {
        let rollout = self.act(RollOut);
        self.steps.extend([rollout, Step::Quiet]);
        self.make(RollBack);
        self.outdate_and_tempt();
        // With template B again the pods may be evicted. Otherwise they are replaced by hand.
        if self.rng.bool() {
            self.steps.push(rollout);
        }
    }

    /// Breaks the config, waits for a pod to fail, does `meanwhile`, tempts revkeeper, and corrects the config.
    fn while_bad(&mut self, meanwhile: Option<Operation>) {
        self.leave_the_second();
        self.make(BackUpConfig);
        self.make(BreakConfig);
        self.steps.push(Step::AwaitFailure);
        meanwhile.into_iter().for_each(|operation| self.make(operation));
        self.tempt();
        self.one_of(&[CorrectConfig, CorrectConfig, RevertConfig]);
    }

    /// Makes every pod outdated while some must not go.
    fn outdate_and_tempt(&mut self) {
        self.one_of(&[Restart, PatchConfig]);
        self.tempt();
    }

    /// Gives revkeeper the time to take a pod that it should leave alone.
    fn tempt(&mut self) {
        let rules = &self.lane.rules;
        let seconds = (rules.debounce + rules.settle_after_change() + 3).unsigned_abs();
        self.steps.push(Step::Wait(seconds * 1000));
        if self.stretch > 1.0 {
            self.pause(20_000);
        }
    }

    /// In real time, no pod is then from the second of what follows. A stretched script takes its chances.
    fn leave_the_second(&mut self) {
        if self.stretch == 1.0 {
            self.steps.push(Step::Wait(2000));
        } else {
            self.pause(2000);
        }
    }

    fn some_of(&mut self, operations: &[Operation], most: usize, longest_pause: u64) {
        for _ in 0..self.rng.usize(most / 2..=most) {
            self.pause(longest_pause);
            self.one_of(operations);
        }
    }

    fn one_of(&mut self, operations: &[Operation]) {
        let operation = operations[self.rng.usize(..operations.len())];
        self.make(operation);
    }

    fn make(&mut self, operation: Operation) {
        let step = self.act(operation);
        self.steps.push(step);
    }

    fn act(&mut self, operation: Operation) -> Step {
        Step::Do(Act { operation, workload: self.workload, dice: self.rng.usize(..1_000_000) })
    }

    /// Short pauses are the likelier.
    fn pause(&mut self, most_milliseconds: u64) {
        self.steps.push(Step::Wait((most_milliseconds as f64 * self.stretch * self.rng.f64().powi(2)) as u64));
    }
}
