//! One small family in plain JSON, for tests of what comes after the policy.

use std::collections::BTreeMap;

use revkeeper_inventory::Index;
use revkeeper_policy::{
    model::{Kind, read},
    protocol::{Coverage, Directive, Effect, Plan, Premise, Severity, Snapshot, Target, Write},
};
use serde_json::{Value, json};

pub const NOW: &str = "2026-06-01T12:00:00Z";

/// Deployment `web`, complete on ReplicaSet `web-2` with pods `a` and `b`. `web-1` is empty but for the pod `dead`.
pub fn family() -> BTreeMap<String, Value> {
    let object = |name: &str, hash: &str, owner_of: Option<(&str, &str)>| {
        let owner = |(kind, name)| json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true});
        json!({"metadata": {
            "namespace": "shop", "name": name, "uid": name, "resourceVersion": "7",
            "creationTimestamp": "2026-01-01T00:00:00Z",
            "labels": {"app": "web", "pod-template-hash": hash},
            "annotations": {"deployment.kubernetes.io/revision": hash},
            "ownerReferences": Vec::from_iter(owner_of.map(owner)),
        }})
    };
    let with_pods = |mut object: Value, image: &str, replicas: u32| {
        let template = json!({"spec": {"containers": [{"image": image}]}});
        object["spec"] =
            json!({"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template});
        object["status"] = json!({"replicas": replicas, "updatedReplicas": replicas, "availableReplicas": replicas});
        object
    };
    let set =
        |hash, replicas| with_pods(object(&format!("web-{hash}"), hash, Some(("Deployment", "web"))), hash, replicas);
    let pod = |name, hash: &str, phase| {
        let mut pod = object(name, hash, Some(("ReplicaSet", &format!("web-{hash}"))));
        pod["status"] = json!({"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]});
        pod
    };
    let objects = [
        ("deployments/web", with_pods(object("web", "2", None), "2", 2)),
        ("replicasets/web-1", set("1", 0)),
        ("replicasets/web-2", set("2", 2)),
        ("pods/a", pod("a", "2", "Running")),
        ("pods/b", pod("b", "2", "Running")),
        ("pods/dead", pod("dead", "1", "Failed")),
    ];
    objects.map(|(key, object)| (key.into(), object)).into()
}

pub fn kind_of(key: &str) -> Kind {
    Kind::WATCHED.into_iter().find(|kind| key.starts_with(&kind.plural())).unwrap()
}

/// The family that has the object with this `RESOURCE/NAME`, or else the first.
pub fn snapshot(objects: &BTreeMap<String, Value>, of: &str) -> Snapshot {
    let mut index = Index::default();
    for (key, object) in objects {
        index.insert(read::object(kind_of(key), object).unwrap());
    }
    let snapshot = |key| index.snapshot(key, NOW.parse().unwrap(), Coverage::Cluster);
    let families = index.families();
    let has_it = |family: &Snapshot| {
        json!(family).to_string().contains(&format!(r#""uid":"{}""#, of.split_once('/').unwrap().1))
    };
    let is_own = |family: &Snapshot| has_it(&Snapshot { neighbours: Default::default(), ..family.clone() });
    families.iter().map(snapshot).find(is_own).unwrap_or_else(|| snapshot(&families[0]))
}

/// The object with this `RESOURCE/NAME`.
pub fn target(key: &str) -> Target {
    let name = key.split_once('/').unwrap().1;
    Target { kind: kind_of(key), namespace: "shop".into(), name: name.into(), uid: name.into() }
}

/// A plan that has one write, to the object with this `RESOURCE/NAME`.
pub fn plan(key: &str, write: Write, rests_on: Vec<Premise>) -> Plan {
    let directive = Directive {
        id: "trial".into(),
        rule: "trial".into(),
        severity: Severity::Info,
        target: target(key),
        cause: String::new(),
        obstacle: None,
        fix: None,
        diagnosis: None,
        effect: Effect::Due { write, rests_on },
    };
    Plan { directives: vec![directive], ..Plan::default() }
}

/// Sets the field that `path`, such as `pods/a status.phase`, names. An object that is set to null is removed.
pub fn set(objects: &mut BTreeMap<String, Value>, path: &str, value: &Value) {
    match path.split_once(' ') {
        Some((key, fields)) => {
            *fields.split('.').fold(objects.get_mut(key).unwrap(), |at, field| &mut at[field]) = value.clone()
        }
        None if value.is_null() => drop(objects.remove(path)),
        None => drop(objects.insert(path.into(), value.clone())),
    }
}
