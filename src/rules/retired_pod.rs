//! `retired-pod`: creating a Pod for a retired ReplicaSet.

use super::Check;
use crate::{
    family::Standing,
    pass::{Case, Change},
    protocol::Severity,
    settings::{Mode, Rule},
};

pub static RULE: Rule = Rule {
    name: "retired-pod",
    finds: "the creation of a pod for a retired ReplicaSet",
    details: "Creating a Pod for a `retired` ReplicaSet.",
    severity: Severity::Warning,
    mode: Mode::Enforce,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Admission { concerns: |change| matches!(change, Change::CreatePod(_)), objection };

fn objection(case: &Case<'_>) -> Option<String> {
    let set = case.family.with(Standing::Retired).find(|set| set.has_pods())?;
    Some(format!(
        "this pod would run {}, which is retired: {}. To go back to it: {}",
        set.title(),
        set.judgement.why,
        case.way_back(set)?,
    ))
}
