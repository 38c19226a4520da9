//! A control plane with a simulated kubelet or a real node, and the policy checking every request.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, LazyLock, Mutex, PoisonError, Weak},
};

use serde_json::{Value, json};

use crate::{
    NODES,
    control_plane::{Build, ControlPlane},
    http::Http,
    kubelet::Kubelet,
    kubewarden::{METADATA, PolicyServer},
    manifest::{self, merged},
    mess,
    namespace::Namespace,
    node::Node,
    process::{Output, Process},
    tools,
    user::User,
    wait::until,
};

pub(crate) const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

pub struct Cluster {
    pub(crate) kubelet: Option<Kubelet>,
    pub(crate) node: Option<Node>,
    webhook: Mutex<Option<PolicyServer>>,
    /// Whom the policy's host calls read as.
    reader: User,
    pub(crate) plane: ControlPlane,
}

impl Cluster {
    /// The cluster that the running tests share. It stops when the last of them ends.
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let cluster = shared.upgrade().unwrap_or_else(Self::start);
        *shared = Arc::downgrade(&cluster);
        cluster
    }

    /// A cluster of one's own, to break.
    pub fn start() -> Arc<Self> {
        Self::holding([])
    }

    /// With these namespaced objects written straight into etcd, which is far quicker than creating them.
    pub fn holding(objects: impl IntoIterator<Item = Value>) -> Arc<Self> {
        Self::on(ControlPlane::start(Build::Whole, objects))
    }

    /// A cluster of one's own, in which only someone who may delete an object may change its owners.
    pub fn guarding_owners() -> Arc<Self> {
        Self::on(ControlPlane::start(Build::GuardedOwners, []))
    }

    /// Only etcd and the API server, holding these objects. Nothing happens to them unless the test does it.
    pub fn bare(objects: impl IntoIterator<Item = Value>) -> Arc<Self> {
        let plane = ControlPlane::start(Build::Bare, objects);
        Arc::new(Self { kubelet: None, node: None, webhook: None.into(), reader: reader(&plane), plane })
    }

    /// The cluster with a real node. A sandbox has room for one, which its tests share until the program ends.
    pub fn with_node() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
            Node::assert_sandboxed();
            let plane = ControlPlane::start(Build::Node, []);
            Cluster::with_webhook(None, Some(Node::start(&plane)), plane)
        });
        SHARED.clone()
    }

    /// Starts a second real kubelet, whose node has these taints.
    pub fn add_real_node(&self, taints: &[Value]) {
        self.node.as_ref().expect("a real node").start_second(&self.plane, taints);
    }

    pub(crate) fn on(plane: ControlPlane) -> Arc<Self> {
        Self::with_webhook(Some(Kubelet::start(&plane.kubelet.http)), None, plane)
    }

    fn with_webhook(kubelet: Option<Kubelet>, node: Option<Node>, plane: ControlPlane) -> Arc<Self> {
        let api = &plane.admin.http;
        for (resource, object) in mess::stall_policy() {
            api.post(&format!("{ADMISSION}/{resource}"), &object).json();
        }

        let reader = reader(&plane);
        let webhook =
            PolicyServer::start(&tools::module(), &json!({}), &reader, Some(&plane.certificate), &plane.scratch)
                .unwrap_or_else(|error| panic!("the policy server did not start: {error}"));
        let configuration = json!({"metadata": {"name": "revkeeper"}, "webhooks": [{
            "name": "revkeeper.kubewarden.admission",
            "clientConfig": {"url": webhook.url("validate"), "caBundle": plane.certificate.bundle()},
            "rules": METADATA["rules"],
            "failurePolicy": "Fail",
            "timeoutSeconds": 30,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }]});
        api.post(&format!("{ADMISSION}/validatingwebhookconfigurations"), &configuration).json();
        await_webhook(api);

        Arc::new(Self { kubelet, node, webhook: Some(webhook).into(), reader, plane })
    }

    /// Creates it. The name must be new to this cluster.
    pub fn namespace(self: &Arc<Self>, name: &str) -> Namespace {
        Namespace::create(self.clone(), name)
    }

    /// Another policy server, on plain HTTP and with its own settings, or its reason for not starting.
    pub fn policy_server(&self, settings: &Value) -> Result<PolicyServer, String> {
        self.serve(&tools::module(), settings)
    }

    /// The same for another module with the same metadata.
    pub fn serve(&self, module: &Path, settings: &Value) -> Result<PolicyServer, String> {
        PolicyServer::start(module, settings, &self.reader, None, &self.plane.scratch)
    }

    /// Runs a line in `sh` as the administrator. Its PATH has only the directories of revkeeper and kubectl.
    pub fn shell(&self, line: &str) -> Output {
        let programs = [tools::control_plane("kubectl"), tools::revkeeper()];
        let path = std::env::join_paths(programs.iter().rev().filter_map(|program| program.parent()));
        self.exec("/bin/sh".as_ref(), |sh| sh.env("PATH", path.expect("paths without colons")).args(["-c", line]))
    }

    /// A certificate and its key that the API server takes from a client, who then has no permissions.
    pub fn client_certificate(&self) -> [String; 2] {
        let certificate = &self.plane.certificate;
        [&certificate.file, &certificate.key_file].map(|file| std::fs::read_to_string(file).expect("a PEM file"))
    }

    /// A path that goes with the cluster, and that nothing has used.
    pub fn path(&self, name: &str) -> PathBuf {
        self.plane.scratch.path(name)
    }

    /// Runs a program to its end, outside the checkout, as the administrator and with no other environment.
    pub fn exec(&self, program: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Output {
        self.spawn(program, prepare).finish()
    }

    pub fn spawn(&self, program: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Process {
        let mut command = self.plane.scratch.command(program);
        self.plane.scratch.spawn(prepare(command.env("KUBECONFIG", &self.plane.admin.kubeconfig)))
    }

    /// The names of its nodes.
    pub fn nodes(&self) -> &'static [&'static str] {
        if self.node.is_some() { &NODES[..1] } else { &NODES }
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> &Path {
        &self.plane.admin.kubeconfig
    }

    /// The API server's URL.
    pub fn url(&self) -> &str {
        &self.plane.url
    }

    /// It has the warnings that admission gave the controllers.
    pub fn controller_log(&self) -> String {
        self.plane.controller_manager().expect("controllers").process.stderr()
    }

    /// For good. Every status stays as it is.
    pub fn freeze_controllers(&self) {
        self.plane.controller_manager().expect("controllers").process.signal("STOP");
    }

    pub fn stop_webhook(&self) {
        self.webhook.lock().unwrap_or_else(PoisonError::into_inner).as_mut().expect("a webhook").stop();
    }

    pub fn kill_api_server(&self) {
        self.plane.kill_api_server();
    }

    /// It keeps its connections, and answers nothing more.
    pub fn freeze_api_server(&self) {
        self.plane.freeze_api_server();
    }

    /// On the same port, with the same data.
    pub fn start_api_server(&self) {
        self.plane.start_api_server();
    }
}

fn reader(plane: &ControlPlane) -> User {
    let reader = plane.account("kubewarden");
    let reads = json!([{"apiGroups": ["apps"], "resources": ["deployments", "replicasets"], "verbs": ["get"]}]);
    plane.grant(&reader, None, &reads);
    reader
}

/// A new webhook configuration takes a moment to apply.
fn await_webhook(api: &Http) {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "none", "uid": "0", "controller": true});
    let probe = merged(manifest::pod("probe"), json!({"metadata": {"ownerReferences": [owner]}}));
    until("the webhook to refuse a pod without its owner", || {
        api.post("/api/v1/namespaces/default/pods?dryRun=All", &probe).body.contains("revkeeper wrong-owner")
    });
}
