//! What the scenarios on restarts that go wrong share.

use revkeeper_e2e::{Namespace, Object, Revkeeper, Write, eventually, manifest};
use serde_json::{Value, json};

use crate::tracking::{change, holding};

/// A Deployment that has opted in, and mounts the Secret of its own name.
pub fn consumer(name: &str, replicas: u32, how: &str) -> Value {
    manifest::tracking(manifest::deployment(name, replicas), how, &[("Secret", name)])
}

/// Makes a Secret of each name, with a value that works.
pub fn good_secrets(shop: &Namespace, names: &[&str]) {
    names.iter().for_each(|name| _ = shop.post(&holding("Secret", name, "good")));
}

/// Changes the Secret of each name, in a later second than that in which any pod so far was created.
pub fn change_secrets(shop: &Namespace, names: &[&str], value: &str) {
    shop.next_second();
    names.iter().for_each(|name| change(shop, "Secret", name, value));
}

pub fn request_restart(shop: &Namespace, names: &[&str]) {
    let request = json!({"metadata": {"labels": {"revkeeper/restart-before": shop.next_second().to_string()}}});
    names.iter().for_each(|name| _ = shop.merge("Deployment", name, &request));
}

pub fn cancel_restart(shop: &Namespace, name: &str) {
    shop.merge("Deployment", name, &json!({"metadata": {"labels": {"revkeeper/restart-before": null}}}));
}

/// A budget for `app: NAME` with these keys in place of `minAvailable: 1`.
pub fn budget(name: &str, keys: Value) -> Value {
    let mut budget = manifest::budget(name);
    budget["spec"] = manifest::merged(json!({"selector": budget["spec"]["selector"]}), keys);
    budget
}

/// How many of the workload's pods among `old` are still there, and not being deleted.
pub fn left(shop: &Namespace, old: &[Object], app: &str) -> usize {
    old.iter().filter(|pod| pod.label("app") == Some(app) && shop.keeps(pod)).count()
}

/// Its attempts to evict the workload's pods, whatever came of them.
pub fn evictions(revkeeper: &Revkeeper<'_>, app: &str) -> Vec<Write> {
    let is_its = |write: &Write| write.is_eviction() && write.name.starts_with(&format!("{app}-"));
    revkeeper.writes().into_iter().filter(is_its).collect()
}

pub fn is_gated(pod: &Object) -> bool {
    pod["spec"]["schedulingGates"].is_array() && !pod.is_terminating()
}

/// Waits for a pod of a gated workload, lets it start on this node, and waits until it serves.
#[track_caller]
pub fn start_on(shop: &Namespace, app: &str, node: &str) -> Object {
    let pod = eventually(&format!("a new pod of {app}"), || shop.pods_of(app).into_iter().find(is_gated));
    shop.place(&pod, node);
    eventually(&format!("{pod} to serve"), || shop.reread(&pod).filter(Object::is_serving))
}

/// For a state that has to last, such as a pod's being unready. It lasts at least that long.
pub fn hold_for(shop: &Namespace, seconds: u32) {
    (0..=seconds).for_each(|_| _ = shop.next_second());
}
