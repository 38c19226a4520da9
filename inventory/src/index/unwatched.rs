//! What a dump has of the things that a sidecar would look up: Warning Events, nodes, budgets, claims,
//! ControllerRevisions and which config exists.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_policy::{
    model::{Budget, ConfigKind},
    protocol::{ConfigState, Coverage, Found, Snapshot},
    text::Text,
};
use serde_json::Value;

#[derive(Default)]
pub struct Unwatched {
    /// By namespace. Nodes are under the empty one.
    found: BTreeMap<Text, Found>,
    /// The namespaces of which the dump has any Event, and so is taken to have them all.
    has_events: BTreeSet<Text>,
    config: BTreeMap<(Text, ConfigKind), BTreeSet<Text>>,
}

impl Unwatched {
    /// Whether more than the metadata of this kind is of use.
    pub fn reads_whole(kind: &str) -> bool {
        matches!(kind, "Event" | "Node" | "PodDisruptionBudget" | "PersistentVolumeClaim" | "ControllerRevision")
    }

    pub fn config_kind(kind: &str) -> Option<ConfigKind> {
        [ConfigKind::ConfigMap, ConfigKind::Secret].into_iter().find(|config| format!("{config:?}") == kind)
    }

    pub fn add_whole(&mut self, kind: &str, object: &Value) {
        let namespace = Text::from(object["metadata"]["namespace"].as_str().unwrap_or_default());
        let found = self.found.entry(namespace.clone()).or_default();
        match kind {
            "Event" => {
                found.add_event(object);
                found.add_probe_event(object);
                self.has_events.insert(namespace);
            }
            "ControllerRevision" => found.add_revision(object),
            "Node" => found.add_node(object),
            "PersistentVolumeClaim" => found.add_claim(object),
            _ => found.add_budget(object),
        }
    }

    pub fn add_config(&mut self, namespace: Text, kind: ConfigKind, name: Text) {
        self.config.entry((namespace, kind)).or_default().insert(name);
    }

    /// Answers in advance whatever the policy could ask about this family.
    pub fn fill(&self, snapshot: &mut Snapshot) {
        let unready = || snapshot.pods.iter().filter(|pod| pod.is_live() && !pod.ready);
        if let Some(found) = self.found.get(&snapshot.namespace) {
            let uids = unready().map(|pod| &pod.meta.uid).chain(snapshot.workload.iter().map(|it| &it.meta.uid));
            snapshot.facts.found.warnings =
                uids.filter_map(|uid| Some((uid.clone(), found.warnings.get(uid)?.clone()))).collect();
            let covers_one =
                |budget: &&Budget| snapshot.pods.iter().any(|pod| budget.selector.matches(&pod.meta.labels));
            snapshot.facts.found.budgets = found.budgets.iter().filter(covers_one).cloned().collect();
            let claims = snapshot.workload.iter().flat_map(|workload| workload.claims.iter());
            snapshot.facts.found.claims =
                claims.filter_map(|name| Some((name.clone(), *found.claims.get(name)?))).collect();
            let owner = snapshot.workload.iter().map(|workload| &workload.meta.uid);
            snapshot.facts.found.revisions =
                owner.filter_map(|uid| Some((uid.clone(), found.revisions.get(uid)?.clone()))).collect();
            if self.has_events.contains(&snapshot.namespace) {
                let serving = snapshot.pods.iter().filter(|pod| pod.is_serving()).map(|pod| &pod.meta.uid);
                snapshot.facts.found.probes =
                    serving.map(|uid| (uid.clone(), found.probes.get(uid).copied().flatten())).collect();
            }
        }
        if let Some(Found { nodes, .. }) = self.found.get("") {
            let names = unready().filter_map(|pod| pod.node.as_ref());
            snapshot.facts.found.nodes = names.filter_map(|name| Some((name.clone(), *nodes.get(name)?))).collect();
        }
        if self.config.is_empty() || snapshot.coverage != Coverage::Complete {
            return;
        }
        let uses = snapshot.workload.iter().map(|it| &it.uses).chain(snapshot.replica_sets.iter().map(|set| &set.uses));
        let of_revisions = snapshot.facts.found.revisions.values().flatten().flat_map(|revision| &revision.uses);
        for config in uses.flat_map(|uses| uses.iter()).chain(of_revisions).filter(|config| config.required) {
            // A dump that has any object of a kind in a namespace is taken to have them all.
            let names = self.config.get(&(snapshot.namespace.clone(), config.kind));
            if names.is_some_and(|names| !names.contains(&config.name)) {
                snapshot.facts.config.insert(config.id(), ConfigState::Missing(None));
            }
        }
    }
}
