//! What becomes of the pod that a surge has moved, if the surge does not end with its replacement.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e::{
    BAD_CONFIG, Cluster, NODES, Namespace, Object, Revkeeper, Write, eventually,
    manifest::{self, merged, never_ready},
    until,
};
use serde_json::json;

use crate::{
    restarting::{
        budget, cancel_restart, change_secrets, consumer, evictions, good_secrets, hold_for, left, request_restart,
        start_on,
    },
    support::{assert_contains, assert_none},
    tracking::{Sentinel, await_recorded, debounce},
};

#[test]
fn an_undone_surge_takes_its_replacement_and_no_other_pod() {
    let shop = Namespace::shared("moved-undone");
    good_secrets(&shop, &["lone"]);
    let [lone, _] =
        shop.install([never_ready(consumer("lone", 1, "evict")), budget("crowded", json!({"minAvailable": 4}))]);
    let slow = json!({
        "metadata": {"annotations": {"revkeeper/restart-strategy": "surge"}},
        "spec": {"minReadySeconds": 300},
    });
    let crowded = shop.apply(&manifest::gated(merged(manifest::deployment("crowded", 4), slow)));
    // Left to itself, a ReplicaSet removes a pod that shares its node before one that is younger.
    for _ in 0..4 {
        shop.set_ready(&start_on(&shop, "crowded", NODES[0]), true, Timestamp::now() - Duration::from_secs(3600));
    }
    shop.await_settled(&crowded);
    let (old, sentinel) = (shop.pods(), Sentinel::new(&shop));
    let settings = merged(debounce("0s"), json!({"rules": {"config-change": {"surgeTimeout": "3s"}}}));
    let revkeeper = shop.revkeeper().tracking().settings(&settings);
    let mut sidecar = revkeeper.run("--enforce");
    await_recorded(&shop, &lone);

    change_secrets(&shop, &["lone"], BAD_CONFIG);
    request_restart(&shop, &["crowded"]);
    start_on(&shop, "crowded", NODES[1]);
    sentinel.pass();
    cancel_restart(&shop, "crowded");
    until("a pod of crowded to go", || shop.pods_of("crowded").len() == 4);
    assert_eq!(left(&shop, &old, "crowded"), 4, "old pods of crowded");

    sidecar.process.await_line("no replacement was available within 3s");
    shop.await_settled(&lone);
    let spared = &shop.pods_of("lone")[0];
    shop.set_ready(spared, false, Timestamp::now());
    hold_for(&shop, 2);
    sentinel.pass();
    shop.set_ready(spared, true, Timestamp::now());
    sentinel.pass();

    assert_eq!(left(&shop, &old, "lone"), 1, "old pods of lone");
    assert_eq!(["lone", "crowded"].map(|app| shop.created(app)), [2, 5]);
    assert_none(&Vec::from_iter(revkeeper.writes().into_iter().filter(Write::is_eviction)));
}

#[test]
fn under_a_budget_a_moved_pod_ends_as_it_would_have_under_its_replica_set() {
    let shop = Namespace::shared("moved-budget");
    let apps = ["zero", "recreated", "switched", "relabelled"];
    shop.install(apps.map(|app| manifest::deployment(app, 1)));
    shop.install(apps.map(manifest::budget));
    let revkeeper = shop.revkeeper().restarting();
    let mut sidecar = revkeeper.run("--enforce");
    shop.crash_new_pods(true);
    request_restart(&shop, &apps);
    let [zero, recreated, switched, relabelled] = apps.map(|app| (shop.await_moved(app), shop.await_crash(app)).0);

    shop.merge("Deployment", "zero", &json!({"spec": {"replicas": 0}}));
    let template = json!({"metadata": {"annotations": {"release": "2"}}});
    let strategy = json!({"type": "Recreate", "rollingUpdate": null});
    shop.merge("Deployment", "switched", &json!({"spec": {"strategy": strategy}}));
    shop.merge("Deployment", "recreated", &json!({"spec": {"strategy": strategy, "template": template}}));
    let changed = Timestamp::now();
    shop.edit(&relabelled, &json!({"metadata": {"labels": {"app": "debug"}}}));
    shop.await_gone(&zero);
    shop.await_gone(&recreated);
    let pods = shop.pods_of("switched");
    let owners = Vec::from_iter(pods.iter().map(|pod| (pod.name(), pod.controller()["kind"].as_str())));
    assert_eq!(owners, [(switched.name(), Some("ReplicaSet"))], "under Recreate, two pods never run side by side");
    shop.crash_new_pods(false);
    until("the relabelled pod to be let go", || shop.reread(&relabelled).is_none_or(|pod| !pod.is_owned()));
    shop.await_complete("relabelled");

    assert_eq!(shop.reread(&relabelled).as_ref().map(Object::is_serving), Some(true), "the relabelled pod serves");
    assert_eq!(["recreated", "relabelled"].map(|app| evictions(&revkeeper, app).len()), [0, 0]);
    let writes = shop.writes();
    let deletion = |pod: &Object| writes.iter().find(|it| it.is("delete", "pods") && it.name == pod.name()).unwrap();
    // Waiting for the budget takes 15 seconds.
    let overlap = deletion(&recreated).received.duration_since(changed);
    assert!(overlap.as_secs() < 10, "the old revision ran on for {overlap:#}");

    let asked = evictions(&revkeeper, "zero");
    assert!(!asked.is_empty() && asked.iter().all(|eviction| eviction.code == 429), "{asked:#?}");
    assert_contains(&deletion(&zero).user, "replicaset-controller");
    sidecar.process.eventually("the log to say that the budget was passed over", |sidecar| {
        let says_so = |line: &str| line.contains(zero.name()) && line.contains("without asking a disruption budget");
        sidecar.stderr().lines().any(says_so).then_some(())
    });
}

#[test]
fn where_owners_are_guarded_a_surge_names_the_permission_that_it_lacks_and_works_with_it() {
    let shop = Cluster::guarding_owners().namespace("guarded");
    let [web] = shop.install([manifest::deployment("web", 1)]);
    let (old, availability) = (shop.pods(), shop.availability());
    let settings = json!({"rules": {"dead-pod": {"mode": "report"}, "restart": {"settle": "0s"}}});
    let revkeeper = shop.revkeeper_without_rights().restarting().settings(&settings);
    let mut rights = Revkeeper::permissions();
    rights[0]["verbs"].as_array_mut().unwrap().retain(|verb| verb != "delete");
    revkeeper.grant(&rights);
    let doctor = || revkeeper.exec("doctor --enforce --lease-namespace guarded").stdout;
    let mut sidecar = revkeeper.run("--enforce");

    request_restart(&shop, &["web"]);
    let refused = eventually("a move", || revkeeper.writes().into_iter().find(|write| write.is("patch", "pods")));
    assert_eq!(refused.code, 403, "{refused:#?}");
    let advice = doctor();
    assert!(advice.contains("may not delete pods") && advice.contains("OwnerReferencesPermission"), "{advice}");
    assert_contains(&sidecar.process.await_line("moving its pod was refused"), "cannot surge");
    assert_eq!((left(&shop, &old, "web"), shop.created("web")), (1, 1));

    // This sidecar would try again only after a minute.
    sidecar.stop();
    revkeeper.grant(&json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]}]));
    assert!(!doctor().contains("may not delete pods"));
    shop.crash_new_pods(true);
    let _sidecar = revkeeper.run("--enforce");
    let replacement = shop.await_crash("web");
    cancel_restart(&shop, "web");
    shop.await_gone(&replacement);
    assert_eq!(shop.reread(&old[0]).unwrap().controller()["uid"], old[0].controller()["uid"]);

    shop.crash_new_pods(false);
    request_restart(&shop, &["web"]);
    shop.await_replaced(&web, &old);
    assert_eq!((shop.created("web"), availability.lowest("web")), (3, 1));
}

#[test]
fn a_pod_that_a_killed_command_left_moved_keeps_status_and_wait_from_passing() {
    let shop = Namespace::shared("moved-killed");
    let apps = ["untouched", "rolled", "zero"];
    shop.install(apps.map(|app| manifest::probed(manifest::deployment(app, 1))));
    let revkeeper = shop.revkeeper().restarting().viewing().policy(None).settings(&debounce("0s"));
    shop.crash_new_pods(true);
    let restart = revkeeper.spawn("restart --all");
    let moved = apps.map(|app| (shop.await_moved(app), shop.await_crash(app)).0);

    restart.signal("KILL");
    assert_eq!(restart.finish().code, None);
    shop.crash_new_pods(false);
    // Without its request, only the moved pod shows that something is left to do.
    cancel_restart(&shop, "rolled");
    cancel_restart(&shop, "zero");
    shop.set_image("rolled", "rolled:2");
    shop.kubectl("scale deployment/zero --replicas=0");
    until("Kubernetes to take every Deployment for complete", || {
        let is_complete = |it: &Object| {
            let counts = ["replicas", "updatedReplicas", "availableReplicas"];
            it.is_observed() && counts.iter().all(|field| it["spec"]["replicas"] == it.count(field))
        };
        shop.list("Deployment").iter().all(is_complete) && shop.pods().len() == 5
    });

    let wait = |target: &str, timeout| revkeeper.spawn(&format!("wait {target} --stable-for 0s --timeout {timeout}"));
    let waits = apps.map(|app| wait(&format!("deploy/{app}"), "3s"));
    assert_eq!(waits.map(|wait| wait.finish().code), [Some(3); 3], "wait for {apps:?}");
    for (app, pod) in apps.iter().zip(&moved) {
        // A replacement's recent crash is named first.
        until("the status to name the moved pod", || {
            let status = revkeeper.exec(&format!("status deploy/{app} -o json")).json();
            let status = &status["workloads"][0];
            assert_eq!(status["state"], "progressing", "{status}");
            status["obstacle"]["cause"].as_str().is_some_and(|cause| cause.contains(pod.name()))
        });
    }

    until("a sweep to end the surges, once the new pods are proven", || {
        revkeeper.exec("sweep --yes").succeeds();
        moved.iter().all(|pod| !shop.keeps(pod))
    });
    wait("deploy/untouched deploy/rolled deploy/zero", "60s").finish().succeeds();
}
