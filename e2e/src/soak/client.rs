//! A lane's namespace, and the requests that its user makes there. Each gives `None` if it failed.

use std::sync::Arc;

use http::{Method, Request, header::CONTENT_TYPE};
use serde_json::{Value, json};

use super::history::LANE_PREFIX;
use crate::{
    cluster::Cluster,
    namespace::Namespace,
    net::RUNTIME,
    object::{Object, collection},
};

pub struct Client(Namespace);

impl Client {
    pub fn new(cluster: &Arc<Cluster>, lane: &str) -> Self {
        Self(cluster.namespace(&format!("{LANE_PREFIX}{lane}")))
    }

    pub fn namespace(&self) -> &str {
        &self.0.name
    }

    pub fn path(&self, kind: &str, name: &str) -> String {
        format!("{}/{name}", collection(kind, self.namespace()))
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        let response = self.0.api().get(path);
        response.is_success().then(|| response.json())
    }

    pub fn list(&self, kind: &str) -> Option<Vec<Object>> {
        Some(Object::items(&self.get(&collection(kind, self.namespace()))?, kind))
    }

    pub fn create(&self, object: &Value) -> Option<()> {
        self.send(Method::POST, &collection(object["kind"].as_str().expect("a kind"), self.namespace()), object)
    }

    pub fn patch(&self, path: &str, patch: &Value) -> Option<()> {
        self.send(Method::PATCH, path, patch)
    }

    pub fn send(&self, method: Method, path: &str, body: &Value) -> Option<()> {
        self.0.api().call(method, path, Some(body)).is_success().then_some(())
    }

    /// Server-side apply, taking over whatever another manager owns.
    pub fn apply(&self, path: &str, manager: &str, object: &Value) -> Option<()> {
        let request = Request::patch(format!("{path}?fieldManager={manager}&force=true"))
            .header(CONTENT_TYPE, "application/apply-patch+yaml")
            .body(object.to_string().into_bytes());
        RUNTIME.block_on(self.0.api().0.request_text(request.expect("a valid request"))).ok().map(drop)
    }
}

/// The part of a workload's spec that sets its image.
pub fn running(image: &str) -> Value {
    json!({"template": {"spec": {"containers": [{"name": "app", "image": image}]}}})
}
