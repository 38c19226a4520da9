//! The ReplicaSet controller.

use std::{cmp::Reverse, sync::Arc};

use revkeeper_e2e_common::{lane::STALL_LABEL, object::time, oracle::DELETION_COST};
use serde_json::{Value, json};

use super::{is_active, is_ready, new_pod, number, replicas};
use crate::{Resource, Stored, World};

impl World {
    pub(crate) fn sync_replica_set(&mut self, set: &Arc<Stored>) {
        let mut candidates = self.list(Resource::Pod, set.namespace());
        candidates.retain(|pod| is_active(pod));
        let pods = self.claim(set, candidates);
        let available = pods.iter().filter(|pod| self.is_available(set, pod)).count();
        let ready = pods.iter().filter(|pod| is_ready(pod)).count();
        let status = json!({"replicas": pods.len(), "readyReplicas": ready, "availableReplicas": available});
        if !set.is_terminating() {
            self.manage_replicas(set, pods);
        }
        // As in Kubernetes, it counts the pods from before its own writes. Those wake it again.
        self.set_status(set, status);
    }

    fn manage_replicas(&mut self, set: &Stored, mut pods: Vec<Arc<Stored>>) {
        let wanted = replicas(set) as usize;
        for _ in pods.len()..wanted {
            self.create(Resource::Pod, set.namespace(), new_pod(set, &set["spec"]["template"]));
        }
        let surplus = pods.len().saturating_sub(wanted);
        if surplus == 0 {
            return;
        }
        let mut neighbours = self.list(Resource::Pod, set.namespace());
        neighbours.retain(|pod| is_active(pod) && pod.label("app") == set.label("app"));
        pods.sort_by_cached_key(|pod| self.order_of_removal(pod, &neighbours));
        for pod in pods.iter().take(surplus).filter(|pod| pod.label(STALL_LABEL).is_none()) {
            self.delete(pod, None, false);
        }
    }

    /// The least goes first. Ages count by their power of two, and the UID breaks the tie.
    fn order_of_removal(&self, pod: &Stored, neighbours: &[Arc<Stored>]) -> impl Ord + use<> {
        let node = &pod["spec"]["nodeName"];
        let cost = pod["metadata"]["annotations"][DELETION_COST].as_str().and_then(|cost| cost.parse::<i32>().ok());
        let on_its_node = neighbours.iter().filter(|other| other["spec"]["nodeName"] == *node).count();
        let age = |since: &Value| time(since).map(|since| self.now.duration_since(since).as_nanos().max(1).ilog2());
        let ready_for = if is_ready(pod) { age(&pod.condition("Ready")["lastTransitionTime"]) } else { None };
        let restarts = number(&pod["status"]["containerStatuses"][0]["restartCount"]);
        let state = (node.is_string(), pod["status"]["phase"] == "Running", is_ready(pod));
        let created = age(&pod["metadata"]["creationTimestamp"]);
        (
            state,
            cost.unwrap_or_default(),
            Reverse(on_its_node),
            ready_for,
            Reverse(restarts),
            created,
            pod.uid().to_owned(),
        )
    }
}
