//! Surges that are cut short, by the end of the process or by what happens to the workload.

use revkeeper_e2e::{
    Namespace, Object, Proxy, Write, eventually,
    manifest::{self, merged},
    until,
};
use serde_json::json;

use crate::support::{assert_contains, assert_none};

/// Waits until the Deployment has exactly the pods that it wants, each with a ReplicaSet as its only owner.
#[track_caller]
fn await_whole(shop: &Namespace, deployment: &Object) -> Vec<Object> {
    eventually(&format!("every pod of {deployment} to be under a ReplicaSet"), || {
        shop.await_settled(deployment);
        let is_home =
            |pod: &Object| pod.controller()["kind"] == "ReplicaSet" && pod["metadata"]["ownerReferences"][1].is_null();
        Some(shop.pods_of(deployment.name())).filter(|pods| pods.iter().all(is_home))
    })
}

#[test]
fn whichever_step_the_process_is_killed_at_another_finishes() {
    let shop = Namespace::shared("surge-killed");
    let steps = ["before-move", "after-move", "before-eviction", "after-eviction"];
    let deployments = shop.install(steps.map(|step| manifest::deployment(step, 1)));
    shop.install(steps.map(manifest::budget));
    let (old, availability, proxy) = (shop.pods(), shop.availability(), Proxy::start(&shop.cluster));
    let command = shop.revkeeper().restarting().policy(None).through(&proxy);

    // The first three are killed while their next write hangs in the proxy.
    for (step, next) in steps.into_iter().zip(["PATCH /api/v1/", "/eviction", "/eviction", "none"]) {
        proxy.refuse(move |line| line.contains(next).then_some(503));
        proxy.take_requests();
        let _restart = command.spawn(&format!("restart deploy/{step}"));
        match step {
            "after-move" => _ = shop.await_moved(step),
            "after-eviction" => until("the eviction", || command.writes().iter().any(Write::is_eviction)),
            _ => until(next, || proxy.take_requests().iter().any(|line| line.contains(next))),
        }
    }
    let tree = shop.revkeeper().viewing().exec("tree deploy/before-eviction").succeeds().stdout;
    assert_contains(&tree, shop.await_moved("before-eviction").name());
    shop.revkeeper().viewing().exec("explain deploy/before-eviction").succeeds().says("is in a surge");

    let revkeeper = shop.revkeeper().settings(&manifest::eager());
    let _sidecar = revkeeper.run("--enforce");
    for deployment in &deployments {
        let (name, after) = (deployment.name(), shop.await_replaced(deployment, &old));
        assert_eq!(await_whole(&shop, deployment).len(), 1);
        assert_eq!((shop.created(name), availability.lowest(name), &after["spec"]), (2, 1, &deployment["spec"]));
    }
}

#[test]
fn whatever_happens_in_the_middle_the_workload_ends_with_the_pods_that_it_wants() {
    let shop = Namespace::shared("surge-interrupted");
    let names = ["rolled", "zero", "deleted", "cancelled", "kept", "off", "late"];
    let [rolled, zero, _, handed_back @ ..] = shop.install(names.map(|name| manifest::deployment(name, 1)));
    shop.install(names.map(manifest::budget));
    let part = |label: &str, keys| json!({"selector": {label: "true"}, "rules": {"restart": keys}});
    let overrides = [part("off", json!({"mode": "off"})), part("late", json!({"surgeTimeout": "1s"}))];
    let revkeeper = shop.revkeeper().settings(&merged(manifest::eager(), json!({"overrides": overrides})));
    let (availability, mut sidecar) = (shop.availability(), revkeeper.run("--enforce"));

    shop.crash_new_pods(true);
    shop.kubectl(&format!("label deployments --all revkeeper/restart-before={}", shop.next_second()));
    let [_, _, deleted, moved @ ..] = names.map(|name| (shop.await_moved(name), shop.await_crash(name)).0);
    sidecar.await_metric("revkeeper_restart_blocked_seconds", &[], |seconds| seconds >= 1.0);
    shop.set_image("rolled", "rolled:2");
    for change in [
        "scale deployment/zero --replicas=0",
        "delete deployment/deleted",
        "label deployment/cancelled revkeeper/restart-before-",
        "label deployment/kept revkeeper/keep=true",
        "label deployment/off off=true",
        "label deployment/late late=true",
    ] {
        shop.kubectl(change);
    }

    for (deployment, pod) in handed_back.iter().zip(&moved) {
        assert_eq!(await_whole(&shop, deployment)[0].uid(), pod.uid(), "{deployment}");
        assert_eq!((shop.created(deployment.name()), availability.lowest(deployment.name())), (2, 1), "{deployment}");
    }
    sidecar.process.await_line("no replacement was available within 1s");
    shop.await_gone(&deleted);
    assert!(await_whole(&shop, &zero).is_empty());
    shop.crash_new_pods(false);
    assert_eq!((await_whole(&shop, &rolled)[0].image(), availability.lowest("rolled")), ("rolled:2", 1));
}

#[test]
fn a_command_that_ends_hands_the_pod_back_and_sweep_begins_none() {
    let shop = Namespace::shared("surge-command");
    let [web] = shop.install([manifest::deployment("web", 1)]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().restarting().policy(None));

    shop.crash_new_pods(true);
    let restart = revkeeper.spawn("restart deploy/web");
    shop.await_crash("web");
    restart.terminate().fails(1, "Interrupted");
    assert_eq!(shop.reread(&old[0]).unwrap()["metadata"]["ownerReferences"], old[0]["metadata"]["ownerReferences"]);
    await_whole(&shop, &web);

    revkeeper.exec("sweep --yes").succeeds().says("use revkeeper restart");
    shop.crash_new_pods(false);
    revkeeper.exec("restart deploy/web").succeeds().says("Resuming");
    assert_eq!((shop.keeps(&old[0]), shop.created("web")), (false, 3));
}

#[test]
fn a_refusal_names_the_strategy_that_works() {
    let shop = Namespace::shared("surge-refused");
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
    let claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let [_, web, db] = shop.install([
        claim,
        manifest::with_volume(manifest::deployment("web", 1), volume),
        manifest::workload("StatefulSet", "db"),
    ]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().restarting().policy(None));

    // These permissions do not include claims.
    revkeeper.exec("restart deploy/web").exits(1).says("claim data could not be read").says("--strategy rollout");
    let revkeeper = revkeeper.viewing();
    revkeeper.exec("restart --all").exits(1).says("claim data is not ReadWriteMany").says("only a Deployment can");
    revkeeper.exec("restart --all --strategy rolout").fails(2, "auto, evict, surge or rollout");
    assert_none(&revkeeper.writes());

    revkeeper.exec("restart --all --strategy rollout").succeeds().says("Restarted 2 of 2");
    for workload in [web, db] {
        shop.await_replaced(&workload, &old);
        assert_eq!(shop.created(workload.name()), 2);
    }
}

#[test]
fn a_scale_down_that_takes_the_replacement_does_not_stall_the_restart() {
    let shop = Namespace::shared("surge-scaled-down");
    let [web] = shop.install([manifest::deployment("web", 2)]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().restarting().policy(None));
    shop.crash_new_pods(true);
    let restart = revkeeper.spawn("restart deploy/web --strategy surge");
    let replacement = shop.await_crash("web");

    shop.kubectl("scale deployment/web --replicas=1");
    shop.await_gone(&replacement);
    shop.crash_new_pods(false);

    restart.finish().succeeds();
    shop.await_replaced(&web, &old);
    assert_eq!(await_whole(&shop, &web).len(), 1);
}
