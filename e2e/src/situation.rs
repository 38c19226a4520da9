//! The format of `e2e/causes/*.yaml`: situations by name, each about a workload called `web`.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Namespace, Output,
    manifest::{self, merged},
    tools,
};

/// The steps come in the order of the fields. Each script runs in `sh`, where `k` is kubectl in the namespace.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Situation {
    /// `Deployment` unless given.
    pub kind: Option<String>,
    /// Further manifests.
    pub objects: Vec<Value>,
    /// With this, Helm installs and upgrades the workload and `objects`.
    pub helm: bool,
    /// The revisions that work, each rolled out in full, and each merged over the one before.
    pub good: Vec<Shape>,
    pub before: String,
    /// An operation of a JSON patch that a webhook makes on each pod from now on.
    pub mutates: Option<Value>,
    /// The revision that does not work.
    pub bad: Option<Shape>,
    pub after: String,
    /// Text that the namespace's pods or Events come to have. Nothing that revkeeper says decides when it is asked.
    pub shows: Vec<String>,
    /// The reason for which a container comes to wait. Its Event has the same word, but comes before the pod's status.
    pub waits: Option<String>,
    /// Seconds to wait from then on, for a pod that would otherwise only be starting.
    pub lasts: u64,

    /// What `status` is asked about, if not the workload.
    pub asks: Option<String>,
    /// Nothing is wrong, and no command may have a finding.
    pub healthy: bool,
    /// Words that the answer must have, and words that it must not, in any letter case.
    pub says: Vec<String>,
    pub never: Vec<String>,
    /// Whether a rollback cures it. A way back is then needed, and otherwise misleads.
    pub way_back: Option<bool>,
    /// It changes the node, so it is played alone, and this script puts the node right again.
    pub restore: Option<String>,
}

/// What is merged into the workload, at each of four depths. Null removes a field.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Shape {
    /// Short for a command that has `sh` run this.
    run: Option<String>,
    container: Option<Value>,
    pod: Option<Value>,
    spec: Option<Value>,
    metadata: Option<Value>,
}

/// The entries of one YAML file, by name.
pub fn read<T: DeserializeOwned>(path: &Path) -> BTreeMap<String, T> {
    let text = fs::read_to_string(path).expect("a readable file");
    serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn all() -> Vec<(String, Situation)> {
    let files = fs::read_dir(tools::workspace().join("e2e/causes")).expect("the situations");
    let all: BTreeMap<String, Situation> = files.flat_map(|entry| read(&entry.expect("a file").path())).collect();
    let mut all = Vec::from_iter(all);
    // The slow ones first, so that they overlap with the rest.
    all.sort_by_key(|(_, situation)| std::cmp::Reverse(situation.lasts));
    all
}

impl Situation {
    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or("Deployment")
    }

    /// What the answer must say, and what it must not.
    pub fn words(&self) -> (Vec<String>, Vec<String>) {
        let way_back = |is: bool| (self.way_back == Some(is)).then(|| "or go back".to_owned());
        (
            self.says.iter().cloned().chain(way_back(true)).collect(),
            self.never.iter().cloned().chain(way_back(false)).collect(),
        )
    }

    pub fn subject(&self) -> String {
        self.asks.clone().unwrap_or_else(|| format!("{}/web", self.kind().to_lowercase()))
    }

    /// The workload with these shapes merged into it, in their order.
    pub fn workload<'a>(&self, shapes: impl IntoIterator<Item = &'a Shape>) -> Value {
        let is_batch = self.kind().ends_with("Job");
        let labels = json!({"app": "web"});
        let mut container = json!({"name": "app", "image": "web:1"});
        let (mut pod, mut spec, mut metadata) =
            (json!({"terminationGracePeriodSeconds": 1}), json!({}), json!({"name": "web"}));
        if is_batch {
            (pod["restartPolicy"], spec["backoffLimit"]) = ("Never".into(), 0.into());
        } else {
            container["ports"] = json!([{"containerPort": 80, "name": "http"}]);
            container["readinessProbe"] =
                json!({"httpGet": {"path": "/ready", "port": 80}, "periodSeconds": 3, "timeoutSeconds": 3});
            spec["selector"] = json!({"matchLabels": labels});
        }
        spec["template"] = json!({"metadata": {"labels": labels}});
        for shape in shapes {
            let command = shape.run.as_ref().map(|script| json!({"command": ["sh", "-c", script]}));
            let changes = [(&mut container, [&command, &shape.container]), (&mut pod, [&shape.pod, &None])];
            let more = [(&mut spec, [&shape.spec, &None]), (&mut metadata, [&shape.metadata, &None])];
            for (part, changes) in changes.into_iter().chain(more) {
                *part = changes.into_iter().flatten().fold(part.take(), |part, change| merged(part, change.clone()));
            }
        }
        // Containers that a shape gives to the pod come after the first.
        let others = pod["containers"].as_array().cloned().unwrap_or_default();
        pod["containers"] = [container].into_iter().chain(others).collect();
        spec["template"]["spec"] = pod;
        if self.kind() == "CronJob" {
            spec = json!({"schedule": "* * * * *", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": spec}});
        }
        let api_version = if is_batch { "batch/v1" } else { "apps/v1" };
        without_nulls(json!({"apiVersion": api_version, "kind": self.kind(), "metadata": metadata, "spec": spec}))
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key, without_nulls(it))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

/// Has `sh` run a script as the administrator, with kubectl, helm and revkeeper on its path.
pub fn scripted<'c>(sh: &'c mut Command, namespace: &Namespace, script: &str) -> &'c mut Command {
    let programs = [tools::revkeeper(), tools::control_plane("kubectl"), tools::packaging("helm")];
    let ours = programs.iter().filter_map(|program| program.parent().map(Into::into));
    let path = env::join_paths(ours.chain(env::split_paths("/usr/bin:/bin"))).expect("paths without colons");
    let script = format!("set -e; k() {{ kubectl -n \"$NS\" \"$@\"; }}; {script}");
    let caches = env::temp_dir().join("situations");
    sh.env("PATH", path).env("NS", &namespace.name).env("COLUMNS", "80").args(["-c", &script]);
    sh.env("KUBECACHEDIR", &caches).env("HELM_CACHE_HOME", &caches)
}

pub fn shell(namespace: &Namespace, script: &str) -> Output {
    namespace.cluster.exec("/bin/sh".as_ref(), |sh| scripted(sh, namespace, script))
}

/// A file that has these objects, in which `$NS` stands for the namespace.
pub fn manifest(namespace: &Namespace, objects: impl IntoIterator<Item = Value>) -> PathBuf {
    namespace.file("objects.json", &manifest::list(objects).to_string().replace("$NS", &namespace.name))
}

/// A chart called `shop` that has these objects.
pub fn chart(namespace: &Namespace, objects: impl IntoIterator<Item = Value>) -> PathBuf {
    let chart = namespace.cluster.path("chart");
    let documents = objects.into_iter().map(|object| serde_saphyr::to_string(&object).expect("YAML"));
    let written = fs::create_dir_all(chart.join("templates"))
        .and_then(|()| fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}"))
        .and_then(|()| fs::write(chart.join("templates/all.yaml"), Vec::from_iter(documents).join("---\n")));
    written.expect("cannot write the chart");
    chart
}
