//! One run of a container whose program reads its config at the start, and fails if that is bad.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tokio::time::sleep;

use super::{BAD_CONFIG, DIES_AFTER_LABEL, NEVER_READY_LABEL, RETRY, seconds};
use crate::{
    http::Http,
    object::{Object, collection},
    pod::{items, text},
};

const DIES_AT: &str = "e2e://dies-at-";
const NEVER_READY: &str = "e2e://never-ready";

/// What becomes of a run. It is kept in the container's ID, since the config may change while the container runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Works,
    DiesAt(Timestamp),
    NeverReady,
}

impl Fate {
    /// Of a run that starts now.
    pub async fn of_new_run(api: &Http, pod: &Object) -> Self {
        if pod.label(NEVER_READY_LABEL).is_some() && has_bad_config(api, pod).await {
            return Self::NeverReady;
        }
        match seconds(pod, DIES_AFTER_LABEL) {
            Some(life) if has_bad_config(api, pod).await => Self::DiesAt(Timestamp::now() + life),
            _ => Self::Works,
        }
    }

    /// Of the run that a container's status shows.
    pub fn of(container: &Value) -> Self {
        let id = container["containerID"].as_str().unwrap_or_default();
        match id.strip_prefix(DIES_AT) {
            Some(time) => Self::DiesAt(time.parse().expect("a time")),
            None if id == NEVER_READY => Self::NeverReady,
            None => Self::Works,
        }
    }

    pub fn container_id(self) -> Option<String> {
        match self {
            Self::Works => None,
            Self::DiesAt(time) => Some(format!("{DIES_AT}{time}")),
            Self::NeverReady => Some(NEVER_READY.into()),
        }
    }
}

/// How long a kubelet waits to start a container again that it has restarted so often.
pub fn back_off(restarts: u64) -> Duration {
    match restarts {
        0 => Duration::ZERO,
        1..=5 => Duration::from_secs(5 << restarts),
        _ => Duration::from_secs(300),
    }
}

async fn has_bad_config(api: &Http, pod: &Object) -> bool {
    for (kind, name) in mounted(pod) {
        let data = read_data(api, &format!("{}/{name}", collection(kind, pod.namespace()))).await;
        let plain = |value: &Value| match kind {
            "Secret" => BASE64_STANDARD.decode(text(value)).expect("base64"),
            _ => text(value).into(),
        };
        if data.as_object().into_iter().flatten().any(|(_, value)| plain(value).starts_with(BAD_CONFIG.as_bytes())) {
            return true;
        }
    }
    false
}

/// The kind and name of each ConfigMap and Secret in the pod's volumes.
fn mounted(pod: &Object) -> Vec<(&'static str, &str)> {
    let places =
        [("ConfigMap", "/configMap/name"), ("Secret", "/secret/name"), ("Secret", "/secret/secretName")].into_iter();
    let sources = items(&pod["spec"]["volumes"]).flat_map(|it| items(&it["projected"]["sources"]).chain([it]));
    let named = |source| places.clone().find_map(|(kind, at)| Some((kind, Value::pointer(source, at)?.as_str()?)));
    sources.filter_map(named).collect()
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
