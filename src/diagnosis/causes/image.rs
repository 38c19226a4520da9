//! An image that cannot be pulled.

use super::recurring;
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::{Culprit, Pod, Symptom},
    protocol::{Code, Fix},
    text::{between, clip},
};

const OF_IMAGE: Blame = Blame::Only(&["].image", "imagePullPolicy"]);
const OF_ACCESS: Blame = Blame::Only(&["imagePullSecrets", "].image", "serviceAccountName"]);
const DENIALS: [&str; 5] = ["unauthorized", "authoriz", "denied", "forbidden", "no basic auth"];
const OUTAGES: [&str; 7] =
    ["dial tcp", "no such host", "timeout", "x509", "server gave http", "service unavailable", "bad gateway"];

pub fn of<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, culprit: &Culprit) -> Cause<'a> {
    let (state, message) =
        (culprit.waiting.as_deref().unwrap_or_default(), culprit.message.as_deref().unwrap_or_default());
    let in_template = inquiry.container(pod, &culprit.name)["image"].as_str();
    let image = between(message, "image \"", "\"").or(between(message, "reference \"", "\"")).or(in_template);
    // The runtime spells a short name out in full.
    let image = in_template.filter(|own| image.is_none_or(|image| image.ends_with(own))).or(image);
    let subject =
        image.map_or(format!("the image of {culprit}"), |image| format!("image {} of {culprit}", clip(image, 200)));
    let place = format!("({state}, pod {})", pod.meta.name);
    let correct = inquiry.edit("correct the image's name or tag");
    if pod.symptom() == Symptom::InvalidImage {
        let text = format!("{subject} is no valid image name {place}");
        return Cause::in_pod(pod, Code::InvalidImage, text).fix(correct).blame(OF_IMAGE);
    }
    if state == "ErrImageNeverPull" {
        let text = format!("{subject} is not on its node, and imagePullPolicy is Never {place}");
        let fixes = [inquiry.edit("set imagePullPolicy to IfNotPresent"), Fix::mend("load the image onto the node")];
        return Cause::in_pod(pod, Code::ImagePull, text).fixes(fixes).blame(OF_IMAGE);
    }

    let events = inquiry.events(&pod.meta);
    let failures = events.iter().filter(|it| it.message.starts_with("Failed to pull") && it.is_about(&culprit.name));
    // While it backs off, an older kubelet gives the reason only in an Event.
    let has_reason = !message.is_empty() && (!message.starts_with("Back-off") || message.contains("ErrImagePull"));
    let error = if has_reason { message } else { recurring(failures).map_or("", |event| &event.message) };
    let lacking = events.iter().find(|event| &*event.reason == "FailedToRetrieveImagePullSecret");
    let lacking = lacking.and_then(|event| between(&event.message, "(", ")"));
    let mut evidence = Vec::from_iter(lacking.map(|names| format!("its pull secret {names} does not exist")));
    evidence.extend(
        image
            .zip(in_template)
            .filter(|(image, own)| !image.contains(own) && !own.contains(image))
            .map(|(_, own)| format!("its template has {own}, so an admission webhook has rewritten the image")),
    );

    let detail = last_words(error);
    let lower = error.replace(image.unwrap_or("\0"), "").to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let cause = if has(&["no match for platform"]) {
        let text = format!("{subject} is not built for its node's platform {place}");
        Cause::in_pod(pod, Code::ImagePull, text).fix(Fix::mend("build the image for that platform")).blame(OF_IMAGE)
    } else if has(&["toomanyrequests", "too many requests"]) {
        let text = format!("the registry's rate limit keeps {subject} from being pulled {place}");
        Cause::in_pod(pod, Code::ImagePull, text)
            .fix(inquiry.edit("pull with credentials, or from a mirror"))
            .blame(OF_ACCESS)
    } else if has(&DENIALS) {
        let text = format!("the registry denies the pull of {subject}: {detail} {place}");
        let access = match lacking {
            Some(names) => Fix::mend(format!("create Secret {names} with credentials for the registry")),
            None => inquiry.edit("give it imagePullSecrets that may pull the image"),
        };
        Cause::in_pod(pod, Code::ImageDenied, text).fixes([access, correct]).blame(OF_ACCESS)
    } else if has(&["not found", "notfound", "manifest unknown"]) {
        let text = format!("{subject} was not found in its registry {place}");
        Cause::in_pod(pod, Code::ImageNotFound, text).fixes([correct, Fix::mend("push the image")]).blame(OF_IMAGE)
    } else if has(&OUTAGES) {
        let registry = image.map_or("docker.io", registry_of);
        let text = format!("registry {registry} cannot be reached for {subject}: {detail} {place}");
        Cause::in_pod(pod, Code::RegistryUnreachable, text)
            .fixes([
                Fix::mend(format!("make {registry} reachable from the nodes")),
                inquiry.edit("correct the registry's name"),
            ])
            .shared(format!("registry {registry} cannot be reached"))
            .blame(OF_IMAGE)
    } else {
        let colon = if detail.is_empty() { "" } else { ": " };
        let text = format!("{subject} cannot be pulled{colon}{detail} {place}");
        Cause::in_pod(pod, Code::ImagePull, text)
            .fix(inquiry.edit("check the image's name and pull secret"))
            .blame(OF_ACCESS)
    };
    cause.evidence(evidence)
}

/// Each layer of the runtime puts its own words, and the image's name, before the registry's.
fn last_words(error: &str) -> String {
    clip(error.rsplit_once("\": ").map_or(error, |(_, last)| last), 200).into()
}

fn registry_of(image: &str) -> &str {
    let first = image.split_once('/').map(|(first, _)| first);
    first.filter(|first| first.contains(['.', ':']) || *first == "localhost").unwrap_or("docker.io")
}
