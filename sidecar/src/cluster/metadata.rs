//! The metadata of objects that the policy never sees. Annotations are left unread: on a Secret they can hold its data.

use revkeeper_policy::{text::Text, time::Time};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub namespace: Text,
    pub name: Text,
    pub uid: Text,
    pub resource_version: Text,
    pub creation_timestamp: Option<Time>,
    /// As they came, so that those which are written back lose nothing.
    pub owner_references: Vec<Value>,
    pub managed_fields: Vec<Manager>,
}

#[derive(Clone, Deserialize)]
pub struct Manager {
    time: Option<Time>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

#[derive(Clone, Deserialize)]
struct Fields {
    #[serde(rename = "f:data")]
    data: Option<IgnoredAny>,
    #[serde(rename = "f:binaryData")]
    binary_data: Option<IgnoredAny>,
    /// Server-side apply records a Secret's data under the name that the manifest used.
    #[serde(rename = "f:stringData")]
    string_data: Option<IgnoredAny>,
}

/// Any object, read for its metadata alone.
#[derive(Deserialize)]
pub struct Partial {
    pub metadata: Metadata,
}

impl Metadata {
    /// An object's metadata, and its resourceVersion.
    pub fn versioned(json: &[u8]) -> serde_json::Result<(Self, String)> {
        let Partial { metadata } = serde_json::from_slice(json)?;
        let version = metadata.resource_version.to_string();
        Ok((metadata, version))
    }

    /// The last write by a manager of its data. A restored object brings the times of the one that was backed up.
    pub fn data_written(&self) -> Option<Time> {
        let has_data = |fields: &Fields| fields.data.or(fields.binary_data).or(fields.string_data).is_some();
        let managers = self.managed_fields.iter().filter(|manager| manager.fields.as_ref().is_some_and(has_data));
        let written = managers.filter_map(|manager| manager.time).max()?;
        Some(written).max(self.creation_timestamp)
    }

    /// The last write by any manager.
    pub fn touched(&self) -> Option<Time> {
        self.managed_fields.iter().filter_map(|manager| manager.time).max()
    }
}
