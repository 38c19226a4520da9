//! The metrics of the first release, ea75198, keep their names and labels.

use crate::support::{eager, shop};

#[test]
fn every_metric_is_still_served() {
    let shop = shop("released-metrics", 1);
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sidecar = revkeeper.run("--enforce");
    shop.await_gone(&shop.dead_pod("web"));

    let pods = [("kind", "Pod")];
    let metrics: [(&str, &[(&str, &str)]); 15] = [
        ("actions_total", &[("rule", "dead-pod"), ("action", "delete"), ("outcome", "done")]),
        ("findings", &[("rule", "dead-pod")]),
        ("indexed_objects", &pods),
        ("objects", &[("kind", "Pod"), ("standing", "current")]),
        ("watch_synced", &pods),
        ("watch_age_seconds", &pods),
        ("enforcing", &[]),
        ("stopped", &[]),
        ("settings_valid", &[]),
        ("evaluation_seconds_count", &[]),
        ("evaluation_seconds_bucket", &[("le", "+Inf")]),
        ("evaluation_errors_total", &[]),
        ("leader", &[]),
        ("ready", &[]),
        ("breaker_open", &[]),
    ];
    for (name, labels) in metrics {
        sidecar.await_metric(&format!("revkeeper_{name}"), labels, |value| value >= 0.0);
    }
}
