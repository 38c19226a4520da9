//! When an object was written to, by its managed fields.

use revkeeper_policy::time::Time;
use serde::{Deserialize, de::IgnoredAny};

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

/// The last write by a manager of its data. A restored object brings the times of the one that was backed up.
pub fn data_written(managers: &[Manager], created: Option<Time>) -> Option<Time> {
    let has_data = |fields: &Fields| fields.data.or(fields.binary_data).or(fields.string_data).is_some();
    let of_data = managers.iter().filter(|manager| manager.fields.as_ref().is_some_and(has_data));
    let written = of_data.filter_map(|manager| manager.time).max()?;
    Some(written).max(created)
}

/// The last write by any manager.
pub fn touched(managers: &[Manager]) -> Option<Time> {
    managers.iter().filter_map(|manager| manager.time).max()
}
