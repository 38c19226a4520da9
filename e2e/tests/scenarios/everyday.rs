//! What Kubernetes does every day goes through unhindered, though the webhook checks every request and fails closed.

use revkeeper_e2e::{
    Namespace, READY_AFTER_LABEL, Write, eventually,
    manifest::{self, merged},
    names, until,
};
use serde_json::json;

use crate::support::{assert_none, shop};

fn refusals(shop: &Namespace) -> Vec<Write> {
    // A policy that failed would also let everything through, but with this warning.
    let log = shop.cluster.controller_log();
    assert_eq!(log.lines().find(|line| line.contains("revkeeper accepted this unchecked")), None);

    let writes = shop.writes();
    assert!(writes.iter().any(|write| write.is("create", "pods") && write.succeeded()), "the audit log is empty");
    writes.into_iter().filter(|write| write.message.contains("webhook")).collect()
}

/// While an owner is being deleted, a controller that has not heard yet may make it a child, which is rightly refused.
fn assert_only_late_children_refused(shop: &Namespace) {
    let is_late_child = |write: &Write| {
        write.verb == "create" && write.user.ends_with("-controller") && write.message.contains("revkeeper wrong-owner")
    };
    assert_none(&refusals(shop).into_iter().filter(|write| !is_late_child(write)).collect::<Vec<_>>());
}

fn roll_forth_and_back(shop: &Namespace) {
    shop.roll_out("web", "web:2");
    shop.roll_out("web", "web:3");
    for (command, image) in [("undo", "web:2"), ("undo --to-revision=1", "web:1"), ("restart", "web:1")] {
        shop.kubectl(&format!("rollout {command} deployment/web"));
        shop.await_complete("web");
        assert_eq!(shop.serving(image).len(), 3, "after rollout {command}");
    }
    assert_none(&refusals(shop));
}

#[test]
fn rolling_updates_and_rollbacks() {
    roll_forth_and_back(&shop("rolling", 3));
}

#[test]
fn recreate_updates_and_rollbacks() {
    let shop = Namespace::shared("recreate");
    shop.deploy(&merged(manifest::deployment("web", 3), json!({"spec": {"strategy": {"type": "Recreate"}}})));
    roll_forth_and_back(&shop);
}

#[test]
fn a_rollback_while_new_pods_are_still_starting() {
    let shop = shop("slow-start", 3);
    let slow = json!({"metadata": {"labels": {READY_AFTER_LABEL: "600"}}});
    shop.patch(
        "deployment/web",
        &json!({"spec": {"template": slow, "strategy": {"rollingUpdate": {"maxUnavailable": 2}}}}),
    );
    until("two old pods to make way", || shop.serving("web:1").len() == 1);

    shop.kubectl("rollout undo deployment/web");

    shop.await_complete("web");
    assert_none(&refusals(&shop));
}

#[test]
fn scaling_in_mid_rollout_makes_pods_of_the_old_revision() {
    let shop = shop("mid-rollout", 3);
    shop.failed_rollout("web", 1);

    shop.kubectl("scale deployment/web --replicas=8");

    until("more old pods to serve", || shop.serving("web:1").len() > 3);
    shop.roll_out("web", "web:2");
    assert_none(&refusals(&shop));
}

#[test]
fn scaling_to_zero_and_back_and_while_paused() {
    let shop = shop("scaling", 1);
    shop.roll_out("web", "web:2");
    for replicas in [0, 2] {
        shop.kubectl(&format!("scale deployment/web --replicas={replicas}"));
        shop.await_complete("web");
    }
    shop.kubectl("rollout pause deployment/web");
    shop.set_image("web", "web:3");

    shop.kubectl("scale deployment/web --replicas=4");

    until("the paused revision to grow", || shop.serving("web:2").len() == 4);
    assert_none(&refusals(&shop));
}

#[test]
fn a_stalled_rollout_replaces_the_old_pods_it_loses() {
    let shop = shop("stalled-loses", 3);
    shop.failed_rollout("web", 1);
    shop.miss_deadline("web");
    let lost = shop.serving("web:1");

    shop.kill(&lost[0], "Evicted", 137);
    shop.kubectl(&format!("delete {} {}", lost[1], lost[2]));

    let replaced = eventually("three old pods to serve", || Some(shop.serving("web:1")).filter(|pods| pods.len() == 3));
    assert!(names(&replaced).iter().all(|name| !names(&lost).contains(name)));
    assert_none(&refusals(&shop));
}

#[test]
fn background_and_foreground_cascades_remove_everything() {
    for cascade in ["background", "foreground"] {
        let shop = shop(&format!("cascade-{cascade}"), 2);
        shop.roll_out("web", "web:2");

        shop.kubectl(&format!("delete deployment/web --cascade={cascade}"));

        until("all to go", || ["Deployment", "ReplicaSet", "Pod"].iter().all(|kind| shop.list(kind).is_empty()));
        assert_only_late_children_refused(&shop);
    }
}

#[test]
fn an_orphaning_cascade_leaves_a_working_replica_set_to_adopt() {
    let shop = shop("cascade-orphan", 2);
    let set = shop.replica_set("web:1");

    shop.kubectl("delete deployment/web --cascade=orphan");
    shop.kubectl(&format!("scale {set} --replicas=3"));
    until("the orphan to grow", || shop.serving("web:1").len() == 3);
    let deployment = shop.deploy(&manifest::deployment("web", 2));

    assert_eq!(shop.reread(&set).unwrap()["metadata"]["ownerReferences"][0]["uid"], deployment.uid());
    assert_only_late_children_refused(&shop);
}

#[test]
fn a_namespace_can_be_deleted() {
    let shop = shop("doomed", 2);
    shop.roll_out("web", "web:2");

    shop.kubectl("delete namespace doomed");

    assert!(shop.pods().is_empty());
    assert_only_late_children_refused(&shop);
}
