//! A mutating webhook for one namespace.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{Router, routing::post};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::{
    cluster::ADMISSION,
    manifest,
    namespace::Namespace,
    net::{Port, Server},
    object::collection,
    wait::until,
};

/// Serves until dropped.
pub struct Mutator {
    injects: Arc<AtomicBool>,
    _server: Server,
    _port: Port,
}

impl Mutator {
    /// It injects a variable into ReplicaSets' templates, and not into their Deployments'.
    pub fn start(namespace: &Namespace) -> Self {
        let variable =
            json!({"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "INJECTED"}]});
        Self::serve(namespace, "ReplicaSet", &manifest::workload("ReplicaSet", "probe"), json!([variable]))
    }

    /// It makes this operation of a JSON patch on each new pod.
    pub fn of_pods(namespace: &Namespace, operation: &Value) -> Self {
        let mark = json!({"op": "add", "path": "/metadata/annotations", "value": {"INJECTED": "true"}});
        Self::serve(namespace, "Pod", &manifest::pod("probe"), json!([operation, mark]))
    }

    /// It makes this operation on each Deployment that is created or changed.
    pub fn of_deployments(namespace: &Namespace, operation: &Value) -> Self {
        let mark = json!({"op": "add", "path": "/spec/template/metadata/labels/INJECTED", "value": "true"});
        Self::serve(namespace, "Deployment", &manifest::deployment("probe", 0), json!([operation, mark]))
    }

    fn serve(namespace: &Namespace, kind: &str, probe: &Value, patch: Value) -> Self {
        let (plane, name) = (&namespace.cluster.plane, &namespace.name);
        let (injects, port) = (Arc::new(AtomicBool::new(true)), Port::reserve());
        let on = injects.clone();
        let handler = post(move |review: String| {
            std::future::ready((
                [(CONTENT_TYPE, "application/json")],
                answer(&review, on.load(Ordering::SeqCst).then_some(&patch)),
            ))
        });
        let server = Server::start(&port, Router::new().route("/", handler), Some(&plane.certificate));

        let operations = if kind == "Deployment" { &["CREATE", "UPDATE"][..] } else { &["CREATE"] };
        let configuration = json!({"metadata": {"name": name}, "webhooks": [{
            "name": "injector.e2e.test",
            "clientConfig": {"url": format!("https://{}/", port.address()), "caBundle": plane.certificate.bundle()},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "rules": [{"apiGroups": ["", "apps"], "apiVersions": ["v1"], "resources": [kind.to_lowercase() + "s"], "operations": operations}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }]});
        namespace.api().post(&format!("{ADMISSION}/mutatingwebhookconfigurations"), &configuration).json();
        let rehearsal = format!("{}?dryRun=All", collection(kind, name));
        until("the mutating webhook to apply", || namespace.api().post(&rehearsal, probe).body.contains("INJECTED"));
        Self { injects, _server: server, _port: port }
    }

    /// From now on it changes nothing.
    pub fn fix(&self) {
        self.injects.store(false, Ordering::SeqCst);
    }
}

fn answer(review: &str, patch: Option<&Value>) -> String {
    let review: Value = serde_json::from_str(review).expect("the API server sends JSON");
    let mut response = json!({"uid": review["request"]["uid"], "allowed": true});
    if let Some(patch) = patch {
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        response["patchType"] = "JSONPatch".into();
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string()
}
