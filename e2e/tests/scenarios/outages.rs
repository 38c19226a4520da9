//! Parts of the cluster fail. Each test has a cluster of its own.

use revkeeper_e2e::{Cluster, manifest, names, until};
use serde_json::json;

use crate::support::eager;

#[test]
fn a_dead_api_server_is_named_and_the_sidecar_carries_on_when_it_returns() {
    let cluster = Cluster::start();
    let (home, shop) = (cluster.namespace("home"), cluster.namespace("shop"));
    shop.deploy(&manifest::deployment("web", 2));
    let (before, pods) = (shop.dead_pod("web"), shop.serving("web:1"));
    let revkeeper = home.revkeeper().everywhere().settings(&eager());
    let mut sidecar = revkeeper.run("--enforce");
    shop.await_gone(&before);

    cluster.kill_api_server();
    sidecar.await_ready(false);
    assert_eq!(sidecar.probe("/healthz"), 200);
    let address = cluster.url().trim_start_matches("https://");
    for command in ["scan", "sweep --yes", "run --listen 127.0.0.1:0"] {
        revkeeper.exec(command).fails(1, address);
    }

    cluster.start_api_server();
    let after = shop.kill(&pods[0], "Evicted", 137);
    shop.await_gone(&after);
    sidecar.await_ready(true);
    sidecar.stop();
    assert!(names(&shop.serving("web:1")).contains(&pods[1].name()));
}

#[test]
fn pods_are_still_made_while_the_webhook_is_down_if_it_fails_open() {
    let cluster = Cluster::start();
    let shop = cluster.namespace("shop");
    shop.deploy(&manifest::deployment("web", 1));
    let rehearsal = || shop.try_kubectl("run probe --image=probe --dry-run=server");

    cluster.stop_webhook();
    until("pods to be refused", || rehearsal().stderr.contains("failed calling webhook"));
    let fail_open = json!([{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}]);
    shop.kubectl(&format!("patch validatingwebhookconfiguration/revkeeper --type=json -p {fail_open}"));
    until("pods to be admitted", || rehearsal().code == Some(0));

    shop.roll_out("web", "web:2");
    assert_eq!(shop.serving("web:2").len(), 1);
}
