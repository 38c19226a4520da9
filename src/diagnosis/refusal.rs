//! Causes in the API server, which refuses to create or delete what the rollout needs.

use super::{Cause, Health};
use crate::{
    model::{Symptom, Warning},
    pass::Pass,
};

pub fn refusal<'a>(health: &Health<'a>, pass: &mut Pass<'_>) -> Option<Cause<'a>> {
    let workload = health.workload;
    let mut next_step = "change the template, or the quota or policy that refuses it";
    let text = if let Some(refusal) = workload.progressing.as_ref().and_then(|it| it.refusal.as_ref()) {
        format!("its new ReplicaSet cannot be created ({refusal})")
    } else if let Some(trouble) = workload.trouble.as_ref().filter(|it| it.starts_with("FailedDelete")) {
        next_step = "change the policy or webhook that refuses it";
        format!("pods cannot be deleted ({trouble})")
    } else if let Some(trouble) = &workload.trouble {
        format!("new pods cannot be created ({trouble})")
    } else {
        // Only a Deployment has a condition for this. The other kinds leave an Event, which outlives its cause.
        let pods = || health.new.iter().chain(&health.old);
        let has_all = pods().count() + health.leaving.len() >= workload.desired as usize;
        if workload.kind.uses_replica_sets() || has_all {
            return None;
        }
        let latest_pod = pods().filter_map(|pod| pod.meta.created).max();
        let is_refusal = |warning: &&Warning| &*warning.reason == "FailedCreate" && warning.time >= latest_pod;
        format!(
            "new pods cannot be created (FailedCreate: {})",
            pass.warnings(&workload.meta).iter().find(is_refusal)?.message
        )
    };
    Some(Cause { text, pod: None, symptom: Symptom::Unknown, is_refusal: true, next_step: next_step.into() })
}
