//! The built module in wasmtime, and whether it answers as the native policy does.

use std::sync::{Arc, LazyLock};

use revkeeper_host::{HostCall, Module};
use revkeeper_policy::{admission::Host, entry::Reply};
use serde_json::Value;

use crate::hosts::Cluster;

const STALE: &str = "the module and the native policy differ; after a change, run `make wasm`";

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    let bytes = std::fs::read(crate::in_repository("dist/annotated-policy.wasm")).expect("run `make wasm` first");
    Module::load(&bytes, &[]).unwrap()
});

pub fn call(operation: &str, payload: &[u8], cluster: Arc<Cluster>) -> Vec<u8> {
    let capabilities = move |call: HostCall| {
        assert_eq!([call.binding, call.namespace, call.operation], ["kubewarden", "kubernetes", "get_resource"]);
        cluster.get_resource(call.payload)
    };
    MODULE.call(operation, payload, Box::new(capabilities)).unwrap()
}

pub(crate) fn assert_same_reply(payload: &[u8], cluster: &Arc<Cluster>, native: &(Reply, usize)) {
    let reply = serde_json::from_slice(&call("validate", payload, cluster.clone())).unwrap();
    assert_eq!(&(reply, cluster.take_reads()), native, "{STALE}");
}

pub(crate) fn assert_same_verdict(settings: &[u8], native: &Result<(), String>) {
    let reply: Value = serde_json::from_slice(&call("validate_settings", settings, Arc::default())).unwrap();
    assert_eq!(reply["valid"], native.is_ok(), "{STALE}");
    assert_eq!(reply["message"].as_str(), native.as_ref().err().map(String::as_str), "{STALE}");
}
