//! `doctor` names what is missing, and its fixes work.

use revkeeper_e2e::{BROKEN_IMAGE, Cluster, Release, Revkeeper, manifest, tools, until};
use serde_json::{Value, json};

use crate::support::{assert_contains, eager};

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
