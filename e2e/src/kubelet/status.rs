//! The status that a real kubelet reports at each stage of a pod's life. `e2e/tests/node/kubelet.rs` compares them.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::{Value, json};

use crate::{
    manifest::merged,
    object::Object,
    pod::{items, text},
};

pub const CRASHING: &str = "CrashLoopBackOff";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    PullFailing,
    Crashing,
    /// It runs, and its readiness probe has not passed yet.
    Unready,
    Ready,
    /// It will not be restarted, and this was its exit code.
    Ended(i32),
}

pub fn status(pod: &Object, stage: Stage) -> Value {
    let phase = match stage {
        Stage::PullFailing => "Pending",
        Stage::Crashing | Stage::Unready | Stage::Ready => "Running",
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
        Stage::Ready => json!({"status": "True"}),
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
            let message = format!("back-off 10s restarting failed container={name} pod={pod}");
            json!({"waiting": {"reason": CRASHING, "message": message}})
        }
        Stage::Unready | Stage::Ready => json!({"running": {"startedAt": started_at}}),
        Stage::Ended(code) => exit(code),
    };
    let (restarts, last_state) = match stage {
        Stage::Crashing => (1, exit(1)),
        _ => (old["restartCount"].as_u64().unwrap_or_default(), old["lastState"].clone()),
    };
    json!({
        "name": name,
        "image": image,
        "imageID": "",
        "started": matches!(stage, Stage::Unready | Stage::Ready),
        "ready": stage == Stage::Ready,
        "restartCount": restarts,
        "state": state,
        "lastState": last_state,
    })
}

fn now() -> Value {
    json!(Time(Timestamp::now()))
}
