//! The module in wasmtime, a policy server and the linked-in policy are interchangeable.

use std::collections::BTreeSet;

use revkeeper_e2e::manifest;
use serde_json::json;

use crate::support::{deletion, done, eager, shop};

#[test]
fn all_three_give_the_same_plan() {
    let shop = shop("evaluators", 1);
    shop.dead_pod("web");
    shop.orphan_pod("web");
    shop.patch("deployment/web", &json!({"spec": {"revisionHistoryLimit": 0}}));
    shop.failed_rollout("web", 1);
    shop.failed_rollout("web", 2);
    shop.miss_deadline("web");
    shop.deploy(&manifest::deployment("api", 1));
    shop.kubectl("delete deployment/api --cascade=orphan");
    let server = shop.cluster.policy_server(&eager()).unwrap();

    let [embedded, linked, served] = [
        shop.revkeeper().settings(&eager()),
        shop.revkeeper().settings(&eager()).policy(None),
        shop.revkeeper().policy(Some(&server.url("validate_raw"))),
    ]
    .map(|revkeeper| revkeeper.exec("scan -o json").succeeds().json());

    let rules: BTreeSet<_> =
        embedded["directives"].as_array().unwrap().iter().flat_map(|it| it["rule"].as_str()).collect();
    assert_eq!(rules, ["dead-pod", "orphan-pod", "orphan-replicaset", "stalled-rollout", "surplus-history"].into());
    assert_eq!(linked, embedded);
    assert_eq!(served, embedded);
}

#[test]
fn the_sidecar_cleans_as_a_policy_server_directs_with_that_servers_settings() {
    let shop = shop("served", 1);
    let server = shop.cluster.policy_server(&eager()).unwrap();
    let revkeeper = shop.revkeeper().policy(Some(&server.url("validate_raw")));
    let sidecar = revkeeper.run("--enforce");

    let dead = shop.dead_pod("web");
    shop.await_gone(&dead);
    sidecar.stop();

    assert_eq!(done(&revkeeper), [deletion(&dead)]);
}
