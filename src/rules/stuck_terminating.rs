//! `stuck-terminating`: a pod that is still there long after its grace period ended.
//!
//! It only reports. Forcing the deletion would hide a container that may still be running.

use std::time::Duration;

use super::Check;
use crate::{
    family::{Family, Standing, kinds},
    model::{Pod, Workload},
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Key, Mode, Rule},
    text::list,
};

const AFTER: Key = Key::minutes("after", 10).about("From the pod's deletion deadline.");

const KUBELET_DELAY: Duration = Duration::from_secs(30);

pub static RULE: Rule = Rule {
    name: "stuck-terminating",
    finds: "pods of a workload that are still there after their grace period",
    details: "A pod of any kind of workload that is 10m past its deletion deadline, with the cause and what it \
        blocks.",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(now) = pass.now() else { return };
    let awaits_recreate = family.awaits_recreate();
    let owned = family.sets.iter().flat_map(|set| set.pods.iter().map(move |pod| (*pod, set.standing(), Some(set))));
    let others = family.other_pods.iter().map(|(pod, judgement)| (*pod, judgement.standing, None));

    for (pod, standing, set) in owned.chain(others) {
        let Some(deadline) = pod.meta.deleted else { continue };
        if standing == Standing::Foreign {
            continue;
        }
        // Within its grace period it is no finding at all, nor while its kubelet reports that it has ended.
        let overdue = deadline.plus(KUBELET_DELAY.min(pass.settings.wait(AFTER)));
        if now < overdue {
            pass.look_again(if now < deadline { deadline } else { overdue });
            continue;
        }
        let blocks = match set {
            Some(set) if set.meta.is_terminating() => format!("; it holds up the deletion of {}", set.title()),
            Some(_) if awaits_recreate && standing.is_superseded() && !pod.is_dead() => {
                "; it holds up a Recreate rollout, so no new pod has started".into()
            }
            None if let Some(workload) = waiting_owner(pod, family) => {
                format!("; {} {} makes no replacement until it has gone", workload.kind, workload.meta.name)
            }
            _ => String::new(),
        };
        let (cause, fix) = cause(pod, &family.snapshot.namespace);
        let reason = format!("{cause}, and it should have been gone at {deadline}{blocks}");
        let due = pass.after(deadline, pass.settings.wait(AFTER));
        pass.add(Finding::new(set.map_or_else(|| family.member_of(pod), |set| set.pod(pod)), reason).fix(fix).due(due));
    }
}

/// The workload that needs this pod's name for its replacement.
fn waiting_owner<'a>(pod: &Pod, family: &Family<'a>) -> Option<&'a Workload> {
    let workload = family.snapshot.workload.as_ref()?;
    let is_short = family.direct_pods().filter(|pod| pod.is_live()).count() < workload.desired as usize;
    let is_waiting = is_short && !workload.meta.is_terminating() && kinds::of(workload.kind)?.has_ordinals();
    (is_waiting && pod.meta.is_controlled_by(workload.kind, &workload.meta)).then_some(workload)
}

/// Also gives what to do about it.
fn cause(pod: &Pod, namespace: &str) -> (String, String) {
    if !pod.meta.finalizers.is_empty() {
        let finalizers = list(pod.meta.finalizers.iter().map(|name| &**name));
        return (format!("finalizer {finalizers} has not been removed"), "check the controller that added it".into());
    }
    match &pod.node {
        Some(node) => {
            ("the kubelet has not confirmed that it stopped".into(), format!("see kubectl describe node {node}"))
        }
        None => {
            ("it has no node or finalizer".into(), format!("see kubectl describe pod/{} -n {namespace}", pod.meta.name))
        }
    }
}
