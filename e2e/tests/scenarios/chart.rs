//! The chart's sidecar, run with its pod's own arguments, files and service account.

use std::{collections::BTreeSet, fs};

use revkeeper_e2e::{
    Cluster, Controller, Namespace, Object, Registry, Release, Sidecar,
    manifest::{self, merged},
    tools, until,
};
use serde_json::{Value, json};

use crate::support::{assert_none, eager};

/// Waits, since a change of roles takes a moment to hold.
#[track_caller]
fn await_right(release: &Release, allowed: bool, request: &str) {
    let ask = || release.home.try_kubectl(&format!("auth can-i {request} --as {}", release.user())).stdout;
    until(&format!("the permission to {request} to be {allowed}"), || {
        ask().starts_with(if allowed { "yes" } else { "no" })
    });
}

/// Findings quote the refusals that Kubernetes' controllers meet, which are not the sidecar's.
fn was_refused(log: &str) -> bool {
    log.lines().any(|line| line.contains("orbidden") && !line.contains(r#""level":"INFO""#))
}

fn with_web(namespace: Namespace) -> Namespace {
    namespace.deploy(&manifest::deployment("web", 1));
    namespace
}

fn await_finding(sidecar: &mut Sidecar, rule: &str) {
    sidecar.await_metric("revkeeper_findings", &[("rule", rule)], |findings| findings > 0.0);
}

/// Something for each rule that removes leftovers.
fn leftovers(shop: &Namespace) -> Vec<Object> {
    for name in ["dead", "linger", "history", "orphan", "dangle"] {
        shop.apply(&merged(manifest::deployment(name, 1), json!({"spec": {"revisionHistoryLimit": 0}})));
        shop.await_complete(name);
    }
    let mut found = vec![shop.dead_pod("dead"), shop.orphan_pod("dead"), shop.lingering_pod("linger", "linger:2")];
    found.push(shop.failed_rollout("history", 1));
    shop.failed_rollout("history", 2);

    found.extend(shop.serving("orphan:1").into_iter().chain([shop.replica_set("orphan:1")]));
    shop.kubectl("delete deployment/orphan --cascade=orphan");
    shop.deploy(&manifest::successor("orphan", 1));

    let dangling = [shop.serving("dangle:1").remove(0), shop.replica_set("dangle:1")];
    dangling.iter().for_each(|object| shop.stall(Controller::GarbageCollector, object));
    shop.kubectl("delete deployment/dangle");
    found.into_iter().chain(dangling).collect()
}

#[test]
fn the_default_install_cannot_write_and_enforcing_lacks_no_right() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), cluster.namespace("shop"));
    let leftovers = leftovers(&shop);
    let mut settings = eager();

    release.install(&json!({"settings": settings}));
    assert_eq!(release.home.await_complete("revkeeper").count("availableReplicas"), 2);
    let mut sidecar = release.run_sidecar();
    for rule in ["dead-pod", "lingering-pod", "surplus-history", "orphan-replicaset", "orphan-pod", "dangling-owner"] {
        await_finding(&mut sidecar, rule);
    }
    let log = sidecar.stop().stderr;
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()) && !was_refused(&log), "{log}");
    assert_none(&release.writes());
    for attempt in [
        format!("delete {}", leftovers[0]),
        format!("delete {}", leftovers[3]),
        "label deployment/dead a=b".into(),
        "get secrets".into(),
    ] {
        shop.try_kubectl(&format!("{attempt} --as {}", release.user())).fails(1, "Forbidden");
    }
    await_right(&release, false, "create pods --subresource=eviction -n shop");
    assert!(leftovers.iter().all(|object| shop.keeps(object)));

    settings["rules"]["config-change"] = json!({"debounce": "0s", "settle": "0s"});
    let enforcing = json!({"enforce": true, "configTracking": {"enabled": true}, "settings": settings});
    release.install(&enforcing);
    await_right(&release, true, "update leases/revkeeper");
    await_right(&release, true, "delete pods -A");
    await_patches_limited(&release, &shop);
    let probes = release.writes().len();
    let mut sidecar = release.run_sidecar();
    leftovers.iter().for_each(|object| shop.await_gone(object));
    replaces_pods_on_request_and_for_config(&shop);
    surges_and_hands_back(&shop);
    exports_what_the_alerts_read(&mut sidecar);
    satisfies_doctor(&release);
    let log = sidecar.stop().stderr;

    let writes = release.writes().split_off(probes);
    assert!(writes.iter().all(|write| write.code != 403) && !was_refused(&log), "{writes:#?}\n{log}");
    let used: BTreeSet<String> = writes.iter().map(|write| format!("{} {}", write.verb, write.resource)).collect();
    for write in ["delete pods", "patch pods", "delete replicasets", "patch deployments", "create events"] {
        assert!(used.contains(write), "no {write} in {used:?}");
    }

    refuses_other_patches(&release, &shop);

    let key = || release.home.find("Secret", "revkeeper").unwrap()["data"]["key"].clone();
    let generated = key();
    release.install(&enforcing);
    assert_eq!(key(), generated, "an upgrade changed the digest key");

    release.uninstall();
    assert_eq!(key(), generated, "the records outlast the release, and so must their key");
    let kinds = "all,configmaps,secrets,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies";
    let left = format!("get {kinds},pdb,clusteradmissionpolicies -A -o name -l app.kubernetes.io/name=revkeeper");
    until("the release's objects to go", || shop.kubectl(&left).is_empty());
    let everything = shop.kubectl("get deployments,replicasets,pods,secrets,leases -A -o json");
    assert!(!everything.contains("\"finalizers\""), "{everything}");
}

fn replaces_pods_on_request_and_for_config(shop: &Namespace) {
    shop.kubectl("create secret generic db --from-literal=password=old");
    let container = json!({"name": "app", "image": "api:1", "envFrom": [{"secretRef": {"name": "db"}}]});
    let changes = json!({
        "metadata": {"annotations": {"revkeeper/on-config-change": "rollout"}},
        "spec": {"template": {"spec": {"containers": [container]}}},
    });
    let api = shop.deploy(&merged(manifest::deployment("api", 1), changes));
    until("the config to be recorded", || shop.reread(&api).unwrap()["metadata"]["labels"].is_object());
    shop.deploy(&manifest::deployment("web", 2));
    let old = [shop.serving("api:1"), shop.serving("web:1")].concat();
    let now = shop.next_second();

    shop.patch("secret/db", &json!({"stringData": {"password": "new"}}));
    shop.kubectl(&format!("label deployment/web revkeeper/restart-before={now}"));

    old.iter().for_each(|pod| shop.await_gone(pod));
}

/// A new admission policy takes a moment to hold.
fn await_patches_limited(release: &Release, shop: &Namespace) {
    let attempt = format!("label deployment/dead a=b --dry-run=server --as {}", release.user());
    until("the sidecar's patches to be limited", || {
        shop.try_kubectl(&attempt).stderr.contains("revkeeper may change no")
    });
}

fn surges_and_hands_back(shop: &Namespace) {
    let [single] = shop.install([manifest::deployment("single", 1)]);
    let stamped = manifest::tracking(manifest::workload("DaemonSet", "agent"), "rollout", &[("Secret", "db")]);
    let [agent] = shop.install([stamped]);
    until("the config to be recorded", || shop.reread(&agent).unwrap()["metadata"]["labels"].is_object());
    let old = shop.pods();
    let now = shop.next_second();
    shop.patch("secret/db", &json!({"stringData": {"password": "newer"}}));
    shop.await_replaced(&agent, &old);

    shop.crash_new_pods(true);
    shop.kubectl(&format!("label deployment/single revkeeper/restart-before={now}"));
    let moved = shop.await_moved("single");
    shop.await_crash("single");
    shop.kubectl("label deployment/single revkeeper/restart-before-");
    shop.await_settled(&single);
    until("the pod to be handed back", || shop.reread(&moved).unwrap().controller()["kind"] == "ReplicaSet");
    shop.crash_new_pods(false);
}

/// Each of these is within its roles.
fn refuses_other_patches(release: &Release, shop: &Namespace) {
    let (pod, metadata) = (shop.pods_of("single").remove(0).to_string(), |changes| json!({"metadata": changes}));
    let template = |changes| json!({"spec": {"template": changes}});
    let containers = json!({"spec": {"containers": [{"name": "app", "image": "other:1"}]}});
    let stranger = json!({"apiVersion": "v1", "kind": "Secret", "name": "db", "uid": "0"});
    for (target, patch, field) in [
        (&*pod, containers.clone(), "spec"),
        (&pod, metadata(json!({"labels": {"app": null}})), "label"),
        (&pod, metadata(json!({"annotations": {"a": "b"}})), "annotation"),
        (&pod, metadata(json!({"finalizers": ["example.com/a"]})), "finalizer"),
        (&pod, metadata(json!({"ownerReferences": [stranger], "annotations": {"revkeeper/surge": "a"}})), "owner"),
        ("deployment/single", template(containers), "spec"),
        ("deployment/single", template(metadata(json!({"annotations": {"a": "b"}}))), "spec"),
        ("deployment/single", json!({"spec": {"replicas": 0}}), "spec"),
        ("deployment/single", metadata(json!({"labels": {"revkeeper/restart-before": "1"}})), "label"),
        ("daemonset/agent", metadata(json!({"annotations": {"revkeeper/on-config-change": null}})), "annotation"),
    ] {
        let attempt = shop.try_kubectl(&format!("patch {target} -p {patch} --as {}", release.user()));
        attempt.fails(1, &format!("revkeeper may change no {field}"));
    }
}

/// doctor has a table of permissions of its own.
fn satisfies_doctor(release: &Release) {
    let home = &release.home;
    home.patch("clusteradmissionpolicy/revkeeper-enforce", &json!({"status": {"policyStatus": "active"}}));
    let config = home.find("ConfigMap", "revkeeper").unwrap();
    let settings = home.file("settings.json", config["data"]["settings.json"].as_str().unwrap());
    let flags = format!("doctor --enforce --lease-namespace {} --as {} --settings", home.name, release.user());
    let doctor = home.cluster.exec(&tools::revkeeper(), |it| it.args(flags.split(' ')).arg(&settings));
    doctor.succeeds().says("revkeeper-enforce is active");
}

fn exports_what_the_alerts_read(sidecar: &mut Sidecar) {
    let alerts = fs::read_to_string(tools::workspace().join("chart/files/alerts.yaml")).unwrap();
    let words = alerts.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let metrics: BTreeSet<&str> = words.filter(|word| word.starts_with("revkeeper_")).collect();
    let missing: Vec<_> = metrics.iter().filter(|name| sidecar.metric(name, &[]).is_none()).collect();
    assert!(metrics.len() >= 10 && missing.is_empty(), "of {metrics:?}, the sidecar lacks {missing:?}");
}

#[test]
fn enforcement_spreads_by_label_within_the_namespaces_given() {
    let cluster = Cluster::start();
    let release = Release::prepare(&cluster);
    let [shop, blog, bank] = ["shop", "blog", "bank"].map(|name| with_web(cluster.namespace(name)));
    let dead = [&shop, &blog, &bank].map(|namespace| namespace.dead_pod("web"));
    shop.kubectl("label namespace shop bank revkeeper/enforce=true");
    let registry = Registry::start(&cluster, false);
    release.install(&json!({
        "enforce": true,
        "enforceNamespaceLabel": "revkeeper/enforce=true",
        "namespaces": ["shop", "blog"],
        "settings": eager(),
        "module": registry.push().0,
        "admission": {"enabled": false},
        "sidecar": {"evaluator": "registry", "registry": {"plainHttp": true}},
    }));
    let mut sidecar = release.run_sidecar();

    shop.await_gone(&dead[0]);
    await_finding(&mut sidecar, "dead-pod");
    assert!(blog.keeps(&dead[1]));
    blog.kubectl("label namespace/blog revkeeper/enforce=true");
    blog.await_gone(&dead[1]);

    release.home.kubectl("annotate lease/revkeeper revkeeper/stop=true");
    sidecar.await_metric("revkeeper_stopped", &[], |stopped| stopped == 1.0);
    sidecar.stop();
    assert!(bank.keeps(&dead[2]) && release.policies().is_empty());
    await_right(&release, false, "list pods -n bank");
    await_right(&release, false, "update leases/another");
}

fn with_policy_server_in_the_pod() -> (Release, Registry) {
    let cluster = Cluster::start();
    let (release, registry) = (Release::prepare(&cluster), Registry::start(&cluster, false));
    let server = json!({"image": "example.com/policy-server"});
    let sidecar = json!({"evaluator": "policy-server", "policyServer": server, "registry": {"plainHttp": true}});
    release.install(&json!({"enforce": true, "settings": eager(), "module": registry.push().0, "sidecar": sidecar}));
    (release, registry)
}

#[test]
fn a_policy_server_in_the_pod_has_no_token_and_the_sidecar_waits_for_it() {
    let (release, _registry) = with_policy_server_in_the_pod();

    let mounts = release.pod()["spec"]["initContainers"][0]["volumeMounts"].to_string();
    assert!(mounts.contains("no-token") && !mounts.contains("kube-api-access"), "{mounts}");
    release.spawn_sidecar().await_line("waiting for the policy-server");
}

#[test]
#[ignore = "needs Kubewarden's policy-server; `make test` runs it if that is on PATH"]
fn real_policy_server_takes_the_pods_arguments_and_judges_for_the_sidecar() {
    let program = tools::on_path("policy-server").expect("policy-server is not on PATH");
    let (release, _registry) = with_policy_server_in_the_pod();
    let shop = with_web(release.home.cluster.namespace("shop"));
    let mut sidecar = release.spawn_sidecar();
    sidecar.await_line("waiting for the policy-server");

    let _server = release.spawn_policy_server(&program);
    let sidecar = Sidecar::attach(sidecar);
    shop.await_gone(&shop.dead_pod("web"));
    sidecar.stop();
}
