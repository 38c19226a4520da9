//! The API server throttles, fails for a moment, is held up by a webhook, or has gone back in time.

use std::{
    collections::HashMap,
    net::TcpListener,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use http::Method;
use revkeeper_e2e::{Namespace, Proxy, manifest, until};
use serde_json::json;

use crate::{
    support::{assert_contains, deletion, done, eager, planned, shop},
    tracking::{await_recorded, change, holding, recording},
};

#[test]
fn reads_are_tried_again_a_few_times_and_writes_never() {
    let shop = shop("retried", 1);
    let (dead, proxy) = (shop.dead_pod("web"), Proxy::start(&shop.cluster));
    let revkeeper = shop.revkeeper().settings(&eager()).policy(None).through(&proxy);
    let sent = |start: &str| proxy.take_requests().iter().filter(|request| request.starts_with(start)).count();

    let first_tries = Mutex::new(HashMap::new());
    proxy.refuse(move |request| {
        let mut first_tries = first_tries.lock().unwrap();
        let is_first = !first_tries.contains_key(request);
        let waited = first_tries.entry(request.to_owned()).or_insert_with(Instant::now).elapsed();
        if !request.contains("/pods?") {
            return is_first.then_some(503);
        }
        // A retry that comes before its time is refused for good.
        if is_first { Some(429) } else { (waited < Duration::from_secs(1)).then_some(400) }
    });
    planned(&revkeeper.scan(), "dead-pod", "delete", &dead);

    proxy.refuse(|request| request.starts_with("DELETE").then_some(503));
    revkeeper.exec("sweep --yes").exits(1).says("answered 503");
    assert_eq!(sent("DELETE"), 1);

    proxy.refuse(|_| Some(500));
    revkeeper.exec("scan").fails(1, "answered 500");
    assert_eq!(sent("GET /api/v1/namespaces/retried/pods"), 6);
}

/// Expires one listing. The first page has been handed on when the second page of pods is asked for, or the third of others.
fn expire_at_page(page: usize, proxy: &Proxy, resource: &'static str, meanwhile: impl Fn() + Send + Sync + 'static) {
    let (pages, is_expired) = (AtomicUsize::new(0), AtomicBool::new(false));
    proxy.refuse(move |request| {
        if !request.contains(resource) {
            return None;
        }
        if !request.contains("continue=") {
            is_expired.store(false, Ordering::SeqCst);
        } else if pages.fetch_add(1, Ordering::SeqCst) + 2 == page {
            meanwhile();
            is_expired.store(true, Ordering::SeqCst);
        }
        is_expired.load(Ordering::SeqCst).then_some(410)
    });
}

#[test]
fn a_listing_that_expires_starts_again_and_keeps_nothing_from_before() {
    let shop = shop("relisted", 1);
    let (proxy, set) = (Proxy::start(&shop.cluster), shop.replica_set("web:1"));
    let stray = |name| {
        let labels = json!({"app": "debug", "pod-template-hash": set.label("pod-template-hash")});
        manifest::merged(manifest::pod(name), json!({"metadata": {"labels": labels}}))
    };
    let [goes, stays] = shop.install([stray("a-goes"), stray("b-stays")]);
    let revkeeper = shop.revkeeper().settings(&eager()).policy(None).through(&proxy);
    proxy.swap("limit=500", "limit=1");

    let (api, path) = (shop.api().clone(), goes.path());
    expire_at_page(2, &proxy, "/pods", move || {
        api.call(Method::DELETE, &path, Some(&json!({"gracePeriodSeconds": 0}))).json();
    });
    let plan = revkeeper.scan();
    planned(&plan, "orphan-pod", "evict", &stays);
    assert_eq!(plan.len(), 1, "{plan:#?}");

    // These list in other ways.
    shop.install(["a", "b"].map(|name| {
        let parked = json!({"spec": {"template": {"spec": {"schedulerName": "wave.pusher.com/invalid"}}}});
        manifest::merged(manifest::deployment(name, 0), parked)
    }));
    let revkeeper = shop.revkeeper().tracking().policy(None).through(&proxy);
    expire_at_page(3, &proxy, "/deployments", || ());
    let steps = revkeeper.exec("migrate wave --dry-run -o json").succeeds().json();
    assert_eq!(steps["steps"].as_array().unwrap().len(), 2, "{steps}");
    expire_at_page(3, &proxy, "/deployments", || ());
    let simulated = revkeeper.exec("simulate delete deploy/web").succeeds();
    assert!(!simulated.stdout.contains("deployments.apps"), "{}", simulated.stdout);

    proxy.refuse(|request| request.contains("continue=").then_some(410));
    revkeeper.exec("scan").fails(1, "answered 410");
}

#[test]
fn watches_that_are_ahead_of_the_cluster_start_again() {
    let shop = Namespace::shared("rewound");
    let tracked = manifest::tracking(manifest::deployment("idle", 0), "evict", &[("ConfigMap", "app")]);
    let [_, idle, _] = shop.install([holding("ConfigMap", "app", "1"), tracked, manifest::deployment("web", 1)]);
    let proxy = Proxy::start(&shop.cluster);
    let revkeeper = shop.revkeeper().tracking().settings(&eager()).policy(None).through(&proxy);
    revkeeper.grant_everywhere(&json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list", "watch"]}]));
    shop.kubectl("label namespace/rewound restored=true");
    let mut sidecar = revkeeper.run("--enforce --enforce-namespace-selector restored=true");
    await_recorded(&shop, &idle);

    proxy.end_watches_in_the_future();

    let dead = shop.dead_pod("web");
    shop.await_gone(&dead);
    recording(&shop, &idle, || change(&shop, "ConfigMap", "app", "2"));
    let mut opened = 0;
    until("the watch on namespaces to start again", || {
        let watches = proxy.take_requests().into_iter().filter(|it| it.starts_with("GET /api/v1/namespaces?"));
        opened += watches.filter(|request| request.contains("watch=true")).count();
        opened >= 2
    });
    shop.kubectl("label namespace/rewound restored-");
    sidecar.process.await_line("no longer selected");
    // A watch that had only just opened is first said to have closed at once.
    let names_the_cause = |line: &str| line.contains("the watch on pods is broken") && line.contains("etcd restore");
    sidecar.process.eventually("the cause to be logged", |it| it.stderr().lines().any(names_the_cause).then_some(()));
    assert!(done(&revkeeper).contains(&deletion(&dead)));
}

#[test]
fn a_command_waits_for_a_slow_webhook_and_the_sidecar_names_it() {
    let shop = shop("slow-webhook", 1);
    let orphan = shop.orphan_pod("web");
    // It takes connections and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let configuration = json!({"metadata": {"name": "slow-webhook"}, "webhooks": [{
        "name": "slow.e2e.test",
        "clientConfig": {"url": format!("https://{}/", silent.local_addr().unwrap())},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "slow-webhook"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"], "operations": ["CREATE"]}],
        "failurePolicy": "Ignore",
        "timeoutSeconds": 7,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }]});
    shop.api().post("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", &configuration).json();
    silent.set_nonblocking(true).unwrap();
    let rehearsal = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": orphan.name()}});
    until("the webhook to be called", || {
        shop.api().post(&format!("{}/eviction?dryRun=All&timeout=1s", orphan.path()), &rehearsal);
        silent.accept().is_ok()
    });
    let revkeeper = || shop.revkeeper().settings(&eager()).policy(None);

    let (leader, command) = (revkeeper(), revkeeper());
    let mut sidecar = leader.run("--enforce");
    let failure = sidecar.process.await_line("failed to evict");
    drop(sidecar);
    assert_contains(&failure, "slow admission webhook");
    assert!(!failure.contains("cannot reach"), "{failure}");

    let second = shop.orphan_pod("web");
    shop.kubectl(&format!("delete {orphan} --ignore-not-found"));
    command.exec("sweep --yes").succeeds().says(&format!("evicted {second}"));
}
