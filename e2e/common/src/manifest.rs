//! The smallest manifests that work. Change them by indexing, or with [`merged`].

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    kubelet::{BAD_CONFIG, DIES_AFTER_LABEL, NEVER_READY_LABEL},
    object::{Object, items, text},
};

/// Selects `app: NAME` and runs the image `NAME:1`.
pub fn deployment(name: &str, replicas: u32) -> Value {
    merged(workload("Deployment", name), json!({"spec": {"replicas": replicas}}))
}

/// A ReplicaSet, StatefulSet or DaemonSet, named like [`deployment`].
pub fn workload(kind: &str, name: &str) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod(name)["spec"]},
        },
    })
}

/// A [`deployment`] whose selector asks for one more label, so that it does not adopt what the first one left.
pub fn successor(name: &str, replicas: u32) -> Value {
    let labels = json!({"tier": "front"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    merged(deployment(name, replicas), json!({"spec": spec}))
}

pub fn pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [{"name": "app", "image": format!("{name}:1")}]},
    })
}

/// A pod as this ReplicaSet would make it.
pub fn pod_of(set: &Object, name: &str) -> Value {
    let metadata = json!({"name": name, "ownerReferences": [set.as_owner()]});
    merged(set["spec"]["template"].clone(), json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}))
}

/// Selects `app: NAME`.
pub fn service(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": {"app": name}, "ports": [{"port": 80}]},
    })
}

/// A PodDisruptionBudget that keeps one pod of `app: NAME` available.
pub fn budget(name: &str) -> Value {
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": name}}});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})
}

/// A ConfigMap or Secret with these plain values.
pub fn config(kind: &str, name: &str, values: &Value) -> Value {
    let encoded = |(key, value): (&String, &Value)| (key.clone(), STANDARD.encode(value.as_str().expect("text")));
    let data = match kind {
        "Secret" => values.as_object().into_iter().flatten().map(encoded).collect(),
        _ => values.clone(),
    };
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data})
}

/// Opts a workload in with `rollout` or `evict`, and has it mount the whole of each `(KIND, NAME)`.
pub fn tracking(workload: Value, how: &str, objects: &[(&str, &str)]) -> Value {
    let source =
        |(kind, name): &(&str, &str)| json!({if *kind == "Secret" { "secret" } else { "configMap" }: {"name": name}});
    let volume = json!({"name": "config", "projected": {"sources": Value::from_iter(objects.iter().map(source))}});
    let metadata = json!({"annotations": {"revkeeper/on-config-change": how}});
    merged(workload, json!({"metadata": metadata, "spec": {"template": {"spec": {"volumes": [volume]}}}}))
}

/// Merges `changes` into the container of a pod or a workload.
pub fn container(mut manifest: Value, changes: Value) -> Value {
    let container = &mut pod_spec(&mut manifest)["containers"][0];
    *container = merged(container.take(), changes);
    manifest
}

/// On the real node, the container runs this shell script. Its last line may be `exec serve`, to go on as usual.
pub fn running(manifest: Value, script: &str) -> Value {
    container(manifest, json!({"command": ["sh", "-c", script]}))
}

/// On the real node, the pod is ready only while it has the file `/www/ready`. Each volume is mounted at `/NAME`.
pub fn probed(manifest: Value) -> Value {
    // The long timeout keeps a busy machine from failing the probe.
    let probe = json!({"httpGet": {"path": "/ready", "port": 80}, "periodSeconds": 1, "timeoutSeconds": 30});
    container(mounting(manifest), json!({"readinessProbe": probe}))
}

/// On either kubelet, the pod serves and then crashes, `seconds` after each start at which its volume `config` has a
/// value that starts with `bad`.
pub fn dying(manifest: Value, seconds: u32) -> Value {
    on_bad_config(manifest, json!({DIES_AFTER_LABEL: seconds.to_string()}), &format!("serve & sleep {seconds}; exit 1"))
}

/// As [`dying`], but the pod runs on and never passes its readiness probe.
pub fn never_ready(manifest: Value) -> Value {
    probed(on_bad_config(manifest, json!({NEVER_READY_LABEL: "true"}), "trap exit TERM; sleep 3600 & wait"))
}

/// The simulated kubelet goes by the labels, and the real one runs the script.
fn on_bad_config(manifest: Value, labels: Value, script: &str) -> Value {
    let pod = json!({"metadata": {"labels": labels}});
    let changes = if manifest["kind"] == "Pod" { pod } else { json!({"spec": {"template": pod}}) };
    let script = format!("if grep -qs ^{BAD_CONFIG} /config/*; then {script}; fi; exec serve");
    running(mounting(merged(manifest, changes)), &script)
}

/// Mounts each volume at `/NAME`.
fn mounting(mut manifest: Value) -> Value {
    let mount = |volume: &Value| json!({"name": volume["name"], "mountPath": format!("/{}", text(&volume["name"]))});
    let mounts: Value = items(pod_spec(&mut manifest).get("volumes").unwrap_or(&Value::Null)).map(mount).collect();
    container(manifest, json!({"volumeMounts": mounts}))
}

/// Each pod waits for [`Namespace::place`](crate::Namespace::place).
pub fn gated(mut manifest: Value) -> Value {
    pod_spec(&mut manifest)["schedulingGates"] = json!([{"name": "e2e/by-hand"}]);
    manifest
}

/// Adds a volume to a pod or a workload.
pub fn with_volume(mut manifest: Value, volume: Value) -> Value {
    let volumes = &mut pod_spec(&mut manifest)["volumes"];
    *volumes = items(volumes).cloned().chain([volume]).collect();
    manifest
}

fn pod_spec(manifest: &mut Value) -> &mut Value {
    if manifest["kind"] == "Pod" { &mut manifest["spec"] } else { &mut manifest["spec"]["template"]["spec"] }
}

/// Settings under which every rule acts, at once, and spares no dead pod.
pub fn eager() -> Value {
    let at_once = json!({"mode": "enforce", "after": "0s"});
    json!({"rules": {
        "dead-pod": {"after": "0s", "supersededAfter": "0s", "keepNewest": 0},
        "lingering-pod": at_once,
        "surplus-history": at_once,
        "orphan-replicaset": at_once,
        "orphan-pod": at_once,
        "dangling-owner": at_once,
        "stuck-terminating": {"after": "0s"},
        "restart": {"settle": "0s"},
        "config-change": {"debounce": "0s", "settle": "0s"},
    }})
}

/// Its schema takes any object.
pub fn custom_resource_definition(api_version: &str, kind: &str, plural: &str, scope: &str) -> Value {
    let (group, version) = api_version.split_once('/').expect("GROUP/VERSION");
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// Several manifests, to apply at once.
pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(items)})
}

/// Maps are merged key by key, and anything else is replaced.
pub fn merged(base: Value, changes: Value) -> Value {
    match (base, changes) {
        (Value::Object(mut base), Value::Object(changes)) => {
            for (key, change) in changes {
                let old = base.remove(&key).unwrap_or_default();
                base.insert(key, merged(old, change));
            }
            base.into()
        }
        (_, changes) => changes,
    }
}
