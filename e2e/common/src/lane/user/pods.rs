//! What a user, a probe or a kubelet does to a pod.

use serde_json::{Value, json};

use super::Doing;
use crate::{
    kubelet::{self, Fate, Run},
    lane::{Operation::*, STALL_LABEL},
    object::{Object, stamp},
    oracle::Kind,
};

impl Doing<'_> {
    pub(super) fn upset_pod(&mut self) -> Option<()> {
        match self.act.operation {
            KillPod => {
                let pod = self.pick(Kind::Pod, Object::is_serving)?;
                self.patch_status(&pod, kubelet::death(&pod, "Evicted", 137, self.api.node_time(&pod)))
            }
            FailProbe => {
                let pod = self.pick(Kind::Pod, |pod| pod.is_serving() && pod.is_owned())?;
                self.notes.failing.insert(pod.uid().into());
                self.set_ready(&pod, "False")
            }
            PassProbe => {
                let is_failing = |pod: &Object| self.notes.failing.contains(pod.uid()) && !pod.is_serving();
                self.set_ready(&self.pick(Kind::Pod, |pod| is_failing(pod) && could_be_ready(pod))?, "True")
            }
            DeleteOldestPod => {
                let pods = self.list(Kind::Pod).into_iter().filter(|pod| !pod.is_dead());
                let oldest = pods.min_by_key(|pod| pod["metadata"]["creationTimestamp"].to_string())?;
                self.delete_pod(oldest.name(), oldest.uid())
            }
            _ => {
                let pod = self.pick(Kind::Pod, |pod| !pod.is_dead())?;
                self.delete_pod(pod.name(), pod.uid())
            }
        }
    }

    /// Only a Deployment's pods are relabelled.
    pub(super) fn relabel_pod(&self) -> Option<()> {
        if self.workload.kind != Kind::Deployment {
            return None;
        }
        let pick = |is_wanted: fn(&Object) -> bool| self.pick(Kind::Pod, is_wanted);
        let (pod, key, value) = match self.act.operation {
            DetachPod => (pick(Object::is_owned)?, "app", Some("debug")),
            ReattachPod => (pick(|pod| pod.label("app") == Some("debug"))?, "app", Some(&*self.workload.name)),
            StallPod => (pick(Object::is_serving)?, STALL_LABEL, Some("replicaset-controller")),
            _ => (pick(|pod| pod.label(STALL_LABEL).is_some())?, STALL_LABEL, None),
        };
        self.label(&pod.path(), key, value)
    }

    pub(super) fn delete_pod(&self, name: &str, uid: &str) -> Option<()> {
        self.delete(&self.path(Kind::Pod, name), &json!({"preconditions": {"uid": uid}}))
    }

    /// As a kubelet reports that a readiness probe has begun to fail, or to pass.
    fn set_ready(&self, pod: &Object, status: &str) -> Option<()> {
        let now = stamp(self.api.node_time(pod));
        let set = |kind| json!({"type": kind, "status": status, "lastTransitionTime": now});
        let conditions = [set("ContainersReady"), set("Ready"), pod.condition("PodScheduled").clone()];
        self.patch_status(pod, json!({"status": {"conditions": conditions}}))
    }

    fn patch_status(&self, pod: &Object, mut patch: Value) -> Option<()> {
        patch["metadata"] = json!({"resourceVersion": pod["metadata"]["resourceVersion"]});
        self.patch(&format!("{}/status", pod.path()), &patch)
    }
}

fn could_be_ready(pod: &Object) -> bool {
    let container = &pod["status"]["containerStatuses"][0];
    container["state"]["running"].is_object() && Run::of(container).fate != Fate::NeverReady
}
