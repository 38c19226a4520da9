//! A node, read for one thing: whether it is about to be drained.

use std::fmt;

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use super::is_default;
use crate::{text::Text, time::Time};

/// What cluster-autoscaler, and Karpenter from and before its version 1, put on a node that they are about to drain.
const REMOVAL_TAINTS: [&str; 3] =
    ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];
const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Sent")]
pub struct Node {
    pub name: Text,
    pub resource_version: Text,
    pub cordon: Option<Cordon>,
}

/// A node is cordoned, or has a taint that announces its removal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cordon {
    /// `None` for a plain cordon.
    #[serde(skip_serializing_if = "is_default")]
    pub taint: Option<Text>,
    /// `None` without managed fields.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<Time>,
}

/// Completes "the node is ...".
impl fmt::Display for Cordon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.taint {
            Some(taint) => write!(f, "tainted for removal ({taint})"),
            None => f.write_str("cordoned"),
        }
    }
}

/// Whether a pod of this template may be put on a cordoned node.
pub(super) fn tolerates_cordon(template: &Value) -> bool {
    template["spec"]["nodeName"].is_string()
        || template["spec"]["tolerations"].as_array().into_iter().flatten().any(|toleration| {
            let [key, effect] = ["key", "effect"].map(|field| toleration[field].as_str().unwrap_or_default());
            matches!(effect, "" | "NoSchedule") && (matches!(key, "" | CORDON_TAINT) || REMOVAL_TAINTS.contains(&key))
        })
}

#[derive(Deserialize)]
struct Sent {
    metadata: Metadata,
    spec: Option<Spec>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    name: Text,
    resource_version: Text,
    managed_fields: Option<Vec<Manager>>,
}

#[derive(Default, Deserialize)]
struct Spec {
    unschedulable: Option<bool>,
    taints: Option<Vec<Taint>>,
}

#[derive(Deserialize)]
struct Taint {
    key: Text,
    effect: Option<Text>,
}

#[derive(Deserialize)]
struct Manager {
    time: Option<Time>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

#[derive(Deserialize)]
struct Fields {
    #[serde(rename = "f:spec")]
    spec: Option<SpecFields>,
}

#[derive(Deserialize)]
struct SpecFields {
    #[serde(rename = "f:unschedulable")]
    unschedulable: Option<IgnoredAny>,
    #[serde(rename = "f:taints")]
    taints: Option<IgnoredAny>,
}

impl Metadata {
    /// When whoever owns this field last wrote to the node.
    fn written(&self, field: fn(&SpecFields) -> Option<IgnoredAny>) -> Option<Time> {
        let time = |manager: &Manager| field(manager.fields.as_ref()?.spec.as_ref()?).and(manager.time);
        self.managed_fields.iter().flatten().filter_map(time).max()
    }
}

impl From<Sent> for Node {
    fn from(Sent { metadata, spec }: Sent) -> Self {
        let Spec { unschedulable, taints } = spec.unwrap_or_default();
        let announces_removal =
            |taint: &Taint| REMOVAL_TAINTS.contains(&&*taint.key) && taint.effect.as_deref() == Some("NoSchedule");
        let cordon = if unschedulable == Some(true) {
            Some(Cordon { taint: None, since: metadata.written(|spec| spec.unschedulable) })
        } else {
            let taint = taints.into_iter().flatten().find(announces_removal);
            taint.map(|taint| Cordon { taint: Some(taint.key), since: metadata.written(|spec| spec.taints) })
        };
        Self { name: metadata.name, resource_version: metadata.resource_version, cordon }
    }
}
