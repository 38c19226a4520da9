//! Expands short descriptions into the JSON that an API server would give.
//!
//! Names set the defaults. `pod/web-1-a` belongs to `replicaset/web-1`, which is revision 1 of `deployment/web` and has
//! template 1. A workload has template 2 and two replicas, and is complete. A ReplicaSet is empty. A pod is ready.

use std::collections::BTreeMap;

use revkeeper_inventory::Index;
use revkeeper_policy::{
    model::{Kind, read},
    time::{Time, parse_duration},
};
use serde::Deserialize;
use serde_json::{Value, json};

pub const NAMESPACE: &str = "shop";

pub fn now() -> Time {
    "2026-06-01T12:00:00Z".parse().unwrap()
}

pub fn seconds(duration: &str) -> i64 {
    let (sign, duration) = duration.strip_prefix('-').map_or((1, duration), |rest| (-1, rest));
    sign * i64::try_from(parse_duration(duration).unwrap().as_secs()).unwrap()
}

/// `-30s` is in the future.
pub fn ago(duration: &str) -> Time {
    Time::from_unix(now().unix() - seconds(duration))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Sketch {
    /// Time since its creation. Higher revisions are younger by default.
    age: Option<String>,
    /// Time since its deletion timestamp.
    deleted: Option<String>,
    keep: bool,
    /// Its `app` label and selector.
    app: Option<String>,
    /// `apiVersion Kind name [uid]` each, the controller first. `-` in place of the first means it has none.
    owners: Option<Vec<String>>,
    /// Its resourceVersion.
    version: Option<u32>,
    labels: Option<Value>,
    annotations: Option<Value>,

    template: Option<u64>,
    /// A number, or `none`.
    revision: Option<Value>,
    replicas: Option<u32>,
    total: Option<u32>,
    updated: Option<u32>,
    available: Option<u32>,
    unobserved: bool,
    paused: bool,
    recreate: bool,
    history_limit: Option<u32>,
    past_deadline: bool,
    on_delete: bool,
    min_ready: Option<u32>,
    /// Merged into its strategy's `rollingUpdate`.
    rolling_update: Option<Value>,
    /// Time since revkeeper last wrote to it. Its managed fields then give every label to another tool.
    copied: Option<String>,
    /// Time since each cutoff.
    restart_before: Option<String>,
    config_before: Option<String>,
    /// `TIME [WORD...]`: its latest change of config was recorded so long ago, and its restart has got this far.
    stage: Option<String>,
    /// Merged into its container, and its ReplicaSets'.
    container: Option<Value>,
    /// Mounted whole, by its ReplicaSets too. `NAME?` is optional.
    secrets: Option<Vec<String>>,

    /// Time since its container ended. Makes the phase Failed.
    died: Option<String>,
    phase: Option<String>,
    unready: bool,
    /// Time since its Ready condition changed.
    ready_for: Option<String>,
    /// The reason for which its container waits. Makes it unready.
    waiting: Option<String>,
    draining: Option<String>,
    /// `RESTARTS LASTED`: its container is running again since it became Ready, after a run of that length.
    crashed: Option<String>,
    /// `RULE TIME`: a surge moved it to its Deployment so long ago.
    moved: Option<String>,
    /// A request for its node gave notice on it so long ago.
    notice: Option<String>,
    /// `node-1` unless given.
    node: Option<String>,
    /// This many pods, `NAME1` and up, each of which died a second before the last.
    count: Option<u32>,

    /// Merged into the finished object.
    patch: Option<Value>,
}

/// Maps are merged key by key, and null removes a key that is there.
pub fn merge(into: &mut Value, patch: &Value) {
    let (Some(map), Some(patch)) = (into.as_object_mut(), patch.as_object()) else {
        return into.clone_from(patch);
    };
    for (key, value) in patch {
        if !value.is_null() || map.remove(key).is_none() {
            merge(map.entry(key).or_insert(Value::Null), value);
        }
    }
}

/// Objects by `kind/name`.
pub type Objects = BTreeMap<String, Value>;

pub fn objects(sketches: &Value) -> Objects {
    let mut objects = Objects::new();
    for (id, sketch) in sketches.as_object().into_iter().flatten() {
        let sketch = Sketch::deserialize(sketch).unwrap_or_else(|error| panic!("{id}: {error}"));
        for copy in 0..sketch.count.unwrap_or(1) {
            let id = if sketch.count.is_some() { format!("{id}{}", copy + 1) } else { id.clone() };
            let mut object = sketch.build(&id, copy);
            fill_template(&mut object, &id, sketches);
            sketch.patch.iter().for_each(|patch| merge(&mut object, patch));
            objects.insert(id, object);
        }
    }
    objects
}

/// Gives a workload and its ReplicaSets the same container and volumes.
fn fill_template(object: &mut Value, id: &str, sketches: &Value) {
    let workload = id.replace("replicaset/", "deployment/");
    let workload = &sketches[workload.split('-').next().unwrap()];
    if !workload["container"].is_null() {
        merge(&mut object["spec"]["template"]["spec"]["containers"][0], &workload["container"]);
    }
    for name in workload["secrets"].as_array().into_iter().flatten() {
        let name = name.as_str().unwrap();
        let volume = json!({"secret": {"secretName": name.trim_end_matches('?'), "optional": name.ends_with('?')}});
        let volumes = &mut object["spec"]["template"]["spec"]["volumes"];
        *volumes = volumes.as_array().into_iter().flatten().cloned().chain([volume]).collect();
    }
}

pub fn kind_of(id: &str) -> Kind {
    Kind::WATCHED.into_iter().find(|kind| id.starts_with(&format!("{}/", kind.singular()))).expect(id)
}

pub fn index(objects: &Objects) -> Index {
    let mut index = Index::default();
    index.keep_jobs();
    for (id, object) in objects {
        index.insert_once(read::object(kind_of(id), object).expect(id)).unwrap();
    }
    index
}

impl Sketch {
    fn build(&self, id: &str, copy: u32) -> Value {
        let (kind, name) = (kind_of(id), id.split_once('/').unwrap().1);
        let mut parts = name.split('-');
        let (maker, hash) = (parts.next().unwrap(), parts.next());
        let number = hash.and_then(|hash| hash.parse::<u64>().ok());
        let mut labels = json!({"app": self.app.as_deref().unwrap_or(maker)});
        if let Some(hash) = hash {
            labels["pod-template-hash"] = hash.into();
        }
        let owners = self.owners.clone().unwrap_or(match (kind, hash) {
            (Kind::ReplicaSet, Some(_)) => vec![format!("apps/v1 Deployment {maker}")],
            (Kind::Pod, Some(hash)) if self.moved.is_some() => {
                vec![format!("apps/v1 Deployment {maker}"), format!("apps/v1 ReplicaSet {maker}-{hash}")]
            }
            (Kind::Pod, Some(hash)) => vec![format!("apps/v1 ReplicaSet {maker}-{hash}")],
            _ => Vec::new(),
        });
        let owners = owners.iter().enumerate().filter(|(_, owner)| *owner != "-");
        let mut object = json!({"apiVersion": kind.api_version(), "kind": kind, "metadata": {
            "name": name,
            "namespace": NAMESPACE,
            "uid": format!("uid-{id}"),
            "resourceVersion": self.version.unwrap_or(7).to_string(),
            "creationTimestamp": ago(self.age.as_ref().unwrap_or(&format!("{}d", 100 - number.unwrap_or(0)))),
            "deletionTimestamp": self.deleted.as_deref().map(ago),
            "labels": labels,
            "ownerReferences": Value::from_iter(owners.map(|(at, owner)| reference(owner, at == 0))),
        }});
        if self.keep {
            object["metadata"]["labels"]["revkeeper/keep"] = "true".into();
        }
        let rest = match kind {
            Kind::Pod => self.pod(copy),
            Kind::Service => json!({"spec": {"selector": labels}}),
            _ => self.workload(kind, self.template.or(number).unwrap_or(2), &labels),
        };
        merge(&mut object, &rest);
        for (label, since) in [("restart-before", &self.restart_before), ("config-before", &self.config_before)] {
            if let Some(since) = since {
                object["metadata"]["labels"][format!("revkeeper/{label}")] = ago(since).unix().to_string().into();
            }
        }
        if let Some((since, words)) = self.stage.as_ref().map(|stage| stage.split_once(' ').unwrap_or((stage, ""))) {
            let at = ago(since).unix();
            let words = words
                .split_whitespace()
                .map(|word| if word == "canary" { format!(".canary-{at}") } else { format!(".{word}") });
            object["metadata"]["labels"]["revkeeper/config-restart"] =
                format!("{at}{}", String::from_iter(words)).into();
        }
        for (field, given) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            given.iter().for_each(|given| merge(&mut object["metadata"][field], given));
        }
        object
    }

    fn workload(&self, kind: Kind, template: u64, labels: &Value) -> Value {
        let replicas = self.replicas.unwrap_or(if kind == Kind::ReplicaSet { 0 } else { 2 });
        let revision = self.revision.as_ref().map_or(Some(template), Value::as_u64);
        let progressing = match self.past_deadline {
            true => json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}),
            false => json!({"type": "Progressing", "status": "True", "reason": "ReplicaSetUpdated"}),
        };
        let [total, updated, available] = [self.total, self.updated, self.available].map(|it| it.unwrap_or(replicas));
        let mut status = match kind {
            Kind::DaemonSet => json!({
                "desiredNumberScheduled": replicas,
                "currentNumberScheduled": total,
                "updatedNumberScheduled": updated,
                "numberAvailable": available,
            }),
            _ => json!({"replicas": total, "updatedReplicas": updated, "availableReplicas": available}),
        };
        let generation = if self.unobserved { 2 } else { 3 };
        merge(&mut status, &json!({"observedGeneration": generation, "conditions": [progressing]}));
        if kind == Kind::StatefulSet {
            merge(
                &mut status,
                &json!({"currentRevision": if updated < total { "1" } else { "2" }, "updateRevision": "2"}),
            );
        }
        let strategy = match (self.recreate, self.on_delete) {
            (true, _) => "Recreate",
            (_, true) => "OnDelete",
            _ => "RollingUpdate",
        };
        json!({
            "metadata": {
                "generation": 3,
                "managedFields": self.copied.as_deref().map(|since| [json!({"manager": "revkeeper", "time": ago(since)})]),
                "annotations": {"deployment.kubernetes.io/revision": revision.map(|revision| revision.to_string())},
            },
            "spec": {
                "replicas": replicas,
                "paused": self.paused,
                if kind == Kind::Deployment { "strategy" } else { "updateStrategy" }: {
                    "type": strategy,
                    "rollingUpdate": self.rolling_update,
                },
                "minReadySeconds": self.min_ready,
                "revisionHistoryLimit": self.history_limit,
                "selector": {"matchLabels": labels},
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {"containers": [{"name": "app", "image": format!("app:{template}")}]},
                },
            },
            "status": status,
        })
    }

    fn pod(&self, copy: u32) -> Value {
        let died = self.died.as_deref().map(|died| Time::from_unix(ago(died).unix() - i64::from(copy)));
        let ready = if self.unready || self.waiting.is_some() || died.is_some() { "False" } else { "True" };
        let ended = died.map(|died| json!({"finishedAt": died, "exitCode": 137, "reason": "OOMKilled"}));
        let moved = self.moved.as_ref().and_then(|moved| moved.split_once(' '));
        let surge = moved.map(|(rule, since)| format!("{rule}/{}", ago(since).unix()));
        let surge = surge.or(self.notice.as_ref().map(|since| format!("next/{}", ago(since).unix())));
        let mut pod = json!({
            "metadata": {"annotations": {"revkeeper/draining": self.draining, "revkeeper/surge": surge}},
            "spec": {"nodeName": self.node.as_deref().unwrap_or("node-1"), "containers": [{"name": "app"}]},
            "status": {
                "phase": self.phase.as_deref().unwrap_or(if died.is_some() { "Failed" } else { "Running" }),
                "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": self.ready_for.as_deref().map(ago)}],
                "containerStatuses": [{"name": "app", "state": {"terminated": ended, "waiting": self.waiting.as_ref().map(|reason| json!({"reason": reason}))}}],
            },
        });
        if let Some((restarts, lasted)) = self.crashed.as_ref().and_then(|crashed| crashed.split_once(' ')) {
            let started = ago(self.ready_for.as_deref().unwrap()).unix();
            let [began, ended] = [started - 1 - seconds(lasted), started - 1].map(Time::from_unix);
            let status = json!({
                "restartCount": restarts.parse::<u32>().unwrap(),
                "state": {"running": {"startedAt": Time::from_unix(started)}},
                "lastState": {"terminated": {"exitCode": 1, "startedAt": began, "finishedAt": ended}},
            });
            merge(&mut pod["status"]["containerStatuses"][0], &status);
        }
        pod
    }
}

fn reference(owner: &str, controller: bool) -> Value {
    let words: Vec<&str> = owner.split(' ').collect();
    let uid = words.get(3).map_or(format!("uid-{}/{}", words[1].to_lowercase(), words[2]), |uid| (*uid).into());
    json!({"apiVersion": words[0], "kind": words[1], "name": words[2], "uid": uid, "controller": controller})
}
