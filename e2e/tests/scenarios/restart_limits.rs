//! `maxWorkloads`, `minInterval` and `window`.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use std::collections::BTreeSet;

use revkeeper_e2e::{Cluster, Namespace, Object, Revkeeper, Write, manifest, until, within};
use serde_json::{Value, json};

use crate::tracking::{Sentinel, await_recorded, change, holding, recording};

fn limited(limits: Value) -> Value {
    json!({"rules": {"config-change": manifest::merged(json!({"debounce": "0s", "settle": "0s"}), limits)}})
}

fn sharing(name: &str, how: &str) -> Value {
    manifest::tracking(manifest::deployment(name, 1), how, &[("Secret", "db")])
}

fn stamps(revkeeper: &Revkeeper<'_>) -> Vec<Write> {
    revkeeper.workload_writes().into_iter().filter(|write| write.succeeded() && !write.body["spec"].is_null()).collect()
}

#[test]
fn a_secret_that_200_workloads_share_restarts_them_all_within_the_limit() {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(600);
    let shop = Cluster::start().namespace("shared");
    shop.apply(&holding("Secret", "db", "1"));
    shop.apply(&manifest::list((0..200).map(|number| sharing(&format!("web{number}"), "rollout"))));
    let all = |holds: &dyn Fn(&Object) -> bool| shop.list("Deployment").iter().all(holds).then_some(());
    within(PATIENCE, "the pods", || all(&|it| it.count("availableReplicas") == 1));
    let revkeeper = shop.revkeeper().tracking().settings(&limited(json!({"maxWorkloads": 10})));
    let sidecar = revkeeper.run("--enforce --max-writes-per-second 0");
    within(PATIENCE, "the records", || all(&|it| it["metadata"]["labels"].is_object()));

    let (sentinel, reads) =
        (Sentinel::new(&shop), || revkeeper.config_reads().iter().filter(|it| *it == "get secrets db").count());
    sentinel.pass();
    let before = reads();
    shop.kubectl("annotate secret/db note=1");
    sentinel.pass();
    assert_eq!(reads() - before, 1, "reads of a Secret that was only annotated");

    let old: BTreeSet<String> = shop.pods().iter().map(|pod| pod.uid().into()).collect();
    change(&shop, "Secret", "db", "2");
    let is_stamped = |it: &Object| it["spec"]["template"]["metadata"]["annotations"].is_object();
    within(PATIENCE, "30 restarts", || shop.list("Deployment").into_iter().filter(is_stamped).nth(30));
    sidecar.stop();
    let _sidecar = revkeeper.run("--enforce --max-writes-per-second 0");
    within(PATIENCE, "all restarts", || shop.pods().iter().all(|pod| !old.contains(pod.uid())).then_some(()));

    // A rollout is under way at least from its stamp until its old pod is deleted.
    let (writes, stamps) = (shop.writes(), stamps(&revkeeper));
    let end = |stamp: &Write| {
        let is_its_end = |it: &&Write| it.is("delete", "pods") && it.name.starts_with(&format!("{}-", stamp.name));
        writes.iter().find(is_its_end).expect("the old pod's deletion").received
    };
    let spans: Vec<_> = stamps.iter().map(|stamp| stamp.received..end(stamp)).collect();
    let most = spans.iter().map(|one| spans.iter().filter(|other| other.contains(&one.start)).count()).max().unwrap();
    let created = writes.iter().filter(|write| write.is("create", "pods") && write.succeeded()).count();
    // A canary is surged instead of stamped.
    assert!(stamps.len() >= 199 && (2..=10).contains(&most), "{} stamps, {most} at once", stamps.len());
    assert_eq!(created, 400, "each pod is replaced once");
}

#[test]
fn a_secret_that_changes_every_second_restarts_no_more_often_than_the_interval() {
    let shop = Namespace::shared("limit-interval");
    let [_, web] = shop.install([holding("Secret", "db", "0"), sharing("web", "rollout")]);
    let revkeeper = shop.revkeeper().tracking().settings(&limited(json!({"minInterval": "4s"})));
    let _sidecar = revkeeper.run("--enforce");
    await_recorded(&shop, &web);

    until("three restarts", || {
        change(&shop, "Secret", "db", &shop.next_second().to_string());
        stamps(&revkeeper).len() >= 3
    });
    let old = shop.pods();
    change(&shop, "Secret", "db", "last");
    shop.await_replaced(&web, &old);

    // The time in a stamp is when it was decided on, and a busy machine can be slow to deliver one.
    let time =
        |it: &Write| it.body["spec"]["template"]["metadata"]["annotations"]["revkeeper/config-changed-at"].clone();
    let times: Vec<Timestamp> =
        stamps(&revkeeper).iter().map(|it| time(it).as_str().unwrap().parse().unwrap()).collect();
    assert!(times.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_secs() > 4), "{times:?}");
}

#[test]
fn a_change_waits_for_its_window_and_outlives_the_sidecar() {
    let shop = Namespace::shared("limit-window");
    let [_, web] = shop.install([holding("Secret", "db", "1"), sharing("web", "evict")]);
    // Tokyo is nine hours ahead all year.
    let in_hours = |hours: i64| Timestamp::now() + SignedDuration::from_hours(hours);
    let clock = |time: Timestamp| (time + SignedDuration::from_hours(9)).strftime("%H:00").to_string();
    let window = |from, to, zone| limited(json!({"window": {"from": clock(from), "to": clock(to), "timeZone": zone}}));
    let (old, opens) = (shop.pods(), in_hours(3));
    let misspelt = shop.revkeeper().settings(&window(opens, in_hours(5), "Asia/Tokio"));
    misspelt.exec("scan").fails(2, "rules.config-change.window.timeZone: expected a time zone").says("line ");

    let revkeeper = shop.revkeeper().tracking().settings(&window(opens, in_hours(5), "Asia/Tokyo"));
    let sidecar = revkeeper.run("--enforce");
    recording(&shop, &web, || change(&shop, "Secret", "db", "2"));
    let status = shop.revkeeper().viewing().exec("status deploy/web");
    status.says(&format!("waits until {}", opens.strftime("%Y-%m-%dT%H:00:00Z")));
    sidecar.stop();
    assert_eq!(shop.created("web"), 1);

    revkeeper.rewrite_settings(&window(in_hours(-1), in_hours(2), "Asia/Tokyo").to_string());
    let _sidecar = revkeeper.run("--enforce");
    let after = shop.await_replaced(&web, &old);
    assert_eq!((shop.created("web"), &after["spec"]), (2, &web["spec"]));
}
