//! What the caller has found out besides the family's own objects. Most of it answers the last plan's queries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Cordon, OwnerRef, Pod, is_default},
    protocol::{Action, ConfigState, Consumer, Found, Grant, Matches, Pattern, Peers},
    text::Text,
    time::Time,
};

/// How far [`Facts::zones`] looks ahead. It is over two weeks, since a change of the clocks can skip a weekly window.
pub const DAYS_AHEAD: i64 = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Facts {
    /// For [`Query::Config`](super::Query::Config), by [`Use::id`](crate::model::Use::id).
    #[serde(skip_serializing_if = "is_default")]
    pub config: BTreeMap<Text, ConfigState>,
    /// For [`Query::Pattern`](super::Query::Pattern).
    #[serde(skip_serializing_if = "is_default")]
    pub matches: Vec<(Pattern, Matches)>,
    /// For [`Query::Lookup`](super::Query::Lookup). A dump gives what it has without being asked.
    #[serde(skip_serializing_if = "is_default")]
    pub found: Found,
    /// For [`Query::Turn`](super::Query::Turn). Without it, `maxWorkloads` holds nothing back.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<Grant>,
    /// For [`Query::Peers`](super::Query::Peers). Without it, the canary goes by the workload's labels.
    #[serde(skip_serializing_if = "is_default")]
    pub peers: Option<Peers>,
    /// Those of the snapshot's missing owners that a live read showed absent, or with another UID.
    #[serde(skip_serializing_if = "is_default")]
    pub absent: Vec<OwnerRef>,
    /// By UID, the namespace of each missing owner that exists in another.
    #[serde(skip_serializing_if = "is_default")]
    pub elsewhere: BTreeMap<Text, Text>,
    /// The writes to its pods that the API server has lately refused.
    #[serde(skip_serializing_if = "is_default")]
    pub refusals: Vec<Refusal>,
    /// By name: the cordoned nodes of its live pods, and `None` for a moved pod's node that is known not to be cordoned.
    #[serde(skip_serializing_if = "is_default")]
    pub cordons: BTreeMap<Text, Option<Cordon>>,
    /// By name, the time zones that the settings have. The policy has no zone database.
    #[serde(skip_serializing_if = "is_default")]
    pub zones: BTreeMap<Text, Vec<Offset>>,
}

impl Facts {
    /// That of the pod's node.
    pub fn cordon_under(&self, pod: &Pod) -> Option<&Cordon> {
        self.cordons.get(pod.node.as_ref()?)?.as_ref()
    }

    /// False also if that is not known.
    pub fn is_on_uncordoned_node(&self, pod: &Pod) -> bool {
        pod.node.as_ref().and_then(|node| self.cordons.get(node)) == Some(&None)
    }

    /// `None` unless all the other consumers of its config have been heard.
    pub fn known_peers(&self) -> Option<&[Consumer]> {
        match &self.peers {
            Some(Peers::Known(peers)) => Some(peers),
            Some(Peers::Pending) | None => None,
        }
    }
}

/// A write that a disruption budget, a missing permission or an admission check has refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub uid: Text,
    pub action: Action,
    pub why: String,
    pub since: Time,
}

/// From `since` until the next, a zone's clocks are this many seconds ahead of UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offset {
    pub since: Time,
    pub seconds: i32,
}

impl Offset {
    pub(crate) const NONE: Self = Self { since: Time::EPOCH, seconds: 0 };
}
