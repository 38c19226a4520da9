//! `revkeeper restart`, judged by what the pods answer.

use revkeeper_e2e::{
    Namespace, Write,
    manifest::{self, merged},
    until,
};
use serde_json::json;

#[test]
fn under_recreate_two_copies_never_run_at_once() {
    let shop = Namespace::on_node("recreate");
    let changes = json!({
        "metadata": {"annotations": {"revkeeper/allow-downtime": "true"}},
        "spec": {"strategy": {"type": "Recreate"}},
    });
    // The old pod answers long enough for a replacement that did not wait to start beside it.
    let db = manifest::running(merged(manifest::deployment("db", 1), changes), "DRAIN=15 exec serve");
    let [_, db] = shop.install([manifest::service("db"), manifest::probed(db)]);
    let (old, client) = (shop.pods(), shop.client("db"));

    shop.revkeeper().restarting().exec("restart deploy/db").succeeds();

    shop.await_replaced(&db, &old);
    assert_eq!((client.stop().most_copies, shop.created("db")), (1, 2));
}

#[test]
fn an_unready_pod_goes_before_one_that_is_newly_ready() {
    let shop = Namespace::on_node("newly-ready");
    let revkeeper = shop.revkeeper().restarting();
    shop.apply(&manifest::service("web"));
    shop.apply(&manifest::probed(merged(manifest::deployment("web", 2), json!({"spec": {"minReadySeconds": 60}}))));
    until("both pods to be ready", || shop.serving("web:1").len() == 2);
    // The pod that is left ready is the one that age and name would each put first.
    let mut pods = shop.pods();
    pods.sort_by_key(|pod| pod["metadata"]["creationTimestamp"].to_string());
    let (ready, unready) = (&pods[0], &pods[1]);
    shop.kubectl(&format!("exec {unready} -- rm /www/ready"));
    until("the probe to fail", || shop.serving("web:1").len() == 1);
    let (client, availability) = (shop.client("web"), shop.availability());

    let _restart = revkeeper.spawn("restart deploy/web");

    shop.await_gone(unready);
    shop.await_gone(ready);
    let evicted = revkeeper.writes().into_iter().filter(Write::is_eviction).filter(Write::succeeded);
    assert_eq!(evicted.map(|write| write.name).collect::<Vec<_>>(), [unready.name(), ready.name()]);
    assert_eq!(availability.lowest("web"), 1);
    client.stop().assert_all_answered();
}

#[test]
fn a_single_replica_under_a_budget_restarts_on_request_and_on_a_change_and_no_request_fails() {
    let shop = Namespace::on_node("surge");
    let web = manifest::probed(manifest::tracking(manifest::deployment("web", 1), "evict", &[("Secret", "db")]));
    let secret = manifest::config("Secret", "db", &json!({"password": "first"}));
    let [.., web] = shop.install([secret, manifest::service("web"), manifest::budget("web"), web]);
    let (old, client) = (shop.pods(), shop.client("web"));

    shop.revkeeper().restarting().exec("restart deploy/web").succeeds();
    shop.await_replaced(&web, &old);
    assert_eq!(shop.created("web"), 2);

    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking().settings(&manifest::eager()));
    let mut sidecar = revkeeper.run("--enforce");
    sidecar.process.await_line("patched deployment/web");
    shop.patch("secret/db", &json!({"stringData": {"password": "second"}}));
    let after = shop.await_replaced(&web, &old);

    client.stop().assert_all_answered();
    assert_eq!(shop.kubectl("exec deployment/web -- cat /config/password"), "second");
    assert_eq!(
        (shop.created("web"), &after["spec"], after["metadata"]["generation"].as_u64()),
        (3, &web["spec"], Some(1))
    );
}
