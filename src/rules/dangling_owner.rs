//! `dangling-owner`: an object whose owners are gone. The garbage collector removes those within seconds, so one that
//! stays shows that it has stalled.
//!
//! A ReplicaSet goes first, or it would replace each pod that leaves. Its pods then dangle in their turn.

use super::{Check, Rule};
use crate::{
    family::Family,
    model::HASH_LABEL,
    pass::Pass,
    plan::Action,
    settings::{Key, Mode},
    standing::Standing,
};

const AFTER: Key = Key::minutes("after", 10);
const ADVICE: &str = "the garbage collector should have removed it, so check kube-controller-manager";

pub static RULE: Rule = Rule {
    name: "dangling-owner",
    finds: "ReplicaSets and pods whose owners are all gone, and that the garbage collector has not removed",
    mode: Mode::Report,
    keys: &[AFTER],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let wait = pass.settings.wait(AFTER);
    for set in family.with(Standing::Dangling) {
        if !pass.protects(set) {
            let due = pass.after_first_sight(&set.set.meta.uid, wait);
            pass.find(set.member(), Action::Delete, due, format!("{}; {ADVICE}", set.judgement.why));
        }
    }
    for (pod, judgement) in family.loose_with(Standing::Dangling) {
        let action = match pod.meta.labels.get(HASH_LABEL) {
            // Its ReplicaSet may have been another controller's.
            None => Action::Report,
            Some(_) if pod.is_dead() => Action::Delete,
            Some(_) => Action::Evict,
        };
        if !pod.meta.is_terminating() {
            let due = pass.after_first_sight(&pod.meta.uid, wait);
            pass.find(pod.into(), action, due, format!("{}; {ADVICE}", judgement.why));
        }
    }
}
