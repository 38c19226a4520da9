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
use revkeeper_e2e_common::oracle::{Event, Kind, Version};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{http::Http, net::RUNTIME, object::Object, wait::until};

pub const LANE_PREFIX: &str = "lane-";

/// The events of each lane, by namespace.
pub type Lanes = BTreeMap<String, Vec<Event>>;

/// Records until dropped.
pub struct History {
    etcd: Http,
    log: Arc<Mutex<Log>>,
    reader: Mutex<JoinSet<()>>,
}

#[derive(Default)]
struct Log {
    lanes: Lanes,
    /// The order of the last change that was read, in a lane or not.
    reached: u64,
}

impl History {
    pub fn follow(etcd: &Http) -> Self {
        let [key, end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
        let request = json!({"create_request": {"key": key, "range_end": end, "start_revision": 1}}).to_string();
        let mut lines = RUNTIME.block_on(etcd.lines(Method::POST, "/v3/watch", &request));
        let (log, mut reader) = (Arc::<Mutex<Log>>::default(), JoinSet::new());
        let shared = log.clone();
        let follow = async move {
            while let Some(line) = lines.next().await {
                let (seen, batch) = (Timestamp::now(), serde_json::from_str::<Value>(&line).expect("etcd sends JSON"));
                assert!(batch["result"].is_object() && batch["result"]["canceled"] != true, "etcd says {line}");
                for change in batch["result"]["events"].as_array().into_iter().flatten() {
                    let event = read(seen, change);
                    let mut log = lock(&shared);
                    log.reached = order(&change["kv"]["mod_revision"]);
                    if let Some((namespace, event)) = event {
                        log.lanes.entry(namespace).or_default().push(event);
                    }
                }
            }
        };
        reader.spawn_on(follow, RUNTIME.handle());
        Self { etcd: etcd.clone(), log, reader: reader.into() }
    }

    /// Waits until it has every write that was made before this call.
    pub fn catch_up(&self) {
        let answer = self.etcd.post("/v3/kv/range", &json!({"key": BASE64_STANDARD.encode("none")})).json();
        let latest = order(&answer["header"]["revision"]);
        until("the history to catch up with etcd", || self.log().reached >= latest);
    }

    pub fn lanes(&self) -> Lanes {
        self.log().lanes.clone()
    }

    /// One lane's events, without the first `known`.
    pub fn news(&self, namespace: &str, known: usize) -> Vec<Event> {
        self.log().lanes.get(namespace).map(|events| events[known..].to_vec()).unwrap_or_default()
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        assert!(lock(&self.reader).try_join_next().is_none(), "the watch on etcd ended, so the history is incomplete");
        lock(&self.log)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn order(revision: &Value) -> u64 {
    revision.as_str().and_then(|text| text.parse().ok()).expect("an etcd revision")
}

/// The event and its namespace, if that is a lane.
fn read(seen: Timestamp, change: &Value) -> Option<(String, Event)> {
    let stored = &change["kv"];
    let decoded = |field: &str| BASE64_STANDARD.decode(stored[field].as_str().expect("text")).expect("base64");
    let key = String::from_utf8(decoded("key")).ok()?;
    let ["", "registry", resource, namespace, name] = key.split('/').collect::<Vec<_>>()[..] else { return None };
    if !namespace.starts_with(LANE_PREFIX) {
        return None;
    }
    let kind = Kind::of(resource)?;
    let version = (change["type"] != "DELETE").then(|| {
        let object = Object(serde_json::from_slice(&decoded("value")).expect("etcd holds JSON"));
        Version::read(kind, &object, order(&stored["create_revision"])).into()
    });
    Some((namespace.into(), Event { seen, key: (kind, name.into()), version }))
}
