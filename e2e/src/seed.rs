//! Writing objects straight into etcd, before the API server starts. It reads JSON as well as its own protobuf.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{http::Http, object::Object};

/// etcd's limit on the operations in a transaction.
const BATCH: usize = 128;
pub const ETCD_FLAGS: [&str; 2] = ["--quota-backend-bytes=8589934592", "--max-request-bytes=10485760"];

pub fn put(etcd: &Http, objects: impl IntoIterator<Item = Value>) {
    let mut puts = objects.into_iter().map(Object).map(|object| {
        let kind = object["kind"].as_str().expect("a kind").to_lowercase();
        let folder = if kind == "node" { "minions".into() } else { format!("{kind}s/{}", object.namespace()) };
        let key = format!("/registry/{folder}/{}", object.name());
        json!({"requestPut": {"key": STANDARD.encode(key), "value": STANDARD.encode(object.0.to_string())}})
    });
    loop {
        let batch: Vec<Value> = puts.by_ref().take(BATCH).collect();
        if batch.is_empty() {
            return;
        }
        etcd.post("/v3/kv/txn", &json!({"success": batch})).json();
    }
}
