//! The kinds of object that revkeeper reads. Those that it watches decide what is indexed, which names `restart` takes,
//! and which read permissions the chart grants.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    Pod,
    Service,
    Job,
    CronJob,
}

/// The part that a kind plays in a family. Code matches on this, so that a new kind of workload needs no new arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Workload,
    ReplicaSet,
    Pod,
    Service,
    /// It is diagnosed on request, and never watched or written to.
    Batch,
}

struct Row {
    name: &'static str,
    api_version: &'static str,
    short_name: &'static str,
    role: Role,
}

impl Kind {
    pub const WATCHED: [Self; 6] =
        [Self::Deployment, Self::StatefulSet, Self::DaemonSet, Self::ReplicaSet, Self::Pod, Self::Service];
    pub const WORKLOADS: [Self; 3] = [Self::Deployment, Self::StatefulSet, Self::DaemonSet];
    pub const BATCH: [Self; 2] = [Self::Job, Self::CronJob];

    fn row(self) -> Row {
        let (name, api_version, short_name, role) = match self {
            Self::Deployment => ("Deployment", "apps/v1", "deploy", Role::Workload),
            Self::StatefulSet => ("StatefulSet", "apps/v1", "sts", Role::Workload),
            Self::DaemonSet => ("DaemonSet", "apps/v1", "ds", Role::Workload),
            Self::ReplicaSet => ("ReplicaSet", "apps/v1", "rs", Role::ReplicaSet),
            Self::Pod => ("Pod", "v1", "po", Role::Pod),
            Self::Service => ("Service", "v1", "svc", Role::Service),
            Self::Job => ("Job", "batch/v1", "job", Role::Batch),
            Self::CronJob => ("CronJob", "batch/v1", "cj", Role::Batch),
        };
        Row { name, api_version, short_name, role }
    }

    /// The watched kind that `apiVersion` and `kind` name. A Knative `Service` is not ours.
    pub fn of(api_version: &str, kind: &str) -> Option<Self> {
        Self::WATCHED.into_iter().find(|ours| ours.name() == kind && ours.group() == group_of(api_version))
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn api_version(self) -> &'static str {
        self.row().api_version
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// As kubectl takes it: `rs`.
    pub fn short_name(self) -> &'static str {
        self.row().short_name
    }

    /// As kubectl takes it: `replicaset`.
    pub fn singular(self) -> String {
        self.name().to_ascii_lowercase()
    }

    /// As URLs and RBAC rules have it: `replicasets`.
    pub fn plural(self) -> String {
        self.singular() + "s"
    }

    pub fn role(self) -> Role {
        self.row().role
    }

    /// Whether this is a kind of workload whose pods belong to ReplicaSets.
    pub fn uses_replica_sets(self) -> bool {
        self == Self::Deployment
    }

    /// Whether this is a kind of workload that is itself the controller of its pods.
    pub fn controls_pods_directly(self) -> bool {
        self.role() == Role::Workload && !self.uses_replica_sets()
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
