//! The answers to [lookups](super::Lookup), and how they are made from the objects that were read.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Budget, ControllerRevision, Phase, Pod, Template, Warning, is_default, uses_in},
    text::{Text, list},
    time::Time,
};

/// The most Warning Events that are kept for one object.
const MOST_WARNINGS: usize = 8;
/// The most ControllerRevisions that are kept for one workload, whose history can be unlimited.
const MOST_REVISIONS: usize = 100;

/// An answer that is missing could not be had.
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
    /// By the workload's UID, the latest first.
    #[serde(skip_serializing_if = "is_default")]
    pub revisions: BTreeMap<Text, Vec<ControllerRevision>>,
    /// By UID: when a liveness probe last failed, if one has. A pod is here only if its Events were read.
    #[serde(skip_serializing_if = "is_default")]
    pub probes: BTreeMap<Text, Option<Time>>,
}

impl Found {
    /// Takes in an Event of either API group, if it is a Warning and not revkeeper's own.
    pub fn add_event(&mut self, event: &Value) {
        let Some((uid, warning)) = Warning::read(event) else { return };
        let warnings = self.warnings.entry(uid.into()).or_default();
        warnings.push(warning);
        warnings.sort_by(|a, b| b.cmp(a));
        warnings.dedup();
        warnings.truncate(MOST_WARNINGS);
    }

    /// Takes in an Event, if it says that a liveness probe has failed or could not be run.
    pub fn add_probe_event(&mut self, event: &Value) {
        let Some((uid, Warning { time, message, .. })) = Warning::read(event) else { return };
        if message.starts_with("Liveness probe failed") || message.starts_with("Liveness probe errored") {
            let latest = self.probes.entry(uid.into()).or_default();
            *latest = time.max(*latest);
        }
    }

    pub fn add_revision(&mut self, revision: &Value) {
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
        let revisions = self.revisions.entry(owner.into()).or_default();
        // A dump can have it twice, and a rollback in between gives it a higher number.
        if revisions.iter().any(|known| *known.name == *name && known.number >= number) {
            return;
        }
        revisions.retain(|known| *known.name != *name);
        revisions.push(ControllerRevision {
            name: name.into(),
            number,
            template: template.as_ref().map(Template::of),
            uses: template.iter().flat_map(uses_in).filter(|config| config.required).collect(),
        });
        revisions.sort_by_key(|revision| Reverse(revision.number));
        revisions.truncate(MOST_REVISIONS);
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
        let [current, desired] = ["currentHealthy", "desiredHealthy"].map(|it| status[it].as_u64().unwrap_or_default());
        // A budget that wants no healthy pod, as with `maxUnavailable: 1` on one replica, does not count as met.
        let is_met = desired > 0 && current >= desired;
        self.budgets.push(Budget {
            name: budget["metadata"]["name"].as_str().unwrap_or_default().into(),
            selector,
            allows_ready: allowed > 0,
            allows_unready: allowed > 0 || is_met || spec["unhealthyPodEvictionPolicy"] == "AlwaysAllow",
        });
    }

    /// Why the API server would refuse to evict this pod now, going by the budgets that were found.
    pub fn objection_to_evicting(&self, pod: &Pod) -> Option<String> {
        // It asks no budget about a pod that has not started, has ended or is terminating.
        if pod.phase == Phase::Pending || !pod.is_live() {
            return None;
        }
        let budgets: Vec<&Budget> = self.budgets.iter().filter(|it| it.selector.matches(&pod.meta.labels)).collect();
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
