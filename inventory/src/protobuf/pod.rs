//! A pod's messages, with only the fields that `revkeeper_policy::wire` reads.
//!
//! They serialize as the API server's JSON and are read from that, so there is one account of what a pod means. A field
//! that `wire` gains has to be added here too. Free text is taken as bytes, because Go does not require UTF-8.

use prost::{Message, bytes::Bytes};
use revkeeper_policy::{model::DRAINING_ANNOTATION, time::Time};
use serde::{Serialize, Serializer};

#[derive(Message, Serialize)]
pub struct Pod {
    #[prost(message, tag = 1)]
    metadata: Option<Metadata>,
    #[prost(message, tag = 2)]
    spec: Option<Spec>,
    #[prost(message, tag = 3)]
    status: Option<Status>,
}

/// What is tried when the whole pod cannot be decoded.
#[derive(Message)]
pub struct Head {
    #[prost(message, tag = 1)]
    metadata: Option<Metadata>,
}

impl From<Head> for Pod {
    fn from(Head { metadata }: Head) -> Self {
        Self { metadata, spec: None, status: None }
    }
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    name: Bytes,
    #[prost(string, tag = 3)]
    namespace: String,
    #[prost(string, tag = 5)]
    uid: String,
    #[prost(string, tag = 6)]
    resource_version: String,
    #[prost(message, tag = 8)]
    creation_timestamp: Option<Timestamp>,
    #[prost(message, tag = 9)]
    deletion_timestamp: Option<Timestamp>,
    #[prost(message, repeated, tag = 11)]
    #[serde(serialize_with = "labels")]
    labels: Vec<Entry>,
    #[prost(message, repeated, tag = 12)]
    #[serde(serialize_with = "annotations")]
    annotations: Vec<Entry>,
    #[prost(message, repeated, tag = 13)]
    owner_references: Vec<Owner>,
    #[prost(string, repeated, tag = 14)]
    finalizers: Vec<String>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Owner {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "text")]
    kind: Bytes,
    #[prost(bytes = "bytes", tag = 3)]
    #[serde(serialize_with = "text")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    #[serde(serialize_with = "text")]
    uid: Bytes,
    #[prost(bytes = "bytes", tag = 5)]
    #[serde(serialize_with = "text")]
    api_version: Bytes,
    #[prost(bool, optional, tag = 6)]
    controller: Option<bool>,
    #[prost(bool, optional, tag = 7)]
    block_owner_deletion: Option<bool>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[prost(bytes = "bytes", tag = 10)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    node_name: Bytes,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    phase: Bytes,
    #[prost(message, repeated, tag = 2)]
    conditions: Vec<Condition>,
    #[prost(bytes = "bytes", tag = 3)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    message: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    reason: Bytes,
    #[prost(message, tag = 7)]
    start_time: Option<Timestamp>,
    #[prost(message, repeated, tag = 8)]
    container_statuses: Vec<Container>,
    #[prost(message, repeated, tag = 10)]
    init_container_statuses: Vec<Container>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "text")]
    r#type: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    #[serde(serialize_with = "text")]
    status: Bytes,
    #[prost(message, tag = 4)]
    last_transition_time: Option<Timestamp>,
    #[prost(bytes = "bytes", tag = 5)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 6)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    message: Bytes,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Container {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    name: Bytes,
    #[prost(message, tag = 2)]
    state: Option<States>,
    #[prost(message, tag = 3)]
    last_state: Option<States>,
}

#[derive(Message, Serialize)]
struct States {
    #[prost(message, tag = 1)]
    waiting: Option<Waiting>,
    #[prost(message, tag = 2)]
    running: Option<Running>,
    #[prost(message, tag = 3)]
    terminated: Option<Terminated>,
}

#[derive(Message, Serialize)]
struct Waiting {
    #[prost(bytes = "bytes", tag = 1)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    message: Bytes,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Running {
    #[prost(message, tag = 1)]
    started_at: Option<Timestamp>,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
struct Terminated {
    #[prost(int32, tag = 1)]
    exit_code: i32,
    #[prost(bytes = "bytes", tag = 3)]
    #[serde(serialize_with = "text", skip_serializing_if = "Bytes::is_empty")]
    reason: Bytes,
    #[prost(message, tag = 5)]
    started_at: Option<Timestamp>,
    #[prost(message, tag = 6)]
    finished_at: Option<Timestamp>,
}

#[derive(Message)]
struct Entry {
    #[prost(bytes = "bytes", tag = 1)]
    key: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    value: Bytes,
}

/// A time that was never set is an empty message.
#[derive(Message)]
struct Timestamp {
    #[prost(int64, optional, tag = 1)]
    seconds: Option<i64>,
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.seconds.map(Time::from_unix).serialize(serializer)
    }
}

fn text<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

fn labels<'a, S: Serializer>(entries: impl IntoIterator<Item = &'a Entry>, serializer: S) -> Result<S::Ok, S::Error> {
    let pair = |entry: &'a Entry| (String::from_utf8_lossy(&entry.key), String::from_utf8_lossy(&entry.value));
    serializer.collect_map(entries.into_iter().map(pair))
}

fn annotations<S: Serializer>(entries: &[Entry], serializer: S) -> Result<S::Ok, S::Error> {
    labels(entries.iter().filter(|entry| entry.key == DRAINING_ANNOTATION), serializer)
}
