//! What the policy remembers of a workload's config.
//!
//! The labels on the workload are the durable record. But other tools rewrite labels, and a label cannot hold a change
//! that was undone before it was recorded. Losing this restarts nothing: what only it could tell is reported as unknown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{model::Labels, protocol::Content, text::Text, time::Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracking {
    /// The workload's UID.
    pub(crate) workload: Text,
    /// By the label of their record.
    pub(crate) objects: BTreeMap<Text, Tracked>,
    /// The records that the workload has had of objects which no pod could start with, and this process has never read.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unread: BTreeMap<Text, Text>,
    /// The labels that mark its outdated pods, as they should be.
    pub(crate) marks: Labels,
}

/// One ConfigMap or Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tracked {
    /// The last record that could be trusted.
    pub recorded: Text,
    /// Whether that has been on the workload.
    pub stored: bool,
    /// The object's last write when it was first read, if there was no record then.
    #[serde(default)]
    pub unrecorded_write: Option<ChangeTime>,
    /// The object as it was last read.
    pub content: Content,
    pub state: RecordState,
}

/// How an object's content stands to its record. `crate::config::observe` has the transitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum RecordState {
    /// The content is as recorded, and this process has seen no other.
    Steady,
    /// The content is not as recorded.
    Changed(ConfigChange),
    /// The recorded content has come back, but pods may have started meanwhile.
    Undone(ConfigChange),
    /// The workload's labels have taken this change in.
    Recorded(ConfigChange),
}

impl RecordState {
    pub fn change(&self) -> Option<&ConfigChange> {
        match self {
            Self::Steady => None,
            Self::Changed(change) | Self::Undone(change) | Self::Recorded(change) => Some(change),
        }
    }

    /// The change that the workload's labels have yet to take in.
    pub fn open_change(&self) -> Option<&ConfigChange> {
        match self {
            Self::Changed(change) | Self::Undone(change) => Some(change),
            Self::Steady | Self::Recorded(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ConfigChange {
    pub time: ChangeTime,
    /// The first change since the record was made, if that was seen.
    pub first_change: Option<FirstChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FirstChange {
    pub time: ChangeTime,
    /// A pod that has been ready since this time or before had started by then.
    pub started_by: Time,
}

/// When a ConfigMap or Secret changed, as closely as that can be told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChangeTime {
    pub(crate) at: Time,
    pub(crate) precision: Precision,
    /// The change had happened by this resourceVersion.
    pub(crate) version: Option<u64>,
    /// See [`Content::compares_with_pods`].
    pub(crate) compares_with_pods: bool,
    /// See [`Content::touched`].
    pub(crate) touched: Option<Time>,
    /// When this process first read the content.
    pub(crate) noticed: Time,
}

/// What a [`ChangeTime`]'s time says of the change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Precision {
    /// The API server stamped it in that second.
    Exact,
    /// It was noticed then, by a clock that can be a second behind.
    AtLatest,
    /// It is no older than that, and may have been dealt with long ago.
    AtEarliest,
}
