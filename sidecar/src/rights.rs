//! The rights that a sidecar needs for given settings. The chart's roles follow the same table.

use std::collections::BTreeMap;

use revkeeper_policy::{
    model::Kind,
    rules,
    settings::{Mode, Settings},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub group: &'static str,
    /// With its subresource: `pods/eviction`.
    pub resource: String,
    pub verb: &'static str,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Watched,
    Lease,
    Cluster,
}

type Write = (&'static str, &'static str, &'static str);

const DELETE_PODS: Write = ("delete", "", "pods");
const DELETE_SETS: Write = ("delete", "apps", "replicasets");
const EVICT: Write = ("create", "", "pods/eviction");

fn writes_of(rule: &str) -> &'static [Write] {
    match rule {
        "dead-pod" => &[DELETE_PODS],
        "lingering-pod" | "orphan-pod" | "restart" => &[EVICT],
        "surplus-history" => &[DELETE_SETS],
        "orphan-replicaset" => &[DELETE_SETS, DELETE_PODS, EVICT, ("patch", "", "pods")],
        "dangling-owner" => &[DELETE_SETS, DELETE_PODS, EVICT],
        "config-change" => &[
            EVICT,
            ("patch", "apps", "deployments"),
            ("patch", "apps", "statefulsets"),
            ("patch", "apps", "daemonsets"),
        ],
        _ => &[],
    }
}

/// Each right, and what it is needed for.
pub fn needed(settings: &Settings, enforce: bool, selects_namespaces: bool) -> BTreeMap<Right, Vec<&'static str>> {
    const READ: [&str; 3] = ["get", "list", "watch"];
    let mut rights = BTreeMap::<Right, Vec<&str>>::new();
    let mut need = |verbs: &[&'static str], group, resource: &str, place, purpose| {
        for verb in verbs {
            rights.entry(Right { group, resource: resource.into(), verb, place }).or_default().push(purpose);
        }
    };
    for kind in Kind::ALL {
        need(&READ, kind.group(), &kind.plural(), Place::Watched, "judging");
    }
    for rule in rules::ALL {
        let mode = settings.of(rule).mode();
        if rule.name == "config-change" && mode != Mode::Off {
            need(&READ, "", "configmaps", Place::Watched, rule.name);
            need(&READ, "", "secrets", Place::Watched, rule.name);
        }
        for (verb, group, resource) in writes_of(rule.name).iter().filter(|_| enforce && mode == Mode::Enforce) {
            need(&[verb], group, resource, Place::Watched, rule.name);
        }
    }
    if enforce {
        need(&["create", "patch"], "", "events", Place::Watched, "Events");
        need(&["get", "create", "update"], "coordination.k8s.io", "leases", Place::Lease, "the Lease");
    }
    if selects_namespaces {
        need(&["list", "watch"], "", "namespaces", Place::Cluster, "--enforce-namespace-selector");
    }
    rights
}
