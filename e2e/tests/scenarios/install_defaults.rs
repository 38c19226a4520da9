//! Commands follow the install that they can see.

use revkeeper_e2e::{Cluster, Release, manifest};
use serde_json::json;

use crate::{
    first_release,
    tracking::{holding, records},
};

#[test]
fn sweep_goes_by_the_installs_settings_and_stop_switch_unless_told_otherwise() {
    let cluster = Cluster::start();
    let release = Release::prepare(&cluster);
    let [shop, bank] = ["shop", "bank"].map(|name| cluster.namespace(name));
    let [in_shop, in_bank] = [&shop, &bank].map(|namespace| {
        namespace.deploy(&manifest::deployment("web", 1));
        namespace.dead_pod("web")
    });
    let rules = json!({"dead-pod": {"after": "0s", "keepNewest": 0}, "config-change": {"waveAndReloader": true}});
    let mut api = manifest::tracking(manifest::deployment("api", 0), "evict", &[("Secret", "db")]);
    api["metadata"]["annotations"] = json!({"reloader.stakater.com/auto": "true"});
    let [secret, api] = shop.install([holding("Secret", "db", "1"), api]);
    let (label, record) = first_release::record("the-key-of-the-sidecar", api.uid(), &secret);
    first_release::store(&shop, &api, &json!({"labels": {label: record}}));
    // It only reports, which keeps nobody from cleaning up by hand.
    release.install(
        &json!({"configTracking": {"enabled": true}, "settings": {"excludeNamespaces": ["bank"], "rules": rules}}),
    );
    let revkeeper = |arguments: &str| cluster.shell(&format!("revkeeper {arguments}"));

    assert_eq!(revkeeper("scan -A").succeeds().says("1 to delete").stderr, "");
    let dump = shop.file("dump.json", &shop.kubectl("get deployments,replicasets,pods -o json"));
    for overruled in ["--no-installed".into(), format!("-f {}", dump.display())] {
        let plan = revkeeper(&format!("scan -n shop {overruled}")).succeeds().stdout;
        assert!(!plan.contains("to delete"), "{plan}");
    }

    let lease = json!({"metadata": {"name": "revkeeper", "annotations": {"revkeeper/stop": "drill"}}});
    shop.api().post("/apis/coordination.k8s.io/v1/namespaces/ops/leases", &lease).json();
    let own = format!("--settings {}", shop.file("settings.json", &json!({"rules": rules}).to_string()).display());
    for flags in ["", &own] {
        revkeeper(&format!("sweep -A --yes {flags}")).exits(1).says("the stop switch is on: drill");
    }
    assert!(shop.keeps(&in_shop) && bank.keeps(&in_bank));

    release.home.kubectl("annotate lease/revkeeper revkeeper/stop-");
    revkeeper("sweep -A --yes").succeeds();
    assert!(!shop.keeps(&in_shop) && bank.keeps(&in_bank));
    assert_eq!(records(&shop, &api), [record]);

    release.home.kubectl("annotate lease/revkeeper revkeeper/stop=drill");
    revkeeper(&format!("sweep -n bank --yes --no-installed {own}")).succeeds();
    assert!(!bank.keeps(&in_bank));

    // With two installs that differ, a command that writes does not guess.
    Release::helm(&release.home, "install west", &json!({"namespaces": ["bank"]})).succeeds();
    revkeeper("sweep -A --yes").fails(2, "ops/revkeeper and ops/revkeeper-west have different settings");
    revkeeper("scan -A").succeeds().says("the default settings are used");
    revkeeper("sweep -n shop --yes").succeeds();
}
