//! A stand-in for the API server in table tests. It records every request, and takes only paused time.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use http::{Method, Request, Response};
use kube::client::Body;
use parking_lot::Mutex;
use revkeeper_inventory::Index;
use revkeeper_policy::{
    model::Kind,
    snapshot::{Coverage, Snapshot},
    wire,
};
use serde_json::{Value, json};

use super::Client;

pub const NOW: &str = "2026-06-01T12:00:00Z";
const ROWS_ONLY: &str = "includeObject=None";

#[derive(Clone, Default)]
pub struct Fake(pub Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// By `RESOURCE/NAME`. A PUT or POST of a Lease changes it, and no other write changes anything.
    pub objects: BTreeMap<String, Value>,
    /// The answers to give instead, by the start of a request's line.
    pub refusals: Vec<(&'static str, u16, Value)>,
    pub latency: Duration,
    /// `METHOD RESOURCE[/NAME][?QUERY]`, and the body.
    pub requests: Vec<(String, Value)>,
}

impl Fake {
    pub fn client(&self) -> Client {
        let fake = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let fake = fake.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
                let path = head.uri.path().split_once("/namespaces/shop/").unwrap().1;
                let query = head
                    .uri
                    .query()
                    .unwrap_or_default()
                    .replace("%3D", "=")
                    .replace("limit=5000", "")
                    .replace("limit=500", "");
                let (code, answer) = fake.0.lock().answer(&head.method, path, query.trim_matches('&'), body);
                let latency = fake.0.lock().latency;
                tokio::time::sleep(latency).await;
                let answer = Body::from(answer.to_string().into_bytes());
                Ok::<_, Infallible>(Response::builder().status(code).body(answer).unwrap())
            }
        });
        Client::over(kube::Client::new(service, "shop"))
    }

    /// The lines of the requests since the last call.
    pub fn take_lines(&self) -> Vec<String> {
        self.0.lock().requests.drain(..).map(|(line, _)| line).collect()
    }
}

impl State {
    fn answer(&mut self, method: &Method, path: &str, query: &str, body: Value) -> (u16, Value) {
        let line = format!("{method} {path}?{}", query.replace(ROWS_ONLY, "")).trim_end_matches('?').to_owned();
        self.requests.push((line.clone(), body.clone()));
        if let Some((_, code, status)) = self.refusals.iter().find(|(start, ..)| line.starts_with(start)) {
            return (*code, status.clone());
        }
        if method != Method::GET {
            if path.starts_with("leases") {
                self.objects.insert(format!("leases/{}", body["metadata"]["name"].as_str().unwrap()), body);
            }
            return (200, json!({}));
        }
        match (path.split_once('/'), self.objects.get(path)) {
            (_, Some(object)) => (200, object.clone()),
            (Some((_, name)), None) => (404, json!({"details": {"name": name}})),
            (None, None) => {
                let items = self.objects.iter().filter(|(key, _)| key.starts_with(path)).map(|(_, object)| object);
                if query == ROWS_ONLY {
                    let rows = Vec::from_iter(items.map(|object| json!({"cells": [object["metadata"]["name"]]})));
                    let metadata = json!({"resourceVersion": "9"});
                    return (200, json!({"metadata": metadata, "columnDefinitions": [{"name": "Name"}], "rows": rows}));
                }
                (200, json!({"metadata": {"resourceVersion": "9"}, "items": Vec::from_iter(items)}))
            }
        }
    }
}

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
    Kind::ALL.into_iter().find(|kind| key.starts_with(&kind.plural())).unwrap()
}

/// The family that has the object with this `RESOURCE/NAME`, or else the first.
pub fn snapshot(objects: &BTreeMap<String, Value>, of: &str) -> Snapshot {
    let mut index = Index::default();
    for (key, object) in objects {
        index.insert(wire::read(kind_of(key), object).unwrap());
    }
    let snapshot = |key| index.snapshot(key, NOW.parse().unwrap(), Coverage::Cluster);
    let families = index.families();
    let has_it = |family: &Snapshot| {
        json!(family).to_string().contains(&format!(r#""uid":"{}""#, of.split_once('/').unwrap().1))
    };
    let is_own = |family: &Snapshot| has_it(&Snapshot { neighbours: Default::default(), ..family.clone() });
    families.iter().map(snapshot).find(is_own).unwrap_or_else(|| snapshot(&families[0]))
}

/// `VERB RESOURCE/NAME`, with `more` added to its fields.
pub fn directive(words: &str, more: &Value) -> revkeeper_policy::plan::Directive {
    let (action, key) = words.split_once(' ').unwrap();
    let name = key.split_once('/').unwrap().1;
    let target = json!({"kind": kind_of(key), "namespace": "shop", "name": name, "uid": name});
    let mut directive = json!({"rule": "trial", "action": action, "reason": "", "target": target});
    directive.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    serde_json::from_value(directive).unwrap()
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
