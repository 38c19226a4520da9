//! What is known of a workload's config between two plans, and how a pod's start is placed beside a change.
//!
//! The labels on the workload are the durable record, but other tools rewrite labels, and a label cannot hold a change
//! that was undone before it was recorded. So each plan also returns a [`Tracking`], which the sidecar keeps in memory
//! and sends back. Losing it restarts nothing: what it alone could have told is then reported as unknown.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    config::Content,
    model::{Pod, Text, is_default},
    restart::Stage,
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracking {
    /// The workload's UID.
    pub(crate) workload: Text,
    /// By the label of their record.
    pub(crate) objects: BTreeMap<Text, Tracked>,
    pub(crate) marks: Marks,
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
    pub unrecorded_write: Option<Moment>,
    /// The object as it was last read.
    pub content: Content,
    pub state: Record,
}

/// How an object's content stands to its record. `rules::config_change::observe` has the transitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Record {
    /// The content is as recorded, and this process has seen no other.
    Steady,
    /// The content is not as recorded.
    Changed(Change),
    /// The recorded content has come back, but pods may have started meanwhile.
    Undone(Change),
    /// The workload's labels have taken this change in.
    Recorded(Change),
}

impl Record {
    pub fn change(&self) -> Option<&Change> {
        match self {
            Self::Steady => None,
            Self::Changed(change) | Self::Undone(change) | Self::Recorded(change) => Some(change),
        }
    }

    /// The change that the workload's labels have yet to take in.
    pub fn open_change(&self) -> Option<&Change> {
        match self {
            Self::Changed(change) | Self::Undone(change) => Some(change),
            Self::Steady | Self::Recorded(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub moment: Moment,
    /// The first change since the record was made, if that was seen.
    pub departure: Option<Departure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Departure {
    pub moment: Moment,
    /// A pod that has been ready since this time or before had started by then.
    pub started_by: Time,
}

/// Which pods do not, or may not, have the recorded content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Marks {
    pub outdated_before: Option<Time>,
    pub unknown_before: Option<Time>,
    /// By UID, those that the two cutoffs do not single out.
    pub pods: BTreeMap<Text, Mark>,
    /// By ID, the objects that the latest restart is for, and when each changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed: BTreeMap<Text, Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stage: Stage,
}

/// The later variant outranks the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mark {
    Unknown,
    Outdated,
}

/// When a ConfigMap or Secret changed, as closely as that can be told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(crate) at: Time,
    pub(crate) bound: Bound,
    /// The change had happened by this resourceVersion.
    pub(crate) version: Option<u64>,
    /// See [`Content::touched`].
    pub(crate) touched: Option<Time>,
    /// When this process first read the content.
    pub(crate) noticed: Time,
}

/// What a [`Moment`]'s time says of the change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Bound {
    /// The API server stamped it in that second.
    Exact,
    /// It was noticed then, by a clock that can be a second behind.
    Latest,
    /// It is no older than that, and may have been dealt with long ago.
    Earliest,
}

/// When a pod was created, beside a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Before,
    After,
    /// The times cannot tell, and nor can the resourceVersions.
    Unclear,
    /// The times say after, but the resourceVersions point to a later write that left no time. That is reason for a
    /// finding, and never for a write.
    BeforeByVersion,
}

impl Moment {
    pub(crate) fn new(content: &Content, at: Time, bound: Bound, noticed: Time) -> Self {
        Self { at, bound, version: content.version(), touched: content.touched, noticed }
    }

    /// Times decide. They are cut to the second, and only within that do resourceVersions break the tie: those of two
    /// kinds need not come from one etcd.
    pub(crate) fn order(&self, pod: &Pod) -> Order {
        let Some(created) = pod.meta.created else { return Order::Unclear };
        let by_version = match pod.created_version.zip(self.version) {
            Some((pod, change)) if pod.get() > change => Order::After,
            Some(_) => Order::Before,
            None if self.follows_last_write_of(pod) => Order::Before,
            None => Order::Unclear,
        };
        // The version may be that of a later write to the metadata, which has a time of its own.
        let may_be_older = by_version == Order::Before && created < self.noticed && self.touched < Some(created);
        match self.bound {
            _ if created < self.at => Order::Before,
            Bound::Exact if created == self.at => by_version,
            Bound::Exact if may_be_older => Order::BeforeByVersion,
            Bound::Exact => Order::After,
            Bound::Latest if created > self.at.plus(Duration::from_secs(1)) || by_version == Order::After => {
                Order::After
            }
            Bound::Latest => Order::Before,
            Bound::Earliest if created > self.noticed || by_version == Order::After => Order::After,
            Bound::Earliest => Order::Unclear,
        }
    }

    /// Whether the pod was already just as it is now.
    pub(crate) fn follows_last_write_of(&self, pod: &Pod) -> bool {
        pod.meta.resource_version.parse::<u64>().ok().zip(self.version).is_some_and(|(pod, change)| pod < change)
    }
}
