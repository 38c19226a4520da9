//! Whether there is a revision to go back to. A rollback to one that cannot start makes an outage worse.

use std::cmp::Reverse;

use super::{Cause, Health};
use crate::{
    kinds::{Earlier, Rollout},
    model::{Pod, Symptom},
    pass::Pass,
    text::{count, list},
};

/// Only so many revisions have their config looked up.
const MOST_CHECKED: usize = 3;

impl Health<'_> {
    /// `, still on 2 pods of revision 1 (web-1)`, or nothing.
    pub fn remnant(&self) -> String {
        let mut earlier = self.kind.earlier_revisions(self.workload, self.family);
        earlier.retain(|revision| revision.total > 0);
        match earlier.iter().map(|revision| revision.total).fold(0, usize::saturating_add) {
            0 => String::new(),
            pods => format!(", still on {} of {}", count(pods, "pod"), list(earlier.iter().map(|it| &*it.title))),
        }
    }

    /// What to do where its controller is not at work. Its owner may be holding a rollout half way.
    pub fn advice_at_rest(&self, cause: &Cause<'_>, pass: &mut Pass<'_>) -> String {
        match self.rollout {
            Rollout::Partitioned | Rollout::OnDelete if !self.old.is_empty() => self.advice(Some(cause), pass),
            Rollout::Paused if !self.old.is_empty() => {
                format!("{}; it is paused, so resume it before a rollback", cause.next_step)
            }
            _ => cause.next_step.clone(),
        }
    }

    /// What to do about a rollout that is stuck.
    pub fn advice(&self, cause: Option<&Cause<'_>>, pass: &mut Pass<'_>) -> String {
        let (kind, namespace) = (self.workload.kind.singular(), &self.family.snapshot.namespace);
        let describe = format!("see kubectl describe {kind}/{} -n {namespace}", self.workload.meta.name);
        let next_step = cause.map_or(&describe, |cause| &cause.next_step);
        // The new template is not at fault, so going back would not help.
        let is_new = |pod| self.new.iter().chain(&self.dead).any(|new| std::ptr::eq(*new, pod));
        let serves_in_full = self.new.iter().filter(|pod| pod.ready).count() >= self.workload.desired as usize;
        if serves_in_full
            || cause.and_then(|cause| cause.pod).is_some_and(|pod| !is_new(pod) || pod.waits_for_a_claim())
        {
            return next_step.clone();
        }

        let mut earlier = self.kind.earlier_revisions(self.workload, self.family);
        earlier.sort_by_key(|revision| (Reverse(revision.available), Reverse(revision.total > 0)));
        earlier.truncate(MOST_CHECKED);
        // Every one is asked about before any is chosen, so that the plan's reads do not depend on the answers.
        let faults: Vec<Option<String>> = earlier.iter().map(|revision| fault(revision, pass)).collect();
        let Some((way_back, _)) = earlier.iter().zip(&faults).find(|(_, fault)| fault.is_none()) else {
            return match earlier.first().zip(faults.into_iter().flatten().next()) {
                Some((latest, fault)) => format!("{next_step}; there is no way back, since {} {fault}", latest.title),
                None if !self.workload.kind.uses_replica_sets() && !self.workload.is_untouched => format!(
                    "{next_step}; no pod shows an earlier revision, so see kubectl rollout history {kind}/{} -n {namespace}",
                    self.workload.meta.name
                ),
                None => format!("{next_step}; no earlier revision is known to go back to"),
            };
        };
        let usable = earlier.iter().zip(&faults).filter(|(_, fault)| fault.is_none());
        let others: Vec<&str> = usable.skip(1).map(|(revision, _)| &*revision.title).collect();
        let doubt = match others[..] {
            _ if way_back.available > 0 => String::new(),
            [] => " (unverified: no pod shows that it works)".into(),
            _ => format!(" (unverified: no pod shows that it works, and there is also {})", list(others)),
        };
        // A StatefulSet stops at its first unready pod, even after a rollback.
        let stuck = cause.and_then(|cause| cause.pod).filter(|pod| self.kind.has_ordinals() && pod.is_live());
        let then = stuck.map(|pod| format!(" && kubectl delete pod/{} -n {namespace}", pod.meta.name));
        format!("{next_step}, or go back{doubt}: {}{}", way_back.undo_command, then.unwrap_or_default())
    }
}

/// Completes "revision 1 ...".
fn fault(revision: &Earlier<'_>, pass: &mut Pass<'_>) -> Option<String> {
    let missing: Vec<String> =
        revision.uses.iter().filter(|config| pass.is_missing(config)).map(ToString::to_string).collect();
    if !missing.is_empty() {
        return Some(format!("requires {}, which is gone", list(missing.iter().map(String::as_str))));
    }
    // A full cluster or a lost node is no fault of a revision that serves.
    let is_failing = |pod: &&&Pod| {
        let is_own_fault = pod.symptom() < Symptom::Unschedulable;
        !pod.ready && (is_own_fault || revision.available == 0)
    };
    let pod = revision.pods.iter().filter(is_failing).min_by_key(|pod| (pod.symptom(), &pod.meta.name))?;
    let trouble = pod.trouble.as_ref().map(|trouble| format!(" ({trouble})")).unwrap_or_default();
    Some(format!("has failing pods too{trouble}"))
}
