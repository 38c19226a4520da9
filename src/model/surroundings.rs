//! The objects that a cause can lie in, one step beyond a workload's own. They are read only for a diagnosis.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Labels, is_object_name, template::nanos};
use crate::{text::Text, time::Time};

/// So that what is known of the nodes does not grow with their number.
const MOST_NAMED: usize = 200;
const MOST_VALUES: usize = 8;

/// Quantities by the name of their resource, as they were written.
pub type Amounts = BTreeMap<Text, Text>;

pub fn amounts(map: &Value) -> Amounts {
    let entry = |(name, amount): (&String, &Value)| {
        Some((Text::from(&**name), amount.as_str().map_or_else(|| amount.to_string().into(), Text::from)))
    };
    map.as_object().into_iter().flatten().filter_map(entry).collect()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn name_of(object: &Value) -> Text {
    object["metadata"]["name"].as_str().unwrap_or_default().into()
}

/// All nodes, summed up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Nodes {
    pub count: usize,
    /// Those that are not ready, and since when.
    pub down: BTreeMap<Text, Option<Time>>,
    pub cordoned: BTreeSet<Text>,
    /// Those that keep pods away, besides the ones that stand for the two fields above.
    pub taints: BTreeSet<Taint>,
    /// The most of each resource that one node can give to pods.
    pub largest: Amounts,
    /// The values of each label, and one more than [`MOST_VALUES`] where there are more.
    pub labels: BTreeMap<Text, BTreeSet<Text>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Text,
}

impl Nodes {
    pub fn add(&mut self, node: &Value) {
        self.count += 1;
        if let Some(ready) = Self::failed_readiness(node).filter(|_| self.down.len() < MOST_NAMED) {
            self.down.insert(name_of(node), Time::deserialize(&ready["lastTransitionTime"]).ok());
        }
        if node["spec"]["unschedulable"] == true && self.cordoned.len() < MOST_NAMED {
            self.cordoned.insert(name_of(node));
        }
        for taint in each(&node["spec"]["taints"]).filter_map(|taint| Taint::deserialize(taint).ok()) {
            let is_told_otherwise = ["not-ready", "unreachable", "unschedulable"]
                .iter()
                .any(|state| taint.key.strip_prefix("node.kubernetes.io/") == Some(state));
            if !is_told_otherwise && &*taint.effect != "PreferNoSchedule" && self.taints.len() < MOST_NAMED {
                self.taints.insert(taint);
            }
        }
        for (resource, amount) in amounts(&node["status"]["allocatable"]) {
            if self.largest.get(&resource).is_none_or(|largest| nanos(largest) < nanos(&amount)) {
                self.largest.insert(resource, amount);
            }
        }
        for (key, value) in Labels::deserialize(&node["metadata"]["labels"]).unwrap_or_default().iter() {
            let values = self.labels.entry(key.clone()).or_default();
            if values.len() <= MOST_VALUES {
                values.insert(value.clone());
            }
        }
    }

    /// A node's Ready condition, unless that is true.
    pub fn failed_readiness(node: &Value) -> Option<&Value> {
        each(&node["status"]["conditions"]).find(|it| it["type"] == "Ready" && it["status"] != "True")
    }

    /// Whether it is known that no node has this label.
    pub fn lack(&self, key: &str, value: &str) -> bool {
        self.labels.get(key).is_none_or(|values| values.len() <= MOST_VALUES && !values.contains(value))
    }
}

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Claim {
    pub uid: Text,
    pub is_bound: bool,
    pub class: Option<Text>,
}

impl Claim {
    pub fn read(claim: &Value) -> Self {
        Self {
            uid: claim["metadata"]["uid"].as_str().unwrap_or_default().into(),
            is_bound: claim["status"]["phase"] == "Bound",
            class: claim["spec"]["storageClassName"].as_str().filter(|name| !name.is_empty()).map(Text::from),
        }
    }
}

/// What a LimitRange gives to a container that sets no limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LimitRange {
    pub name: Text,
    pub defaults: Amounts,
}

impl LimitRange {
    pub fn read(range: &Value) -> Self {
        let limits = each(&range["spec"]["limits"]).filter(|limit| limit["type"] == "Container");
        Self { name: name_of(range), defaults: limits.flat_map(|limit| amounts(&limit["default"])).collect() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub name: Text,
    pub hard: Amounts,
    pub used: Amounts,
}

impl Quota {
    pub fn read(quota: &Value) -> Self {
        Self { name: name_of(quota), hard: amounts(&quota["spec"]["hard"]), used: amounts(&quota["status"]["used"]) }
    }
}

/// An admission webhook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Webhook {
    pub name: Text,
    /// As kubectl takes it: `mutatingwebhookconfiguration/mesh`.
    pub configuration: Text,
}

impl Webhook {
    /// The namespace and name of the Service that a message about a failed call names.
    pub fn service_in(message: &str) -> Option<(&str, &str)> {
        let (_, url) = message.split_once("failed calling webhook")?.1.split_once("https://")?;
        let (name, namespace) = url.split_once(".svc")?.0.split_once('.')?;
        (is_object_name(name) && is_object_name(namespace)).then_some((namespace, name))
    }

    pub fn all_in(kind: &str, configuration: &Value) -> Vec<Self> {
        let title = Text::from(format!("{}/{}", kind.to_ascii_lowercase(), name_of(configuration)));
        let names = each(&configuration["webhooks"]).filter_map(|webhook| webhook["name"].as_str());
        names.map(|name| Self { name: name.into(), configuration: title.clone() }).collect()
    }
}

/// How many endpoints of an EndpointSlice take traffic.
pub fn ready_endpoints(slice: &Value) -> usize {
    each(&slice["endpoints"]).filter(|endpoint| endpoint["conditions"]["ready"] != false).count()
}

/// One revision of a Helm release, from the labels of the Secret that holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HelmRevision {
    pub number: u64,
    pub created: Time,
    /// Whether Helm took it to have succeeded.
    pub was_deployed: bool,
}

impl HelmRevision {
    /// Also gives the name of the release.
    pub fn read(labels: &Labels, created: Option<Time>) -> Option<(&str, Self)> {
        let was_deployed = matches!(labels.get("status")?, "deployed" | "superseded");
        let revision = Self { number: labels.get("version")?.parse().ok()?, created: created?, was_deployed };
        (labels.get("owner") == Some("helm")).then_some((labels.get("name")?, revision))
    }
}

/// The parts of a pod's spec that admission or its controller can make differ from its template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    /// By name, init containers too.
    pub containers: BTreeMap<Text, ContainerSpec>,
    pub node_selector: Labels,
    pub claims: Vec<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerSpec {
    pub image: Text,
    pub requests: Amounts,
    pub limits: Amounts,
    /// Whether it ends before the others start, so that its requests do not add to theirs.
    pub ends_first: bool,
}

impl PodSpec {
    /// The fields that [`Self::read`] looks at.
    pub const FIELDS: [&str; 4] = ["containers", "initContainers", "nodeSelector", "volumes"];

    /// `pod` is the name, after which the claims of its ephemeral volumes are named.
    pub fn read(pod: &str, spec: &Value) -> Self {
        let container = |container: &Value, is_init: bool| {
            let spec = ContainerSpec {
                image: container["image"].as_str().unwrap_or_default().into(),
                requests: amounts(&container["resources"]["requests"]),
                limits: amounts(&container["resources"]["limits"]),
                ends_first: is_init && container["restartPolicy"] != "Always",
            };
            Some((container["name"].as_str()?.into(), spec))
        };
        let init = each(&spec["initContainers"]).filter_map(|it| container(it, true));
        let claim = |volume: &Value| match volume["persistentVolumeClaim"]["claimName"].as_str() {
            Some(name) => Some(name.into()),
            None => volume.get("ephemeral").and(Some(format!("{pod}-{}", volume["name"].as_str()?).into())),
        };
        Self {
            containers: init.chain(each(&spec["containers"]).filter_map(|it| container(it, false))).collect(),
            node_selector: Labels::deserialize(&spec["nodeSelector"]).unwrap_or_default(),
            claims: each(&spec["volumes"]).filter_map(claim).collect(),
        }
    }

    /// What the scheduler has to find room for, in billionths. A limit stands for a request that is not given.
    pub fn request(&self, resource: &str) -> i128 {
        let of = |it: &ContainerSpec| nanos(it.requests.get(resource).or(it.limits.get(resource))?);
        let (first, rest): (Vec<_>, Vec<_>) = self.containers.values().partition(|container| container.ends_first);
        let together = rest.into_iter().filter_map(of).fold(0, i128::saturating_add);
        first.into_iter().filter_map(of).fold(together, i128::max)
    }
}
