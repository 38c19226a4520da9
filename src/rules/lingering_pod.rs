//! `lingering-pod`: a live pod that its old ReplicaSet does not want and has not removed.
//!
//! That includes a ReplicaSet which still wants some pods. Once it has more available than it wants, the Deployment
//! controller stops scaling it down, so it never reaches zero by itself.

use super::Check;
use crate::{
    family::{Family, Set},
    model::{Pod, Workload},
    pass::{Finding, Pass},
    protocol::{Coverage, Severity, Write, WriteKind},
    settings::{Key, Mode, Rule},
    text::count,
};

const AFTER: Key = Key::minutes("after", 5).about("From when the state was first observed.");

pub static RULE: Rule = Rule {
    name: "lingering-pod",
    finds: "live pods of an old revision that does not want them",
    details: "A live pod that its old ReplicaSet has not wanted for 5m, while the Deployment is unpaused, wants \
        replicas, and has them all ready from its current revision. If it has not, and the ReplicaSet still \
        wants other pods, the pod holds up the rollout and is reported.",
    severity: Severity::Warning,
    mode: Mode::Enforce,
    keys: &[AFTER],
    writes: &[WriteKind::EvictPod],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(deployment) = family.deployment() else { return };
    let name = &deployment.meta.name;
    for set in family.superseded().filter(|set| !set.meta.is_terminating()) {
        let wants = match set.desired {
            0 => "no pods".into(),
            pods => format!("only {}", count(pods as usize, "pod")),
        };
        for pod in unwanted(set) {
            let need = still_needed(family, deployment, set);
            let holds_up_rollout = set.desired > 0 && !deployment.paused;
            if let Some(need) = &need
                && !holds_up_rollout
            {
                pass.keep(set.pod(pod), format!("it may still be needed: Deployment {name} {need}"));
                continue;
            }
            let found = format!("still running under old {}, which wants {wants}", set.title());
            // The generation restarts the wait if the ReplicaSet was scaled up and down between two looks.
            let generation = set.generation;
            let wait = pass.settings.wait(AFTER);
            if let Some(need) = need {
                let due = pass.after_first_observed(&pod.meta.uid, &format!("needed at {generation}"), wait);
                let reason = format!(
                    "{found}, and that holds up the rollout; it stays because Deployment {name} {need}; the \
                     ReplicaSet's Events say why it is not deleted"
                );
                pass.add(Finding::new(set.pod(pod), reason).due(due));
                continue;
            }
            let due = pass.after_first_observed(&pod.meta.uid, &format!("spare at {generation}"), wait);
            let reason =
                format!("{found}, while Deployment {name} has all {} from its current revision", deployment.desired);
            let finding = Finding::new(set.pod(pod), reason).due(due).write(Write::EvictPod);
            pass.add(finding.resting_on([family.others_still_ready(deployment)]));
        }
    }
}

/// As many live pods as it has too many. The order is fixed, so that two processes choose the same ones.
fn unwanted<'a>(set: &Set<'a>) -> Vec<&'a Pod> {
    let mut pods: Vec<&Pod> = set.live().collect();
    pods.sort_by_key(|&pod| (pod.meta.has_keep_label, pod.ready, &pod.meta.name));
    pods.truncate(pods.len().saturating_sub(set.desired as usize));
    pods
}

fn still_needed(family: &Family<'_>, deployment: &Workload, old: &Set<'_>) -> Option<String> {
    // Statuses lag behind pods and watches lag behind each other, so the lowest count is the one believed.
    let available = match family.current() {
        Some(current) if current.meta.is_terminating() => 0,
        Some(current) => {
            let serving = current.pods.iter().filter(|pod| pod.is_serving()).count();
            current.available.min(current.desired).min(serving.try_into().unwrap_or(u32::MAX))
        }
        None if family.snapshot.coverage == Coverage::Lineage => deployment.available.saturating_sub(old.available),
        None => 0,
    };
    let available = available.min(deployment.updated).min(deployment.available);
    if deployment.paused || !deployment.observed {
        return deployment.unsettled();
    }
    if deployment.desired == 0 {
        return Some("is scaled to zero".into());
    }
    if available < deployment.desired {
        return Some(format!("has {available} of {} pods available from its current revision", deployment.desired));
    }
    None
}
