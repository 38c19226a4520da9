//! `blocking-pod` on StatefulSets that a real kubelet cannot start.

use revkeeper_e2e::{
    Namespace, Object, Revkeeper, eventually,
    manifest::{self, container, merged},
    until,
};
use serde_json::{Value, json};

fn stateful_set(name: &str, replicas: u32, image: &str) -> Value {
    container(
        merged(manifest::workload("StatefulSet", name), json!({"spec": {"replicas": replicas}})),
        json!({"image": image}),
    )
}

fn enforcing(shop: &Namespace) -> Revkeeper<'_> {
    let revkeeper = shop.revkeeper().restarting();
    revkeeper.grant_everywhere(&json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]));
    revkeeper.settings(&json!({"rules": {"blocking-pod": {"mode": "enforce", "after": "0s"}}}))
}

fn await_broken(shop: &Namespace, name: &str) -> Object {
    let fails = |pod: &Object| {
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"]
            .as_str()
            .is_some_and(|it| it.contains("Image"))
    };
    eventually(&format!("{name} to fail to pull"), || shop.find("Pod", name).filter(fails))
}

fn evicted(revkeeper: &Revkeeper<'_>) -> Vec<String> {
    let mut names =
        Vec::from_iter(revkeeper.workload_writes().into_iter().filter(|it| it.succeeded()).map(|it| it.name));
    names.sort();
    names
}

#[test]
fn it_frees_a_stateful_set_after_a_rollback_and_after_a_broken_first_deploy() {
    let shop = Namespace::on_node("blocking");
    let [back] = shop.install([stateful_set("back", 2, "db:1")]);
    let serving = shop.find("Pod", "back-0").unwrap();
    let revkeeper = enforcing(&shop);
    let _sidecar = revkeeper.run("--enforce");

    shop.apply(&stateful_set("back", 2, "db:broken"));
    let first = shop.apply(&stateful_set("first", 2, "db:broken"));
    let broken = ["back-1", "first-0"].map(|name| await_broken(&shop, name));
    shop.kubectl("rollout undo statefulset/back");
    shop.apply(&stateful_set("first", 2, "db:1"));

    broken.iter().for_each(|pod| shop.await_gone(pod));
    until("both to serve", || shop.serving("db:1").len() == 4);
    shop.await_settled(&back);
    shop.await_settled(&first);
    assert!(shop.keeps(&serving));
    assert_eq!(evicted(&revkeeper), ["back-1", "first-0"]);
}

#[test]
fn it_takes_no_pod_under_a_partition_on_delete_or_a_template_that_is_still_broken() {
    let shop = Namespace::on_node("not-blocking");
    let strategy = |name, strategy: Value| {
        move |image| merged(stateful_set(name, 1, image), json!({"spec": {"updateStrategy": strategy}}))
    };
    let sets = [
        strategy("partition", json!({"rollingUpdate": {"partition": 1}})),
        strategy("manual", json!({"type": "OnDelete"})),
        strategy("control", json!({"rollingUpdate": {"partition": 0}})),
    ];
    shop.apply(&manifest::list(sets.iter().map(|set| set("db:broken")).chain([stateful_set("still", 1, "db:broken")])));
    let staying = ["partition-0", "manual-0", "still-0"].map(|name| await_broken(&shop, name));
    await_broken(&shop, "control-0");
    shop.apply(&manifest::list(sets.iter().map(|set| set("db:1"))));
    until("the changes to be seen", || shop.list("StatefulSet").iter().all(Object::is_observed));

    let revkeeper = enforcing(&shop);
    revkeeper.exec("sweep --yes").succeeds();
    assert_eq!(evicted(&revkeeper), ["control-0"]);
    assert!(staying.iter().all(|pod| shop.keeps(pod)));
}
