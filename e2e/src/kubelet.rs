//! Runs the [stand-in for the kubelet](revkeeper_e2e_common::kubelet) against a real API server.

use std::{collections::BTreeSet, time::Duration};

use futures::StreamExt;
use http::Method;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{Api, runtime::WatchStreamExt, runtime::watcher};
use revkeeper_e2e_common::{
    kubelet::{self, Action, NODES, Run, Stage},
    object::{Object, collection},
};
use serde_json::{Value, json};
use tokio::{sync::watch::Sender, task::JoinSet, time::sleep};

use crate::{http::Http, net::RUNTIME};

const RETRY: Duration = Duration::from_millis(250);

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

/// Waits until it is due.
async fn next_write(api: &Http, pod: &Object, crashing: &Crashing) -> Option<(Method, &'static str, Value)> {
    let (wait, action) = kubelet::next(pod, Timestamp::now())?;
    if !wait.is_zero() {
        sleep(wait).await;
    }
    let stage = match action {
        Action::Bind => {
            let target = json!({"name": kubelet::pinned_node(pod).unwrap_or(NODES[0])});
            let binding = json!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": target});
            return Some((Method::POST, "/binding", binding));
        }
        Action::Remove => {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
            return Some((Method::DELETE, "", options));
        }
        Action::Start if pod["status"]["startTime"].is_null() && crashing.borrow().contains(pod.namespace()) => {
            Stage::Crashing
        }
        Action::Start => start(api, pod).await,
        Action::Show(stage) => stage,
        Action::AwaitCure => {
            crashing.subscribe().wait_for(|namespaces| !namespaces.contains(pod.namespace())).await.ok()?;
            Stage::Ready(Run::default())
        }
    };
    let status = kubelet::status(pod, &stage, Timestamp::now());
    let patch = json!({"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status});
    Some((Method::PATCH, "/status", patch))
}

async fn start(api: &Http, pod: &Object) -> Stage {
    loop {
        let mut config = Vec::new();
        for source in kubelet::mounted(pod) {
            config.push(read_data(api, &format!("{}/{}", collection(source.kind, pod.namespace()), source.name)).await);
        }
        if let Some(stage) = kubelet::start(pod, &config, Timestamp::now()) {
            return stage;
        }
        sleep(RETRY).await;
    }
}

/// Null if the object is missing.
async fn read_data(api: &Http, path: &str) -> Value {
    loop {
        let response = api.send(Method::GET, path, None).await;
        if response.is_success() {
            return response.json()["data"].take();
        }
        if response.code == 404 {
            return Value::Null;
        }
        sleep(RETRY).await;
    }
}
