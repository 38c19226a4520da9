//! What the policy can ask to have looked up beside its family. None of it is watched, and all of it is optional.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Pod, Selector, Text, is_default},
    text::clip,
    time::Time,
};

/// The most Warning Events that are kept for one object.
const MOST_WARNINGS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub enum Lookup {
    /// The Warning Events of the family's member with this UID.
    Warnings { uid: Text },
    /// Whether the node of one of its pods is ready.
    Node { name: Text },
    /// The namespace's PodDisruptionBudgets.
    Budgets,
    /// Whether pods on several nodes can mount one of the workload's PersistentVolumeClaims.
    Claim { name: Text },
    /// One from a later release, which goes unanswered.
    #[serde(other)]
    Unknown,
}

/// The answers. One that is missing could not be had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Found {
    /// By UID, the latest first.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: BTreeMap<Text, Vec<Warning>>,
    /// By name: whether it is ready.
    #[serde(skip_serializing_if = "is_default")]
    pub nodes: BTreeMap<Text, bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub budgets: Vec<Budget>,
    /// By name: whether it can be shared.
    #[serde(skip_serializing_if = "is_default")]
    pub claims: BTreeMap<Text, bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    pub time: Option<Time>,
    pub reason: Text,
    pub message: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub name: Text,
    pub selector: Selector,
    pub allows_ready: bool,
    pub allows_unready: bool,
}

impl Found {
    /// Takes in an Event of either API group, if it is a Warning and not revkeeper's own.
    pub fn add_event(&mut self, event: &Value) {
        let text = |pointers: &[&str]| pointers.iter().find_map(|pointer| event.pointer(pointer)?.as_str());
        let Some(uid) = text(&["/involvedObject/uid", "/regarding/uid"]) else { return };
        if event["type"] != "Warning"
            || text(&["/source/component", "/deprecatedSource/component"]) == Some("revkeeper")
        {
            return;
        }
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp", "/eventTime"];
        let warnings = self.warnings.entry(uid.into()).or_default();
        warnings.push(Warning {
            time: text(&times).and_then(|time| time.parse().ok()),
            reason: clip(text(&["/reason"]).unwrap_or_default(), 60).into(),
            message: clip(text(&["/message", "/note"]).unwrap_or_default().trim(), 400).into(),
        });
        warnings.sort_by(|a, b| b.cmp(a));
        warnings.dedup();
        warnings.truncate(MOST_WARNINGS);
    }

    pub fn add_node(&mut self, node: &Value) {
        let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
        let is_down = conditions.any(|condition| condition["type"] == "Ready" && condition["status"] != "True");
        self.nodes.extend(node["metadata"]["name"].as_str().map(|name| (name.into(), !is_down)));
    }

    pub fn add_claim(&mut self, claim: &Value) {
        let modes = claim["spec"]["accessModes"].as_array().map_or(&[][..], Vec::as_slice);
        let is_shareable = modes.iter().any(|mode| mode == "ReadWriteMany") || modes == ["ReadOnlyMany"];
        self.claims.extend(claim["metadata"]["name"].as_str().map(|name| (name.into(), is_shareable)));
    }

    pub fn add_budget(&mut self, budget: &Value) {
        let (spec, status) = (&budget["spec"], &budget["status"]);
        // One without a selector covers no pod, and one without a status has not been counted.
        let Ok(Some(selector)) = Option::deserialize(&spec["selector"]) else { return };
        let Some(allowed) = status["disruptionsAllowed"].as_u64() else { return };
        let is_healthy = status["currentHealthy"].as_u64() >= status["desiredHealthy"].as_u64();
        self.budgets.push(Budget {
            name: budget["metadata"]["name"].as_str().unwrap_or_default().into(),
            selector,
            allows_ready: allowed > 0,
            allows_unready: is_healthy || spec["unhealthyPodEvictionPolicy"] == "AlwaysAllow",
        });
    }
}

impl Budget {
    /// Why it would refuse to let this pod be evicted now.
    pub fn objection(&self, pod: &Pod) -> Option<String> {
        let is_allowed = if pod.ready { self.allows_ready } else { self.allows_unready };
        // The API server asks no budget about a pod that has not started, or has ended.
        if is_allowed || pod.phase != crate::model::Phase::Running || !self.selector.matches(&pod.meta.labels) {
            return None;
        }
        let hint = if pod.ready { "" } else { UNHEALTHY_POD_HINT };
        Some(format!("PodDisruptionBudget {} allows no disruption now{hint}", self.name))
    }
}

pub const UNHEALTHY_POD_HINT: &str = "; it lets an unready pod go only with unhealthyPodEvictionPolicy: AlwaysAllow";
