//! The DaemonSet controller, with `maxUnavailable: 1` and no surge.

use std::sync::Arc;

use revkeeper_e2e_common::kubelet::pinned_node;
use serde_json::json;

use super::{controls, is_ready, new_pod, revisions::REVISION_LABEL};
use crate::{Resource, Stored, World, store::TEMPLATE_GENERATION};

impl World {
    pub(crate) fn sync_daemon_set(&mut self, set: &Arc<Stored>) {
        let revision = self.latest_revision(set);
        let hash = revision.label(REVISION_LABEL).expect("a hash");
        let mut pods = self.list(Resource::Pod, set.namespace());
        pods.retain(|pod| controls(set, pod));
        let is_updated = |pod: &Stored| pod.label(REVISION_LABEL) == Some(hash);
        let (mut unavailable, mut replaceable) = (0, None);
        for node in self.node_names() {
            let Some(pod) = pods.iter().find(|pod| pinned_node(pod) == Some(node)) else {
                self.create_on_node(set, node, hash);
                unavailable += 1;
                continue;
            };
            let is_old = !is_updated(pod) && set["spec"]["updateStrategy"]["type"] != "OnDelete";
            if !pod.is_terminating() && self.is_available(set, pod) {
                replaceable = replaceable.or(is_old.then_some(pod));
                continue;
            }
            unavailable += 1;
            if !pod.is_terminating() && (is_old || pod.is_dead()) {
                self.delete(pod, None, false);
            }
        }
        if let Some(pod) = replaceable.filter(|_| unavailable == 0) {
            self.delete(pod, None, false);
        }
        let status = json!({
            "desiredNumberScheduled": self.nodes.len(),
            "currentNumberScheduled": pods.len(),
            "updatedNumberScheduled": pods.iter().filter(|pod| is_updated(pod)).count(),
            "numberReady": pods.iter().filter(|pod| is_ready(pod)).count(),
            "numberAvailable": pods.iter().filter(|pod| self.is_available(set, pod)).count(),
        });
        self.set_status(set, status);
    }

    fn create_on_node(&mut self, set: &Stored, node: &str, hash: &str) {
        let mut pod = new_pod(set, &set["spec"]["template"]);
        let labels = &mut pod["metadata"]["labels"];
        labels[REVISION_LABEL] = hash.into();
        labels["pod-template-generation"] = set["metadata"]["annotations"][TEMPLATE_GENERATION].clone();
        let terms = json!({"nodeSelectorTerms": [{"matchFields": [{"values": [node]}]}]});
        pod["spec"]["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
        self.create(Resource::Pod, set.namespace(), pod);
    }
}
