//! The names that programs rely on, where it takes a cluster to see them. A line that goes from one of these snapshots
//! breaks a promise, and needs its upgrade step in CHANGELOG.md. `UPDATE_EXPECT=1` rewrites them.

use std::collections::BTreeSet;

use expect_test::expect_file;
use revkeeper_cases::shape::Shape;
use revkeeper_e2e::{Namespace, manifest};
use serde_json::json;

use crate::support::{eager, shop};

fn pin(name: &str, text: &str) {
    expect_file![format!("{}/tests/scenarios/promises/{name}.txt", env!("CARGO_MANIFEST_DIR"))].assert_eq(text);
}

#[test]
fn metrics() {
    let shop = shop("promised-metrics", 1);
    let revkeeper = shop.revkeeper().settings(&eager()).policy(None);
    let mut sidecar = revkeeper.run("--enforce");
    shop.await_gone(&shop.dead_pod("web"));
    let deleted = [("rule", "dead-pod"), ("action", "delete"), ("outcome", "done")];
    sidecar.await_metric("revkeeper_actions_total", &deleted, |count| count == 1.0);
    sidecar.await_metric("revkeeper_findings", &[("rule", "dead-pod")], |count| count == 0.0);
    sidecar.await_metric("revkeeper_objects", &[("kind", "Pod"), ("standing", "current")], |count| count == 1.0);

    let name_and_labels = |line: &str| {
        let (series, _) = line.rsplit_once(' ').unwrap();
        let (name, labels) = series.split_once('{').unwrap_or((series, ""));
        let keys = Vec::from_iter(labels.split(',').filter_map(|label| Some(label.split_once('=')?.0)));
        format!("{name}{{{}}}\n", keys.join(", "))
    };
    let metrics = sidecar.metrics();
    let series = metrics.lines().filter(|line| !line.starts_with('#')).map(name_and_labels);
    pin("metrics", &String::from_iter(BTreeSet::from_iter(series)));
}

#[test]
fn json_and_exit_codes() {
    let shop = Namespace::shared("promised-json");
    let parked = json!({"metadata": {"finalizers": ["wave.pusher.com/finalizer"]}});
    shop.install([manifest::merged(manifest::deployment("web", 2), parked)]);
    shop.dead_pod("web");
    let (plain, mut text) = (shop.revkeeper().tracking().viewing().policy(None), String::new());
    let revkeeper = shop.revkeeper().tracking().viewing().settings(&eager()).policy(None);
    let mut note = |revkeeper: &revkeeper_e2e::Revkeeper<'_>, line: &str, code| {
        let mut shape = Shape::default();
        shape.add(&revkeeper.exec(&format!("{line} -o json")).exits(code).json());
        text += &format!("revkeeper {line}, which exits with {code}\n{shape}\n");
    };

    note(&revkeeper, "sweep --yes", 0);
    note(&plain, "migrate wave --dry-run", 0);
    note(&revkeeper, "restart deploy/web --dry-run", 0);
    note(&revkeeper, "restart deploy/web", 0);
    note(&revkeeper, "wait deploy/web --stable-for 0s", 0);
    note(&revkeeper, "doctor --enforce", 1);
    shop.failed_rollout("web", 1);
    note(&revkeeper, "wait deploy/web --grace 0s", 3);
    pin("json", text.trim_end());
}
