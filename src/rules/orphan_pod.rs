//! `orphan-pod`: a Deployment's pod that nothing owns or would adopt.
//!
//! Often someone took it out of its ReplicaSet on purpose, to debug it, so the default only reports.

use super::{Check, orphan_replicaset};
use crate::{
    family::{Family, Standing},
    model::KEEP_LABEL,
    pass::{Finding, Pass},
    protocol::{Severity, Write, WriteKind},
    settings::{Key, Mode, Rule},
};

const AFTER: Key = Key::minutes("after", 60).about("From when the state was first observed.");

pub static RULE: Rule = Rule {
    name: "orphan-pod",
    finds: "pods that a Deployment made and that nothing controls",
    details: "A pod with a hash label, no owner, and no ReplicaSet that would adopt it, for 1h. None adopts a dead \
        pod.",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[WriteKind::EvictPod],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let snapshot = family.snapshot;
    for (pod, _) in family.other_pods_with(Standing::Orphaned) {
        if pod.meta.is_terminating() || orphan_replicaset::draining(pod, snapshot).is_some() {
            continue;
        }
        let mut sets = snapshot.neighbours.replica_sets.iter().filter(|set| !set.meta.is_terminating());
        if let Some(owner) = pod.meta.owners.first() {
            pass.keep(pod.into(), format!("{owner} owns it"));
        } else if !pod.is_dead()
            // A ReplicaSet adopts only live pods.
            && let Some(adopter) = sets.find(|set| set.selector.matches(&pod.meta.labels))
        {
            pass.keep(pod.into(), format!("ReplicaSet {} would adopt it", adopter.meta.name));
        } else {
            let due = pass.after_first_observed(&pod.meta.uid, "", pass.settings.wait(AFTER));
            let reason =
                "made by a Deployment, but no ReplicaSet owns or would adopt it, so no rollout will replace it";
            let fix =
                format!("to keep it: kubectl label pod/{} -n {} {KEEP_LABEL}=true", pod.meta.name, snapshot.namespace);
            pass.add(Finding::new(pod, reason).fix(fix).due(due).write(Write::EvictPod));
        }
    }
}
