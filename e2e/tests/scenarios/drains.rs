//! Cordons and drains. Each test has a cluster of its own, since nodes are in no namespace.

use revkeeper_e2e::{Cluster, NODES, Namespace, Object, Process, Write, eventually, manifest, until};
use serde_json::{Value, json};

use crate::{
    restarting::{is_gated, left, start_on},
    support::assert_contains,
};

const OTHER: &str = NODES[0];
const NODE: &str = NODES[1];

/// Its pods start only when the test gives them a node, which for the first is [`NODE`].
fn on_the_node(shop: &Namespace, workload: Value, has_budget: bool) -> Object {
    let workload = shop.apply(&manifest::gated(workload));
    let pod = start_on(shop, workload.name(), NODE);
    shop.await_settled(&workload);
    if has_budget {
        let budget = shop.apply(&manifest::budget(workload.name()));
        until("the budget to be counted", || shop.reread(&budget).is_some_and(|it| it.count("currentHealthy") == 1));
    }
    pod
}

fn single(name: &str) -> Value {
    manifest::probed(manifest::deployment(name, 1))
}

fn stateful(name: &str) -> Value {
    manifest::merged(manifest::workload("StatefulSet", name), json!({"spec": {"replicas": 1}}))
}

fn moved(shop: &Namespace) -> Vec<Object> {
    let is_moved = |pod: &Object| pod.controller()["kind"] == "Deployment" && !pod.is_terminating();
    shop.pods().into_iter().filter(is_moved).collect()
}

fn await_handed_back(shop: &Namespace, old: &[Object]) {
    until("only the old pods to be left, each under its ReplicaSet", || {
        moved(shop).is_empty() && !shop.pods().iter().any(is_gated) && old.iter().all(|pod| shop.keeps(pod))
    });
}

#[test]
fn the_rule_only_reports_until_it_is_enforced_and_then_takes_turns_and_heeds_an_uncordon() {
    let shop = Cluster::start().namespace("shop");
    let old = [on_the_node(&shop, single("api"), true), on_the_node(&shop, single("web"), false)];
    let revkeeper = shop.revkeeper().draining().settings(&json!({}));
    let mut sidecar = revkeeper.run("--enforce");
    let found = [("rule", "drain")];

    shop.kubectl(&format!("taint node {NODE} karpenter.sh/disrupted:NoSchedule"));
    sidecar.await_metric("revkeeper_findings", &found, |count| count == 1.0);
    shop.apply(&manifest::budget("web"));
    sidecar.await_metric("revkeeper_findings", &found, |count| count == 2.0);
    assert_contains(&json!(revkeeper.scan()).to_string(), "tainted for removal (karpenter.sh/disrupted)");
    assert!(revkeeper.workload_writes().is_empty());

    revkeeper.rewrite_settings("rules: {drain: {mode: enforce, maxWorkloads: 1}}");
    eventually("a pod to be moved", || moved(&shop).pop());
    shop.kubectl(&format!("taint node {NODE} karpenter.sh/disrupted-"));
    await_handed_back(&shop, &old);
    assert_eq!(shop.created("api") + shop.created("web"), 3);

    shop.kubectl(&format!("cordon {NODE}"));
    for _ in &old {
        let pod = eventually("a pod to be moved", || moved(&shop).pop());
        start_on(&shop, pod.label("app").unwrap(), OTHER);
        assert!(moved(&shop).iter().all(|it| it.uid() == pod.uid()) || !shop.keeps(&pod));
        shop.await_gone(&pod);
    }
    assert!(revkeeper.workload_writes().iter().all(|write| write.resource.starts_with("pods")));
}

#[test]
fn status_and_restart_for_a_node_say_what_they_cannot_do_and_a_sidecar_finishes_what_was_begun() {
    let shop = Cluster::start().namespace("shop");
    let old = [on_the_node(&shop, single("api"), true), on_the_node(&shop, single("web"), false)];
    let db = on_the_node(&shop, stateful("db"), true);
    shop.install([manifest::workload("DaemonSet", "agent")]);
    shop.apply(&manifest::merged(manifest::pod("tool"), json!({"spec": {"nodeName": NODE}})));
    let template = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}});
    let job = shop.apply(&json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "report"}, "spec": {"template": template}}));
    let of_job = json!({"metadata": {"ownerReferences": [job.as_owner()]}, "spec": {"nodeName": NODE}});
    shop.apply(&manifest::merged(manifest::pod("report-a"), of_job));
    let command = shop.revkeeper().draining();

    let status = command.exec(&format!("status --node {NODE} -o json")).succeeds().json();
    let outcome =
        |it: &Value| format!("{} {}", it["target"]["name"].as_str().unwrap(), it["outcome"].as_str().unwrap());
    let outcomes = Vec::from_iter(status["workloads"].as_array().unwrap().iter().map(outcome));
    assert_eq!(outcomes, ["api held", "db held", "tool lost", "web down", "report evicted", "agent stays"]);
    let text = command.exec(&format!("status --node {NODE}")).succeeds().stdout;
    assert_contains(&text, "A drain would be blocked by 2 workloads, lose 1 pod, and take down 1 workload.");
    let kinds = "nodes,deployments,replicasets,statefulsets,daemonsets,pods,poddisruptionbudgets";
    let dump = shop.file("dump.yaml", &shop.kubectl(&format!("get {kinds} -o yaml")));
    assert_eq!(command.exec(&format!("status --node {NODE} -f {}", dump.display())).succeeds().stdout, text);

    command.exec("restart --node nod-2").fails(2, "there is no node nod-2; did you mean node-2?");
    command.exec(&format!("restart --node {NODE}")).fails(2, "is not cordoned");
    shop.cluster.shell(&format!("revkeeper status --node {NODE} -n shpo")).fails(2, "there is no namespace shpo");
    assert!(command.writes().is_empty());

    shop.kubectl(&format!("cordon {NODE}"));
    let restart = command.spawn(&format!("restart --node {NODE}"));
    until("both pods to be moved", || moved(&shop).len() == 2);
    shop.kubectl(&format!("uncordon {NODE}"));
    restart.finish().exits(1).says("is no longer cordoned").says("only a Deployment can");
    await_handed_back(&shop, &old);

    shop.kubectl(&format!("cordon {NODE}"));
    let killed = command.spawn(&format!("restart --node {NODE}"));
    until("both pods to be moved", || moved(&shop).len() == 2);
    drop(killed);
    // It may not read nodes, and has the default settings.
    let revkeeper = shop.revkeeper();
    let _sidecar = revkeeper.run("--enforce");
    for pod in &old {
        start_on(&shop, pod.label("app").unwrap(), OTHER);
        shop.await_gone(pod);
    }
    assert!(shop.keeps(&db) && revkeeper.workload_writes().iter().all(Write::is_eviction));
}

#[test]
fn two_requests_for_two_nodes_never_take_both_replicas() {
    let shop = Cluster::start().namespace("shop");
    let web = shop.apply(&manifest::gated(manifest::probed(manifest::deployment("web", 2))));
    let old = [start_on(&shop, "web", NODE), start_on(&shop, "web", OTHER)];
    shop.await_settled(&web);
    shop.kubectl(&format!("cordon {NODE} {OTHER}"));
    let command = shop.revkeeper().draining();

    let mut both = [NODE, OTHER].map(|node| command.spawn(&format!("restart --node {node}")));

    for restart in &mut both {
        let waits = |it: &Process| (it.stdout() + &it.stderr()).contains("1 of 2 available; waiting").then_some(());
        restart.eventually("it to wait with one pod down", waits);
    }
    assert_eq!(left(&shop, &old, "web"), 1);
}
