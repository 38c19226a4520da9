//! What counts as a change of config, and that each gives exactly one restart.

use base64::{Engine, engine::general_purpose::STANDARD};
use revkeeper_e2e::{Answer, Namespace, Relay, Write, manifest, until};
use serde_json::json;

use crate::{
    support::{assert_at_rest, assert_none, three_kinds},
    tracking::{Sentinel, await_recorded, change, debounce, holding, recording, records, stamps},
};

#[test]
fn two_objects_changed_together_give_one_restart_for_each_kind_and_no_value_gets_out() {
    const VALUES: [&str; 2] = ["correct-horse-battery", "tr0ub4dor-and-three"];
    let shop = Namespace::shared("config-together");
    shop.install([holding("ConfigMap", "app", "1"), holding("Secret", "unreferenced", VALUES[0])]);
    // As kubectl's client-side apply leaves it: with the data in an annotation too.
    let secret = shop.file("secret.json", &holding("Secret", "db", VALUES[0]).to_string());
    shop.kubectl(&format!("apply --validate=false -f {}", secret.display()));
    let [evicted, rolled] = ["evict", "rollout"].map(|how| {
        let tracking = |workload| manifest::tracking(workload, how, &[("ConfigMap", "app"), ("Secret", "db")]);
        shop.install(three_kinds(2, &format!("-{how}")).map(tracking))
    });
    let all = || evicted.iter().chain(&rolled);
    let (old, availability) = (shop.pods(), shop.availability());
    let server = shop.cluster.policy_server(&debounce("3s")).unwrap();
    let relay = Relay::tampering(&server, Answer::Plan);
    let revkeeper = shop.revkeeper().tracking().policy(Some(&relay.url()));
    let sidecar = revkeeper.run("--enforce --log-level debug");
    all().for_each(|workload| _ = await_recorded(&shop, workload));

    change(&shop, "ConfigMap", "app", "2");
    change(&shop, "Secret", "db", VALUES[1]);
    all().for_each(|workload| _ = shop.await_replaced(workload, &old));
    assert_at_rest(&revkeeper);
    let log = sidecar.stop().says("ConfigMap app, Secret db changed").stderr;

    for workload in all() {
        assert_eq!(shop.created(workload.name()), 4, "{workload}");
        assert!(availability.lowest(workload.name()) >= 1, "{workload}");
    }
    assert_eq!(all().map(|workload| stamps(&revkeeper, workload)).collect::<Vec<_>>(), [0, 0, 0, 1, 1, 1]);
    let writes = revkeeper.workload_writes();
    assert!(!writes.iter().any(|write| write.is_eviction() && write.name.contains("rollout")), "{writes:#?}");
    assert!(!writes.iter().any(|write| matches!(&*write.resource, "secrets" | "configmaps")), "{writes:#?}");
    assert!(!revkeeper.config_reads().iter().any(|read| read.contains("unreferenced")));

    let stored = shop.kubectl("get deployments,statefulsets,daemonsets,events -o json");
    for (place, text, proof) in [
        ("the log", log, "Secret db"),
        ("a snapshot", relay.heard(), "digest"),
        ("a label or Event", stored, "Secret db changed"),
    ] {
        assert!(text.contains(proof), "no {proof:?} in {place}");
        for value in VALUES.into_iter().flat_map(|value| [value.into(), STANDARD.encode(value)]) {
            assert!(!text.contains(&value), "{value} is in {place}");
        }
    }
}

#[test]
fn a_change_while_the_sidecar_is_down_gives_one_restart_and_nothing_else_gives_any() {
    let shop = Namespace::shared("config-quiet");
    let variable = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "key"}}});
    let mut web = manifest::tracking(manifest::deployment("web", 2), "evict", &[("ConfigMap", "app")]);
    web["spec"]["template"]["spec"]["containers"][0]["env"] = json!([variable]);
    let [.., web] = shop.install([holding("ConfigMap", "app", "1"), holding("Secret", "db", "1"), web]);
    let (sentinel, old) = (Sentinel::new(&shop), shop.pods());
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s")).policy(None);
    let [key, other_key] = ["0123456789abcdef", "fedcba9876543210"]
        .map(|key| format!("--enforce --digest-key-file {}", shop.file("key", key).display()));

    let first = revkeeper.run(&key);
    let first_sight = await_recorded(&shop, &web);
    shop.merge("Secret", "db", &json!({"stringData": {"unused": "2"}}));
    shop.merge("ConfigMap", "app", &json!({"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}}));
    sentinel.pass();
    let successor = revkeeper.run(&key);
    first.stop();
    assert!(shop.find("Secret", "revkeeper").is_none(), "it was given a key");
    sentinel.pass();
    successor.stop();
    assert_eq!((shop.created("web"), records(&shop, &web)), (2, first_sight));

    change(&shop, "Secret", "db", "2");
    let returned = revkeeper.run(&key);
    shop.await_replaced(&web, &old);
    sentinel.pass();
    returned.stop();
    assert_eq!(shop.created("web"), 4);

    let mut rekeyed = None;
    recording(&shop, &web, || rekeyed = Some(revkeeper.run(&other_key)));
    sentinel.pass();
    rekeyed.unwrap().stop().says("first observed");
    assert_eq!(shop.created("web"), 4);
}

#[test]
fn optional_objects_extras_binary_data_and_delete_and_recreate() {
    let shop = Namespace::shared("config-forms");
    let binary = |bytes| manifest::merged(holding("ConfigMap", "blob", ""), json!({"binaryData": {"blob": bytes}}));
    shop.install([holding("Secret", "db", "1"), holding("Secret", "licence", "1"), binary("AA==")]);
    let tracking = |name, objects| manifest::tracking(manifest::deployment(name, 2), "evict", objects);
    let init =
        json!({"name": "init", "image": "init:1", "envFrom": [{"configMapRef": {"name": "late", "optional": true}}]});
    let workloads = shop.install([
        manifest::merged(
            tracking("optional", &[]),
            json!({"spec": {"template": {"spec": {"initContainers": [init]}}}}),
        ),
        manifest::merged(
            tracking("extra", &[]),
            json!({"metadata": {"annotations": {"revkeeper/extra-secrets": "licence"}}}),
        ),
        tracking("binary", &[("ConfigMap", "blob")]),
        tracking("recreated", &[("Secret", "db")]),
    ]);
    let created = || workloads.each_ref().map(|workload| shop.created(workload.name()));
    let (sentinel, old) = (Sentinel::new(&shop), shop.pods());
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let mut sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    shop.kubectl("delete secret db");
    sidecar.process.await_line("Secret db is required and missing, so nothing is restarted");
    shop.apply(&holding("Secret", "db", "1"));
    sentinel.pass();
    assert_eq!(created(), [2; 4]);

    shop.kubectl("delete secret db");
    shop.install([holding("Secret", "db", "2"), holding("ConfigMap", "late", "1"), binary("AQ==")]);
    change(&shop, "Secret", "licence", "2");
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));

    shop.kubectl("annotate deployment/extra revkeeper/on-config-change-");
    until("its records to go", || records(&shop, &workloads[1]).is_empty());
    let fetches = || revkeeper.config_reads().iter().filter(|read| read.ends_with("licence")).count();
    let before = fetches();
    change(&shop, "Secret", "licence", "3");
    sentinel.pass();
    sidecar.stop();
    assert_eq!((created(), fetches()), ([4; 4], before));
}

#[test]
fn secrets_are_not_asked_for_until_a_workload_opts_in_and_a_missing_right_is_reported() {
    let shop = Namespace::shared("config-rights");
    let mut web = manifest::tracking(manifest::deployment("web", 2), "evict", &[("Secret", "db")]);
    web["metadata"]["annotations"] = json!({"reloader.stakater.com/auto": "true"});
    let [_, web] = shop.install([holding("Secret", "db", "1"), web]);
    let revkeeper = shop.revkeeper().restarting();

    let mut sidecar = revkeeper.run("--enforce");
    sidecar.process.await_line("reloader.stakater.com/auto is not honoured");
    assert_eq!(revkeeper.scan().len(), 1);
    assert_eq!(revkeeper.config_reads(), [""; 0]);

    shop.kubectl("annotate deployment/web revkeeper/on-config-change=evict");
    sidecar.process.await_line("Secret db could not be read, so nothing is restarted");
    assert_none(&revkeeper.workload_writes());

    let _revkeeper = revkeeper.tracking();
    await_recorded(&shop, &web);
    assert_eq!(shop.created("web"), 2);
}

#[test]
fn sweep_follows_an_extra_that_the_template_also_takes_one_key_of() {
    let shop = Namespace::shared("config-sweep");
    let mut web = manifest::tracking(manifest::deployment("web", 2), "evict", &[("Secret", "db")]);
    web["spec"]["template"]["spec"]["volumes"][0]["projected"]["sources"][0]["secret"]["items"] =
        json!([{"key": "key", "path": "key"}]);
    web["metadata"]["annotations"]["revkeeper/extra-secrets"] = "db".into();
    let [_, web] = shop.install([holding("Secret", "db", "1"), web]);
    let revkeeper = shop.revkeeper().tracking().keyed().settings(&debounce("0s")).policy(None);
    revkeeper.exec("sweep --yes").succeeds();
    shop.next_second();

    recording(&shop, &web, || {
        shop.merge("Secret", "db", &json!({"stringData": {"other": "2"}}));
        revkeeper.exec("sweep --yes").succeeds();
    });
    revkeeper.exec("sweep --yes").succeeds();

    assert_eq!(revkeeper.writes().into_iter().filter(Write::is_eviction).count(), 1, "a sweep takes it one step");
}

#[test]
fn a_sweep_that_is_agreed_to_at_its_prompt_makes_the_patch_it_showed() {
    let shop = Namespace::shared("config-prompt");
    shop.install([holding("ConfigMap", "app", "1")]);
    let web = shop.deploy(&manifest::tracking(manifest::deployment("web", 1), "evict", &[("ConfigMap", "app")]));
    let revkeeper = shop.revkeeper().tracking().keyed();

    let mut sweep = revkeeper.spawn("sweep");
    sweep.await_line("Go ahead?");
    sweep.type_in("y\n");

    sweep.finish().succeeds().says(&format!("patched {web}"));
    await_recorded(&shop, &web);
}
