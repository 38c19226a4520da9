//! The rules, one to a file. To add one, write its file and its cases, list it here, and run `make generate`.

mod blocking_pod;
mod broken_service;
mod config_change;
mod current_delete;
mod dangling_owner;
mod dead_pod;
mod drain;
mod failing_revision;
mod lingering_pod;
mod misplaced_key;
mod missing_config;
mod orphan_pod;
mod orphan_replicaset;
mod outdated_pods;
mod pod_storm;
mod replicaset_storm;
mod restart;
mod retired_pod;
mod retired_scale_up;
mod stalled_rollout;
mod stuck_terminating;
mod surplus_history;
mod wrong_owner;

use serde_json::Value;

pub(crate) use self::{
    broken_service::RULE as BROKEN_SERVICE,
    config_change::{RULE as CONFIG_CHANGE, SETTLE as CONFIG_SETTLE},
    missing_config::RULE as MISSING_CONFIG,
    stalled_rollout::{RULE as STALLED_ROLLOUT, patience as stall_patience},
};
pub use self::{drain::RULE as DRAIN, restart::RULE as RESTART};
use crate::{
    family::Family,
    pass::{Case, Change, Pass},
    restart::Demand,
    settings::{Invalid, Rule, Settings},
};

/// In the order in which they run.
pub(crate) static CHECKS: &[(&Rule, Check)] = &[
    (&retired_scale_up::RULE, retired_scale_up::CHECK),
    (&retired_pod::RULE, retired_pod::CHECK),
    (&wrong_owner::RULE, wrong_owner::CHECK),
    (&current_delete::RULE, current_delete::CHECK),
    (&replicaset_storm::RULE, replicaset_storm::CHECK),
    (&dead_pod::RULE, dead_pod::CHECK),
    (&lingering_pod::RULE, lingering_pod::CHECK),
    (&surplus_history::RULE, surplus_history::CHECK),
    (&orphan_replicaset::RULE, orphan_replicaset::CHECK),
    (&orphan_pod::RULE, orphan_pod::CHECK),
    (&dangling_owner::RULE, dangling_owner::CHECK),
    (&stalled_rollout::RULE, stalled_rollout::CHECK),
    (&failing_revision::RULE, failing_revision::CHECK),
    (&blocking_pod::RULE, blocking_pod::CHECK),
    (&outdated_pods::RULE, outdated_pods::CHECK),
    (&missing_config::RULE, missing_config::CHECK),
    (&broken_service::RULE, broken_service::CHECK),
    (&misplaced_key::RULE, misplaced_key::CHECK),
    (&stuck_terminating::RULE, stuck_terminating::CHECK),
    (&pod_storm::RULE, pod_storm::CHECK),
    // The sources of restarts.
    (&restart::RULE, restart::CHECK),
    (&config_change::RULE, config_change::CHECK),
    (&drain::RULE, drain::CHECK),
];

/// How a rule is run.
#[derive(Clone, Copy)]
pub(crate) enum Check {
    Admission {
        /// Decided without a read, so that other requests cost none.
        concerns: fn(&Change) -> bool,
        /// The objection, if there is one.
        objection: fn(&Case<'_>) -> Option<String>,
    },
    Cleanup(fn(&Family<'_>, &mut Pass<'_>)),
    /// It says which pods are to be replaced, and [the restart engine](crate::restart) decides when and how.
    Restart(&'static [Source]),
}

type Source = fn(&Family<'_>, &mut Pass<'_>) -> Option<Demand>;

pub fn all() -> impl Iterator<Item = &'static Rule> + Clone {
    CHECKS.iter().map(|(rule, _)| *rule)
}

pub fn named(name: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.name == name)
}

/// Whether it judges objects that exist, and not admission requests.
pub fn is_cleanup(rule: &Rule) -> bool {
    CHECKS.iter().any(|(listed, check)| *listed == rule && !matches!(check, Check::Admission { .. }))
}

/// Reads a settings document, which may have these rules and no others.
pub fn read_settings(document: &Value) -> Result<Settings, Invalid> {
    Settings::read(document, &Vec::from_iter(all()))
}
