//! Standing in for the scheduler or the kubelet, where a scenario needs what the simulated ones never do.

use http::Method;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::{Value, json};

use crate::{namespace::Namespace, object::Object, object::items};

impl Namespace {
    /// Lets a pod of a [`gated`](crate::manifest::gated) workload start on this node.
    #[track_caller]
    pub fn place(&self, pod: &Object, node: &str) {
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        self.edit(pod, &json!({"spec": {"schedulingGates": null, "affinity": {"nodeAffinity": affinity}}}));
    }

    /// The readiness probe of a running pod has passed, or failed, since that time.
    #[track_caller]
    pub fn set_ready(&self, pod: &Object, is_ready: bool, since: Timestamp) {
        self.report(pod, &readiness(pod, is_ready, since));
    }

    /// The container of a running pod starts again after a run of two seconds, and is ready at once.
    #[track_caller]
    pub fn start_again(&self, pod: &Object) {
        let now = Timestamp::now();
        let mut status = readiness(pod, true, now);
        let container = &mut status["containerStatuses"][0];
        container["restartCount"] = (container["restartCount"].as_u64().unwrap_or_default() + 1).max(2).into();
        container["lastState"] = short_run(now);
        container["state"] = json!({"running": {"startedAt": Time(now)}});
        self.report(pod, &status);
    }

    /// The container of a running pod exits after a run of two seconds.
    #[track_caller]
    pub fn exit(&self, pod: &Object) {
        let now = Timestamp::now();
        let mut status = readiness(pod, false, now);
        status["containerStatuses"][0]["state"] = short_run(now);
        self.report(pod, &status);
    }

    /// A pod that has gone meanwhile needs no status.
    #[track_caller]
    fn report(&self, pod: &Object, status: &Value) {
        let (kubelet, patch) = (&self.cluster.plane.kubelet.http, json!({"status": status}));
        let response = kubelet.call(Method::PATCH, &format!("{}/status", pod.path()), Some(&patch));
        assert!(response.is_success() || response.code == 404, "cannot set the status of {pod}: {}", response.body);
    }
}

fn readiness(pod: &Object, is_ready: bool, since: Timestamp) -> Value {
    let status = if is_ready { "True" } else { "False" };
    let renewed = |condition: &Value| match condition["type"].as_str() {
        Some(kind @ ("Ready" | "ContainersReady")) => {
            json!({"type": kind, "status": status, "lastTransitionTime": Time(since)})
        }
        _ => condition.clone(),
    };
    let conditions: Value = items(&pod["status"]["conditions"]).map(renewed).collect();
    let mut containers = pod["status"]["containerStatuses"].clone();
    containers[0]["ready"] = is_ready.into();
    json!({"conditions": conditions, "containerStatuses": containers})
}

fn short_run(end: Timestamp) -> Value {
    let start = end - std::time::Duration::from_secs(2);
    json!({"terminated": {"exitCode": 1, "reason": "Error", "startedAt": Time(start), "finishedAt": Time(end)}})
}
