//! Following pods as they are replaced, in workloads of all three kinds. A workload's pods have its name as `app`.

use std::path::PathBuf;

use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{
    namespace::Namespace,
    object::{Object, collection},
    wait::{eventually, until},
};

impl Namespace {
    pub fn pods_of(&self, app: &str) -> Vec<Object> {
        self.pods().into_iter().filter(|pod| pod.label("app") == Some(app)).collect()
    }

    /// Applies all at once, and waits until the workloads among them are settled.
    #[track_caller]
    pub fn install<const N: usize>(&self, manifests: [Value; N]) -> [Object; N] {
        let applied = self.apply(&crate::manifest::list(manifests));
        let item = |at: usize| Object(applied.get("items").map_or(&*applied, |items| &items[at]).clone());
        std::array::from_fn(item).map(|it| if it["spec"]["template"].is_null() { it } else { self.await_settled(&it) })
    }

    /// Waits until a workload has all its pods, available and of its latest template, and none on its way out.
    #[track_caller]
    pub fn await_settled(&self, workload: &Object) -> Object {
        eventually(&format!("{workload} to settle"), || {
            let workload = self.reread(workload).filter(Object::is_observed)?;
            let (desired, counts) = match workload["spec"]["replicas"].as_u64() {
                Some(replicas) => (replicas, ["updatedReplicas", "availableReplicas"]),
                None => (self.cluster.nodes().len() as u64, ["updatedNumberScheduled", "numberAvailable"]),
            };
            let pods = self.pods_of(workload.name());
            let serving = pods.len() as u64 == desired && pods.iter().all(Object::is_serving);
            (serving && counts.map(|field| workload.count(field)) == [desired; 2]).then_some(workload)
        })
    }

    /// Waits until none of `old` is left in the workload, and it has settled.
    #[track_caller]
    pub fn await_replaced(&self, workload: &Object, old: &[Object]) -> Object {
        old.iter().filter(|pod| pod.label("app") == Some(workload.name())).for_each(|pod| self.await_gone(pod));
        self.await_settled(workload)
    }

    /// Waits for the pod that a surge has moved to this Deployment.
    #[track_caller]
    pub fn await_moved(&self, app: &str) -> Object {
        let is_moved = |pod: &Object| pod.controller()["kind"] == "Deployment";
        eventually(&format!("a pod of {app} to be moved"), || self.pods_of(app).into_iter().find(is_moved))
    }

    /// How many pods have ever been created for a workload, by the API server's audit log.
    pub fn created(&self, app: &str) -> usize {
        let creations = self.writes().into_iter().filter(|write| write.is("create", "pods") && write.succeeded());
        creations.filter(|write| write.body["metadata"]["labels"]["app"] == app).count()
    }

    /// Waits for the next second, and returns it in Unix seconds: all that exists so far is older.
    pub fn next_second(&self) -> i64 {
        let next = Timestamp::now().as_second() + 1;
        until("the next second", || Timestamp::now().as_second() >= next);
        next
    }

    /// While this is on, pods that start here stay in CrashLoopBackOff. They recover when it is turned off.
    pub fn crash_new_pods(&self, on: bool) {
        self.cluster.kubelet.as_ref().expect("a kubelet").crashing.send_modify(|namespaces| {
            _ = if on { namespaces.insert(self.name.clone()) } else { namespaces.remove(&self.name) };
        });
    }

    /// Waits for a pod of this workload that is running but not ready.
    #[track_caller]
    pub fn await_crash(&self, app: &str) -> Object {
        let crashes = |pod: &Object| !pod.is_terminating() && pod.condition("Ready")["status"] == "False";
        eventually(&format!("a pod of {app} to crash"), || self.pods_of(app).into_iter().find(crashes))
    }

    /// A merge patch that does not start kubectl, for when there are many or they must be close together.
    #[track_caller]
    pub fn merge(&self, kind: &str, name: &str, patch: &Value) -> Object {
        let path = format!("{}/{name}", collection(kind, &self.name));
        Object(self.api().call(Method::PATCH, &path, Some(patch)).json())
    }

    /// A file for a program's arguments.
    pub fn file(&self, name: &str, content: &str) -> PathBuf {
        self.cluster.plane.scratch.file(name, content)
    }
}
