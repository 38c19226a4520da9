//! Config tracking when other tools rewrite the workload's labels, or another process has another key.

use std::time::Duration;

use revkeeper_e2e::{Namespace, Proxy, Trouble, Write, manifest, until};
use serde_json::{Value, json};

use crate::{
    first_release,
    support::{assert_at_rest, assert_contains, planned},
    tracking::{Sentinel, await_recorded, change, debounce, holding, recording, records},
};

fn web() -> Value {
    manifest::tracking(manifest::deployment("web", 2), "evict", &[("Secret", "db")])
}

fn kubectl_with(shop: &Namespace, verb: &str, manifests: &Value) {
    shop.kubectl(&format!(
        "{verb} --validate=false -f {}",
        shop.file("manifests.json", &manifests.to_string()).display()
    ));
}

fn replace_both(shop: &Namespace, value: &str) {
    kubectl_with(shop, "replace", &manifest::list([web(), holding("Secret", "db", value)]));
}

#[test]
fn pods_that_a_recreated_workload_adopts_are_said_to_be_possibly_stale() {
    let shop = Namespace::shared("config-adopted");
    let db = manifest::tracking(manifest::workload("StatefulSet", "db"), "evict", &[("Secret", "db")]);
    let [_, workloads @ ..] = shop.install([holding("Secret", "db", "1"), web(), db.clone()]);
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));

    shop.kubectl("delete deployment/web statefulset/db --cascade=orphan");
    shop.next_second();
    let [_, workloads @ ..] = shop.install([holding("Secret", "db", "2"), web(), db]);
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));
    sidecar.stop();

    let plan = revkeeper.scan();
    for workload in &workloads {
        assert_contains(&planned(&plan, "config-change", "report", workload), "may have outdated config");
    }
}

#[test]
fn replacing_config_and_workload_together_restarts_once_or_says_that_pods_may_be_stale() {
    let shop = Namespace::shared("config-replaced");
    let [_, web] = shop.install([holding("Secret", "db", "1"), web()]);
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let (old, sidecar) = (shop.pods(), revkeeper.run("--enforce"));
    await_recorded(&shop, &web);

    replace_both(&shop, "2");
    shop.await_replaced(&web, &old);
    assert_at_rest(&revkeeper);
    sidecar.stop();
    assert_eq!(shop.created("web"), 4);

    replace_both(&shop, "3");
    let mut sidecar = revkeeper.run("--enforce");
    sidecar.process.await_line("2 pods may have outdated config");
    await_recorded(&shop, &web);
    sidecar.stop();
    assert_contains(&planned(&revkeeper.scan(), "config-change", "report", &web), "revkeeper restart deployment/web");
    assert_eq!(shop.created("web"), 4);

    revkeeper.exec("restart deploy/web").succeeds();
    assert_at_rest(&revkeeper);
}

#[test]
fn an_export_that_is_applied_again_and_again_after_a_key_was_removed_gives_one_restart() {
    let shop = Namespace::shared("config-exported");
    let [_, web] = shop.install([manifest::config("Secret", "db", &json!({"key": "1", "old": "1"})), web()]);
    let (sentinel, old) = (Sentinel::new(&shop), shop.pods());
    let revkeeper = shop.revkeeper().tracking().settings(&debounce("0s"));
    let sidecar = revkeeper.run("--enforce");
    await_recorded(&shop, &web);
    let labels = shop.reread(&web).unwrap()["metadata"]["labels"].clone();
    let export = manifest::merged(self::web(), json!({"metadata": {"labels": labels}}));

    shop.merge("Secret", "db", &json!({"data": {"old": null}}));
    shop.await_replaced(&web, &old);
    let current = records(&shop, &web);
    let await_restored = || until("the record to be put right", || records(&shop, &web) == current);
    for verb in ["apply", "replace"] {
        shop.next_second();
        kubectl_with(&shop, verb, &export);
        await_restored();
        sentinel.pass();
    }
    sidecar.stop();

    shop.next_second();
    kubectl_with(&shop, "apply", &export);
    let successor = revkeeper.run("--enforce");
    await_restored();
    sentinel.pass();
    successor.stop();
    assert_eq!(revkeeper.writes().into_iter().filter(Write::is_eviction).count(), 2);
}

#[test]
fn a_sweep_without_the_key_leaves_a_change_that_is_being_gathered_to_the_sidecar() {
    let shop = Namespace::shared("config-keyless");
    let [_, web] = shop.install([holding("Secret", "db", "1"), web()]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking().settings(&debounce("1h")));
    let flags = format!("--enforce --digest-key-file {}", shop.file("key", "0123456789abcdef").display());
    let sidecar = revkeeper.run(&flags);
    let recorded = await_recorded(&shop, &web);
    change(&shop, "Secret", "db", "2");
    sidecar.stop();

    let stranger = shop.revkeeper().tracking();
    stranger.exec("sweep --yes --no-wait").succeeds().says("no digest key was found");
    assert_eq!((records(&shop, &web), stranger.workload_writes().len()), (recorded, 0));

    let revkeeper = revkeeper.settings(&debounce("0s"));
    let _sidecar = revkeeper.run(&flags);
    shop.await_replaced(&web, &old);
    assert_eq!(shop.created("web"), 4);
}

#[test]
fn an_upgrade_restarts_nothing_and_a_change_made_during_it_restarts_once() {
    const KEY: &str = "0123456789abcdef";
    let [quiet, changed, halfway] = ["quiet", "changed", "halfway"].map(|name| {
        let shop = Namespace::shared(&format!("config-upgrade-{name}"));
        let [secret, web] = shop.install([holding("Secret", "db", "1"), web()]);
        let (label, record) = first_release::record(KEY, web.uid(), &secret);
        let mut labels = json!({label: record, "revkeeper/config-before": "1700000000"});
        if name == "halfway" {
            labels["revkeeper/config-before"] = shop.next_second().to_string().into();
            shop.kubectl(&format!("delete {}", shop.pods()[0]));
            shop.await_settled(&web);
        }
        first_release::store(&shop, &web, &json!({"labels": labels}));
        (shop, web)
    });
    change(&changed.0, "Secret", "db", "2");

    for ((shop, web), patches, evictions) in [(&quiet, 0, 0), (&changed, 1, 2), (&halfway, 0, 1)] {
        let (sentinel, revkeeper) = (Sentinel::new(shop), shop.revkeeper().tracking().settings(&debounce("0s")));
        let key = format!("--digest-key-file {}", shop.file("key", KEY).display());
        let sidecar = revkeeper.run(&format!("--enforce {key}"));
        sentinel.pass();
        until("the restart to end", || shop.created("web") >= 2 + evictions + usize::from(evictions == 1));
        shop.await_settled(web);
        revkeeper.exec(&format!("scan --fail-on-findings {key}")).succeeds();
        sidecar.stop();

        let writes = revkeeper.workload_writes().into_iter().filter(|it| it.succeeded() && it.name.starts_with("web"));
        let (evicted, patched): (Vec<_>, Vec<_>) = writes.partition(Write::is_eviction);
        let records = patched.iter().filter(|patch| patch.body.to_string().contains("revkeeper/config.")).count();
        assert!(patches > 0 || patched.is_empty(), "{patched:#?}");
        assert_eq!((records, evicted.len()), (patches, evictions), "{}", shop.name);
    }
}

#[test]
fn a_record_is_not_set_back_by_a_sidecar_whose_watch_on_secrets_lags() {
    let shop = Namespace::shared("config-lagging");
    let [_, web] = shop.install([holding("Secret", "db", "1"), web()]);
    let (old, proxy) = (shop.pods(), Proxy::start(&shop.cluster));
    let [prompt, lagging] =
        [(); 2].map(|()| shop.revkeeper().tracking().keyed().settings(&debounce("0s")).policy(None));
    let lagging = lagging.through(&proxy);
    let _first = prompt.run("--enforce");
    await_recorded(&shop, &web);
    let _second = lagging.run("--enforce --lease-name other");
    until("it to have read the Secret", || lagging.config_reads().contains(&"get secrets db".into()));
    proxy.set(Some(Trouble::Lagging("secrets", Duration::from_secs(3600))));

    recording(&shop, &web, || change(&shop, "Secret", "db", "2"));
    let reads = || lagging.config_reads().iter().filter(|read| *read == "get secrets db").count();
    until("the new record to make it read the Secret again", || reads() > 1);
    shop.await_replaced(&web, &old);

    assert_eq!((shop.created("web"), lagging.workload_writes().iter().all(Write::is_eviction)), (4, true));
}
