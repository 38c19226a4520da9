//! Whether a pod was created before or after a change of config.

use std::time::Duration;

use crate::{
    model::Pod,
    protocol::{ChangeTime, Content, Precision},
    time::Time,
};

/// How far the API server's clock can be ahead of our estimate of it.
pub const CLOCK_LAG: Duration = Duration::from_secs(2);

/// When a pod was created, compared with a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Before,
    After,
    /// The times cannot tell, and nor can the resourceVersions.
    Unclear,
    /// The times say after, but the resourceVersions point to a later write that left no time. That is reason for a
    /// finding, and never for a write.
    BeforeByVersion,
}

pub fn change_time(content: &Content, at: Time, precision: Precision, noticed: Time) -> ChangeTime {
    let Content { compares_with_pods, touched, .. } = *content;
    ChangeTime { at, precision, version: content.version(), compares_with_pods, touched, noticed }
}

/// Times decide. They are cut to the second, and only within that do resourceVersions break the tie, if those of
/// both kinds come from one etcd.
pub fn order(change: &ChangeTime, pod: &Pod) -> Order {
    let Some(created) = pod.meta.created else { return Order::Unclear };
    let by_version = match pod.created_version.zip(version_among_pods(change)) {
        Some((pod, version)) if pod.get() > version => Order::After,
        Some(_) => Order::Before,
        None if follows_last_write_of(change, pod) => Order::Before,
        None => Order::Unclear,
    };
    // The version may be that of a later write to the metadata, which has a time of its own.
    let is_untouched_since = change.touched.is_none_or(|touched| touched < created);
    let may_be_older = by_version == Order::Before && created < change.noticed && is_untouched_since;
    // A change without a time has that of our clock, which can be behind.
    let slack = if by_version == Order::Before { CLOCK_LAG } else { Duration::from_secs(1) };
    match change.precision {
        _ if created < change.at => Order::Before,
        Precision::Exact if created == change.at => by_version,
        Precision::Exact if may_be_older => Order::BeforeByVersion,
        Precision::Exact => Order::After,
        Precision::AtLatest if created > change.at.plus(slack) || by_version == Order::After => Order::After,
        Precision::AtLatest => Order::Before,
        Precision::AtEarliest if created > change.noticed || by_version == Order::After => Order::After,
        Precision::AtEarliest => Order::Unclear,
    }
}

/// Whether the pod was already just as it is now when the change was made.
pub fn follows_last_write_of(change: &ChangeTime, pod: &Pod) -> bool {
    pod.meta
        .resource_version
        .parse::<u64>()
        .ok()
        .zip(version_among_pods(change))
        .is_some_and(|(pod, version)| pod < version)
}

fn version_among_pods(change: &ChangeTime) -> Option<u64> {
    change.version.filter(|_| change.compares_with_pods)
}
