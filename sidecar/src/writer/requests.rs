//! The exact requests that revkeeper writes with. None sets a grace period.

use kube::api::{DeleteParams, EvictParams, Patch as Body, PatchParams, PostParams, Preconditions, PropagationPolicy};
use revkeeper_policy::{
    model::{
        DRAINING_ANNOTATION, FIELD_MANAGER, Kind, Meta, Notice, ObjectName, OwnerRef, RESTART_LABEL,
        RESTART_WITH_LABEL, RESTARTED_ANNOTATION, STAMP_ANNOTATION, SURGE_ANNOTATION,
    },
    protocol::{Patch, Target},
    settings::Strategy,
    time::Time,
};
use serde_json::{Value, json};

use crate::cluster::{Call, Resource};

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const LOWEST_COST: &str = "-2147483647";

pub fn delete<'a>(target: &'a Target, version: &str, cascade: PropagationPolicy) -> Call<'a> {
    let preconditions = Preconditions { uid: Some(target.uid.to_string()), resource_version: Some(version.into()) };
    let params = DeleteParams {
        preconditions: Some(preconditions),
        propagation_policy: Some(cascade),
        ..DeleteParams::default()
    };
    Call::new("delete", target.kind, Some(&target.namespace)).built_by(|request| request.delete(&target.name, &params))
}

/// The precondition is the UID alone: an eviction that fails on its resourceVersion still uses up the budget.
pub fn evict(pod: &Target) -> Call<'_> {
    let preconditions = Preconditions { uid: Some(pod.uid.to_string()), resource_version: None };
    let options = DeleteParams { preconditions: Some(preconditions), ..DeleteParams::default() };
    let params = EvictParams { delete_options: Some(options), ..EvictParams::default() };
    let call = Call::new("create", Kind::Pod, Some(&pod.namespace)).subresource("eviction");
    call.built_by(|request| request.evict(&pod.name, &params))
}

/// In a patch, the resourceVersion is a precondition.
pub fn annotate_draining<'a>(namespace: &'a str, pod: &Meta, origin: &str) -> Call<'a> {
    let body =
        json!({"metadata": {"resourceVersion": pod.resource_version, "annotations": {DRAINING_ANNOTATION: origin}}});
    merge(Kind::Pod.into(), namespace, &pod.name, None, &body)
}

/// One request, so that the pod has exactly one controller throughout. The ReplicaSet stays among its owners.
pub fn move_pod<'a>(pod: &'a Target, version: &str, set_uid: &str, deployment: &Target, note: &str) -> Call<'a> {
    let owners = [controller(deployment), json!({"uid": set_uid, "controller": false})];
    patch_pod(
        pod,
        &json!({"resourceVersion": version, "ownerReferences": owners, "annotations": {SURGE_ANNOTATION: note}}),
    )
}

/// With `is_surplus`, the ReplicaSet removes this very pod.
pub fn hand_back<'a>(
    pod: &'a Target,
    version: &str,
    deployment_uid: &str,
    set: &Target,
    note: Option<&str>,
    is_surplus: bool,
) -> Call<'a> {
    let owners = [controller(set), json!({"uid": deployment_uid, "$patch": "delete"})];
    let mut annotations = json!({SURGE_ANNOTATION: note});
    if is_surplus {
        annotations[DELETION_COST] = LOWEST_COST.into();
    }
    patch_pod(pod, &json!({"resourceVersion": version, "ownerReferences": owners, "annotations": annotations}))
}

fn controller(Target { kind, name, uid, .. }: &Target) -> Value {
    json!({"apiVersion": kind.api_version(), "kind": kind, "name": name, "uid": uid, "controller": true})
}

pub fn release<'a, 'o>(pod: &'a Target, version: &str, owners: impl Iterator<Item = &'o OwnerRef>) -> Call<'a> {
    let owners = Value::from_iter(owners.map(|owner| json!({"uid": owner.uid, "$patch": "delete"})));
    patch_pod(
        pod,
        &json!({"resourceVersion": version, "ownerReferences": owners, "annotations": {SURGE_ANNOTATION: null}}),
    )
}

pub fn give_notice<'a>(pod: &'a Target, version: &str, notice: Notice) -> Call<'a> {
    patch_pod(pod, &json!({"resourceVersion": version, "annotations": {SURGE_ANNOTATION: notice.to_string()}}))
}

/// Has its ReplicaSet remove this pod before any other that is as ready.
pub fn set_lowest_cost(pod: &Target) -> Call<'_> {
    patch_pod(pod, &json!({"uid": pod.uid, "annotations": {DELETION_COST: LOWEST_COST}}))
}

fn patch_pod<'a>(pod: &'a Target, metadata: &Value) -> Call<'a> {
    let body = Body::Strategic(json!({"metadata": metadata}));
    Call::new("patch", Kind::Pod, Some(&pod.namespace))
        .built_by(|request| request.patch_metadata(&pod.name, &PatchParams::default(), &body))
}

/// This is one request, so the record and the stamp land together or not at all.
pub fn patch<'a>(target: &'a Target, version: &str, patch: &Patch) -> Call<'a> {
    let mut body = json!({"metadata": {"resourceVersion": version, "labels": patch.labels}});
    for (annotation, time) in [(STAMP_ANNOTATION, patch.stamp), (RESTARTED_ANNOTATION, patch.restarted)] {
        if let Some(time) = time {
            body["spec"]["template"]["metadata"]["annotations"][annotation] = json!(time);
        }
    }
    merge(target.kind.into(), &target.namespace, &target.name, Some(FIELD_MANAGER), &body)
}

/// A UID cannot be changed, so naming it makes the patch fail on another workload of the same name.
pub fn set_cutoff<'a>(workload: &'a ObjectName, uid: &str, cutoff: Time, strategy: Option<Strategy>) -> Call<'a> {
    let labels = json!({RESTART_LABEL: cutoff.unix().to_string(), RESTART_WITH_LABEL: strategy.map(|it| it.for_request(cutoff))});
    let body = json!({"metadata": {"uid": uid, "labels": labels}});
    // It has a manager of its own, so that the other's time stays that of the config records.
    merge(workload.kind.into(), &workload.namespace, &workload.name, Some("revkeeper-restart"), &body)
}

pub fn create_event<'a>(namespace: &'a str, event: &Value) -> Call<'a> {
    let call = Call::new("create", events(), Some(namespace));
    call.built_by(|request| request.create(&PostParams::default(), event.to_string().into()))
}

pub fn continue_event<'a>(namespace: &'a str, name: &str, patch: &Value) -> Call<'a> {
    merge(events(), namespace, name, None, patch)
}

/// The answer has metadata only, so patching a Secret does not read it.
pub fn merge<'a>(resource: Resource, namespace: &'a str, name: &str, manager: Option<&str>, body: &Value) -> Call<'a> {
    let params = PatchParams { field_manager: manager.map(String::from), ..PatchParams::default() };
    let call = Call::new("patch", resource, Some(namespace));
    call.built_by(|request| request.patch_metadata(name, &params, &Body::Merge(body)))
}

fn events() -> Resource {
    Resource { api_version: "v1", plural: "events".into() }
}
