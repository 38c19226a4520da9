//! A node that has stopped reporting. What the status of its pods says is then out of date.

use std::time::Duration;

use crate::{
    diagnosis::{Cause, Inquiry},
    model::{Pod, Symptom},
    protocol::{Code, Fix},
};

/// A kubelet that runs confirms the end of a pod within this time of its grace period's.
const KUBELET_DELAY: Duration = Duration::from_secs(30);

pub fn down<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let (health, now) = (inquiry.health, inquiry.snapshot.now);
    let is_lost = |pod: &Pod| pod.symptom() == Symptom::NodeLost;
    let is_overdue =
        |pod: &Pod| pod.meta.finalizers.is_empty() && pod.meta.deleted.is_some_and(|due| now > due.plus(KUBELET_DELAY));
    let is_untouched = |pod: &Pod| pod.symptom() == Symptom::Unknown && !pod.ready && !health.is_starting(pod);
    let pods = health.new.iter().chain(&health.old).chain(&health.leaving).copied();
    let suspects: Vec<&Pod> =
        pods.filter(|pod| pod.node.is_some() && (is_lost(pod) || is_overdue(pod) || is_untouched(pod))).collect();
    // Where its pods have gone, only a replacement that has no node is left.
    let names_taint = |pod: &&Pod| {
        pod.symptom() == Symptom::Unschedulable && pod.trouble.as_ref().is_some_and(|it| it.contains("taint"))
    };
    let homeless = health.new.iter().copied().find(names_taint);
    if suspects.is_empty() && homeless.is_none() {
        return None;
    }

    let nodes = if suspects.iter().any(|pod| is_lost(pod)) {
        inquiry.look_up(crate::protocol::Lookup::Nodes).all_nodes.as_ref()
    } else {
        inquiry.nodes()
    };
    let is_down = |pod: &&Pod| match (nodes, &pod.node) {
        (Some(nodes), Some(node)) => nodes.down.contains_key(node) || (is_lost(pod) && !nodes.down.is_empty()),
        _ => is_lost(pod),
    };
    let (pod, node, fate) = match (suspects.into_iter().find(is_down), homeless, nodes) {
        (Some(pod), ..) if pod.meta.is_terminating() => (pod, pod.node.as_ref()?, "on it cannot finish terminating"),
        (Some(pod), ..) => (pod, pod.node.as_ref()?, "is on it"),
        (None, Some(pod), Some(nodes)) if nodes.down.len() == nodes.count => {
            (pod, nodes.down.keys().next()?, "has no other node to go to")
        }
        _ => return None,
    };
    let waits = homeless.filter(|other| !std::ptr::eq(*other, pod));
    let mut fixes = vec![Fix::mend(format!("bring node {node} back"))];
    if pod.node.is_some() {
        fixes.push(Fix::mend("if its machine is surely off, delete the Node, which releases its pods"));
    }
    let cause = Cause::in_pod(
        pod,
        Code::NodeDown,
        format!("node {node} has stopped reporting, and pod {} {fate}", pod.meta.name),
    );
    let cause = cause
        .object("node", node)
        .evidence(waits.map(|other| format!("pod {} is Unschedulable, with no other node to go to", other.meta.name)))
        .since(nodes.and_then(|nodes| *nodes.down.get(node)?));
    Some(cause.fixes(fixes).shared(format!("node {node} is down")))
}
