//! The chart, installed by the real helm. Kubewarden's controller is simulated, and the pods' programs run here.

use std::{path::Path, sync::Arc};

use serde_json::{Value, json};

use crate::{
    audit::{self, Write},
    cluster::{ADMISSION, Cluster},
    kubewarden::PolicyServer,
    manifest::{custom_resource_definition, merged},
    namespace::Namespace,
    net::Port,
    object::Object,
    object::{items, text},
    process::{Output, Process},
    revkeeper::Sidecar,
    tools,
    wait::until,
};

const NAME: &str = "revkeeper";
const POLICIES: &str = "/apis/policies.kubewarden.io/v1/clusteradmissionpolicies";

/// The release `revkeeper`. It needs a cluster of its own.
pub struct Release {
    /// Its namespace, which admits only pods of the restricted profile.
    pub home: Namespace,
    /// The ports of a policy-server in its pod.
    ports: [Port; 2],
}

impl Release {
    /// Takes the harness's webhook away, and adds what Kubewarden would have installed.
    pub fn prepare(cluster: &Arc<Cluster>) -> Self {
        let home = cluster.namespace("ops");
        home.kubectl("label namespace/ops pod-security.kubernetes.io/enforce=restricted");
        home.kubectl("delete validatingwebhookconfiguration/revkeeper");
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "policy-server"}});
        cluster.namespace("kubewarden").apply(&account);
        home.apply(&custom_resource_definition(
            "policies.kubewarden.io/v1",
            "ClusterAdmissionPolicy",
            "clusteradmissionpolicies",
            "Cluster",
        ));
        until("policies to be served", || home.try_kubectl("get clusteradmissionpolicies").code == Some(0));
        Self { home, ports: [(); 2].map(|()| Port::reserve()) }
    }

    /// `helm COMMAND` on the chart, with these values over the required ones.
    pub fn helm(home: &Namespace, command: &str, values: &Value) -> Output {
        let required = json!({
            "module": "registry://example.com/revkeeper-policy:v0",
            "sidecar": {"image": {"repository": "example.com/revkeeper"}},
        });
        let values = home.cluster.plane.scratch.file("values.json", merged(required, values.clone()).to_string());
        home.cluster.exec(&tools::packaging("helm"), |helm| {
            helm.args(command.split_whitespace()).arg(tools::workspace().join("chart"));
            helm.args(["--namespace", &home.name]).arg("--values").arg(values)
        })
    }

    /// Installs or upgrades.
    #[track_caller]
    pub fn install(&self, values: &Value) {
        Self::helm(&self.home, &format!("upgrade --install {NAME}"), values).succeeds();
    }

    #[track_caller]
    pub fn uninstall(&self) {
        let arguments = ["uninstall", NAME, "--namespace", &self.home.name];
        self.home.cluster.exec(&tools::packaging("helm"), |helm| helm.args(arguments)).succeeds();
    }

    /// The sidecar's user name.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{NAME}", self.home.name)
    }

    /// The sidecar's every attempt to write so far.
    pub fn writes(&self) -> Vec<Write> {
        audit::writes(&self.home.cluster.plane.audit_log, "/user/username", &self.user())
    }

    /// One of the sidecar's pods, once the Deployment is complete.
    #[track_caller]
    pub fn pod(&self) -> Object {
        self.home.await_complete(NAME);
        self.home.pods().remove(0)
    }

    /// Starts the sidecar's container. It looks for a policy-server where [`Self::spawn_policy_server`] puts it.
    pub fn spawn_sidecar(&self) -> Process {
        let (pod, module) = (self.pod(), format!("={}", tools::module().display()));
        let server = self.ports[0].address().to_string();
        let swaps =
            [("=/policy.wasm", &*module), ("0.0.0.0:8080", "127.0.0.1:0"), ("127.0.0.1:3000/", &format!("{server}/"))];
        let mut command = self.home.container(&pod, &pod["spec"]["containers"][0], &tools::revkeeper(), &swaps);
        assert!(command.get_args().any(|argument| argument == "--listen=127.0.0.1:0"), "not on loopback: {command:?}");
        self.home.cluster.plane.scratch.spawn(&mut command)
    }

    /// The sidecar, once its pod's probes pass.
    #[track_caller]
    pub fn run_sidecar(&self) -> Sidecar {
        let mut sidecar = Sidecar::attach(self.spawn_sidecar());
        sidecar.await_ready(true);
        let pod = self.pod();
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            assert_eq!(sidecar.probe(text(&pod["spec"]["containers"][0][probe]["httpGet"]["path"])), 200, "{probe}");
        }
        sidecar
    }

    /// Starts the pod's policy-server container, with Kubewarden's program.
    pub fn spawn_policy_server(&self, program: &Path) -> Process {
        let (pod, scratch) = (self.pod(), &self.home.cluster.plane.scratch);
        let [port, probe] = self.ports.each_ref().map(|port| format!("port={}", port.number()));
        let swaps = [("port=3000", &*port), ("port=8081", &*probe)];
        let mut command = self.home.container(&pod, &pod["spec"]["initContainers"][0], program, &swaps);
        assert!(command.get_args().any(|argument| argument == "--addr=127.0.0.1"), "not on loopback: {command:?}");
        // Without the first it contacts Sigstore, and without the second a busy machine fails tests.
        command.arg("--sigstore-trust-config").arg(scratch.file("sigstore.json", "{}"));
        scratch.spawn(command.arg("--disable-timeout-protection"))
    }

    /// Its ClusterAdmissionPolicies, by name.
    pub fn policies(&self) -> Vec<Value> {
        items(&self.home.api().get(POLICIES).json()["items"]).cloned().collect()
    }

    /// Serves a policy as the PolicyServer's account, and gives it the webhook that Kubewarden's controller would.
    /// `changes` go into that webhook.
    pub fn activate(&self, policy: &Value, changes: &Value) -> PolicyServer {
        let (plane, spec) = (&self.home.cluster.plane, &policy["spec"]);
        let reader = plane.log_in("kubewarden", "policy-server");
        let server =
            PolicyServer::start(&tools::module(), &spec["settings"], &reader, Some(&plane.certificate), &plane.scratch)
                .unwrap_or_else(|error| panic!("the policy server did not start: {error}"));
        let name = format!("clusterwide-{}", text(&policy["metadata"]["name"]));
        let mut webhook = json!({
            "name": format!("{name}.kubewarden.admission"),
            "clientConfig": {"url": server.url("validate"), "caBundle": plane.certificate.bundle()},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        for field in ["rules", "failurePolicy", "namespaceSelector", "matchConditions", "timeoutSeconds"] {
            webhook[field] = spec[field].clone();
        }
        let path = format!("{ADMISSION}/validatingwebhookconfigurations");
        let mut configuration = json!({"metadata": {"name": name}, "webhooks": [merged(webhook, changes.clone())]});
        let api = self.home.api();
        match api.get(&format!("{path}/{name}")) {
            old if old.is_success() => {
                configuration["metadata"] = old.json()["metadata"].take();
                api.call(http::Method::PUT, &format!("{path}/{name}"), Some(&configuration)).json()
            }
            _ => api.post(&path, &configuration).json(),
        };
        server
    }
}
