//! A change to a Secret with several consumers goes to one of them first.

use revkeeper_e2e::{BAD_CONFIG, Cluster, Namespace, Object, eventually, manifest, until};
use serde_json::{Value, json};

use crate::{
    support::{assert_contains, three_kinds},
    tracking::{Sentinel, await_recorded, change, holding},
};

const SECRET: &str = "credentials";

fn settings(debounce: &str) -> Value {
    json!({"rules": {"config-change": {"debounce": debounce, "settle": "6s"}, "restart": {"settle": "6s"}}})
}

/// Two single pods that can surge, and so go first, and then two pods of each kind.
fn consumers(shop: &Namespace) -> [Object; 5] {
    let [web, db, agent] = three_kinds(2, "");
    let workloads = [manifest::deployment("one", 1), manifest::deployment("two", 1), web, db, agent];
    shop.apply(&holding("Secret", SECRET, "first"));
    shop.install(workloads.map(|it| manifest::dying(manifest::tracking(it, "evict", &[("Secret", SECRET)]), 1)))
}

fn has_label(shop: &Namespace, workload: &Object, prefix: &str) -> bool {
    let workload = shop.reread(workload).expect("the workload");
    workload["metadata"]["labels"].as_object().into_iter().flatten().any(|(label, _)| label.starts_with(prefix))
}

/// The messages of those about config, from the report that the sidecar publishes.
fn critical_findings(shop: &Namespace) -> Vec<String> {
    let path = format!("/apis/openreports.io/v1alpha1/namespaces/{}/reports", shop.name);
    let reports = shop.api().get(&path).json();
    let results = reports["items"][0]["results"].as_array().into_iter().flatten();
    let critical = results.filter(|it| it["rule"] == "config-change" && it["severity"] == "high");
    critical.map(|it| it["message"].as_str().expect("a message").into()).collect()
}

#[test]
fn the_hold_outlasts_the_leader_has_one_finding_and_yields_to_a_request_and_to_the_correction() {
    // Its own, because it gets the CRD for reports.
    let shop = Cluster::start().namespace("shop");
    shop.apply(&manifest::custom_resource_definition("openreports.io/v1alpha1", "Report", "reports", "Namespaced"));
    let (workloads, witness) = (consumers(&shop), Sentinel::new(&shop));
    let [one, two, web, ..] = &workloads;
    let created = || workloads.each_ref().map(|workload| shop.created(workload.name()));
    let (old, availability) = (shop.pods(), shop.availability());
    let revkeeper = shop.revkeeper().tracking().settings(&settings("1s"));
    let verbs = ["list", "create", "patch", "delete"];
    revkeeper.grant(&json!([{"apiGroups": ["openreports.io"], "resources": ["reports"], "verbs": verbs}]));
    let leader = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    change(&shop, "Secret", SECRET, BAD_CONFIG);
    until("two canaries to fail", || [one, two].iter().all(|it| shop.reread(it).unwrap().has_failed_replacement()));
    drop(leader);
    let mut successor = revkeeper.run("--enforce --publish reports --metrics-by-namespace");
    successor.await_metric("revkeeper_leader", &[], |is_leader| is_leader == 1.0);
    witness.pass();

    assert_eq!(created(), [2; 5], "one more pod for each canary, and none for the others");
    successor.await_metric("revkeeper_failed_canaries", &[("namespace", "shop")], |count| count == 2.0);
    let critical = eventually("a critical finding", || Some(critical_findings(&shop)).filter(|it| !it.is_empty()));
    let [reason] = &critical[..] else { panic!("more than one critical finding: {critical:#?}") };
    assert_contains(reason, &format!("Secret {SECRET}"));
    assert_contains(reason, "of deployment/one, deployment/two have failed");
    let (_, held) = reason.split_once("held back from").expect("who is held");
    workloads[2..].iter().for_each(|workload| assert_contains(held, &workload.to_string()));

    let restart = revkeeper.spawn(&format!("restart {web}"));
    shop.await_crash("web");
    drop(restart);
    witness.pass();
    assert_eq!(created(), [2, 2, 3, 2, 2], "the request takes one pod, and lifts no other workload's hold");

    change(&shop, "Secret", SECRET, "second");
    let outdated = [old, shop.pods()].concat();
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &outdated));
    successor.await_metric("revkeeper_failed_canaries", &[], |count| count == 0.0);
    successor.stop();
    workloads.iter().for_each(|workload| assert!(availability.lowest(workload.name()) >= 1, "{workload}"));
}

#[test]
fn a_team_with_the_view_role_follows_a_rotation_from_first_sight_to_the_end() {
    let shop = Namespace::shared("canary-view");
    let workloads = consumers(&shop);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking().settings(&settings("8s")));
    let viewer = shop.revkeeper_without_rights().viewing().policy(None);
    let sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));
    let names = workloads.each_ref().map(ToString::to_string).join(" ");
    let config_states = || {
        let status = viewer.exec("status -o json").json();
        Vec::from_iter(status["workloads"].as_array().unwrap().iter().map(|it| it["config"].clone()))
    };
    let at_rest = config_states();

    change(&shop, "Secret", SECRET, "second");
    until("the change to be seen", || workloads.iter().all(|it| has_label(&shop, it, "revkeeper/config-changing.")));
    let wait = viewer.spawn(&format!("wait {names} --stable-for 1s"));
    let seen = config_states();

    assert!(seen.iter().zip(&at_rest).all(|(seen, at_rest)| seen != at_rest), "{seen:#?}");
    wait.finish().succeeds();
    assert!(!old.iter().any(|pod| shop.keeps(pod)), "it did not wait to the end");
    until("status to show the end", || config_states() == at_rest);
    sidecar.stop();
}
