//! `surplus-history`: empty old ReplicaSets beyond `revisionHistoryLimit`.
//!
//! Kubernetes trims history only when a rollout completes, so a run of failed deploys keeps every ReplicaSet.

use std::cmp::Reverse;

use super::Check;
use crate::{
    family::{Family, Set},
    pass::{Finding, Pass},
    protocol::{Severity, Write, WriteKind},
    settings::{Key, Mode, Rule},
};

const AFTER: Key = Key::minutes("after", 10).about("From the ReplicaSet's creation.");

pub static RULE: Rule = Rule {
    name: "surplus-history",
    finds: "empty old ReplicaSets beyond their Deployment's revisionHistoryLimit",
    details: "Empty old ReplicaSets beyond `revisionHistoryLimit` and older than 10m, while one revision has all \
        desired replicas available, less the strategy's `maxUnavailable`, and at least one. One that still \
        has dead pods waits for them to go.",
    severity: Severity::Info,
    mode: Mode::Enforce,
    keys: &[AFTER],
    writes: &[WriteKind::DeleteReplicaSet],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(deployment) = family.deployment() else { return };
    let (name, limit) = (&deployment.meta.name, deployment.history_limit);

    let mut history: Vec<&Set<'_>> = family.superseded().filter(|set| is_idle(set)).collect();
    if history.len() <= limit as usize {
        return;
    }
    history.retain(|set| {
        let placed = set.revision.is_some() && set.meta.created.is_some();
        if !placed {
            pass.keep(set.member(), "it has no revision annotation or creation time, so its age is unknown".into());
        }
        placed
    });
    history.sort_by_key(|&set| Reverse((set.revision, set.meta.created, &set.meta.name)));

    // While nothing serves in full, any old revision may be the way back. A rollout takes its maxUnavailable from the
    // old revision at once, so in a stalled one the rest is all that can be expected.
    let in_full = deployment.desired.saturating_sub(deployment.max_unavailable).max(1);
    let serving = (family.sets.iter())
        .filter(|set| set.standing().is_revision() && !set.meta.is_terminating())
        .filter(|set| deployment.observed && deployment.desired > 0 && set.available >= in_full)
        .max_by_key(|set| (set.revision, &set.meta.name));

    for set in history.into_iter().skip(limit as usize) {
        if let Some(reason) = set.keep_label_reason() {
            pass.keep(set.member(), reason);
            continue;
        }
        let Some(serving) = serving else {
            pass.keep(set.member(), format!("no revision of Deployment {name} is serving in full"));
            continue;
        };
        if set.has_pods() {
            pass.keep(set.member(), "it still has dead or terminating pods".into());
            continue;
        }
        if family.moved().any(|pod| set.is_origin_of(&pod.meta, &deployment.meta)) {
            pass.keep(set.member(), "a surge may have to hand a pod back to it".into());
            continue;
        }
        let due = set.meta.created.and_then(|created| pass.after(created, pass.settings.wait(AFTER)));
        let reason = format!(
            "empty, and beyond the {limit} that Deployment {name} keeps (revisionHistoryLimit), while {} serves in full",
            serving.title(),
        );
        pass.add(Finding::new(set.member(), reason).due(due).write(Write::DeleteReplicaSet));
    }
}

fn is_idle(set: &Set<'_>) -> bool {
    let wants_nothing = set.observed && set.desired == 0 && set.total == 0;
    wants_nothing && !set.meta.is_terminating() && set.live().next().is_none()
}
