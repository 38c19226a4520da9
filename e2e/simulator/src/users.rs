//! Each lane's user, in simulated time.

use std::{
    cell::{Cell, RefCell},
    fmt,
    process::ExitCode,
    rc::Rc,
    time::Duration,
};

use revkeeper_e2e_common::{
    api::Api,
    lane::{Act, Operation, Player, Quiet, script},
    oracle::{Claim, Claimed},
    report::Outcome,
};
use tokio::{
    task::JoinSet,
    time::{sleep, sleep_until},
};

use crate::{
    cluster::Cluster,
    process::Fleet,
    story::{Command, Ending, Step, Story},
};

const MINUTE: u64 = 60_000;
const LOOK_EVERY: Duration = Duration::from_millis(1_700);
/// Without news, a quiet point is looked at only once in so many looks.
const IDLE_LOOKS: u32 = 10;
/// For a restart to end once no fault is left: more than a surge's timeout and a lingering pod's wait together.
const PATIENCE: u64 = 30 * MINUTE;
/// For each restart that may be ahead in the line, which gives up its turn after ten minutes without advancing.
const PATIENCE_PER_TURN: u64 = 11 * MINUTE;
/// For garbage that waits an hour, and whose removal leaves more that does.
const PATIENCE_FOR_GARBAGE: u64 = 125 * MINUTE;
const FAILURE_WITHIN: u64 = 3 * MINUTE;
const LEAST_CHATTER: u64 = 2 * MINUTE;

pub struct User {
    pub cluster: Cluster,
    pub fleet: Fleet,
    pub story: Rc<Story>,
    pub index: usize,
    /// For each lane, since when it has been waiting for a quiet point other than its last.
    pub waiting: Rc<[Cell<Option<u64>>]>,
}

/// What a lane came to.
pub struct Played {
    pub outcome: Outcome,
    /// When each step was taken.
    pub times: Vec<u64>,
    pub claims: Vec<Claim>,
}

struct Playing {
    user: User,
    player: Player,
    /// How many of the lane's events the player has.
    known: usize,
    commands: JoinSet<()>,
    claims: Rc<RefCell<Vec<Claim>>>,
}

impl User {
    pub async fn play(self) -> Played {
        let story = self.story.clone();
        let part = &story.parts[self.index];
        let player = Player::new(part.lane.clone(), &self.cluster);
        let mut playing = Playing { user: self, player, known: 0, commands: JoinSet::new(), claims: Rc::default() };
        let (cluster, mut times, mut goes_on) = (playing.user.cluster.clone(), Vec::new(), true);
        for (at, step) in &part.steps {
            if !goes_on || (at.is_none() && cluster.elapsed() > story.horizon) {
                break;
            }
            if let Some(at) = at.filter(|at| *at > cluster.elapsed()) {
                sleep_until(cluster.instant(at)).await;
            }
            times.push(cluster.elapsed());
            goes_on = playing.take(step).await;
        }
        std::mem::take(&mut playing.commands).join_all().await;
        if goes_on {
            sleep_until(cluster.instant(story.faults_end())).await;
            playing.await_quiet(true).await;
        }
        Played { outcome: playing.player.outcome(), times, claims: playing.claims.take() }
    }
}

impl Playing {
    /// Returns false if a quiet point has not come.
    async fn take(&mut self, step: &Step) -> bool {
        let cluster = self.user.cluster.clone();
        match step {
            Step::Lane(script::Step::Do(act)) => self.perform(*act),
            Step::Lane(script::Step::Wait(0)) => {}
            Step::Lane(script::Step::Wait(milliseconds)) => sleep(Duration::from_millis(*milliseconds)).await,
            Step::Lane(script::Step::AwaitFailure) => {
                let deadline = cluster.elapsed() + FAILURE_WITHIN;
                while !(self.read_news() && self.player.has_failing_pod()) && cluster.elapsed() < deadline {
                    sleep(LOOK_EVERY).await;
                }
            }
            Step::Lane(script::Step::Quiet) => return self.await_quiet(false).await,
            Step::Run { command, workload, ending } => self.start(command, *workload, *ending),
            Step::Chatter(interval) => {
                let least = cluster.elapsed() + LEAST_CHATTER;
                let waiting = self.user.waiting.clone();
                while cluster.elapsed() < least || waiting.iter().any(|since| since.get().is_some_and(|it| it < least))
                {
                    let dice = 2_000_000 + cluster.elapsed() as usize;
                    self.perform(Act { operation: Operation::PatchConfig, workload: 0, dice });
                    sleep(Duration::from_millis(*interval)).await;
                }
            }
        }
        true
    }

    fn perform(&mut self, act: Act) {
        self.trace(act.operation);
        self.player.user.perform(&self.user.cluster, act);
    }

    fn trace(&self, what: impl fmt::Debug) {
        let (cluster, namespace) = (&self.user.cluster, &self.player.user.lane.namespace);
        if cluster.lock().is_traced {
            println!("{namespace} {:.3} {} USER {what:?}", cluster.now(), cluster.now().as_second());
        }
    }

    /// Returns whether there was any.
    fn read_news(&mut self) -> bool {
        let state = self.user.cluster.lock();
        let news = &state.lanes[&self.player.user.lane.namespace].events[self.known..];
        self.player.take_in(news, &state.faults.sight);
        self.known += news.len();
        !news.is_empty()
    }

    async fn await_quiet(&mut self, is_last: bool) -> bool {
        let (cluster, index) = (self.user.cluster.clone(), self.user.index);
        let deadline = cluster.elapsed().max(self.user.story.faults_end()) + self.patience(is_last);
        self.user.waiting[index].set((!is_last).then(|| cluster.elapsed()));
        self.trace(script::Step::Quiet);
        let mut idle = IDLE_LOOKS;
        let is_quiet = loop {
            idle = if self.read_news() { IDLE_LOOKS } else { idle + 1 };
            if idle >= IDLE_LOOKS {
                idle = 0;
                let sight = cluster.lock().faults.sight.clone();
                if self.player.try_quiet(&cluster, &sight, is_last) == Quiet::Reached {
                    break true;
                }
                if cluster.elapsed() > deadline {
                    self.player.give_up(&sight, is_last);
                    break false;
                }
            }
            sleep(LOOK_EVERY).await;
        };
        self.user.waiting[index].set(None);
        is_quiet
    }

    fn patience(&self, is_last: bool) -> u64 {
        let (story, lane) = (&self.user.story, &self.player.user.lane);
        let closed = lane.rules.closure.map_or(0, |closure| (closure.to - closure.from).rem_euclid(1440));
        let in_line = match (lane.rules.max_workloads, story.max_workloads) {
            (0, 0) => 0,
            (0, _) => story.parts.iter().map(|part| part.lane.workloads.len()).sum(),
            _ => lane.workloads.len(),
        };
        let waits_for_garbage = is_last && lane.rules.cleanup_wait.is_none();
        let limits = (closed * 60 + lane.rules.min_interval).unsigned_abs() * 1000 + in_line as u64 * PATIENCE_PER_TURN;
        PATIENCE + limits + if waits_for_garbage { PATIENCE_FOR_GARBAGE } else { 0 }
    }

    fn start(&mut self, command: &Command, workload: usize, ending: Ending) {
        let (cluster, fleet, claims) = (self.user.cluster.clone(), self.user.fleet.clone(), self.claims.clone());
        let lane = &self.player.user.lane;
        let name = format!("{}/{}", lane.workloads[workload].kind.name().to_lowercase(), lane.workloads[workload].name);
        let (verb, claimed) = match command {
            Command::Restart(None) => (format!("restart {name}"), Some(Claimed::Restarted)),
            Command::Restart(Some(strategy)) => {
                (format!("restart {name} --strategy {strategy}"), Some(Claimed::Restarted))
            }
            Command::Sweep => ("sweep --yes".into(), None),
            Command::Wait => (format!("wait {name}"), Some(Claimed::Complete)),
        };
        let arguments = format!("{verb} -n {} --timeout 90s", lane.namespace);
        self.player.user.operations.add(format_args!("{}Command", verb.split(' ').next().unwrap_or_default()));
        self.trace((&arguments, ending));
        self.commands.spawn_local(async move {
            let began = cluster.now();
            if claimed.is_none() {
                // It can record a change, without having seen it happen.
                cluster.lock().faults.sight.forgetful.push(began.as_second()..=began.as_second() + 5);
            }
            let outcome = fleet.run_command(&arguments, ending).await;
            if let (Some(claimed), Some(Ok(ExitCode::SUCCESS))) = (claimed, outcome) {
                claims.borrow_mut().push(Claim { claimed, workload, span: began..=cluster.now() });
            }
        });
    }
}
