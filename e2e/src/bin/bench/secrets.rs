//! The sidecar's memory follows the workloads that have opted in, not the Secrets that exist.

use revkeeper_e2e::{Cluster, Object, manifest, until};
use serde_json::{Value, json};

use crate::{Figure, Target};

const NAMESPACE: &str = "shop";
const UNREFERENCED: usize = 20_000;
const BYTES: usize = 10_000;
const CHURNED: usize = 2_000;
const OPTED_IN: usize = 15;

pub fn measure() -> Vec<Figure> {
    let baseline = (format!("peak memory with {OPTED_IN} workloads opted in"), peak_memory(0, 0));
    let what = format!("and {UNREFERENCED} other Secrets of {} KB, {CHURNED} of them changing", BYTES / 1000);
    vec![Figure::new("MiB", (&baseline.0, baseline.1), (&what, peak_memory(UNREFERENCED, CHURNED)), Target::Plus(10.0))]
}

fn secret(name: &str) -> Value {
    let value: String = std::iter::repeat_with(fastrand::alphanumeric).take(BYTES).collect();
    manifest::config("Secret", name, &json!({"key": value}))
}

fn peak_memory(unreferenced: usize, churned: usize) -> f64 {
    let other = |number| format!("other{number}");
    let stored = |number| {
        let metadata =
            json!({"namespace": NAMESPACE, "uid": other(number), "creationTimestamp": "2026-01-01T00:00:00Z"});
        manifest::merged(secret(&other(number)), json!({"metadata": metadata, "type": "Opaque"}))
    };
    let shop = Cluster::holding((0..unreferenced).map(stored)).namespace(NAMESPACE);
    let names: Vec<String> = (0..OPTED_IN).map(|number| format!("web{number}")).collect();
    let own =
        |name: &String| [secret(name), manifest::tracking(manifest::deployment(name, 2), "evict", &[("Secret", name)])];
    shop.apply(&manifest::list(names.iter().flat_map(own)));
    let workloads: Vec<Object> = shop.list("Deployment").iter().map(|workload| shop.await_settled(workload)).collect();
    let old = shop.pods();

    let settings = json!({"rules": {"config-change": {"debounce": "1s", "settle": "0s"}}});
    let sidecar = shop.revkeeper().tracking().settings(&settings).run("--enforce");
    let is_recorded = |workload: &Object| workload["metadata"]["labels"].is_object();
    until("every first record", || shop.list("Deployment").iter().all(is_recorded));
    for name in (0..churned).map(other) {
        // As kubectl's client-side apply does, which puts the data in the metadata that the sidecar watches.
        let changed = secret(&name);
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": changed.to_string()});
        shop.merge("Secret", &name, &manifest::merged(changed, json!({"metadata": {"annotations": annotations}})));
    }
    // These come last on the same watch, so the restarts show that the sidecar has been through all the others.
    names.iter().for_each(|name| _ = shop.merge("Secret", name, &secret(name)));
    workloads.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));

    let peak = sidecar.process.peak_memory();
    sidecar.stop();
    assert!(unreferenced == 0 || shop.find("Secret", &other(unreferenced - 1)).is_some(), "the Secrets are not served");
    peak
}
