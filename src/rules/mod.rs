//! The rules, one to a file. To add one, write its file and its cases, list it here, and run `make generate`.

use std::collections::BTreeSet;

pub use crate::plan::Severity;
use crate::{
    admission::{Case, Change},
    family::Family,
    pass::Pass,
    remedy::{Permission, RemedyKind},
    restart::Demand,
    settings::{Key, Mode},
};

/// Declares each module, and lists the `RULE` in it.
macro_rules! rules {
    ($($module:ident,)+) => {
        $(mod $module;)+
        /// In the order in which they run.
        pub static ALL: [&Rule; [$(stringify!($module)),+].len()] = [$(&$module::RULE),+];
    };
}

rules! {
    retired_scale_up,
    retired_pod,
    wrong_owner,
    current_delete,
    replicaset_storm,
    dead_pod,
    lingering_pod,
    surplus_history,
    orphan_replicaset,
    orphan_pod,
    dangling_owner,
    stalled_rollout,
    failing_revision,
    blocking_pod,
    outdated_pods,
    missing_config,
    misplaced_key,
    stuck_terminating,
    pod_storm,
    // In this order: where both could take a pod, the first does.
    restart,
    config_change,
}

/// The rule that `revkeeper restart` sets to work.
pub use self::restart::RULE as RESTART;
pub(crate) use self::{
    config_change::status as config_status,
    stalled_rollout::{RULE as STALLED_ROLLOUT, patience as stall_patience},
};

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
    /// All that it may have done. Any other remedy is only reported, since the sidecar has no permission for it.
    pub remedies: &'static [RemedyKind],
    /// What it reads beyond its family.
    pub reads: &'static [Reading],
    pub(crate) check: Check,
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
    /// Whether a node is ready. Only an enforced rule needs that, and without it orders no write.
    Nodes,
}

impl Reading {
    pub fn permissions(self) -> Vec<Permission> {
        let (group, resources, verbs): (_, &[&str], &[&'static str]) = match self {
            Self::Config => ("", &["configmaps", "secrets"], &["get", "list", "watch"]),
            Self::ConfigExistence => ("", &[], &[]),
            Self::Events => ("", &["events"], &["list"]),
            Self::Revisions => ("apps", &["controllerrevisions"], &["list"]),
            Self::Nodes => ("", &["nodes"], &["get"]),
        };
        let of = |resource: &'static str| {
            verbs.iter().map(move |verb| Permission { group, resource: resource.into(), verb })
        };
        resources.iter().copied().flat_map(of).collect()
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl Rule {
    /// What the sidecar needs in order to enforce it, apart from what only [some strategies](RemedyKind::strategies) do.
    pub fn permissions(&self) -> BTreeSet<Permission> {
        self.remedies
            .iter()
            .filter(|remedy| remedy.strategies().is_empty())
            .flat_map(|remedy| remedy.permissions())
            .collect()
    }

    pub fn is_cleanup(&self) -> bool {
        !matches!(self.check, Check::Admission { .. })
    }
}

pub(crate) enum Check {
    Admission {
        /// Decided without a read, so that other requests cost none.
        concerns: fn(&Change) -> bool,
        /// The objection, if there is one.
        objection: fn(&Case<'_>) -> Option<String>,
    },
    Cleanup(fn(&Family<'_>, &mut Pass<'_>)),
    /// It says which pods are to be replaced, and [the restart engine](crate::restart) decides when and how.
    Restart(fn(&Family<'_>, &mut Pass<'_>) -> Option<Demand>),
}

pub fn named(name: &str) -> Option<&'static Rule> {
    ALL.into_iter().find(|rule| rule.name == name)
}
