//! One Secret with several consumers, under a sidecar with no settings.

use std::{collections::BTreeSet, time::Duration};

use revkeeper_e2e::{
    BAD_CONFIG, NODES, Namespace, Object, Revkeeper, Sidecar,
    manifest::{self, deployment, merged, probed},
    until, within,
};
use serde_json::{Value, json};

const SECRET: &str = "credentials";
/// At default settings a rotation waits for the debounce, and for two or three pods in turn to be proven.
const ROTATION: Duration = Duration::from_secs(300);

fn secret(name: &str, password: &str) -> Value {
    manifest::config("Secret", name, &json!({"password": password}))
}

fn consumer(workload: Value, how: &str, secret: &str) -> Value {
    manifest::tracking(workload, how, &[("Secret", secret)])
}

/// Its one pod can be replaced without a gap only by a rollout that surges.
fn daemon_set(name: &str) -> Value {
    let surging = json!({"spec": {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}});
    merged(manifest::workload("DaemonSet", name), surging)
}

fn enforce(shop: &Namespace, revkeeper: &Revkeeper<'_>, workloads: &[Object]) -> Sidecar {
    let sidecar = revkeeper.run("--enforce");
    let is_recorded = |workload| shop.reread(workload).is_some_and(|it| it.has_config_record());
    until("the config to be recorded", || workloads.iter().all(is_recorded));
    shop.next_second();
    sidecar
}

/// Waits until each pod of these workloads answers with this password, and none is left over.
#[track_caller]
fn await_password(shop: &Namespace, workloads: &[&Object], password: &str) {
    let has_it = |pod: &Object| pod.is_serving() && shop.fetch(pod, "/password").is_some_and(|it| it == password);
    for workload in workloads {
        let wanted = workload["spec"]["replicas"].as_u64().unwrap_or(1) as usize;
        within(ROTATION, &format!("{workload} to have the password {password}"), || {
            let pods = shop.pods_of(workload.name());
            (pods.len() == wanted && pods.iter().all(has_it)).then_some(())
        });
    }
}

fn has_crashed_twice(pod: &Object) -> bool {
    let container = &pod["status"]["containerStatuses"][0];
    let ended = container["restartCount"].as_u64().unwrap_or_default() + u64::from(!pod.is_serving());
    ended >= 2
}

/// Every other workload has a readiness probe, starting with the one at `first_probed`.
fn a_bad_secret_is_held_and_its_correction_reaches_every_pod(dies_after: u32, first_probed: usize) {
    let shop = Namespace::on_node(&format!("canary-{dies_after}s"));
    let mut manifests = [
        (deployment("single", 1), "evict"),
        (deployment("api", 2), "evict"),
        (deployment("web", 2), "evict"),
        (deployment("worker", 1), "rollout"),
        (merged(manifest::workload("StatefulSet", "db"), json!({"spec": {"replicas": 2}})), "evict"),
        (daemon_set("agent"), "rollout"),
    ]
    .map(|(workload, how)| manifest::dying(consumer(workload, how, SECRET), dies_after));
    manifests.iter_mut().skip(first_probed).step_by(2).for_each(|workload| *workload = probed(workload.take()));
    shop.install([secret(SECRET, "first"), manifest::budget("single")]);
    let workloads = shop.install(manifests);
    let (old, availability, revkeeper) = (shop.pods(), shop.availability(), shop.revkeeper().tracking());
    let viewer = shop.revkeeper_without_rights().viewing().policy(None);
    let sidecar = enforce(&shop, &revkeeper, &workloads);
    let old_pods_of = |app| old.iter().filter(move |pod| pod.label("app") == Some(app));
    let new_pods = || shop.pods().into_iter().filter(|pod| old.iter().all(|old| old.uid() != pod.uid()));

    shop.merge("Secret", SECRET, &secret(SECRET, BAD_CONFIG));

    // A pod that is Ready again after its first crash must not lift the hold.
    let mut reached = BTreeSet::new();
    within(ROTATION, "two canaries to fail, and to crash again", || {
        reached.extend(new_pods().filter_map(|pod| pod.label("app").map(String::from)));
        assert!(reached.len() <= 2, "the bad Secret reached {reached:?}");
        let failed = ["Deployment", "StatefulSet", "DaemonSet"].into_iter().flat_map(|kind| shop.list(kind));
        (failed.filter(Object::has_failed_replacement).count() == 2 && new_pods().all(|pod| has_crashed_twice(&pod)))
            .then_some(())
    });
    viewer.exec("status").says(&format!("Secret {SECRET}"));
    let apps = || workloads.iter().map(Object::name);
    assert_eq!(apps().filter(|app| shop.created(app) > old_pods_of(app).count()).count(), 2);
    for app in apps() {
        let answers = |pod: &Object| shop.keeps(pod) && shop.fetch(pod, "/password").is_some_and(|it| it == "first");
        assert!(old_pods_of(app).any(answers), "{app} has no good pod left");
    }

    shop.merge("Secret", SECRET, &secret(SECRET, "second"));

    await_password(&shop, &workloads.each_ref(), "second");
    sidecar.stop();
    apps().for_each(|app| assert!(availability.lowest(app) >= 1, "{app} stopped serving"));
}

#[test]
fn a_secret_that_kills_pods_after_one_second_reaches_two_of_six_workloads_until_it_is_corrected() {
    a_bad_secret_is_held_and_its_correction_reaches_every_pod(1, 1);
}

#[test]
fn a_secret_that_kills_pods_after_six_seconds_reaches_two_of_six_workloads_until_it_is_corrected() {
    a_bad_secret_is_held_and_its_correction_reaches_every_pod(6, 0);
}

#[test]
fn a_secret_that_kills_pods_after_twenty_seconds_reaches_two_of_six_workloads_until_it_is_corrected() {
    a_bad_secret_is_held_and_its_correction_reaches_every_pod(20, 1);
}

#[test]
fn a_good_secret_gets_past_a_first_consumer_that_is_paused_unschedulable_or_broken() {
    const CASES: [&str; 3] = ["paused", "unschedulable", "broken"];
    let shop = Namespace::on_node("canary-good");
    let label_node = |change: &str| shop.kubectl(&format!("label node/{} e2e/canary{change}", NODES[0]));
    label_node("=fits");
    shop.install(CASES.map(|case| secret(case, "first")));
    // A lone pod that can surge risks least, and these are first by name too.
    let [paused, unschedulable, broken] =
        CASES.map(|case| probed(consumer(deployment(&format!("a-{case}"), 1), "evict", case)));
    let unschedulable =
        merged(unschedulable, json!({"spec": {"template": {"spec": {"nodeSelector": {"e2e/canary": "fits"}}}}}));
    let broken = manifest::running(broken, "grep -q first /config/password || exit 1; exec serve");
    let first = shop.install([paused, unschedulable, broken]);
    let [paused, unschedulable, broken] = &first;
    let webs = shop.install(CASES.map(|case| probed(consumer(deployment(&format!("web-{case}"), 2), "evict", case))));
    let agents =
        shop.install(CASES.map(|case| probed(consumer(daemon_set(&format!("agent-{case}")), "rollout", case))));
    let all = [first.clone(), webs.clone(), agents.clone()].concat();
    let (availability, revkeeper) = (shop.availability(), shop.revkeeper().tracking());
    let sidecar = enforce(&shop, &revkeeper, &all);
    shop.kubectl(&format!("rollout pause {paused}"));
    label_node("-");

    CASES.iter().for_each(|case| _ = shop.merge("Secret", case, &secret(case, "second")));

    await_password(&shop, &Vec::from_iter(webs.iter().chain(&agents)), "second");
    let tried = [paused, unschedulable, broken].map(|workload| shop.created(workload.name()) > 1);
    assert_eq!(tried, [false, true, true], "the two that could begin were the first canaries");

    shop.kubectl(&format!("rollout resume {paused}"));
    label_node("=fits");

    await_password(&shop, &[paused, unschedulable], "second");
    sidecar.stop();
    all.iter().for_each(|workload| assert!(availability.lowest(workload.name()) >= 1, "{workload} stopped serving"));
}
