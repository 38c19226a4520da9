//! The played scheduler and kubelet: binds each pod, reports it ready, and confirms its termination.

use std::{collections::BTreeSet, time::Duration};

use futures::StreamExt;
use http::Method;
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{Api, runtime::WatchStreamExt, runtime::watcher};
use serde_json::{Value, json};
use tokio::{sync::watch::Sender, task::JoinSet, time::sleep};

use crate::{http::Http, manifest::merged, net::RUNTIME, object::Object};

pub const NODES: [&str; 2] = ["node-1", "node-2"];
/// A pod whose image ends in this stays in ImagePullBackOff.
pub const BROKEN_IMAGE: &str = ":broken";
/// A pod with this label does not finish terminating until the label is removed.
pub const HANG_LABEL: &str = "e2e/hang";
/// A pod with this label runs for that many seconds before it is ready.
pub const READY_AFTER_LABEL: &str = "e2e/ready-after";

const RETRY: Duration = Duration::from_millis(250);
const CRASHING: &str = "CrashLoopBackOff";

/// The namespaces in which pods that start now crash.
type Crashing = Sender<BTreeSet<String>>;

/// Runs until dropped.
pub(crate) struct Kubelet {
    pub crashing: Crashing,
    _watch: JoinSet<()>,
}

impl Kubelet {
    pub fn start(api: &Http) -> Self {
        for node in NODES {
            api.post("/api/v1/nodes", &json!({"metadata": {"name": node}})).json();
        }
        let (mut task, crashing) = (JoinSet::new(), Crashing::default());
        task.spawn_on(watch(api.clone(), crashing.clone()), RUNTIME.handle());
        Self { crashing, _watch: task }
    }
}

async fn watch(api: Http, crashing: Crashing) {
    let mut pods = watcher(Api::<Pod>::all(api.0.clone()), watcher::Config::default()).applied_objects().boxed();
    let mut steps = JoinSet::new();
    while let Some(event) = pods.next().await {
        match event {
            Ok(pod) => _ = steps.spawn(step(api.clone(), Object(json!(pod)), crashing.clone())),
            Err(_) => sleep(RETRY).await,
        }
        while steps.try_join_next().is_some() {}
    }
}

/// Takes a pod one step on. The write causes the event for the next step.
async fn step(api: Http, pod: Object, crashing: Crashing) {
    let Some((method, subresource, body)) = next_write(&pod, &crashing).await else { return };
    loop {
        let response = api.send(method.clone(), &format!("{}{subresource}", pod.path()), Some(&body)).await;
        // If the pod has gone or changed, a later event deals with it.
        if response.is_success() || matches!(response.code, 404 | 409) {
            return;
        }
        sleep(RETRY).await;
    }
}

async fn next_write(pod: &Object, crashing: &Crashing) -> Option<(Method, &'static str, Value)> {
    if pod.is_terminating() {
        let confirms = pod.label(HANG_LABEL).is_none() && pod["metadata"]["deletionGracePeriodSeconds"] != 0;
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
        return confirms.then_some((Method::DELETE, "", options));
    }
    if pod["spec"]["nodeName"].is_null() {
        let binding = json!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": {"name": node_for(pod)}});
        return Some((Method::POST, "/binding", binding));
    }
    let delay = pod.label(READY_AFTER_LABEL).map(|seconds| seconds.parse().expect("a whole number of seconds"));
    let running = json!({"running": {"startedAt": now()}});
    let status = match (pod["status"]["startTime"].is_null(), delay) {
        (true, _) if pod.image().ends_with(BROKEN_IMAGE) => {
            let message = format!("Back-off pulling image \"{}\"", pod.image());
            status(pod, "Pending", false, &json!({"waiting": {"reason": "ImagePullBackOff", "message": message}}))
        }
        (true, _) if crashing.borrow().contains(pod.namespace()) => {
            status(pod, "Running", false, &json!({"waiting": {"reason": CRASHING}}))
        }
        (false, _) if pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == CRASHING => {
            crashing.subscribe().wait_for(|namespaces| !namespaces.contains(pod.namespace())).await.ok()?;
            status(pod, "Running", true, &running)
        }
        (true, _) => status(pod, "Running", delay.is_none(), &running),
        (false, Some(seconds)) if pod["status"]["phase"] == "Running" && !pod.is_serving() => {
            sleep(Duration::from_secs(seconds)).await;
            status(pod, "Running", true, &running)
        }
        (false, _) => return None,
    };
    let patch = json!({"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status});
    Some((Method::PATCH, "/status", patch))
}

/// A DaemonSet pins each of its pods to a node by affinity.
fn node_for(pod: &Object) -> &str {
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str().unwrap_or(NODES[0])
}

/// The status patch with which a kubelet reports that a pod has ended.
pub(crate) fn death(pod: &Object, reason: &str, exit_code: i32) -> Value {
    let (phase, why) = if exit_code == 0 { ("Succeeded", "Completed") } else { ("Failed", "Error") };
    let state = json!({"terminated": {"exitCode": exit_code, "reason": why, "finishedAt": now()}});
    json!({"status": merged(status(pod, phase, false, &state), json!({"reason": reason}))})
}

fn status(pod: &Object, phase: &str, ready: bool, state: &Value) -> Value {
    let container = |container: &Value| {
        let (name, image) = (&container["name"], &container["image"]);
        json!({"name": name, "image": image, "imageID": "", "ready": ready, "restartCount": 0, "state": state})
    };
    let condition = |kind, holds| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now()});
    json!({
        "phase": phase,
        "startTime": pod["status"].get("startTime").cloned().unwrap_or_else(now),
        "conditions": [condition("PodScheduled", true), condition("ContainersReady", ready), condition("Ready", ready)],
        "containerStatuses": pod["spec"]["containers"].as_array().into_iter().flatten().map(container).collect::<Value>(),
    })
}

fn now() -> Value {
    json!(Time(Timestamp::now()))
}
