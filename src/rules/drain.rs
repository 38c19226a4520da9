//! `drain`: pods on a cordoned node that their disruption budget can never let go (kubernetes/kubernetes#66811).

use super::Check;
use crate::{
    protocol::{Severity, WriteKind},
    restart::{self, SURGE_TIMEOUT},
    settings::{Key, Mode, Reading, Rule},
};

const SETTLE: Key = Key::duration(restart::SETTLE).about("As for `restart`.");
const MAX_WORKLOADS: Key = Key::count(restart::MAX_WORKLOADS.name, 10)
    .about("How many workloads surge off a node at once, each with one extra pod. 0 is no limit.");

pub static RULE: Rule = Rule {
    name: "drain",
    finds: "pods on a cordoned node that their disruption budget can never let go",
    details: "A pod on a node that is cordoned or tainted for removal, which its PodDisruptionBudget can never let go. \
        See [node maintenance](../use/node-maintenance.md).",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[SETTLE, SURGE_TIMEOUT, MAX_WORKLOADS],
    writes: &[WriteKind::EvictPod, WriteKind::Surge],
    reads: &[Reading::Cordons, Reading::Budgets],
};

pub const CHECK: Check = Check::Restart(&[restart::held_on_cordoned_nodes]);
