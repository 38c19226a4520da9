//! A real OCI registry on loopback.

use std::{
    env, fs,
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use serde_json::json;

use crate::{
    cluster::Cluster,
    net::Port,
    node,
    process::{Output, Process},
    tools,
};

/// The bcrypt hash of [`Registry::PASSWORD`].
const USERS: &str = "robot:$2b$04$abcdefghijklmnopqrstuuFuhxWRTXIsURoluSTZ1N4tYaWGn9oOi";

pub struct Registry {
    process: Option<Process>,
    port: Port,
    storage: PathBuf,
    secure: bool,
    /// Where `make push` leaves its files.
    pub out: PathBuf,
    cluster: Arc<Cluster>,
}

impl Registry {
    pub const PASSWORD: &str = "opensesame";

    /// A `secure` one speaks TLS and wants a password. The other speaks plain HTTP to anybody.
    pub fn start(cluster: &Arc<Cluster>, secure: bool) -> Self {
        let (scratch, certificate) = (&cluster.plane.scratch, &cluster.plane.certificate);
        let (port, storage) = (Port::reserve(), scratch.path("registry"));
        let mut config = json!({
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": true}},
            "storage": {"filesystem": {"rootdirectory": storage}},
            "http": {"addr": port.address()},
        });
        if cluster.node.is_some() {
            // Pods reach it at the node's address. The sandbox has no link to the outside.
            config["http"]["addr"] = format!("0.0.0.0:{}", port.number()).into();
            node::pull_from(&port.address().to_string(), &port.address().to_string());
        }
        if secure {
            config["http"]["tls"] = json!({"certificate": certificate.file, "key": certificate.key_file});
            config["auth"] = json!({"htpasswd": {"realm": "e2e", "path": scratch.file("htpasswd", USERS)}});
        }
        let mut command = scratch.command(&tools::packaging("docker-registry"));
        let mut process = scratch.spawn(command.arg("serve").arg(scratch.file("registry.yml", config.to_string())));
        process.eventually("the registry to listen", |_| TcpStream::connect(port.address()).ok());
        Self { process: Some(process), port, storage, secure, out: scratch.path("out"), cluster: cluster.clone() }
    }

    pub fn host(&self) -> String {
        self.port.address().to_string()
    }

    /// For `SSL_CERT_FILE`.
    pub fn certificate(&self) -> &Path {
        &self.cluster.plane.certificate.file
    }

    /// A directory for `DOCKER_CONFIG`.
    pub fn login(&self, password: &str) -> PathBuf {
        let directory = self.cluster.path("docker");
        let config = json!({"auths": {self.host(): {"username": "robot", "password": password}}});
        fs::create_dir(&directory).and_then(|()| fs::write(directory.join("config.json"), config.to_string())).unwrap();
        directory
    }

    /// `make push` with these variables, for the module and the image as they are built.
    pub fn make_push(&self, variables: &[&str]) -> Output {
        self.make("push", variables)
    }

    fn make(&self, goal: &str, variables: &[&str]) -> Output {
        let target = tools::revkeeper().ancestors().nth(2).expect("the binary is in target/PROFILE").to_owned();
        self.cluster.exec(&tools::on_path("make").expect("make is on PATH"), |make| {
            self.trusting(make).env("PATH", env::var_os("PATH").unwrap_or_default());
            make.env("REVKEEPER_CACHE", tools::cache()).env("CARGO_TARGET_DIR", target).current_dir(tools::workspace());
            make.env("TMPDIR", env::temp_dir()).args(["--assume-old=wasm", "--assume-old=image"]);
            make.args([goal, &format!("OUT={}", self.out.display())]).args(variables)
        })
    }

    #[track_caller]
    fn make_for_team(&self, goal: &str) -> Output {
        let variables = [format!("REGISTRY={}/team", self.host()), format!("PLAIN_HTTP={}", !self.secure)];
        self.make(goal, &[&variables[0], &variables[1]]).succeeds()
    }

    /// Publishes the module, the image and the chart, which is then at [`Self::chart`].
    #[track_caller]
    pub fn publish(&self) -> Output {
        tools::image();
        self.make_for_team("push")
    }

    pub fn chart(&self) -> String {
        format!("oci://{}/team/charts/revkeeper", self.host())
    }

    /// A helm command that reads from this registry. The arguments are split at spaces.
    pub fn helm(&self, arguments: &str) -> Output {
        self.cluster.exec(&tools::packaging("helm"), |helm| {
            self.trusting(helm).args(arguments.split_whitespace()).arg(format!("--plain-http={}", !self.secure))
        })
    }

    /// Publishes only the module. Returns its reference by tag, and its digest.
    #[track_caller]
    pub fn push(&self) -> (String, String) {
        let pushed = self.make_for_team("push-module").stdout;
        let (tagged, digest) = pushed.trim().split_once('@').unwrap_or_else(|| panic!("no reference in {pushed:?}"));
        (tagged.into(), digest.into())
    }

    /// The arguments are split at spaces.
    pub fn oras(&self, arguments: &str) -> Output {
        self.cluster.exec(&tools::packaging("oras"), |oras| {
            self.trusting(oras).args(arguments.split_whitespace()).arg(format!("--plain-http={}", !self.secure))
        })
    }

    /// Where it stores a manifest or layer, which it serves unchecked.
    pub fn file(&self, digest: &str) -> PathBuf {
        let hex = digest.trim_start_matches("sha256:");
        self.storage.join(format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    /// Its port stays reserved, and refuses connections.
    pub fn stop(&mut self) {
        self.process = None;
    }

    fn trusting<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("SSL_CERT_FILE", self.certificate()).env("DOCKER_CONFIG", self.login(Self::PASSWORD))
    }
}
