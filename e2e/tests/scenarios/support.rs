//! What the topics share.

pub use revkeeper_e2e::manifest::eager;
use revkeeper_e2e::{Namespace, Object, Revkeeper, Write, manifest};
use serde_json::{Value, json};

/// A new namespace with the complete Deployment `web`, which runs `web:1`.
pub fn shop(name: &str, replicas: u32) -> Namespace {
    let shop = Namespace::shared(name);
    shop.deploy(&manifest::deployment("web", replicas));
    shop
}

/// The Deployment `web`, the StatefulSet `db` and the DaemonSet `agent`, which has a pod on each of two nodes.
pub fn three_kinds(replicas: u32, suffix: &str) -> [Value; 3] {
    let [web, db, agent] = [("Deployment", "web"), ("StatefulSet", "db"), ("DaemonSet", "agent")]
        .map(|(kind, name)| manifest::workload(kind, &format!("{name}{suffix}")));
    let [web, db] = [web, db].map(|workload| manifest::merged(workload, json!({"spec": {"replicas": replicas}})));
    [web, db, agent]
}

/// Checks that a scan finds nothing that is left to do or to wait for.
#[track_caller]
pub fn assert_at_rest(revkeeper: &Revkeeper<'_>) {
    let plan = revkeeper.scan();
    assert!(plan.is_empty(), "{plan:#?}");
}

/// Checks that the plan has just one directive for `target`, with this rule and action, and returns its reason.
#[track_caller]
pub fn planned(plan: &[Value], rule: &str, action: &str, target: &Object) -> String {
    let found: Vec<&Value> = plan.iter().filter(|directive| directive["target"] == target.as_target()).collect();
    assert!(matches!(&*found, [it] if it["rule"] == rule && it["action"] == action), "{target} in {plan:#?}");
    found[0]["reason"].as_str().expect("a reason").into()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_none(writes: &[Write]) {
    assert!(writes.is_empty(), "unwanted writes: {writes:#?}");
}

/// Its writes to workloads that took effect, in order: `delete pods web-7cc558855f-x2x9k`.
pub fn done(revkeeper: &Revkeeper<'_>) -> Vec<String> {
    let writes = revkeeper.workload_writes().into_iter().filter(Write::succeeded);
    writes.map(|write| format!("{} {} {}", write.verb, write.resource, write.name)).collect()
}

pub fn deletion(object: &Object) -> String {
    format!("delete {}s {}", object["kind"].as_str().expect("a kind").to_lowercase(), object.name())
}

pub fn eviction(pod: &Object) -> String {
    format!("create pods/eviction {}", pod.name())
}

/// The options with which it deleted this object.
#[track_caller]
pub fn delete_options(revkeeper: &Revkeeper<'_>, object: &Object) -> Value {
    let mut writes = revkeeper.writes().into_iter();
    writes.find(|write| write.verb == "delete" && write.name == object.name() && write.succeeded()).unwrap().body
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}
