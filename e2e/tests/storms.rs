//! One enormous family is cleaned through every evaluator, and the others do not have to wait for it.
//! It is a program of its own, so that it has the machine to itself.

use std::{thread, time::Duration};

use revkeeper_e2e::{Cluster, Namespace, manifest::eager, stock::Family, tools, until, within};

const EVALUATORS: [&str; 3] = ["module", "linked", "served"];
/// Where Kubernetes' own pod collector would begin.
const DEAD_PODS: usize = 12_500;
const REPLICA_SETS: usize = 2_000;

/// Cleans the family that `storm` makes, once through each evaluator. `left` objects of `kind` are to stay.
fn weather(storm: impl Fn(Family) -> Family, kind: &str, left: u64) {
    let families = |namespace| [storm(Family::new(namespace, "storm")), Family::new(namespace, "calm")];
    let cluster = Cluster::bare(EVALUATORS.into_iter().flat_map(families).flat_map(Family::objects));
    let server = cluster.policy_server(&eager()).unwrap();
    let policies = [Some(tools::module().display().to_string()), None, Some(server.url("validate_raw"))];
    thread::scope(|scope| {
        for (name, policy) in EVALUATORS.into_iter().zip(&policies) {
            let namespace = cluster.namespace(name);
            scope.spawn(move || clean(&namespace, policy.as_deref(), kind, left));
        }
    });
}

fn clean(shop: &Namespace, policy: Option<&str>, kind: &str, left: u64) {
    let before = shop.count(kind);
    let sidecar = shop.revkeeper().policy(policy).settings(&eager()).run("--enforce --max-writes-per-second 0");
    until("the cleaning to begin", || shop.count(kind) < before);

    let bystander = shop.kill(&Family::new(&shop.name, "calm").pod(0), "Evicted", 137);
    shop.await_gone(&bystander);
    assert!(shop.count(kind) > before / 2, "the other family had to wait for most of the storm");

    within(Duration::from_secs(900), "the storm to be cleared", || (shop.count(kind) <= left).then_some(()));
    sidecar.stop();
    assert_eq!((shop.count(kind), shop.serving("calm:3").len()), (left, 1));
    assert_eq!(shop.pods().iter().filter(|pod| pod.is_serving()).count(), 3);
}

#[test]
fn twelve_and_a_half_thousand_dead_pods() {
    weather(|family| Family { dead: DEAD_PODS, ..family }, "Pod", 3);
}

#[test]
fn two_thousand_replica_sets() {
    weather(|family| Family { revisions: REPLICA_SETS, ..family }, "ReplicaSet", 6);
}
