//! A pod's messages, with only the fields that `revkeeper_policy::model::read` reads, and their way into its structs.
//!
//! Free text is taken as bytes, because Go does not require UTF-8.

use prost::{Message, bytes::Bytes};
use revkeeper_policy::{
    model::{
        OwnerRef, Phase,
        read::{Placed, meta, pod as read},
    },
    text::Text,
    time::Time,
};

#[derive(Message)]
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

#[derive(Message)]
struct Metadata {
    #[prost(bytes = "bytes", tag = 1)]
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
    labels: Vec<Entry>,
    #[prost(message, repeated, tag = 12)]
    annotations: Vec<Entry>,
    #[prost(message, repeated, tag = 13)]
    owner_references: Vec<Owner>,
    #[prost(string, repeated, tag = 14)]
    finalizers: Vec<String>,
    #[prost(message, repeated, tag = 17)]
    managed_fields: Vec<Manager>,
}

#[derive(Message)]
struct Manager {
    #[prost(message, tag = 4)]
    time: Option<Timestamp>,
    #[prost(bytes = "bytes", tag = 8)]
    subresource: Bytes,
}

#[derive(Message)]
struct Owner {
    #[prost(bytes = "bytes", tag = 1)]
    kind: Bytes,
    #[prost(bytes = "bytes", tag = 3)]
    name: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    uid: Bytes,
    #[prost(bytes = "bytes", tag = 5)]
    api_version: Bytes,
    #[prost(bool, optional, tag = 6)]
    controller: Option<bool>,
    #[prost(bool, optional, tag = 7)]
    block_owner_deletion: Option<bool>,
}

#[derive(Message)]
struct Spec {
    #[prost(bytes = "bytes", tag = 10)]
    node_name: Bytes,
    #[prost(bytes = "bytes", tag = 19)]
    scheduler_name: Bytes,
    #[prost(message, repeated, tag = 20)]
    init_containers: Vec<Named>,
    #[prost(message, repeated, tag = 38)]
    scheduling_gates: Vec<Named>,
}

/// A container or a scheduling gate.
#[derive(Message)]
struct Named {
    #[prost(bytes = "bytes", tag = 1)]
    name: Bytes,
    #[prost(bytes = "bytes", tag = 24)]
    restart_policy: Bytes,
}

#[derive(Message)]
struct Status {
    #[prost(bytes = "bytes", tag = 1)]
    phase: Bytes,
    #[prost(message, repeated, tag = 2)]
    conditions: Vec<Condition>,
    #[prost(bytes = "bytes", tag = 3)]
    message: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    reason: Bytes,
    #[prost(message, tag = 7)]
    start_time: Option<Timestamp>,
    #[prost(message, repeated, tag = 8)]
    container_statuses: Vec<Container>,
    #[prost(message, repeated, tag = 10)]
    init_container_statuses: Vec<Container>,
}

#[derive(Message)]
struct Condition {
    #[prost(bytes = "bytes", tag = 1)]
    r#type: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    status: Bytes,
    #[prost(message, tag = 4)]
    last_transition_time: Option<Timestamp>,
    #[prost(bytes = "bytes", tag = 5)]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 6)]
    message: Bytes,
}

#[derive(Message)]
struct Container {
    #[prost(bytes = "bytes", tag = 1)]
    name: Bytes,
    #[prost(message, tag = 2)]
    state: Option<States>,
    #[prost(message, tag = 3)]
    last_state: Option<States>,
    #[prost(bool, optional, tag = 4)]
    ready: Option<bool>,
    #[prost(uint32, optional, tag = 5)]
    restart_count: Option<u32>,
    #[prost(bool, optional, tag = 9)]
    started: Option<bool>,
}

#[derive(Message)]
struct States {
    #[prost(message, tag = 1)]
    waiting: Option<Waiting>,
    #[prost(message, tag = 2)]
    running: Option<Running>,
    #[prost(message, tag = 3)]
    terminated: Option<Terminated>,
}

#[derive(Message)]
struct Waiting {
    #[prost(bytes = "bytes", tag = 1)]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 2)]
    message: Bytes,
}

#[derive(Message)]
struct Running {
    #[prost(message, tag = 1)]
    started_at: Option<Timestamp>,
}

#[derive(Message)]
struct Terminated {
    #[prost(int32, tag = 1)]
    exit_code: i32,
    #[prost(bytes = "bytes", tag = 3)]
    reason: Bytes,
    #[prost(bytes = "bytes", tag = 4)]
    message: Bytes,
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

impl From<Pod> for Placed {
    fn from(Pod { metadata, spec, status }: Pod) -> Self {
        let mut metadata = meta::Metadata::from(metadata.unwrap_or_default());
        let namespace = metadata.namespace.take().unwrap_or_default();
        Self {
            namespace,
            object: read::pod(metadata, spec.unwrap_or_default().into(), status.unwrap_or_default().into()),
        }
    }
}

impl From<Metadata> for meta::Metadata {
    fn from(from: Metadata) -> Self {
        let pair = |entry: &Entry| (text(&entry.key), text(&entry.value));
        let annotations = from.annotations.iter().filter(|entry| str::from_utf8(&entry.key).is_ok_and(meta::is_read));
        Self {
            name: given(&from.name),
            namespace: Some(from.namespace.into()),
            uid: Some(from.uid.into()),
            resource_version: Some(from.resource_version.into()),
            generation: None,
            creation_timestamp: time(from.creation_timestamp),
            deletion_timestamp: time(from.deletion_timestamp),
            labels: from.labels.iter().map(pair).collect(),
            annotations: Some(meta::Annotations(annotations.map(pair).collect())),
            owner_references: each(from.owner_references),
            finalizers: each(from.finalizers),
            managed_fields: each(from.managed_fields),
        }
    }
}

impl From<Manager> for meta::Manager {
    fn from(from: Manager) -> Self {
        Self::of_subresource(given(&from.subresource), time(from.time))
    }
}

impl From<Owner> for OwnerRef {
    fn from(from: Owner) -> Self {
        Self {
            api_version: text(&from.api_version),
            kind: text(&from.kind),
            name: text(&from.name),
            uid: text(&from.uid),
            controller: from.controller,
            block_owner_deletion: from.block_owner_deletion,
        }
    }
}

impl From<Spec> for read::Spec {
    fn from(from: Spec) -> Self {
        Self {
            node_name: given(&from.node_name),
            scheduler_name: given(&from.scheduler_name),
            init_containers: each(from.init_containers),
            scheduling_gates: each(from.scheduling_gates),
        }
    }
}

impl From<Named> for read::Named {
    fn from(from: Named) -> Self {
        Self { name: given(&from.name), restart_policy: given(&from.restart_policy) }
    }
}

impl From<Status> for read::Status {
    fn from(from: Status) -> Self {
        Self {
            phase: Some(Phase::named(&String::from_utf8_lossy(&from.phase))),
            reason: given(&from.reason),
            message: given(&from.message),
            start_time: time(from.start_time),
            conditions: each(from.conditions),
            init_container_statuses: each(from.init_container_statuses),
            container_statuses: each(from.container_statuses),
        }
    }
}

impl From<Condition> for meta::Condition {
    fn from(from: Condition) -> Self {
        Self {
            r#type: given(&from.r#type).unwrap_or_default(),
            status: given(&from.status).unwrap_or_default(),
            reason: given(&from.reason),
            message: given(&from.message),
            last_transition_time: time(from.last_transition_time),
            last_update_time: None,
        }
    }
}

impl From<Container> for read::Container {
    fn from(from: Container) -> Self {
        Self {
            name: given(&from.name),
            state: from.state.map(Into::into),
            last_state: from.last_state.map(Into::into),
            ready: from.ready,
            started: from.started,
            restart_count: from.restart_count,
        }
    }
}

impl From<States> for read::States {
    fn from(States { waiting, running, terminated }: States) -> Self {
        Self {
            waiting: waiting.map(|it| read::Waiting { reason: given(&it.reason), message: given(&it.message) }),
            running: running.map(|it| read::Run { started_at: time(it.started_at), ..read::Run::default() }),
            terminated: terminated.map(|it| read::Run {
                started_at: time(it.started_at),
                finished_at: time(it.finished_at),
                exit_code: Some(it.exit_code.into()),
                reason: given(&it.reason),
                message: given(&it.message),
            }),
        }
    }
}

fn each<T, U: From<T>>(items: Vec<T>) -> Option<Vec<U>> {
    Some(items.into_iter().map(U::from).collect())
}

fn time(timestamp: Option<Timestamp>) -> Option<Time> {
    timestamp?.seconds.map(Time::from_unix)
}

fn text(bytes: &Bytes) -> Text {
    String::from_utf8_lossy(bytes).into()
}

/// Protobuf has an empty string where JSON has no field.
fn given<T: for<'a> From<&'a str>>(bytes: &Bytes) -> Option<T> {
    if bytes.is_empty() { None } else { Some(T::from(&String::from_utf8_lossy(bytes))) }
}
