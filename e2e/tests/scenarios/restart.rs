//! A requested restart replaces each pod exactly once, within the limits, whoever carries it out.

use revkeeper_e2e::{Namespace, Object, READY_AFTER_LABEL, Write, manifest, until};
use serde_json::{Value, json};

use crate::support::{assert_at_rest, assert_contains, assert_none, planned, shop, three_kinds};

const LABEL: &str = "revkeeper/restart-before";

fn ask(shop: &Namespace, workload: &Object, cutoff: impl ToString) {
    shop.patch(workload, &json!({"metadata": {"labels": {LABEL: cutoff.to_string()}}}));
}

fn seconds(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<k8s_openapi::jiff::Timestamp>().unwrap().as_second()
}

#[test]
fn each_kind_exactly_once_with_a_future_cutoff_unready_replacements_a_kill_and_two_sidecars() {
    let shop = Namespace::shared("restart-once");
    let workloads = shop.install(three_kinds(3, ""));
    let (old, availability) = (shop.pods(), shop.availability());
    let created = || workloads.each_ref().map(|workload| shop.created(workload.name()));
    let revkeeper = shop.revkeeper().restarting();
    let mut first = revkeeper.run("--enforce");

    shop.crash_new_pods(true);
    let cutoff = shop.next_second() + 3;
    workloads.iter().for_each(|workload| ask(&shop, workload, cutoff));
    for workload in &workloads {
        let replacement = shop.await_crash(workload.name());
        assert!(seconds(&replacement["metadata"]["creationTimestamp"]) >= cutoff, "{replacement} came early");
        let report = format!(
            "replacement {} is not ready: container app exited with code 1 (Error) and is in CrashLoopBackOff",
            replacement.name()
        );
        first.process.await_line(&report);
        let mut plan = revkeeper.scan();
        plan.retain(|directive| directive["rule"] != "failing-revision");
        assert_contains(&planned(&plan, "restart", "report", workload), &report);
    }
    drop(first);
    assert_eq!(created(), [4, 4, 3]);

    // With a Lease each, both believe that they lead.
    let mut both = ["left", "right"].map(|lease| revkeeper.run(&format!("--enforce --lease-name {lease}")));
    both.iter_mut().for_each(|sidecar| sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0));
    shop.crash_new_pods(false);
    for workload in &workloads {
        assert_eq!(shop.await_replaced(workload, &old)["spec"], workload["spec"]);
    }
    assert_at_rest(&revkeeper);
    both.into_iter().for_each(|sidecar| _ = sidecar.stop());

    assert_eq!(created(), [6, 6, 4]);
    assert_eq!(workloads.each_ref().map(|workload| availability.lowest(workload.name())), [2, 2, 1]);
    assert!(revkeeper.workload_writes().iter().all(Write::is_eviction));
    assert_eq!(revkeeper.config_reads(), [""; 0], "no workload has opted in");
}

#[test]
fn max_unavailable_and_min_ready_seconds_set_the_pace() {
    let shop = Namespace::shared("restart-pace");
    let slow = json!({"spec": {"minReadySeconds": 2, "template": {"metadata": {"labels": {READY_AFTER_LABEL: "2"}}}}});
    let [web] = shop.install([manifest::merged(manifest::probed(manifest::deployment("web", 4)), slow)]);
    let (old, availability) = (shop.pods(), shop.availability());
    let revkeeper = shop.revkeeper().restarting().settings(&json!({"rules": {"restart": {"maxUnavailable": 2}}}));

    let mut restart = revkeeper.spawn("restart deploy/web");
    // If the first step takes only one pod, the next two go once its replacement is proven.
    let two_down = ["2 old pods to go, 2 of 4 available", "1 old pod to go, 2 of 4 available"];
    restart.eventually("it to wait", |it| two_down.iter().any(|line| it.stdout().contains(line)).then_some(()));
    restart.finish().succeeds();
    shop.await_replaced(&web, &old);

    let mut new = shop.pods();
    new.sort_by_key(|pod| seconds(&pod["metadata"]["creationTimestamp"]));
    let mut ready = [0, 1].map(|at| seconds(&new[at].condition("Ready")["lastTransitionTime"]));
    ready.sort();
    for (ready, next) in ready.into_iter().zip(&new[2..]) {
        assert!(seconds(&next["metadata"]["creationTimestamp"]) >= ready + 2, "{next} came early");
    }
    assert_eq!((shop.created("web"), availability.lowest("web")), (8, 2));
}

#[test]
fn it_waits_for_a_pause_a_rollout_missing_config_and_a_budget_and_says_so() {
    let shop = Namespace::shared("restart-waits");
    let needy = json!({"spec": {"template": {"spec": {"volumes": [{"name": "db", "secret": {"secretName": "db"}}]}}}});
    let [paused, rolling, needy, guarded] = shop.install([
        manifest::deployment("paused", 2),
        manifest::deployment("rolling", 2),
        manifest::merged(manifest::deployment("needy", 2), needy),
        manifest::deployment("guarded", 2),
    ]);
    let old = shop.pods();
    shop.kubectl("rollout pause deployment/paused");
    shop.failed_rollout("rolling", 1);
    shop.kubectl("create poddisruptionbudget guard --selector=app=guarded --min-available=2");
    until("the budget to count the pods", || shop.list("PodDisruptionBudget")[0].count("currentHealthy") == 2);
    let revkeeper = shop.revkeeper().tracking();

    let mut restart = revkeeper.spawn("restart --all");
    for (name, why) in [
        ("paused", "waiting: it is paused"),
        ("rolling", "waiting: it is in the middle of a rollout"),
        ("needy", "waiting: Secret db is required and missing"),
        ("guarded", "budget"),
    ] {
        let says = |line: &str| line.starts_with(&format!("deployment/{name}")) && line.contains(why);
        restart.eventually(why, |it| it.stdout().lines().any(says).then_some(()));
    }
    assert!(old.iter().all(|pod| shop.keeps(pod)));

    shop.kubectl("rollout resume deployment/paused");
    shop.set_image("rolling", "rolling:2");
    shop.apply(&manifest::config("Secret", "db", &json!({})));
    shop.kubectl("delete poddisruptionbudget guard");
    restart.finish().succeeds().says("Restarted 4 of 4 workloads.");

    let created = [&paused, &rolling, &needy, &guarded].map(|it| shop.created(shop.await_replaced(it, &old).name()));
    assert_eq!(created, [4, 5, 4, 4], "the rollout's own pods, one of them broken, are all that `rolling` gets");
}

#[test]
fn an_unreadable_label_is_reported_and_restarts_nothing() {
    let shop = shop("restart-unreadable", 2);
    let web = shop.await_complete("web");
    ask(&shop, &web, "now");
    let revkeeper = shop.revkeeper().restarting();

    let mut sidecar = revkeeper.run("--enforce");
    assert_contains(&sidecar.process.await_line("not a time in Unix seconds"), "deployment/web");
    sidecar.stop();

    assert_none(&revkeeper.workload_writes());
}
