//! Whether there is a revision to go back to. A rollback to one that cannot start makes an outage worse.

use std::cmp::Reverse;

use super::{Cause, Health};
use crate::{
    family::{Revision, kinds::Rollout},
    model::{Pod, Symptom},
    pass::Pass,
    text::{count, list},
};

/// Only so many revisions have their config looked up.
const MOST_CHECKED: usize = 3;

/// `, still on 2 pods of revision 1 (web-1)`, or nothing.
pub fn remnant(health: &Health<'_>) -> String {
    let superseded = health.family.revisions().iter().filter(|revision| revision.standing.is_superseded());
    let earlier: Vec<_> = superseded.filter(|revision| revision.total() > 0).collect();
    if earlier.is_empty() {
        return String::new();
    }
    let pods = earlier.iter().map(|revision| revision.total()).fold(0, usize::saturating_add);
    format!(", still on {} of {}", count(pods, "pod"), titles(&earlier))
}

/// What to do where its controller is not at work. Its owner may be holding a rollout half way.
pub fn advice_at_rest(health: &Health<'_>, cause: &Cause<'_>, pass: &mut Pass<'_>) -> String {
    match health.rollout {
        Rollout::Partitioned | Rollout::OnDelete if !health.old.is_empty() => advice(health, Some(cause), pass),
        Rollout::Paused if !health.old.is_empty() => {
            format!("{}; it is paused, so resume it before a rollback", cause.next_step)
        }
        _ => cause.next_step.clone(),
    }
}

/// What to do about a rollout that is stuck.
pub fn advice(health: &Health<'_>, cause: Option<&Cause<'_>>, pass: &mut Pass<'_>) -> String {
    let (kind, namespace) = (health.workload.kind.singular(), &health.family.snapshot.namespace);
    let describe = format!("see kubectl describe {kind}/{} -n {namespace}", health.workload.meta.name);
    let next_step = cause.map_or(&describe, |cause| &cause.next_step);
    // The new template is not at fault, so going back would not help.
    let is_new = |pod| health.new.iter().chain(&health.dead).any(|new| std::ptr::eq(*new, pod));
    let serves_in_full = health.updated() >= health.workload.desired as usize;
    if serves_in_full || cause.and_then(|cause| cause.pod).is_some_and(|pod| !is_new(pod) || pod.waits_for_a_claim()) {
        return next_step.clone();
    }

    let has_history = ask_for_history(health, pass);
    let earlier = ways_back(health);
    // Every one is asked about before any is chosen, so that the plan's reads do not depend on the answers.
    let faults: Vec<Option<String>> = earlier.iter().map(|revision| fault(revision, pass)).collect();
    let Some((way_back, _)) = earlier.iter().zip(&faults).find(|(_, fault)| fault.is_none()) else {
        return match earlier.first().zip(faults.into_iter().flatten().next()) {
            Some((latest, fault)) => format!("{next_step}; there is no way back, since {} {fault}", latest.title()),
            None if !has_history => format!(
                "{next_step}; no pod shows an earlier revision, so see kubectl rollout history {kind}/{} -n {namespace}",
                health.workload.meta.name
            ),
            None => format!("{next_step}; no earlier revision is known to go back to"),
        };
    };
    let usable = earlier.iter().zip(&faults).filter(|(_, fault)| fault.is_none());
    let others: Vec<_> = usable.skip(1).map(|(revision, _)| *revision).collect();
    let doubt = match others[..] {
        _ if way_back.available() > 0 => String::new(),
        [] => " (unverified: no pod shows that it works)".into(),
        _ => format!(" (unverified: no pod shows that it works, and there is also {})", titles(&others)),
    };
    let undo = way_back.undo_command(health.workload, namespace);
    format!("{next_step}, or go back{doubt}: {undo}{}", step_after_undo(health, cause))
}

/// Asks for the ControllerRevisions if there can be earlier ones, and returns whether all revisions are known.
fn ask_for_history(health: &Health<'_>, pass: &mut Pass<'_>) -> bool {
    health.workload.kind.uses_replica_sets()
        || health.workload.is_untouched
        || pass.ask_for_revisions(&health.workload.meta)
}

/// The few revisions that are most likely to work, the best first.
fn ways_back<'a>(health: &Health<'a>) -> Vec<&'a Revision<'a>> {
    // The last that a StatefulSet rolled out in full. Under OnDelete its status does not follow that.
    let last_complete =
        if health.workload.on_delete { None } else { health.workload.revisions.as_ref().map(|it| &*it.current) };
    let mut earlier: Vec<_> =
        health.family.revisions().iter().filter(|it| it.can_be_restored(health.workload)).collect();
    earlier.sort_by_key(|it| Reverse((it.available(), it.total() > 0, last_complete == Some(&it.name))));
    earlier.truncate(MOST_CHECKED);
    earlier
}

/// A StatefulSet stops at its first unready pod, even after a rollback.
fn step_after_undo(health: &Health<'_>, cause: Option<&Cause<'_>>) -> String {
    let stuck = cause.and_then(|cause| cause.pod).filter(|pod| health.kind.has_ordinals() && pod.is_live());
    let Some(pod) = stuck else { return String::new() };
    let name = &pod.meta.name;
    match pod.running_container() {
        Some(container) if pod.symptom().is_hard() => {
            format!("; pod {name} then has to be replaced, once its container {container} can be stopped")
        }
        _ => format!(" && kubectl delete pod/{name} -n {}", health.family.snapshot.namespace),
    }
}

fn titles(revisions: &[&Revision<'_>]) -> String {
    let titles: Vec<String> = revisions.iter().map(|revision| revision.title()).collect();
    list(titles.iter().map(String::as_str))
}

/// Completes "revision 1 ...".
fn fault(revision: &Revision<'_>, pass: &mut Pass<'_>) -> Option<String> {
    let missing: Vec<String> =
        revision.uses.iter().filter(|config| pass.is_missing(config)).map(ToString::to_string).collect();
    if !missing.is_empty() {
        return Some(format!("requires {}, which is gone", list(missing.iter().map(String::as_str))));
    }
    // A full cluster or a lost node is no fault of a revision that serves.
    let is_failing = |pod: &&Pod| {
        let is_own_fault = pod.symptom() < Symptom::Unschedulable;
        !pod.ready && (is_own_fault || revision.available() == 0)
    };
    let pod =
        revision.live().map(|(pod, _)| pod).filter(is_failing).min_by_key(|pod| (pod.symptom(), &pod.meta.name))?;
    let trouble = pod.trouble.as_ref().map(|trouble| format!(" ({trouble})")).unwrap_or_default();
    Some(format!("has failing pods too{trouble}"))
}
