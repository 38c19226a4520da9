//! What the policy asks and is told about ConfigMaps and Secrets: digests, never values.

use serde::{Deserialize, Serialize};

use crate::{
    model::{ConfigKind, Use, is_default},
    text::Text,
    time::Time,
};

/// How many ConfigMaps and Secrets one workload can follow. Each takes a label, and a read before every patch.
pub const MOST_FOLLOWED: usize = 250;
/// How many of Reloader's regular expressions one workload can have. Each is compiled, and tried on every new name.
pub const MOST_PATTERNS: usize = 32;

/// The policy's request to be told about an object in the next snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    #[serde(rename = "use")]
    pub of: Use,
    /// Its digest, now and whenever it changes. Otherwise only whether it exists.
    pub content: bool,
}

/// The policy's request for the names of the objects that one of Reloader's regular expressions matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub kind: ConfigKind,
    pub text: Text,
}

/// The answer to a [`Pattern`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Matches {
    /// Those that exist, and those that the workload refers to.
    Names(Vec<Text>),
    /// Why it cannot be followed.
    Refused(String),
    /// Its watch is still starting.
    Pending,
}

/// The answer to a [`Read`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ConfigState {
    Present(Content),
    /// Its content was not asked for, or cannot be told. With the time at which its data was last written to, if known.
    Exists(Option<Time>),
    /// With the content of an object that has no keys, which is how pods see a missing optional one.
    Missing(Option<Content>),
    Forbidden(String),
    Unreadable(String),
    /// Its watch is still starting.
    Pending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    /// Names the version of the digest and the key it was made with. Digests of different schemes say nothing.
    pub scheme: Text,
    /// Of the keys that are consumed.
    pub digest: Text,
    /// How many of those there are.
    pub keys: usize,
    /// What the workload's label reads under this scheme, if it holds a record that was made without a key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub migrated: Option<Text>,
    /// Required keys that it does not have.
    pub lacking: Vec<Text>,
    /// When its data was last written to, if its managed fields say.
    pub written: Option<Time>,
    pub resource_version: Text,
    /// When anything in it was last written to, its metadata included, if its managed fields say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub touched: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: Option<Time>,
    /// The latest resourceVersions that a watch has shown for it, oldest first. That of its deletion counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub watched: Vec<u64>,
    /// Whether its resourceVersions are known to come from the same counter as those of pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub compares_with_pods: bool,
    /// Whether it has [`crate::model::reloader::IGNORE`], and whether it has [`crate::model::reloader::MATCH`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub matches: bool,
}

impl Content {
    /// The resourceVersion of the write that left it as it is.
    pub fn version(&self) -> Option<u64> {
        self.resource_version.parse().ok().or(self.watched.last().copied())
    }
}

impl ConfigState {
    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::Present(content) => Some(content),
            Self::Missing(content) => content.as_ref(),
            _ => None,
        }
    }

    /// When its data was last written to, if it exists and its managed fields say.
    pub fn written(&self) -> Option<Time> {
        match self {
            Self::Present(content) => content.written,
            Self::Exists(written) => *written,
            _ => None,
        }
    }

    /// Why a new pod could not start, if this shows that it could not.
    pub fn shortfall(&self, of: &Use) -> Option<String> {
        match self {
            Self::Missing(_) if of.required => Some(format!("{of} is required and missing")),
            Self::Present(content) => content.lacking.first().map(|key| format!("{of} lacks required key {key}")),
            _ => None,
        }
    }
}
