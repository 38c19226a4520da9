//! Every version of every object in the lanes, in the order in which etcd took them.
//!
//! It comes from etcd itself, because a watch on the API server has a gap wherever that was restarted.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{http::Http, net::RUNTIME, object::Object};

pub const LANE_PREFIX: &str = "lane-";
pub const KEEP_LABEL: &str = "revkeeper/keep";
pub const RESTART_LABEL: &str = "revkeeper/restart-before";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Deployment,
    ReplicaSet,
    Pod,
    ConfigMap,
}

#[derive(Clone)]
pub struct Event {
    /// When it reached us, which is a little after it happened.
    pub seen: Timestamp,
    pub namespace: String,
    pub key: (Kind, String),
    /// `None` once it is gone.
    pub version: Option<Arc<Version>>,
}

/// What the oracle needs of an object of any of the kinds. Times are Unix seconds.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub uid: String,
    /// The UID of its owner.
    pub owner: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub created: i64,
    pub written: i64,
    pub terminating: bool,
    /// It is being deleted without what it owns.
    pub releasing: bool,
    pub dead: bool,
    pub ready: bool,
    pub selector: BTreeMap<String, String>,
    /// As JSON, without the hash label.
    pub template: String,
    pub replicas: usize,
    pub revision: u64,
    pub history_limit: usize,
    pub paused: bool,
}

/// Records until dropped.
pub struct History {
    events: Arc<Mutex<Vec<Event>>>,
    reader: Mutex<JoinSet<()>>,
}

impl History {
    pub fn follow(etcd: &Http) -> Self {
        let [key, end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
        let request = json!({"create_request": {"key": key, "range_end": end, "start_revision": 1}}).to_string();
        let mut lines = RUNTIME.block_on(etcd.lines(Method::POST, "/v3/watch", &request));
        let (events, mut reader) = (Arc::<Mutex<Vec<Event>>>::default(), JoinSet::new());
        let log = events.clone();
        let read = async move {
            while let Some(line) = lines.next().await {
                let (seen, batch) = (Timestamp::now(), serde_json::from_str::<Value>(&line).expect("etcd sends JSON"));
                assert!(batch["result"].is_object() && batch["result"]["canceled"] != true, "etcd says {line}");
                let changes = batch["result"]["events"].as_array().into_iter().flatten();
                lock(&log).extend(changes.filter_map(|change| Event::read(seen, change)));
            }
        };
        reader.spawn_on(read, RUNTIME.handle());
        Self { events, reader: reader.into() }
    }

    pub fn events(&self) -> Vec<Event> {
        assert!(lock(&self.reader).try_join_next().is_none(), "the watch on etcd ended, so the history is incomplete");
        lock(&self.events).clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Kind {
    pub fn of(resource: &str) -> Option<Self> {
        let all = [Self::Deployment, Self::ReplicaSet, Self::Pod, Self::ConfigMap];
        all.into_iter().find(|kind| format!("{kind:?}s").eq_ignore_ascii_case(resource))
    }
}

impl Event {
    fn read(seen: Timestamp, change: &Value) -> Option<Self> {
        let decoded =
            |field: &str| BASE64_STANDARD.decode(change["kv"][field].as_str().expect("text")).expect("base64");
        let key = String::from_utf8(decoded("key")).ok()?;
        let ["", "registry", resource, namespace, name] = key.split('/').collect::<Vec<_>>()[..] else { return None };
        let kind = Kind::of(resource).filter(|_| namespace.starts_with(LANE_PREFIX))?;
        let stored = || Object(serde_json::from_slice(&decoded("value")).expect("etcd holds JSON"));
        let version = (change["type"] != "DELETE").then(|| Version::read(&stored()).into());
        Some(Self { seen, namespace: namespace.into(), key: (kind, name.into()), version })
    }
}

impl Version {
    fn read(object: &Object) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let second = |time: &Value| time.as_str().and_then(|time| time.parse().ok()).map_or(0, Timestamp::as_second);
        let map = |labels: &Value| serde_json::from_value(labels.clone()).unwrap_or_default();
        let number = |field: &str| spec[field].as_u64().unwrap_or_default() as usize;
        let mut template = spec["template"].clone();
        if let Some(Value::Object(labels)) = template.pointer_mut("/metadata/labels") {
            labels.remove("pod-template-hash");
        }
        let writes = metadata["managedFields"].as_array().into_iter().flatten();
        let revision = metadata["annotations"]["deployment.kubernetes.io/revision"].as_str();
        Self {
            uid: object.uid().into(),
            owner: metadata["ownerReferences"][0]["uid"].as_str().map(Into::into),
            labels: map(&metadata["labels"]),
            created: second(&metadata["creationTimestamp"]),
            written: writes.map(|write| second(&write["time"])).max().unwrap_or_default(),
            terminating: object.is_terminating(),
            releasing: metadata["finalizers"][0] == "orphan",
            dead: object.is_dead(),
            ready: object.is_serving(),
            selector: map(&spec["selector"]["matchLabels"]),
            template: template.to_string(),
            replicas: number("replicas"),
            revision: revision.and_then(|revision| revision.parse().ok()).unwrap_or_default(),
            history_limit: number("revisionHistoryLimit"),
            paused: spec["paused"] == true,
        }
    }
}
