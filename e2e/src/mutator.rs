//! A mutating webhook that injects a variable into ReplicaSets' templates, and not into their Deployments'.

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
    /// For this namespace alone.
    pub fn start(namespace: &Namespace) -> Self {
        let (plane, name) = (&namespace.cluster.plane, &namespace.name);
        let (injects, port) = (Arc::new(AtomicBool::new(true)), Port::reserve());
        let on = injects.clone();
        let handler = post(move |review: String| {
            std::future::ready(([(CONTENT_TYPE, "application/json")], answer(&review, on.load(Ordering::SeqCst))))
        });
        let server = Server::start(&port, Router::new().route("/", handler), Some(&plane.certificate));

        let configuration = json!({"metadata": {"name": name}, "webhooks": [{
            "name": "injector.e2e.test",
            "clientConfig": {"url": format!("https://{}/", port.address()), "caBundle": plane.certificate.bundle()},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["replicasets"], "operations": ["CREATE"]}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }]});
        namespace.api().post(&format!("{ADMISSION}/mutatingwebhookconfigurations"), &configuration).json();
        let rehearsal = format!("{}?dryRun=All", collection("ReplicaSet", name));
        until("the mutating webhook to apply", || {
            namespace.api().post(&rehearsal, &manifest::workload("ReplicaSet", "probe")).body.contains("INJECTED")
        });
        Self { injects, _server: server, _port: port }
    }

    /// From now on it changes nothing.
    pub fn fix(&self) {
        self.injects.store(false, Ordering::SeqCst);
    }
}

fn answer(review: &str, injects: bool) -> String {
    let review: Value = serde_json::from_str(review).expect("the API server sends JSON");
    let mut response = json!({"uid": review["request"]["uid"], "allowed": true});
    if injects {
        let patch =
            json!([{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "INJECTED"}]}]);
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        response["patchType"] = "JSONPatch".into();
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string()
}
