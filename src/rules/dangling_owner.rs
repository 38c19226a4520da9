//! `dangling-owner`: an object whose owners are gone. The garbage collector removes those within seconds, so one that
//! stays shows that it has stalled.
//!
//! A ReplicaSet goes first, or it would replace each pod that leaves. Its pods then dangle in their turn.

use super::Check;
use crate::{
    family::{Family, Standing},
    model::HASH_LABEL,
    pass::{Finding, Pass},
    protocol::{Severity, Write, WriteKind},
    settings::{Key, Mode, Rule},
};

const AFTER: Key = Key::minutes("after", 10).about("From when the state was first observed.");
const ADVICE: &str = "the garbage collector should have removed it, so check kube-controller-manager";

pub static RULE: Rule = Rule {
    name: "dangling-owner",
    finds: "ReplicaSets and pods whose owners are all gone, and that the garbage collector has not removed",
    details: "`dangling` for 10m, so the garbage collector has stalled. The ReplicaSet goes first; its pods then \
        dangle in their turn, and live ones leave by eviction. A pod without a hash label is only reported.",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[WriteKind::DeleteReplicaSet, WriteKind::EvictPod, WriteKind::DeletePod],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let wait = pass.settings.wait(AFTER);
    for set in family.with(Standing::Dangling) {
        if let Some(reason) = set.keep_label_reason() {
            pass.keep(set.member(), reason);
            continue;
        }
        let due = pass.after_first_observed(&set.meta.uid, "", wait);
        pass.add(Finding::new(set.member(), &set.judgement.why).fix(ADVICE).due(due).write(Write::DeleteReplicaSet));
    }
    for (pod, judgement) in family.other_pods_with(Standing::Dangling) {
        if pod.meta.is_terminating() {
            continue;
        }
        let due = pass.after_first_observed(&pod.meta.uid, "", wait);
        let finding = Finding::new(pod, &judgement.why).fix(ADVICE).due(due);
        match pod.meta.labels.get(HASH_LABEL) {
            // Its ReplicaSet may have been another controller's.
            None => pass.add(finding),
            Some(_) if pod.is_dead() => pass.add(finding.write(Write::DeletePod)),
            Some(_) => pass.add(finding.write(Write::EvictPod)),
        }
    }
}
