//! What all objects have: metadata, and references to owners.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{HASH_LABEL, Kind, Labels, is_default};
use crate::{text::Text, time::Time};

/// The namespace is left out: a family never spans two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Meta {
    pub name: Text,
    pub uid: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub resource_version: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub created: Option<Time>,
    /// The deletion timestamp: when the grace period ends.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted: Option<Time>,
    /// Whether it has the keep label. One that is misspelt or misplaced counts too.
    #[serde(skip_serializing_if = "is_default")]
    pub has_keep_label: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Labels,
    #[serde(skip_serializing_if = "is_default")]
    pub owners: Arc<[OwnerRef]>,
    #[serde(skip_serializing_if = "is_default")]
    pub finalizers: Arc<[Text]>,
    /// Why the object could not be read whole. Its other fields then only place it in its family.
    #[serde(skip_serializing_if = "is_default")]
    pub unreadable: Option<Text>,
}

impl Meta {
    pub fn controller(&self) -> Option<&OwnerRef> {
        self.owners.iter().find(|owner| owner.is_controller())
    }

    pub fn is_controlled_by(&self, kind: Kind, owner: &Self) -> bool {
        self.controller().is_some_and(|controller| controller.names(kind, owner))
    }

    /// The kind of its controller, if that is a workload which has no ReplicaSets in between.
    pub fn direct_workload(&self) -> Option<Kind> {
        self.controller()?.known_kind().filter(|kind| kind.controls_pods_directly())
    }

    /// Whether a Deployment made it, going by its hash label, and nothing controls it now.
    pub fn is_ownerless(&self) -> bool {
        self.controller().is_none() && self.labels.get(HASH_LABEL).is_some()
    }

    /// The name of its controller, if that is of this kind. Unlike [`OwnerRef::known_kind`], it knows Jobs and CronJobs.
    pub fn controller_name(&self, kind: Kind) -> Option<&Text> {
        let controller = self.controller()?;
        (*controller.kind == *kind.name() && *controller.api_version == *kind.api_version()).then_some(&controller.name)
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }
}

/// The name of an object, which need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectName {
    pub namespace: Text,
    pub kind: Kind,
    pub name: Text,
}

/// `deployment/web in shop`.
impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} in {}", self.kind.singular(), self.name, self.namespace)
    }
}

/// An owner reference, with Kubernetes' field names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnerRef {
    pub api_version: Text,
    pub kind: Text,
    pub name: Text,
    pub uid: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub controller: Option<bool>,
    #[serde(skip_serializing)]
    pub block_owner_deletion: Option<bool>,
}

impl OwnerRef {
    pub fn is_controller(&self) -> bool {
        self.controller == Some(true)
    }

    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of(&self.api_version, &self.kind)
    }

    /// Group, kind, name and UID all agree.
    pub fn names(&self, kind: Kind, owner: &Meta) -> bool {
        self.uid == owner.uid && self.name == owner.name && self.known_kind() == Some(kind)
    }

    /// The kind, if revkeeper may look this owner up. Anyone who can create a pod chooses the name in a reference,
    /// so one that no object could have must not reach a URL.
    pub fn readable_kind(&self) -> Option<Kind> {
        let plain = is_object_name(&self.name);
        self.known_kind().filter(|kind| plain && matches!(kind, Kind::Deployment | Kind::ReplicaSet))
    }
}

impl fmt::Display for OwnerRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// Whether an object could have this name.
pub fn is_object_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'.')
}
