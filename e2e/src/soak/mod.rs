//! Random operations on Deployments, under random faults, with every rule enforced and every wait at zero.
//!
//! The seed fixes which operations and faults come in which order. How they interleave is left to the machine.

mod faults;
mod history;
mod lane;
mod oracle;

use std::{
    collections::BTreeMap,
    fmt,
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::json;

use self::{faults::Fleet, history::History, lane::Lane};
use crate::{
    cluster::Cluster,
    control_plane::{Build, ControlPlane},
    manifest,
    proxy::Proxy,
    wait::PATIENCE,
};

const LANES: usize = 6;

pub struct Plan {
    pub seed: u64,
    /// The least. It also goes on until every fault has had a turn.
    pub operations: usize,
    /// Another build, which then uses the policy that is linked into it.
    pub program: Option<PathBuf>,
}

/// How often each thing happened.
#[derive(Default)]
pub struct Tally(BTreeMap<String, usize>);

pub struct Report {
    pub seed: u64,
    pub operations: Tally,
    pub faults: Tally,
    /// revkeeper's writes, by what made them right.
    pub justified: Tally,
    /// Writes that nothing made right.
    pub violations: Vec<String>,
    /// What should have gone once the faults had stopped, and did not.
    pub garbage: Vec<String>,
}

pub fn run(Plan { seed, operations, program }: Plan) -> Report {
    // First, so that it is there whatever fails.
    eprintln!("seed {seed}");
    let cluster = Cluster::on(ControlPlane::start(Build::Recorded, []));
    let (history, proxy) = (History::follow(&cluster.plane.etcd), Proxy::start(&cluster));
    let home = cluster.namespace("home");
    let mut revkeeper =
        home.revkeeper().everywhere().restarting_everywhere().through(&proxy).settings(&manifest::eager());
    revkeeper.grant_everywhere(
        &json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch", "get"]}]),
    );
    if let Some(program) = program {
        revkeeper = revkeeper.program(program).policy(None);
    }
    let mut rng = Rng::with_seed(seed);
    let mut lanes: Vec<Lane> = (0..LANES).map(|number| Lane::new(&cluster, number, rng.fork())).collect();
    let mut fleet = Fleet::start(&cluster, &revkeeper);

    let (made, decks) = (AtomicUsize::new(0), AtomicUsize::new(2));
    let is_enough = || made.load(Relaxed) >= operations;
    let (for_processes, for_network) = (rng.fork(), rng.fork());
    let faults = thread::scope(|scope| {
        for lane in &mut lanes {
            scope.spawn(|| {
                while decks.load(Relaxed) > 0 {
                    made.fetch_add(lane.step().into(), Relaxed);
                }
            });
        }
        let dealers = [
            scope.spawn(|| faults::deal(faults::PROCESS, for_processes, is_enough, |fault| fleet.suffer(fault))),
            scope.spawn(|| faults::deal(faults::NETWORK, for_network, is_enough, |fault| fault.befall(&proxy))),
        ];
        // The lanes have to stop even if a dealer panicked.
        dealers.map(|dealer| (dealer.join(), decks.fetch_sub(1, Relaxed)).0)
    });
    let faults = faults.into_iter().flat_map(|dealt| dealt.expect("a fault could not be made")).collect();

    let judge = || oracle::judge(&history.events(), &revkeeper.attempts());
    let mut garbage = Vec::new();
    if judge().1.is_empty() {
        lanes.iter_mut().for_each(Lane::heal);
        garbage = await_clean(&history, &lanes);
    }
    fleet.stop();
    let (justified, violations) = judge();
    let operations = lanes.iter().flat_map(|lane| &lane.done).collect();
    Report { seed, operations, faults, justified: justified.into_iter().collect(), violations, garbage }
}

/// Returns what is left when patience runs out.
fn await_clean(history: &History, lanes: &[Lane]) -> Vec<String> {
    let began = Instant::now();
    loop {
        let mut garbage = oracle::garbage(&history.events());
        garbage.extend(lanes.iter().filter_map(Lane::shortfall));
        // After the API server's restart, the controllers and the sidecar each back off for up to a minute.
        if garbage.is_empty() || began.elapsed() > PATIENCE * 2 {
            return garbage;
        }
        thread::sleep(Duration::from_secs(1));
    }
}

impl Report {
    pub fn passed(&self) -> bool {
        self.violations.is_empty() && self.garbage.is_empty()
    }
}

impl Tally {
    pub fn total(&self) -> usize {
        self.0.values().sum()
    }

    pub fn kinds(&self) -> usize {
        self.0.len()
    }
}

impl<T: fmt::Debug> FromIterator<T> for Tally {
    fn from_iter<I: IntoIterator<Item = T>>(things: I) -> Self {
        let mut tally = Self::default();
        things.into_iter().for_each(|thing| *tally.0.entry(format!("{thing:?}")).or_default() += 1);
        tally
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (what, tally) in
            [("operations", &self.operations), ("faults", &self.faults), ("sound writes", &self.justified)]
        {
            let parts: Vec<String> = tally.0.iter().map(|(name, count)| format!("{name} {count}")).collect();
            writeln!(f, "{} {what}: {}", tally.total(), parts.join(", "))?;
        }
        self.violations.iter().try_for_each(|violation| writeln!(f, "violation: {violation}"))?;
        self.garbage.iter().try_for_each(|garbage| writeln!(f, "left over: {garbage}"))?;
        write!(f, "{} with seed {}", if self.passed() { "passed" } else { "FAILED" }, self.seed)
    }
}
