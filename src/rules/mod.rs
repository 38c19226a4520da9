//! The rules, one to a file. To add one, write its file and its cases, list it here, and run `make generate`.

mod config_change;
mod current_delete;
mod dangling_owner;
mod dead_pod;
mod lingering_pod;
mod orphan_pod;
mod orphan_replicaset;
mod pod_storm;
mod replicaset_storm;
mod restart;
mod retired_pod;
mod retired_scale_up;
mod stalled_rollout;
mod stuck_terminating;
mod surplus_history;
mod wrong_owner;

use std::collections::BTreeSet;

use crate::{
    admission::{Case, Change},
    config::ConfigKind,
    family::Family,
    pass::Pass,
    remedy::{Permission, RemedyKind},
    settings::{Key, Mode},
};

/// Spares whoever adds a rule from counting them.
macro_rules! all {
    ($($rule:expr,)+) => {
        pub static ALL: [&Rule; [$(stringify!($rule)),+].len()] = [$($rule),+];
    };
}

all![
    &retired_scale_up::RULE,
    &retired_pod::RULE,
    &wrong_owner::RULE,
    &current_delete::RULE,
    &replicaset_storm::RULE,
    &dead_pod::RULE,
    &lingering_pod::RULE,
    &surplus_history::RULE,
    &orphan_replicaset::RULE,
    &orphan_pod::RULE,
    &dangling_owner::RULE,
    &stalled_rollout::RULE,
    &stuck_terminating::RULE,
    &pod_storm::RULE,
    // In this order: the second looks at what the first is doing.
    &restart::RULE,
    &config_change::RULE,
];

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
    /// What it needs to read beyond its family. The sidecar is granted that unless the rule is off.
    pub reads: &'static [ConfigKind],
    pub(crate) check: Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Routine upkeep.
    Info,
    /// Something runs that nobody meant to, or does not go.
    Warning,
    /// The workload is failing, or is about to.
    Critical,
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
    /// What the sidecar needs in order to enforce it.
    pub fn permissions(&self) -> BTreeSet<Permission> {
        self.remedies.iter().flat_map(|remedy| remedy.permissions()).collect()
    }

    pub fn is_cleanup(&self) -> bool {
        matches!(self.check, Check::Cleanup(_))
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
}

pub fn named(name: &str) -> Option<&'static Rule> {
    ALL.into_iter().find(|rule| rule.name == name)
}
