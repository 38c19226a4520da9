//! What a dump has of the things that would be looked up in a cluster: Events, nodes, claims, templates, logs and so on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use revkeeper_policy::{
    model::{
        ConfigKind, Kind, Labels, Node, Object, Pod, Source, Template,
        read::Placed,
        surroundings::{HelmRevision, PodSpec},
    },
    protocol::{ConfigState, Coverage, Found, Snapshot},
    text::Text,
    time::Time,
};
use serde::Deserialize;
use serde_json::Value;

use super::budgets::Budgets;

/// A snapshot gets the templates of so many revisions without pods, and the details of so many dead pods.
const LATEST: usize = 12;
/// And those of so many pods that are not ready, the most telling first.
const MOST_UNREADY: usize = 50;

/// What is read of a ConfigMap or Secret.
#[derive(Default)]
pub struct ConfigFacts {
    pub labels: Labels,
    pub created: Option<Time>,
    /// When its data was last written to.
    pub written: Option<Time>,
}

#[derive(Default)]
pub struct Unwatched {
    /// By namespace. What is in none is under the empty one.
    found: BTreeMap<Text, Found>,
    /// The namespaces of which the dump has any Event, and so is taken to have them all.
    has_events: BTreeSet<Text>,
    /// By namespace. A dump that has any is taken to have them all.
    budgets: BTreeMap<Text, Budgets>,
    /// With the time at which each one's data was last written to.
    config: BTreeMap<(Text, ConfigKind), BTreeMap<Text, Option<Time>>>,
    /// By [`Template::key`]. As JSON, which is a tenth the size of its tree.
    templates: HashMap<Text, Box<str>>,
    /// For the index to take over.
    pub nodes: Vec<Node>,
    /// By namespace and release.
    helm: BTreeMap<(Text, Text), Vec<HelmRevision>>,
}

impl Unwatched {
    pub fn config_kind(kind: &str) -> Option<ConfigKind> {
        [ConfigKind::ConfigMap, ConfigKind::Secret].into_iter().find(|config| format!("{config:?}") == kind)
    }

    /// For the kinds in [`Found::KINDS`].
    pub fn add_whole(&mut self, kind: &str, object: &Value) {
        let namespace = Text::from(object["metadata"]["namespace"].as_str().unwrap_or_default());
        let found = self.found.entry(namespace.clone()).or_default();
        found.add(kind, object);
        if let Some(budgets) = found.budgets.take() {
            let filed = self.budgets.entry(namespace.clone()).or_default();
            budgets.into_iter().for_each(|budget| filed.add(budget));
        }
        self.nodes.extend((kind == "Node").then(|| Node::deserialize(object).ok()).flatten());
        if kind == "Event" {
            self.has_events.insert(namespace);
        }
    }

    pub fn add_config(&mut self, namespace: Text, kind: ConfigKind, name: Text, facts: ConfigFacts) {
        let ConfigFacts { labels, created, written } = facts;
        if let Some((release, revision)) = HelmRevision::read(&labels, created) {
            return self.helm.entry((namespace, release.into())).or_default().push(revision);
        }
        self.config.entry((namespace, kind)).or_default().insert(name, written);
    }

    /// `spec` is the pod template of a workload or ReplicaSet, or a pod's own spec.
    pub fn add_spec(&mut self, Placed { namespace, object }: &Placed, spec: &Value) {
        let template = match object {
            Object::Workload(workload) => workload.template.as_ref(),
            Object::ReplicaSet(set) => set.template.as_ref(),
            Object::Pod(pod) => return self.add_pod(namespace, pod, spec),
            Object::Service(_) => None,
        };
        if let Some(template) = template {
            self.templates.entry(template.key()).or_insert_with(|| spec.to_string().into());
        }
    }

    fn add_pod(&mut self, namespace: &Text, pod: &Pod, spec: &Value) {
        if pod.culprit().is_some() || (pod.is_live() && !pod.ready) {
            let found = self.found.entry(namespace.clone()).or_default();
            found.pod_specs.insert(pod.meta.uid.clone(), PodSpec::read(&pod.meta.name, spec));
        }
        // Only for these does it matter which share a node.
        if let Some(node) = spec["nodeName"].as_str().filter(|_| spec["hostNetwork"] == true) {
            let found = self.found.entry(namespace.clone()).or_default();
            found.pods_on.entry(node.into()).or_default().insert(pod.meta.name.clone());
        }
    }

    pub fn add_log(&mut self, namespace: &str, pod: &str, container: &str, lines: Vec<Text>) {
        self.found.entry(namespace.into()).or_default().logs.insert(format!("{pod}/{container}").into(), lines);
    }

    /// Answers in advance whatever the policy could ask about this family.
    pub fn fill(&self, snapshot: &mut Snapshot) {
        if self.found.is_empty() && self.templates.is_empty() && self.config.is_empty() {
            return;
        }
        let none = Found::default();
        let [here, cluster] = [&*snapshot.namespace, ""].map(|namespace| self.found.get(namespace).unwrap_or(&none));
        let mut found = self.for_writes(snapshot, here, cluster);
        let is_troubled = is_troubled(snapshot);
        if is_troubled {
            found.include(self.for_pods(snapshot, here));
            found.include(self.for_workload(snapshot, here, cluster));
        }
        snapshot.facts.found = found;
        for (namespace, service) in snapshot.refusing_services() {
            let key = Text::from(format!("{namespace}/{service}"));
            let ready = self.found.get(&*namespace).and_then(|found| found.endpoints.get(&key));
            snapshot.facts.found.endpoints.extend(ready.map(|ready| (key, *ready)));
        }
        self.fill_config(snapshot, is_troubled);
    }

    fn for_writes(&self, snapshot: &Snapshot, here: &Found, cluster: &Found) -> Found {
        let budgets = self.budgets.get(&snapshot.namespace).map(|budgets| budgets.over(&snapshot.pods));
        let serving =
            snapshot.pods.iter().filter(|pod| pod.is_serving() && self.has_events.contains(&snapshot.namespace));
        Found {
            nodes: picked(
                &cluster.nodes,
                snapshot.pods.iter().filter(|pod| pod.is_live() && !pod.ready).filter_map(|pod| pod.node.as_ref()),
            ),
            budgets: (!self.budgets.is_empty()).then(|| budgets.unwrap_or_default()),
            claims: picked(&here.claims, snapshot.workload.iter().flat_map(|workload| workload.claims.iter())),
            probes: serving
                .map(|pod| (pod.meta.uid.clone(), here.probes.get(&pod.meta.uid).copied().flatten()))
                .collect(),
            revisions: picked(&here.revisions, snapshot.workload.iter().map(|workload| &workload.meta.uid)),
            ..Found::default()
        }
    }

    fn for_pods(&self, snapshot: &Snapshot, here: &Found) -> Found {
        let (mut dead, mut ailing): (Vec<&Pod>, _) =
            snapshot.pods.iter().filter(|pod| !pod.ready || pod.recent_crash.is_some()).partition(|pod| pod.is_dead());
        dead.sort_by(|a, b| a.latest_death_first(b));
        ailing.sort_by_key(|pod| (pod.symptom(), pod.meta.created, &pod.meta.name));
        let pods: Vec<&Pod> = ailing.into_iter().take(MOST_UNREADY).chain(dead.into_iter().take(LATEST)).collect();

        let pod_specs = picked(&here.pod_specs, pods.iter().map(|pod| &pod.meta.uid));
        let claim_states = picked(&here.claim_states, pod_specs.values().flat_map(|spec| &spec.claims));
        let owners = snapshot.members().filter(|(kind, _)| *kind != Kind::Pod).map(|(_, meta)| &meta.uid);
        let uids =
            pods.iter().map(|pod| &pod.meta.uid).chain(owners).chain(claim_states.values().map(|claim| &claim.uid));
        let events = uids.filter(|_| !self.has_events.is_empty());
        // A dump has a container's present log, which is no longer that of the crash once it runs again.
        let logged = pods
            .iter()
            .filter_map(|pod| Some((pod, pod.culprit()?)))
            .filter(|(_, it)| !it.is_running || it.exit.is_none());
        let logs: Vec<Text> =
            logged.take(LATEST).map(|(pod, culprit)| format!("{}/{}", pod.meta.name, culprit.name).into()).collect();
        Found {
            events: events.map(|uid| (uid.clone(), here.events.get(uid).cloned().unwrap_or_default())).collect(),
            logs: picked(&here.logs, &logs),
            pods_on: picked(&here.pods_on, pods.iter().filter_map(|pod| pod.node.as_ref())),
            claim_states,
            pod_specs,
            ..Found::default()
        }
    }

    fn for_workload(&self, snapshot: &Snapshot, here: &Found, cluster: &Found) -> Found {
        let Some(workload) = &snapshot.workload else { return Found::default() };
        let mut sets: Vec<_> = snapshot.replica_sets.iter().collect();
        sets.sort_by_key(|set| std::cmp::Reverse((set.total > 0, set.revision)));
        let of_sets = sets.into_iter().take(LATEST).map(|set| &set.template);
        let stored = here.revisions.get(&workload.meta.uid).into_iter().flatten().take(LATEST).map(|it| &it.template);
        let template = |key: Text| {
            let parsed = self.templates.get(&key).and_then(|json| serde_json::from_str(json).ok());
            Some((key.clone(), parsed.or_else(|| here.templates.get(&key).cloned())?))
        };
        let is_its_own = |(pod, _): &(&Text, _)| pod.starts_with(&*workload.meta.name);
        let helm_history = match workload.source.as_deref() {
            Some(Source::Helm { release, namespace, .. }) => {
                self.helm.get(&(namespace.clone(), release.clone())).cloned()
            }
            _ => None,
        };
        Found {
            templates: of_sets
                .chain(stored)
                .chain([&workload.template])
                .flatten()
                .map(Template::key)
                .filter_map(template)
                .collect(),
            preemptions: here
                .preemptions
                .iter()
                .filter(is_its_own)
                .take(LATEST)
                .map(|(pod, it)| (pod.clone(), it.clone()))
                .collect(),
            limit_ranges: here.limit_ranges.clone(),
            quotas: here.quotas.clone(),
            all_nodes: cluster.all_nodes.clone(),
            webhooks: cluster.webhooks.clone(),
            helm_history,
            ..Found::default()
        }
    }

    fn fill_config(&self, snapshot: &mut Snapshot, is_troubled: bool) {
        let uses = snapshot.workload.iter().map(|it| &it.uses).chain(snapshot.replica_sets.iter().map(|set| &set.uses));
        let of_revisions = snapshot.facts.found.revisions.values().flatten().flat_map(|revision| &revision.uses);
        for config in uses.flat_map(|uses| uses.iter()).chain(of_revisions) {
            // A complete dump that has any object of a kind in a namespace is taken to have them all.
            let Some(known) = self.config.get(&(snapshot.namespace.clone(), config.kind)) else { continue };
            let state = match known.get(&config.name) {
                Some(written) if is_troubled => ConfigState::Exists(*written),
                None if config.required && snapshot.coverage == Coverage::Complete => ConfigState::Missing(None),
                _ => continue,
            };
            snapshot.facts.config.insert(config.id(), state);
        }
    }
}

/// Whether a diagnosis could ask about it. Templates are too large to be given to every family.
fn is_troubled(snapshot: &Snapshot) -> bool {
    let Some(workload) = &snapshot.workload else { return false };
    let by_number = snapshot.replica_sets.iter().max_by_key(|set| set.revision);
    let is_rolled_back =
        by_number.is_some_and(|last| snapshot.replica_sets.iter().any(|set| set.meta.created > last.meta.created));
    workload.unsettled().is_some()
        || is_rolled_back
        || (workload.kind == Kind::DaemonSet && workload.desired == 0)
        || snapshot.pods.iter().any(|pod| !pod.is_serving() || pod.recent_crash.is_some())
}

fn picked<'a, T: Clone>(all: &BTreeMap<Text, T>, keys: impl IntoIterator<Item = &'a Text>) -> BTreeMap<Text, T> {
    keys.into_iter().filter_map(|key| Some((key.clone(), all.get(key)?.clone()))).collect()
}
