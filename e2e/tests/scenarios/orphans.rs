//! The cleanup rules for what has lost its owner.

use revkeeper_e2e::{Controller, HANG_LABEL, Namespace, Object, Revkeeper, Write, eventually, manifest, names, until};

use crate::support::{
    assert_contains, assert_none, delete_options, deletion, done, eager, eviction, planned, shop, sorted,
};

/// Deletes the Deployment from over its ReplicaSet, which goes on serving behind the Service.
fn orphan(shop: &Namespace) -> Object {
    shop.apply(&manifest::service("web"));
    shop.kubectl("delete deployment/web --cascade=orphan");
    shop.replica_set("web:1")
}

fn pods_made(shop: &Namespace) -> usize {
    shop.writes().iter().filter(|write| write.is("create", "pods")).count()
}

#[test]
fn a_dead_orphan_pod_leaves_by_the_eviction_that_was_planned() {
    let shop = shop("dead-orphan", 1);
    let dead = shop.kill(&shop.orphan_pod("web"), "Evicted", 137);
    let revkeeper = shop.revkeeper().settings(&eager());

    planned(&revkeeper.scan(), "orphan-pod", "evict", &dead);
    revkeeper.exec("sweep --yes").succeeds();

    assert_eq!(done(&revkeeper), [eviction(&dead)]);
}

#[test]
fn an_orphaned_replica_set_stays_while_it_has_no_successor() {
    let shop = shop("orphan-alone", 2);
    let set = orphan(&shop);
    let revkeeper = shop.revkeeper().settings(&eager());

    let reason = planned(&revkeeper.scan(), "orphan-replicaset", "report", &set);
    revkeeper.exec("sweep --yes").succeeds();

    assert_contains(&reason, "Service web still sends traffic");
    assert_contains(&reason, "there is no Deployment web");
    assert_none(&revkeeper.writes());
}

#[test]
fn an_orphaned_replica_set_is_drained_one_pod_at_a_time_across_restarts() {
    let shop = shop("orphan-drain", 3);
    shop.kubectl(&format!("label pods --all {HANG_LABEL}=true"));
    let old = shop.pods();
    let set = orphan(&shop);
    shop.deploy(&manifest::successor("web", 3));
    let made = pods_made(&shop);
    let revkeeper = shop.revkeeper().settings(&eager());

    for turn in 1..=old.len() {
        let sidecar = revkeeper.run("--enforce");
        let leaving = eventually("a pod to leave", || shop.pods().into_iter().find(Object::is_terminating));
        // Time for a second eviction that must not come: as long as another process takes to see the same.
        let waiting = revkeeper.scan();
        sidecar.stop();

        assert!(waiting.iter().all(|directive| directive["action"] == "report"), "{waiting:#?}");
        assert_eq!(done(&revkeeper).iter().filter(|write| write.contains("eviction")).count(), turn);
        shop.kubectl(&format!("label {leaving} {HANG_LABEL}-"));
        shop.await_gone(&leaving);
    }

    let writes = done(&revkeeper);
    let annotations: Vec<String> = names(&old).iter().map(|name| format!("patch pods {name}")).collect();
    assert_eq!(sorted(writes[..3].to_vec()), annotations);
    assert_eq!(writes[3], deletion(&set));
    assert_eq!(writes[4..], old.iter().map(eviction).collect::<Vec<_>>());
    assert_eq!(delete_options(&revkeeper, &set)["propagationPolicy"], "Orphan");
    for Write { body, .. } in revkeeper.writes().iter().filter(|write| write.is("patch", "pods")) {
        let patch = body.to_string();
        assert!(!patch.contains("finalizers") && !patch.contains("ownerReferences"), "{patch}");
    }
    assert_eq!(pods_made(&shop), made, "a new pod of the old revision was made");
    assert_eq!(shop.serving("web:1").len(), 3);
}

#[test]
fn one_sweep_sees_a_drain_through() {
    let shop = shop("orphan-sweep", 2);
    let old = shop.pods();
    let set = orphan(&shop);
    shop.deploy(&manifest::successor("web", 2));
    let made = pods_made(&shop);

    shop.revkeeper().settings(&eager()).exec("sweep --yes").succeeds();

    assert!(old.iter().chain([&set]).all(|object| !shop.keeps(object)));
    assert_eq!(pods_made(&shop), made, "a new pod of the old revision was made");
    assert_eq!(shop.serving("web:1").len(), 2);
}

#[test]
fn a_sweep_that_cannot_remove_the_first_pod_says_so_for_all_and_the_next_carries_on() {
    let shop = shop("orphan-denied", 2);
    let old = shop.pods();
    orphan(&shop);
    shop.deploy(&manifest::successor("web", 2));
    let revkeeper = shop.revkeeper_without_rights().settings(&eager());
    let permissions = Revkeeper::permissions();
    revkeeper.grant(
        &permissions.as_array().unwrap().iter().filter(|it| it["resources"][0] != "pods/eviction").cloned().collect(),
    );

    let failed = revkeeper.exec("sweep --yes --timeout 1h").exits(1);
    failed.says("not allowed to create pods/eviction").says("the pod before it could not be removed");
    assert!(old.iter().all(|pod| shop.keeps(pod)));

    shop.revkeeper().settings(&eager()).exec("sweep --yes").succeeds();
    assert!(old.iter().all(|pod| !shop.keeps(pod)));
}

#[test]
fn a_pod_relabelled_for_debugging_is_reported_and_evicted_only_when_enforced() {
    let shop = shop("orphan-pod", 1);
    let (debugged, kept) = (shop.orphan_pod("web"), shop.orphan_pod("web"));
    shop.kubectl(&format!("label {kept} revkeeper/keep=true"));
    let revkeeper = shop.revkeeper();

    planned(&revkeeper.scan(), "orphan-pod", "report", &debugged);
    revkeeper.exec("sweep --yes --no-wait").succeeds();
    assert_none(&revkeeper.writes());

    let revkeeper = revkeeper.settings(&eager());
    revkeeper.exec("sweep --yes").succeeds();
    assert_eq!(done(&revkeeper), [eviction(&debugged)]);
}

#[test]
fn what_the_garbage_collector_left_goes_replica_set_first() {
    let shop = shop("dangling-owner", 2);
    let (set, pods) = (shop.replica_set("web:1"), shop.pods());
    pods.iter().chain([&set]).for_each(|object| shop.stall(Controller::GarbageCollector, object));
    shop.kubectl("delete deployment/web");
    let revkeeper = shop.revkeeper();
    assert_contains(&planned(&revkeeper.scan(), "dangling-owner", "report", &set), "does not exist");

    let revkeeper = revkeeper.settings(&eager());
    let sidecar = revkeeper.run("--enforce");
    until("the pods to go", || shop.pods().is_empty());
    sidecar.stop();

    let writes = done(&revkeeper);
    assert_eq!(writes[0], deletion(&set));
    assert_eq!(sorted(writes[1..].to_vec()), pods.iter().map(eviction).collect::<Vec<_>>());
    assert_eq!(delete_options(&revkeeper, &set)["propagationPolicy"], "Background");
}

#[test]
fn a_sweep_says_what_a_drain_waits_for_and_what_it_has_done_when_it_is_interrupted() {
    let shop = shop("orphan-interrupted", 2);
    shop.kubectl(&format!("label pods --all {HANG_LABEL}=true"));
    orphan(&shop);
    shop.deploy(&manifest::successor("web", 2));
    let revkeeper = shop.revkeeper().settings(&eager());

    let mut sweep = revkeeper.spawn("sweep --yes -o json");
    sweep.eventually("it to wait for the first pod", |it| it.stderr().contains("Waiting, until").then_some(()));

    let results = sweep.terminate().fails(1, "Interrupted").json()["results"].take();
    let outcomes = Vec::from_iter(results.as_array().unwrap().iter().map(|result| &result["outcome"]));
    assert_eq!(outcomes, ["done", "done", "withheld"]);
}
