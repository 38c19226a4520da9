//! Workloads restart side by side: fifty take little longer than one.

use std::{sync::Arc, time::Instant};

use revkeeper_e2e::{Cluster, READY_AFTER_LABEL, manifest};
use serde_json::json;

use crate::{Figure, Target};

const WORKLOADS: usize = 50;
const REPLICAS: u32 = 3;
const READY_AFTER_SECONDS: u32 = 3;

pub fn measure() -> Vec<Figure> {
    let cluster = Cluster::start();
    let [baseline, measured] = [1, WORKLOADS].map(|count| {
        (
            format!("restart of {count} x {REPLICAS} pods, each ready after {READY_AFTER_SECONDS} s"),
            time(&cluster, count),
        )
    });
    vec![Figure::new("s", (&baseline.0, baseline.1), (&measured.0, measured.1), Target::Times(3.0))]
}

/// The whole command, from its start until the last replacement is ready.
fn time(cluster: &Arc<Cluster>, count: usize) -> f64 {
    let shop = cluster.namespace(&format!("restart-{count}"));
    let slow =
        json!({"spec": {"template": {"metadata": {"labels": {READY_AFTER_LABEL: READY_AFTER_SECONDS.to_string()}}}}});
    let deployment = |number| manifest::merged(manifest::deployment(&format!("web{number}"), REPLICAS), slow.clone());
    shop.apply(&manifest::list((0..count).map(deployment)));
    shop.list("Deployment").iter().for_each(|workload| _ = shop.await_settled(workload));
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().restarting());

    let start = Instant::now();
    revkeeper.exec("restart --all --max-writes-per-second 0").succeeds();
    let seconds = start.elapsed().as_secs_f64();

    let created = shop.writes().iter().filter(|write| write.is("create", "pods") && write.succeeded()).count();
    assert!(created == 2 * old.len() && !old.iter().any(|pod| shop.keeps(pod)), "not every pod was replaced once");
    seconds
}
