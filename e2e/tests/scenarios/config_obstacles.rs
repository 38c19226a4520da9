//! A change of config reaches the pods by another way where the usual one is closed, and waits for no turn for ever.

use revkeeper_e2e::{
    NODES, Namespace, Object, READY_AFTER_LABEL, Write,
    manifest::{self, merged},
    until,
};
use serde_json::json;

use crate::{
    restarting::{change_secrets, consumer, evictions, good_secrets, is_gated, left, start_on},
    tracking::{await_recorded, debounce, stamps},
};

/// As a scheduler does for pods that must not share a node, if there is only one.
fn schedule_apart(shop: &Namespace, app: &str) {
    if let [pod] = &*shop.pods_of(app)
        && is_gated(pod)
    {
        shop.place(pod, NODES[0]);
    }
}

#[test]
fn a_stamp_spares_kept_pods_and_partitions_and_follows_a_surge_that_finds_no_node() {
    let shop = Namespace::shared("obstacle-methods");
    let apps = ["kept", "db", "apart"];
    good_secrets(&shop, &apps);
    let partition = json!({"spec": {"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}}});
    let db = manifest::tracking(manifest::workload("StatefulSet", "db"), "rollout", &[("Secret", "db")]);
    let [kept, db] = shop.install([consumer("kept", 2, "rollout"), merged(db, partition)]);
    shop.kubectl(&format!("label {} revkeeper/keep=true", shop.pods_of("kept")[0]));
    let reloaded = json!({
        "metadata": {"labels": {"apart": "true"}, "annotations": {"secret.reloader.stakater.com/reload": "apart"}},
        "spec": {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}}},
    });
    let apart = shop.apply(&manifest::gated(merged(manifest::deployment("apart", 1), reloaded)));
    let first = start_on(&shop, "apart", NODES[0]);
    let (workloads, old) = ([kept, db, shop.await_settled(&apart)], shop.pods());
    let auto = json!({"config-change": {"strategy": "auto", "surgeTimeout": "3s"}});
    let settings = json!({
        "rules": {"config-change": {"waveAndReloader": true}},
        "overrides": [{"selector": {"apart": "true"}, "rules": auto}],
    });
    let revkeeper = shop.revkeeper().tracking().settings(&merged(debounce("0s"), settings));
    let mut sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    change_secrets(&shop, &apps, "new");
    until("a new pod of apart to serve", || {
        schedule_apart(&shop, "apart");
        shop.serving("apart:1").iter().any(|pod| pod.uid() != first.uid())
    });
    let db = shop.await_replaced(&workloads[1], &old);
    sidecar.process.await_line("which has the label revkeeper/keep");
    sidecar.process.await_line("no replacement was available within 3s");

    assert_eq!(workloads.each_ref().map(|workload| stamps(&revkeeper, workload)), [0, 0, 1], "stamps on {apps:?}");
    let taken = |app| evictions(&revkeeper, app).into_iter().filter(Write::succeeded).count();
    assert_eq!(apps.map(taken), [0, 3, 0], "evictions in {apps:?}");
    assert_eq!(apps.map(|app| left(&shop, &old, app)), [2, 0, 0], "old pods of {apps:?}");
    assert_eq!(db["spec"], workloads[1]["spec"]);
}

#[test]
fn a_secret_that_changes_all_the_time_does_not_keep_the_only_turn() {
    let shop = Namespace::shared("obstacle-turns");
    let (busy, quiet) = (["busy-evict", "busy-rollout"], ["quiet-evict", "quiet-rollout"]);
    good_secrets(&shop, &[busy, quiet].concat());
    // Each way of opting in has a line of its own, and a restart outlasts the time between two changes.
    let in_line = |name: &str, replicas| {
        let (_, how) = name.split_once('-').unwrap();
        let slow = json!({"template": {"metadata": {"labels": {READY_AFTER_LABEL: "2"}}}});
        merged(consumer(name, replicas, how), json!({"metadata": {"labels": {"line": how}}, "spec": slow}))
    };
    let workloads =
        shop.install([in_line(busy[0], 2), in_line(busy[1], 2), in_line(quiet[0], 1), in_line(quiet[1], 1)]);
    let line = |how| json!({"selector": {"line": how}, "rules": {"config-change": {"maxWorkloads": 1}}});
    let settings = merged(debounce("0s"), json!({"overrides": [line("evict"), line("rollout")]}));
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking().settings(&settings));
    let _sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));
    let churn = || change_secrets(&shop, &busy, &fastrand::u64(..).to_string());

    until("the busy workloads to have their turns", || {
        churn();
        busy.iter().all(|app| shop.created(app) > 2)
    });
    change_secrets(&shop, &quiet, "new");
    until("the quiet workloads to have theirs", || {
        churn();
        quiet.iter().all(|app| left(&shop, &old, app) == 0)
    });

    let settled: Vec<Object> = workloads[2..].iter().map(|workload| shop.await_replaced(workload, &old)).collect();
    assert_eq!(Vec::from_iter(settled.iter().map(|workload| shop.created(workload.name()))), [2, 2]);
}
