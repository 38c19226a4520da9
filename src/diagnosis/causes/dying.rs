//! Pods that are evicted or turned away by their kubelet, one after the other.

use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    protocol::{Code, Fix, Outlook},
    text::clip,
};

pub fn pattern<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let (pods, _) = inquiry.health.dying().filter(|_| inquiry.workload.job.is_none())?;
    let (latest, first) = (pods.first()?, pods.last()?);
    let trouble = latest.trouble.as_deref().unwrap_or("no cause is given");
    // How its containers then ended says nothing more.
    let verdict = trouble.split_once("; container ").map_or(trouble, |(verdict, _)| verdict);
    let text =
        format!("its pods keep dying: {} (pod {})", clip(verdict.trim_end_matches(['.', ' ']), 300), latest.meta.name);
    let fix = if trouble.contains("EmptyDir") {
        inquiry.edit("raise the volume's sizeLimit, or make it write less there")
    } else if trouble.contains("ephemeral") {
        inquiry.edit("raise its ephemeral-storage request and limit, or make it write less")
    } else if trouble.contains("low on resource") {
        inquiry.edit("request as much as it uses")
    } else if trouble.starts_with("OutOf") || trouble.starts_with("NodeAffinity") || trouble.starts_with("NodePorts") {
        inquiry.edit("leave nodeName out, so that the scheduler finds a node that fits")
    } else {
        Fix::mend("mend what the message names")
    };
    let cause = Cause::in_pod(latest, Code::PodsKeepDying, text).fix(fix).since(first.since);
    let outlook = if inquiry.health.is_short() { Outlook::Unlikely } else { Outlook::Open };
    Some(cause.outlook(outlook).blame(Blame::Likely(&[
        "sizeLimit",
        "ephemeral",
        "nodeName",
        "volumes",
        "resources",
        "ecurityContext",
    ])))
}
