//! The simulated scheduler and kubelet: binds each pod, reports it ready, and ends it when it is deleted.

mod status;

use std::{collections::BTreeSet, time::Duration};

use futures::StreamExt;
use http::Method;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, runtime::WatchStreamExt, runtime::watcher};
use serde_json::{Value, json};
use tokio::{sync::watch::Sender, task::JoinSet, time::sleep};

use self::status::{CRASHING, Stage, status};
use crate::{http::Http, net::RUNTIME, object::Object};

pub const NODES: [&str; 2] = ["node-1", "node-2"];
/// A pod whose image ends in this stays in ImagePullBackOff.
pub const BROKEN_IMAGE: &str = ":broken";
/// A pod with this label does not finish terminating until the label is removed.
pub const HANG_LABEL: &str = "e2e/hang";
/// A pod with this label runs for that many seconds before it is ready.
pub const READY_AFTER_LABEL: &str = "e2e/ready-after";

const RETRY: Duration = Duration::from_millis(250);
const UNFINISHED_DELETE: Duration = Duration::from_secs(10);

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
        if pod.label(HANG_LABEL).is_some() {
            return None;
        }
        if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
            if !pod.is_dead() || !pod["metadata"]["finalizers"].is_null() {
                return None;
            }
            // The API server removes it in its next step, unless that request is cut off in between.
            sleep(UNFINISHED_DELETE).await;
        }
        if pod.is_dead() {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
            return Some((Method::DELETE, "", options));
        }
    } else if pod["spec"]["nodeName"].is_null() {
        let binding = json!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": {"name": node_for(pod)}});
        return Some((Method::POST, "/binding", binding));
    }
    let status = status(pod, next_stage(pod, crashing).await?);
    let patch = json!({"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status});
    Some((Method::PATCH, "/status", patch))
}

/// Waits until the pod is due for it. `None` if the pod stays as it is.
async fn next_stage(pod: &Object, crashing: &Crashing) -> Option<Stage> {
    let state = &pod["status"]["containerStatuses"][0]["state"];
    let (is_running, is_crashing) = (state["running"].is_object(), state["waiting"]["reason"] == CRASHING);
    if pod.is_terminating() {
        let exit_code = match (is_running, is_crashing) {
            (true, _) => 0,
            (_, true) => 1,
            _ => 137,
        };
        return Some(Stage::Ended(exit_code));
    }
    let delay = pod.label(READY_AFTER_LABEL).map(|seconds| seconds.parse().expect("a whole number of seconds"));
    if pod["status"]["startTime"].is_null() {
        if pod.image().ends_with(BROKEN_IMAGE) {
            return Some(Stage::PullFailing);
        }
        if crashing.borrow().contains(pod.namespace()) {
            return Some(Stage::Crashing);
        }
        return Some(if delay.is_some() { Stage::Unready } else { Stage::Ready });
    }
    if is_crashing {
        crashing.subscribe().wait_for(|namespaces| !namespaces.contains(pod.namespace())).await.ok()?;
        return Some(Stage::Ready);
    }
    if pod["status"]["phase"] == "Running" && !pod.is_serving() {
        sleep(Duration::from_secs(delay?)).await;
        return Some(Stage::Ready);
    }
    None
}

/// A DaemonSet pins each of its pods to a node by affinity.
fn node_for(pod: &Object) -> &str {
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str().unwrap_or(NODES[0])
}

/// The status patch with which a kubelet reports that a pod has ended.
pub(crate) fn death(pod: &Object, reason: &str, exit_code: i32) -> Value {
    let mut status = status(pod, Stage::Ended(exit_code));
    // An evicted application that exits cleanly leaves no trace of the eviction in its pod.
    if (reason, exit_code) != ("Evicted", 0) {
        status["reason"] = reason.into();
    }
    json!({"status": status})
}
