//! `retired-scale-up`: raising the replicas of a retired ReplicaSet.
//!
//! Kubernetes would scale it back, but only after pods of the old code have started behind the Service.

use super::Check;
use crate::{
    family::Standing,
    pass::{Case, Change},
    protocol::Severity,
    settings::{Mode, Rule},
};

pub static RULE: Rule = Rule {
    name: "retired-scale-up",
    finds: "a rise in the replicas of a retired ReplicaSet",
    details: "Raising the replicas of a `retired` ReplicaSet, directly or through `/scale`. The message gives the \
        `kubectl rollout undo` command that was probably meant.",
    severity: Severity::Warning,
    mode: Mode::Enforce,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Admission { concerns: |change| matches!(change, Change::ScaleUp(_)), objection };

fn objection(case: &Case<'_>) -> Option<String> {
    let set = case.family.with(Standing::Retired).next()?;
    Some(format!(
        "{} is retired: {}. Scaling it up would start old code. To go back to it: {}",
        set.title(),
        set.judgement.why,
        case.way_back(set)?,
    ))
}
