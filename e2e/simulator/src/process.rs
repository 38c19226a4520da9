//! revkeeper's processes: two replicas of the sidecar, a rival, and the commands. Each is the program's own code, from
//! its arguments on.

use std::{
    cell::{Cell, RefCell},
    path::Path,
    process::ExitCode,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_e2e_common::api::Api;
use revkeeper_policy::time::Time;
use revkeeper_sidecar::cluster::{Client, Clock};
use tokio::{sync::Notify, time::sleep};

use crate::{
    cluster::Cluster,
    network,
    story::{Ending, Story},
};

/// Where the sidecars have their Leases and their keys.
pub const NAMESPACE: &str = "revkeeper";
pub const RIVAL: &str = "rival";
/// The least that a kubelet waits before it starts a sidecar again that could not start.
const BACK_OFF: Duration = Duration::from_secs(10);
/// A process that makes no request crashes after this long all the same.
const CRASH_WITHIN: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Role {
    Replica(usize),
    Rival,
    Command,
}

pub struct Process {
    pub role: Role,
    life: Mutex<Life>,
    killed: Notify,
    signalled: Notify,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Running,
    CrashesAfter(u32),
    Dead,
}

impl Process {
    pub fn new(role: Role) -> Arc<Self> {
        Arc::new(Self { role, life: Life::Running.into(), killed: Notify::new(), signalled: Notify::new() })
    }

    /// Counts a request, and returns whether it is the last.
    pub fn is_about_to_crash(&self) -> bool {
        match &mut *self.life.lock() {
            Life::CrashesAfter(0) => return true,
            Life::CrashesAfter(requests) => *requests -= 1,
            Life::Running | Life::Dead => {}
        }
        false
    }

    pub fn is_dead(&self) -> bool {
        *self.life.lock() == Life::Dead
    }

    pub fn kill(&self) {
        *self.life.lock() = Life::Dead;
        self.killed.notify_one();
    }

    pub fn signal(&self) {
        self.signalled.notify_one();
    }
}

#[derive(Clone)]
pub struct Fleet(Rc<Shared>);

struct Shared {
    cluster: Cluster,
    /// What every process gets after its own arguments.
    common_arguments: Vec<String>,
    machine_clock: i64,
    replicas: [Replica; 2],
    has_rival: Cell<bool>,
    failures: RefCell<Vec<String>>,
}

#[derive(Default)]
struct Replica {
    process: RefCell<Option<Arc<Process>>>,
    /// How long it stays down once it has ended, if a fault is ending it.
    down_for: Cell<Option<Duration>>,
}

impl Fleet {
    pub fn new(cluster: &Cluster, story: &Story, settings: Option<&Path>) -> Self {
        let common_arguments = Vec::from_iter(settings.map(|path| format!("--settings={}", path.display())));
        let (replicas, has_rival, failures) = Default::default();
        let (cluster, machine_clock) = (cluster.clone(), story.machine_clock);
        Self(Shared { cluster, common_arguments, machine_clock, replicas, has_rival, failures }.into())
    }

    /// `None` if it is killed.
    pub async fn run(&self, process: &Arc<Process>, arguments: &str) -> Option<anyhow::Result<ExitCode>> {
        let Shared { cluster, common_arguments, machine_clock, .. } = &*self.0;
        let own = ["revkeeper"].into_iter().chain(arguments.split_whitespace()).map(String::from);
        let clock = Clock::starting_at(Time::from_unix(cluster.now().as_second() + machine_clock));
        let (client, signalled) = (Client::over(network::client(cluster, process), clock), process.clone());
        let stop = async move { signalled.signalled.notified().await };
        tokio::select! {
            biased;
            () = process.killed.notified() => None,
            outcome = revkeeper::run_within(own.chain(common_arguments.clone()).collect(), client, stop) => Some(outcome),
        }
    }

    pub async fn run_command(&self, arguments: &str, ending: Ending) -> Option<anyhow::Result<ExitCode>> {
        let process = Process::new(Role::Command);
        let end = async {
            if let Ending::SignalAfter(milliseconds) | Ending::KillAfter(milliseconds) = ending {
                sleep(Duration::from_millis(milliseconds)).await;
                if matches!(ending, Ending::KillAfter(_)) { process.kill() } else { process.signal() }
            }
            std::future::pending().await
        };
        tokio::select! {
            outcome = self.run(&process, arguments) => outcome,
            never = end => never,
        }
    }

    /// Starts it again whenever it ends.
    pub async fn keep_running(self, index: usize) {
        let (cluster, replica) = (&self.0.cluster, &self.0.replicas[index]);
        loop {
            let process = Process::new(Role::Replica(index));
            replica.process.replace(Some(process.clone()));
            let began = cluster.elapsed();
            let outcome =
                self.run(&process, "run --enforce --publish events --listen 127.0.0.1:0 --lease-name revkeeper").await;
            replica.process.take();
            let down_for = match (replica.down_for.take(), outcome) {
                (Some(down_for), _) => down_for,
                // It checks that it can reach the API server before it does anything else.
                (None, Some(Err(error)))
                    if cluster.elapsed() - began <= 61_000 && error.to_string().starts_with("cannot reach") =>
                {
                    BACK_OFF
                }
                (None, outcome) => {
                    self.0.failures.borrow_mut().push(format!("a sidecar ended by itself: {outcome:?}"));
                    BACK_OFF
                }
            };
            cluster.lock().faults.impair(Some(index), cluster.now().as_second() - 1, down_for.as_secs().cast_signed());
            sleep(down_for).await;
        }
    }

    pub fn crash(&self, replica: usize, requests: u32, down_for: Duration) {
        let Some(process) = self.doom(replica, down_for) else { return };
        *process.life.lock() = Life::CrashesAfter(requests);
        tokio::spawn(async move {
            sleep(CRASH_WITHIN).await;
            process.kill();
        });
    }

    pub fn stop(&self, replica: usize, down_for: Duration) {
        let cluster = &self.0.cluster;
        cluster.lock().faults.impair(Some(replica), cluster.now().as_second(), 0);
        self.doom(replica, down_for).inspect(|process| process.signal());
    }

    /// `None` if it is down already.
    fn doom(&self, replica: usize, down_for: Duration) -> Option<Arc<Process>> {
        let replica = &self.0.replicas[replica];
        let process = replica.process.borrow().clone().filter(|process| !process.is_dead())?;
        replica.down_for.set(Some(down_for));
        Some(process)
    }

    pub async fn run_rival(&self, until: impl Future) {
        if self.0.has_rival.replace(true) {
            return;
        }
        let process = Process::new(Role::Rival);
        let arguments = format!("run --enforce --listen 127.0.0.1:0 --lease-name {RIVAL}");
        tokio::select! {
            _ = self.run(&process, &arguments) => {}
            _ = until => process.kill(),
        }
        self.0.has_rival.set(false);
    }

    pub fn failures(&self) -> Vec<String> {
        self.0.failures.take()
    }
}
