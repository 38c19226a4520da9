//! The answers to [lookups](super::Lookup), and how they are made from the objects that were read.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{
        Budget, ControllerRevision, Event, Phase, Pod, Template, is_default,
        surroundings::{Claim, HelmRevision, LimitRange, Nodes, PodSpec, Quota, Webhook, ready_endpoints},
        uses_in,
    },
    text::{Text, list},
    time::Time,
};

/// The most Events that are kept for one object.
const MOST_EVENTS: usize = 16;
/// The most ControllerRevisions that are kept for one workload, whose history can be unlimited.
const MOST_REVISIONS: usize = 100;

/// An answer that is missing could not be had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Found {
    /// By name: whether it is ready.
    #[serde(skip_serializing_if = "is_default")]
    pub nodes: BTreeMap<Text, bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub budgets: Option<Vec<Budget>>,
    /// By name: whether it can be shared.
    #[serde(skip_serializing_if = "is_default")]
    pub claims: BTreeMap<Text, bool>,
    /// By UID: when a liveness probe last failed, if one has. A pod is here only if its Events were read.
    #[serde(skip_serializing_if = "is_default")]
    pub probes: BTreeMap<Text, Option<Time>>,
    /// By the workload's UID, the latest first.
    #[serde(skip_serializing_if = "is_default")]
    pub revisions: BTreeMap<Text, Vec<ControllerRevision>>,
    /// By UID, the latest first.
    #[serde(skip_serializing_if = "is_default")]
    pub events: BTreeMap<Text, Vec<Event>>,
    /// By [`Template::key`].
    #[serde(skip_serializing_if = "is_default")]
    pub templates: BTreeMap<Text, Value>,
    /// By UID.
    #[serde(skip_serializing_if = "is_default")]
    pub pod_specs: BTreeMap<Text, PodSpec>,
    /// By `POD/CONTAINER`, as [`crate::text::log::lines`] gives them.
    #[serde(skip_serializing_if = "is_default")]
    pub logs: BTreeMap<Text, Vec<Text>>,
    /// By name.
    #[serde(skip_serializing_if = "is_default")]
    pub claim_states: BTreeMap<Text, Claim>,
    /// By the pod's name.
    #[serde(skip_serializing_if = "is_default")]
    pub preemptions: BTreeMap<Text, Event>,
    /// By the name of a node, and of a Service: the names of pods.
    #[serde(skip_serializing_if = "is_default")]
    pub pods_on: BTreeMap<Text, BTreeSet<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub selected: BTreeMap<Text, BTreeSet<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub limit_ranges: Option<Vec<LimitRange>>,
    #[serde(skip_serializing_if = "is_default")]
    pub quotas: Option<Vec<Quota>>,
    #[serde(skip_serializing_if = "is_default")]
    pub all_nodes: Option<Nodes>,
    #[serde(skip_serializing_if = "is_default")]
    pub webhooks: Option<Vec<Webhook>>,
    /// By `NAMESPACE/SERVICE`: how many are ready.
    #[serde(skip_serializing_if = "is_default")]
    pub endpoints: BTreeMap<Text, usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub helm_history: Option<Vec<HelmRevision>>,
}

impl Found {
    /// The kinds that [`Self::add`] takes in.
    pub const KINDS: [&str; 10] = [
        "Event",
        "ControllerRevision",
        "Node",
        "PersistentVolumeClaim",
        "PodDisruptionBudget",
        "LimitRange",
        "ResourceQuota",
        "EndpointSlice",
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ];

    /// Takes in an object as the answer to every lookup that it bears on.
    pub fn add(&mut self, kind: &str, object: &Value) {
        let metadata = &object["metadata"];
        match kind {
            "Event" => {
                self.add_event(object);
                self.add_probe_event(object);
            }
            "ControllerRevision" => self.add_revision(object),
            "Node" => {
                self.add_node(object);
                self.all_nodes.get_or_insert_default().add(object);
            }
            "PersistentVolumeClaim" => {
                self.add_claim(object);
                self.claim_states.extend(metadata["name"].as_str().map(|name| (name.into(), Claim::read(object))));
            }
            "PodDisruptionBudget" => self.budgets.get_or_insert_default().extend(Budget::read(object)),
            "LimitRange" => self.limit_ranges.get_or_insert_default().push(LimitRange::read(object)),
            "ResourceQuota" => self.quotas.get_or_insert_default().push(Quota::read(object)),
            "EndpointSlice" => {
                let Some(service) = metadata["labels"]["kubernetes.io/service-name"].as_str() else { return };
                let key = format!("{}/{service}", metadata["namespace"].as_str().unwrap_or_default());
                *self.endpoints.entry(key.into()).or_default() += ready_endpoints(object);
            }
            _ => self.webhooks.get_or_insert_default().extend(Webhook::all_in(kind, object)),
        }
    }

    /// Takes in the answers to other lookups.
    pub fn include(&mut self, other: Self) {
        self.nodes.extend(other.nodes);
        self.claims.extend(other.claims);
        self.probes.extend(other.probes);
        self.revisions.extend(other.revisions);
        self.events.extend(other.events);
        self.templates.extend(other.templates);
        self.pod_specs.extend(other.pod_specs);
        self.logs.extend(other.logs);
        self.claim_states.extend(other.claim_states);
        self.preemptions.extend(other.preemptions);
        self.pods_on.extend(other.pods_on);
        self.selected.extend(other.selected);
        self.endpoints.extend(other.endpoints);
        self.budgets = other.budgets.or(self.budgets.take());
        self.limit_ranges = other.limit_ranges.or(self.limit_ranges.take());
        self.quotas = other.quotas.or(self.quotas.take());
        self.all_nodes = other.all_nodes.or(self.all_nodes.take());
        self.webhooks = other.webhooks.or(self.webhooks.take());
        self.helm_history = other.helm_history.or(self.helm_history.take());
    }

    /// Takes in an Event of either API group. Those that say the same are counted as one.
    pub fn add_event(&mut self, event: &Value) {
        let Some((subject, mut event)) = Event::read(event) else { return };
        if &*event.reason == "Preempted" {
            return self.preemptions.extend(subject["name"].as_str().map(|pod| (pod.into(), event)));
        }
        let Some(uid) = subject["uid"].as_str() else { return };
        let events = self.events.entry(uid.into()).or_default();
        let is_same =
            |it: &Event| (&it.reason, &it.message, &it.container) == (&event.reason, &event.message, &event.container);
        if let Some(at) = events.iter().position(is_same) {
            let known = events.remove(at);
            // A dump can have one Event in both API groups.
            let count = if known == event { known.count } else { known.count.saturating_add(event.count) };
            event = Event { count, ..event.max(known) };
        }
        events.push(event);
        events.sort_by(|a, b| b.cmp(a));
        events.truncate(MOST_EVENTS);
    }

    /// Takes in an Event, if it says that a liveness probe has failed or could not be run.
    pub fn add_probe_event(&mut self, event: &Value) {
        let Some((subject, Event { time, message, .. })) = Event::read(event) else { return };
        let Some(uid) = subject["uid"].as_str() else { return };
        if message.starts_with("Liveness probe failed") || message.starts_with("Liveness probe errored") {
            let latest = self.probes.entry(uid.into()).or_default();
            *latest = time.max(*latest);
        }
    }

    pub fn add_template(&mut self, template: &Value) {
        self.templates.insert(Template::of(template).key(), template.clone());
    }

    fn add_revision(&mut self, revision: &Value) {
        let metadata = &revision["metadata"];
        let controller =
            metadata["ownerReferences"].as_array().into_iter().flatten().find(|it| it["controller"] == true);
        let Some(owner) = controller.and_then(|controller| controller["uid"].as_str()) else { return };
        let Some((name, number)) = metadata["name"].as_str().zip(revision["revision"].as_u64()) else { return };
        // Its data is a patch that replaces the workload's template.
        let template = revision["data"]["spec"]["template"].as_object().cloned().map(|mut template| {
            template.remove("$patch");
            Value::Object(template)
        });
        template.iter().for_each(|template| self.add_template(template));
        let revisions = self.revisions.entry(owner.into()).or_default();
        // A dump can have it twice, and a rollback in between gives it a higher number.
        if revisions.iter().any(|known| *known.name == *name && known.number >= number) {
            return;
        }
        revisions.retain(|known| *known.name != *name);
        revisions.push(ControllerRevision {
            name: name.into(),
            number,
            created: Time::deserialize(&metadata["creationTimestamp"]).ok(),
            template: template.as_ref().map(Template::of),
            uses: template.iter().flat_map(uses_in).filter(|config| config.required).collect(),
        });
        revisions.sort_by_key(|revision| Reverse(revision.number));
        revisions.truncate(MOST_REVISIONS);
    }

    pub fn add_node(&mut self, node: &Value) {
        let is_down = Nodes::failed_readiness(node).is_some();
        self.nodes.extend(node["metadata"]["name"].as_str().map(|name| (name.into(), !is_down)));
    }

    pub fn add_claim(&mut self, claim: &Value) {
        let modes = claim["spec"]["accessModes"].as_array().map_or(&[][..], Vec::as_slice);
        let is_shareable = modes.iter().any(|mode| mode == "ReadWriteMany") || modes == ["ReadOnlyMany"];
        self.claims.extend(claim["metadata"]["name"].as_str().map(|name| (name.into(), is_shareable)));
    }

    /// The budgets that the API server would ask before it evicts this pod.
    pub fn budgets_over(&self, pod: &Pod) -> Vec<&Budget> {
        // It asks none about a pod that has not started, has ended or is terminating.
        if pod.phase == Phase::Pending || !pod.is_live() {
            return Vec::new();
        }
        self.budgets.iter().flatten().filter(|budget| budget.selector.matches(&pod.meta.labels)).collect()
    }

    /// Why the API server would refuse to evict this pod now, going by the budgets that were found.
    pub fn objection_to_evicting(&self, pod: &Pod) -> Option<String> {
        let budgets = self.budgets_over(pod);
        let budget = budgets.first()?;
        if budgets.len() > 1 {
            let names = list(budgets.iter().map(|budget| &*budget.name));
            return Some(format!("it is under more than one PodDisruptionBudget ({names}), so it cannot be evicted"));
        }
        let (is_allowed, hint) =
            if pod.ready { (budget.allows_ready, "") } else { (budget.allows_unready, UNHEALTHY_POD_HINT) };
        (!is_allowed).then(|| format!("PodDisruptionBudget {} allows no disruption now{hint}", budget.name))
    }
}

pub const UNHEALTHY_POD_HINT: &str = "; it lets an unready pod go only with unhealthyPodEvictionPolicy: AlwaysAllow";
