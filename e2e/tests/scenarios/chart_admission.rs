//! The chart's policies, as webhooks of the real API server.

use revkeeper_e2e::{
    Cluster, Namespace, Output, Release,
    manifest::{self, merged},
    until,
};
use serde_json::{Value, json};

const CONTROLLERS: &str = "system:serviceaccount:kube-system";

/// Has `web` on `web:2`, with `web:1` retired.
fn rolled(namespace: Namespace) -> Namespace {
    namespace.deploy(&manifest::deployment("web", 1));
    namespace.roll_out("web", "web:2");
    namespace
}

fn scale_up(shop: &Namespace, flags: &str) -> Output {
    let patch = r#"{"spec":{"replicas":3}}"#;
    shop.try_kubectl(&format!("patch {} -p {patch} --dry-run=server {flags}", shop.replica_set("web:1")))
}

fn create(shop: &Namespace, pod: &Value, flags: &str) -> Output {
    let file = shop.file("pod.json", &pod.to_string());
    shop.try_kubectl(&format!("create -f {} --dry-run=server --validate=false {flags}", file.display()))
}

/// So that a busy machine does not let a request through unchecked.
fn patient() -> Value {
    json!({"timeoutSeconds": 30})
}

fn is_denied(output: &Output) -> bool {
    output.code == Some(1) && output.stderr.contains("denied the request: revkeeper retired-")
}

fn is_warned(output: &Output) -> bool {
    output.code == Some(0) && output.stderr.contains("Warning: revkeeper retired-")
}

#[test]
fn admission_warns_by_default_and_denies_one_namespace_at_a_time() {
    let cluster = Cluster::start();
    let release = Release::prepare(&cluster);
    let [shop, blog] = ["shop", "blog"].map(|name| rolled(cluster.namespace(name)));
    let modes = || release.policies().iter().map(|policy| policy["spec"]["mode"].clone()).collect::<Vec<_>>();
    let activate = || release.policies().iter().map(|it| release.activate(it, &patient())).collect::<Vec<_>>();
    let alone = json!({"sidecar": {"enabled": false, "image": {"repository": ""}}});

    release.install(&alone);
    let _servers = activate();
    assert_eq!(modes(), ["monitor"]);
    assert!(release.home.list("Deployment").is_empty());
    until("a warning", || is_warned(&scale_up(&shop, "")));

    release.install(&merged(alone.clone(), json!({"enforce": true, "enforceNamespaceLabel": "stage=enforce"})));
    let _servers = activate();
    assert_eq!(modes(), ["protect", "monitor"]);
    shop.kubectl("label namespace/shop stage=enforce");
    until("a denial and no warning", || {
        let output = scale_up(&shop, "");
        is_denied(&output) && !output.stderr.contains("Warning")
    });
    until("a warning elsewhere", || is_warned(&scale_up(&blog, "")));

    release.install(&alone);
    assert_eq!(modes(), ["monitor"]);
}

#[test]
fn the_match_conditions_skip_what_they_should_and_an_outage_holds_nothing_up() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), rolled(cluster.namespace("shop")));
    let old_pod = manifest::pod_of(&shop.replica_set("web:1"), "old");
    let [replica_sets, deployments] =
        ["replicaset", "deployment"].map(|it| format!("--as {CONTROLLERS}:{it}-controller"));

    release.install(&json!({"enforce": true, "admission": {"checkControllers": true}}));
    let _server = release.activate(&release.policies()[0], &patient());
    until("the controllers to be checked", || is_denied(&create(&shop, &old_pod, &replica_sets)));
    assert!(is_denied(&scale_up(&shop, &deployments)));

    release.install(&json!({"enforce": true}));
    let policy = release.policies().remove(0);
    let _server = release.activate(&policy, &patient());
    until("the controllers to be skipped", || create(&shop, &old_pod, &replica_sets).code == Some(0));
    scale_up(&shop, &deployments).succeeds();
    assert!(is_denied(&create(&shop, &old_pod, "")) && is_denied(&scale_up(&shop, "")));
    shop.try_kubectl(&format!("scale {} --replicas=3", shop.replica_set("web:1"))).fails(1, "retired-scale-up");

    // A webhook that is down and fails closed shows exactly which requests are sent to it.
    release.activate(&policy, &json!({"failurePolicy": "Fail"})).stop();
    until("the webhook to be missed", || create(&shop, &old_pod, "").stderr.contains("failed calling webhook"));
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "1", "controller": true});
    create(&shop, &manifest::pod("bare"), "").succeeds();
    create(&shop, &merged(manifest::pod("job"), json!({"metadata": {"ownerReferences": [owner]}})), "").succeeds();
    create(&shop, &merged(old_pod.clone(), json!({"metadata": {"namespace": "kubewarden"}})), "-n kubewarden")
        .succeeds();
    shop.dead_pod("web");
    shop.kubectl("scale deployment/web --replicas=2");
    shop.await_complete("web");

    let mut server = release.activate(&policy, &json!({}));
    until("the shipped webhook to deny", || is_denied(&create(&shop, &old_pod, "")));
    server.stop();
    until("pods to be admitted unchecked", || create(&shop, &old_pod, "").code == Some(0));
    shop.roll_out("web", "web:3");
    shop.deploy(&manifest::deployment("api", 1));
    assert_eq!((shop.serving("web:3").len(), shop.serving("api:1").len()), (2, 1));
}

/// Kubewarden denies a request when the policy's time is up, so that must not come before the webhook's.
#[test]
fn the_policy_gets_as_long_as_the_webhook_wherever_kubewarden_has_that_field() {
    let release = Release::prepare(&Cluster::start());
    let limits = |admission: Value| {
        release.install(&json!({"enforce": true, "admission": admission, "sidecar": {"enabled": false}}));
        let spec = &release.policies()[0]["spec"];
        (spec["timeoutSeconds"].as_u64(), spec["timeoutEvalSeconds"].as_u64())
    };
    let define = |field: &str| {
        let open = |properties: Value| json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties});
        let schema = json!({"openAPIV3Schema": open(json!({"spec": open(json!({field: {"type": "integer"}}))}))});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
        release
            .home
            .patch("crd/clusteradmissionpolicies.policies.kubewarden.io", &json!({"spec": {"versions": versions}}));
    };

    define("timeoutEvalSeconds");
    assert_eq!(limits(json!({})), (Some(3), Some(3)));
    assert_eq!(limits(json!({"timeoutSeconds": 10})), (Some(10), Some(10)));
    assert_eq!(limits(json!({"setEvaluationTimeout": false})), (Some(3), None));

    define("timeoutSeconds");
    assert_eq!(limits(json!({})), (Some(3), None));
}
