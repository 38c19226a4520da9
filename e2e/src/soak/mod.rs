//! Random operations on workloads and their config, under random faults, with every rule enforced.
//!
//! The seed fixes which operations and faults come in which order. How they interleave is left to the machine.

mod faults;
mod history;
mod lanes;
mod run;
mod user;

use std::{
    fmt, fs,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use k8s_openapi::jiff::SignedDuration;
use revkeeper_e2e_common::{
    lane::Lane,
    oracle::{self, MORE_NODES, Write},
    report::{Report, Tally},
};
use serde_json::{Value, json};

use self::{faults::Fleet, run::Run, user::User};
use crate::{
    audit,
    cluster::Cluster,
    control_plane::{Build, ControlPlane},
    manifest,
    proxy::Proxy,
    tools,
};

const OPERATIONS_PER_EVICTION: usize = 10;
/// revkeeper lets its evidence grow five seconds old, and the proxy may then hold the request back.
const BEFORE: SignedDuration = SignedDuration::from_secs(7);
/// The history reaches us late, so what made a write right can seem to come after it.
const AFTER: SignedDuration = SignedDuration::from_secs(5);

pub struct Soaked {
    pub report: Report,
    seed: u64,
    took: Duration,
    /// Where each lane's history was saved, if the run failed.
    traces: Option<PathBuf>,
}

/// `operations` is the least. It also goes on until every fault has had a turn, and there are a tenth as many restart
/// and config evictions.
pub fn run(seed: u64, operations: usize) -> Soaked {
    // First, so that it is there whatever fails.
    eprintln!("seed {seed}");
    let began = Instant::now();
    let cluster = Cluster::on(ControlPlane::start(Build::Recorded, []));
    let run = Run::new(cluster.clone());
    let (proxy, home) = (Proxy::start(&cluster), cluster.namespace("home"));
    for node in MORE_NODES {
        home.api().post("/api/v1/nodes", &json!({"metadata": {"name": node}})).json();
    }
    let programmes = lanes::all();
    let lanes = Vec::from_iter(programmes.iter().map(|programme| programme.lane.clone()));
    let settings =
        json!({"overrides": Value::from_iter(lanes.iter().map(|lane| lane.rules.as_override(&lane.namespace)))});
    let revkeeper = home.revkeeper().everywhere().restarting_everywhere().through(&proxy).settings(&settings);
    revkeeper.grant_everywhere(&json!([
        {"apiGroups": [""], "resources": ["configmaps", "secrets", "events"], "verbs": ["list", "watch", "get"]},
        {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]},
        {"apiGroups": ["policy"], "resources": ["poddisruptionbudgets"], "verbs": ["list"]},
    ]));
    // Each Lease has a digest key of its own, and two keys would overwrite each other's records.
    for lease in ["revkeeper", "rival"] {
        home.apply(&manifest::config("Secret", lease, &json!({"key": "the-key-of-both-sidecars"})));
    }

    let mut rng = Rng::with_seed(seed);
    let users = Vec::from_iter(programmes.into_iter().map(|programme| User::new(&run, programme, rng.fork())));
    let mut fleet = Fleet::start(&run, &revkeeper);
    let judge = || judge(&run, &lanes, &revkeeper.attempts());
    let is_enough = || {
        let made = run.operations();
        made >= operations * 2
            || (made >= operations && judge().replaced.total() * OPERATIONS_PER_EVICTION >= operations)
    };
    let mut report = Report::default();
    thread::scope(|scope| {
        let users = Vec::from_iter(users.into_iter().map(|user| scope.spawn(|| user.play())));
        report.faults = deal_faults(&run, &is_enough, &mut rng, &mut fleet, &proxy);
        if !judge().passed() {
            run.abandon();
        }
        users.into_iter().for_each(|user| report.add_lane(user.join().expect("a lane could not go on")));
    });

    fleet.stop();
    report.merge(judge());
    let traces = (!report.passed()).then(|| save_traces(&run, seed, &revkeeper.attempts()));
    Soaked { report, seed, took: began.elapsed(), traces }
}

fn judge(run: &Run, lanes: &[Lane], attempts: &[audit::Write]) -> Report {
    run.history.catch_up();
    let (events, sight, mut report) = (run.history.lanes(), run.sight(), Report::default());
    for lane in lanes {
        report.add_judgement(oracle::judge(
            lane,
            &events[&lane.namespace],
            &writes_in(&lane.namespace, attempts),
            &sight,
        ));
    }
    report
}

fn writes_in(namespace: &str, attempts: &[audit::Write]) -> Vec<Write> {
    let write = |audit::Write { verb, resource, name, body, code, received, .. }| {
        let code = u16::try_from(code).expect("a status code");
        Write { verb, resource, name, body, code, received, window: received - BEFORE..=received + AFTER }
    };
    attempts.iter().filter(|it| it.namespace == namespace && it.resource != "events").cloned().map(write).collect()
}

/// A seed does not repeat the interleaving, so each lane's history goes to a directory beside the built programs.
fn save_traces(run: &Run, seed: u64, attempts: &[audit::Write]) -> PathBuf {
    let directory = tools::revkeeper().with_file_name("soak-traces").join(seed.to_string());
    fs::create_dir_all(&directory).expect("cannot create a directory for traces");
    for (namespace, events) in run.history.lanes() {
        let mut lines = Vec::from_iter(events.iter().map(|event| (event.seen, format!("{event}\n"))));
        lines.extend(writes_in(&namespace, attempts).iter().map(|write| (write.received, format!("{write}\n"))));
        lines.sort_by_key(|(time, _)| *time);
        let text = String::from_iter(lines.into_iter().map(|(_, line)| line));
        fs::write(directory.join(format!("{namespace}.txt")), text).expect("cannot write a trace");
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

impl fmt::Display for Soaked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(f)?;
        if let Some(traces) = &self.traces {
            writeln!(f, "each lane's history is in {}", traces.display())?;
        }
        let verdict = if self.report.passed() { "passed" } else { "FAILED" };
        write!(f, "{verdict} with seed {} in {} s", self.seed, self.took.as_secs())
    }
}
