//! Restarts that must not take a pod, or must take it only once.

use revkeeper_e2e::{Namespace, Proxy, Write, manifest, until};
use serde_json::json;

use crate::support::{assert_none, done, eviction, shop};

#[test]
fn a_proxy_with_another_clock_changes_nothing() {
    for (name, skew) in [("restart-date-ahead", 10), ("restart-date-behind", -600)] {
        let shop = shop(name, 3);
        let (old, proxy) = (shop.pods(), Proxy::start(&shop.cluster));
        proxy.skew_date(skew);
        let revkeeper = shop.revkeeper().restarting().policy(None).through(&proxy);

        revkeeper.exec("restart deploy/web").succeeds();

        assert_eq!(shop.created("web"), 6, "{name}");
        assert!(old.iter().all(|pod| !shop.keeps(pod)), "{name}");
    }
}

#[test]
fn an_on_delete_stateful_set_whose_template_was_set_back_is_not_downgraded() {
    let shop = Namespace::shared("restart-on-delete");
    let spec = json!({"spec": {"replicas": 2, "updateStrategy": {"type": "OnDelete"}}});
    let [db] = shop.install([manifest::merged(manifest::workload("StatefulSet", "db"), spec)]);
    let await_observed = || until("the change to be seen", || shop.reread(&db).unwrap().is_observed());
    shop.kubectl("set image statefulset/db app=db:2");
    await_observed();
    let old = shop.pods();
    // kubectl can wait for ever for a pod that comes back under the same name.
    shop.kubectl("delete pods --all --wait=false");
    shop.await_replaced(&db, &old);
    shop.kubectl("set image statefulset/db app=db:1");
    await_observed();
    let revkeeper = shop.revkeeper().restarting();

    let mut restart = revkeeper.spawn("restart sts/db");
    restart.eventually("it to wait", |it| it.stdout().contains("OnDelete strategy is holding back").then_some(()));

    assert_none(&Vec::from_iter(revkeeper.writes().into_iter().filter(Write::is_eviction)));
    assert_eq!(shop.serving("db:2").len(), 2);
}

#[test]
fn a_single_replica_that_is_down_goes() {
    let shop = Namespace::shared("restart-down");
    shop.crash_new_pods(true);
    shop.apply(&manifest::deployment("web", 1));
    let (down, revkeeper) = (shop.await_crash("web"), shop.revkeeper().restarting());

    let mut restart = revkeeper.spawn("restart deploy/web");
    restart.eventually("the pod to go", |_| (!shop.keeps(&down)).then_some(()));
    shop.crash_new_pods(false);

    restart.finish().succeeds();
    assert_eq!(done(&revkeeper), ["patch deployments web".into(), eviction(&down)]);
}

#[test]
fn a_recreate_singleton_is_rolled_out_once_and_never_evicted() {
    let shop = Namespace::shared("restart-recreate");
    let recreate = json!({
        "metadata": {"annotations": {"revkeeper/allow-downtime": "true"}},
        "spec": {"strategy": {"type": "Recreate"}},
    });
    let [web] = shop.install([manifest::merged(manifest::deployment("web", 1), recreate)]);
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().restarting());

    revkeeper.exec("restart deploy/web").succeeds();

    let web = shop.await_replaced(&web, &old);
    assert!(web["spec"]["template"]["metadata"]["annotations"]["revkeeper/restarted-at"].is_string());
    assert_eq!((shop.created("web"), done(&revkeeper)), (2, vec!["patch deployments web".into(); 2]));
}
