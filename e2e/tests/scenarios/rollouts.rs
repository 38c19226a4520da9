//! `wait`, `status`, `blocking-pod` and `--installed`, where a kubelet's behaviour does not matter.

use revkeeper_e2e::{Cluster, Namespace, Proxy, Release, eventually, manifest};
use serde_json::json;

#[test]
fn wait_says_when_its_revision_is_superseded_or_its_workload_deleted() {
    let shop = Namespace::shared("wait-superseded");
    for name in ["web", "api"] {
        shop.deploy(&manifest::deployment(name, 1));
        shop.failed_rollout(name, 1);
    }
    let viewer = shop.revkeeper_without_rights().viewing();
    let mut wait = viewer.spawn("wait deploy/web deploy/api --grace 1h");
    wait.eventually("both to be followed", |wait| (wait.stdout().matches(":broken").count() >= 2).then_some(()));
    shop.set_image("web", "web:2");
    shop.kubectl("delete deployment/api");
    wait.finish().exits(3).says("superseded after").says("deleted after");
    viewer.exec("wait deploy/api").fails(2, "there is no ");
}

#[test]
fn wait_follows_a_restart_and_status_says_that_it_is_done() {
    let shop = Namespace::shared("wait-restart");
    shop.deploy(&manifest::deployment("web", 2));
    let old = shop.pods();
    shop.kubectl(&format!("label deployment/web revkeeper/restart-before={}", shop.next_second()));
    let revkeeper = shop.revkeeper().restarting().viewing();
    revkeeper.exec("wait deploy/web --timeout 1s").exits(3).says("2 pods to be restarted");
    let _sidecar = revkeeper.run("--enforce");
    revkeeper.exec("wait deploy/web").succeeds();
    assert!(!old.iter().any(|pod| shop.keeps(pod)));
    let status = revkeeper.exec("status -o json").succeeds().json();
    assert_eq!(status["workloads"][0]["restart"], json!({"podsLeft": 0, "done": true}));
}

#[test]
fn drained_also_waits_for_an_orphan_behind_the_service() {
    let shop = Namespace::shared("wait-drained");
    shop.install([manifest::deployment("web", 1), manifest::service("web")]);
    let orphan = shop.replica_set("web:1");
    shop.kubectl("delete deployment/web --cascade=orphan");
    shop.deploy(&manifest::successor("web", 1));
    let viewer = shop.revkeeper_without_rights().viewing();
    viewer.exec("wait deploy/web").succeeds();
    viewer.exec("wait deploy/web --drained --timeout 1s").exits(3).says("orphaned pod").says("-n wait-drained");
    shop.kubectl(&format!("delete {orphan}"));
    viewer.exec("wait deploy/web --drained").succeeds();
}

#[test]
fn without_events_the_cause_is_thinner_and_without_pods_the_permission_is_named() {
    let shop = Namespace::shared("wait-thin");
    shop.deploy(&manifest::deployment("web", 1));
    shop.failed_rollout("web", 1);
    let thin = shop.revkeeper().exec("wait deploy/web --grace 2s").exits(3).says("web-1:broken");
    assert_eq!(thin.stderr.matches("without what Events say").count(), 1, "{}", thin.stderr);
    let blind = shop.revkeeper_without_rights();
    blind.grant(&json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]}]));
    blind.exec("wait deploy/web").fails(1, "list pods");
}

#[test]
fn installed_takes_the_releases_settings_and_says_what_it_would_not_enforce() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), cluster.namespace("shop"));
    shop.deploy(&manifest::deployment("web", 1));
    shop.dead_pod("web");
    cluster.shell("revkeeper scan -n shop --installed").fails(2, "has installed no sidecar");
    cluster.shell("revkeeper scan -n shpo").fails(2, "there is no namespace shpo");

    let settings = json!({"rules": {"dead-pod": {"after": "0s", "keepNewest": 0}}});
    release.install(&json!({"settings": settings, "publish": {"events": true, "reports": true}}));
    cluster.shell("revkeeper scan -n shop --installed").succeeds().says("would delete");
    // The chart's roles let a sidecar that only publishes take its Lease.
    release.run_sidecar().await_metric("revkeeper_leader", &[], |leader| leader == 1.0);

    release.install(&json!({"settings": settings, "enforce": true}));
    let enforced = cluster.shell("revkeeper scan -n shop --installed").succeeds().says("1 to delete");
    assert_eq!(enforced.stderr, "");

    // Naming one release does not hide the stop switch of another.
    let (bank, annotations) =
        (cluster.namespace("bank"), json!({"revkeeper/namespaces": "bank", "revkeeper/stop": "drill"}));
    bank.deploy(&manifest::deployment("web", 2));
    let lease = json!({"metadata": {"name": "revkeeper-west", "annotations": annotations}});
    bank.api().post("/apis/coordination.k8s.io/v1/namespaces/bank/leases", &lease).json();
    release.install(&json!({"enforce": true, "namespaces": ["shop"]}));
    cluster.shell("revkeeper restart deploy/web -n bank --installed").exits(1).says("the stop switch is on: drill");
}

#[test]
fn a_blocking_pod_goes_after_a_read_of_its_node_has_failed() {
    let shop = Namespace::shared("blocking-retry");
    let db = |image| manifest::container(manifest::workload("StatefulSet", "db"), json!({"image": image}));
    shop.apply(&db("db:broken"));
    let broken = eventually("the pull to fail", || {
        shop.find("Pod", "db-0").filter(|pod| pod.condition("Ready")["status"] == "False")
    });
    shop.apply(&db("db:1"));

    let proxy = Proxy::start(&shop.cluster);
    proxy.refuse(|request| request.contains("/nodes/").then_some(500));
    let settings = json!({"rules": {"blocking-pod": {"mode": "enforce", "after": "0s"}}});
    let revkeeper = shop.revkeeper().restarting().through(&proxy).settings(&settings);
    revkeeper.grant_everywhere(&json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]));
    let mut sidecar = revkeeper.run("--enforce");
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);
    sidecar.process.await_line("until it can get node");
    assert!(shop.keeps(&broken));
    proxy.refuse(|_| None);
    shop.await_gone(&broken);
}

#[test]
fn drained_waits_for_a_stateful_sets_orphan_and_says_when_there_is_no_service() {
    let shop = Namespace::shared("wait-drained-kinds");
    shop.install([manifest::workload("StatefulSet", "web")]);
    let viewer = shop.revkeeper_without_rights().viewing();
    viewer.exec("wait sts/web --drained").succeeds().says("no Service selects it");

    shop.apply(&manifest::service("web"));
    shop.kubectl("delete statefulset/web --cascade=orphan");
    shop.deploy(&manifest::successor("web", 1));
    viewer.exec("wait deploy/web").succeeds();
    viewer.exec("wait deploy/web --drained --timeout 1s").exits(3).says("orphaned pod web-0");
    shop.kubectl("delete pod/web-0");
    viewer.exec("wait deploy/web --drained").succeeds();
}
