//! Config changes that meet other writers of the pod template: rollouts, undo, and controllers that revert it.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use revkeeper_e2e::{Namespace, Object, READY_AFTER_LABEL, Write, manifest, until};
use serde_json::{Value, json};

use crate::{
    support::{assert_at_rest, assert_contains, planned},
    tracking::{await_recorded, change, debounce, holding, recording, stamps},
};

/// The Deployments `evict` and `rollout`, opted in as they are named, with two pods each and the Secret `db`.
fn one_of_each(shop: &Namespace, pod_labels: &Value) -> [Object; 2] {
    shop.apply(&holding("Secret", "db", "1"));
    let labelled = json!({"spec": {"template": {"metadata": {"labels": pod_labels}}}});
    let deployment = |name| manifest::merged(manifest::deployment(name, 2), labelled.clone());
    shop.install(["evict", "rollout"].map(|how| manifest::tracking(deployment(how), how, &[("Secret", "db")])))
}

#[test]
fn a_rollout_that_has_the_new_config_is_not_followed_by_another() {
    let shop = Namespace::shared("config-own-rollout");
    let workloads = one_of_each(&shop, &json!({}));
    let old = shop.pods();
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("3s"));
    let sidecar = revkeeper.run("--enforce");
    await_recorded(&shop, &workloads[0]);
    shop.next_second();

    recording(&shop, &workloads[0], || {
        recording(&shop, &workloads[1], || {
            change(&shop, "Secret", "db", "2");
            let release = json!({"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}});
            workloads.iter().for_each(|workload| _ = shop.merge("Deployment", workload.name(), &release));
        });
    });
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));
    assert_at_rest(&revkeeper);
    sidecar.stop();

    assert_eq!(workloads.each_ref().map(|it| (shop.created(it.name()), stamps(&revkeeper, it))), [(4, 0); 2]);
    assert!(!revkeeper.writes().iter().any(Write::is_eviction));
}

#[test]
fn undo_neither_loses_a_restart_nor_adds_one() {
    let shop = Namespace::shared("config-undo");
    let web = manifest::tracking(manifest::deployment("web", 2), "rollout", &[("Secret", "db")]);
    let [_, web] = shop.install([holding("Secret", "db", "1"), web]);
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let mut sidecar = revkeeper.run("--enforce");
    await_recorded(&shop, &web);

    // After the stamp has rolled out, the undo's own pods have the new Secret.
    let first = shop.pods();
    change(&shop, "Secret", "db", "2");
    shop.await_replaced(&web, &first);
    let stamped = shop.pods();
    shop.kubectl("rollout undo deployment/web");
    shop.await_replaced(&web, &stamped);
    assert_at_rest(&revkeeper);
    assert_eq!((shop.created("web"), stamps(&revkeeper, &web)), (6, 1));

    // Where it has failed, the undo keeps the pods with the old one, until it is corrected.
    let undone = shop.pods();
    shop.crash_new_pods(true);
    change(&shop, "Secret", "db", "3");
    let failed = shop.await_crash("web");
    sidecar.process.await_line("Secret db changed, and replacement");
    shop.kubectl("rollout undo deployment/web");
    shop.await_gone(&failed);
    shop.crash_new_pods(false);
    assert_contains(&planned(&revkeeper.scan(), "config-change", "report", &web), "a new pod has failed");
    change(&shop, "Secret", "db", "4");
    shop.await_replaced(&web, &undone);
    assert_at_rest(&revkeeper);
    sidecar.stop();
    assert_eq!((shop.created("web"), stamps(&revkeeper, &web)), (9, 3), "one pod that failed, then each old pod once");
}

#[test]
fn the_new_secret_arrives_although_a_controller_keeps_reverting_the_template() {
    let shop = Namespace::shared("config-reverted");
    // Slow pods, so that the stamp is reverted before its rollout has replaced anything.
    let workloads = one_of_each(&shop, &json!({READY_AFTER_LABEL: "4"}));
    let old = shop.pods();
    let all_at_once = manifest::merged(debounce("0s"), json!({"rules": {"config-change": {"canary": false}}}));
    let revkeeper = shop.revkeeper().tracking().settings(&all_at_once);
    let sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    let done = AtomicBool::new(false);
    let revert = || {
        let stray = |it: &Object| !it["spec"]["template"]["metadata"]["annotations"].is_null();
        let patch = json!({"spec": {"template": {"metadata": {"annotations": null}}}});
        let strays: Vec<Object> = shop.list("Deployment").into_iter().filter(stray).collect();
        strays.iter().for_each(|it| _ = shop.merge("Deployment", it.name(), &patch));
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            until("the scenario to end", || {
                revert();
                done.load(Ordering::Relaxed)
            });
        });
        change(&shop, "Secret", "db", "2");
        workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));
        done.store(true, Ordering::Relaxed);
    });
    assert_at_rest(&revkeeper);
    sidecar.stop();

    assert_eq!(workloads.each_ref().map(|workload| stamps(&revkeeper, workload)), [0, 1]);
    assert_eq!(shop.created("evict"), 4);
    assert!(workloads.iter().all(|workload| shop.reread(workload).unwrap()["spec"] == workload["spec"]));
}
