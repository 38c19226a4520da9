//! The exact requests that revkeeper writes with. None sets a grace period, a finalizer or an owner reference.

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{DRAINING_ANNOTATION, FIELD_MANAGER, Kind, Meta, RESTART_LABEL, RESTARTED_ANNOTATION, STAMP_ANNOTATION},
    plan::{Directive, Patch, Target},
    time::Time,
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

/// One request, so the record and the stamp land together or not at all.
pub fn patch<'a>(target: &'a Target, version: &str, patch: &Patch) -> Call<'a> {
    let mut body = json!({"metadata": {"resourceVersion": version, "labels": patch.labels}});
    for (annotation, time) in [(STAMP_ANNOTATION, patch.stamp), (RESTARTED_ANNOTATION, patch.restarted)] {
        if let Some(time) = time {
            body["spec"]["template"]["metadata"]["annotations"][annotation] = json!(time);
        }
    }
    let call = Call::new("patch", target.kind, Some(&target.namespace)).name(&target.name);
    call.query("fieldManager", FIELD_MANAGER).metadata_only().body(body)
}

/// A UID cannot be changed, so naming it makes the patch fail on another workload of the same name.
pub fn set_cutoff<'a>(workload: &'a FamilyKey, uid: &str, cutoff: Time) -> Call<'a> {
    let body = json!({"metadata": {"uid": uid, "labels": {RESTART_LABEL: cutoff.unix().to_string()}}});
    let call = Call::new("patch", workload.kind, Some(&workload.namespace)).name(&workload.name);
    // It has a manager of its own, so that the other's time stays that of the config records.
    call.query("fieldManager", "revkeeper-restart").metadata_only().body(body)
}

pub fn create_event(namespace: &str, event: Value) -> Call<'_> {
    Call::new("create", events(), Some(namespace)).body(event)
}

pub fn continue_event<'a>(namespace: &'a str, name: &'a str, patch: Value) -> Call<'a> {
    Call::new("patch", events(), Some(namespace)).name(name).body(patch)
}

fn events() -> Resource {
    Resource { api_version: "v1", plural: "events".into() }
}
