//! The digest key needs no flag, and nothing that is stored lets a reader test a guess at a Secret.

use revkeeper_e2e::{Namespace, Object, manifest, until};
use serde_json::{Value, json};

use crate::{
    first_release,
    support::assert_none,
    tracking::{Sentinel, await_recorded, change, debounce, holding, records},
};

fn shop_with_secret(name: &str) -> (Namespace, Object, Object) {
    let shop = Namespace::shared(name);
    let web = manifest::tracking(manifest::deployment("web", 2), "evict", &[("Secret", "db")]);
    let [secret, web] = shop.install([holding("Secret", "db", "1"), web]);
    (shop, secret, web)
}

fn stored_key(shop: &Namespace) -> Option<Value> {
    shop.find("Secret", "revkeeper").map(|secret| secret["data"]["key"].clone())
}

#[test]
fn replicas_agree_on_a_key_of_their_own_and_put_its_secret_back() {
    let (shop, secret, web) = shop_with_secret("key-made");
    let (sentinel, old) = (Sentinel::new(&shop), shop.pods());
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let [first, second] = [(); 2].map(|()| revkeeper.start("--enforce"));
    let recorded = await_recorded(&shop, &web);
    assert_ne!(recorded, [first_release::record("", web.uid(), &secret).1], "anyone could work this record out");
    let key = stored_key(&shop).expect("a Secret beside the Lease");

    let leads = first.metric("revkeeper_leader", &[]) == Some(1.0);
    let (leader, standby) = if leads { (first, second) } else { (second, first) };
    shop.kubectl("delete secret/revkeeper");
    leader.stop();
    assert_eq!(stored_key(&shop).as_ref(), Some(&key), "it stopped without its key stored");
    sentinel.pass();
    assert_eq!(records(&shop, &web), recorded);

    shop.kubectl("delete secret/revkeeper");
    until("the Secret to be back", || stored_key(&shop).as_ref() == Some(&key));
    standby.stop();
    change(&shop, "Secret", "db", "2");
    let _successor = revkeeper.run("--enforce");
    shop.await_replaced(&web, &old);
    assert_eq!(shop.created("web"), 4);
}

#[test]
fn without_the_permission_it_says_so_once_records_nothing_and_does_all_else() {
    let (shop, _, web) = shop_with_secret("key-refused");
    let revkeeper = shop.revkeeper().restarting().settings(&manifest::eager());
    let read = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["list", "watch", "get"]});
    revkeeper.grant(&json!([read]));
    revkeeper
        .exec("doctor --enforce --lease-namespace key-refused")
        .says("may not create, patch secrets named revkeeper");
    let sidecar = revkeeper.run("--enforce");

    shop.await_gone(&shop.dead_pod("web"));
    until("a second try", || revkeeper.writes().iter().filter(|write| write.resource == "secrets").count() > 1);
    assert!(records(&shop, &web).is_empty());

    let store = json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["revkeeper"], "verbs": ["create", "patch"]});
    revkeeper.grant(&json!([read, store]));
    await_recorded(&shop, &web);
    let log = sidecar.stop().stderr;
    assert_eq!(log.matches("needs get, create and patch on Secret key-refused/revkeeper").count(), 1, "{log}");
}

#[test]
fn a_command_records_nothing_without_a_key_and_uses_the_sidecars_if_it_may_read_it() {
    let (shop, _, web) = shop_with_secret("key-commands");
    let command = shop.revkeeper().tracking().settings(&debounce("0s"));
    command.exec("sweep --yes").succeeds().says("--digest-key-file");
    assert_none(&command.writes());

    let sidecar = shop.revkeeper().tracking().run("--enforce");
    let recorded = await_recorded(&shop, &web);
    sidecar.stop();
    let stuck = manifest::merged(manifest::deployment("stuck", 1), json!({"spec": {"minReadySeconds": 300}}));
    shop.apply(&stuck);
    command.exec("wait deploy/stuck --timeout 1s").exits(3);
    let key_reads = || command.all_config_reads().iter().filter(|read| *read == "get secrets revkeeper").count();
    assert_eq!(key_reads(), 0, "that workload has not opted in");
    let reads = command.all_config_reads().len();
    command.exec("wait deploy/web").succeeds();
    assert_eq!(command.all_config_reads().len(), reads, "wait goes by the labels");

    change(&shop, "Secret", "db", "2");
    command.exec("scan -o wide").succeeds().says("Secret db changed");
    // Another key beside the Lease says nothing about these records.
    shop.kubectl("delete secret/revkeeper");
    shop.apply(&holding("Secret", "revkeeper", "planted-by-someone-else"));
    command.exec("sweep --yes --no-wait").succeeds();
    assert_eq!(records(&shop, &web), recorded);
}
