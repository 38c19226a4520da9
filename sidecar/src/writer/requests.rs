//! The exact requests that revkeeper writes with. None sets a grace period, a finalizer or an owner reference.

use revkeeper_policy::{
    model::{DRAINING_ANNOTATION, Kind, Meta},
    plan::Directive,
};
use serde_json::{Value, json};

use crate::cluster::{Call, Resource};

#[derive(Clone, Copy, serde::Serialize)]
pub enum Cascade {
    Background,
    Orphan,
}

pub fn delete<'a>(directive: &'a Directive, meta: &'a Meta, cascade: Cascade) -> Call<'a> {
    Call::new("delete", directive.target.kind, Some(&directive.target.namespace)).name(&meta.name).body(json!({
        "apiVersion": "v1",
        "kind": "DeleteOptions",
        "preconditions": {"uid": meta.uid, "resourceVersion": meta.resource_version},
        "propagationPolicy": cascade,
    }))
}

/// With the UID alone: an eviction that fails on its resourceVersion still uses up the disruption budget.
pub fn evict<'a>(namespace: &'a str, pod: &'a Meta) -> Call<'a> {
    Call::new("create", Kind::Pod, Some(namespace)).name(&pod.name).subresource("eviction").body(json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }))
}

/// In a patch, the resourceVersion is a precondition.
pub fn mark_draining<'a>(namespace: &'a str, pod: &'a Meta, origin: &str) -> Call<'a> {
    Call::new("patch", Kind::Pod, Some(namespace)).name(&pod.name).body(json!({
        "metadata": {"resourceVersion": pod.resource_version, "annotations": {DRAINING_ANNOTATION: origin}},
    }))
}

pub fn create_event(namespace: &str, event: Value) -> Call<'_> {
    Call::new("create", Resource { api_version: "v1", plural: "events".into() }, Some(namespace)).body(event)
}
