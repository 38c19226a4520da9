//! The simulated scheduler and kubelet: binds each pod, reports it ready, and ends it when it is deleted.

mod run;
mod status;

use std::{collections::BTreeSet, time::Duration};

use futures::StreamExt;
use http::Method;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{Api, runtime::WatchStreamExt, runtime::watcher};
use serde_json::{Value, json};
use tokio::{sync::watch::Sender, task::JoinSet, time::sleep};

use self::{
    run::{Fate, back_off},
    status::{CRASHING, Stage, restarts, status},
};
use crate::{http::Http, net::RUNTIME, object::Object, pod::text};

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

/// How long a container shows as terminated before it is started again or shows its back-off.
const NOTICING: Duration = Duration::from_secs(1);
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
    let Some((method, subresource, body)) = next_write(&api, &pod, &crashing).await else { return };
    loop {
        let response = api.send(method.clone(), &format!("{}{subresource}", pod.path()), Some(&body)).await;
        // If the pod has gone or changed, a later event deals with it.
        if response.is_success() || matches!(response.code, 404 | 409) {
            return;
        }
        sleep(RETRY).await;
    }
}

async fn next_write(api: &Http, pod: &Object, crashing: &Crashing) -> Option<(Method, &'static str, Value)> {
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
    let status = status(pod, next_stage(api, pod, crashing).await?);
    let patch = json!({"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status});
    Some((Method::PATCH, "/status", patch))
}

/// Waits until the pod is due for it. `None` if the pod stays as it is.
async fn next_stage(api: &Http, pod: &Object, crashing: &Crashing) -> Option<Stage> {
    let container = &pod["status"]["containerStatuses"][0];
    let (state, fate) = (&container["state"], Fate::of(container));
    let (is_running, is_crashing) = (state["running"].is_object(), state["waiting"]["reason"] == CRASHING);
    if pod.is_terminating() {
        let exit_code = match (is_running, is_crashing || state["terminated"].is_object()) {
            (true, _) => 0,
            (_, true) => 1,
            _ => 137,
        };
        return Some(Stage::Ended(exit_code));
    }
    if pod["status"]["startTime"].is_null() {
        if pod.image().ends_with(BROKEN_IMAGE) {
            return Some(Stage::PullFailing);
        }
        if crashing.borrow().contains(pod.namespace()) {
            return Some(Stage::Crashing);
        }
        return Some(start(api, pod).await);
    }
    if pod["status"]["phase"] != "Running" {
        return None;
    }
    if matches!(fate, Fate::DiesAt(_)) && !is_running {
        return Some(after_crash(api, pod, container).await);
    }
    if is_crashing {
        crashing.subscribe().wait_for(|namespaces| !namespaces.contains(pod.namespace())).await.ok()?;
        return Some(Stage::Ready(Fate::Works));
    }
    while_running(pod, fate).await
}

async fn start(api: &Http, pod: &Object) -> Stage {
    let fate = Fate::of_new_run(api, pod).await;
    if fate == Fate::NeverReady || pod.label(READY_AFTER_LABEL).is_some() {
        return Stage::Unready(fate);
    }
    Stage::Ready(fate)
}

/// It becomes ready or dies, whichever is due first.
async fn while_running(pod: &Object, fate: Fate) -> Option<Stage> {
    let delay = seconds(pod, READY_AFTER_LABEL).filter(|_| !pod.is_serving());
    match fate {
        Fate::NeverReady => None,
        Fate::DiesAt(end) if delay.is_none_or(|delay| end <= Timestamp::now() + delay) => {
            sleep_until(end).await;
            Some(Stage::Exited)
        }
        _ => {
            sleep(delay?).await;
            Some(Stage::Ready(fate))
        }
    }
}

/// The first restart comes at once, and each later one after a back-off.
async fn after_crash(api: &Http, pod: &Object, container: &Value) -> Stage {
    if container["state"]["terminated"].is_object() {
        sleep(NOTICING).await;
        if restarts(container) > 0 {
            return Stage::Crashing;
        }
    } else {
        let ended: Timestamp = text(&container["lastState"]["terminated"]["finishedAt"]).parse().expect("a time");
        sleep_until(ended + back_off(restarts(container))).await;
    }
    start(api, pod).await
}

async fn sleep_until(time: Timestamp) {
    sleep(time.duration_since(Timestamp::now()).try_into().unwrap_or_default()).await;
}

fn seconds(pod: &Object, label: &str) -> Option<Duration> {
    pod.label(label).map(|seconds| Duration::from_secs(seconds.parse().expect("a whole number of seconds")))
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
