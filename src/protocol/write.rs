//! The writes that a rule can order, and the permissions that each takes.
//!
//! A [`Write`] goes unchanged from the rule, through the guards, to the writer. It is always about its directive's target.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Kind, RESTART_STAMPED_LABEL, is_default},
    protocol::Target,
    text::Text,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Write {
    /// The pod must be dead.
    DeletePod,
    EvictPod,
    /// The ReplicaSet must be empty, or its owners gone.
    DeleteReplicaSet,
    /// Gives an orphan's pods the draining annotation `origin`, and deletes it without them.
    DrainReplicaSet {
        origin: Text,
    },
    /// Changes a workload's config labels. With `stamp`, the same patch starts a rollout.
    RecordConfig {
        labels: LabelChanges,
        stamp: Option<Time>,
    },
    /// Stamps a workload's template, and labels it with the cutoff of the request that this answers.
    StampForRequest {
        cutoff: Time,
        stamp: Time,
    },
    /// Stamps the template of a workload whose only pod must stop before the next one starts.
    StampForOnlyPod {
        stamp: Time,
    },
    Surge(SurgeStep),
    /// Annotates a pod with a [`crate::model::Notice`] from this time.
    GiveNotice {
        at: Time,
    },
}

/// By key. `None` removes the label.
pub type LabelChanges = BTreeMap<Text, Option<Text>>;

/// What a [`Write`] changes in a workload.
#[derive(Debug, PartialEq, Serialize)]
pub struct Patch {
    pub labels: LabelChanges,
    /// The value for [`crate::model::STAMP_ANNOTATION`] in the pod template.
    #[serde(skip_serializing_if = "is_default")]
    pub stamp: Option<Time>,
    /// The value for [`crate::model::RESTARTED_ANNOTATION`] in the pod template.
    #[serde(skip_serializing_if = "is_default")]
    pub restarted: Option<Time>,
}

/// A surge replaces a Deployment's pod without taking it down first, and changes neither template nor replicas.
///
/// 1. `Move` makes the Deployment the pod's controller. The ReplicaSet then starts another pod.
/// 2. Once that is proven, the moved pod is evicted.
/// 3. Otherwise `HandBack` makes the ReplicaSet its controller again, and that removes the replacement.
///
/// `note` is the pod's surge annotation after the step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "camelCase")]
pub enum SurgeStep {
    Move {
        note: Text,
    },
    HandBack {
        to: Target,
        note: Option<Text>,
        /// The pod that is given the lowest deletion cost first, so that the ReplicaSet removes that one.
        #[serde(default, skip_serializing_if = "is_default")]
        surplus: Option<Target>,
    },
    /// The pod was relabelled, and is left without an owner.
    Release,
}

/// A [`Write`] without its details, as a rule declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    DeletePod,
    EvictPod,
    DeleteReplicaSet,
    DrainReplicaSet,
    RecordConfig,
    StampForRequest,
    StampForOnlyPod,
    Surge,
    GiveNotice,
}

/// The word that users see for a write, or for the lack of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Delete,
    Evict,
    Patch,
    Report,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Evict => "evict",
            Self::Patch => "patch",
            Self::Report => "report",
        }
    }

    pub fn writes(self) -> bool {
        self != Self::Report
    }
}

/// One verb on one resource, as RBAC has them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub group: &'static str,
    /// With its subresource: `pods/eviction`.
    pub resource: String,
    pub verb: &'static str,
}

impl Write {
    pub fn kind(&self) -> WriteKind {
        match self {
            Self::DeletePod => WriteKind::DeletePod,
            Self::EvictPod => WriteKind::EvictPod,
            Self::DeleteReplicaSet => WriteKind::DeleteReplicaSet,
            Self::DrainReplicaSet { .. } => WriteKind::DrainReplicaSet,
            Self::RecordConfig { .. } => WriteKind::RecordConfig,
            Self::StampForRequest { .. } => WriteKind::StampForRequest,
            Self::StampForOnlyPod { .. } => WriteKind::StampForOnlyPod,
            Self::Surge(_) => WriteKind::Surge,
            Self::GiveNotice { .. } => WriteKind::GiveNotice,
        }
    }

    pub fn action(&self) -> Action {
        self.kind().action()
    }

    /// `None` unless it writes to a workload.
    pub fn patch(&self) -> Option<Patch> {
        match self {
            Self::RecordConfig { labels, stamp } => {
                Some(Patch { labels: labels.clone(), stamp: *stamp, restarted: None })
            }
            Self::StampForRequest { cutoff, stamp } => {
                let labels = [(RESTART_STAMPED_LABEL.into(), Some(cutoff.unix().to_string().into()))].into();
                Some(Patch { labels, stamp: None, restarted: Some(*stamp) })
            }
            Self::StampForOnlyPod { stamp } => {
                Some(Patch { labels: LabelChanges::new(), stamp: None, restarted: Some(*stamp) })
            }
            _ => None,
        }
    }

    pub fn starts_rollout(&self) -> bool {
        matches!(
            self,
            Self::RecordConfig { stamp: Some(_), .. } | Self::StampForRequest { .. } | Self::StampForOnlyPod { .. }
        )
    }
}

impl WriteKind {
    pub fn action(self) -> Action {
        match self {
            Self::DeletePod | Self::DeleteReplicaSet | Self::DrainReplicaSet => Action::Delete,
            Self::EvictPod => Action::Evict,
            Self::RecordConfig | Self::StampForRequest | Self::StampForOnlyPod | Self::Surge | Self::GiveNotice => {
                Action::Patch
            }
        }
    }

    /// What the sidecar is granted for a rule that is enforced and may order this write.
    pub fn permissions(self) -> Vec<Permission> {
        let may = |verb, kind: Kind| Permission { group: kind.group(), resource: kind.plural(), verb };
        match self {
            Self::DeletePod => vec![may("delete", Kind::Pod)],
            Self::EvictPod => vec![Permission { resource: "pods/eviction".into(), ..may("create", Kind::Pod) }],
            Self::DeleteReplicaSet => vec![may("delete", Kind::ReplicaSet)],
            Self::DrainReplicaSet => vec![may("patch", Kind::Pod), may("delete", Kind::ReplicaSet)],
            Self::Surge => {
                vec![
                    may("patch", Kind::Pod),
                    // The admission plugin OwnerReferencesPermissionEnforcement asks this of whoever changes an owner.
                    may("delete", Kind::Pod),
                    Permission { resource: "persistentvolumeclaims".into(), ..may("get", Kind::Pod) },
                ]
            }
            Self::RecordConfig | Self::StampForRequest => Kind::WORKLOADS.map(|kind| may("patch", kind)).into(),
            // Patching a workload can change its image, which is too much to grant for so rare a case. It works where
            // config tracking has the permission anyway, and `revkeeper restart` uses its user's own.
            Self::StampForOnlyPod => Vec::new(),
            // Only a command gives one.
            Self::GiveNotice => Vec::new(),
        }
    }
}
