//! The one thing that an experienced operator would name: a refusal, else a container, else an Event, else the spec.

use super::{
    Health,
    new_pod::of_pod,
    old_pod::{leaving_pod, moved_pod, old_pod},
    refusal::refusal,
};
use crate::{
    model::{Pod, Symptom},
    pass::Pass,
};

pub struct Cause<'a> {
    /// It quotes what a program has printed, unless the caller has removed that from the snapshot.
    pub text: String,
    /// `None` if it lies in no pod.
    pub pod: Option<&'a Pod>,
    pub symptom: Symptom,
    /// Whether the API server refuses its pods or its ReplicaSet.
    pub is_refusal: bool,
    /// Where to look next, or what to do.
    pub next_step: String,
}

impl<'a> Cause<'a> {
    pub(super) fn in_pod(pod: &'a Pod, symptom: Symptom, text: String, next_step: String) -> Self {
        Self { text, pod: Some(pod), symptom, is_refusal: false, next_step }
    }

    /// Whether it will stay until someone acts.
    pub fn is_hard(&self) -> bool {
        self.is_refusal || self.symptom.is_hard()
    }
}

/// `None` if nothing shows what it waits for.
pub fn find_cause<'a>(health: &Health<'a>, pass: &mut Pass<'_>) -> Option<Cause<'a>> {
    let worst = |pods: &[&'a Pod]| {
        pods.iter()
            .copied()
            .filter(|pod| !pod.ready)
            .min_by_key(|pod| (pod.symptom(), pod.meta.created, &pod.meta.name))
    };
    let new = worst(&health.new);
    if let Some(pod) = new.filter(|pod| pod.symptom().is_hard()) {
        return Some(of_pod(health, pod, pass));
    }
    if let Some(refusal) = refusal(health, pass) {
        return Some(refusal);
    }
    if let Some(pod) = health.dead.iter().copied().min_by(|a, b| a.latest_death_first(b))
            // Pods that are turned away as fast as they are made leave only a young one that shows nothing yet.
            && let Some(trouble) = &pod.trouble
            && new.is_none_or(|new| pod.since.zip(new.meta.created).is_some_and(|(died, born)| born.since(died).as_secs() < 5))
            && health.dead.len() >= 3
            && health.is_short()
    {
        let text = format!("its pods keep dying, the last being {}: {trouble}", pod.meta.name);
        return Some(Cause::in_pod(pod, Symptom::CrashLoop, text, describe_command(health, pod)));
    }
    if let Some(pod) = new {
        return Some(of_pod(health, pod, pass));
    }
    leaving_pod(health).or_else(|| old_pod(health, worst(&health.old)?, pass)).or_else(|| moved_pod(health))
}

pub(super) fn describe_command(health: &Health<'_>, pod: &Pod) -> String {
    format!("see kubectl describe pod/{} -n {}", pod.meta.name, health.family.snapshot.namespace)
}
