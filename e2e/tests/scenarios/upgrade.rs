//! Upgrading from the first release: nothing restarts that was not due, and no change is lost.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use revkeeper_e2e::{
    Cluster, Namespace, Object, Release, Sidecar,
    manifest::{self, merged},
    tools, until,
};
use serde_json::{Value, json};

use crate::{
    first_release::{record, store},
    tracking::{Sentinel, await_recorded, change, holding, records},
};

/// Each workload mounts a Secret of its own name, and is in another state when the old sidecar stops.
struct Workloads {
    quiet: Object,
    /// Its Secret changes while no sidecar runs.
    changed: Object,
    /// Its Secret has changed, and its restart waits for a window.
    held: Object,
    /// Its only pod has been moved for a requested restart.
    surging: Object,
    pods: Vec<Object>,
}

/// The window of the workloads that are labelled `held` is hours away.
fn settings() -> Value {
    let in_hours = |hours| (Timestamp::now() + SignedDuration::from_hours(hours)).strftime("%H:00").to_string();
    let window = json!({"window": {"from": in_hours(3), "to": in_hours(5)}});
    json!({
        "rules": {"config-change": {"debounce": "0s", "settle": "0s"}},
        "overrides": [{"selector": {"held": "true"}, "rules": {"config-change": window}}],
    })
}

impl Workloads {
    fn install(shop: &Namespace) -> Self {
        let all = [("quiet", 2), ("changed", 2), ("held", 2), ("surging", 1)];
        shop.install(all.map(|(name, _)| holding("Secret", name, "1")));
        let tracking =
            |(name, replicas)| manifest::tracking(manifest::deployment(name, replicas), "evict", &[("Secret", name)]);
        let [quiet, changed, held, surging] = shop.install(all.map(tracking));
        shop.kubectl("label deployment/held held=true");
        Self { quiet, changed, held, surging, pods: shop.pods() }
    }

    /// Writes what the first release did, given this digest key.
    fn left_behind(shop: &Namespace, digest_key: &str) -> Self {
        let this = Self::install(shop);
        let store_record = |workload: &Object, more: Value| {
            let (label, record) = record(digest_key, workload.uid(), &shop.find("Secret", workload.name()).unwrap());
            store(shop, workload, &json!({"labels": merged(json!({label: record}), more)}));
        };
        let now = shop.next_second();
        let opens = (now / 3600 + 3) * 3600;
        change(shop, "Secret", "held", "2");
        store_record(&this.quiet, json!({}));
        store_record(&this.changed, json!({}));
        store_record(
            &this.held,
            json!({"revkeeper/config-before": now.to_string(), "revkeeper/config-waiting": format!("{now}.{opens}")}),
        );
        store_record(&this.surging, json!({"revkeeper/restart-before": now.to_string()}));

        let pod = shop.pods_of("surging").remove(0);
        let former = merged(pod.controller().clone(), json!({"controller": false}));
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "surging", "uid": this.surging.uid(), "controller": true});
        let note = json!({"revkeeper/surge": format!("restart/{now}")});
        store(shop, &pod, &json!({"annotations": note, "ownerReferences": [deployment, former]}));
        until("the replacement", || shop.serving("surging:1").len() == 2);
        change(shop, "Secret", "changed", "2");
        this
    }

    /// Starts the new sidecar, and follows every workload to its end.
    fn assert_carried_on(&self, shop: &Namespace, start: impl FnOnce() -> Sidecar) {
        let (sentinel, availability) = (Sentinel::new(shop), shop.availability());
        let sidecar = start();
        shop.await_replaced(&self.changed, &self.pods);
        shop.await_replaced(&self.surging, &self.pods);
        sentinel.pass();
        let created = || ["quiet", "changed", "held", "surging"].map(|name| shop.created(name));
        assert_eq!(created(), [2, 4, 2, 2]);

        shop.kubectl("label deployment/held held-");
        shop.await_replaced(&self.held, &self.pods);
        sentinel.pass();
        sidecar.stop();
        assert_eq!(created(), [2, 4, 4, 2]);
        assert!(["quiet", "changed", "held", "surging"].iter().all(|name| availability.lowest(name) >= 1));
    }

    /// Checks that every record is of today's content, under this key.
    #[track_caller]
    fn assert_recorded_with(&self, shop: &Namespace, digest_key: &str) {
        for workload in [&self.quiet, &self.changed, &self.held, &self.surging] {
            let (_, expected) = record(digest_key, workload.uid(), &shop.find("Secret", workload.name()).unwrap());
            assert_eq!(records(shop, workload), [expected], "{workload}");
        }
    }
}

fn key_in(home: &Namespace, entry: &str) -> String {
    let secret = home.find("Secret", "revkeeper").expect("the digest key's Secret");
    String::from_utf8(STANDARD.decode(secret["data"][entry].as_str().unwrap()).unwrap()).unwrap()
}

#[test]
fn the_records_here_are_those_that_the_first_release_wrote() {
    let secret = holding("Secret", "quiet", "1");
    let (label, unkeyed) = record("", "e2a265b2-9a26-47e9-a610-63be4c3e3554", &secret);
    let (_, keyed) =
        record("C147OnXQBeCgIF0dLN4hhy9NdIbTbPYmppnmYglibCXhaBbh", "936952c0-e3ce-417c-8363-f083310655d9", &secret);
    assert_eq!(label, "revkeeper/config.537db313c8");
    assert_eq!(unkeyed, "v1-5a781d72.2590b1bf3e9b89309d2f9b21eca64452.1");
    assert_eq!(keyed, "v1-9beeec09.24f39c91ab734e695c98197a418b086b.1");
}

#[test]
fn records_that_were_made_without_a_key_are_rewritten_with_one() {
    let shop = Namespace::shared("upgrade-unkeyed");
    let workloads = Workloads::left_behind(&shop, "");
    let revkeeper = shop.revkeeper().tracking().settings(&settings());

    workloads.assert_carried_on(&shop, || revkeeper.run("--enforce"));

    workloads.assert_recorded_with(&shop, &key_in(&shop, "key"));
}

#[test]
fn a_change_against_an_unkeyed_record_outlasts_the_sidecar_that_rewrote_it() {
    let shop = Namespace::shared("upgrade-pending");
    let web = manifest::tracking(manifest::deployment("web", 2), "evict", &[("Secret", "db")]);
    let [secret, web] = shop.install([holding("Secret", "db", "1"), web]);
    let (old, (label, unkeyed)) = (shop.pods(), record("", web.uid(), &secret));
    store(&shop, &web, &json!({"labels": {label: unkeyed}}));
    change(&shop, "Secret", "db", "2");

    let revkeeper = shop.revkeeper().tracking().settings(&json!({"rules": {"config-change": {"debounce": "1h"}}}));
    let gathering = revkeeper.run("--enforce");
    until("the unkeyed record to go", || records(&shop, &web) != [unkeyed.as_str()]);
    gathering.stop();
    assert_eq!(shop.created("web"), 2);

    let _sidecar = revkeeper.settings(&settings()).run("--enforce");
    shop.await_replaced(&web, &old);
    assert_eq!(shop.created("web"), 4);
}

/// Installs the part of the first release's chart that generated the digest key, with `configTracking.secretKey: hmac`.
fn install_first_chart(home: &Namespace) {
    const SECRET: &str = "
apiVersion: v1
kind: Secret
metadata:
  name: revkeeper
  labels: {app.kubernetes.io/name: revkeeper, app.kubernetes.io/instance: revkeeper, app.kubernetes.io/managed-by: Helm}
data:
  hmac: {{ randAlphaNum 48 | b64enc | quote }}
";
    let chart = home.cluster.path("chart");
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: revkeeper, version: 0.1.0}").unwrap();
    fs::write(chart.join("templates/config.yaml"), SECRET).unwrap();
    let arguments = ["install", "revkeeper", "--namespace", &home.name];
    home.cluster.exec(&tools::packaging("helm"), |helm| helm.args(arguments).arg(&chart)).succeeds();
}

#[test]
fn helm_keeps_the_key_that_the_first_chart_generated() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), cluster.namespace("shop"));
    install_first_chart(&release.home);
    let generated = key_in(&release.home, "hmac");
    let workloads = Workloads::left_behind(&shop, &generated);

    let tracking = json!({"enabled": true, "secretKey": "hmac"});
    let values = json!({"enforce": true, "configTracking": tracking, "settings": settings()});
    // The second upgrade starts from a release of this chart.
    release.install(&values);
    release.install(&values);
    workloads.assert_carried_on(&shop, || release.run_sidecar());

    workloads.assert_recorded_with(&shop, &generated);
}

#[test]
fn rendering_and_applying_the_chart_again_loses_no_rotation() {
    let cluster = Cluster::start();
    let (release, shop) = (Release::prepare(&cluster), cluster.namespace("shop"));
    let web = manifest::tracking(manifest::deployment("web", 2), "evict", &[("Secret", "db")]);
    let [_, web] = shop.install([holding("Secret", "db", "1"), web]);
    // With these namespaces, only the role for the key reaches the release's own.
    let values =
        json!({"enforce": true, "namespaces": ["shop"], "configTracking": {"enabled": true}, "settings": settings()});
    let apply = || {
        let rendered = Release::helm(&release.home, "template revkeeper", &values).succeeds().stdout;
        let file = shop.file("rendered.yaml", &rendered);
        cluster.shell(&format!("kubectl apply --validate=false -f {}", file.display())).succeeds();
        rendered
    };

    let (old, first) = (shop.pods(), apply());
    let sidecar = release.run_sidecar();
    await_recorded(&shop, &web);
    sidecar.stop();
    assert_eq!(apply(), first);
    change(&shop, "Secret", "db", "2");
    let _sidecar = release.run_sidecar();

    shop.await_replaced(&web, &old);
    assert_eq!(shop.created("web"), 4);
    for attempt in ["create secret generic another", "delete secret revkeeper", "get secrets"] {
        release.home.try_kubectl(&format!("{attempt} --as {}", release.user())).fails(1, "orbidden");
    }
}
