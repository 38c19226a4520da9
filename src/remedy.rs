//! What a rule can have done about a finding, and the permissions that the sidecar needs for each.

use crate::{
    model::{Kind, Text},
    plan::{Action, Directive, Patch},
    strategy::Strategy,
    surge,
    time::Time,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// The pod must be dead.
    DeletePod,
    EvictPod,
    /// The ReplicaSet must be empty, or its owners gone.
    DeleteReplicaSet,
    /// Gives an orphan's pods this draining annotation, and deletes it without them.
    DrainReplicaSet(Text),
    /// Changes a workload's config labels, and perhaps its config stamp.
    RecordConfig(Patch),
    /// Stamps this time into the template of a workload whose only pod must stop before the next one starts.
    RestartByRollout(Time),
    /// Stamps the template of any workload, and labels it with the request that this answers.
    Rollout(Patch),
    Surge(surge::Step),
}

/// A [`Remedy`] without its details, as a rule declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemedyKind {
    DeletePod,
    EvictPod,
    DeleteReplicaSet,
    DrainReplicaSet,
    RecordConfig,
    RestartByRollout,
    Rollout,
    Surge,
}

/// One verb on one resource, as RBAC has them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    pub group: &'static str,
    /// With its subresource: `pods/eviction`.
    pub resource: String,
    pub verb: &'static str,
}

impl Remedy {
    pub fn kind(&self) -> RemedyKind {
        match self {
            Self::DeletePod => RemedyKind::DeletePod,
            Self::EvictPod => RemedyKind::EvictPod,
            Self::DeleteReplicaSet => RemedyKind::DeleteReplicaSet,
            Self::DrainReplicaSet(_) => RemedyKind::DrainReplicaSet,
            Self::RecordConfig(_) => RemedyKind::RecordConfig,
            Self::RestartByRollout(_) => RemedyKind::RestartByRollout,
            Self::Rollout(_) => RemedyKind::Rollout,
            Self::Surge(_) => RemedyKind::Surge,
        }
    }

    /// Writes it into a directive, as schema 1 spells it.
    pub(crate) fn order(self, directive: &mut Directive) {
        directive.action = self.kind().action();
        match self {
            Self::DeletePod | Self::EvictPod | Self::DeleteReplicaSet => {}
            Self::DrainReplicaSet(origin) => directive.drain = Some(origin),
            Self::RecordConfig(patch) | Self::Rollout(patch) => directive.patch = Some(patch),
            Self::Surge(step) => directive.surge = Some(step),
            Self::RestartByRollout(now) => directive.patch = Some(Patch { restarted: Some(now), ..Patch::default() }),
        }
    }
}

impl RemedyKind {
    /// The word for it in a plan.
    pub fn action(self) -> Action {
        match self {
            Self::DeletePod | Self::DeleteReplicaSet | Self::DrainReplicaSet => Action::Delete,
            Self::EvictPod => Action::Evict,
            Self::RecordConfig | Self::RestartByRollout | Self::Rollout | Self::Surge => Action::Patch,
        }
    }

    /// The strategies of which the settings must have one for its permissions to be granted. Empty if it needs none.
    pub fn strategies(self) -> &'static [Strategy] {
        match self {
            Self::Surge => &[Strategy::Auto, Strategy::Surge],
            Self::Rollout => &[Strategy::Rollout],
            _ => &[],
        }
    }

    /// What the sidecar is granted for a rule that is enforced and has this remedy.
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
            Self::RecordConfig | Self::Rollout => Kind::WORKLOADS.map(|kind| may("patch", kind)).into(),
            // Patching a workload can change its image, which is too much to grant for so rare a case. It works where
            // config tracking has the permission anyway, and `revkeeper restart` uses its user's own.
            Self::RestartByRollout => Vec::new(),
        }
    }
}
