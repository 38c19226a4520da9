//! The rules, one to a file. To add one: write its file, list it here, and give it a case file and a row in the docs.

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

use crate::{
    admission::{Case, Change},
    family::Family,
    pass::Pass,
    settings::{Key, Mode},
};

pub static ALL: [&Rule; 16] = [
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
    /// The default.
    pub mode: Mode,
    /// Its settings, besides `mode`.
    pub keys: &'static [Key],
    pub(crate) check: Check,
}

impl Rule {
    pub fn is_cleanup(&self) -> bool {
        matches!(self.check, Check::Cleanup(_))
    }
}

pub(crate) enum Check {
    Admission {
        /// Decided without a read, so that other requests cost none.
        concerns: fn(&Change) -> bool,
        /// The objection, if there is one.
        judge: fn(&Case<'_>) -> Option<String>,
    },
    Cleanup(fn(&Family<'_>, &mut Pass<'_>)),
}

pub fn named(name: &str) -> Option<&'static Rule> {
    ALL.into_iter().find(|rule| rule.name == name)
}
