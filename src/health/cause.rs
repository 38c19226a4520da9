//! The one thing that an experienced operator would name: a refusal, else a container, else an Event, else the spec.

use std::time::Duration;

use super::Health;
use crate::{
    kinds::Rollout,
    lookup::Warning,
    model::{Pod, Probation, Symptom},
    pass::Pass,
    proof::{Lack, Proof, proof},
    text::list,
};

pub struct Cause<'a> {
    /// It quotes a program only under [`crate::snapshot::Snapshot::shows_output`], which no caller that writes sets.
    pub text: String,
    /// `None` if it lies in no pod.
    pub pod: Option<&'a Pod>,
    pub symptom: Symptom,
    /// Whether the API server refuses its pods or its ReplicaSet.
    pub is_refusal: bool,
    /// Where to look next, or what to do.
    pub next_step: String,
}

impl Cause<'_> {
    /// Whether it will stay until someone acts.
    pub fn is_hard(&self) -> bool {
        self.is_refusal || self.symptom.is_hard()
    }
}

impl<'a> Health<'a> {
    /// Whether there is any sign of trouble, as opposed to pods that are starting. It takes no lookup.
    pub fn shows_trouble(&self) -> bool {
        let lacks_pods = self.new.len() + self.old.len() + self.leaving.len() < self.workload.desired as usize;
        self.workload.trouble.is_some()
            || (lacks_pods
                && self.workload.available == 0
                && self.new.is_empty()
                && !self.workload.kind.uses_replica_sets())
            || self.new.iter().chain(&self.old).any(|pod| pod.symptom().is_hard())
    }

    /// `None` if nothing shows what it waits for.
    pub fn cause(&self, pass: &mut Pass<'_>) -> Option<Cause<'a>> {
        let worst = |pods: &[&'a Pod]| {
            pods.iter()
                .copied()
                .filter(|pod| !pod.ready)
                .min_by_key(|pod| (pod.symptom(), pod.meta.created, &pod.meta.name))
        };
        let new = worst(&self.new);
        if let Some(pod) = new.filter(|pod| pod.symptom().is_hard()) {
            return Some(self.of_pod(pod, pass));
        }
        if let Some(refusal) = self.refusal(pass) {
            return Some(refusal);
        }
        if let Some(pod) = self.dead.iter().copied().min_by(|a, b| a.latest_death_first(b))
            // Pods that are turned away as fast as they are made leave only a young one that shows nothing yet.
            && let Some(trouble) = &pod.trouble
            && new.is_none_or(|new| pod.since.zip(new.meta.created).is_some_and(|(died, born)| born.since(died).as_secs() < 5))
            && self.dead.len() >= 3
            && self.is_short()
        {
            let text = format!("its pods keep dying, the last being {}: {trouble}", pod.meta.name);
            return Some(self.about(pod, text, self.describe_command(pod)));
        }
        if let Some(pod) = new {
            return Some(self.of_pod(pod, pass));
        }
        self.leaving_pod().or_else(|| self.old_pod(worst(&self.old)?, pass)).or_else(|| self.moved_pod())
    }

    /// A Ready pod of the wanted revision that has yet to outlive its last run.
    pub fn on_probation(&self) -> Option<(Cause<'a>, &'a Probation)> {
        let has_crashed = |pod: &Pod| {
            let proof = proof(pod, self.workload, Duration::ZERO, self.family.snapshot);
            matches!(proof, Proof::Pending { lacks: Lack::LongerRun, .. })
        };
        let open =
            self.new.iter().filter(|pod| has_crashed(pod)).filter_map(|pod| Some((*pod, pod.probation.as_deref()?)));
        let (pod, probation) = open.max_by_key(|(pod, it)| (it.looping_since.is_some(), it.until, &pod.meta.name))?;
        let (name, namespace) = (&pod.meta.name, &self.family.snapshot.namespace);
        let next_step = format!("see kubectl logs {name} -c {} -n {namespace} --previous", probation.container);
        let saying = self.family.snapshot.quote(pod.last_words.as_deref());
        let cause = self.about(pod, format!("{}{saying} in pod {name}", probation.cause), next_step);
        Some((Cause { symptom: Symptom::Crashed, ..cause }, probation))
    }

    fn refusal(&self, pass: &mut Pass<'_>) -> Option<Cause<'a>> {
        let workload = self.workload;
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
            let pods = || self.new.iter().chain(&self.old);
            let has_all = pods().count() + self.leaving.len() >= workload.desired as usize;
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

    pub fn of_pod(&self, pod: &'a Pod, pass: &mut Pass<'_>) -> Cause<'a> {
        let mut symptom = pod.symptom();
        let mut text = format!("pod {} is not ready", pod.meta.name);
        if let Some(trouble) = self.family.snapshot.trouble_of(pod) {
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
            let message = format!("{message}{}", self.family.snapshot.quote(output.as_deref()));
            if &**reason == "FailedMount" {
                symptom = Symptom::Mount;
            }
            text = match symptom {
                Symptom::CrashLoop | Symptom::Crashed | Symptom::ImagePull => format!("{text} ({message})"),
                _ => format!("{message} ({reason}); {text}"),
            };
        } else if matches!(symptom, Symptom::Preparing | Symptom::Unschedulable)
            && let (Some(old), [_, ..]) = (self.old.first(), &*self.workload.claims)
        {
            let claims = list(self.workload.claims.iter().map(|claim| &**claim));
            text += &format!("; it mounts claim {claims}, which old pod {} may still hold", old.meta.name);
        }
        let namespace = &self.family.snapshot.namespace;
        let container = pod.diagnosis.as_ref().and_then(|diagnosis| diagnosis.container.as_ref());
        let next_step = match (symptom, container, &pod.node) {
            _ if pod.waits_for_a_claim() => format!("see kubectl describe pvc -n {namespace}"),
            (Symptom::InvalidImage | Symptom::ImagePull, ..) => "check the image's name and pull secret".into(),
            (Symptom::CrashLoop | Symptom::Crashed, Some(container), _) => {
                let previous = if symptom == Symptom::CrashLoop { " --previous" } else { "" };
                format!("see kubectl logs {} -c {container} -n {namespace}{previous}", pod.meta.name)
            }
            (Symptom::NodeLost, _, Some(node)) => format!("see kubectl describe node {node}"),
            _ => self.describe_command(pod),
        };
        Cause { text, pod: Some(pod), symptom, is_refusal: false, next_step }
    }

    /// Under Recreate, and in a StatefulSet or DaemonSet, no new pod starts until the old one has gone.
    fn leaving_pod(&self) -> Option<Cause<'a>> {
        let pod = *self.leaving.iter().min_by_key(|pod| (pod.meta.deleted, &pod.meta.name))?;
        let holder = match &*pod.meta.finalizers {
            [] => pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default(),
            finalizers => format!(", held by finalizer {}", list(finalizers.iter().map(|name| &**name))),
        };
        let text = format!("pod {} is still terminating{holder}", pod.meta.name);
        Some(Cause { symptom: Symptom::Unknown, ..self.about(pod, text, self.describe_command(pod)) })
    }

    fn old_pod(&self, pod: &'a Pod, pass: &mut Pass<'_>) -> Option<Cause<'a>> {
        let mut cause = self.of_pod(pod, pass);
        cause.text += "; that pod is on an old revision";
        let revisions = self.workload.revisions.as_deref();
        let is_held_back = revisions.is_some_and(|it| it.partition > 0 && it.updated_ordinal(&pod.meta.name).is_none());
        let is_stuck = (pod.does_no_work() || cause.symptom == Symptom::Mount) && !pod.waits_for_a_claim();
        let delete = format!("kubectl delete pod/{} -n {}", pod.meta.name, self.family.snapshot.namespace);
        if is_stuck && self.workload.on_delete {
            cause.text += ", and OnDelete does not replace it";
            cause.next_step = delete;
        } else if is_stuck && is_held_back {
            cause.text += ", where the partition holds it";
            cause.next_step = format!("lower the partition, and then: {delete}");
        } else if is_stuck && self.kind.has_ordinals() {
            cause.text += ", and keeps its StatefulSet from going on";
            cause.next_step = delete;
        } else if self.rollout == Rollout::InProgress && !self.kind.has_ordinals() {
            // Its controller is about to remove it.
            return None;
        } else if let Some(container) = pod.running_container().filter(|_| cause.symptom.is_hard()) {
            cause.text += &format!(", but its container {container} runs and may be at work");
        }
        Some(cause)
    }

    /// No ReplicaSet removes a pod that a surge has moved, so it outlasts a rollout, and scaling to zero.
    fn moved_pod(&self) -> Option<Cause<'a>> {
        let unwanted = if self.workload.desired == 0 { &self.new[..] } else { &[] };
        let pod = *self.old.iter().chain(unwanted).find(|pod| pod.is_moved())?;
        let (name, namespace) = (&pod.meta.name, &self.family.snapshot.namespace);
        let text = format!("pod {name} still runs, since a surge has moved it out of its ReplicaSet");
        let next_step = format!(
            "a sidecar or revkeeper restart that is at work removes it; otherwise: kubectl delete pod/{name} -n {namespace}"
        );
        Some(Cause { symptom: Symptom::Unknown, ..self.about(pod, text, next_step) })
    }

    fn about(&self, pod: &'a Pod, text: String, next_step: String) -> Cause<'a> {
        Cause { text, pod: Some(pod), symptom: Symptom::CrashLoop, is_refusal: false, next_step }
    }

    fn describe_command(&self, pod: &Pod) -> String {
        format!("see kubectl describe pod/{} -n {}", pod.meta.name, self.family.snapshot.namespace)
    }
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
