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
    pub record: Text,
    /// Whether that has been on the workload.
    pub stored: bool,
    /// The object's last write when it was first read, if there was no record then.
    #[serde(default)]
    pub unrecorded_write: Option<Moment>,
    /// The object as it was last read.
    pub content: Content,
    /// How it came to have that content.
    pub change: Option<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub moment: Moment,
    /// The first change since the record was made, if that was seen.
    pub departure: Option<Departure>,
    /// Whether the workload's labels have taken it in.
    pub recorded: bool,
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
    /// When a restart was last held back, and when one last began. It waits while the first is the later.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: Option<Held>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub began: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Held {
    pub since: Time,
    /// `None` if it waits for no time.
    pub until: Option<Time>,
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
pub struct Moment {
    pub(crate) at: Time,
    pub(crate) bound: Bound,
    /// The change had happened by this resourceVersion.
    pub(crate) version: Option<u64>,
    /// See [`Content::touched`].
    pub(crate) touched: Option<Time>,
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
pub enum Order {
    Before,
    After,
    Unclear,
}

impl Moment {
    pub(crate) fn new(content: &Content, at: Time, bound: Bound) -> Self {
        Self { at, bound, version: content.version(), touched: content.touched }
    }

    /// The last write to the object's data, going by the object alone.
    pub fn of_last_write(content: &Content) -> Self {
        Self::new(content, content.written.or(content.created).unwrap_or_default(), Bound::Exact)
    }

    /// Times are cut to the second, and removing a key leaves none. So resourceVersions are asked first: those of pods
    /// and config come from one etcd, and order any two writes.
    pub fn order(&self, pod: &Pod) -> Order {
        let Some(created) = pod.meta.created else { return Order::Unclear };
        if pod.created_version.zip(self.version).is_some_and(|(pod, change)| pod.get() > change) {
            return Order::After;
        }
        let existed = self.version.is_some() && (pod.created_version.is_some() || self.follows_last_write_of(pod));
        match self.bound {
            Bound::Exact if created > self.at => {
                // The version may be that of a later write to the metadata, which has a time of its own. Failing
                // that, it shows a write to the data that left no time.
                let is_explained = self.touched >= Some(created);
                if existed && !is_explained { Order::Before } else { Order::After }
            }
            _ if existed || created < self.at => Order::Before,
            Bound::Latest if created <= self.at.plus(Duration::from_secs(1)) => Order::Before,
            Bound::Latest => Order::After,
            Bound::Exact | Bound::Earliest => Order::Unclear,
        }
    }

    /// Whether the pod was already just as it is now.
    pub(crate) fn follows_last_write_of(&self, pod: &Pod) -> bool {
        pod.meta.resource_version.parse::<u64>().ok().zip(self.version).is_some_and(|(pod, change)| pod < change)
    }
}
