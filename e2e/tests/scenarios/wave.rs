//! Coming from Wave or Reloader.

use revkeeper_e2e::{BROKEN_IMAGE, Namespace, Object, eventually, manifest, until};
use serde_json::{Value, json};

use crate::{
    support::{assert_contains, assert_none, done, planned},
    tracking::{await_recorded, change, holding, stamps},
};

const OPT_IN: &str = "wave.pusher.com/update-on-config-change";
const FINALIZER: &str = "wave.pusher.com/finalizer";

/// A Deployment that mounts the ConfigMap `app`, with this metadata and no annotation of revkeeper's.
fn theirs(name: &str, replicas: u32, metadata: Value) -> Value {
    let mut workload = manifest::tracking(manifest::deployment(name, replicas), "", &[("ConfigMap", "app")]);
    workload["metadata"] = manifest::merged(json!({"name": name}), metadata);
    workload
}

/// As Wave up to 0.6 made them.
fn waves_reference(workload: &Object) -> Value {
    manifest::merged(workload.as_owner(), json!({"controller": false, "blockOwnerDeletion": true}))
}

#[test]
fn honouring_their_opt_ins_restarts_nothing_until_the_config_changes() {
    let shop = Namespace::shared("wave-switch");
    let [_, wave, reloader] = shop.install([
        holding("ConfigMap", "app", "1"),
        theirs("wave", 1, json!({"annotations": {OPT_IN: "true", "wave.pusher.com/extra-secrets": "elsewhere/db"}})),
        theirs("reloader", 1, json!({"annotations": {"reloader.stakater.com/auto": "true"}})),
    ]);
    let (workloads, old) = ([&wave, &reloader], shop.pods());
    let revkeeper = shop.revkeeper().tracking().policy(None);
    assert_contains(&planned(&revkeeper.scan(), "config-change", "report", &reloader), "waveAndReloader");

    let revkeeper = revkeeper
        .settings(&json!({"rules": {"config-change": {"debounce": "0s", "settle": "0s", "waveAndReloader": true}}}));
    let sidecar = revkeeper.run("--enforce");
    workloads.iter().for_each(|workload| _ = await_recorded(&shop, workload));
    let plan = revkeeper.scan();
    assert_contains(&planned(&plan, "config-change", "report", &wave), "extra-secrets is not honoured");
    assert_eq!((plan.len(), workloads.map(|workload| stamps(&revkeeper, workload))), (1, [0, 0]));

    change(&shop, "ConfigMap", "app", "2");
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));
    sidecar.stop();
    let mut outcomes = workloads.map(|it| (shop.created(it.name()), stamps(&revkeeper, it)));
    outcomes.sort_unstable();
    assert_eq!(outcomes, [(2, 0), (2, 1)], "the canary is surged, and the other stamped");
}

#[test]
fn migrating_frees_the_config_before_the_workloads_and_can_be_run_again() {
    let shop = Namespace::shared("wave-migrate");
    let marks = json!({"annotations": {OPT_IN: "true"}, "finalizers": [FINALIZER]});
    let parking = json!({
        "metadata": {"annotations": {"wave.pusher.com/scheduling-disabled": "custom"}},
        "spec": {"template": {"spec": {"schedulerName": "wave.pusher.com/invalid"}}},
    });
    let [leaving, parked, web, operator] = shop.install([
        theirs("leaving", 0, marks.clone()),
        manifest::merged(theirs("parked", 0, json!({"annotations": {OPT_IN: "true"}})), parking),
        theirs("web", 1, marks),
        manifest::deployment("operator", 0),
    ]);
    let owned = |kind, name, owners: &[&Object]| {
        let references = Value::from_iter(owners.iter().copied().map(waves_reference));
        manifest::merged(holding(kind, name, "1"), json!({"metadata": {"ownerReferences": references}}))
    };
    let config = shop.install([
        owned("ConfigMap", "app", &[&web]),
        owned("ConfigMap", "shared", &[&web, &operator]),
        owned("Secret", "db", &[&web]),
        owned("Secret", "last", &[&leaving]),
    ]);
    shop.kubectl("delete deployment/leaving --wait=false");
    let revkeeper = shop.revkeeper().tracking().policy(None);
    let allow_patch =
        |resource| revkeeper.grant(&json!([{"apiGroups": [""], "resources": [resource], "verbs": ["patch"]}]));

    revkeeper
        .exec("migrate wave --dry-run")
        .succeeds()
        .says("remove owner Deployment web")
        .says("lets its deletion finish");
    let mut declined = revkeeper.spawn("migrate wave");
    declined.await_line("Go ahead?");
    declined.type_in("n\n");
    declined.finish().says("Nothing was changed");
    assert_none(&revkeeper.writes());

    // A missing permission stops it midway, at a known point.
    allow_patch("configmaps");
    revkeeper.exec("migrate wave --yes").fails(1, "not allowed to patch secrets");
    assert_eq!(done(&revkeeper), ["patch configmaps app", "patch configmaps shared"]);

    allow_patch("secrets");
    revkeeper.exec("migrate wave --yes").succeeds();
    let rest = ["secrets db", "secrets last", "deployments parked", "deployments leaving", "deployments web"];
    assert_eq!(done(&revkeeper)[2..], rest.map(|object| format!("patch {object}")));
    revkeeper.exec("migrate wave --yes").succeeds().says("Nothing of Wave's is here.");
    assert_eq!(shop.reread(&parked).unwrap()["spec"]["template"]["spec"]["schedulerName"], "custom");
    assert_eq!(shop.created("web"), 1);

    // This one is still owned, so its going shows that the garbage collector has been round.
    let [witness] = shop.install([owned("ConfigMap", "witness", &[&web])]);
    shop.kubectl("delete deployment/web --cascade=foreground");
    [&leaving, &web, &witness].into_iter().for_each(|object| shop.await_gone(object));
    assert!(config.iter().all(|object| shop.keeps(object)));
    assert_eq!(shop.reread(&config[1]).unwrap()["metadata"]["ownerReferences"], json!([waves_reference(&operator)]));
}

#[test]
fn migrating_names_the_parked_pod_that_a_stateful_set_will_not_replace() {
    let shop = Namespace::shared("wave-parked");
    // The image keeps the pod Pending, whichever scheduler the test cluster lets it have.
    let containers = json!([{"name": "app", "image": format!("db{BROKEN_IMAGE}")}]);
    let parking =
        json!({"spec": {"template": {"spec": {"schedulerName": "wave.pusher.com/invalid", "containers": containers}}}});
    let db = shop.apply(&manifest::merged(manifest::workload("StatefulSet", "db"), parking));
    let parked = eventually("its pod", || shop.find("Pod", "db-0"));
    let revkeeper = shop.revkeeper().tracking().policy(None);
    let advice = "kubectl delete pod/db-0 -n wave-parked";

    let first = revkeeper.exec("migrate wave --yes").succeeds();
    assert_contains(&first.stderr, advice);
    assert!(!first.stderr.contains("Nothing of Wave's"), "{}", first.stderr);
    until("the new template to be seen", || shop.reread(&db).unwrap().is_observed());
    revkeeper.exec("migrate wave --yes").succeeds().says(advice);
    let report = revkeeper.exec("migrate wave --dry-run -o json").succeeds().json();
    assert_eq!(report["parkedPods"], json!([{"namespace": "wave-parked", "name": "db-0", "owner": "StatefulSet db"}]));
    assert!(shop.keeps(&parked));

    shop.kubectl("delete pod/db-0 --wait=false");
    shop.await_gone(&parked);
    let successor = eventually("its next pod", || shop.find("Pod", "db-0"));
    assert_eq!(successor["spec"]["schedulerName"], "default-scheduler");
    revkeeper.exec("migrate wave --yes").succeeds().says("Nothing of Wave's is here.");
}
