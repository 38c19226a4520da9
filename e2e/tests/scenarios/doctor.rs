//! `doctor` names what is missing, and its fixes work.

use revkeeper_e2e::{Cluster, Revkeeper, until};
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
    clinic.deploy(&revkeeper_e2e::manifest::deployment("web", 1));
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
    clinic.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "clusteradmissionpolicies.policies.kubewarden.io"},
        "spec": {
            "group": "policies.kubewarden.io",
            "scope": "Cluster",
            "names": {"kind": "ClusterAdmissionPolicy", "plural": "clusteradmissionpolicies"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {
                "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
            }}],
        },
    }));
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
