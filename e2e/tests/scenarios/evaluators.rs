//! The module in wasmtime, a policy server and the linked-in policy are interchangeable.

use std::collections::BTreeSet;

use revkeeper_e2e::{
    HANG_LABEL,
    manifest::{self, merged},
};
use serde_json::json;

use crate::support::{assert_contains, deletion, done, eager, shop};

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
    .map(|revkeeper| revkeeper.exec("scan -o json --now 2100-01-01T00:00:00Z").succeeds().json());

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

/// Pods come from a cluster as protobuf, and from a dump or a watch as JSON.
#[test]
fn a_cluster_and_its_dump_give_the_same_plan() {
    let shop = shop("encodings", 4);
    let at = |second: u8| format!("2099-01-01T00:00:{second:02}Z");
    let ended = |second, code| json!({"terminated": {"exitCode": code, "reason": "Error", "finishedAt": at(second)}});
    let container = |states| json!([merged(json!({"name": "app", "image": "", "imageID": ""}), states)]);
    let disrupted = json!({"type": "DisruptionTarget", "status": "True", "reason": "Preempted", "message": "für é", "lastTransitionTime": at(4)});
    let deaths = [
        json!({"reason": "Evicted", "message": "low on memory", "startTime": at(1)}),
        json!({"containerStatuses": container(json!({"state": ended(2, -1), "lastState": ended(3, 1)}))}),
        json!({"conditions": [disrupted], "containerStatuses": container(json!({"state": {"running": {"startedAt": at(5)}}}))}),
        json!({"startTime": at(7)}),
    ];
    for (number, (pod, status)) in shop.pods().iter().zip(deaths).enumerate() {
        let patch = json!({"status": merged(status, json!({"phase": "Failed"}))});
        shop.api().call(http::Method::PATCH, &format!("{}/status", pod.path()), Some(&patch)).json();
        // The managed fields show that these times come from a clock that is ahead. Only the last pod keeps them.
        if number < 3 {
            shop.edit(pod, &json!({"metadata": {"managedFields": [{}]}}));
        }
    }
    shop.await_complete("web");
    shop.edit(&shop.dead_pod("web"), &json!({"metadata": {"labels": {"revkeeper/keep": "true"}}}));
    let drained = json!({"labels": {"pod-template-hash": "1"}, "annotations": {"revkeeper/draining": "old-1/9"}});
    shop.edit(&shop.orphan_pod("web"), &json!({"metadata": drained}));
    let stuck = shop.orphan_pod("web");
    shop.edit(&stuck, &json!({"metadata": {"labels": {HANG_LABEL: ""}, "finalizers": ["e2e/hold"]}}));
    shop.kubectl(&format!("delete {stuck} --wait=false"));
    shop.deploy(&manifest::deployment("api", 1));
    shop.failed_rollout("api", 1);
    shop.miss_deadline("api");
    let dump = shop
        .file("dump.json", &shop.kubectl("get deployments,replicasets,pods,services -o json --show-managed-fields"));

    let revkeeper = shop.revkeeper().settings(&eager()).policy(None);
    let [listed, saved] = [String::new(), format!("-f {} --complete", dump.display())]
        .map(|source| revkeeper.exec(&format!("scan -o json --now 2100-01-01T00:00:00Z {source}")).succeeds().json());

    assert_eq!(listed, saved);
    assert!(!listed.to_string().contains("2099-01-01T00:00:07Z"), "{listed}");
    for part in
        ["00:00:01Z", "00:00:03Z", "00:00:05Z", "code -1", "für é", "low on", "old-1", "e2e/hold", "PullBackOff"]
    {
        assert_contains(&listed.to_string(), part);
    }
}
