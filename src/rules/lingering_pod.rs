//! `lingering-pod`: a live pod that its old ReplicaSet does not want and has not removed.

use super::{Check, Rule, described};
use crate::{
    family::{Family, Set},
    model::Workload,
    pass::Pass,
    plan::Action,
    settings::{Key, Mode},
    snapshot::Sight,
};

const AFTER: Key = Key::minutes("after", 5);

pub static RULE: Rule = Rule {
    name: "lingering-pod",
    finds: described("live pods of an old revision that wants no pods"),
    mode: Mode::Enforce,
    keys: &[AFTER],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(deployment) = family.deployment() else { return };
    for set in family.superseded().filter(|set| set.set.desired == 0 && !set.set.meta.is_terminating()) {
        for pod in set.live() {
            if let Some(need) = still_needed(family, deployment, set) {
                pass.keep(set.pod(pod), format!("it may still be needed: Deployment {} {need}", deployment.meta.name));
                continue;
            }
            // The generation restarts the wait if the ReplicaSet was scaled up and down between two looks.
            let state = format!("{}/{}", pod.meta.uid, set.set.generation);
            let due = pass.after_first_sight(&state, pass.settings.wait(AFTER));
            let reason = format!(
                "still running under old {}, which wants no pods, while Deployment {} has all {} from its current revision",
                set.set.title(),
                deployment.meta.name,
                deployment.desired,
            );
            pass.find(set.pod(pod), Action::Evict, due, reason);
        }
    }
}

fn still_needed(family: &Family<'_>, deployment: &Workload, old: &Set<'_>) -> Option<String> {
    // Statuses lag behind pods and watches lag behind each other, so the lowest count is the one believed.
    let available = match family.current() {
        Some(current) if current.set.meta.is_terminating() => 0,
        Some(current) => {
            let serving = current.pods.iter().filter(|pod| pod.is_serving()).count();
            current.set.available.min(current.set.desired).min(serving.try_into().unwrap_or(u32::MAX))
        }
        None if family.snapshot.sight == Sight::Lineage => deployment.available.saturating_sub(old.set.available),
        None => 0,
    };
    let available = available.min(deployment.updated).min(deployment.available);
    if deployment.paused || !deployment.observed {
        deployment.unsettled()
    } else if deployment.desired == 0 {
        Some("is scaled to zero".into())
    } else {
        (available < deployment.desired)
            .then(|| format!("has {available} of {} pods available from its current revision", deployment.desired))
    }
}
