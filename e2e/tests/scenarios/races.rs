//! What changes between the plan and the write is left alone.

use revkeeper_e2e::{Cluster, Namespace, Object, Relay, manifest, until};
use serde_json::{Value, json};

use crate::support::{deletion, done, eager, shop};

/// Sweeps, making `change` after the policy has planned and before the sidecar hears of it. Nothing may be written.
/// The sidecar gives up on an answer after ten seconds, so `change` does not use kubectl.
#[track_caller]
fn sweep_overtaken_by(shop: &Namespace, change: impl FnOnce()) {
    let server = shop.cluster.policy_server(&eager()).unwrap();
    let revkeeper = shop.revkeeper();
    let start = |url: &str| {
        let revkeeper = revkeeper.policy(Some(url));
        (revkeeper.spawn("sweep --yes"), revkeeper)
    };
    let (_relay, (sweep, revkeeper)) = Relay::holding(&server, start, change);

    sweep.finish().succeeds().says("left alone");
    assert_eq!(done(&revkeeper), [""; 0]);
}

fn keep(shop: &Namespace, object: &Object) {
    shop.edit(object, &json!({"metadata": {"labels": {"revkeeper/keep": "true"}}}));
}

fn edit_web(shop: &Namespace, spec: &Value) {
    shop.edit(&shop.find("Deployment", "web").unwrap(), &json!({"spec": spec}));
}

fn roll_back(shop: &Namespace, to: &Object) {
    edit_web(shop, &json!({"template": {"spec": to["spec"]["template"]["spec"]}}));
}

/// The oldest of the failed revisions, which is one too many.
fn surplus_revision(shop: &Namespace) -> Object {
    edit_web(shop, &json!({"revisionHistoryLimit": 0}));
    let surplus = shop.failed_rollout("web", 1);
    shop.failed_rollout("web", 2);
    surplus
}

#[test]
fn a_dead_pod_that_is_labelled_keep() {
    let shop = shop("race-dead-pod", 1);
    let dead = shop.dead_pod("web");

    sweep_overtaken_by(&shop, || keep(&shop, &dead));

    assert!(shop.keeps(&dead));
}

#[test]
fn a_dead_pod_whose_owner_is_labelled_keep() {
    for (name, kind) in [("race-dead-set", "ReplicaSet"), ("race-dead-deployment", "Deployment")] {
        let shop = shop(name, 1);
        let (dead, owner) = (shop.dead_pod("web"), shop.list(kind).remove(0));

        sweep_overtaken_by(&shop, || keep(&shop, &owner));

        assert!(shop.keeps(&dead));
    }
}

#[test]
fn a_live_pod_that_is_labelled_keep() {
    let shop = shop("race-live-pod", 1);
    let orphan = shop.orphan_pod("web");

    sweep_overtaken_by(&shop, || keep(&shop, &orphan));

    assert!(shop.keeps(&orphan));
}

#[test]
fn a_new_pod_under_the_same_name() {
    let shop = shop("race-same-name", 1);
    let orphan = shop.orphan_pod("web");

    sweep_overtaken_by(&shop, || _ = shop.swap_pod(&orphan, &manifest::pod(orphan.name())));

    assert!(!shop.find("Pod", orphan.name()).unwrap().is_terminating());
}

#[test]
fn a_replica_set_that_is_rolled_back_to() {
    let shop = shop("race-rollback", 1);
    let surplus = surplus_revision(&shop);

    sweep_overtaken_by(&shop, || roll_back(&shop, &surplus));

    assert!(shop.keeps(&surplus));
}

#[test]
fn a_replica_set_whose_owner_changes() {
    let shop = shop("race-set-owner", 1);
    let surplus = surplus_revision(&shop);

    sweep_overtaken_by(&shop, || edit_web(&shop, &json!({"revisionHistoryLimit": 5})));

    assert!(shop.keeps(&surplus));
}

#[test]
fn a_live_pod_whose_deployment_goes_back_to_it() {
    let shop = shop("race-pod-owner", 1);
    let lingering = shop.lingering_pod("web", "web:2");

    sweep_overtaken_by(&shop, || roll_back(&shop, &shop.replica_set("web:1")));

    assert!(shop.keeps(&lingering));
}

#[test]
fn an_orphaned_replica_set_whose_successor_goes() {
    let shop = shop("race-successor", 1);
    let set = shop.replica_set("web:1");
    shop.kubectl("delete deployment/web --cascade=orphan");
    shop.deploy(&manifest::successor("web", 1));

    sweep_overtaken_by(&shop, || edit_web(&shop, &json!({"replicas": 0})));

    assert!(shop.keeps(&set));
}

#[test]
fn a_pod_that_changes_while_sweep_asks() {
    let shop = shop("race-prompt", 1);
    let (changed, unchanged) = (shop.dead_pod("web"), shop.dead_pod("web"));
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sweep = revkeeper.spawn("sweep");
    sweep.await_line("Go ahead? [y/N]");

    keep(&shop, &changed);
    // The answer was given for the plan that was shown, and this pod was not in it.
    let unseen = shop.dead_pod("web");
    sweep.type_in("y\n");

    sweep.finish().succeeds().says("left alone");
    until("the unchanged pod to go", || !shop.keeps(&unchanged));
    assert_eq!(done(&revkeeper), [deletion(&unchanged)]);
    assert!(shop.keeps(&changed) && shop.keeps(&unseen));
}

#[test]
fn a_pod_is_not_spare_once_another_has_died_though_no_status_says_so() {
    let cluster = Cluster::start();
    let [lingering, restarted, orphaned] = [("lingering", 1), ("restarted", 2), ("orphaned", 1)].map(|(name, pods)| {
        let shop = cluster.namespace(name);
        shop.deploy(&manifest::deployment("web", pods));
        shop
    });
    lingering.lingering_pod("web", "web:2");
    restarted.kubectl(&format!("label deployment/web revkeeper/restart-before={}", restarted.next_second()));
    orphaned.kubectl("delete deployment/web --cascade=orphan");
    orphaned.deploy(&manifest::successor("web", 1));
    // A restart takes the last pod by name first.
    let relied_on = [
        lingering.serving("web:2").remove(0),
        restarted.pods().remove(0),
        orphaned.pods().into_iter().find(|pod| pod.label("tier").is_some()).unwrap(),
    ];
    cluster.freeze_controllers();

    for (shop, pod) in [&lingering, &restarted, &orphaned].into_iter().zip(relied_on) {
        sweep_overtaken_by(shop, || _ = shop.kill(&pod, "OOMKilled", 137));
    }
}

#[test]
fn a_pod_is_not_spare_beside_one_that_was_relabelled_and_still_has_its_owner() {
    let cluster = Cluster::start();
    let [lingering, restarted] = [("lingering", 1), ("restarted", 2)].map(|(name, pods)| {
        let shop = cluster.namespace(name);
        shop.deploy(&manifest::deployment("web", pods));
        shop
    });
    lingering.lingering_pod("web", "web:2");
    restarted.kubectl(&format!("label deployment/web revkeeper/restart-before={}", restarted.next_second()));
    let relied_on = [lingering.serving("web:2").remove(0), restarted.pods().remove(0)];
    cluster.freeze_controllers();

    for (shop, pod) in [&lingering, &restarted].into_iter().zip(relied_on) {
        let revkeeper = shop.revkeeper().settings(&eager());
        assert!(revkeeper.scan().iter().any(|directive| directive["action"] == "evict"));
        shop.kubectl(&format!("label {pod} app=debug --overwrite"));
        revkeeper.exec("sweep --yes").succeeds();
        assert_eq!(done(&revkeeper), [""; 0]);
    }
}
