//! The one thing that an experienced operator would name, and the order in which to look for it.

mod claim;
mod crash;
mod dying;
mod image;
pub mod job;
mod node;
mod old_pod;
mod own_pod;
mod probe;
mod refusal;
pub mod rollback;
mod scheduling;
pub mod service;
mod setup;
mod unready;
mod webhook;

use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame, inquiry::has_just_failed},
    model::{Event, Pod, Symptom},
    protocol::Code,
};

pub fn in_pods<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let health = inquiry.health;
    let new = worst(inquiry, &health.new);
    if let Some(pod) = new.filter(|pod| pod.symptom() < Symptom::Unschedulable) {
        return Some(of_pod(inquiry, pod));
    }
    // A lost node looks like pods that do not terminate, and like a taint.
    if let Some(cause) = node::down(inquiry) {
        return Some(cause);
    }
    if let Some(pod) = new.filter(|pod| pod.symptom().is_hard()) {
        return Some(of_pod(inquiry, pod));
    }
    if let Some(cause) = refusal::of_workload(inquiry) {
        return Some(cause);
    }
    // Pods that are turned away as fast as they are made leave only a young one that shows nothing yet.
    if new.is_none_or(|pod| health.is_starting(pod))
        && let Some(cause) = dying::pattern(inquiry)
    {
        return Some(cause);
    }
    let of_new = new.map(|pod| of_pod(inquiry, pod));
    if of_new.as_ref().is_some_and(|cause| cause.code.is_problem()) {
        return of_new;
    }
    if let Some((pod, _)) = health.recently_crashed() {
        return Some(crash::of(inquiry, pod));
    }
    of_new
        .or_else(|| old_pod::leaving(inquiry))
        .or_else(|| old_pod::broken(inquiry, worst(inquiry, &health.old)?))
        .or_else(|| old_pod::moved(inquiry))
}

pub fn unexplained<'a>(inquiry: &Inquiry<'a, '_, '_>) -> Cause<'a> {
    let text = if inquiry.health.is_under_way() {
        "the rollout does not advance, and nothing in its pods says why"
    } else {
        "it is short of pods, and nothing in them says why"
    };
    Cause::new(Code::Stalled, text).fix(inquiry.describe(&inquiry.name())).blame(Blame::Likely(&[]))
}

/// The unready pod that says most about its revision, or the one that was asked about.
fn worst<'a>(inquiry: &Inquiry<'a, '_, '_>, pods: &[&'a Pod]) -> Option<&'a Pod> {
    let is_other = |pod: &Pod| inquiry.snapshot.extras.pod.as_ref() != Some(&pod.meta.name);
    let unready = pods.iter().copied().filter(|pod| !pod.ready);
    unready.min_by_key(|pod| (is_other(pod), pod.symptom(), pod.meta.created, &pod.meta.name))
}

fn of_pod<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let culprit = pod.culprit();
    match (pod.symptom(), culprit) {
        (Symptom::InvalidImage | Symptom::ImagePull, Some(culprit)) => image::of(inquiry, pod, culprit),
        (Symptom::Config, Some(culprit)) => setup::of_container(inquiry, pod, culprit),
        (Symptom::CrashLoop | Symptom::Crashed, Some(_)) => crash::of(inquiry, pod),
        // It runs again, and has yet to fail again.
        (Symptom::Probe | Symptom::Starting, Some(culprit))
            if culprit.is_running && has_just_failed(pod) && crash::is_between_crashes(inquiry, culprit) =>
        {
            crash::of(inquiry, pod)
        }
        (Symptom::Unschedulable, _) => scheduling::unschedulable(inquiry, pod),
        (Symptom::Unscheduled, _) => scheduling::unscheduled(inquiry, pod),
        _ => unready::of(inquiry, pod),
    }
}

/// Of the Events that fit, the latest that recurs. One that came only once counts only if no other does.
fn recurring<'e>(events: impl IntoIterator<Item = &'e Event>) -> Option<&'e Event> {
    events.into_iter().min_by_key(|event| event.count < 2)
}
