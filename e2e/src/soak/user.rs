//! A lane's user, in real time.

use std::{thread::sleep, time::Duration};

use fastrand::Rng;
use revkeeper_e2e_common::{
    lane::{
        Player, Quiet,
        script::{self, Round, Step},
    },
    report::Outcome,
};

use super::{lanes::Programme, run::Run};

const POLL: Duration = Duration::from_millis(100);

pub struct User<'a> {
    run: &'a Run,
    player: Player,
    opening: Vec<Round>,
    deck: Vec<Round>,
    rng: Rng,
    /// How many of the lane's events the player has.
    known: usize,
}

impl<'a> User<'a> {
    pub fn new(run: &'a Run, Programme { lane, opening, deck }: Programme, rng: Rng) -> Self {
        let namespace = run.cluster.namespace(&lane.namespace);
        Self { run, player: Player::new(lane, namespace.api()), opening, deck, rng, known: 0 }
    }

    /// Plays rounds for as long as there are faults, or until a quiet point does not come.
    pub fn play(mut self) -> Outcome {
        let mut goes_on = self.await_quiet() && self.opening.clone().into_iter().all(|round| self.play_round(round));
        let mut hand = Vec::new();
        while goes_on && !self.run.faults_have_ended() {
            if hand.is_empty() {
                hand.clone_from(&self.deck);
                self.rng.shuffle(&mut hand);
            }
            goes_on = self.play_round(hand.pop().expect("a round"));
        }
        if goes_on {
            self.await_quiet();
        }
        self.player.outcome()
    }

    /// Returns false if a quiet point has not come.
    fn play_round(&mut self, round: Round) -> bool {
        let steps = script::steps(round, &self.player.user.lane, 0, 1.0, &mut self.rng);
        steps.into_iter().all(|step| self.take(step))
    }

    fn take(&mut self, step: Step) -> bool {
        match step {
            Step::Do(act) if self.player.user.perform(self.run.api(), act) => self.run.count(act.operation),
            Step::Do(_) => {}
            Step::Wait(milliseconds) => sleep(Duration::from_millis(milliseconds)),
            Step::AwaitFailure => return self.wait_until(|player, _| player.has_failing_pod()),
            Step::Quiet => return self.await_quiet(),
        }
        true
    }

    fn await_quiet(&mut self) -> bool {
        self.wait_until(|player, run| {
            let quiet = player.try_quiet(run.api(), &run.sight(), true);
            if quiet == Quiet::Helped {
                run.history.catch_up();
            }
            quiet == Quiet::Reached
        })
    }

    /// If that never comes, the lane's outcome has what is missing. So no correction hides a bad change that was lost.
    fn wait_until(&mut self, mut holds: impl FnMut(&mut Player, &Run) -> bool) -> bool {
        self.run.history.catch_up();
        while !self.run.is_out_of_patience() {
            let news = self.run.history.news(&self.player.user.lane.namespace, self.known);
            self.known += news.len();
            self.player.take_in(&news, &self.run.sight());
            if holds(&mut self.player, self.run) {
                return true;
            }
            sleep(POLL);
        }
        if !self.run.is_abandoned() {
            self.player.give_up(&self.run.sight(), true);
        }
        false
    }
}
