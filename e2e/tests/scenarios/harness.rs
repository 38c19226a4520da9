//! The simulated parts behave as the other scenarios take for granted.

use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e::{
    BAD_CONFIG, NODES, Namespace, READY_AFTER_LABEL, eventually,
    manifest::{self, merged},
    until,
};
use serde_json::{Value, json};

use crate::tracking::{change, holding};

#[test]
fn the_kubelet_runs_stateful_sets_daemon_sets_and_slow_pods() {
    let shop = Namespace::shared("kubelet");
    let slow = json!({"metadata": {"labels": {READY_AFTER_LABEL: "1"}}});

    shop.apply(&merged(manifest::workload("StatefulSet", "db"), json!({"spec": {"replicas": 2, "template": slow}})));
    shop.apply(&manifest::workload("DaemonSet", "agent"));

    until("both to serve", || shop.serving("db:1").len() == 2 && shop.serving("agent:1").len() == NODES.len());
    let agents = shop.serving("agent:1");
    assert!(NODES.iter().all(|node| agents.iter().any(|pod| pod["spec"]["nodeName"] == *node)));
}

#[test]
fn a_pod_with_bad_config_crashes_after_it_was_ready_and_reads_its_config_again_at_each_restart() {
    let shop = Namespace::shared("kubelet-config");
    let tracking = |name| manifest::tracking(manifest::deployment(name, 1), "evict", &[("Secret", "db")]);
    shop.apply(&holding("Secret", "db", BAD_CONFIG));
    shop.apply(&manifest::list([manifest::dying(tracking("web"), 2), manifest::never_ready(tracking("stuck"))]));
    let container = |app| Some(shop.pods_of(app).first()?["status"]["containerStatuses"][0].clone());
    let await_web = |what, holds: fn(&Value) -> bool| eventually(what, || container("web").filter(holds));

    let looping = await_web("a crash loop", |it| it["state"]["waiting"]["reason"] == "CrashLoopBackOff");
    change(&shop, "Secret", "db", "good");
    let healed = await_web("a good start", |it| it["ready"] == true && it["containerID"].is_null());

    let time = |field: &str| looping["lastState"]["terminated"][field].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert!(time("finishedAt").duration_since(time("startedAt")).as_secs() >= 1, "{looping:#}");
    assert_eq!(healed["restartCount"].as_u64(), looping["restartCount"].as_u64().map(|count| count + 1));
    assert_eq!(healed["lastState"], looping["lastState"]);
    let stuck = container("stuck").unwrap();
    assert!(stuck["state"]["running"].is_object() && stuck["ready"] == false, "{stuck:#}");
}

#[test]
fn the_policy_server_takes_two_mebibytes_and_no_more() {
    let shop = Namespace::shared("body-limit");
    let server = shop.cluster.policy_server(&json!({})).unwrap();
    let review = |padding: usize| json!({"request": {"revkeeper": {"schema": 3}, "padding": "x".repeat(padding)}});
    let room = (2 << 20) - review(0).to_string().len();

    assert_eq!([room, room + 1].map(|padding| server.post("validate_raw", &review(padding)).0), [200, 413]);
}
