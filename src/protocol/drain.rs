//! What a command asks about one node, and what it is told.

use serde::{Deserialize, Serialize};

use crate::{model::is_default, text::Text, time::Time};

/// A request to replace the pods on a node. It holds only while the snapshot shows that node as cordoned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeRequest {
    pub node: Text,
    /// All the pods that were on it are older than this.
    pub since: Time,
}

/// What a drain of the node would do to one family.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub outcome: DrainOutcome,
    /// The names of its live pods on the node.
    pub pods: Vec<Text>,
    pub cause: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fix: Option<String>,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DrainOutcome {
    /// A budget refuses the eviction, however long the drain waits.
    Held,
    /// Nothing would make the pod again.
    Lost,
    /// None of the workload's pods would serve for a while.
    Down,
    /// A budget refuses it for now.
    Waits,
    Unknown,
    Evicted,
    /// A drain leaves it where it is.
    Stays,
}

impl DrainOutcome {
    pub fn title(self) -> &'static str {
        match self {
            Self::Held => "blocks the drain",
            Self::Lost => "is lost",
            Self::Down => "goes down",
            Self::Waits => "delays the drain",
            Self::Unknown => "unknown",
            Self::Evicted => "is evicted",
            Self::Stays => "stays",
        }
    }

    pub fn is_problem(self) -> bool {
        self < Self::Evicted
    }
}
