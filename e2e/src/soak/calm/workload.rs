//! What a calm lane's user does to its workload and pods. Each gives `None` if it failed.

use http::Method;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::{Value, json};

use super::{Lane, shape::NAME};
use crate::soak::version::{REPLACED_LABEL, RESTART_LABEL, Version};

impl Lane<'_> {
    /// Asks for a restart so many seconds from now.
    pub(super) fn restart(&self, delay: i64) -> Option<()> {
        let cutoff = Timestamp::now().as_second() + delay;
        self.label(RESTART_LABEL, &cutoff.to_string())
    }

    pub(super) fn label(&self, key: &str, value: &str) -> Option<()> {
        self.client.patch(&self.workload_path(), &json!({"metadata": {"labels": {key: value}}}))
    }

    pub(super) fn patch_spec(&self, spec: &Value) -> Option<()> {
        self.client.patch(&self.workload_path(), &json!({"spec": spec}))
    }

    pub(super) fn read_workload(&self) -> Option<Value> {
        self.client.get(&self.workload_path())
    }

    /// Replaces the workload with one that has the labels and template stamps of `source`, and no others.
    pub(super) fn replace_workload(&self, source: &Value, mark: &str) -> Option<()> {
        let mut workload = self.read_workload()?;
        let annotations = workload["metadata"]["annotations"].take();
        workload["metadata"] =
            json!({"name": NAME, "annotations": annotations, "labels": source["metadata"]["labels"]});
        workload["metadata"]["labels"][REPLACED_LABEL] = mark.into();
        workload["spec"]["template"]["metadata"] = source["spec"]["template"]["metadata"].clone();
        self.client.send(Method::PUT, &format!("{}?fieldManager=kubectl-replace", self.workload_path()), &workload)
    }

    pub(super) fn delete_pod(&self, pod: &Version) -> Option<()> {
        let options = json!({"preconditions": {"uid": pod.uid}});
        self.client.send(Method::DELETE, &self.client.path("Pod", &pod.name), &options)
    }

    /// As a kubelet reports that a readiness probe has begun to fail, or to pass.
    pub(super) fn set_ready(&self, pod: &Version, is_ready: bool) -> Option<()> {
        let (status, now) = (if is_ready { "True" } else { "False" }, Time(Timestamp::now()));
        let conditions =
            ["ContainersReady", "Ready"].map(|kind| json!({"type": kind, "status": status, "lastTransitionTime": now}));
        let patch = json!({"metadata": {"uid": pod.uid}, "status": {"conditions": conditions}});
        self.client.patch(&format!("{}/status", self.client.path("Pod", &pod.name)), &patch)
    }

    fn workload_path(&self) -> String {
        self.client.path(&self.shape.kind.name(), NAME)
    }
}

/// The part of a StatefulSet's spec that sets its partition.
pub(super) fn partitioned(partition: usize) -> Value {
    json!({"updateStrategy": {"rollingUpdate": {"partition": partition}}})
}
