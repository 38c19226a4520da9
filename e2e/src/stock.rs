//! Whole families as a cluster stores them, to seed one with: running pods of ordinary size, history, and the dead.

use serde_json::{Value, json};

use crate::{manifest::merged, object::Object};

const LONG_AGO: &str = "2026-01-01T00:00:00Z";

/// A complete Deployment. Its pods are `NAME-HASH-NUMBER`, and the dead ones are of the revision before the current.
#[derive(Clone)]
pub struct Family {
    pub namespace: String,
    pub name: String,
    /// ReplicaSets, the current one included. The Deployment keeps two old ones.
    pub revisions: usize,
    pub serving: usize,
    pub dead: usize,
    /// Further environment variables, of about 75 bytes each.
    pub variables: usize,
}

impl Family {
    /// Three revisions and two serving pods.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), revisions: 3, serving: 2, dead: 0, variables: 0 }
    }

    pub fn objects(self) -> impl Iterator<Item = Value> {
        let (revisions, pods) = (self.revisions, self.serving + self.dead);
        let sets = (1..=revisions).map(|revision| self.replica_set(revision));
        let owners: Vec<Value> = [self.deployment()].into_iter().chain(sets).collect();
        owners.into_iter().chain((0..pods).map(move |number| self.pod(number).0))
    }

    /// What is left once the Deployment is deleted with `--cascade=orphan`.
    pub fn orphaned(self) -> impl Iterator<Item = Value> {
        self.objects().skip(1).map(|mut object| {
            if object["kind"] == "ReplicaSet" {
                object["metadata"]["ownerReferences"].take();
            }
            object
        })
    }

    /// The serving ones come first.
    pub fn pod(&self, number: usize) -> Object {
        let is_dead = number >= self.serving;
        let revision = self.revisions - usize::from(is_dead);
        let (set, template) = (self.set_name(revision), self.template(revision, true));
        let mut metadata = self.metadata(&format!("{set}-{number:05}"), Some(("ReplicaSet", &set)));
        metadata["generateName"] = format!("{set}-").into();
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": status(number, is_dead)});
        Object(merged(merged(template, pod), json!({"spec": placement(number)})))
    }

    fn deployment(&self) -> Value {
        let spec = json!({"revisionHistoryLimit": 2, "selector": {"matchLabels": {"app": self.name}}});
        let own = json!({"spec": spec, "status": {"updatedReplicas": self.serving}});
        merged(self.workload("Deployment", self.metadata(&self.name, None), self.revisions), own)
    }

    fn replica_set(&self, revision: usize) -> Value {
        let labels = json!({"app": self.name, "pod-template-hash": hash(revision)});
        let metadata = self.metadata(&self.set_name(revision), Some(("Deployment", &self.name)));
        let own = json!({"metadata": {"labels": labels}, "spec": {"selector": {"matchLabels": labels}}});
        merged(self.workload("ReplicaSet", metadata, revision), own)
    }

    fn workload(&self, kind: &str, mut metadata: Value, revision: usize) -> Value {
        let pods = if revision == self.revisions { self.serving } else { 0 };
        metadata["annotations"] = json!({"deployment.kubernetes.io/revision": revision.to_string()});
        json!({
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": metadata,
            "spec": {"replicas": pods, "template": self.template(revision, kind == "ReplicaSet")},
            "status": {"observedGeneration": 1, "replicas": pods, "readyReplicas": pods, "availableReplicas": pods},
        })
    }

    fn set_name(&self, revision: usize) -> String {
        format!("{}-{}", self.name, hash(revision))
    }

    fn metadata(&self, name: &str, owner: Option<(&str, &str)>) -> Value {
        let owners = owner.map(|(kind, name)| {
            json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": self.uid(name), "controller": true}])
        });
        json!({
            "name": name,
            "namespace": self.namespace,
            "uid": self.uid(name),
            "generation": 1,
            "creationTimestamp": LONG_AGO,
            "ownerReferences": owners,
        })
    }

    /// The same for the same name, so that a dependent can name its owner.
    fn uid(&self, name: &str) -> String {
        let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new();
        let seed = std::hash::BuildHasher::hash_one(&hasher, (&self.namespace, name));
        let hex = format!("{:032x}", fastrand::Rng::with_seed(seed).u128(..));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    fn template(&self, revision: usize, is_hashed: bool) -> Value {
        let mut labels = json!({"app": self.name, "app.kubernetes.io/part-of": self.namespace, "tier": "backend"});
        if is_hashed {
            labels["pod-template-hash"] = hash(revision).into();
        }
        let variable =
            |number| json!({"name": format!("SETTING_{number}"), "value": self.uid(&format!("{}{number}", self.name))});
        let usual = [json!({"name": "LOG_LEVEL", "value": "info"}), json!({"name": "REGION", "value": "north"})];
        let probe = json!({"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10});
        json!({
            "metadata": {"labels": labels, "annotations": {"prometheus.io/scrape": "true"}},
            "spec": {"containers": [{
                "name": "app",
                "image": format!("{}:{revision}", self.name),
                "ports": [{"name": "http", "containerPort": 8080}],
                "env": Vec::from_iter(usual.into_iter().chain((0..self.variables).map(variable))),
                "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
                "readinessProbe": probe,
                "livenessProbe": probe,
            }]},
        })
    }
}

fn hash(revision: usize) -> String {
    format!("7cc5{revision:06}")
}

/// What admission and the scheduler add to a pod.
fn placement(number: usize) -> Value {
    let tolerate =
        |what| json!({"key": format!("node.kubernetes.io/{what}"), "operator": "Exists", "effect": "NoExecute"});
    let sources = json!([
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]);
    json!({
        "nodeName": format!("node-{number}"),
        "serviceAccountName": "default",
        "tolerations": [tolerate("not-ready"), tolerate("unreachable")],
        "volumes": [{"name": "kube-api-access", "projected": {"sources": sources}}],
    })
}

fn status(number: usize, is_dead: bool) -> Value {
    let condition =
        |kind| json!({"type": kind, "status": if is_dead { "False" } else { "True" }, "lastTransitionTime": LONG_AGO});
    let state = match is_dead {
        true => json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": LONG_AGO}}),
        false => json!({"running": {"startedAt": LONG_AGO}}),
    };
    json!({
        "phase": if is_dead { "Failed" } else { "Running" },
        "startTime": LONG_AGO,
        "hostIP": "10.0.0.1",
        "podIP": format!("10.1.{}.{}", number / 256 % 256, number % 256),
        "qosClass": "Burstable",
        "conditions": (["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"].map(condition)),
        "containerStatuses": [{
            "name": "app",
            "image": "app",
            "imageID": format!("sha256:{number:064x}"),
            "containerID": format!("containerd://{number:064x}"),
            "ready": !is_dead,
            "restartCount": 0,
            "state": state,
        }],
    })
}
