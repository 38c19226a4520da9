//! Following config when there is very much of it, or the API server is slow or its watches are cut.

use std::{
    thread,
    time::{Duration, Instant},
};

use revkeeper_e2e::{
    Namespace, Proxy,
    manifest::{self, merged},
    until,
};
use serde_json::{Value, json};

use crate::{
    support::{assert_contains, assert_none, planned},
    tracking::{await_recorded, change, debounce, holding, recording, records},
};

const RELOAD: &str = "configmap.reloader.stakater.com/reload";

fn annotated(name: &str, annotations: &Value) -> Value {
    merged(manifest::deployment(name, 0), json!({"metadata": {"annotations": annotations}}))
}

/// `form`, once with each number in place of its `#`.
fn entries(form: &str, count: usize) -> String {
    Vec::from_iter((0..count).map(|number| form.replace('#', &number.to_string()))).join(",")
}

fn with_extras(name: &str, count: usize) -> Value {
    annotated(name, &json!({"revkeeper/on-config-change": "evict", "revkeeper/extra-configmaps": entries("c#", count)}))
}

fn as_reloader() -> Value {
    json!({"rules": {"config-change": {"debounce": "0s", "settle": "0s", "waveAndReloader": true}}})
}

#[test]
fn a_workload_past_a_cap_is_reported_and_nothing_is_read_for_it() {
    let shop = Namespace::shared("reads-caps");
    let [extras, names, patterns] = shop.install([
        with_extras("extras", 10_000),
        annotated("names", &json!({RELOAD: entries("c#", 10_000)})),
        annotated("patterns", &json!({RELOAD: entries("c#-.*", 2_000)})),
    ]);
    let revkeeper = shop.revkeeper().tracking().settings(&as_reloader());

    let plan = revkeeper.scan();
    for workload in [&extras, &names] {
        let reason = planned(&plan, "config-change", "report", workload);
        assert_contains(&reason, "10000 ConfigMaps and Secrets, and a workload can follow 250");
    }
    assert_contains(&planned(&plan, "config-change", "report", &patterns), "2000 patterns, and a workload can have 32");
    assert_eq!(revkeeper.config_reads(), [""; 0]);
    assert_none(&revkeeper.workload_writes());
}

#[test]
fn as_many_objects_as_can_be_followed_are_recorded_though_each_request_takes_200_ms() {
    let shop = Namespace::shared("reads-slow");
    let [web] = shop.install([with_extras("web", 250)]);
    let proxy = Proxy::start(&shop.cluster);
    proxy.refuse(|_| {
        thread::sleep(Duration::from_millis(200));
        None
    });
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s")).through(&proxy);

    let (began, _sidecar) = (Instant::now(), revkeeper.run("--enforce"));
    assert_eq!(await_recorded(&shop, &web).len(), 250);
    assert!(began.elapsed() < 250 * Duration::from_millis(200), "the first reads were not side by side");
}

#[test]
fn all_the_patterns_in_a_namespace_share_one_list() {
    let shop = Namespace::shared("reads-patterns");
    let [_, web, api] = shop.install([
        holding("ConfigMap", "app-config-7f9k2m4b8c", "1"),
        annotated("web", &json!({RELOAD: format!(r"{},app-config-\w{{10}}", entries("c#-.*", 31))})),
        annotated("api", &json!({RELOAD: "app-.*"})),
    ]);
    let proxy = Proxy::start(&shop.cluster);
    let revkeeper = shop.revkeeper().tracking().settings(&as_reloader()).through(&proxy);
    let lists = || proxy.take_requests().iter().filter(|request| request.contains("/configmaps?limit=500")).count();

    let sidecar = revkeeper.run("--enforce");
    assert_eq!([&web, &api].map(|workload| await_recorded(&shop, workload).len()), [1, 1]);
    assert_eq!(lists(), 1);

    shop.apply(&holding("ConfigMap", "app-config-0123456789", "1"));
    until("the new ConfigMap to be followed", || [&web, &api].iter().all(|it| records(&shop, it).len() == 2));
    assert_eq!(lists(), 1);

    sidecar.stop();
    revkeeper.exec("scan deployment/web").succeeds();
    assert_eq!(lists(), 1);
}

#[test]
fn a_pause_period_outlasts_a_proxy_that_keeps_cutting_the_watch() {
    let shop = Namespace::shared("reads-cut");
    let annotations =
        json!({"secret.reloader.stakater.com/reload": "db", "deployment.reloader.stakater.com/pause-period": "3s"});
    let [_, web] = shop.install([holding("Secret", "db", "1"), annotated("web", &annotations)]);
    let proxy = Proxy::start(&shop.cluster);
    let revkeeper = shop.revkeeper().tracking().settings(&as_reloader()).through(&proxy);
    let sidecar = revkeeper.run("--enforce");
    let first = await_recorded(&shop, &web);

    change(&shop, "Secret", "db", "2");
    let mut last_cut = None::<Instant>;
    until("the change to be recorded", || {
        if last_cut.is_none_or(|last| last.elapsed() > Duration::from_secs(1)) {
            proxy.cut_watches("secrets");
            last_cut = Some(Instant::now());
        }
        records(&shop, &web) != first
    });
    let watches = proxy.take_requests().into_iter().filter(|request| request.contains("/secrets?watch=true"));
    assert!(watches.count() > 1, "the watch was never cut");

    recording(&shop, &web, || {
        proxy.cut_watches("secrets");
        change(&shop, "Secret", "db", "3");
    });
    let log = sidecar.stop().stderr;
    assert!(!log.contains("could not be read") && !log.contains("go unseen"), "{log}");
}
