//! The status that a real kubelet reports at each stage of a pod's life. `e2e/tests/node/kubelet.rs` compares them.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::{Value, json};

use super::run::{Fate, back_off};
use crate::{
    manifest::merged,
    object::Object,
    pod::{items, text},
};

pub const CRASHING: &str = "CrashLoopBackOff";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    PullFailing,
    /// Its container has just crashed, and will be restarted.
    Exited,
    Crashing,
    /// It runs, and its readiness probe has not passed yet.
    Unready(Fate),
    Ready(Fate),
    /// It will not be restarted, and this was its exit code.
    Ended(i32),
}

pub fn status(pod: &Object, stage: Stage) -> Value {
    let phase = match stage {
        Stage::PullFailing => "Pending",
        Stage::Exited | Stage::Crashing | Stage::Unready(_) | Stage::Ready(_) => "Running",
        Stage::Ended(0) => "Succeeded",
        Stage::Ended(_) => "Failed",
    };
    json!({
        "phase": phase,
        "startTime": pod["status"].get("startTime").cloned().unwrap_or_else(now),
        "conditions": conditions(pod, stage),
        "containerStatuses": items(&pod["spec"]["containers"]).map(|it| container(pod, it, stage)).collect::<Value>(),
    })
}

fn conditions(pod: &Object, stage: Stage) -> Vec<Value> {
    let names: Vec<&str> = items(&pod["spec"]["containers"]).map(|container| text(&container["name"])).collect();
    let ready = match stage {
        Stage::Ready(_) => json!({"status": "True"}),
        Stage::Ended(0) => json!({"status": "False", "reason": "PodCompleted"}),
        Stage::Ended(_) => json!({"status": "False", "reason": "PodFailed"}),
        _ => {
            let message = format!("containers with unready status: [{}]", names.join(" "));
            json!({"status": "False", "reason": "ContainersNotReady", "message": message})
        }
    };
    let has_sandbox = if matches!(stage, Stage::Ended(_)) { "False" } else { "True" };
    let mut initialized = json!({"status": "True"});
    if stage == Stage::Ended(0) {
        initialized["reason"] = "PodCompleted".into();
    }
    let own = [
        ("PodReadyToStartContainers", json!({"status": has_sandbox})),
        ("Initialized", initialized),
        ("Ready", ready.clone()),
        ("ContainersReady", ready),
        ("PodScheduled", json!({"status": "True"})),
    ];

    // Others' conditions stay, such as the DisruptionTarget of an eviction.
    let is_foreign = |condition: &&Value| own.iter().all(|(kind, _)| condition["type"] != *kind);
    let mut conditions: Vec<Value> = items(&pod["status"]["conditions"]).filter(is_foreign).cloned().collect();
    for (kind, condition) in own {
        let old = pod.condition(kind);
        let since = if old["status"] == condition["status"] { old["lastTransitionTime"].clone() } else { now() };
        conditions.push(merged(condition, json!({"type": kind, "lastTransitionTime": since})));
    }
    conditions
}

fn container(pod: &Object, container: &Value, stage: Stage) -> Value {
    let (name, image) = (text(&container["name"]), text(&container["image"]));
    let old = items(&pod["status"]["containerStatuses"]).find(|it| it["name"] == name).unwrap_or(&Value::Null);
    let started_at = old["state"]["running"].get("startedAt").cloned().unwrap_or_else(now);
    let exit = |code: i32| {
        let reason = if code == 0 { "Completed" } else { "Error" };
        json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": started_at, "finishedAt": now()}})
    };
    let state = match stage {
        Stage::PullFailing => {
            json!({"waiting": {"reason": "ImagePullBackOff", "message": format!("Back-off pulling image \"{image}\"")}})
        }
        Stage::Crashing => {
            let pod = format!("{}_{}({})", pod.name(), pod.namespace(), pod.uid());
            let wait = back_off(restarts(old).max(1)).as_secs();
            let wait = if wait < 60 { format!("{wait}s") } else { format!("{}m{}s", wait / 60, wait % 60) };
            let message = format!("back-off {wait} restarting failed container={name} pod={pod}");
            json!({"waiting": {"reason": CRASHING, "message": message}})
        }
        Stage::Unready(_) | Stage::Ready(_) => json!({"running": {"startedAt": started_at}}),
        Stage::Exited => exit(1),
        Stage::Ended(code) => exit(code),
    };
    let has_exited = old["state"]["terminated"].is_object();
    // `crash_new_pods` counts its restart when the loop begins.
    let is_restart = matches!(Fate::of(old), Fate::DiesAt(_)) && old["state"]["running"].is_null();
    let last_state = if has_exited { &old["state"] } else { &old["lastState"] }.clone();
    let (restarts, last_state) = match stage {
        Stage::Crashing if !has_exited => (1, exit(1)),
        Stage::Unready(_) | Stage::Ready(_) if is_restart => (restarts(old) + 1, last_state),
        _ => (restarts(old), last_state),
    };
    let fate = match stage {
        Stage::Unready(fate) | Stage::Ready(fate) => fate,
        _ => Fate::of(old),
    };
    json!({
        "name": name,
        "image": image,
        "imageID": "",
        "containerID": fate.container_id(),
        "started": matches!(stage, Stage::Unready(_) | Stage::Ready(_)),
        "ready": matches!(stage, Stage::Ready(_)),
        "restartCount": restarts,
        "state": state,
        "lastState": last_state,
    })
}

pub fn restarts(container: &Value) -> u64 {
    container["restartCount"].as_u64().unwrap_or_default()
}

fn now() -> Value {
    json!(Time(Timestamp::now()))
}
