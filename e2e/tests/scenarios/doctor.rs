//! `doctor` names what is missing, and its fixes work.

use revkeeper_e2e::{BROKEN_IMAGE, Cluster, Namespace, Release, Revkeeper, manifest, tools, until};
use serde_json::{Value, json};

use crate::{
    support::{assert_contains, eager},
    tracking::{await_recorded, holding},
};

const DOCTOR: &str = "doctor --enforce --lease-namespace clinic -o json";

fn checks(revkeeper: &Revkeeper<'_>, name: &str) -> Vec<Value> {
    let report = revkeeper.exec(DOCTOR).json();
    report["checks"].as_array().unwrap().iter().filter(|check| check["name"] == name).cloned().collect()
}

#[track_caller]
fn assert_says(revkeeper: &Revkeeper<'_>, name: &str, status: &str, detail: &str) {
    let found = checks(revkeeper, name);
    assert!(matches!(&*found, [check] if check["status"] == status), "{found:#?}");
    assert_contains(found[0]["detail"].as_str().unwrap(), detail);
}

#[test]
fn each_fault_is_found_and_its_fix_mends_it() {
    // Its own, because it installs a cluster-wide kind and kills the API server.
    let cluster = Cluster::start();
    let clinic = cluster.namespace("clinic");
    let revkeeper = clinic.revkeeper_without_rights().settings(&eager());
    revkeeper.exec("doctor --enforce").exits(1).says("may not create pods/eviction in namespace clinic");

    // The sidecar gets exactly what the fixes say, and nothing else.
    let rule = |check: &Value| serde_saphyr::from_str::<Value>(check["fix"].as_str()?.split_once("Role: ")?.1).ok();
    revkeeper.grant(&checks(&revkeeper, "rights").iter().map(|check| rule(check).unwrap()).collect());
    assert!(checks(&revkeeper, "rights").iter().all(|check| check["status"] == "ok"));
    assert_says(&revkeeper, "leader", "warning", "no sidecar holds");
    clinic.deploy(&manifest::deployment("web", 1));
    let sidecar = revkeeper.run("--enforce");
    clinic.await_gone(&clinic.dead_pod("web"));
    assert_says(&revkeeper, "leader", "ok", "holds Lease clinic/revkeeper");
    clinic.kubectl("annotate lease/revkeeper revkeeper/stop=drill");
    assert_says(&revkeeper, "stop switch", "warning", "drill");
    drop(sidecar);

    revkeeper.grant_everywhere(&json!([
        {"apiGroups": ["policies.kubewarden.io"], "resources": ["clusteradmissionpolicies"], "verbs": ["list"]},
        {"apiGroups": ["authorization.k8s.io"], "resources": ["subjectaccessreviews"], "verbs": ["create"]},
    ]));
    revkeeper.exec("doctor --as system:serviceaccount:clinic:default").exits(1).says("may not get, list, watch pods");
    assert_says(&revkeeper, "admission", "warning", "Kubewarden is not installed");
    clinic.apply(&manifest::custom_resource_definition(
        "policies.kubewarden.io/v1",
        "ClusterAdmissionPolicy",
        "clusteradmissionpolicies",
        "Cluster",
    ));
    until("the kind to be served", || {
        checks(&revkeeper, "admission")[0]["detail"] == "no ClusterAdmissionPolicy loads revkeeper"
    });
    for (state, status) in [("pending", "failed"), ("active", "ok")] {
        let policy = json!({
            "apiVersion": "policies.kubewarden.io/v1",
            "kind": "ClusterAdmissionPolicy",
            "metadata": {"name": "guard"},
            "spec": {"module": "registry://localhost/revkeeper:0"},
            "status": {"policyStatus": state},
        });
        until("the policy to be stored", || clinic.try_apply(&policy).code == Some(0));
        assert_says(&revkeeper, "admission", status, state);
    }
    revkeeper.exec(DOCTOR).succeeds();

    cluster.kill_api_server();
    assert_says(&revkeeper, "connection", "failed", cluster.url());
}

#[test]
fn what_is_installed_is_checked_as_it_really_runs() {
    let cluster = Cluster::start();
    let (release, rancher) = (Release::prepare(&cluster), cluster.namespace("cattle-kubewarden-system"));
    let home = &release.home;
    rancher.kubectl("create serviceaccount policy-server");
    let account = json!({"spec": {"template": {"spec": {"serviceAccountName": "policy-server"}}}});
    rancher.deploy(&manifest::merged(manifest::deployment("policy-server-default", 1), account));
    let install = |values: Value| {
        Release::helm(home, "upgrade --install prod", &manifest::merged(json!({"enforce": true}), values)).succeeds();
        home.patch("clusteradmissionpolicy/revkeeper-prod-enforce", &json!({"status": {"policyStatus": "active"}}));
    };
    let doctor = || cluster.exec(&tools::revkeeper(), |it| it.arg("doctor"));

    install(json!({}));
    home.await_complete("revkeeper-prod");
    doctor()
        .exits(1)
        .says("runs as system:serviceaccount:cattle-kubewarden-system:policy-server, who may not get deployments")
        .says("--set admission.serviceAccount.namespace=cattle-kubewarden-system");

    // Without `restart`, whose surges would bring the right to patch pods.
    let settings = json!({"rules": {"restart": {"mode": "report"}}});
    install(json!({"admission": {"serviceAccount": {"namespace": "cattle-kubewarden-system"}}, "settings": settings}));
    until("the fix to work", || doctor().code == Some(0));
    doctor().says("Deployment ops/revkeeper-prod has 2 of 2 ready").says("has the permissions to enforce");

    let settings = |text: &str| home.merge("ConfigMap", "revkeeper-prod", &json!({"data": {"settings.json": text}}));
    settings("rules: {dead-pod: {aftr: 1h}}");
    doctor().exits(1).says("ConfigMap ops/revkeeper-prod are invalid: rules.dead-pod.aftr");
    settings("rules: {orphan-replicaset: {mode: enforce}}");
    doctor().exits(1).says("system:serviceaccount:ops:revkeeper-prod may not patch pods");
    settings("rules: {config-change: {mode: 'off'}}");
    doctor().succeeds();

    let patch_policy = |settings| {
        home.patch("clusteradmissionpolicy/revkeeper-prod-enforce", &json!({"spec": {"settings": settings}}))
    };
    patch_policy(json!({"typo": 1}));
    doctor().exits(1).says("ClusterAdmissionPolicy revkeeper-prod-enforce are invalid: typo");
    patch_policy(json!({"typo": null}));

    home.kubectl("scale deployment/revkeeper-prod --replicas=0");
    home.await_complete("revkeeper-prod");
    doctor().exits(1).says("Deployment ops/revkeeper-prod has 0 of 0 ready");
    home.kubectl(&format!("set image deployment/revkeeper-prod revkeeper=revkeeper{BROKEN_IMAGE}"));
    home.kubectl("scale deployment/revkeeper-prod --replicas=1");
    until("the pod's trouble to be named", || doctor().stdout.contains("ImagePullBackOff"));
    doctor().exits(1).says("Deployment ops/revkeeper-prod has 0 of 1 ready");
}

#[test]
fn opt_ins_that_nothing_serves_are_counted() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), cluster.namespace("shop"));
    let annotation = json!({"metadata": {"annotations": {"reloader.stakater.com/auto": "true"}}});
    let own = manifest::tracking(manifest::deployment("own", 0), "evict", &[("Secret", "db")]);
    let theirs = ["web", "api"].map(|name| manifest::merged(manifest::deployment(name, 0), annotation.clone()));
    let [_, own] = shop.install([holding("Secret", "db", "1"), own]);
    shop.install(theirs);
    let doctor = || cluster.shell("revkeeper doctor");

    release.install(&json!({"enforce": true}));
    doctor()
        .says("3 opt-ins not served, because the install has config tracking off")
        .says("configTracking.enabled=true");

    release.install(&json!({"enforce": true, "configTracking": {"enabled": true}}));
    doctor().says("1 opt-in not served, because no sidecar enforces");
    let _sidecar = release.run_sidecar();
    await_recorded(&shop, &own);
    doctor().says("1 opt-in served").says("2 opt-ins not served, because the install ignores Wave's and Reloader's");
}

#[test]
fn a_pod_that_a_killed_restart_left_moved_is_named() {
    let shop = Namespace::shared("doctor-stranded");
    shop.install([manifest::deployment("web", 1)]);
    let revkeeper = shop.revkeeper().restarting().policy(None);
    let doctor = || revkeeper.exec("doctor --lease-namespace doctor-stranded");
    shop.crash_new_pods(true);
    let restart = revkeeper.spawn("restart deploy/web");
    let moved = shop.await_moved("web");
    drop(restart);

    doctor()
        .says(&format!("pod {} in doctor-stranded is stranded", moved.name()))
        .says("revkeeper sweep -n doctor-stranded");

    let mut sidecar = revkeeper.run("--enforce");
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);
    let checks = doctor().stdout;
    assert!(shop.keeps(&moved) && !checks.contains("is stranded"), "{checks}");
}
