//! Which pods a change of config takes, however it is applied and whatever happens around it.

use revkeeper_e2e::{Namespace, Object, Revkeeper, manifest, until};
use serde_json::{Value, json};

use crate::{
    support::{assert_at_rest, assert_contains, done, eviction, planned, three_kinds},
    tracking::{await_recorded, change, debounce, holding, recording},
};

fn tracking(replicas: u32, how: &str) -> Value {
    manifest::tracking(manifest::deployment("web", replicas), how, &[("Secret", "db")])
}

fn evictions(revkeeper: &Revkeeper<'_>) -> Vec<String> {
    done(revkeeper).into_iter().filter(|write| write.contains("eviction")).collect()
}

#[test]
fn string_data_that_is_applied_on_the_server_over_a_created_secret_restarts_once() {
    let shop = Namespace::shared("config-string-data");
    shop.kubectl("create secret generic db --from-literal=key=1");
    shop.next_second();
    let [web] = shop.install([tracking(2, "evict")]);
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let apply = |value| {
        shop.apply(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"key": value}}),
        )
    };

    let (old, sidecar) = (shop.pods(), revkeeper.run("--enforce"));
    recording(&shop, &web, || _ = apply("2"));
    shop.await_replaced(&web, &old);
    sidecar.stop();

    // With no sidecar watching, and the pods written to since, only the Secret's own time says which are old.
    let old = shop.pods();
    shop.next_second();
    apply("3");
    shop.kubectl("annotate pods --all touched=true");
    let _sidecar = revkeeper.run("--enforce");
    shop.await_replaced(&web, &old);
    assert_at_rest(&revkeeper);
    assert_eq!(shop.created("web"), 6);
}

#[test]
fn the_correction_of_config_that_stalled_a_rollout_reaches_every_kind() {
    let shop = Namespace::shared("config-corrected");
    shop.apply(&holding("Secret", "db", "1"));
    let workloads = shop.install(three_kinds(2, "").map(|it| manifest::tracking(it, "rollout", &[("Secret", "db")])));
    let all_at_once = manifest::merged(debounce("0s"), json!({"rules": {"config-change": {"canary": false}}}));
    let revkeeper = shop.revkeeper().tracking().settings(&all_at_once);
    let _sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    shop.crash_new_pods(true);
    change(&shop, "Secret", "db", "typo");
    let stuck = workloads.each_ref().map(|workload| shop.await_crash(workload.name()));
    let old = shop.pods();
    shop.next_second();
    change(&shop, "Secret", "db", "corrected");
    // These pods would recover with the others, as one that only reads its config at start does not.
    stuck.iter().for_each(|pod| shop.await_gone(pod));
    shop.crash_new_pods(false);

    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));
    assert_at_rest(&revkeeper);
}

#[test]
fn a_change_that_is_undone_within_the_debounce_replaces_just_the_pod_that_started_meanwhile() {
    let shop = Namespace::shared("config-undone");
    let [_, web] = shop.install([holding("Secret", "db", "A"), tracking(2, "evict")]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking().settings(&debounce("1h")));
    let mut sidecar = revkeeper.run("--enforce --log-level debug");
    await_recorded(&shop, &web);

    change(&shop, "Secret", "db", "B");
    sidecar.process.await_line("further changes are being gathered");
    shop.kubectl("scale deployment/web --replicas=3");
    shop.await_settled(&web);
    let meanwhile = shop.pods().into_iter().find(|pod| old.iter().all(|old| old.uid() != pod.uid())).unwrap();
    let reads = revkeeper.config_reads().len();
    change(&shop, "Secret", "db", "A");
    until("the Secret to be read again", || revkeeper.config_reads().len() > reads);
    revkeeper.rewrite_settings(&debounce("0s").to_string());

    shop.await_replaced(&web, std::slice::from_ref(&meanwhile));
    assert_at_rest(&revkeeper);
    assert_eq!(evictions(&revkeeper), [eviction(&meanwhile)]);
}

#[test]
fn a_secret_that_changes_faster_than_a_restart_takes_reaches_every_pod() {
    let shop = Namespace::shared("config-restless");
    let [_, web] = shop.install([holding("Secret", "db", "0"), tracking(3, "evict")]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking().keyed().settings(&debounce("0s")).policy(None));
    let sweep = || revkeeper.exec("sweep --yes --no-wait").succeeds();
    sweep();

    // Each sweep takes one step: the first records the change, and the second evicts one pod.
    for round in 1..=3 {
        shop.next_second();
        change(&shop, "Secret", "db", &round.to_string());
        sweep();
        sweep();
        shop.await_settled(&web);
    }
    assert_eq!(Vec::from_iter(old.iter().filter(|pod| shop.keeps(pod)).map(Object::name)), [""; 0]);
}

#[test]
fn scan_names_what_blocks_a_change() {
    let shop = Namespace::shared("config-blocked");
    let [_, web] = shop.install([holding("Secret", "db", "1"), tracking(2, "rollout")]);
    let revkeeper = shop.revkeeper().tracking().keyed();
    revkeeper.exec("sweep --yes").succeeds();
    shop.kubectl("rollout pause deployment/web");
    change(&shop, "Secret", "db", "2");

    assert_contains(
        &planned(&revkeeper.scan(), "config-change", "report", &web),
        "the restart will wait: it is paused",
    );
}
