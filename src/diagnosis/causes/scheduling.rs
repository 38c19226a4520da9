//! A pod that has no node.

use std::time::Duration;

use serde_json::Value;

use super::{claim, own_pod};
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame, inquiry::command},
    model::{
        Pod,
        surroundings::{PodSpec, Taint},
        template::{nanos, shown},
    },
    protocol::{Code, Fix, Lookup},
    text::{Text, between, clip, list},
};

/// The scheduler gives each node's first objection, in this order. So the nodes with the last came closest to fitting.
const FILTERS: [&str; 10] = [
    "unschedulable",
    "taint",
    "node affinity/selector",
    "free ports",
    "Too many pods",
    "Insufficient",
    "ReadWriteOncePod",
    "volume",
    "topology spread",
    "affinity rules",
];
const OF_PLACE: Blame = Blame::Only(&["nodeSelector", "affinity", "tolerations"]);
/// A replacement is made within this time of a preemption.
const AFTER_PREEMPTION: Duration = Duration::from_secs(300);

/// No scheduler has looked at it.
pub fn unscheduled<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let trouble = pod.trouble.as_deref().unwrap_or_default();
    let text = format!("pod {} is Pending: {trouble}", pod.meta.name);
    let fix = if trouble.contains("scheduling gate") {
        Fix::mend("have the controller that owns the gate remove it")
    } else if trouble.starts_with("no scheduler") {
        inquiry.edit("start that scheduler, or correct schedulerName")
    } else if inquiry.health.is_starting(pod) {
        return Cause::in_pod(pod, Code::Starting, text);
    } else {
        return Cause::in_pod(pod, Code::NotScheduled, text)
            .fix(Fix::mend("check that kube-scheduler runs"))
            .shared("the scheduler places no pods".into());
    };
    Cause::in_pod(pod, Code::NotScheduled, text).fix(fix).blame(Blame::Only(&["schedulerName", "schedulingGates"]))
}

pub fn unschedulable<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let trouble = pod.trouble.as_deref().unwrap_or("Unschedulable");
    let reasons = trouble.split_once("are available: ").map_or(trouble, |(_, reasons)| reasons);
    let rank = |reason: &&str| FILTERS.iter().rposition(|filter| reason.contains(filter));
    let reason = reasons.split(", ").max_by_key(rank).unwrap_or_default();
    let has = |words| reason.contains(words);
    let names_claim = reasons.to_lowercase().contains("persistentvolumeclaim") && !has("ReadWriteOncePod");

    let found = if let Some(cause) = own_pod::keeps_off_nodes(inquiry, pod, reason) {
        Some(cause)
    } else if names_claim || has("persistent volumes to bind") {
        claim::of(inquiry, pod, reasons)
    } else if let Some(resource) = between(reason, "Insufficient ", " ") {
        Some(no_room(inquiry, pod, resource))
    } else if has("taint") {
        Some(taint(inquiry, pod, reason))
    } else if has("node affinity/selector") {
        Some(no_match(inquiry, pod))
    } else if has("were unschedulable") {
        Some(cordoned(inquiry, pod))
    } else {
        None
    };
    let scheduler = format!("pod {} is {}", pod.meta.name, clip(trouble, 400));
    match found {
        Some(cause) => cause.evidence([scheduler]),
        None => other(inquiry, Cause::in_pod(pod, Code::Unschedulable, scheduler), reason),
    }
}

fn other<'a>(inquiry: &mut Inquiry<'a, '_, '_>, cause: Cause<'a>, reason: &str) -> Cause<'a> {
    let add_nodes = Fix::mend("add nodes");
    let (fixes, blame) = if reason.contains("free ports") {
        let ports = inquiry.template().map(own_pod::host_ports).unwrap_or_default();
        let ports: Vec<String> = ports.iter().map(ToString::to_string).collect();
        let fix = format!("do without host port {}, which another pod holds on each node", ports.join(", "));
        (vec![inquiry.edit(fix), add_nodes], Blame::Only(&["hostPort", "hostNetwork", ".ports"]))
    } else if reason.contains("anti-affinity") {
        (
            vec![inquiry.edit("make its anti-affinity preferred, or run fewer replicas"), add_nodes],
            Blame::Only(&["affinity"]),
        )
    } else if reason.contains("pod affinity") {
        (
            vec![Fix::mend("start the pods that its pod affinity requires"), inquiry.edit("correct the affinity")],
            Blame::Only(&["affinity"]),
        )
    } else if reason.contains("topology spread") {
        let fix = inquiry.edit("correct the topologyKey, or set whenUnsatisfiable to ScheduleAnyway");
        (vec![fix, add_nodes], Blame::Only(&["topologySpreadConstraints"]))
    } else if reason.contains("volume") {
        (
            vec![Fix::mend("add a node where its volume can be attached")],
            Blame::Only(&["volumes", "nodeSelector", "affinity"]),
        )
    } else if reason.contains("Too many pods") || reason.contains("no nodes") {
        return cause.fix(add_nodes).shared("no node can take another pod".into());
    } else {
        let pod = cause.pod.map(|pod| format!("pod/{}", pod.meta.name)).unwrap_or_default();
        (vec![inquiry.describe(&pod)], Blame::Likely(&["nodeSelector", "affinity", "resources"]))
    };
    cause.fixes(fixes).blame(blame)
}

fn no_room<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, resource: &str) -> Cause<'a> {
    let own = inquiry.template_for(pod).map(|template| PodSpec::read("", &template["spec"]).request(resource));
    let request = inquiry.pod_spec(pod).map(|spec| spec.request(resource)).or(own);
    let asks = request
        .map_or(format!("it requests {resource}"), |it| format!("it requests {} of {resource}", shown(resource, it)));
    let largest = inquiry.nodes().map(|nodes| nodes.largest.get(resource).and_then(|it| nanos(it)).unwrap_or_default());
    let preempted = preemption(inquiry, pod);
    let changed = own.filter(|own| Some(*own) != request).map(|own| {
        format!(
            "its template requests {}, so a LimitRange or an admission webhook has changed that",
            shown(resource, own)
        )
    });
    let lower = inquiry.edit(format!("lower its {resource} request"));
    let blame = Blame::Only(&["resources.requests", "resources.limits", "nodeSelector", "affinity"]);

    let cause = match largest.filter(|largest| request.is_some_and(|request| request > *largest)) {
        Some(0) => Cause::in_pod(pod, Code::NoRoom, format!("{asks}, which no node has")).fixes([
            Fix::mend(format!("add a node with {resource}, or the device plugin for it")),
            inquiry.edit("drop the request"),
        ]),
        Some(largest) => {
            Cause::in_pod(pod, Code::NoRoom, format!("{asks}, and the largest node has {}", shown(resource, largest)))
                .fixes([lower, Fix::mend("add a larger node")])
        }
        None if let Some(preempted) = preempted => {
            let text = format!("{preempted}, and its replacement finds no room: {asks}");
            let fixes = [Fix::mend("add nodes"), inquiry.edit("give it a higher priorityClassName"), lower];
            return Cause::in_pod(pod, Code::Preempted, text).fixes(fixes);
        }
        None => Cause::in_pod(pod, Code::NoRoom, format!("{asks}, and no node has that much free"))
            .fixes(frees_enough(inquiry, pod, resource, request))
            .fixes([Fix::mend("add nodes"), lower])
            .shared(format!("no node has enough free {resource}")),
    };
    cause.evidence(changed).blame(blame)
}

/// Where an old pod requests as much, the new one fits once that has gone.
fn frees_enough(inquiry: &mut Inquiry<'_, '_, '_>, pod: &Pod, resource: &str, request: Option<i128>) -> Option<Fix> {
    let old = *inquiry.health.old.iter().find(|old| old.ready).filter(|_| inquiry.health.is_new(pod))?;
    let held = PodSpec::read("", &inquiry.template_for(old)?["spec"]).request(resource);
    own_pod::make_room(inquiry).filter(|_| request.is_some_and(|request| held >= request))
}

fn preemption(inquiry: &mut Inquiry<'_, '_, '_>, pod: &Pod) -> Option<String> {
    // Its predecessor had its name, or the same start to it.
    let stem = |name: &'_ str| name.rsplit_once('-').map(|(stem, _)| stem.to_owned());
    let all = &inquiry.look_up(Lookup::Preemptions).preemptions;
    let is_recent = |time: Option<crate::time::Time>| time.map(|time| time.plus(AFTER_PREEMPTION)) >= pod.meta.created;
    let (victim, event) =
        all.iter().find(|(name, event)| stem(name) == stem(&pod.meta.name) && is_recent(event.time))?;
    let by = event.related.as_ref().map_or("a pod".into(), |name| format!("pod {name}"));
    Some(format!("its pod {victim} was preempted by {by} of higher priority"))
}

fn taint<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, reason: &str) -> Cause<'a> {
    let tolerations = inquiry.template_for(pod).and_then(|template| template["spec"]["tolerations"].as_array());
    let tolerates = |taint: &Taint, it: &Value| {
        let is = |field: &str, value: &str| it[field].as_str().is_none_or(|given| given.is_empty() || given == value);
        let has_value = it["operator"] == "Exists" || it["value"].as_str().unwrap_or_default() == &*taint.value;
        is("key", &taint.key) && is("effect", &taint.effect) && has_value
    };
    let taints = inquiry.nodes().into_iter().flat_map(|nodes| &nodes.taints);
    let taints = taints.filter(|taint| !tolerations.into_iter().flatten().any(|it| tolerates(taint, it)));
    let title = |Taint { key, value, effect }: &Taint| {
        format!("{key}{}{value}:{effect}", if value.is_empty() { "" } else { "=" })
    };
    let mut names: Vec<String> = taints.map(title).collect();
    if names.is_empty() {
        names.extend(between(reason, "{", "}").map(String::from));
    }
    if names.is_empty() {
        let fixes = [Fix::mend("remove the taint"), inquiry.edit("tolerate it")];
        return Cause::in_pod(pod, Code::Taint, "the nodes have taints that it does not tolerate")
            .fixes(fixes)
            .blame(OF_PLACE);
    }
    let names = list(names.iter().map(String::as_str));
    Cause::in_pod(pod, Code::Taint, format!("it does not tolerate the nodes' taint {names}"))
        .fixes([Fix::mend("remove the taint"), inquiry.edit("tolerate it")])
        .shared(format!("the nodes have taint {names}"))
        .blame(OF_PLACE)
}

fn no_match<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let template = inquiry.template_for(pod).unwrap_or(&Value::Null);
    let selector = inquiry
        .pod_spec(pod)
        .map_or_else(|| PodSpec::read("", &template["spec"]).node_selector, |it| it.node_selector.clone());
    let mut wanted: Vec<(Text, Vec<Text>)> =
        selector.iter().map(|(key, value)| (key.clone(), vec![value.clone()])).collect();
    let required = &template["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    for term in required["nodeSelectorTerms"][0]["matchExpressions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| it["operator"] == "In")
    {
        let values = term["values"].as_array().into_iter().flatten().filter_map(Value::as_str).map(Text::from);
        wanted.extend(term["key"].as_str().map(|key| (key.into(), values.collect())));
    }
    let nodes = inquiry.nodes();
    let lacking =
        nodes.and_then(|nodes| wanted.iter().find(|(key, values)| values.iter().all(|value| nodes.lack(key, value))));
    let label = |(key, values): &(Text, Vec<Text>)| format!("{key}={}", values.join(" or "));
    let text = match lacking {
        Some(lacking) => {
            let known = nodes.and_then(|nodes| nodes.labels.get(&lacking.0));
            let known = known.map(|values| format!("; they have {}", list(values.iter().map(|it| &**it))));
            format!(
                "it asks for a node with label {}, and no node has that{}",
                label(lacking),
                known.unwrap_or_default()
            )
        }
        None if wanted.is_empty() => "no node that it could use matches its node affinity".into(),
        None => format!("no node that it could use has {}", Vec::from_iter(wanted.iter().map(label)).join(" and ")),
    };
    let fixes = [inquiry.edit("correct its nodeSelector or node affinity"), Fix::mend("label or add such a node")];
    Cause::in_pod(pod, Code::NodeSelector, text).fixes(fixes).blame(OF_PLACE)
}

fn cordoned<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let names: Vec<&str> = inquiry.nodes().into_iter().flat_map(|nodes| &nodes.cordoned).map(|name| &**name).collect();
    let text = match names[..] {
        [] => "the nodes are cordoned".into(),
        _ => format!("the nodes are cordoned: {}", list(names.iter().copied())),
    };
    let fix = Fix::mend("once its maintenance is over, uncordon a node");
    let fix = names
        .iter()
        .take(1)
        .filter(|name| crate::model::is_object_name(name))
        .fold(fix, |fix, name| fix.by(command(&["kubectl", "uncordon", name])));
    Cause::in_pod(pod, Code::Cordoned, &text).fixes([fix, Fix::mend("add nodes")]).shared(text)
}
