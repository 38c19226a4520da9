//! The permissions that a sidecar needs for given settings. The chart's roles come from the same declarations.

use std::collections::BTreeMap;

use revkeeper_policy::{
    model::Kind,
    protocol::WriteKind,
    rules,
    settings::{Mode, Reading, Settings, strategies_for},
};
use revkeeper_sidecar::publish::Outlets;

const EXACT_CAUSES: &str = "exact causes";
const DRAIN_REPORTS: &str = "reports of blocked drains";
const SURGES: &str = "surges";
/// That admission plugin lets only someone who may delete an object change its owners.
const GUARDED_SURGES: &str = "surges under OwnerReferencesPermissionEnforcement";
/// The purposes of the permissions without which everything else still works.
pub const OPTIONAL: [&str; 4] = [EXACT_CAUSES, SURGES, GUARDED_SURGES, DRAIN_REPORTS];
pub const DIGEST_KEY: &str = "the digest key";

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
    /// The Lease, or the Secret of the same name.
    Lease,
    Cluster,
}

/// Each permission, and what it is needed for.
pub fn needed(
    settings: &Settings,
    enforce: bool,
    watches_all: bool,
    selects_namespaces: bool,
    outlets: Outlets,
    has_key_file: bool,
) -> BTreeMap<Permission, Vec<&'static str>> {
    const READ: [&str; 3] = ["get", "list", "watch"];
    let mut permissions = BTreeMap::<Permission, Vec<&str>>::new();
    let mut need = |verbs: &[&'static str], group, resource: &str, place, purpose| {
        for verb in verbs {
            permissions.entry(Permission { group, resource: resource.into(), verb, place }).or_default().push(purpose);
        }
    };
    for kind in Kind::WATCHED {
        need(&READ, kind.group(), &kind.plural(), Place::Watched, "judging");
    }
    for rule in rules::all() {
        let mode = settings.strongest_mode(rule, None);
        for reading in rule.reads {
            let (place, purpose) = match reading {
                _ if mode == Mode::Off => continue,
                Reading::Nodes if !enforce || mode != Mode::Enforce => continue,
                Reading::Nodes => (Place::Cluster, rule.name),
                Reading::Cordons if enforce && mode == Mode::Enforce => (Place::Cluster, rule.name),
                Reading::Budgets if enforce && mode == Mode::Enforce => (Place::Watched, rule.name),
                // An install for some namespaces gets no ClusterRole for a report.
                Reading::Cordons if !watches_all => continue,
                Reading::Cordons => (Place::Cluster, DRAIN_REPORTS),
                Reading::Budgets => (Place::Watched, DRAIN_REPORTS),
                Reading::Events | Reading::Revisions | Reading::Surroundings => (Place::Watched, EXACT_CAUSES),
                Reading::Config | Reading::ConfigExistence => (Place::Watched, rule.name),
            };
            reading
                .permissions()
                .iter()
                .for_each(|read| need(&[read.verb], read.group, &read.resource, place, purpose));
        }
        if enforce && mode != Mode::Off && !has_key_file && rule.reads.contains(&Reading::Config) {
            need(&["get", "create", "patch"], "", "secrets", Place::Lease, DIGEST_KEY);
        }
        if enforce && mode == Mode::Enforce {
            let strategies = settings.strategies(rule);
            for kind in rule.writes {
                let only_under = strategies_for(*kind);
                if !only_under.is_empty() && !only_under.iter().any(|it| strategies.contains(it)) {
                    continue;
                }
                for write in kind.permissions() {
                    let purpose = match (kind, write.verb) {
                        (WriteKind::Surge, "delete") => GUARDED_SURGES,
                        (WriteKind::Surge, _) => SURGES,
                        _ => rule.name,
                    };
                    need(&[write.verb], write.group, &write.resource, Place::Watched, purpose);
                }
            }
        }
    }
    if enforce {
        need(&["create", "patch"], "", "events", Place::Watched, "Events");
    }
    if outlets.events {
        need(&["list", "create", "patch"], "", "events", Place::Watched, "--publish events");
    }
    if outlets.reports {
        need(&["list", "create", "patch", "delete"], "openreports.io", "reports", Place::Watched, "--publish reports");
    }
    if enforce || outlets.events || outlets.reports {
        need(&["get", "create", "update"], "coordination.k8s.io", "leases", Place::Lease, "the Lease");
    }
    if selects_namespaces {
        need(&["list", "watch"], "", "namespaces", Place::Cluster, "--enforce-namespace-selector");
    }
    permissions
}
