//! Parts of the cluster fail. Each test has a cluster of its own.

use revkeeper_e2e::{Cluster, Release, eventually, manifest, names, until};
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
fn pods_are_still_made_while_the_charts_webhook_is_down() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), cluster.namespace("shop"));
    shop.deploy(&manifest::deployment("web", 1));
    shop.roll_out("web", "web:2");
    let old_pod = shop.file("pod.json", &manifest::pod_of(&shop.replica_set("web:1"), "old").to_string());
    let controller = "system:serviceaccount:kube-system:replicaset-controller";
    let rehearsal = format!("create -f {} --dry-run=server --validate=false --as {controller}", old_pod.display());

    // With the controllers checked, every pod of a rollout is sent to the webhook.
    release.install(&json!({"enforce": true, "admission": {"checkControllers": true}, "sidecar": {"enabled": false}}));
    let mut server = release.activate(&release.policies()[0], &json!({"timeoutSeconds": 30}));
    until("the policy to check pods", || shop.try_kubectl(&rehearsal).stderr.contains("retired-pod"));
    server.stop();

    let unchecked = eventually("the webhook to be down", || {
        Some(shop.try_kubectl(&rehearsal)).filter(|output| !output.stderr.contains("retired-pod"))
    });
    unchecked.succeeds();
    shop.roll_out("web", "web:3");
    assert_eq!(shop.serving("web:3").len(), 1);
}
