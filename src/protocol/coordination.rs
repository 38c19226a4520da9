//! What the restarts of different workloads have to know of each other. The policy sees one workload at a time, so the
//! caller passes this on.

use serde::{Deserialize, Serialize};

use crate::{
    model::{ConfigKind, is_default},
    text::Text,
    time::Time,
};

/// A workload's claim to be among those that restart at once. It lasts until a plan no longer has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// Names the workloads that share the limit.
    pub pool: Text,
    pub limit: usize,
    /// Whether its objects show that it has begun, so that it comes before those that have not.
    pub is_under_way: bool,
}

/// The answer to a [`Turn`]. Only a caller that makes the family's writes gives one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Grant {
    /// The workload has claimed no turn, or others are ahead of it.
    NotGranted,
    Granted(Turn),
    /// Nobody will go on with the restart, so a surge that cannot be finished now is to be undone.
    Withdrawn,
}

/// The answer to a [`Consumer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Peers {
    /// Some workloads have not been planned yet.
    Pending,
    /// What the other consumers of the same objects have last said.
    Known(Vec<Consumer>),
}

/// How one workload is getting on with a change of one ConfigMap or Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Consumer {
    /// As kubectl takes it: `deployment/web`.
    pub workload: Text,
    pub kind: ConfigKind,
    pub name: Text,
    /// The keys that it consumes. `None` is all of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keys: Option<Vec<Text>>,
    pub changed: Time,
    pub trial: Trial,
    /// Until when it gathers further changes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gathers: Option<Time>,
    /// Whether what the others say bears on it. It does not once one of them has proven the change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub heeds_peers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Trial {
    /// It is free to try the change.
    Able(Risk),
    /// It cannot for reasons of its own, such as a pause, a window, a budget or a full cluster.
    Unable,
    /// A pod with the change is on its way, or has yet to be proven.
    Running,
    Proven,
    /// It tried the change as a canary, and its replacement has failed.
    Failed,
}

/// What a bad change would cost a workload. The earlier variant goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Risk {
    /// Nothing: its old pod serves on.
    Surge,
    /// One of several pods.
    Evict,
    /// No more than those, but it has asked for a rollout, which a canary does without.
    InPlaceOfRollout,
    /// One pod more than it is short of already.
    Unhealthy,
    /// Any number of pods, since a rollout goes by Ready alone.
    Rollout,
    Downtime,
}
