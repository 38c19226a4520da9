//! etcd, kube-apiserver and kube-controller-manager.

use std::{
    iter,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::{Value, json};

use crate::{
    audit,
    certificate::Certificate,
    http::Http,
    net::Port,
    process::{Process, Scratch},
    seed, tools,
    user::User,
    wait::{PATIENCE, within},
};

const CONTROLLERS: &str =
    "deployment,replicaset,statefulset,daemonset,garbagecollector,namespace,disruption,serviceaccount";

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Whole,
    /// No controllers, so that seeded objects stay as they are.
    Bare,
    /// etcd holds JSON, so that its history can be read.
    Recorded,
    /// With the admission plugin OwnerReferencesPermissionEnforcement, as on OpenShift.
    GuardedOwners,
    /// For a real node in its sandbox: every controller runs, and pods can reach the API server.
    Node,
}

/// Fields drop in order: each program before those it depends on, and the files last.
pub struct ControlPlane {
    controller_manager: Option<Mutex<ControllerManager>>,
    api_server: Mutex<ApiServer>,
    _etcd: Process,
    _ports: [Port; 3],
    pub url: String,
    pub etcd: Http,
    pub admin: User,
    pub kubelet: User,
    pub audit_log: PathBuf,
    pub certificate: Certificate,
    pub scratch: Scratch,
}

struct ApiServer {
    command: Command,
    process: Option<Process>,
}

pub struct ControllerManager {
    command: Command,
    pub process: Process,
}

impl ControlPlane {
    pub fn start(build: Build, objects: impl IntoIterator<Item = Value>) -> Self {
        let scratch = Scratch::new();
        let certificate = Certificate::new(&scratch);
        let [api, etcd_client, etcd_peer] = [(); 3].map(|()| Port::reserve());
        let api_port = if build == Build::Node { 443 } else { api.number() };
        let url = format!("https://127.0.0.1:{api_port}");

        let mut tokens = String::new();
        let [admin, kubelet, manager] = ["admin", "kubelet", "system:kube-controller-manager"].map(|name| {
            let token: String = iter::repeat_with(fastrand::alphanumeric).take(32).collect();
            tokens += &format!("{token},{name},{name},system:masters\n");
            User::new(name, &token, &url, &certificate, &scratch)
        });

        let etcd = Http::new(&format!("http://{}", etcd_client.address()), None, None);
        let mut etcd_process = start_etcd(&scratch, &etcd_client, &etcd_peer);
        etcd_process.eventually("etcd to be healthy", |_| etcd.get("/health").is_success().then_some(()));
        seed::put(&etcd, objects);
        let audit_log = scratch.path("audit.log");
        let mut command = api_server(build, &scratch, &certificate, api_port, &etcd_client);
        command.arg("--token-auth-file").arg(scratch.file("tokens.csv", tokens));
        command.arg("--audit-policy-file").arg(scratch.file("audit-policy.json", audit::policy().to_string()));
        // By default the log is rotated at 100 MB, which would hide most of a long soak run from its oracle.
        command.arg("--audit-log-path").arg(&audit_log).arg("--audit-log-maxsize=1000000");
        command.args((build == Build::Recorded).then_some("--storage-media-type=application/json"));
        let mut api_server = ApiServer { command, process: None };
        api_server.start(&scratch, &admin.http);

        let controller_manager = (build != Build::Bare).then(|| {
            let mut command = controller_manager(build, &scratch, &certificate, &manager.kubeconfig);
            let mut process = scratch.spawn(&mut command);
            process.eventually("the controllers to start", |_| {
                admin.http.get("/api/v1/namespaces/default/serviceaccounts/default").is_success().then_some(())
            });
            Mutex::new(ControllerManager { command, process })
        });
        admin.http.post("/api/v1/namespaces", &json!({"metadata": {"name": audit::ACCOUNTS}})).json();
        Self {
            controller_manager,
            api_server: api_server.into(),
            _etcd: etcd_process,
            _ports: [api, etcd_client, etcd_peer],
            url,
            etcd,
            admin,
            kubelet,
            audit_log,
            certificate,
            scratch,
        }
    }

    pub fn controller_manager(&self) -> Option<MutexGuard<'_, ControllerManager>> {
        Some(self.controller_manager.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn restart_controllers(&self) {
        let mut manager = self.controller_manager().expect("controllers");
        manager.process.signal("KILL");
        manager.process = self.scratch.spawn(&mut manager.command);
    }

    pub fn kill_api_server(&self) {
        self.api_server().process = None;
    }

    pub fn freeze_api_server(&self) {
        self.api_server().process.as_ref().expect("an API server").signal("STOP");
    }

    pub fn start_api_server(&self) {
        self.api_server().start(&self.scratch, &self.admin.http);
    }

    fn api_server(&self) -> MutexGuard<'_, ApiServer> {
        self.api_server.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ApiServer {
    fn start(&mut self, scratch: &Scratch, admin: &Http) {
        let process = self.process.insert(scratch.spawn(&mut self.command));
        process.eventually("the API server to listen", |_| (admin.get("/readyz").code != 0).then_some(()));
        // It is not ready until it has read every object, and a seeded cluster has many.
        within(PATIENCE * 5, "the API server to be ready", || {
            assert_eq!(process.status(), None, "the API server ended");
            admin.get("/readyz").is_success().then_some(())
        });
    }
}

fn start_etcd(scratch: &Scratch, client: &Port, peer: &Port) -> Process {
    let [client, peer] = [client, peer].map(|port| format!("http://{}", port.address()));
    let mut command = scratch.command(&tools::control_plane("etcd"));
    command.arg("--data-dir").arg(scratch.path("etcd"));
    command.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
    command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
    command.args(["--initial-cluster", &format!("default={peer}"), "--unsafe-no-fsync"]);
    command.args(seed::ETCD_FLAGS);
    // Before 3.5 it starts on Arm only when told to.
    command.envs(cfg!(target_arch = "aarch64").then_some(("ETCD_UNSUPPORTED_ARCH", "arm64")));
    scratch.spawn(&mut command)
}

fn api_server(build: Build, scratch: &Scratch, certificate: &Certificate, port: u16, etcd: &Port) -> Command {
    let mut command = scratch.command(&tools::control_plane("kube-apiserver"));
    command.args([
        &format!("--etcd-servers=http://{}", etcd.address()),
        &format!("--secure-port={port}"),
        "--permit-address-sharing",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--authorization-mode=RBAC",
        "--service-account-issuer=revkeeper-e2e",
    ]);
    if build == Build::Node {
        // The sandbox has no link to the outside. Without kube-proxy, webhooks are called at their pods' addresses.
        command.args(["--bind-address=0.0.0.0", "--enable-aggregator-routing"]);
        command.arg("--kubelet-preferred-address-types=InternalIP");
    } else {
        // No node controller runs to lift the taint that this plugin puts on a new Node.
        command.args(["--bind-address=127.0.0.1", "--disable-admission-plugins=TaintNodesByCondition"]);
    }
    if build == Build::GuardedOwners {
        command.arg("--enable-admission-plugins=OwnerReferencesPermissionEnforcement");
    }
    command.arg("--tls-cert-file").arg(&certificate.file).arg("--tls-private-key-file").arg(&certificate.key_file);
    command.arg("--client-ca-file").arg(&certificate.file);
    command.arg("--service-account-key-file").arg(&certificate.public_key_file);
    command.arg("--service-account-signing-key-file").arg(&certificate.key_file);
    command
}

fn controller_manager(build: Build, scratch: &Scratch, certificate: &Certificate, kubeconfig: &Path) -> Command {
    let controllers = if build == Build::Node { "*" } else { CONTROLLERS };
    let mut command = scratch.command(&tools::control_plane("kube-controller-manager"));
    command.arg("--root-ca-file").arg(&certificate.file);
    // It would create this directory in the machine's /usr.
    command.arg("--flex-volume-plugin-dir").arg(scratch.path("volume-plugins"));
    command.arg("--kubeconfig").arg(kubeconfig).args([
        &format!("--controllers={controllers}"),
        "--secure-port=0",
        "--leader-elect=false",
        // So that the webhook and the audit log see each controller under its real name.
        "--use-service-account-credentials",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]);
    command
}
