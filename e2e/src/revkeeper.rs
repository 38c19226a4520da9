//! The built `revkeeper` binary, run as a user of its own so that the audit log shows what it wrote.

use std::{ffi::OsString, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    audit::{self, Write},
    http::Http,
    namespace::Namespace,
    process::{Output, Process},
    proxy::Proxy,
    tools,
    user::User,
};

/// Where a sidecar whose Lease has the default name keeps its digest key.
const KEY_SECRET: &str = "revkeeper";

/// Unless told otherwise it is confined to one namespace, and asks the built module with the default settings.
pub struct Revkeeper<'a> {
    namespace: &'a Namespace,
    user: User,
    all_namespaces: bool,
    policy: Option<OsString>,
    settings: Option<PathBuf>,
    digest_key: Option<PathBuf>,
    program: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

impl Namespace {
    /// With the permissions it needs, in this namespace alone.
    pub fn revkeeper(&self) -> Revkeeper<'_> {
        let revkeeper = self.revkeeper_without_rights();
        revkeeper.grant(&Revkeeper::permissions());
        revkeeper
    }

    pub fn revkeeper_without_rights(&self) -> Revkeeper<'_> {
        let user = self.cluster.plane.account(&format!("{}-{:08x}", self.name, fastrand::u32(..)));
        Revkeeper {
            namespace: self,
            user,
            all_namespaces: false,
            policy: Some(tools::module().into()),
            settings: None,
            digest_key: None,
            program: tools::revkeeper(),
            environment: Vec::new(),
        }
    }
}

impl Revkeeper<'_> {
    /// The RBAC rules that it needs, and no more.
    pub fn permissions() -> Value {
        json!([
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch", "get", "delete", "patch"]},
            {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
            {"apiGroups": [""], "resources": ["services"], "verbs": ["list", "watch"]},
            {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list", "watch", "get"]},
            {"apiGroups": ["apps"], "resources": ["replicasets"], "verbs": ["list", "watch", "get", "delete"]},
            {"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch"]},
            {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]},
        ])
    }

    /// Adds RBAC rules in its namespace.
    pub fn grant(&self, rules: &Value) {
        self.namespace.cluster.plane.grant(&self.user, Some(&self.namespace.name), rules);
    }

    pub fn grant_everywhere(&self, rules: &Value) {
        self.namespace.cluster.plane.grant(&self.user, None, rules);
    }

    /// Changes the settings file under a running sidecar.
    pub fn rewrite_settings(&self, text: &str) {
        std::fs::write(self.settings.as_ref().expect("a settings file"), text).expect("a writable scratch folder");
    }

    /// Adds the permissions to restart all three kinds of workload.
    pub fn restarting(self) -> Self {
        self.grant(&restart_rights());
        self
    }

    pub fn restarting_everywhere(self) -> Self {
        self.grant_everywhere(&restart_rights());
        self
    }

    /// Adds the permissions to restart, to read ConfigMaps and Secrets, and to store a digest key.
    pub fn tracking(self) -> Self {
        self.grant(&json!([
            {"apiGroups": [""], "resources": ["secrets", "configmaps"], "verbs": ["list", "watch", "get"]},
            {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [KEY_SECRET], "verbs": ["create", "patch"]},
        ]));
        self.restarting()
    }

    /// Adds the permissions to read nodes and disruption budgets, and none to change a workload.
    pub fn draining(self) -> Self {
        self.grant_everywhere(&json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch"]}]));
        self.grant(&json!([
            {"apiGroups": ["policy"], "resources": ["poddisruptionbudgets"], "verbs": ["list", "watch"]},
            {"apiGroups": ["apps"], "resources": ["statefulsets", "daemonsets"], "verbs": ["get", "list", "watch"]},
        ]));
        self
    }

    /// Adds what Kubernetes' own `view` role has.
    pub fn viewing(self) -> Self {
        let role = self.namespace.api().get("/apis/rbac.authorization.k8s.io/v1/clusterroles/system:aggregate-to-view");
        self.grant(&role.json()["rules"]);
        self
    }

    /// `-A`, with the permissions for it. Only for a cluster of one's own.
    pub fn everywhere(self) -> Self {
        self.grant_everywhere(&Self::permissions());
        Self { all_namespaces: true, ..self }
    }

    pub fn settings(self, settings: &Value) -> Self {
        let yaml = serde_saphyr::to_string(settings).expect("JSON can be written as YAML");
        Self { settings: Some(self.namespace.cluster.plane.scratch.file("settings.yaml", yaml)), ..self }
    }

    /// Gives it `--digest-key-file`, as a `sweep` needs to record config where no sidecar has run.
    pub fn keyed(self) -> Self {
        Self { digest_key: Some(self.namespace.file("key", "the-key-of-every-test")), ..self }
    }

    /// `None` is the policy that is linked in.
    pub fn policy(self, policy: Option<&str>) -> Self {
        Self { policy: policy.map(Into::into), ..self }
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Has it reach the API server through `proxy`.
    pub fn through(self, proxy: &Proxy) -> Self {
        let (User { name, token, .. }, plane) = (&self.user, &self.namespace.cluster.plane);
        Self { user: User::new(name, token, &proxy.url(), &plane.certificate, &plane.scratch), ..self }
    }

    /// A client with its identity and permissions.
    pub fn api(&self) -> &Http {
        &self.user.http
    }

    /// Another build of it.
    pub fn program(self, program: PathBuf) -> Self {
        Self { program, ..self }
    }

    /// The arguments are split at spaces.
    pub fn spawn(&self, arguments: &str) -> Process {
        let scratch = &self.namespace.cluster.plane.scratch;
        let mut command = scratch.command(&self.program);
        command.envs(self.environment.iter().cloned());
        command.args(arguments.split_whitespace()).arg("--kubeconfig").arg(&self.user.kubeconfig);
        command.args(if self.all_namespaces { vec!["-A"] } else { vec!["-n", &self.namespace.name] });
        if let Some(policy) = &self.policy {
            command.arg("--policy").arg(policy);
        }
        if let Some(settings) = &self.settings {
            command.arg("--settings").arg(settings);
        }
        if let Some(key) = self.digest_key.as_ref().filter(|_| !arguments.starts_with("restart")) {
            command.arg("--digest-key-file").arg(key);
        }
        scratch.spawn(&mut command)
    }

    pub fn exec(&self, arguments: &str) -> Output {
        self.spawn(arguments).finish()
    }

    /// The directives of `scan -o json`.
    #[track_caller]
    pub fn scan(&self) -> Vec<Value> {
        self.exec("scan -o json").succeeds().json()["directives"].as_array().expect("a list of directives").clone()
    }

    /// Starts `run` with these flags, and waits until it is ready.
    #[track_caller]
    pub fn run(&self, flags: &str) -> Sidecar {
        let mut sidecar = self.start(flags);
        sidecar.await_ready(true);
        sidecar
    }

    /// Starts `run` with these flags, and waits only until it listens.
    #[track_caller]
    pub fn start(&self, flags: &str) -> Sidecar {
        let lease = &self.namespace.name;
        Sidecar::attach(self.spawn(&format!("run --listen 127.0.0.1:0 --lease-namespace {lease} {flags}")))
    }

    /// Its every attempt to write so far, in any namespace.
    pub fn writes(&self) -> Vec<Write> {
        audit::writes(&self.namespace.cluster.plane.audit_log, "/user/username", &self.user.name)
    }

    /// The same, without waiting for outcomes that a killed API server will never log.
    pub(crate) fn attempts(&self) -> Vec<Write> {
        audit::attempts(&self.namespace.cluster.plane.audit_log, &self.user.name)
    }

    /// Its every attempt so far to read ConfigMaps and Secrets: `get secrets db`, `watch configmaps`.
    /// Those for the digest key are left out.
    pub fn config_reads(&self) -> Vec<String> {
        let mut reads = self.all_config_reads();
        reads.retain(|read| read.strip_prefix("get secrets ") != Some(KEY_SECRET));
        reads
    }

    pub fn all_config_reads(&self) -> Vec<String> {
        audit::config_reads(&self.namespace.cluster.plane.audit_log, &self.user.name)
    }

    /// [`Self::writes`] without its Lease, its digest key and Events.
    pub fn workload_writes(&self) -> Vec<Write> {
        let is_key = |write: &Write| write.resource == "secrets" && write.name == KEY_SECRET;
        self.writes()
            .into_iter()
            .filter(|write| !matches!(&*write.resource, "leases" | "events") && !is_key(write))
            .collect()
    }
}

fn restart_rights() -> Value {
    let (kinds, verbs) = (["statefulsets", "daemonsets", "deployments"], ["patch", "list", "watch", "get"]);
    json!([{"apiGroups": ["apps"], "resources": kinds, "verbs": verbs}])
}

/// A running `revkeeper run`. Dropping it is a SIGKILL.
pub struct Sidecar {
    pub process: Process,
    http: Http,
}

impl Sidecar {
    /// Waits until it listens, which it says in either log format.
    #[track_caller]
    pub fn attach(mut process: Process) -> Self {
        let port = process.eventually("the sidecar to listen", |process| {
            let log = process.stderr();
            let line = log.split_inclusive('\n').find(|line| line.contains("listening") && line.ends_with('\n'))?;
            Some(line.split_once("127.0.0.1:")?.1.chars().take_while(char::is_ascii_digit).collect::<String>())
        });
        Self { process, http: Http::new(&format!("http://127.0.0.1:{port}"), None, None) }
    }

    /// The HTTP status of a path.
    pub fn probe(&self, path: &str) -> u16 {
        self.http.get(path).code
    }

    #[track_caller]
    pub fn await_ready(&mut self, ready: bool) {
        let code = if ready { 200 } else { 503 };
        let answers = |_: &Process| (self.http.get("/readyz").code == code).then_some(());
        self.process.eventually(&format!("/readyz to answer {code}"), answers);
    }

    /// The whole of `/metrics`.
    pub fn metrics(&self) -> String {
        self.http.get("/metrics").body
    }

    /// The sum of a metric's series that have these labels, or `None` if there is no such series.
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        metric(&self.http, name, labels)
    }

    #[track_caller]
    pub fn await_metric(&mut self, name: &str, labels: &[(&str, &str)], holds: impl Fn(f64) -> bool) {
        let reached = |_: &Process| metric(&self.http, name, labels).filter(|value| holds(*value));
        self.process.eventually(&format!("{name} {labels:?} to reach its value"), reached);
    }

    /// Sends SIGTERM, and checks for exit code 0.
    #[track_caller]
    pub fn stop(self) -> Output {
        self.process.terminate().succeeds()
    }
}

fn metric(http: &Http, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
    let value = |line: &str| {
        let (series, value) = line.rsplit_once(' ')?;
        let labelled = labels.iter().all(|(key, value)| series.contains(&format!("{key}=\"{value}\"")));
        value.parse::<f64>().ok().filter(|_| series.split('{').next() == Some(name) && labelled)
    };
    http.get("/metrics").body.lines().filter_map(value).reduce(|sum, value| sum + value)
}
