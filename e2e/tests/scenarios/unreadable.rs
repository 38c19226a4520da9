//! An object that cannot be decoded stops its own family, and no other.

use http::Method;
use revkeeper_e2e::{Namespace, Proxy, manifest};
use serde_json::json;

use crate::support::{assert_contains, deletion, done, eager, planned, shop};

const CAUSE: &str = "Deployment odd cannot be read: spec.revisionHistoryLimit has an unexpected value";

#[test]
fn in_a_list_and_in_a_watch() {
    let shop = Namespace::shared("unreadable");
    let [odd, _] = shop.install([manifest::deployment("odd", 2), manifest::deployment("web", 1)]);
    let proxy = Proxy::start(&shop.cluster);
    proxy.swap(r#""revisionHistoryLimit":77"#, r#""revisionHistoryLimit":"many""#);
    let revkeeper = shop.revkeeper().restarting().settings(&eager()).through(&proxy);
    let limit = |limit| shop.edit(&odd, &json!({"spec": {"revisionHistoryLimit": limit}}));

    let mut sidecar = revkeeper.run("--enforce");
    limit(77);
    sidecar.process.await_line("Deployment odd cannot be read");
    let (spared, swept) = (shop.dead_pod("odd"), shop.dead_pod("web"));
    shop.await_gone(&swept);
    let lists = proxy.take_requests().into_iter().filter(|request| request.contains("/deployments?limit=500"));
    assert_eq!(lists.count(), 1);
    sidecar.stop();
    assert_eq!(done(&revkeeper), [deletion(&swept)]);

    let dead = shop.dead_pod("web");
    let report = revkeeper.exec("scan -o json").succeeds().json();
    planned(report["directives"].as_array().unwrap(), "dead-pod", "delete", &dead);
    assert_eq!(report["directives"].as_array().unwrap().len(), 1);
    assert_eq!(report["kept"], json!([{"reason": CAUSE, "target": odd.as_target()}]));
    revkeeper.exec("restart deploy/odd").exits(1).says(CAUSE);
    assert_contains(&revkeeper.exec(&format!("explain {spared}")).succeeds().stdout, CAUSE);

    let _sidecar = revkeeper.run("--enforce");
    shop.await_gone(&dead);
    assert!(shop.keeps(&spared));
    limit(10);
    shop.await_gone(&spared);
}

#[test]
fn in_a_live_read_it_counts_as_a_change_and_not_as_a_failure() {
    let shop = shop("unreadable-live", 1);
    let (pod, proxy) = (shop.lingering_pod("web", "web:2"), Proxy::start(&shop.cluster));
    proxy.swap(r#""revisionHistoryLimit":77"#, r#""revisionHistoryLimit":"many""#);
    let revkeeper = shop.revkeeper().settings(&eager()).policy(None).through(&proxy);
    let (api, path) = (shop.api().clone(), shop.find("Deployment", "web").unwrap().path());
    proxy.refuse(move |request| {
        if request == format!("GET {path}") {
            api.call(Method::PATCH, &path, Some(&json!({"spec": {"revisionHistoryLimit": 77}}))).json();
        }
        None
    });

    revkeeper.exec("sweep --yes").succeeds().says("left alone");

    assert!(shop.keeps(&pod));
}
