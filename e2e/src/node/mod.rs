//! A real scheduler, kubelet, containerd and runc. They run only inside `scripts/sandbox.sh`, which ends them.

mod client;
mod images;

use std::{
    env, fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use serde_json::{Value, json};

pub use self::client::{Client, Polls};
use self::images::Images;
use crate::{NODES, control_plane::ControlPlane, manifest::merged, object::Object, process::Process, tools};

/// The first Service address. `scripts/sandbox.sh` gives it to the loopback interface.
pub(crate) const API_SERVER: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
/// Where pods reach the servers that a test starts.
pub const NODE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);

const REGISTRIES: &str = "/run/registries";
const NETWORKS: &str = "/run/networks";

/// Runs until dropped.
pub(crate) struct Node {
    _first: [Process; 2],
    second: OnceLock<[Process; 2]>,
    _scheduler: Process,
    _images: Images,
}

impl Node {
    /// Anywhere else, the kubelet would change the machine.
    pub fn assert_sandboxed() {
        assert!(env::var_os("REVKEEPER_SANDBOX").is_some(), "a real node needs its sandbox. Run `make test-node`");
    }

    pub fn start(plane: &ControlPlane) -> Self {
        let images = Images::serve(&plane.scratch);
        pull_from("docker.io", &images.host());
        write(&Path::new(NETWORKS).join("pods.conflist"), &network().to_string());

        let mut scheduler = command(plane, &tools::node("kube-scheduler"));
        scheduler.arg("--kubeconfig").arg(&plane.kubelet.kubeconfig).args(["--secure-port=0", "--leader-elect=false"]);
        let _scheduler = plane.scratch.spawn(&mut scheduler);
        Self { _first: start_kubelet(plane, 0, &[]), second: OnceLock::new(), _scheduler, _images: images }
    }

    /// It shares the first one's address and pod network. Only the first call starts it.
    pub fn start_second(&self, plane: &ControlPlane, taints: &[Value]) {
        self.second.get_or_init(|| start_kubelet(plane, 1, taints));
    }
}

/// With a containerd of its own. The first has the usual paths, so that `ctr` finds it.
fn start_kubelet(plane: &ControlPlane, index: usize, taints: &[Value]) -> [Process; 2] {
    let (name, suffix) = (NODES[index], if index == 0 { String::new() } else { format!("-{index}") });
    let mut containerd = command(plane, &tools::runtime("usr/bin/containerd"));
    containerd.arg("--config").arg(plane.scratch.file("containerd.toml", containerd_config(&suffix)));
    let mut containerd = plane.scratch.spawn(&mut containerd);
    containerd.await_line("containerd successfully booted");

    let own = json!({
        "containerRuntimeEndpoint": format!("unix:///run/containerd{suffix}/containerd.sock"),
        "port": 10250 + 10 * index,
        "healthzPort": 0,
        // A kubelet removes the logs of the pods that it does not know.
        "podLogsDir": format!("/var/log/pods{suffix}"),
        "registerWithTaints": taints,
    });
    let mut kubelet = command(plane, &tools::node("kubelet"));
    kubelet.arg("--kubeconfig").arg(&plane.kubelet.kubeconfig);
    kubelet.arg("--config").arg(plane.scratch.file("kubelet.json", merged(kubelet_config(), own).to_string()));
    kubelet.args([format!("--node-ip={NODE_ADDRESS}"), format!("--hostname-override={name}")]);
    kubelet.args([format!("--root-dir=/var/lib/kubelet{suffix}"), format!("--cert-dir=/var/lib/kubelet{suffix}/pki")]);
    let mut kubelet = plane.scratch.spawn(&mut kubelet);
    kubelet.eventually("the node to be ready", |_| {
        let nodes = Object::items(&plane.admin.http.get("/api/v1/nodes").json(), "Node");
        let takes_pods =
            |it: &Object| it.condition("Ready")["status"] == "True" && it["spec"]["taints"][taints.len()].is_null();
        nodes.into_iter().filter(|node| node.name() == name).find(takes_pods)
    });
    [kubelet, containerd]
}

/// Has containerd ask `server`, over plain HTTP, for the images that name `host`. It asks nobody else for them.
pub(crate) fn pull_from(host: &str, server: &str) {
    let config = format!("server = \"http://{server}\"\n[host.\"http://{server}\"]\n");
    write(&Path::new(REGISTRIES).join(host).join("hosts.toml"), &config);
}

fn write(path: &Path, content: &str) {
    let written = fs::create_dir_all(path.parent().expect("a directory")).and_then(|()| fs::write(path, content));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

/// These programs start others: the shim, runc and mount.
fn command(plane: &ControlPlane, program: &Path) -> Command {
    let ours = ["usr/bin", "usr/sbin"].map(tools::runtime);
    let system = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"].map(PathBuf::from);
    let mut command = plane.scratch.command(program);
    command.env("PATH", env::join_paths(ours.into_iter().chain(system)).expect("paths without colons"));
    command
}

fn network() -> Value {
    let ipam = json!({"type": "host-local", "ranges": [[{"subnet": "10.244.0.0/24", "gateway": NODE_ADDRESS}]]});
    let bridge = json!({"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "ipam": ipam});
    json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]})
}

fn containerd_config(suffix: &str) -> String {
    let plugins = tools::runtime("usr/lib/cni");
    format!(
        r#"version = 2
root = "/var/lib/containerd{suffix}"
state = "/run/containerd{suffix}"
grpc = {{address = "/run/containerd{suffix}/containerd.sock"}}
# This one would create a directory in the machine's /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{bin_dir = {plugins:?}, conf_dir = "{NETWORKS}"}}
registry = {{config_path = "{REGISTRIES}"}}
"#,
        pause = images::PAUSE,
    )
}

fn kubelet_config() -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        // Nothing outside the sandbox can reach its port.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // Nothing answers there, unless a test does.
        "clusterDNS": [NODE_ADDRESS],

        // It is a guest on the machine, and leaves the machine's resources and settings alone.
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "makeIPTablesUtilChains": false,
        "resolvConf": "",
        "oomScoreAdj": 0,
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "1Mi"},

        // By default it takes a minute to notice a full volume or a changed ConfigMap.
        "volumeStatsAggPeriod": "5s",
        "syncFrequency": "10s",
        // One test's slow image must not hold up the others.
        "serializeImagePulls": false,
        "registryPullQPS": 0,
    })
}
