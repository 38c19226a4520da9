//! All that one run is made of. Times are milliseconds from its start.

use std::fmt;

use revkeeper_e2e_common::lane::{Act, Lane, Rules, script};
use revkeeper_world::{Resource, Traits};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Serialize, Deserialize)]
pub struct Story {
    /// For all that the story leaves open: latencies, names, jitter, and the order of maps and tasks.
    pub seed: u64,
    /// In Unix milliseconds.
    pub start: i64,
    /// No step is taken after this, unless it has a time of its own.
    pub horizon: u64,
    pub traits: Traits,
    /// By how many seconds the clocks of the machines that run revkeeper are ahead.
    pub machine_clock: i64,
    /// For all lanes together. Zero is no limit.
    pub max_workloads: usize,
    pub parts: Vec<Part>,
    pub faults: Vec<(u64, Fault)>,
}

/// A lane, and what its user does. After the last step comes a quiet point that waits for the garbage too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub lane: Lane,
    /// Each follows the one before, and comes no earlier than its own time if it has one.
    pub steps: Vec<(Option<u64>, Step)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Lane(script::Step),
    /// The user starts a command, and goes on.
    Run {
        command: Command,
        workload: usize,
        ending: Ending,
    },
    /// The config changes at this interval, until the lanes that wait for a quiet point meanwhile have reached it.
    Chatter(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// With `--strategy`, if there is one.
    Restart(Option<String>),
    Sweep,
    Wait,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Ending {
    ByItself,
    SignalAfter(u64),
    KillAfter(u64),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Fault {
    /// It dies just before or just after one of its next requests.
    Crash {
        who: Who,
        requests: u32,
        down_for: u64,
    },
    /// It gets a signal, as in an upgrade.
    Stop {
        who: Who,
        down_for: u64,
    },
    /// A sidecar with a Lease of its own runs beside the others, so that two write at once.
    Rival {
        lasting: u64,
    },
    Network {
        who: Who,
        trouble: Trouble,
        lasting: u64,
    },
    /// The API server forgets its history, so that each watch has to list again.
    ExpireWatches,
    CutWatches,
    StallControllers {
        lasting: u64,
    },
    CutOffNode {
        node: usize,
        lasting: u64,
    },
    FillNodes {
        lasting: u64,
    },
    Drain(Drain),
}

/// A node is cordoned for a while.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Drain {
    pub node: usize,
    pub lasting: u64,
    pub is_taint: bool,
    /// Whether its pods are evicted meanwhile, as `kubectl drain` does.
    pub evicts: bool,
    /// How `restart --node` ends, if it is run.
    pub command: Option<Ending>,
    /// Whether the node dies meanwhile and is replaced, or else is uncordoned at the end.
    pub dies: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Who {
    Leader,
    Standby,
    /// For the network, that includes the commands.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trouble {
    /// The watch on one resource shows each change so much later.
    Lag(Resource, u64),
    /// Requests get 429.
    Throttle,
    /// Requests get 500, before or after they take effect.
    Fail,
    /// Requests take effect, and no answer comes.
    LoseReplies,
    Slow,
    /// Nothing gets through in either direction until it is over, and then all of it does.
    Freeze,
    /// Connections are refused, as while the API server restarts.
    Down,
    /// The `Date` header is so many seconds ahead.
    SkewDate(i64),
    /// Requests for one resource get 403.
    Forbid(Resource),
}

impl Story {
    /// `None` for the defaults.
    pub fn settings(&self) -> Option<Value> {
        let lanes = self.parts.iter().map(|part| &part.lane).filter(|lane| lane.rules != Rules::default());
        let overrides = Vec::from_iter(lanes.map(|lane| lane.rules.as_override(&lane.namespace)));
        if overrides.is_empty() && self.max_workloads == 0 {
            return None;
        }
        let turns = json!({"maxWorkloads": self.max_workloads});
        Some(json!({"rules": {"restart": turns, "config-change": turns}, "overrides": overrides}))
    }

    /// When the last fault is over.
    pub fn faults_end(&self) -> u64 {
        self.faults.iter().map(|(at, fault)| at + fault.length()).max().unwrap_or_default()
    }
}

impl Part {
    pub fn without_steps(&self) -> Self {
        Self { lane: self.lane.clone(), steps: Vec::new() }
    }
}

impl Fault {
    pub fn length(self) -> u64 {
        match self {
            Self::ExpireWatches | Self::CutWatches => 0,
            Self::Crash { down_for, .. } | Self::Stop { down_for, .. } => down_for,
            Self::Network { trouble: Trouble::Lag(_, lag), lasting, .. } => lasting + lag,
            Self::Rival { lasting }
            | Self::Drain(Drain { lasting, .. })
            | Self::Network { lasting, .. }
            | Self::StallControllers { lasting }
            | Self::CutOffNode { lasting, .. }
            | Self::FillNodes { lasting } => lasting,
        }
    }

    /// Without its numbers, for the report.
    pub fn name(self) -> String {
        let text = match self {
            Self::Network { trouble, .. } => format!("{trouble:?}"),
            Self::Drain(Drain { dies: true, .. }) => "LoseNode".into(),
            _ => format!("{self:?}"),
        };
        text.chars().take_while(char::is_ascii_alphabetic).collect()
    }
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::from_iter(self.faults.iter().map(|(at, fault)| (*at, format!("{fault:?}"))));
        if self.traits != Traits::default() || self.machine_clock != 0 {
            writeln!(f, "cluster: {:?}, revkeeper's clock {:+} s", self.traits, self.machine_clock)?;
        }
        writeln!(f, "settings: {}", self.settings().map_or("the defaults".into(), |it| it.to_string()))?;
        for Part { lane, steps } in &self.parts {
            let consumed = if lane.takes_all { "all of a required" } else { "two keys of an optional" };
            writeln!(f, "{}: pods consume {consumed} {:?}", lane.namespace, lane.config)?;
            lane.workloads.iter().try_for_each(|workload| writeln!(f, "  {workload:?}"))?;
            let name = |workload: &usize| &lane.workloads[*workload].name;
            for (at, step) in steps {
                let what = match step {
                    Step::Lane(script::Step::Do(Act { operation, workload, .. })) => {
                        format!("{operation:?} ({})", name(workload))
                    }
                    Step::Lane(step) => format!("{step:?}"),
                    Step::Run { command, workload, ending } => {
                        format!("command {command:?} ({}), ends {ending:?}", name(workload))
                    }
                    Step::Chatter(_) => format!("{step:?}"),
                };
                lines.push((at.unwrap_or_default(), format!("{}: {what}", lane.namespace)));
            }
        }
        lines.sort_by_key(|(at, _)| *at);
        lines.iter().try_for_each(|(at, line)| writeln!(f, "{:>9.3} s  {line}", *at as f64 / 1000.0))
    }
}
