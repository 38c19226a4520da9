//! A Service that does not reach the workload's pods, or reaches others too.
//!
//! Healthy clusters have Services without pods, on undeclared ports, and over several workloads. So each check asks
//! for a sign that the Service is meant for this workload, and that nothing else explains it.

use serde_json::json;

use crate::{
    diagnosis::{Cause, Inquiry},
    model::{Backend, Labels, Port, Ports, Route, Service, is_object_name},
    protocol::{Code, Fix, Lookup},
    text::{list, nearest},
};

const AUXILIARY_PORTS: [&str; 7] = ["metric", "prom", "health", "admin", "debug", "jmx", "management"];

pub fn broken<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let workload = inquiry.workload;
    // Until a pod is ready, its labels may be yet to come, and it is not the Service that is in the way.
    if workload.desired == 0 || inquiry.health.updated() == 0 || workload.meta.has_keep_label {
        return None;
    }
    let routes = inquiry
        .snapshot
        .routes
        .iter()
        .filter(|it| !it.service.meta.is_terminating() && !it.service.meta.has_keep_label);
    routes.into_iter().find_map(|route| {
        let service = &route.service;
        let cause = if service.selects(&workload.pod_labels)
            || inquiry.health.new.iter().any(|pod| service.selects(&pod.meta.labels))
        {
            lacks_port(inquiry, route).or_else(|| selects_others(inquiry, route))
        } else {
            selects_nothing(inquiry, service)
        };
        Some(cause?.object("service", &service.meta.name))
    })
}

fn pairs(labels: impl IntoIterator<Item = (impl std::fmt::Display, impl std::fmt::Display)>) -> String {
    Vec::from_iter(labels.into_iter().map(|(key, value)| format!("{key}={value}"))).join(",")
}

/// A change to the Service. It is a command only where no tool is known to keep the manifests.
fn edit(inquiry: &Inquiry<'_, '_, '_>, service: &Service, text: String, patch: &serde_json::Value) -> Fix {
    if !is_object_name(&service.meta.name) {
        return inquiry.edit(text);
    }
    inquiry
        .edit_by(text, &["patch", &format!("service/{}", service.meta.name), "--type=json", "-p", &patch.to_string()])
}

fn selects_nothing<'a>(inquiry: &mut Inquiry<'a, '_, '_>, service: &Service) -> Option<Cause<'a>> {
    let (health, workload, name) = (inquiry.health, inquiry.workload, &service.meta.name);
    // It may select pods that no workload has, such as an operator's.
    let selected = inquiry.look_up(Lookup::Selected { service: name.clone() }).selected.get(name)?;
    if !selected.is_empty() {
        return None;
    }
    let labels = &workload.pod_labels;
    let lacking: Vec<_> = service.selector.iter().filter(|(key, value)| labels.get(key) != Some(value)).collect();
    let instead = |(key, _): &&(crate::text::Text, _)| {
        let keys = || labels.iter().map(|(key, _)| &**key).filter(|it| service.selector.get(it).is_none());
        let is_renamed = |other: &&str| other.rsplit('/').next() == key.rsplit('/').next();
        let key = labels.get(key).map(|_| &**key).or(keys().find(is_renamed)).or(nearest(key, keys()))?;
        Some((key.to_owned(), labels.get(key)?))
    };
    let instead: Vec<_> = lacking.iter().filter_map(instead).collect();
    let have =
        if instead.is_empty() { "which they do not have".into() } else { format!("and they have {}", pairs(instead)) };
    let has_old = health.old.iter().any(|pod| service.selects(&pod.meta.labels));
    let scope = if has_old { "none of its new pods, and has none once the rollout ends" } else { "none of its pods" };
    let wants = pairs(lacking.iter().map(|(key, value)| (key, value)));
    let text = format!("Service {name} selects {scope}: it asks for label {wants}, {have}");

    let is_earlier = |revision: &&crate::family::Revision<'_>| {
        revision.replica_set.is_some_and(|set| service.selects(&set.pod_labels))
    };
    let earlier = health.family.revisions().iter().find(is_earlier);
    let selector: &Labels = &workload.selector.match_labels;
    let patch = json!([{"op": "replace", "path": "/spec/selector", "value": selector}]);
    let reselect = (!selector.is_empty() && workload.selector.match_expressions.is_none()).then(|| {
        edit(
            inquiry,
            service,
            format!("make the Service select {}", pairs(selector.iter().map(|(key, value)| (key, value)))),
            &patch,
        )
    });
    let cause = Cause::new(Code::ServiceSelectsNothing, text)
        .evidence(earlier.map(|revision| format!("the pods of {} had that label", revision.short_title())));
    Some(cause.fixes(reselect).fix(inquiry.edit(format!("give its pods label {wants}"))))
}

/// Whether the template has a port for any of the Service's. Charts often list a further one that is turned off.
fn reaches(service: &Service, ports: &Ports) -> bool {
    service.ports.iter().any(|port| ports.suggests(&port.target))
}

/// Whether its first port goes by a name that the template lacks, while the template has a port that it leaves out.
fn was_renamed(service: &Service, ports: &Ports) -> bool {
    let is_lost = |target: &Port| matches!(target, Port::Name(_)) && !ports.declares(target);
    service.ports.first().is_some_and(|first| is_lost(&first.target)) && unserved(service, ports).next().is_some()
}

fn unserved<'p>(service: &'p Service, ports: &'p Ports) -> impl Iterator<Item = u16> + 'p {
    let is_target = |number: u16, name: Option<&str>| {
        service.ports.iter().any(|port| match &port.target {
            Port::Number(target) => *target == number,
            Port::Name(target) => name == Some(target),
        })
    };
    ports.declared.iter().filter(move |(number, name)| !is_target(*number, name.as_deref())).map(|(number, _)| *number)
}

fn lacks_port<'a>(inquiry: &Inquiry<'a, '_, '_>, Route { service, others }: &Route) -> Option<Cause<'a>> {
    let (workload, name) = (inquiry.workload, &service.meta.name);
    let (ports, first) = (&workload.ports, service.ports.first()?);
    // Where another workload has the port, the Service is that one's, and this one is selected by mistake if at all.
    let is_reached = reaches(service, ports) && !was_renamed(service, ports);
    if service.is_headless || is_reached || others.iter().any(|other| reaches(service, &other.ports)) {
        return None;
    }
    // A second Service is often for a port that only a config file or an injected container opens.
    let is_sound = |other: &Route| {
        other.service.selects(&workload.pod_labels) && !other.service.is_headless && reaches(&other.service, ports)
    };
    let is_second = inquiry.snapshot.routes.iter().any(is_sound) && !service.is_named_after(&workload.meta.name);
    // Many templates declare only the port that is scraped or probed.
    let is_auxiliary = |name: &str| AUXILIARY_PORTS.iter().any(|word| name.contains(word));
    let declares_no_main_port = ports.declared.iter().all(|(_, name)| name.as_deref().is_some_and(is_auxiliary));
    let may_listen = matches!(first.target, Port::Number(_)) && declares_no_main_port;
    if is_second || may_listen || (!others.is_empty() && !service.is_named_after(&workload.meta.name)) {
        return None;
    }
    let has = if ports.declared.is_empty() {
        "its pods declare no port".into()
    } else {
        format!("its pods declare only {ports}")
    };
    let text = format!("Service {name} sends port {} to targetPort {}, and {has}", first.port, first.target);
    let spare = Vec::from_iter(unserved(service, ports));
    let meant = spare.iter().find(|number| **number == first.port || spare.len() == 1);
    let fix = match meant {
        Some(number) => {
            let patch = json!([{"op": "replace", "path": "/spec/ports/0/targetPort", "value": number}]);
            edit(inquiry, service, format!("set the Service's targetPort to {number}"), &patch)
        }
        None => inquiry.edit("set the Service's targetPort to the port that the program listens on"),
    };
    let declare = inquiry.edit(match &first.target {
        Port::Number(number) => format!("if the program does listen on {number}, declare that port"),
        name => format!("give the container's port the name {name}"),
    });
    Some(Cause::new(Code::ServicePort, text).fixes([fix, declare]))
}

fn selects_others<'a>(inquiry: &Inquiry<'a, '_, '_>, Route { service, others }: &Route) -> Option<Cause<'a>> {
    let (workload, name) = (inquiry.workload, &service.meta.name);
    // A pod that lacks a port's name is left out of the endpoints, and does no harm.
    let numbered = service
        .ports
        .iter()
        .find(|port| matches!(port.target, Port::Number(_)) && workload.ports.declares(&port.target));
    let first_word = |name: &str| name.split('-').next().map(String::from);
    let lacks_port = |other: &Backend| numbered.is_some() && !reaches(service, &other.ports);
    // A canary, or the other half of a blue-green pair, has the port and a name like its own.
    let is_stranger = |other: &Backend| {
        let is_unrelated = other.has_own_service && first_word(&other.name) != first_word(&workload.meta.name);
        is_unrelated
            && service.is_named_after(&workload.meta.name)
            && (numbered.is_some() || reaches(service, &other.ports))
    };
    let strangers: Vec<&Backend> = others.iter().filter(|other| lacks_port(other) || is_stranger(other)).collect();
    let first = strangers.first().filter(|_| !service.is_headless)?;
    let titles: Vec<String> =
        strangers.iter().map(|other| format!("{}/{}", other.kind.singular(), other.name)).collect();
    let why = match numbered.filter(|_| lacks_port(first)) {
        Some(port) => format!(", which have no port {}, so some requests fail", port.target),
        None => ", so some requests go to the wrong program".into(),
    };
    let selector = pairs(service.selector.iter().map(|(key, value)| (key, value)));
    let text = format!(
        "Service {name} also selects the pods of {} by {selector}{why}",
        list(titles.iter().map(String::as_str))
    );
    let narrow = inquiry.edit("narrow the Service's selector to a label that only its own pods have");
    let mut cause = Cause::new(Code::ServiceSelectsOthers, text)
        .fixes([narrow, Fix::mend(format!("take that label off {}", titles[0]))]);
    cause.objects.extend(titles);
    Some(cause)
}
