//! A new pod that needs what an old pod of the same workload holds, while the rollout keeps that pod until the new one works.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    diagnosis::{Cause, Inquiry},
    model::{Kind, Pod, Selector, surroundings::PodSpec, template::containers},
    protocol::{Code, Fix, Lookup},
};

/// What a program prints whose port is taken.
const PORT_TAKEN: [&str; 3] = ["in use", "eaddrinuse", "bind"];

/// `how` completes "old pod web-1 ...". `None` if the rollout may take an old pod away by itself.
pub fn blocked<'a>(inquiry: &Inquiry<'a, '_, '_>, pod: &'a Pod, old: &Pod, how: &str) -> Option<Cause<'a>> {
    let text =
        format!("old pod {} {how}, and the rollout keeps it until new pod {} is ready", old.meta.name, pod.meta.name,);
    Some(Cause::in_pod(pod, Code::BlockedByOldPod, text).object("pod", &old.meta.name).fix(make_room(inquiry)?))
}

/// The strategy under which an old pod goes before its replacement starts. `None` if the workload has that already.
pub fn make_room(inquiry: &Inquiry<'_, '_, '_>) -> Option<Fix> {
    let workload = inquiry.workload;
    let field = match workload.kind {
        Kind::Deployment if workload.max_unavailable == 0 && !workload.recreate => "strategy",
        Kind::DaemonSet if !workload.on_delete => "updateStrategy",
        _ => return None,
    };
    let patch = json!({"spec": {field: {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}}).to_string();
    let cost = if workload.desired == 1 { ", which means a moment of downtime" } else { "" };
    let text = format!("let an old pod go first, with maxSurge 0 and maxUnavailable 1{cost}");
    Some(inquiry.edit_by(text, &["patch", &inquiry.name(), "-p", &patch]))
}

/// `reason` is the scheduler's for the nodes that came closest to fitting.
pub fn keeps_off_nodes<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, reason: &str) -> Option<Cause<'a>> {
    let old = *inquiry.health.old.iter().find(|old| old.ready).filter(|_| inquiry.health.is_new(pod))?;
    let (new, earlier) = inquiry.template().zip(inquiry.template_for(old))?;
    let selects_old = |term: &Value| {
        let is_by_revision =
            term["matchLabelKeys"].as_array().is_some_and(|keys| keys.iter().any(|key| key == "pod-template-hash"));
        !is_by_revision && Selector::deserialize(&term["labelSelector"]).is_ok_and(|it| it.matches(&old.meta.labels))
    };
    let has_term = |terms: &Value| terms.as_array().into_iter().flatten().any(selects_old);
    let repels = |template: &Value| {
        has_term(&template["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"])
    };

    let how = if reason.contains("anti-affinity") && (repels(new) || repels(earlier)) {
        "keeps the new one off its node by their anti-affinity".into()
    } else if reason.contains("free ports") {
        let port = host_ports(new).into_iter().find(|port| host_ports(earlier).contains(port))?;
        format!("holds host port {port}")
    } else if reason.contains("topology spread")
        && !reason.contains("missing")
        && has_term(&new["spec"]["topologySpreadConstraints"])
    {
        "counts in the topology spread, which leaves no place for another".into()
    } else if reason.contains("ReadWriteOncePod") {
        let claim =
            inquiry.workload.claims.iter().find(|claim| PodSpec::read("", &earlier["spec"]).claims.contains(claim))?;
        format!("holds claim {claim}, which only one pod can use")
    } else {
        let device = reason.split_once("Insufficient ").map(|(_, resource)| resource).filter(|it| it.contains('/'))?;
        let [wanted, held] = [new, earlier].map(|template| PodSpec::read("", &template["spec"]).request(device));
        (held >= wanted).then(|| format!("holds the {device} that the new one needs"))?
    };
    blocked(inquiry, pod, old, &how)
}

pub fn host_ports(template: &Value) -> Vec<u64> {
    // On the host network, each port that a container declares is the host's.
    let field = if template["spec"]["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let ports = containers(template).filter_map(|container| container["ports"].as_array()).flatten();
    ports.filter_map(|port| port[field].as_u64().filter(|port| *port > 0)).collect()
}

/// The scheduler knows only of the ports that are declared, so two pods on the host network can meet on one node.
pub fn holds_host_network<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, place: &str) -> Option<Cause<'a>> {
    let health = inquiry.health;
    if health.old.is_empty() || !health.is_new(pod) || inquiry.template()?["spec"]["hostNetwork"] != true {
        return None;
    }
    let node = pod.node.as_ref()?;
    let beside = inquiry.look_up(Lookup::PodsOn { node: node.clone() }).pods_on.get(node)?;
    let old = health.old.iter().find(|old| old.ready && beside.contains(&old.meta.name))?;
    let log = inquiry.log(pod).map(|lines| lines.concat().to_lowercase());
    let likely = match log {
        Some(log) if !PORT_TAKEN.iter().any(|words| log.contains(words)) => return None,
        Some(_) => "",
        None => "most likely ",
    };
    let how = format!("is on the host network of node {node} and {likely}holds the port that the new one needs");
    let crash = format!("{} ends {place}", pod.culprit()?);
    Some(blocked(inquiry, pod, old, &how)?.evidence([crash]).with_log())
}
