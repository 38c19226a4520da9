//! Loops that make objects without end are stopped, or at least not hidden.

use revkeeper_e2e::{Mutator, Namespace, eventually, manifest, until};
use serde_json::json;

use crate::support::{assert_contains, eager, shop};

#[test]
fn a_replica_set_storm_stops_below_ten_and_ends_when_the_webhook_is_fixed() {
    let shop = Namespace::shared("replicaset-storm");
    let mutator = Mutator::start(&shop);

    shop.apply(&manifest::deployment("web", 1));
    let deployment = eventually("the Deployment to say why", || {
        shop.find("Deployment", "web").filter(|it| it.condition("Progressing")["reason"] == "ReplicaSetCreateError")
    });
    let message = deployment.condition("Progressing")["message"].as_str().unwrap();
    assert_contains(message, "revkeeper replicaset-storm");
    assert_contains(message, "in spec.containers[app].env");

    // The storm has raised the controller's backoff to as much as a minute or two. A sync that succeeds resets it.
    shop.edit(&deployment, &json!({"spec": {"paused": true}}));
    until("the pause to be seen", || shop.reread(&deployment).is_some_and(|it| it.is_observed()));
    let refusals =
        || shop.writes().iter().filter(|write| write.is("create", "replicasets") && write.code == 403).count();
    let before = refusals();
    shop.edit(&deployment, &json!({"spec": {"paused": false}}));
    until("the controller to be refused again and again", || refusals() >= before + 5);
    assert!((2..10).contains(&shop.count("ReplicaSet")), "{} ReplicaSets", shop.count("ReplicaSet"));

    mutator.fix();
    shop.await_complete("web");
    assert!(shop.pods()[0]["spec"]["containers"][0]["env"].is_null());
}

#[test]
fn a_pod_storm_is_reported_though_its_pods_are_cleaned_away() {
    let shop = shop("pod-storm", 1);
    let mut sidecar = shop.revkeeper().settings(&eager()).run("--enforce");

    // A pod that takes over a minute to die does not count, and on a busy machine the first may.
    until("the storm to be reported", || {
        shop.await_gone(&shop.dead_pod("web"));
        sidecar.metric("revkeeper_findings", &[("rule", "pod-storm")]) == Some(1.0)
    });

    assert_contains(&sidecar.process.await_line("pods die as fast as they are made"), "exited with code 137");
    assert!(shop.created("web") > 10);
}
