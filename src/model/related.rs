//! The objects beside a family that the policy can ask to have looked up, and that bear on its writes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Selector, Template, Use, is_default},
    text::Text,
    time::Time,
};

/// A template that a StatefulSet or DaemonSet has or had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerRevision {
    pub name: Text,
    pub number: u64,
    pub created: Option<Time>,
    pub template: Option<Template>,
    /// Only those that its pods cannot start without.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: Vec<Use>,
}

/// A PodDisruptionBudget, with the counts of its status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub name: Text,
    pub selector: Selector,
    pub allows_ready: bool,
    pub allows_unready: bool,
    /// How many healthy pods it wants, and of how many.
    pub wants: u32,
    pub expected: u32,
    /// Whether `expected` counts the pods that exist, and not the replicas that their workloads want.
    pub counts_pods: bool,
    /// Whether its controller has failed to count, so that it allows nothing.
    pub is_uncounted: bool,
}

impl Budget {
    /// `None` without a selector, since it then covers no pod, and without a status.
    pub fn read(budget: &Value) -> Option<Self> {
        let (spec, status) = (&budget["spec"], &budget["status"]);
        let selector = Option::deserialize(&spec["selector"]).ok()??;
        let allowed = status["disruptionsAllowed"].as_u64()?;
        let [healthy, wants, expected] = ["currentHealthy", "desiredHealthy", "expectedPods"]
            .map(|count| u32::deserialize(&status[count]).unwrap_or_default());
        // A budget that wants no healthy pod, as with `maxUnavailable: 1` on one replica, does not count as met.
        let is_met = wants > 0 && healthy >= wants;
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        Some(Self {
            name: budget["metadata"]["name"].as_str().unwrap_or_default().into(),
            selector,
            allows_ready: allowed > 0,
            allows_unready: allowed > 0 || is_met || spec["unhealthyPodEvictionPolicy"] == "AlwaysAllow",
            wants,
            expected,
            counts_pods: spec["minAvailable"].is_number(),
            is_uncounted: conditions.any(|condition| condition["reason"] == "SyncFailed"),
        })
    }
}
