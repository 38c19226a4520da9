//! The kinds of object that revkeeper reads, and what differs between kinds of workload.
//!
//! The table in this file decides what is watched and indexed, which names `restart` takes, and which read permissions
//! `doctor` asks for. Each kind of workload has a file that implements [`WorkloadKind`].

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    family::Family,
    model::{Pod, Workload},
    wire::workload::Source,
};

/// Each row has the kind, its `apiVersion`, kubectl's short name for it, and its [`Role`] or, for a workload, the
/// module that has a [`WorkloadKind`] of the same name.
macro_rules! kinds {
    (
        workloads { $($workload:ident: $workload_api:literal, $workload_short:literal, $module:ident;)+ }
        others { $($other:ident: $other_api:literal, $other_short:literal, $role:path;)+ }
    ) => {
        $(mod $module;)+

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $($workload,)+
            $($other,)+
        }

        impl Kind {
            pub const ALL: [Self; [$(Self::$workload,)+ $(Self::$other,)+].len()] =
                [$(Self::$workload,)+ $(Self::$other,)+];
            pub const WORKLOADS: [Self; [$(Self::$workload,)+].len()] = [$(Self::$workload,)+];

            fn row(self) -> Row {
                match self {
                    $(Self::$workload => Row {
                        name: stringify!($workload),
                        api_version: $workload_api,
                        short_name: $workload_short,
                        role: Role::Workload,
                        workload: Some(&$module::$workload),
                    },)+
                    $(Self::$other => Row {
                        name: stringify!($other),
                        api_version: $other_api,
                        short_name: $other_short,
                        role: $role,
                        workload: None,
                    },)+
                }
            }
        }
    };
}

kinds! {
    workloads {
        Deployment: "apps/v1", "deploy", deployment;
        StatefulSet: "apps/v1", "sts", stateful_set;
        DaemonSet: "apps/v1", "ds", daemon_set;
    }
    others {
        ReplicaSet: "apps/v1", "rs", Role::ReplicaSet;
        Pod: "v1", "po", Role::Pod;
        Service: "v1", "svc", Role::Service;
    }
}

struct Row {
    name: &'static str,
    api_version: &'static str,
    short_name: &'static str,
    role: Role,
    workload: Option<&'static dyn WorkloadKind>,
}

/// The part that a kind plays in a family. Code matches on this, so that a new kind of workload needs no new arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Workload,
    ReplicaSet,
    Pod,
    Service,
}

/// What the rules need to know about one kind of workload.
pub(crate) trait WorkloadKind {
    /// Sets the fields of `workload` that this kind spells in its own way. The others have been read already.
    fn decode(&self, source: &Source<'_>, workload: &mut Workload);

    /// Whether its pods belong to ReplicaSets, which are then its revisions. Otherwise it controls the pods itself.
    fn uses_replica_sets(&self) -> bool {
        false
    }

    /// The name of the revision that this pod is on.
    fn revision_of<'a>(&self, pod: &'a Pod) -> Option<&'a str>;

    /// The name of the ReplicaSet or ControllerRevision that [`Self::revision_of`] stands for.
    fn revision_name(&self, revision: &str, _: &Workload) -> String {
        revision.into()
    }

    /// The revision that has the workload's template.
    fn wanted_revision<'a>(&self, workload: &'a Workload, family: &Family<'a>) -> Wanted<'a>;

    /// Whether every pod is on the revision that it would come back on. The workload's generation has been observed.
    fn rollout(&self, workload: &Workload, family: &Family<'_>) -> Rollout;

    /// Whether the rollout that is under way has reached this unready pod. Replacing it then moves no pod forward or
    /// back that the controller would have left as it is.
    fn rollout_has_reached(&self, pod: &Pod, workload: &Workload, family: &Family<'_>) -> bool;

    /// Whether its status shows that the latest rollout has finished. `None` where only the pods can show that.
    fn has_finished(&self, _: &Workload) -> Option<bool> {
        None
    }

    /// Whether a pod keeps its name when it is replaced. Its controller then works from the highest ordinal down.
    fn has_ordinals(&self) -> bool {
        false
    }

    /// Why it has more live pods than it wants, which would not come back if they were evicted.
    fn surplus_cause(&self) -> &'static str {
        "it is scaling down"
    }
}

/// What can be told of the revision that a workload wants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted<'a> {
    /// It has this name.
    Named(&'a str),
    /// Its name is not known, but no pod is on it yet.
    NotStarted,
    /// The text completes "StatefulSet db ...".
    Unknown(&'static str),
}

/// How far a workload's controller has got with its template.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rollout {
    Complete,
    InProgress,
    /// A StatefulSet's partition keeps some pods on the earlier revision.
    Partitioned,
    /// The `OnDelete` strategy leaves it to others to replace the pods.
    OnDelete,
    Paused,
    /// The controller has not seen the latest spec, so the status describes an earlier one.
    Unobserved,
}

impl Rollout {
    /// For a workload that has pods on another revision than they would come back on.
    fn unfinished(workload: &Workload) -> Self {
        if workload.on_delete { Self::OnDelete } else { Self::InProgress }
    }
}

impl Kind {
    /// The kind that `apiVersion` and `kind` name. A Knative `Service` is not ours.
    pub fn of(api_version: &str, kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ours| ours.name() == kind && ours.group() == group_of(api_version))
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
        self.as_workload().is_some_and(WorkloadKind::uses_replica_sets)
    }

    /// Whether this is a kind of workload that is itself the controller of its pods.
    pub fn controls_pods_directly(self) -> bool {
        self.role() == Role::Workload && !self.uses_replica_sets()
    }

    pub(crate) fn as_workload(self) -> Option<&'static dyn WorkloadKind> {
        self.row().workload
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
