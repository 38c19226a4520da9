//! Evictions, and the disruption budgets that they heed. A budget is counted when it is asked, so it never lags.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{Reply, meets_preconditions};
use crate::{
    Resource, Stored, World,
    controllers::{number, selects},
};

struct Count {
    healthy: u64,
    desired: u64,
    expected: u64,
    allowed: u64,
}

impl World {
    pub(super) fn evict(&mut self, pod: &Arc<Stored>, options: &Value) -> Reply {
        let is_free = pod.is_terminating() || pod.is_dead() || pod["status"]["phase"] == "Pending";
        let budgets = self.list(Resource::PodDisruptionBudget, pod.namespace());
        if let Some(budget) = budgets.iter().find(|budget| !is_free && selects(budget, pod)) {
            let Count { healthy, desired, allowed, .. } = self.count(budget);
            let is_met = desired > 0 && healthy >= desired;
            // An unready pod passes a budget that is met, but a conflict on that way is reported as the budget's refusal.
            let passes_unready = !pod.is_serving() && is_met;
            let is_refused = if passes_unready { !meets_preconditions(pod, options) } else { allowed == 0 };
            if is_refused {
                let name = budget.name();
                let message =
                    format!("The disruption budget {name} needs {desired} healthy pods and has {healthy} currently");
                let causes = json!([{"reason": "DisruptionBudget", "message": message}]);
                return Reply::of(429, &json!({"kind": "Status", "code": 429, "details": {"causes": causes}}));
            }
        }
        if !meets_preconditions(pod, options) {
            return Reply::conflict();
        }
        self.delete(pod, None, false);
        Reply::of(201, &json!({"kind": "Status", "status": "Success"}))
    }

    pub(super) fn with_budget_status(&self, budget: &Stored) -> Value {
        let (Count { healthy, desired, expected, allowed }, mut budget) = (self.count(budget), budget.0.clone());
        budget["status"] = json!({"currentHealthy": healthy, "desiredHealthy": desired, "expectedPods": expected, "disruptionsAllowed": allowed});
        budget
    }

    fn count(&self, budget: &Stored) -> Count {
        let mut pods = self.list(Resource::Pod, budget.namespace());
        pods.retain(|pod| selects(budget, pod));
        let healthy = pods.iter().filter(|pod| pod.is_serving()).count() as u64;
        let (expected, desired) = match budget["spec"]["minAvailable"].as_u64() {
            Some(least) => (pods.len() as u64, least),
            None => {
                let workloads = pods.iter().filter_map(|pod| self.topmost_controller(pod));
                let scales = BTreeMap::from_iter(workloads.map(|it| (it.born, number(&it["spec"]["replicas"]))));
                let expected: u64 = scales.values().sum();
                (expected, expected.saturating_sub(number(&budget["spec"]["maxUnavailable"])))
            }
        };
        Count { healthy, desired, expected, allowed: if expected == 0 { 0 } else { healthy.saturating_sub(desired) } }
    }

    fn topmost_controller(&self, pod: &Stored) -> Option<Arc<Stored>> {
        let controller = self.owner(pod, pod.controller())?;
        self.owner(&controller, controller.controller()).or(Some(controller))
    }
}
