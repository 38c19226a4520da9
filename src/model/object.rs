//! An object of any kind.

use super::{Kind, Meta, Pod, ReplicaSet, Service, Workload};

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "an object is in this form only on its way to a table of its own kind")]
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
