//! Who wrote what, from the API server's audit log.

use std::{collections::HashMap, fs, path::Path};

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::wait::eventually;

/// Where the service accounts of the programs under test live. Their request bodies are logged.
pub(crate) const ACCOUNTS: &str = "revkeeper";

const READS: [&str; 3] = ["get", "list", "watch"];

pub(crate) fn policy() -> Value {
    let verbs = ["create", "update", "patch", "delete", "deletecollection"];
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "rules": [
            {"level": "Request", "verbs": verbs, "userGroups": [format!("system:serviceaccounts:{ACCOUNTS}")]},
            {"level": "Request", "verbs": ["create"], "resources": [{"resources": ["pods"]}]},
            {"level": "Metadata", "verbs": verbs},
            {
                "level": "Metadata",
                "userGroups": [format!("system:serviceaccounts:{ACCOUNTS}")],
                "resources": [{"resources": ["configmaps", "secrets"]}],
            },
        ],
    })
}

/// An attempt to write, whatever came of it.
#[derive(Clone, Debug)]
pub struct Write {
    pub user: String,
    pub verb: String,
    /// With the subresource: `pods/eviction`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub received: Timestamp,
    /// Null unless the user is a program under test, or this creates a pod.
    pub body: Value,
    pub code: u64,
    /// Why it was refused.
    pub message: String,
}

impl Write {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }

    pub fn is(&self, verb: &str, resource: &str) -> bool {
        self.verb == verb && self.resource == resource
    }

    pub fn is_eviction(&self) -> bool {
        self.is("create", "pods/eviction")
    }

    fn read(event: &Value) -> Self {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let resource = format!("{}/{}", text("/objectRef/resource"), text("/objectRef/subresource"));
        Self {
            user: text("/user/username"),
            verb: text("/verb"),
            resource: resource.trim_end_matches('/').into(),
            namespace: text("/objectRef/namespace"),
            name: text("/objectRef/name"),
            received: text("/requestReceivedTimestamp").parse().expect("a time"),
            body: event["requestObject"].clone(),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            message: text("/responseStatus/message"),
        }
    }
}

/// The writes so far whose event has `value` at `pointer`, in order of arrival.
///
/// A request is logged before it is handled, but its outcome only after the client has it. So this takes the
/// requests that have arrived, and waits for their outcomes.
pub(crate) fn writes(log: &Path, pointer: &str, value: &str) -> Vec<Write> {
    let events = || events(log, pointer, value);
    let is_write = |event: &Value| event["stage"] == "RequestReceived" && !is_read(event);
    let arrived: Vec<Value> = events().into_iter().filter(is_write).collect();
    eventually("the audit log to have every outcome", || {
        let events = events();
        let ended = events.iter().filter(|event| event["stage"] != "RequestReceived");
        let outcomes: HashMap<_, _> = ended.map(|event| (event["auditID"].as_str(), event)).collect();
        arrived.iter().map(|request| outcomes.get(&request["auditID"].as_str()).copied().map(Write::read)).collect()
    })
}

/// A user's writes so far, in no order. One whose outcome is not logged has code 0.
pub(crate) fn attempts(log: &Path, user: &str) -> Vec<Write> {
    let events = events(log, "/user/username", user);
    let latest: HashMap<_, _> = events.iter().map(|event| (event["auditID"].as_str(), event)).collect();
    latest.into_values().filter(|event| !is_read(event)).map(Write::read).collect()
}

/// A user's attempts so far to read ConfigMaps and Secrets: `get secrets db`, `watch configmaps`.
pub(crate) fn config_reads(log: &Path, user: &str) -> Vec<String> {
    let events = events(log, "/user/username", user);
    let reads = events.iter().filter(|event| event["stage"] == "RequestReceived" && is_read(event)).map(Write::read);
    let reads = reads.filter(|read| matches!(&*read.resource, "configmaps" | "secrets"));
    reads.map(|read| format!("{} {} {}", read.verb, read.resource, read.name).trim_end().into()).collect()
}

/// A SelfSubjectReview is created, but never stored.
fn is_read(event: &Value) -> bool {
    READS.iter().any(|verb| event["verb"] == *verb) || event["objectRef"]["resource"] == "selfsubjectreviews"
}

fn events(log: &Path, pointer: &str, value: &str) -> Vec<Value> {
    let log = fs::read(log).expect("cannot read the audit log");
    (String::from_utf8_lossy(&log).lines().filter(|line| line.contains(value)))
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|event| event.pointer(pointer).is_some_and(|found| found == value))
        .collect()
}
