//! What the policy remembers of a family. Each plan has it, and the caller sends it back in the next snapshot.
//!
//! It is never stored. Losing it delays a write or turns it into a finding, and does nothing worse.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{model::is_default, protocol::Tracking, text::Text, time::Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    #[serde(skip_serializing_if = "is_default")]
    pub timers: BTreeSet<Timer>,
    #[serde(skip_serializing_if = "is_default")]
    pub config: Option<Tracking>,
}

/// When a state was first observed that no object has a time for, such as being orphaned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timer {
    pub rule: Text,
    /// The UID of the object that is in the state.
    pub object: Text,
    /// The timer starts again whenever this changes. It may be empty.
    pub detail: Text,
    pub since: Time,
    /// Whether it only delays something. The other timers are evidence of when something happened.
    pub is_wait: bool,
}

impl Memory {
    /// `None` if no such timer is running.
    pub fn timer_start(&self, rule: &str, object: &str, detail: &str) -> Option<Time> {
        let (rule, object, detail) = (rule.into(), object.into(), detail.into());
        let earliest = Timer { rule, object, detail, since: Time::LONG_AGO, is_wait: false };
        let next = self.timers.range(&earliest..).next()?;
        let is_same = next.rule == earliest.rule && next.object == earliest.object && next.detail == earliest.detail;
        is_same.then_some(next.since)
    }
}
