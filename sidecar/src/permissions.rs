//! The permissions that a sidecar needs for given settings. The chart's roles come from the same declarations.

use std::collections::BTreeMap;

use revkeeper_policy::{
    model::Kind,
    rules,
    settings::{Mode, Settings},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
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

/// Each permission, and what it is needed for.
pub fn needed(settings: &Settings, enforce: bool, selects_namespaces: bool) -> BTreeMap<Permission, Vec<&'static str>> {
    const READ: [&str; 3] = ["get", "list", "watch"];
    let mut permissions = BTreeMap::<Permission, Vec<&str>>::new();
    let mut need = |verbs: &[&'static str], group, resource: &str, place, purpose| {
        for verb in verbs {
            permissions.entry(Permission { group, resource: resource.into(), verb, place }).or_default().push(purpose);
        }
    };
    for kind in Kind::ALL {
        need(&READ, kind.group(), &kind.plural(), Place::Watched, "judging");
    }
    for rule in rules::ALL {
        let mode = settings.of(rule).mode();
        if mode != Mode::Off {
            rule.reads.iter().for_each(|kind| need(&READ, "", kind.plural(), Place::Watched, rule.name));
        }
        if enforce && mode == Mode::Enforce {
            for write in rule.permissions() {
                need(&[write.verb], write.group, &write.resource, Place::Watched, rule.name);
            }
        }
    }
    if enforce {
        need(&["create", "patch"], "", "events", Place::Watched, "Events");
        need(&["get", "create", "update"], "coordination.k8s.io", "leases", Place::Lease, "the Lease");
    }
    if selects_namespaces {
        need(&["list", "watch"], "", "namespaces", Place::Cluster, "--enforce-namespace-selector");
    }
    permissions
}
