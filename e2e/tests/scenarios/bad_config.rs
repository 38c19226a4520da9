//! A bad Secret costs a workload one serving pod at most, and its correction always lands.

use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e::{
    BAD_CONFIG, Namespace, Object, READY_AFTER_LABEL, Write, eventually,
    manifest::{self, dying, merged, never_ready},
    until,
};
use serde_json::json;

use crate::{
    restarting::{budget, change_secrets, consumer, evictions, good_secrets, hold_for, left, request_restart},
    support::assert_contains,
    tracking::{Sentinel, await_recorded, debounce, stamps},
};

#[track_caller]
fn await_restarted(shop: &Namespace, app: &str, times: u64) -> Object {
    let has_restarted = |pod: &Object| pod["status"]["containerStatuses"][0]["restartCount"].as_u64() >= Some(times);
    eventually(&format!("a container of {app} to restart"), || shop.pods_of(app).into_iter().find(has_restarted))
}

#[test]
fn replacements_that_are_ready_and_then_crash_take_no_further_pod() {
    let shop = Namespace::shared("bad-crashing");
    let apps = ["lone", "trio", "flapping"];
    good_secrets(&shop, &apps);
    let mut flapping = never_ready(consumer("flapping", 3, "evict"));
    flapping["metadata"] = json!({"name": "flapping"});
    let [lone, trio, ..] = shop.install([
        dying(consumer("lone", 1, "evict"), 2),
        dying(consumer("trio", 3, "evict"), 2),
        flapping,
        manifest::budget("lone"),
        manifest::budget("trio"),
    ]);
    let old = shop.pods();
    let revkeeper = shop.revkeeper().tracking().settings(&json!({"rules": {"config-change": {"debounce": "0s"}}}));
    let sidecar = revkeeper.run("--enforce");
    await_recorded(&shop, &lone);
    await_recorded(&shop, &trio);

    change_secrets(&shop, &apps, BAD_CONFIG);
    request_restart(&shop, &["flapping"]);
    shop.await_crash("flapping");
    let replacements = || {
        let is_new = |pod: &Object| old.iter().all(|it| it.uid() != pod.uid());
        let runs = |pod: &Object| pod["status"]["phase"] == "Running" && !pod.is_terminating();
        shop.pods_of("flapping").into_iter().filter(move |pod| is_new(pod) && runs(pod))
    };
    for _ in 0..3 {
        shop.next_second();
        replacements().for_each(|pod| shop.start_again(&pod));
        hold_for(&shop, 1);
        replacements().for_each(|pod| shop.exit(&pod));
        hold_for(&shop, 2);
    }
    await_restarted(&shop, "lone", 2);
    await_restarted(&shop, "trio", 2);
    sidecar.stop();

    assert_eq!(apps.map(|app| left(&shop, &old, app)), [1, 2, 2], "good pods of {apps:?}");
    let taken = |app| evictions(&revkeeper, app).into_iter().filter(Write::succeeded).count();
    assert_eq!(apps.map(taken), [0, 1, 1], "evictions in {apps:?}");
}

#[test]
fn rollout_undo_keeps_every_serving_pod_and_is_reported_if_it_opts_out() {
    let shop = Namespace::shared("bad-undone");
    let apps = ["crashing", "unready"];
    good_secrets(&shop, &apps);
    let slow = json!({"spec": {"template": {"metadata": {"labels": {READY_AFTER_LABEL: "2"}}}}});
    let [workloads @ .., late] = shop.install([
        merged(dying(consumer("crashing", 3, "rollout"), 1), slow),
        never_ready(consumer("unready", 3, "rollout")),
        manifest::deployment("late", 1),
    ]);
    shop.roll_out("late", "late:2");
    shop.kubectl("annotate deployment/late revkeeper/on-config-change=evict");
    shop.await_settled(&late);
    let (old, availability, sentinel) = (shop.pods(), shop.availability(), Sentinel::new(&shop));
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    change_secrets(&shop, &apps, BAD_CONFIG);
    let stamped = [await_restarted(&shop, "crashing", 1), shop.await_crash("unready")];
    sentinel.pass();
    shop.kubectl("rollout undo deployment/crashing deployment/unready deployment/late");
    stamped.iter().for_each(|pod| shop.await_gone(pod));
    hold_for(&shop, 2);
    sentinel.pass();
    assert_eq!(apps.map(|app| left(&shop, &old, app)), [3, 3], "good pods of {apps:?} after the undo");

    sidecar.stop();
    let mut sidecar = revkeeper.run("--enforce");
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);
    hold_for(&shop, 2);
    sentinel.pass();
    assert_eq!(apps.map(|app| left(&shop, &old, app)), [3, 3], "good pods of {apps:?} under the next sidecar");
    assert_eq!(apps.map(|app| evictions(&revkeeper, app).len()), [0, 0]);
    assert_eq!(workloads.each_ref().map(|workload| stamps(&revkeeper, workload)), [1, 1]);
    assert_eq!(apps.map(|app| availability.lowest(app)), [3, 3]);

    shop.await_replaced(&late, &old);
    let found = Vec::from_iter(revkeeper.scan().into_iter().filter(|it| it["target"] == late.as_target()));
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["severity"])), ["warning"], "{found:#?}");
    assert_contains(found[0]["reason"].as_str().unwrap(), "took away its annotation revkeeper/on-config-change");

    change_secrets(&shop, &apps, "corrected");
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));
}

#[test]
fn a_correction_gets_past_a_stalled_request_a_budget_and_a_surge() {
    let shop = Namespace::shared("bad-corrected");
    let apps = ["requested", "broken", "surging"];
    good_secrets(&shop, &apps);
    let [requested, surging, _] = shop.install([
        never_ready(consumer("requested", 3, "evict")),
        never_ready(consumer("surging", 1, "evict")),
        budget("broken", json!({"maxUnavailable": 1})),
    ]);
    // No sidecar sees this change, so only the request restarts anything.
    change_secrets(&shop, &["requested", "broken"], BAD_CONFIG);
    let workloads = [requested, shop.apply(&never_ready(consumer("broken", 1, "evict"))), surging];
    let (broken, availability) = (shop.await_crash("broken"), shop.availability());
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let _sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));
    request_restart(&shop, &["requested"]);
    change_secrets(&shop, &["surging"], BAD_CONFIG);
    shop.await_crash("requested");
    let (unready, old) = (shop.await_crash("surging"), shop.pods());

    change_secrets(&shop, &apps, "corrected");
    let corrected = Timestamp::now();
    until("the corrections to land", || old.iter().all(|pod| !shop.keeps(pod)));
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));

    assert_eq!(apps.map(|app| shop.created(app)), [7, 2, 3], "pods created for {apps:?}");
    assert_eq!(["requested", "surging"].map(|app| availability.lowest(app)), [2, 1]);
    let writes = revkeeper.writes().into_iter().filter(|write| write.succeeded() && write.name == broken.name());
    assert_eq!(
        Vec::from_iter(writes.map(|write| write.resource)),
        ["pods", "pods/eviction"],
        "a move, then an eviction"
    );
    // Any other pod that runs unready is given 20 seconds to recover.
    let first = &evictions(&revkeeper, "surging")[0];
    assert_eq!(first.name, unready.name());
    assert!(first.received.duration_since(corrected).as_secs() < 15, "{first:#?} after {corrected}");
}
