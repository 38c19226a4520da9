//! StatefulSets and DaemonSets have revisions as Deployments do, and only what bears on a decision undoes it.

use std::{thread, time::Duration};

use revkeeper_e2e::{Cluster, Namespace, Object, manifest, stock::Family, until};
use serde_json::{Value, json};

use crate::support::{eager, three_kinds};

/// The standing of each of the workload's pods, sorted, from `tree`.
fn standings(tree: &Value, workload: &Object) -> Vec<String> {
    let pods = tree["objects"].as_array().unwrap().iter().filter(|entry| entry["parent"] == workload.uid());
    let mut standings: Vec<String> = pods.map(|pod| pod["standing"].as_str().unwrap().into()).collect();
    standings.sort();
    standings
}

#[test]
fn pods_keep_their_standing_through_a_change_and_a_rollback_under_on_delete() {
    let shop = Namespace::shared("revisions");
    let [_, db, agent] = three_kinds(2, "");
    let on_delete = json!({"spec": {"updateStrategy": {"type": "OnDelete"}}});
    let workloads = shop.install([db, agent].map(|workload| manifest::merged(workload, on_delete.clone())));
    let revkeeper = shop.revkeeper().restarting().policy(None);
    let await_standings = |expected: [&str; 2]| {
        until(&format!("the pods to be {expected:?}"), || {
            let tree = revkeeper.exec("tree -o json").succeeds().json();
            workloads.iter().all(|workload| standings(&tree, workload) == expected)
        });
    };
    let set_images = |tag: u8| {
        for workload in &workloads {
            shop.kubectl(&format!("set image {workload} app={}:{tag}", workload.name()));
        }
    };
    await_standings(["current", "current"]);
    revkeeper.exec("scan").succeeds().says("0 Deployments, 1 StatefulSet, 1 DaemonSet, 0 ReplicaSets and 4 Pods");

    set_images(2);
    await_standings(["outgoing", "outgoing"]);
    set_images(1);
    await_standings(["current", "current"]);

    set_images(3);
    await_standings(["outgoing", "outgoing"]);
    for workload in &workloads {
        shop.kubectl(&format!("delete {} --wait=false", shop.pods_of(workload.name())[0]));
    }
    await_standings(["current", "outgoing"]);
    let old = shop.pods_of("db").remove(1);
    let hash = old.label("controller-revision-hash").unwrap().trim_start_matches("db-");
    revkeeper.exec(&format!("explain {old}")).succeeds().says("StatefulSet db has moved on to").says(hash);
}

#[test]
fn a_deployment_whose_labels_keep_changing_is_restarted_while_dead_pods_are_queued() {
    let dying = |number| Family { serving: 0, dead: 20, ..Family::new("shop", &format!("dying{number}")) };
    let cluster = Cluster::holding((0..60).flat_map(|number| dying(number).objects()));
    let shop = cluster.namespace("shop");
    let [web] = shop.install([manifest::deployment("web", 2)]);
    let old = shop.pods_of("web");
    let cutoff = shop.next_second().to_string();
    shop.edit(&web, &json!({"metadata": {"labels": {"revkeeper/restart-before": cutoff}}}));
    let revkeeper = shop.revkeeper().settings(&eager());

    let sidecar = revkeeper.run("--enforce");
    let mut beats = 0;
    until("both pods to be evicted", || {
        beats += 1;
        shop.edit(&web, &json!({"metadata": {"labels": {"heartbeat": beats.to_string()}}}));
        // This sets how often the label changes, and waits for nothing.
        thread::sleep(Duration::from_millis(200));
        old.iter().all(|pod| !shop.keeps(pod))
    });
    sidecar.stop();

    let deleted = revkeeper.writes().into_iter().filter(|write| write.is("delete", "pods")).count();
    assert!((1..1_200).contains(&deleted), "the restart should not have had to wait for all {deleted} dead pods");
}
