//! `current-delete`: deleting the current ReplicaSet, and its pods with it, from under a living Deployment.
//!
//! The Deployment makes it again, but first every pod goes at once: a cascade ignores disruption budgets.

use super::Check;
use crate::{
    pass::{Case, Change},
    protocol::Severity,
    settings::{Mode, Rule},
    text::count,
};

/// They delete only what was condemned already. The last is every controller's name where the controller manager runs
/// without service account credentials.
const COLLECTORS: [&str; 3] = [
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:kube-controller-manager",
];

pub static RULE: Rule = Rule {
    name: "current-delete",
    finds: "the deletion of a Deployment's current ReplicaSet together with its live pods",
    details: "Deleting the `current` ReplicaSet of a living Deployment while it has live pods, which would all go \
        at once. `--cascade=orphan` passes, as do the garbage collector and the namespace controller.",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Admission { concerns, objection };

fn concerns(change: &Change) -> bool {
    let Change::DeleteReplicaSet { set, user, spares_pods } = change else { return false };
    // Admission cannot list, but the status counts exactly the live pods.
    set.total > 0 && !set.meta.is_terminating() && !spares_pods && !COLLECTORS.contains(&user.as_str())
}

fn objection(case: &Case<'_>) -> Option<String> {
    let (name, set) = (&case.family.deployment()?.meta.name, case.family.current()?.set);
    Some(format!(
        "{} is the current revision of Deployment {name}. Deleting it takes its {} at once, whatever their disruption \
         budget. To replace them gradually: kubectl rollout restart deployment/{name} -n {}",
        set.title(),
        count(set.total as usize, "pod"),
        case.family.snapshot.namespace,
    ))
}
