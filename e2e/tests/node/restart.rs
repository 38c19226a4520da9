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
