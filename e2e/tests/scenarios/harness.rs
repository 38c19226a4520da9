//! The simulated parts behave as the other scenarios take for granted.

use revkeeper_e2e::{
    NODES, Namespace, READY_AFTER_LABEL,
    manifest::{self, merged},
    until,
};
use serde_json::json;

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
fn the_policy_server_takes_two_mebibytes_and_no_more() {
    let shop = Namespace::shared("body-limit");
    let server = shop.cluster.policy_server(&json!({})).unwrap();
    let review = |padding: usize| json!({"request": {"revkeeper": {"schema": 1}, "padding": "x".repeat(padding)}});
    let room = (2 << 20) - review(0).to_string().len();

    assert_eq!([room, room + 1].map(|padding| server.post("validate_raw", &review(padding)).0), [200, 413]);
}
