//! From a seed to its story. Even seeds have the default settings.

use fastrand::Rng;
use revkeeper_e2e_common::{
    lane::{
        Act, Budget, Closure, Lane, Operation, Rules, Symptom, Workload,
        script::{self, Round},
    },
    oracle::{Kind, Strategy},
};
use revkeeper_world::{Resource, Traits};

use crate::story::{Command, Drain, Ending, Fault, Part, Step, Story, Trouble, Who};

const LANES: usize = 12;
const MINUTE: u64 = 60_000;
const HORIZON: u64 = 90 * MINUTE;
/// More than fit before the horizon.
const ROUNDS: usize = 150;
/// 2026-06-01T00:00:00Z.
const FIRST_START: i64 = 1_780_272_000_000;
/// Among the kinds of fault.
const DRAIN: u32 = 17;
const NAMES: [&str; 5] = ["web", "api", "db", "queue", "agent"];

trait Draw {
    fn percent(&mut self, chance: u32) -> bool;
    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T;
    /// In milliseconds, with each order of magnitude as likely as the next.
    fn seconds(&mut self, least: f64, most: f64) -> u64;
}

impl Draw for Rng {
    fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.usize(..choices.len())].clone()
    }

    fn seconds(&mut self, least: f64, most: f64) -> u64 {
        (1000.0 * least * (most / least).powf(self.f64())) as u64
    }
}

pub fn story(seed: u64) -> Story {
    let rng = &mut Rng::with_seed(seed);
    let has_settings = !seed.is_multiple_of(2);
    let start = FIRST_START + rng.i64(..0).rem_euclid(24 * 3_600_000);
    let max_workloads = if has_settings { rng.one_of(&[0, 0, 1, 3]) } else { 0 };
    let mut parts = Vec::new();
    for number in 0..if max_workloads > 0 { LANES / 2 } else { LANES } {
        let rules = if has_settings { rules(rng, start) } else { Rules::default() };
        parts.push(part(rng, format!("lane-{number}"), rules));
    }
    if max_workloads > 0 || rng.percent(10) {
        let steps = &mut parts[0].steps;
        steps.insert(rng.usize(1..40), (None, Step::Chatter(rng.one_of(&[4_000, 15_000, 45_000]))));
    }
    let skews = rng.percent(25);
    let traits = Traits {
        pod_versions_from: rng.one_of(&[None, None, None, Some(1_000), Some(900_000_000)]),
        node_clocks: [(); 4].map(|()| if skews { rng.one_of(&[0, 0, -1, 2, -20, 20, -300, 300]) } else { 0 }),
    };
    let machine_clock = rng.one_of(&[0, 0, -3, 3, -3600, 3600]);
    Story { seed, start, horizon: HORIZON, traits, machine_clock, max_workloads, parts, faults: faults(rng) }
}

fn rules(rng: &mut Rng, start: i64) -> Rules {
    let from = (start / 60_000 + rng.i64(0..60)) % 1440;
    let closure = rng.percent(30).then(|| Closure { from, to: (from + rng.i64(5..30)) % 1440 });
    Rules {
        debounce: rng.one_of(&[10, 10, 0, 1, 45]),
        settle: rng.one_of(&[None, None, Some(0), Some(10), Some(90)]),
        max_unavailable: rng.one_of(&[1, 1, 2, 3]),
        surge_timeout: rng.one_of(&[600, 600, 30, 120]),
        strategy: rng.one_of(&[None, None, None, Some("evict"), Some("surge"), Some("rollout")]).map(String::from),
        canary: rng.percent(80),
        min_interval: rng.one_of(&[0, 0, 0, 60, 300]),
        closure,
        max_workloads: rng.one_of(&[0, 0, 0, 1, 2]),
        enforces_all: rng.percent(60),
        cleanup_wait: rng.one_of(&[None, Some(0), Some(30), Some(300)]),
        keep_newest: rng.one_of(&[2, 2, 0]),
    }
}

fn workload(rng: &mut Rng, name: &str) -> Workload {
    let kind = rng.one_of(&[Kind::Deployment, Kind::Deployment, Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet]);
    let replicas = if kind == Kind::DaemonSet { 4 } else { rng.one_of(&[1, 1, 2, 3, 3, 4, 5]) };
    let mut workload = Workload::new(name, kind, replicas);
    if rng.percent(12) {
        workload.strategy = if kind == Kind::Deployment { Strategy::Recreate } else { Strategy::OnDelete };
    }
    let can_surge = (kind, workload.strategy) == (Kind::Deployment, Strategy::RollingUpdate);
    workload.rolls_out = rng.percent(if workload.strategy == Strategy::OnDelete { 5 } else { 20 });
    workload.surges = can_surge && !workload.rolls_out && rng.percent(20);
    workload.allows_downtime = rng.percent(if replicas == 1 && !can_surge { 90 } else { 5 });
    workload.min_ready = rng.one_of(&[0, 0, 0, 0, 5, 45]);
    let life = rng.one_of(&[1, 3, 6, 20, 27, 50]);
    workload.symptom =
        rng.one_of(&[Symptom::None, Symptom::DiesAfter(life), Symptom::DiesAfter(life), Symptom::NeverReady]);
    workload.is_probed = rng.bool() || workload.symptom == Symptom::NeverReady;
    workload.ready_after = if workload.is_probed { rng.one_of(&[0, 0, 2, 12]) } else { 0 };
    // None of these budgets refuses a healthy pod for good.
    let keeps_one = replicas == 1 && can_surge && !workload.allows_downtime;
    let by_minimum = Budget::MinAvailable(if keeps_one { 1 } else { replicas - 1 });
    let by_maximum = if kind == Kind::DaemonSet { by_minimum } else { Budget::MaxUnavailable(1) };
    workload.budget = rng.one_of(&[None, Some(by_minimum), Some(by_maximum)]);
    workload
}

fn part(rng: &mut Rng, namespace: String, rules: Rules) -> Part {
    let churns = rng.percent(12);
    let workloads = if churns {
        let ready_after = rng.one_of(&[0, 0, 5]);
        vec![Workload { rolls_out: rng.bool(), ready_after, ..Workload::new("web", Kind::Deployment, 3) }]
    } else {
        NAMES[..rng.one_of(&[1, 1, 1, 1, 1, 1, 2, 3, 5])].iter().map(|name| workload(rng, name)).collect()
    };
    let config = rng.one_of(&[Kind::ConfigMap, Kind::Secret]);
    let lane = Lane { namespace, config, takes_all: rng.bool(), workloads, rules };
    let mut steps = vec![Step::Lane(script::Step::Quiet)];
    for _ in 0..ROUNDS {
        let workload = rng.usize(..lane.workloads.len());
        let round = if churns { Round::Churn } else { round(rng, &lane, workload) };
        let stretch = rng.one_of(&[0.1, 0.5, 1.01, 3.0, 3.0, 10.0, 10.0, 30.0]) * if churns { 3.0 } else { 1.0 };
        let mut round = with_other_tools(script::steps(round, &lane, workload, stretch, rng), workload, rng);
        if rng.percent(4) {
            round.insert(rng.usize(..round.len()), command(rng, &lane, workload));
        }
        steps.extend(round);
    }
    Part { lane, steps: steps.into_iter().map(|step| (None, step)).collect() }
}

/// Other tools keep writing to the same objects. That must restart nothing, and spoils the preconditions of writes.
fn with_other_tools(steps: Vec<script::Step>, workload: usize, rng: &mut Rng) -> Vec<Step> {
    use Operation::{AnnotateConfig, ChangeSpareKey, LabelConfig, LabelWorkload};
    let mut all = Vec::new();
    for step in steps {
        let script::Step::Wait(pause) = step else {
            all.push(step);
            continue;
        };
        let writes = rng.u64(..4);
        for _ in 0..writes {
            let operation = rng.one_of(&[LabelWorkload, LabelWorkload, LabelConfig, AnnotateConfig, ChangeSpareKey]);
            let write = script::Step::Do(Act { operation, workload, dice: rng.usize(..1_000_000) });
            all.extend([script::Step::Wait(pause / (writes + 1)), write]);
        }
        all.push(script::Step::Wait(pause / (writes + 1)));
    }
    all.into_iter().map(Step::Lane).collect()
}

fn round(rng: &mut Rng, lane: &Lane, workload: usize) -> Round {
    use Round::{Haste, Insistence, LostPod, Mischief, Mistake, TightBudget, UndoneRollout};
    match rng.u32(..100) {
        ..12 if lane.workloads[workload].symptom != Symptom::None => {
            rng.one_of(&[Mistake, Mistake, Haste, Haste, LostPod, Insistence, Insistence, UndoneRollout, TightBudget])
        }
        ..55 => Mischief,
        _ => {
            let deck = script::calm_deck(&lane.workloads[workload]);
            rng.one_of(&deck)
        }
    }
}

fn command(rng: &mut Rng, lane: &Lane, workload: usize) -> Step {
    let strategy = rng.one_of(&[None, None, None, Some("surge"), Some("rollout")]).map(String::from);
    let waits = lane.workloads[workload].kind == Kind::Deployment && rng.percent(20);
    let command = if waits { Command::Wait } else { rng.one_of(&[Command::Restart(strategy), Command::Sweep]) };
    let after = rng.seconds(0.05, 40.0);
    let ending = rng.one_of(&[Ending::ByItself, Ending::SignalAfter(after), Ending::KillAfter(after)]);
    Step::Run { command, workload, ending }
}

/// Each run leaves some kinds of fault out, so that the rare states which those would end can last.
fn faults(rng: &mut Rng) -> Vec<(u64, Fault)> {
    const KINDS: u32 = 19;
    let mut kinds = Vec::from_iter(0..KINDS);
    rng.shuffle(&mut kinds);
    kinds.truncate(rng.usize(3..=kinds.len()));
    // Few pods are both on the node and held by a budget, so it takes many drains to surge some.
    if rng.bool() {
        kinds.extend([DRAIN; 2]);
    }
    let longest_gap = rng.one_of(&[40.0, 200.0, 600.0]);
    let (mut faults, mut at) = (Vec::new(), 0);
    loop {
        at += rng.seconds(2.0, longest_gap);
        if at > HORIZON {
            return faults;
        }
        let kind = rng.one_of(&kinds);
        let fault = fault(rng, kind);
        faults.push((at, fault));
        // Upgrades take several nodes at once.
        if let Fault::Drain(drain) = fault
            && rng.percent(25)
        {
            faults.push((at, Fault::Drain(Drain { node: (drain.node + 1) % 4, dies: false, ..drain })));
        }
    }
}

fn fault(rng: &mut Rng, kind: u32) -> Fault {
    use Resource::{
        ConfigMap, DaemonSet, Deployment, Event, Lease, Node, Pod, PodDisruptionBudget, ReplicaSet, Secret, StatefulSet,
    };
    let who = rng.one_of(&[Who::Leader, Who::Leader, Who::Standby, Who::All]);
    let lasting = rng.seconds(1.0, 90.0);
    let watched = [Pod, Pod, ReplicaSet, Deployment, Deployment, StatefulSet, DaemonSet, ConfigMap, Secret, Node];
    let trouble = match kind {
        0 | 1 => return Fault::Crash { who, requests: rng.u32(..30), down_for: lasting },
        2 => return Fault::Stop { who, down_for: lasting },
        3 => return Fault::Rival { lasting },
        4 => return rng.one_of(&[Fault::ExpireWatches, Fault::CutWatches]),
        5 => return Fault::StallControllers { lasting },
        6 => return Fault::CutOffNode { node: rng.usize(..4), lasting: 2 * lasting },
        7 => return Fault::FillNodes { lasting: rng.one_of(&[1, 1, 1, 10]) * lasting },
        8..=10 => Trouble::Lag(rng.one_of(&watched), rng.seconds(0.5, 60.0)),
        11 => rng.one_of(&[Trouble::Throttle, Trouble::Fail]),
        12 => Trouble::LoseReplies,
        13 => Trouble::Slow,
        14 => Trouble::Freeze,
        15 => Trouble::Down,
        16 => Trouble::SkewDate(rng.one_of(&[-3600, -30, 30, 3600])),
        DRAIN => return Fault::Drain(drain(rng, lasting)),
        _ => Trouble::Forbid(rng.one_of(&[&watched[..], &[Lease, Event, PodDisruptionBudget]].concat())),
    };
    Fault::Network { who, trouble, lasting }
}

fn drain(rng: &mut Rng, lasting: u64) -> Drain {
    let after = rng.seconds(0.05, 40.0);
    let ending = rng.one_of(&[Ending::ByItself, Ending::SignalAfter(after), Ending::KillAfter(after)]);
    Drain {
        node: rng.usize(..4),
        lasting: rng.one_of(&[1, 3]) * lasting,
        is_taint: rng.percent(25),
        evicts: rng.bool(),
        command: rng.percent(35).then_some(ending),
        dies: rng.percent(20),
    }
}
