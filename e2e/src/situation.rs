//! The format of `e2e/causes/*.yaml`: situations by name, each about a workload called `web`.

use std::{collections::BTreeMap, fs};

use revkeeper_e2e::{manifest::merged, tools};
use serde::Deserialize;
use serde_json::{Value, json};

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

pub fn all() -> Vec<(String, Situation)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(tools::workspace().join("e2e/causes")).expect("the situations") {
        let path = entry.expect("a file").path();
        let text = fs::read_to_string(&path).expect("a readable file");
        let file: BTreeMap<String, Situation> =
            serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        all.extend(file);
    }
    let mut all = Vec::from_iter(all);
    // The slow ones first, so that they overlap with the rest.
    all.sort_by_key(|(_, situation)| std::cmp::Reverse(situation.lasts));
    all
}

impl Situation {
    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or("Deployment")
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
