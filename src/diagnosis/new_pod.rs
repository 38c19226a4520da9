//! Causes in a pod that does not become Ready, or does not stay so.

use std::time::Duration;

use super::{Cause, Health, cause::describe_command};
use crate::{
    family::proof::{Lack, Proof, proof},
    model::{Pod, RecentCrash, Symptom, Warning},
    pass::Pass,
    text::{list, saying},
};

pub fn of_pod<'a>(health: &Health<'a>, pod: &'a Pod, pass: &mut Pass<'_>) -> Cause<'a> {
    let mut symptom = pod.symptom();
    let mut text = format!("pod {} is not ready", pod.meta.name);
    if let Some(trouble) = pod.describe_trouble() {
        text = format!("{trouble} in pod {}", pod.meta.name);
        if pod.diagnosis.as_ref().is_none_or(|diagnosis| diagnosis.container.is_none()) {
            text = format!("pod {} is {:?}: {trouble}", pod.meta.name, pod.phase);
        }
    }
    let warning = match symptom {
        Symptom::InvalidImage | Symptom::Config | Symptom::Unschedulable | Symptom::Unscheduled => None,
        _ => pass.warnings(&pod.meta).iter().find(|warning| explains(warning, pod)),
    };
    if let Some(Warning { reason, message, output, .. }) = warning {
        let message = format!("{message}{}", saying(output.as_deref()));
        if &**reason == "FailedMount" {
            symptom = Symptom::Mount;
        }
        text = match symptom {
            Symptom::CrashLoop | Symptom::Crashed | Symptom::ImagePull => format!("{text} ({message})"),
            _ => format!("{message} ({reason}); {text}"),
        };
    } else if matches!(symptom, Symptom::Preparing | Symptom::Unschedulable)
        && let (Some(old), [_, ..]) = (health.old.first(), &*health.workload.claims)
    {
        let claims = list(health.workload.claims.iter().map(|claim| &**claim));
        text += &format!("; it mounts claim {claims}, which old pod {} may still hold", old.meta.name);
    }
    let namespace = &health.family.snapshot.namespace;
    let container = pod.diagnosis.as_ref().and_then(|diagnosis| diagnosis.container.as_ref());
    let next_step = match (symptom, container, &pod.node) {
        _ if pod.waits_for_a_claim() => format!("see kubectl describe pvc -n {namespace}"),
        (Symptom::InvalidImage | Symptom::ImagePull, ..) => "check the image's name and pull secret".into(),
        (Symptom::CrashLoop | Symptom::Crashed, Some(container), _) => {
            let previous = if symptom == Symptom::CrashLoop { " --previous" } else { "" };
            format!("see kubectl logs {} -c {container} -n {namespace}{previous}", pod.meta.name)
        }
        (Symptom::NodeLost, _, Some(node)) => format!("see kubectl describe node {node}"),
        _ => describe_command(health, pod),
    };
    Cause { text, pod: Some(pod), symptom, is_refusal: false, next_step }
}

/// A Ready pod of the wanted revision that has yet to outlive its last run.
pub fn recently_crashed<'a>(health: &Health<'a>) -> Option<(Cause<'a>, &'a RecentCrash)> {
    let has_crashed = |pod: &Pod| {
        let proof = proof(pod, health.workload, Duration::ZERO, health.family.snapshot);
        matches!(proof, Proof::Pending { lacks: Lack::LongerRun, .. })
    };
    let open =
        health.new.iter().filter(|pod| has_crashed(pod)).filter_map(|pod| Some((*pod, pod.recent_crash.as_deref()?)));
    let (pod, recent_crash) = open.max_by_key(|(pod, it)| (it.looping_since.is_some(), it.until, &pod.meta.name))?;
    let (name, namespace) = (&pod.meta.name, &health.family.snapshot.namespace);
    let next_step = format!("see kubectl logs {name} -c {} -n {namespace} --previous", recent_crash.container);
    let saying = saying(pod.termination_message.as_deref());
    let cause =
        Cause::in_pod(pod, Symptom::Crashed, format!("{}{saying} in pod {name}", recent_crash.cause), next_step);
    Some((cause, recent_crash))
}

/// An Event outlives its cause, so only one that fits the pod's state now is believed.
fn explains(warning: &Warning, pod: &Pod) -> bool {
    let Warning { reason, message, .. } = warning;
    match pod.symptom() {
        Symptom::ImagePull => {
            message.starts_with("Failed to pull") && pod.trouble.as_ref().is_none_or(|it| !it.contains("ErrImagePull"))
        }
        // The kubelet has killed it, which its exit code does not show.
        Symptom::CrashLoop | Symptom::Crashed => {
            (&**reason == "Unhealthy" && !message.starts_with("Readiness")) || &**reason == "FailedPostStartHook"
        }
        Symptom::Probe => &**reason == "Unhealthy",
        Symptom::Starting => {
            !matches!(&**reason, "FailedScheduling" | "FailedMount" | "FailedAttachVolume" | "BackOff")
        }
        _ => &**reason != "FailedScheduling",
    }
}
