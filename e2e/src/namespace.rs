//! One scenario's corner of a cluster. It acts through the real kubectl, and looks through the API.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use http::Method;
use serde_json::{Value, json};

use crate::{
    audit::{self, Write},
    cluster::Cluster,
    http::Http,
    object::{Object, collection},
    process::{Output, Process},
    tools,
    wait::{eventually, until},
};

pub struct Namespace {
    pub name: String,
    pub cluster: Arc<Cluster>,
}

impl Namespace {
    /// A new namespace on the shared cluster.
    pub fn shared(name: &str) -> Self {
        // Otherwise two tests with one name would clash only when they happened to share a cluster.
        static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let is_new = TAKEN.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        assert!(is_new, "another test has the namespace {name}");
        Cluster::shared().namespace(name)
    }

    /// A new namespace on the cluster with a real node.
    pub fn on_node(name: &str) -> Self {
        Cluster::with_node().namespace(name)
    }

    pub(crate) fn create(cluster: Arc<Cluster>, name: &str) -> Self {
        let namespace = Self { name: name.into(), cluster };
        namespace.api().post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).json();
        if namespace.cluster.plane.controller_manager().is_some() {
            until("the default service account", || namespace.find("ServiceAccount", "default").is_some());
        }
        namespace
    }

    /// Runs kubectl in this namespace as the administrator. The arguments are split at spaces.
    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.try_kubectl(arguments).succeeds().stdout
    }

    pub fn try_kubectl(&self, arguments: &str) -> Output {
        self.spawn_kubectl(arguments).finish()
    }

    #[track_caller]
    pub fn apply(&self, manifest: &Value) -> Object {
        Object(self.try_apply(manifest).succeeds().json())
    }

    pub fn try_apply(&self, manifest: &Value) -> Output {
        // Checking against the OpenAPI document would take most of the time, and the API server checks too.
        let mut kubectl = self.spawn_kubectl("apply --server-side --force-conflicts --validate=false -o json -f -");
        kubectl.type_in(&manifest.to_string());
        kubectl.finish()
    }

    /// A merge patch. `target` is as kubectl takes it: `deployment/web`.
    #[track_caller]
    pub fn patch(&self, target: impl ToString, patch: &Value) {
        let file = self.cluster.plane.scratch.file("patch.json", patch.to_string());
        let name = file.file_name().expect("a file name").display();
        self.kubectl(&format!("patch {} --type=merge --patch-file={name}", target.to_string()));
    }

    /// A merge patch straight to the API, for when a program is kept waiting: on a busy machine kubectl takes seconds.
    #[track_caller]
    pub fn edit(&self, object: &Object, patch: &Value) {
        self.merge(object["kind"].as_str().expect("a kind"), object.name(), patch);
    }

    /// Removes a pod at once and creates another, as quickly as [`Self::edit`].
    #[track_caller]
    pub fn swap_pod(&self, old: &Object, new: &Value) -> Object {
        self.api().call(Method::DELETE, &old.path(), Some(&json!({"gracePeriodSeconds": 0}))).json();
        Object(self.api().post(&collection("Pod", &self.name), new).json())
    }

    /// Applies a Deployment and waits until it is complete.
    #[track_caller]
    pub fn deploy(&self, deployment: &Value) -> Object {
        self.await_complete(self.apply(deployment).name())
    }

    #[track_caller]
    pub fn set_image(&self, deployment: &str, image: &str) {
        self.kubectl(&format!("set image deployment/{deployment} app={image}"));
    }

    /// Sets the image and waits until the Deployment is complete.
    #[track_caller]
    pub fn roll_out(&self, deployment: &str, image: &str) -> Object {
        self.set_image(deployment, image);
        self.await_complete(deployment)
    }

    /// Waits until the Deployment has all its pods from its current revision, and no pod is on its way out.
    #[track_caller]
    pub fn await_complete(&self, name: &str) -> Object {
        eventually(&format!("Deployment {name} to be complete"), || {
            let deployment = self.find("Deployment", name)?;
            let desired = deployment["spec"]["replicas"].as_u64()?;
            let counted = ["replicas", "updatedReplicas", "availableReplicas"].map(|field| deployment.count(field));
            // Just after a pod went, the status has not noticed yet.
            let selector = deployment["spec"]["selector"]["matchLabels"].as_object()?;
            let selected = |pod: &Object| selector.iter().all(|(key, value)| pod.label(key) == value.as_str());
            let pods: Vec<Object> = self.pods().into_iter().filter(|pod| selected(pod) && !pod.is_dead()).collect();
            let serving = pods.len() as u64 == desired && pods.iter().all(Object::is_serving);
            (deployment.is_observed() && counted == [desired; 3] && serving).then_some(deployment)
        })
    }

    #[track_caller]
    pub fn await_gone(&self, object: &Object) {
        until(&format!("{object} to go"), || self.reread(object).is_none());
    }

    /// `kind` is as in a manifest: `ReplicaSet`.
    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Object> {
        let response = self.api().get(&format!("{}/{name}", collection(kind, &self.name)));
        (response.code != 404).then(|| Object(response.json()))
    }

    /// The same object, by UID, as it is now.
    #[track_caller]
    pub fn reread(&self, object: &Object) -> Option<Object> {
        self.find(object["kind"].as_str()?, object.name()).filter(|found| found.uid() == object.uid())
    }

    /// Whether the object is still there, and not being deleted.
    #[track_caller]
    pub fn keeps(&self, object: &Object) -> bool {
        self.reread(object).is_some_and(|found| !found.is_terminating())
    }

    /// Sorted by name.
    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Object> {
        Object::items(&self.api().get(&collection(kind, &self.name)).json(), kind)
    }

    pub fn pods(&self) -> Vec<Object> {
        self.list("Pod")
    }

    /// The ready pods that run this image.
    pub fn serving(&self, image: &str) -> Vec<Object> {
        self.pods().into_iter().filter(|pod| pod.is_serving() && pod.image() == image).collect()
    }

    /// Waits for the ReplicaSet that runs this image.
    #[track_caller]
    pub fn replica_set(&self, image: &str) -> Object {
        let find = || self.list("ReplicaSet").into_iter().find(|set| set.image() == image);
        eventually(&format!("a ReplicaSet of {image}"), find)
    }

    /// Everyone's attempts to write here so far.
    pub fn writes(&self) -> Vec<Write> {
        audit::writes(&self.cluster.plane.audit_log, "/objectRef/namespace", &self.name)
    }

    /// The administrator's client.
    pub fn api(&self) -> &Http {
        &self.cluster.plane.admin.http
    }

    fn spawn_kubectl(&self, arguments: &str) -> Process {
        let plane = &self.cluster.plane;
        let mut command = plane.scratch.command(&tools::control_plane("kubectl"));
        command.arg("--kubeconfig").arg(&plane.admin.kubeconfig).args(["--namespace", &self.name]);
        plane.scratch.spawn(command.args(arguments.split_whitespace()))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        // A cluster without controllers holds thousands of objects.
        if thread::panicking() && self.cluster.plane.controller_manager().is_some() {
            let found = self.try_kubectl("get deployments,replicasets,pods --show-labels --request-timeout=10s");
            eprintln!("--- namespace {}\n{}{}", self.name, found.stdout, found.stderr);
        }
        // A real kubelet tells of a missing volume or a failing probe only in Events.
        if thread::panicking() && self.cluster.node.is_some() {
            eprintln!("{}", self.try_kubectl("events --request-timeout=10s").stdout);
            for pod in self.try_kubectl("get pods -o name --request-timeout=10s").stdout.lines() {
                eprint!("{}", self.try_kubectl(&format!("logs {pod} --prefix --tail=20 --request-timeout=10s")).stdout);
            }
        }
    }
}
