//! Making the leftovers that revkeeper is for, the way they come about in the field.

use http::Method;
use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e_common::{
    kubelet::{self, BROKEN_IMAGE},
    lane::STALL_LABEL,
};
use serde_json::{Value, json};

use crate::{
    namespace::Namespace,
    object::Object,
    wait::{eventually, until},
};

const STALLED: &str = "stalled by a test";
const CONTROLLERS: &str = "system:serviceaccount:kube-system:";

#[derive(Clone, Copy)]
pub enum Controller {
    GarbageCollector,
    ReplicaSet,
}

impl Controller {
    fn account(self) -> &'static str {
        match self {
            Self::GarbageCollector => "generic-garbage-collector",
            Self::ReplicaSet => "replicaset-controller",
        }
    }
}

impl Namespace {
    /// Ends a pod as a kubelet would: Succeeded with exit code 0, otherwise Failed.
    #[track_caller]
    pub fn kill(&self, pod: &Object, reason: &str, exit_code: i32) -> Object {
        let patch = kubelet::death(pod, reason, exit_code, Timestamp::now());
        let kubelet = &self.cluster.plane.kubelet.http;
        Object(kubelet.call(Method::PATCH, &format!("{}/status", pod.path()), Some(&patch)).json())
    }

    /// Has node pressure evict one of a complete Deployment's pods, and waits for its replacement.
    #[track_caller]
    pub fn dead_pod(&self, deployment: &str) -> Object {
        let dead = self.kill(&self.pod_of(deployment), "Evicted", 137);
        self.await_complete(deployment);
        dead
    }

    /// Takes a pod out of its ReplicaSet with the label `app: debug`, and waits for its replacement.
    #[track_caller]
    pub fn orphan_pod(&self, deployment: &str) -> Object {
        let pod = self.pod_of(deployment);
        self.kubectl(&format!("label {pod} app=debug --overwrite"));
        self.await_complete(deployment);
        eventually("the ReplicaSet to let go of the pod", || self.reread(&pod).filter(|pod| !pod.is_owned()))
    }

    /// Rolls out `image` over a Deployment of one replica, whose old pod the ReplicaSet controller fails to delete.
    #[track_caller]
    pub fn lingering_pod(&self, deployment: &str, image: &str) -> Object {
        let pod = self.pod_of(deployment);
        self.stall(Controller::ReplicaSet, &pod);
        self.set_image(deployment, image);
        until("the old ReplicaSet to want no pods", || {
            let old = self.replica_set(pod.image());
            let counted = self.find("Deployment", deployment).is_some_and(|it| it.count("availableReplicas") == 2);
            old["spec"]["replicas"] == 0 && old.is_observed() && counted
        });
        pod
    }

    /// Rolls out an image that cannot be pulled, and waits until its first pod shows that and is the only such.
    #[track_caller]
    pub fn failed_rollout(&self, deployment: &str, attempt: u32) -> Object {
        let image = format!("{deployment}-{attempt}{BROKEN_IMAGE}");
        self.set_image(deployment, &image);
        let is_broken = |it: &Object| it.label("app") == Some(deployment) && it.image().ends_with(BROKEN_IMAGE);
        until("the rollout to get stuck", || {
            let pods: Vec<Object> = self.pods().into_iter().filter(is_broken).collect();
            let stuck = |pod: &Object| pod.image() == image && pod.condition("Ready")["status"] == "False";
            let counted = |set: Object| set.is_observed() && set["spec"]["replicas"] == set.count("replicas");
            !pods.is_empty()
                && pods.iter().all(stuck)
                && self.list("ReplicaSet").into_iter().filter(is_broken).all(counted)
        });
        self.replica_set(&image)
    }

    /// Shortens a stuck Deployment's progress deadline, and waits for it to pass.
    #[track_caller]
    pub fn miss_deadline(&self, name: &str) -> Object {
        self.patch(format!("deployment/{name}"), &json!({"spec": {"progressDeadlineSeconds": 1}}));
        eventually("the progress deadline to pass", || {
            let is_late = |it: &Object| it.condition("Progressing")["reason"] == "ProgressDeadlineExceeded";
            self.find("Deployment", name).filter(|it| it.is_observed() && is_late(it))
        })
    }

    /// Keeps one controller from deleting one object, as if it had stalled. Other tests do not notice.
    #[track_caller]
    pub fn stall(&self, controller: Controller, object: &Object) {
        let account = controller.account();
        self.kubectl(&format!("label {object} {STALL_LABEL}={account}"));
        let rehearsal = format!("delete {object} --dry-run=server --as={CONTROLLERS}{account}");
        until("the controller to be refused", || self.try_kubectl(&rehearsal).stderr.contains(STALLED));
    }

    #[track_caller]
    fn pod_of(&self, deployment: &str) -> Object {
        let mut pods = self.pods().into_iter();
        let pod = pods.find(|pod| pod.is_serving() && pod.label("app") == Some(deployment));
        pod.unwrap_or_else(|| panic!("Deployment {deployment} has no serving pod"))
    }
}

/// Denies a DELETE by the controller that the object's stall label names. By resource, in the order of creation.
pub(crate) fn stall_policy() -> [(&'static str, Value); 2] {
    let stalled = format!("'{CONTROLLERS}' + oldObject.metadata.?labels[?'{STALL_LABEL}'].orValue('')");
    let policy = json!({
        "matchConstraints": {"resourceRules": [
            {"apiGroups": ["", "apps"], "apiVersions": ["v1"], "resources": ["pods", "replicasets"], "operations": ["DELETE"]},
        ]},
        "validations": [{"expression": format!("request.userInfo.username != {stalled}"), "message": STALLED}],
    });
    let binding = json!({"policyName": "stall", "validationActions": ["Deny"]});
    [("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)]
        .map(|(resource, spec)| (resource, json!({"metadata": {"name": "stall"}, "spec": spec})))
}
