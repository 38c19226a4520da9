//! A pod that has a node and has not crashed, and is still not ready.

use super::{crash, probe, setup};
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::{ContainerRole, Culprit, Event, Pod},
    protocol::{Code, Fix},
};

pub fn of<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let is_starting = inquiry.health.is_starting(pod);
    let or_starting = |code| if is_starting { Code::Starting } else { code };
    let name = &pod.meta.name;
    if let Some((gate, trouble)) = pod.diagnosis.as_ref().and_then(|it| it.gate.as_ref()).zip(pod.trouble.as_ref()) {
        let text = format!("its containers are ready, but {trouble} (pod {name})");
        let fix = (!is_starting)
            .then(|| Fix::mend(format!("mend what the controller behind {gate} checks, or that controller")));
        return Cause::in_pod(pod, or_starting(Code::ReadinessGate), text)
            .fixes(fix)
            .blame(Blame::Likely(&["readinessGates", ".ports"]));
    }
    let events = inquiry.events(&pod.meta);
    if let Some(cause) = setup::from_events(inquiry, pod, events) {
        return cause;
    }
    match pod.culprit() {
        // The kubelet writes the Event before the status.
        Some(culprit) if !culprit.is_running && events.iter().any(|it| &*it.reason == "FailedPostStartHook") => {
            crash::of(inquiry, pod)
        }
        Some(culprit) if culprit.is_running && culprit.role == ContainerRole::Init => {
            let text = format!("{culprit} is still running, so the other containers have not started (pod {name})");
            let fix = (!is_starting).then(|| Fix::mend(format!("provide what {culprit} waits for")));
            let blame = Blame::Likely(&[".command", ".args", ".env", "].image"]);
            Cause::in_pod(pod, or_starting(Code::InitRunning), text).fixes(fix).blame(blame).with_log()
        }
        Some(culprit) if culprit.is_running => probe::fails(inquiry, pod, culprit, events),
        _ if is_starting => {
            let doing = pulling(events).map_or("is starting".into(), |image| format!("is pulling image {image}"));
            Cause::in_pod(pod, Code::Starting, format!("pod {name} {doing}"))
        }
        culprit => culprit.and_then(|culprit| being_created(inquiry, pod, culprit, events)).unwrap_or_else(|| {
            let trouble = pod.describe_trouble().map(|trouble| format!(": {trouble}")).unwrap_or_default();
            Cause::in_pod(pod, Code::NotReady, format!("pod {name} is not ready{trouble}"))
                .fix(inquiry.describe(&format!("pod/{name}")))
                .blame(Blame::Likely(&[]))
        }),
    }
}

/// The image whose pull has begun and not ended.
fn pulling(events: &[Event]) -> Option<&str> {
    let has_ended = |pull: &Event| {
        events.iter().any(|it| &*it.reason == "Pulled" && it.container == pull.container && it.time >= pull.time)
    };
    let pull = events.iter().find(|event| &*event.reason == "Pulling" && !has_ended(event))?;
    crate::text::between(&pull.message, "\"", "\"")
}

/// A container shows as being created until its image is there and its postStart hook has returned.
fn being_created<'a>(
    inquiry: &mut Inquiry<'a, '_, '_>,
    pod: &'a Pod,
    culprit: &Culprit,
    events: &[Event],
) -> Option<Cause<'a>> {
    let name = &pod.meta.name;
    if let Some(image) = pulling(events) {
        let fix = Fix::mend("wait if the image is large, and otherwise check the node's link to the registry");
        return Some(
            Cause::in_pod(pod, Code::ImagePull, format!("image {image} is still being pulled (pod {name})")).fix(fix),
        );
    }
    let has_hook = |container: &&serde_json::Value| container["lifecycle"]["postStart"].is_object();
    let hooked = crate::model::template::containers(inquiry.template_for(pod)?).find(has_hook)?;
    let container = hooked["name"].as_str().unwrap_or(&culprit.name);
    let has_image = events.is_empty() || events.iter().any(|event| &*event.reason == "Pulled");
    let text =
        format!("the postStart hook of container {container} has not returned, so the pod does not start (pod {name})");
    let fix = inquiry.edit("make the hook return, or remove it");
    has_image.then(|| Cause::in_pod(pod, Code::HookRunning, text).fix(fix).blame(Blame::Likely(&["postStart"])))
}
