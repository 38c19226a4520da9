//! Random operations on workloads and their config, under random faults, with every rule enforced.
//!
//! The seed fixes which operations and faults come in which order. How they interleave is left to the machine.

mod calm;
mod churn;
mod client;
mod faults;
mod fragile;
mod history;
mod observer;
mod oracle;
mod report;
mod run;
mod trace;
mod version;

use std::{fs, path::PathBuf, thread, time::Instant};

use fastrand::Rng;
use serde_json::json;

pub use self::report::{Report, Tally};
use self::{faults::Fleet, run::Run, version::MORE_NODES};
use crate::{
    audit::Write,
    cluster::Cluster,
    control_plane::{Build, ControlPlane},
    manifest::{self, merged},
    proxy::Proxy,
    tools,
};

const OPERATIONS_PER_EVICTION: usize = 10;

pub struct Plan {
    pub seed: u64,
    /// The least. It also goes on until every fault has had a turn, and there are a tenth as many restart and config
    /// evictions.
    pub operations: usize,
    /// Another build, which then uses the policy that is linked into it.
    pub program: Option<PathBuf>,
}

pub fn run(Plan { seed, operations, program }: Plan) -> Report {
    // First, so that it is there whatever fails.
    eprintln!("seed {seed}");
    let began = Instant::now();
    let cluster = Cluster::on(ControlPlane::start(Build::Recorded, []));
    let run = Run::new(cluster.clone(), program.clone().unwrap_or_else(tools::revkeeper));
    let (proxy, home) = (Proxy::start(&cluster), cluster.namespace("home"));
    for node in MORE_NODES {
        home.api().post("/api/v1/nodes", &json!({"metadata": {"name": node}})).json();
    }
    // Without any debounce, no round trip would end before it is recorded.
    let rules = json!({
        "config-change": {"debounce": "1s"},
        "blocking-pod": {"mode": "enforce", "after": "0s"},
    });
    let settings = merged(manifest::eager(), json!({"rules": rules, "overrides": [fragile::settings_override()]}));
    let mut revkeeper = home.revkeeper().everywhere().restarting_everywhere().through(&proxy).settings(&settings);
    revkeeper.grant_everywhere(&json!([
        {"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["list", "watch", "get"]},
        {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]},
        {"apiGroups": ["policy"], "resources": ["poddisruptionbudgets"], "verbs": ["list"]},
    ]));
    // Each Lease has a digest key of its own, and two keys would overwrite each other's records.
    for lease in ["revkeeper", "rival"] {
        home.apply(&manifest::config("Secret", lease, &json!({"key": "the-key-of-both-sidecars"})));
    }
    if let Some(program) = program {
        revkeeper = revkeeper.program(program).policy(None);
    }
    let mut rng = Rng::with_seed(seed);
    let churning: Vec<_> = (0..churn::LANES).map(|number| churn::Lane::new(&run, number, rng.fork())).collect();
    let calm: Vec<_> = calm::shapes().map(|shape| calm::Lane::new(&run, shape, rng.fork())).collect();
    let fragile: Vec<_> = fragile::SHAPES.iter().map(|shape| fragile::Lane::new(&run, shape, rng.fork())).collect();
    let mut fleet = Fleet::start(&cluster, &revkeeper);

    let mut report = Report { seed, ..Report::default() };
    let judge = |blind: &[_]| {
        let writes = revkeeper.attempts();
        run.history.catch_up();
        oracle::judge(&run.history.lanes(), &writes, blind)
    };
    let is_enough = || {
        let made = run.operations().total();
        // A broken build may never get to the evictions.
        made >= operations * 2 || (made >= operations && judge(&[]).replaced() * OPERATIONS_PER_EVICTION >= operations)
    };
    thread::scope(|scope| {
        let mut lanes: Vec<_> = churning.into_iter().map(|lane| scope.spawn(|| vec![lane.drive()])).collect();
        lanes.extend(calm.into_iter().map(|lane| scope.spawn(|| vec![lane.drive()])));
        lanes.extend(fragile.into_iter().map(|lane| scope.spawn(|| lane.drive())));
        report.faults = deal_faults(&run, &is_enough, &mut rng, &mut fleet, &proxy);
        if !judge(&fleet.blind).violations.is_empty() {
            run.abandon();
        }
        for outcome in lanes.into_iter().flat_map(|lane| lane.join().expect("a lane could not go on")) {
            report.add_lane(outcome);
        }
    });
    let blind = fleet.blind.clone();
    fleet.stop();
    report.add_judgement(judge(&blind));
    if !report.passed() {
        report.traces = Some(save_traces(&run, &report, &revkeeper.attempts()));
    }
    report.operations = run.operations().clone();
    report.took = began.elapsed();
    report
}

/// Returns the directory, which is beside the built programs.
fn save_traces(run: &Run, report: &Report, writes: &[Write]) -> PathBuf {
    let directory = tools::revkeeper().with_file_name("soak-traces").join(report.seed.to_string());
    fs::create_dir_all(&directory).expect("cannot create a directory for traces");
    for (lane, events) in run.history.lanes() {
        let writes: Vec<&Write> = writes.iter().filter(|it| it.namespace == lane && it.resource != "events").collect();
        trace::save(&directory.join(format!("{lane}.txt")), &events, &writes);
    }
    directory
}

/// Deals from the three decks side by side, until it `is_enough`.
fn deal_faults(
    run: &Run,
    is_enough: &(impl Fn() -> bool + Sync),
    rng: &mut Rng,
    fleet: &mut Fleet<'_>,
    proxy: &Proxy,
) -> Tally {
    let [for_processes, for_network, for_clock] = [(); 3].map(|()| rng.fork());
    let decks = thread::scope(|scope| {
        let dealers = [
            scope.spawn(|| faults::deal(faults::PROCESS, for_processes, is_enough, |fault| fleet.suffer(fault))),
            scope.spawn(|| faults::deal(faults::NETWORK, for_network, is_enough, |fault| fault.befall(proxy))),
            scope.spawn(|| faults::deal(faults::CLOCK, for_clock, is_enough, |fault| fault.befall(proxy))),
        ];
        dealers.map(|dealer| dealer.join())
    });
    // The lanes have to stop even if a dealer panicked.
    run.end_faults();
    let mut faults = Tally::default();
    decks.into_iter().flat_map(|dealt| dealt.expect("a fault could not be made")).for_each(|fault| faults.add(fault));
    faults
}
