//! What goes wrong. Faults are dealt from shuffled decks, so that even a short run has each of them.
//!
//! The sleeps here are the faults' lengths. No check depends on them.

use std::{thread::sleep, time::Duration};

use fastrand::Rng;

use super::run::Run;
use crate::{
    proxy::{Proxy, Trouble},
    revkeeper::{Revkeeper, Sidecar},
};

const FLAGS: &str = "--enforce --max-writes-per-second 0 --max-live-removals 0";
/// The oracle reads findings from Events. The rival has none, since they would stay open when it stops.
const PUBLISHING: &str = "--publish events";
const CALM: Duration = Duration::from_secs(2);
const SPELL: Duration = Duration::from_secs(5);
/// Longer than the oracle lets evidence age.
const LAG: Duration = Duration::from_secs(10);
/// Longer than the Lease lasts.
const FREEZE: Duration = Duration::from_secs(20);
/// How many seconds a skewed `Date` header is off.
const SKEW: i64 = 30;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillLeader,
    FreezeLeader,
    /// Starts or stops a sidecar with a Lease of its own, so that two write at once.
    ToggleRival,
    RestartApiServer,
    ExpireWatches,
    LagPods,
    LagReplicaSets,
    LagDeployments,
    LagStatefulSets,
    LagDaemonSets,
    LagConfigMaps,
    LagSecrets,
    Throttle,
    Fail,
    Slow,
    DateAhead,
    DateBehind,
}

use Fault::*;

pub const PROCESS: &[Fault] = &[KillLeader, FreezeLeader, ToggleRival, RestartApiServer];
pub const NETWORK: &[Fault] = &[
    ExpireWatches,
    LagPods,
    LagReplicaSets,
    LagDeployments,
    LagStatefulSets,
    LagDaemonSets,
    LagConfigMaps,
    LagSecrets,
    Throttle,
    Fail,
    Slow,
];
pub const CLOCK: &[Fault] = &[DateAhead, DateBehind];

/// Goes through the whole deck once, and on until it `is_enough`.
pub fn deal(deck: &[Fault], mut rng: Rng, is_enough: impl Fn() -> bool, mut make: impl FnMut(Fault)) -> Vec<Fault> {
    let (mut dealt, mut hand) = (Vec::new(), Vec::new());
    while dealt.len() < deck.len() || !is_enough() {
        if hand.is_empty() {
            hand = deck.to_vec();
            rng.shuffle(&mut hand);
        }
        dealt.extend(hand.pop().inspect(|fault| make(*fault)));
        sleep(CALM);
    }
    dealt
}

impl Fault {
    pub fn befall(self, proxy: &Proxy) {
        let trouble = match self {
            LagPods => Trouble::Lagging("pods", LAG),
            LagReplicaSets => Trouble::Lagging("replicasets", LAG),
            LagDeployments => Trouble::Lagging("deployments", LAG),
            LagStatefulSets => Trouble::Lagging("statefulsets", LAG),
            LagDaemonSets => Trouble::Lagging("daemonsets", LAG),
            LagConfigMaps => Trouble::Lagging("configmaps", LAG),
            LagSecrets => Trouble::Lagging("secrets", LAG),
            DateAhead => return skew(proxy, SKEW),
            DateBehind => return skew(proxy, -SKEW),
            Throttle => Trouble::Throttling,
            Fail => Trouble::Failing,
            Slow => Trouble::Slow,
            _ => return proxy.expire_watches(),
        };
        proxy.set(Some(trouble));
        sleep(SPELL);
        proxy.set(None);
    }
}

fn skew(proxy: &Proxy, seconds: i64) {
    proxy.skew_date(seconds);
    sleep(SPELL * 2);
    proxy.skew_date(0);
    sleep(SPELL);
}

/// Two sidecars that share a Lease, and at times a rival.
pub struct Fleet<'a> {
    run: &'a Run,
    revkeeper: &'a Revkeeper<'a>,
    pair: [Sidecar; 2],
    rival: Option<Sidecar>,
}

impl<'a> Fleet<'a> {
    pub fn start(run: &'a Run, revkeeper: &'a Revkeeper<'a>) -> Self {
        let pair = [(); 2].map(|()| revkeeper.run(&format!("{FLAGS} {PUBLISHING}")));
        let mut fleet = Self { run, revkeeper, pair, rival: None };
        fleet.toggle_rival();
        fleet
    }

    pub fn suffer(&mut self, fault: Fault) {
        let leader = usize::from(self.pair[1].metric("revkeeper_leader", &[]) == Some(1.0));
        match fault {
            KillLeader => {
                assert_eq!(self.pair[leader].process.status(), None, "a sidecar ended by itself");
                self.pair[leader].process.signal("KILL");
                self.pair[leader] = self.revkeeper.start(&format!("{FLAGS} {PUBLISHING}"));
                self.run.note_fresh_start();
                sleep(FREEZE);
            }
            FreezeLeader => {
                self.pair[leader].process.signal("STOP");
                sleep(FREEZE);
                self.pair[leader].process.signal("CONT");
            }
            RestartApiServer => {
                self.run.cluster.kill_api_server();
                self.run.cluster.start_api_server();
                // Controllers that have missed events can stall: the ReplicaSet controller for five minutes, and the
                // garbage collector for good if a terminating owner was replaced by another of the same name.
                self.run.cluster.plane.restart_controllers();
                self.run.note_fresh_start();
                sleep(SPELL);
            }
            _ => self.toggle_rival(),
        }
        sleep(SPELL);
    }

    fn toggle_rival(&mut self) {
        match self.rival.take() {
            Some(rival) => drop(rival.stop()),
            None => {
                self.rival = Some(self.revkeeper.start(&format!("{FLAGS} --lease-name rival")));
                self.run.note_fresh_start();
            }
        }
    }

    /// Fails if one has ended by itself.
    pub fn stop(self) {
        self.pair.into_iter().chain(self.rival).for_each(|sidecar| drop(sidecar.stop()));
    }
}
