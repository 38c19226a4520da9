//! `wrong-owner`: creating a Pod or ReplicaSet whose owners do not exist.
//!
//! The API server accepts it, and the garbage collector deletes it a moment later without a word.

use super::Check;
use crate::{
    family::Standing,
    pass::{Case, Change},
    protocol::Severity,
    settings::{Mode, Rule},
};

pub static RULE: Rule = Rule {
    name: "wrong-owner",
    finds: "the creation of a pod or ReplicaSet whose owners do not exist",
    details: "Creating a Pod or ReplicaSet that is `dangling` from the start, which the garbage collector would \
        delete without a word.",
    severity: Severity::Warning,
    mode: Mode::Enforce,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Admission {
    concerns: |change| matches!(change, Change::CreatePod(_) | Change::CreateReplicaSet { .. }),
    objection,
};

fn objection(case: &Case<'_>) -> Option<String> {
    let why =
        match (case.family.other_pods_with(Standing::Dangling).next(), case.family.with(Standing::Dangling).next()) {
            (Some((_, judgement)), _) => judgement.why.clone(),
            (_, Some(set)) if set.has_pods() => format!("it belongs to {}, and {}", set.title(), set.judgement.why),
            (_, set) => set?.judgement.why.clone(),
        };
    Some(format!("the garbage collector would delete this at once: {why}. Correct or remove metadata.ownerReferences"))
}
