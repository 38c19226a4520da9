//! What an operator can change while the sidecar runs, and what it tells them.

use revkeeper_e2e::{Namespace, Object, Sidecar, eventually, manifest};
use serde_json::{Value, json};

use crate::support::{assert_contains, assert_none, eager, shop};

/// Returns once the sidecar has judged the new dead pod, and has said why it holds back.
fn held_back(shop: &Namespace, sidecar: &mut Sidecar, why: &str) -> Object {
    let dead = shop.dead_pod("web");
    assert_contains(&sidecar.process.await_line(&format!("would delete {dead}")), why);
    dead
}

#[test]
fn only_namespaces_that_match_the_selector_are_written_to() {
    let shop = shop("selected", 1);
    let revkeeper = shop.revkeeper().settings(&eager());
    revkeeper.grant_everywhere(&json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list", "watch"]}]));
    revkeeper.exec("run --enforce --enforce-namespace-selector a===b").fails(2, "--enforce-namespace-selector");
    let mut sidecar = revkeeper.run("--enforce --enforce-namespace-selector revkeeper/enforce=true");

    let dead = held_back(&shop, &mut sidecar, "namespace");
    assert_none(&revkeeper.workload_writes());
    shop.kubectl("label namespace/selected revkeeper/enforce=true");
    shop.await_gone(&dead);

    shop.kubectl("label namespace/selected revkeeper/enforce-");
    sidecar.process.await_line("no longer selected");
    let dead = held_back(&shop, &mut sidecar, "does not match");
    sidecar.stop();
    assert!(shop.keeps(&dead));
}

#[test]
fn the_stop_switch_holds_every_write_until_it_is_taken_off() {
    let shop = shop("stopped", 1);
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sidecar = revkeeper.run("--enforce --lease-name switch");

    shop.kubectl("annotate lease/switch revkeeper/stop=incident-7");
    sidecar.process.await_line("the stop switch is on, so nothing is written: incident-7");
    let dead = held_back(&shop, &mut sidecar, "stop switch");
    sidecar.stop();

    // The switch outlasts the process that saw it thrown.
    let mut sidecar = revkeeper.run("--enforce --lease-name switch");
    sidecar.process.await_line(&format!("would delete {dead}"));
    assert_eq!(sidecar.metric("revkeeper_stopped", &[]), Some(1.0));
    assert_none(&revkeeper.workload_writes());

    shop.kubectl("annotate lease/switch revkeeper/stop-");
    shop.await_gone(&dead);
    assert_eq!(sidecar.metric("revkeeper_stopped", &[]), Some(0.0));
}

#[test]
fn settings_are_reloaded_and_a_bad_file_keeps_the_last_good_ones() {
    let shop = shop("reloaded", 1);
    let reporting = manifest::merged(eager(), json!({"rules": {"dead-pod": {"mode": "report"}}}));
    let revkeeper = shop.revkeeper().settings(&reporting);
    let mut sidecar = revkeeper.run("--enforce");
    let dead = held_back(&shop, &mut sidecar, "dead-pod");

    revkeeper.rewrite_settings("rules:\n  dead-pod: {mode: enforce, aftr: 0s}\n");
    assert_contains(&sidecar.process.await_line("rules.dead-pod.aftr"), "keeping the last good settings");
    // Taken as the defaults, an empty file would turn enforcement on.
    for (earlier, text) in ["", "# rules:\n#   dead-pod: {mode: report}\n", "---\n", "null"].into_iter().enumerate() {
        revkeeper.rewrite_settings(text);
        let answers = |log: String| log.matches("is empty").count() + log.matches("reloaded the settings").count();
        sidecar.process.eventually("the file to be read", |it| (answers(it.stderr()) > earlier).then_some(()));
        assert!(!sidecar.process.stderr().contains("reloaded the settings"), "{text:?}");
        revkeeper.exec("run --enforce --listen 127.0.0.1:0").fails(2, "is empty");
    }
    assert_eq!(sidecar.metric("revkeeper_settings_valid", &[]), Some(0.0));
    held_back(&shop, &mut sidecar, "dead-pod");
    assert_none(&revkeeper.workload_writes());

    revkeeper.rewrite_settings(&eager().to_string());
    shop.await_gone(&dead);
    sidecar.await_metric("revkeeper_settings_valid", &[], |valid| valid == 1.0);
}

#[test]
fn more_of_the_same_raises_one_events_count_and_the_gauges_follow_the_objects() {
    let shop = shop("counted", 2);
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sidecar = revkeeper.run("--enforce");
    let ours = || Vec::from_iter(shop.list("Event").into_iter().filter(|it| it["source"]["component"] == "revkeeper"));

    for count in 1..=3 {
        let dead = shop.dead_pod("web");
        let event = eventually("the Event to count it", || ours().into_iter().find(|event| event["count"] == count));
        assert_contains(event["message"].as_str().unwrap(), dead.name());
    }
    assert_eq!(ours().len(), 1);

    shop.roll_out("web", "web:2");
    for (kind, standing, count) in
        [("Pod", "current", 2.0), ("ReplicaSet", "current", 1.0), ("ReplicaSet", "retired", 1.0)]
    {
        sidecar.await_metric("revkeeper_objects", &[("kind", kind), ("standing", standing)], |found| found == count);
    }
    assert_eq!(sidecar.metric("revkeeper_watch_synced", &[("kind", "Pod")]), Some(1.0));
    assert!(sidecar.metric("revkeeper_watch_age_seconds", &[("kind", "Pod")]).is_some());
    shop.kubectl("delete deployment/web");
    sidecar.await_metric("revkeeper_objects", &[], |found| found == 0.0);
}

#[test]
fn json_logs_are_one_object_to_a_line_whatever_the_cluster_says() {
    let shop = shop("json-logs", 1);
    let dead = shop.kill(&shop.pods()[0], "Evicted\n\u{1b}[2J\u{9b}", 1);
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sidecar =
        revkeeper.spawn("run --enforce --listen 127.0.0.1:0 --lease-namespace json-logs --log-format json");
    sidecar.await_line(&format!("deleted {dead}"));

    let log = sidecar.terminate().succeeds().stderr;
    assert!(!log.contains(|c: char| c.is_control() && c != '\n'), "{log:?}");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let deleted = lines.iter().find(|line| line["message"] == format!("deleted {dead}")).unwrap();
    assert_eq!([&deleted["level"], &deleted["rule"], &deleted["namespace"]], ["INFO", "dead-pod", "json-logs"]);
    assert_contains(deleted["reason"].as_str().unwrap(), "Evicted\n\u{1b}[2J\u{9b}");
}
