//! Living with the sidecar: what it says, what it serves, and what it does without permissions or consent.

use revkeeper_e2e::{Revkeeper, eventually, manifest};
use serde_json::{Value, json};

use crate::support::{assert_contains, assert_none, deletion, done, eager, planned, shop};

/// The usual permissions, with one verb taken off one resource.
fn rights_without(verb: &str, resource: &str) -> Value {
    let mut permissions = Revkeeper::permissions();
    let rule = permissions.as_array_mut().unwrap().iter_mut().find(|rule| rule["resources"][0] == resource).unwrap();
    rule["verbs"].as_array_mut().unwrap().retain(|granted| granted != verb);
    permissions
}

#[test]
fn scan_and_run_without_enforce_write_nothing_at_all() {
    let shop = shop("report-only", 1);
    let (dead, orphan) = (shop.dead_pod("web"), shop.orphan_pod("web"));
    let revkeeper = shop.revkeeper().settings(&eager());

    let mut sidecar = revkeeper.run("");
    for rule in ["dead-pod", "orphan-pod"] {
        sidecar.await_metric("revkeeper_findings", &[("rule", rule)], |found| found == 1.0);
    }
    let plan = revkeeper.scan();
    revkeeper.exec("scan --fail-on-findings").exits(3);
    sidecar.stop().says(dead.name());

    planned(&plan, "dead-pod", "delete", &dead);
    planned(&plan, "orphan-pod", "evict", &orphan);
    assert_none(&revkeeper.writes());
}

#[test]
fn sweep_shows_the_plan_and_does_nothing_without_a_yes() {
    let shop = shop("declined", 1);
    let dead = shop.dead_pod("web");
    let revkeeper = shop.revkeeper().settings(&eager());

    for (answer, code) in [("n\n", 0), ("\n", 0), ("", 2)] {
        let mut sweep = revkeeper.spawn("sweep");
        sweep.await_line("Go ahead? [y/N]");
        assert_contains(&sweep.stdout(), dead.name());
        sweep.type_in(answer);
        sweep.finish().fails(code, "othing was changed");
    }

    assert_none(&revkeeper.writes());
}

#[test]
fn an_action_shows_in_the_log_the_metrics_and_an_event_on_the_owner() {
    let shop = shop("observed", 1);
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sidecar = revkeeper.run("--enforce");

    let dead = shop.dead_pod("web");
    let action = [("rule", "dead-pod"), ("action", "delete"), ("outcome", "done")];
    sidecar.await_metric("revkeeper_actions_total", &action, |actions| actions == 1.0);
    sidecar.await_metric("revkeeper_findings", &[("rule", "dead-pod")], |found| found == 0.0);

    assert_eq!(["/healthz", "/readyz", "/metrics", "/other"].map(|path| sidecar.probe(path)), [200, 200, 200, 404]);
    let gauges = ["revkeeper_ready", "revkeeper_leader", "revkeeper_breaker_open", "revkeeper_evaluation_errors_total"];
    assert_eq!(gauges.map(|name| sidecar.metric(name, &[])), [1.0, 1.0, 0.0, 0.0].map(Some));
    assert!(sidecar.metric("revkeeper_evaluation_seconds_count", &[]) > Some(0.0));

    let line = sidecar.process.await_line(&format!("deleted {dead}"));
    ["dead-pod", "Evicted", "137"].into_iter().for_each(|part| assert_contains(&line, part));

    let is_ours = |event: &Value| event["source"]["component"] == "revkeeper";
    let event = eventually("an Event", || shop.list("Event").into_iter().find(|event| is_ours(event)));
    assert_eq!(event["involvedObject"]["uid"], shop.await_complete("web").uid());
    assert_contains(&shop.kubectl("describe deployment/web"), "dead-pod");
}

#[test]
fn a_missing_right_is_named_and_the_sidecar_starts_once_it_is_granted() {
    let shop = shop("no-rights", 1);
    let dead = shop.dead_pod("web");
    let revkeeper = shop.revkeeper_without_rights().settings(&eager());
    revkeeper.grant(&rights_without("list", "pods"));

    revkeeper.exec("scan").fails(1, "not allowed to list pods");
    let mut sidecar = revkeeper.start("--enforce");
    sidecar.process.await_line("not allowed to list pods");
    assert_eq!(["/healthz", "/readyz"].map(|path| sidecar.probe(path)), [200, 503]);

    revkeeper.grant(&Revkeeper::permissions());
    sidecar.await_ready(true);
    shop.await_gone(&dead);
}

#[test]
fn an_owner_that_cannot_be_listed_is_not_taken_for_absent() {
    let shop = shop("blind", 1);
    shop.dead_pod("web");
    let revkeeper = shop.revkeeper_without_rights().settings(&eager());
    revkeeper.grant(&rights_without("list", "deployments"));
    revkeeper.grant(&json!([{"apiGroups": ["apps"], "resources": ["statefulsets"], "verbs": ["list", "watch"]}]));

    let mut sidecar = revkeeper.start("--enforce");
    sidecar.process.await_line("not allowed to list deployments");
    revkeeper.exec("sweep --yes").fails(1, "not allowed to list deployments");

    // A StatefulSet's family does not rest on Deployments. Once a new one is judged, the older family had its turn.
    for kind in ["Pod", "ReplicaSet", "StatefulSet"] {
        sidecar.await_metric("revkeeper_watch_synced", &[("kind", kind)], |synced| synced == 1.0);
    }
    shop.install([manifest::workload("StatefulSet", "db")]);
    sidecar.await_metric("revkeeper_objects", &[("standing", "current")], |pods| pods == 1.0);
    assert_eq!(sidecar.metric("revkeeper_objects", &[]), Some(1.0), "a family was judged without its Deployment");
    sidecar.stop();

    assert_none(&revkeeper.workload_writes());
}

#[test]
fn a_live_pod_stays_when_its_owner_cannot_be_read_again() {
    let shop = shop("no-reread", 1);
    shop.lingering_pod("web", "web:2");
    let revkeeper = shop.revkeeper_without_rights().settings(&eager());
    revkeeper.grant(&rights_without("get", "deployments"));

    revkeeper.exec("sweep --yes --timeout 5s").exits(1).says("not allowed to get deployments");

    assert_none(&revkeeper.workload_writes());
}

#[test]
fn a_refused_write_fails_the_sweep_and_names_the_right() {
    let shop = shop("no-delete", 1);
    let dead = shop.dead_pod("web");
    let revkeeper = shop.revkeeper_without_rights().settings(&eager());
    revkeeper.grant(&rights_without("delete", "pods"));

    revkeeper.exec("sweep --yes --timeout 5s").exits(1).says("not allowed to delete pods");

    assert!(shop.keeps(&dead));
}

#[test]
fn an_excluded_namespace_is_left_alone_even_when_named() {
    let shop = shop("excluded", 1);
    let dead = shop.dead_pod("web");
    let revkeeper = shop.revkeeper().settings(&manifest::merged(eager(), json!({"excludeNamespaces": ["excluded"]})));

    revkeeper.exec("sweep --yes").succeeds();
    assert_none(&revkeeper.writes());

    let revkeeper = revkeeper.settings(&eager());
    revkeeper.exec("sweep --yes").succeeds();
    assert_eq!(done(&revkeeper), [deletion(&dead)]);
}
