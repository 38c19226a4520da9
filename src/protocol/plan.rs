//! What the policy answers to a snapshot.

use serde::{Deserialize, Serialize};

use crate::{
    model::is_default,
    protocol::{Consumer, Directive, Forecast, Lookup, Memory, Pattern, Progress, Query, Read, Status, Target, Turn},
    text::Text,
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub schema: u32,
    pub directives: Vec<Directive>,
    /// What stays although a rule looked at it, or because the evidence is unclear.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: Vec<Kept>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub queries: Vec<Query>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Memory,
    /// When the answer changes even if no object does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub look_again: Option<Time>,
    /// Only if the snapshot asks for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<Status>,
    /// Only if the snapshot asks for it, and the family has a live pod on that node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forecast: Option<Forecast>,
    /// How far the snapshot's request for a node has got or, without one, the restart that the workload's label asks for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restart: Option<Progress>,
    /// Since when a restart that is due, on request or for a change of config, has not advanced.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked_since: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// `None` when its standing is unknown, so that no rule looks at it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<Text>,
    pub reason: String,
    pub target: Target,
}

impl Plan {
    /// The directives whose write is to be made now.
    pub fn due(&self) -> impl Iterator<Item = &Directive> {
        self.directives.iter().filter(|directive| directive.write().is_some())
    }

    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.queries.iter().filter_map(|query| if let Query::Config(read) = query { Some(read) } else { None })
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.queries.iter().filter_map(|query| if let Query::Pattern(pattern) = query { Some(pattern) } else { None })
    }

    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.queries.iter().filter_map(|query| if let Query::Lookup(lookup) = query { Some(lookup) } else { None })
    }

    pub fn consumers(&self) -> impl Iterator<Item = &Consumer> {
        self.queries.iter().filter_map(|query| if let Query::Peers(consumer) = query { Some(consumer) } else { None })
    }

    pub fn turn(&self) -> Option<&Turn> {
        self.queries.iter().find_map(|query| if let Query::Turn(turn) = query { Some(turn) } else { None })
    }
}
