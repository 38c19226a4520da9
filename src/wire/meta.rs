//! Metadata and conditions, which several kinds share.

use serde::Deserialize;

use crate::{
    model::{KEEP_LABEL, Labels, Meta, OwnerRef, Text},
    text::clip,
    time::Time,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "metadata")]
pub struct Metadata {
    name: Option<Text>,
    pub namespace: Option<Text>,
    uid: Option<Text>,
    resource_version: Option<Text>,
    pub generation: Option<i64>,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: Labels,
    pub annotations: Option<Annotations>,
    owner_references: Option<Vec<OwnerRef>>,
    finalizers: Option<Vec<Text>>,
}

/// Only these are read. Others can be large, or hold a Secret's data.
#[derive(Default, Deserialize)]
#[serde(expecting = "annotations")]
pub struct Annotations {
    #[serde(rename = "deployment.kubernetes.io/revision")]
    revision: Option<String>,
    #[serde(rename = "revkeeper/draining")]
    pub draining: Option<Text>,
}

impl Metadata {
    pub fn revision(&self) -> Option<u64> {
        self.annotations.as_ref()?.revision.as_ref()?.parse().ok()
    }

    pub fn slim(self) -> Meta {
        Meta {
            name: self.name.unwrap_or_default(),
            uid: self.uid.unwrap_or_default(),
            resource_version: self.resource_version.unwrap_or_default(),
            created: self.creation_timestamp.filter(|time| time.is_real()),
            deleted: self.deletion_timestamp,
            kept: self.labels.get(KEEP_LABEL).is_some_and(|value| value.eq_ignore_ascii_case("true")),
            labels: self.labels,
            owners: self.owner_references.map(Into::into).unwrap_or_default(),
            finalizers: self.finalizers.map(Into::into).unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a condition")]
pub struct Condition {
    r#type: String,
    status: String,
    pub reason: Option<String>,
    message: Option<String>,
    pub last_transition_time: Option<Time>,
}

impl Condition {
    pub fn find<'a>(conditions: &'a Option<Vec<Self>>, name: &str, status: &str) -> Option<&'a Self> {
        conditions.iter().flatten().find(|condition| condition.r#type == name && condition.status == status)
    }

    pub fn cause(&self) -> Option<String> {
        cause(self.reason.as_deref(), self.message.as_deref())
    }
}

/// `Reason: message`, with whichever is there, cut to a length that suits a log line.
pub fn cause(reason: Option<&str>, message: Option<&str>) -> Option<String> {
    let parts: Vec<&str> = [reason, message].into_iter().flatten().map(str::trim).filter(|s| !s.is_empty()).collect();
    (!parts.is_empty()).then(|| clip(&parts.join(": "), 200).into_owned())
}
