//! The built module behind Kubewarden's HTTP interface: in `policy-server` if that is on PATH, else in a host of our own.

mod host;
mod routes;

use std::{fs, path::Path, sync::LazyLock};

use serde_json::{Value, json};
use wasmparser::{Parser, Payload};

use self::host::Host;
use crate::{
    certificate::Certificate,
    http::Http,
    net::{Port, Server},
    process::{Process, Scratch},
    tools,
    user::User,
};

const POLICY_ID: &str = "revkeeper";
const SECTION: &str = "io.kubewarden.metadata";

/// What the module says of itself. Its rules and grants are used as they stand, so a gap in them fails a scenario.
pub(crate) static METADATA: LazyLock<Value> = LazyLock::new(|| {
    let module = fs::read(tools::module()).expect("cannot read the module");
    let section = Parser::new(0).parse_all(&module).find_map(|payload| match payload {
        Ok(Payload::CustomSection(section)) if section.name() == SECTION => Some(section.data()),
        _ => None,
    });
    let section = section.unwrap_or_else(|| panic!("the module has no {SECTION} section. Run `make wasm`"));
    serde_json::from_slice(section).expect("the module's metadata is not JSON")
});

/// Serves until dropped.
pub struct PolicyServer {
    running: Option<Running>,
    base: String,
    pub(crate) http: Http,
    _port: Port,
}

enum Running {
    Kubewarden { _process: Process },
    Own { _server: Server },
}

impl PolicyServer {
    /// Host calls read as `reader`. The error is the server's reason for not starting.
    pub(crate) fn start(
        module: &Path,
        settings: &Value,
        reader: &User,
        tls: Option<&Certificate>,
        scratch: &Scratch,
    ) -> Result<Self, String> {
        let port = Port::reserve();
        let base = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, port.address());
        let running = match tools::on_path("policy-server") {
            Some(program) => {
                Running::Kubewarden { _process: kubewarden(&program, module, settings, reader, &port, tls, scratch)? }
            }
            None => {
                let host = Host::new(module, settings.clone(), reader.http.clone())?;
                Running::Own { _server: Server::start(&port, routes::router(host), tls) }
            }
        };
        Ok(Self { running: Some(running), http: Http::new(&base, tls, None), base, _port: port })
    }

    /// `endpoint` is `validate`, `audit` or `validate_raw`.
    pub fn url(&self, endpoint: &str) -> String {
        format!("{}{}", self.base, path(endpoint))
    }

    /// The HTTP status and body for a review.
    pub fn post(&self, endpoint: &str, review: &Value) -> (u16, String) {
        let response = self.http.post(&path(endpoint), review);
        (response.code, response.body)
    }

    /// The response that Kubewarden's audit scanner would get for a stored pod or ReplicaSet.
    pub fn audit(&self, object: &Value) -> Value {
        let (group, resource) = if object["kind"] == "Pod" { ("", "pods") } else { ("apps", "replicasets") };
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": object["metadata"]["uid"],
            "kind": {"group": group, "version": "v1", "kind": object["kind"]},
            "resource": {"group": group, "version": "v1", "resource": resource},
            "namespace": object["metadata"]["namespace"],
            "name": object["metadata"]["name"],
            "operation": "CREATE",
            "userInfo": {},
            "object": object,
        }});
        self.http.post(&path("audit"), &review).json()["response"].take()
    }

    /// Its port stays reserved, and refuses connections.
    pub fn stop(&mut self) {
        self.running = None;
    }
}

pub(crate) fn path(endpoint: &str) -> String {
    format!("/{endpoint}/{POLICY_ID}")
}

fn kubewarden(
    program: &Path,
    module: &Path,
    settings: &Value,
    reader: &User,
    port: &Port,
    tls: Option<&Certificate>,
    scratch: &Scratch,
) -> Result<Process, String> {
    let policies = json!({POLICY_ID: {
        "module": format!("file://{}", module.display()),
        "settings": settings,
        "contextAwareResources": METADATA["contextAwareResources"],
        "hostCapabilities": METADATA["hostCapabilities"],
    }});
    let probe = Port::reserve();
    let mut command = scratch.command(program);
    command.env("KUBECONFIG", &reader.kubeconfig).args(["--addr=127.0.0.1", "--log-level=warn", "--log-no-color"]);
    command.args([format!("--port={}", port.number()), format!("--readiness-probe-port={}", probe.number())]);
    command.arg("--policies").arg(scratch.file("policies.yml", policies.to_string()));
    // Without this it contacts Sigstore at start.
    command.arg("--sigstore-trust-config").arg(scratch.file("sigstore.json", "{}"));
    // The limit counts host calls too, so a busy machine would fail tests.
    command.arg("--disable-timeout-protection");
    if let Some(tls) = tls {
        command.arg("--cert-file").arg(&tls.file).arg("--key-file").arg(&tls.key_file);
    }

    let mut process = scratch.spawn(&mut command);
    let probe_client = Http::new(&format!("http://{}", probe.address()), None, None);
    crate::until("policy-server to start", || {
        process.status().is_some() || probe_client.get("/readiness").is_success()
    });
    match process.status() {
        Some(_) => Err(process.stdout() + &process.stderr()),
        None => Ok(process),
    }
}
