//! Slim objects: only the fields that some rule reads. [`crate::wire`] makes them from Kubernetes JSON.
//!
//! Text is reference-counted, so a copy is cheap and an index can share what many pods have in common.

mod labels;
mod meta;
mod pod;
mod workload;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::{
    labels::{Labels, Requirement, Selector},
    meta::{Kind, Meta, OwnerRef, is_object_name},
    pod::{Phase, Pod},
    workload::{ReplicaSet, Workload},
};

pub type Text = Arc<str>;

/// Put on ReplicaSets and their pods by the Deployment controller.
pub const HASH_LABEL: &str = "pod-template-hash";
/// With the value `true`, exempts an object and all it owns.
pub const KEEP_LABEL: &str = "revkeeper/keep";
/// On a pod whose orphaned ReplicaSet was deleted from over it: `NAME/PODS`, that ReplicaSet and how many pods it had.
pub const DRAINING_ANNOTATION: &str = "revkeeper/draining";
/// On a workload, in Unix seconds: pods created before this are replaced.
pub const RESTART_LABEL: &str = "revkeeper/restart-before";
/// On a workload, with the value `true`: its only pod may be evicted.
pub const ALLOW_DOWNTIME_ANNOTATION: &str = "revkeeper/allow-downtime";
/// On a workload: `rollout` or `evict`.
pub const ON_CONFIG_CHANGE_ANNOTATION: &str = "revkeeper/on-config-change";
/// Starts every label in which a workload's config is recorded.
pub const CONFIG_LABEL_PREFIX: &str = "revkeeper/config";
/// On a workload, in Unix seconds: pods created before this have outdated config.
pub const CONFIG_CUTOFF_LABEL: &str = "revkeeper/config-before";
/// On a pod template, to start a rollout.
pub const STAMP_ANNOTATION: &str = "revkeeper/config-changed-at";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub meta: Meta,
    pub selector: Labels,
}

impl Service {
    /// A Service without a selector has its endpoints set by hand, and selects nothing.
    pub fn selects(&self, labels: &Labels) -> bool {
        !self.selector.is_empty() && labels.includes(&self.selector)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Workload(Workload),
    ReplicaSet(ReplicaSet),
    Pod(Pod),
    Service(Service),
}

impl Object {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Workload(workload) => workload.kind,
            Self::ReplicaSet(_) => Kind::ReplicaSet,
            Self::Pod(_) => Kind::Pod,
            Self::Service(_) => Kind::Service,
        }
    }

    pub fn meta(&self) -> &Meta {
        match self {
            Self::Workload(Workload { meta, .. })
            | Self::ReplicaSet(ReplicaSet { meta, .. })
            | Self::Pod(Pod { meta, .. })
            | Self::Service(Service { meta, .. }) => meta,
        }
    }

    pub fn meta_mut(&mut self) -> &mut Meta {
        match self {
            Self::Workload(Workload { meta, .. })
            | Self::ReplicaSet(ReplicaSet { meta, .. })
            | Self::Pod(Pod { meta, .. })
            | Self::Service(Service { meta, .. }) => meta,
        }
    }
}

/// Keeps defaults out of snapshots, which have a size limit.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
