//! A stand-in for the scheduler and the kubelet: it binds each pod, reports it ready, and ends it when it is deleted.
//!
//! [`next`] only says what is due. The harness and the simulator each do the waiting and the writing.

mod run;
mod status;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use self::{
    run::back_off,
    status::{CRASHING, restarts},
};
pub use self::{
    run::{Fate, Run, is_bad, mounted},
    status::{Stage, status},
};
use crate::object::{Object, time};

pub const NODES: [&str; 2] = ["node-1", "node-2"];
/// A pod whose image ends in this stays in ImagePullBackOff.
pub const BROKEN_IMAGE: &str = ":broken";
/// A pod with this label does not finish terminating until the label is removed.
pub const HANG_LABEL: &str = "e2e/hang";
/// A pod with this label runs for that many seconds before it is ready.
pub const READY_AFTER_LABEL: &str = "e2e/ready-after";
/// A value of a ConfigMap or Secret is bad if it starts with this.
pub const BAD_CONFIG: &str = "bad";
/// A pod with this label crashes that many seconds after each start at which it mounts a bad value.
pub const DIES_AFTER_LABEL: &str = "e2e/dies-after";
/// A pod with this label runs and never becomes ready, if it mounts a bad value when it starts.
pub const NEVER_READY_LABEL: &str = "e2e/never-ready";
/// A pod with this label waits for the config that it requires, and its container's ID says what it has read.
pub const READS_CONFIG_LABEL: &str = "e2e/reads-config";

/// How long a container shows as terminated before it is started again or shows its back-off.
const NOTICING: Duration = Duration::from_secs(1);
const UNFINISHED_DELETE: Duration = Duration::from_secs(10);

pub enum Action {
    Bind,
    /// Read what it has [`mounted`], and show the result of [`start`].
    Start,
    Show(Stage),
    /// A test has made it crash, and says when that is over.
    AwaitCure,
    Remove,
}

/// What happens to the pod next unless it changes first, and after how long. `None` if it stays as it is.
pub fn next(pod: &Object, now: Timestamp) -> Option<(Duration, Action)> {
    let container = &pod["status"]["containerStatuses"][0];
    if pod.is_terminating() {
        return while_terminating(pod, &container["state"]);
    }
    if pod["spec"]["nodeName"].is_null() {
        // A binding that was refused for a gate would be sent again, and overrule the node that the test then chooses.
        return pod["spec"]["schedulingGates"][0].is_null().then_some((Duration::ZERO, Action::Bind));
    }
    if pod["status"]["startTime"].is_null() {
        let action = if pod.image().ends_with(BROKEN_IMAGE) { Action::Show(Stage::PullFailing) } else { Action::Start };
        return Some((Duration::ZERO, action));
    }
    if pod["status"]["phase"] != "Running" {
        return None;
    }
    let run = Run::of(container);
    if matches!(run.fate, Fate::DiesAt(_)) && !container["state"]["running"].is_object() {
        return Some(after_crash(container, now));
    }
    if container["state"]["waiting"]["reason"] == CRASHING {
        return Some((Duration::ZERO, Action::AwaitCure));
    }
    while_running(pod, run, now)
}

/// `config` has the data of each object that it has [`mounted`], or null. `None` while one that it requires is missing.
pub fn start(pod: &Object, config: &[Value], now: Timestamp) -> Option<Stage> {
    let run = Run::begin(pod, config, now)?;
    if run.fate == Fate::NeverReady || pod.label(READY_AFTER_LABEL).is_some() {
        return Some(Stage::Unready(run));
    }
    Some(Stage::Ready(run))
}

fn while_terminating(pod: &Object, state: &Value) -> Option<(Duration, Action)> {
    if pod.label(HANG_LABEL).is_some() {
        return None;
    }
    if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
        // The API server removes it in its next step, unless that request is cut off in between.
        let is_left_over = pod.is_dead() && pod["metadata"]["finalizers"].is_null();
        return is_left_over.then_some((UNFINISHED_DELETE, Action::Remove));
    }
    if pod.is_dead() {
        return Some((Duration::ZERO, Action::Remove));
    }
    let exit_code = if state["running"].is_object() {
        0
    } else if state["waiting"]["reason"] == CRASHING || state["terminated"].is_object() {
        1
    } else {
        137
    };
    Some((Duration::ZERO, Action::Show(Stage::Ended(exit_code))))
}

/// It becomes ready or dies, whichever is due first.
fn while_running(pod: &Object, run: Run, now: Timestamp) -> Option<(Duration, Action)> {
    let delay = seconds(pod, READY_AFTER_LABEL).filter(|_| !pod.is_serving());
    match run.fate {
        Fate::NeverReady => None,
        Fate::DiesAt(end) if delay.is_none_or(|delay| end <= now + delay) => {
            Some((until(end, now), Action::Show(Stage::Exited)))
        }
        _ => Some((delay?, Action::Show(Stage::Ready(run)))),
    }
}

/// The first restart comes at once, and each later one after a back-off.
fn after_crash(container: &Value, now: Timestamp) -> (Duration, Action) {
    if container["state"]["terminated"].is_object() {
        return (NOTICING, if restarts(container) > 0 { Action::Show(Stage::Crashing) } else { Action::Start });
    }
    let ended = time(&container["lastState"]["terminated"]["finishedAt"]).expect("a time");
    (until(ended + back_off(restarts(container)), now), Action::Start)
}

fn until(time: Timestamp, now: Timestamp) -> Duration {
    time.duration_since(now).try_into().unwrap_or_default()
}

fn seconds(pod: &Object, label: &str) -> Option<Duration> {
    pod.label(label).map(|seconds| Duration::from_secs(seconds.parse().expect("a whole number of seconds")))
}

/// A DaemonSet pins each of its pods to a node by affinity.
pub fn pinned_node(pod: &Object) -> Option<&str> {
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str()
}

/// The status patch with which a kubelet reports that a pod has ended.
pub fn death(pod: &Object, reason: &str, exit_code: i32, now: Timestamp) -> Value {
    let mut status = status(pod, &Stage::Ended(exit_code), now);
    // An evicted application that exits cleanly leaves no trace of the eviction in its pod.
    if (reason, exit_code) != ("Evicted", 0) {
        status["reason"] = reason.into();
    }
    serde_json::json!({"status": status})
}
