//! The status that a real kubelet reports at each stage of a pod's life. `e2e/tests/node/kubelet.rs` compares them.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::run::{Fate, Run, back_off};
use crate::object::{Object, items, stamp, text};

pub const CRASHING: &str = "CrashLoopBackOff";

#[derive(PartialEq)]
pub enum Stage {
    PullFailing,
    /// Its container has just crashed, and will be restarted.
    Exited,
    Crashing,
    /// It runs, and its readiness probe has not passed yet.
    Unready(Run),
    Ready(Run),
    /// It will not be restarted, and this was its exit code.
    Ended(i32),
}

pub fn status(pod: &Object, stage: &Stage, now: Timestamp) -> Value {
    let now = &stamp(now);
    let phase = match stage {
        Stage::PullFailing => "Pending",
        Stage::Exited | Stage::Crashing | Stage::Unready(_) | Stage::Ready(_) => "Running",
        Stage::Ended(0) => "Succeeded",
        Stage::Ended(_) => "Failed",
    };
    json!({
        "phase": phase,
        "startTime": pod["status"].get("startTime").unwrap_or(now),
        "conditions": conditions(pod, stage, now),
        "containerStatuses": items(&pod["spec"]["containers"]).map(|it| container(pod, it, stage, now)).collect::<Value>(),
    })
}

fn conditions(pod: &Object, stage: &Stage, now: &Value) -> Vec<Value> {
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
    if *stage == Stage::Ended(0) {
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
    for (kind, mut condition) in own {
        let old = pod.condition(kind);
        let since = if old["status"] == condition["status"] { &old["lastTransitionTime"] } else { now };
        (condition["type"], condition["lastTransitionTime"]) = (kind.into(), since.clone());
        conditions.push(condition);
    }
    conditions
}

fn container(pod: &Object, container: &Value, stage: &Stage, now: &Value) -> Value {
    let (name, image) = (text(&container["name"]), text(&container["image"]));
    let old = items(&pod["status"]["containerStatuses"]).find(|it| it["name"] == name).unwrap_or(&Value::Null);
    let started_at = old["state"]["running"].get("startedAt").unwrap_or(now);
    let exit = |code: i32| {
        let reason = if code == 0 { "Completed" } else { "Error" };
        json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": started_at, "finishedAt": now}})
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
        Stage::Ended(code) => exit(*code),
    };
    let has_exited = old["state"]["terminated"].is_object();
    // `crash_new_pods` counts its restart when the loop begins.
    let last_run = Run::of(old);
    let is_restart = matches!(last_run.fate, Fate::DiesAt(_)) && old["state"]["running"].is_null();
    let last_state = if has_exited { &old["state"] } else { &old["lastState"] }.clone();
    let (restarts, last_state) = match stage {
        Stage::Crashing if !has_exited => (1, exit(1)),
        Stage::Unready(_) | Stage::Ready(_) if is_restart => (restarts(old) + 1, last_state),
        _ => (restarts(old), last_state),
    };
    let run = match stage {
        Stage::Unready(run) | Stage::Ready(run) => run,
        _ => &last_run,
    };
    json!({
        "name": name,
        "image": image,
        "imageID": "",
        "containerID": run.container_id(),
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
