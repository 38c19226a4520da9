//! One enormous family is cleaned through every evaluator, and the others do not have to wait for it.
//! It is a program of its own, so that it has the machine to itself.

use std::time::Duration;

use revkeeper_e2e::{Cluster, manifest::eager, stock::Family, tools, within};

/// Where Kubernetes' own pod collector would begin.
const DEAD_PODS: usize = 12_500;
const REPLICA_SETS: usize = 2_000;
const PATIENCE: Duration = Duration::from_secs(900);

/// The evaluators take turns, because the deletes are what takes the API server minutes. The family starts a fifth
/// over `size` and the first two clear a twentieth of that each, so the last still has `size` to clear.
/// `left` objects of `kind` are to stay.
fn weather(storm: impl Fn(Family, usize) -> Family, size: usize, kind: &str, left: u64) {
    let calm = Family { serving: 4, ..Family::new("shop", "calm") };
    let families = [storm(Family::new("shop", "storm"), size + size / 5), calm.clone()];
    let cluster = Cluster::bare(families.into_iter().flat_map(Family::objects));
    let (shop, server) = (cluster.namespace("shop"), cluster.policy_server(&eager()).unwrap());
    let mut revkeeper = shop.revkeeper().settings(&eager());
    let policies = [None, Some(server.url("validate_raw")), Some(tools::module().display().to_string())];

    for (turn, policy) in policies.iter().enumerate() {
        revkeeper = revkeeper.policy(policy.as_deref());
        let before = shop.count(kind);
        let await_at_most = |most| within(PATIENCE, "the cleaning", || (shop.count(kind) <= most).then_some(()));
        let sidecar = revkeeper.run("--enforce --max-writes-per-second 0");
        await_at_most(before - 1);

        shop.await_gone(&shop.kill(&calm.pod(turn), "Evicted", 137));
        assert!(shop.count(kind) > before / 2, "the other family had to wait for most of the storm");

        await_at_most(if turn + 1 == policies.len() { left } else { before - size as u64 / 20 });
        sidecar.stop();
    }
    assert_eq!((shop.count(kind), shop.serving("calm:3").len()), (left, 1));
    assert_eq!(shop.pods().iter().filter(|pod| pod.is_serving()).count(), 3);
}

#[test]
fn twelve_and_a_half_thousand_dead_pods() {
    weather(|family, dead| Family { dead, ..family }, DEAD_PODS, "Pod", 3);
}

#[test]
fn two_thousand_replica_sets() {
    weather(|family, revisions| Family { revisions, ..family }, REPLICA_SETS, "ReplicaSet", 6);
}
