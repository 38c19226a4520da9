//! Asking the policy as a host does, in bytes. With the feature `agreement`, the built module has to answer the same.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use revkeeper_inventory::{merge, pages};
use revkeeper_policy::{
    admission::Host,
    entry::{self, Reply},
    protocol::{PLAN_ANNOTATION, Plan, SCHEMA, Snapshot},
};
use serde_json::{Value, json};

use crate::builder::{NAMESPACE, Objects};

/// Kubewarden's side of `get_resource`.
#[derive(Default)]
pub struct Cluster {
    objects: Objects,
    /// Errors to give instead, by `kind/name`.
    errors: Objects,
    reads: AtomicUsize,
}

impl Cluster {
    pub fn new(objects: Objects, errors: Objects) -> Arc<Self> {
        Arc::new(Self { objects, errors, ..Self::default() })
    }

    /// How many reads there have been since the last call.
    pub(crate) fn take_reads(&self) -> usize {
        self.reads.swap(0, Ordering::Relaxed)
    }
}

impl Host for Cluster {
    fn get_resource(&self, request: &[u8]) -> Result<Vec<u8>, String> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        let request: Value = serde_json::from_slice(request).unwrap();
        assert_eq!(request["disable_cache"], true, "a verdict must rest on live reads");
        let [api_version, kind, name] = ["api_version", "kind", "name"].map(|key| request[key].as_str().unwrap());
        let id = format!("{}/{name}", kind.to_lowercase());
        if let Some(error) = self.errors.get(&id) {
            return Err(error.as_str().unwrap().into());
        }
        let found =
            self.objects.get(&id).filter(|it| it["apiVersion"] == api_version && request["namespace"] == NAMESPACE);
        found.map(|it| it.to_string().into_bytes()).ok_or(format!("Cannot find {api_version}/{kind} named '{name}'"))
    }
}

/// The reply, and the number of reads it took.
pub fn validate(payload: &[u8], cluster: &Arc<Cluster>) -> (Reply, usize) {
    let native = (entry::validate(payload, &**cluster), cluster.take_reads());
    #[cfg(feature = "agreement")]
    crate::module::assert_same_reply(payload, cluster, &native);
    native
}

pub fn validate_settings(payload: &[u8]) -> Result<(), String> {
    let native = entry::validate_settings(payload);
    #[cfg(feature = "agreement")]
    crate::module::assert_same_verdict(payload, &native);
    native
}

pub fn question(snapshot: &Snapshot, settings: &Value) -> Value {
    json!({"request": {"revkeeper": {"schema": SCHEMA, "snapshot": snapshot}}, "settings": settings})
}

/// The plan for a family, asked for page by page as the sidecar asks.
pub fn plan(family: &Snapshot, settings: &Value) -> Plan {
    merge(pages(family).map(|page| {
        let payload = question(&page, settings).to_string();
        assert!(payload.len() < 2 << 20, "Kubewarden takes 2 MiB, and a page has {} bytes", payload.len());
        let (reply, reads) = validate(payload.as_bytes(), &Arc::default());
        assert_eq!((reply.accepted, reads), (true, 0), "{reply:?}");
        serde_json::from_str(&reply.audit_annotations.unwrap()[PLAN_ANNOTATION]).unwrap()
    }))
}
