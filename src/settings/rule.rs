//! What a rule declares. The settings that are accepted, the chart's roles and the manual's tables all follow from it.

use super::{Key, Mode, Strategy};
use crate::protocol::{Permission, Severity, WriteKind};

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// What it looks for, as a noun phrase. `explain` shows it when the rule has nothing to say about an object.
    pub finds: &'static str,
    /// Its row in the manual, as Markdown.
    pub details: &'static str,
    pub severity: Severity,
    /// The default.
    pub mode: Mode,
    /// Its settings, besides `mode`.
    pub keys: &'static [Key],
    /// All that it may order. Any other write is only reported, since the sidecar has no permission for it.
    pub writes: &'static [WriteKind],
    /// What it reads beyond its family.
    pub reads: &'static [Reading],
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// The content of ConfigMaps and Secrets, and each change to it.
    Config,
    /// Whether they exist. The sidecar is granted nothing for this, since `get` would show it every Secret.
    ConfigExistence,
    /// Warning Events. Without the permission, a cause is less exact.
    Events,
    /// ControllerRevisions. Without the permission, the way back for a StatefulSet or DaemonSet is less exact.
    Revisions,
    /// Claims, LimitRanges and quotas, where a cause lies in one. Without the permissions, it is less exact.
    Surroundings,
    /// Whether a node is ready. Only an enforced rule needs that, and without it orders no write.
    Nodes,
    /// Which nodes are cordoned. Without the permission, the rule finds nothing.
    Cordons,
    /// PodDisruptionBudgets, and each change to one. Likewise.
    Budgets,
}

impl Reading {
    pub fn permissions(self) -> Vec<Permission> {
        let (group, resources, verbs): (_, &[&str], &[&'static str]) = match self {
            Self::Config => ("", &["configmaps", "secrets"], &["get", "list", "watch"]),
            Self::ConfigExistence => ("", &[], &[]),
            Self::Events => ("", &["events"], &["list"]),
            Self::Revisions => ("apps", &["controllerrevisions"], &["list"]),
            Self::Surroundings => ("", &["limitranges", "persistentvolumeclaims", "resourcequotas"], &["list"]),
            Self::Nodes => ("", &["nodes"], &["get"]),
            Self::Cordons => ("", &["nodes"], &["get", "list", "watch"]),
            Self::Budgets => ("policy", &["poddisruptionbudgets"], &["list", "watch"]),
        };
        let of = |resource: &'static str| {
            verbs.iter().map(move |verb| Permission { group, resource: resource.into(), verb })
        };
        resources.iter().copied().flat_map(of).collect()
    }
}

/// The strategies of which the settings must have one for this write to be granted. Empty if it is always granted.
pub fn strategies_for(write: WriteKind) -> &'static [Strategy] {
    match write {
        WriteKind::Surge => &[Strategy::Auto, Strategy::Surge],
        WriteKind::StampForRequest => &[Strategy::Rollout],
        _ => &[],
    }
}
