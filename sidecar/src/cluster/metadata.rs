//! The metadata of objects that the policy never sees. Annotations are left unread: on a Secret they can hold its data.

use revkeeper_inventory::managers::{self, Manager};
use revkeeper_policy::{text::Text, time::Time};
use serde::Deserialize;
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

    pub fn data_written(&self) -> Option<Time> {
        managers::data_written(&self.managed_fields, self.creation_timestamp)
    }

    pub fn touched(&self) -> Option<Time> {
        managers::touched(&self.managed_fields)
    }
}
