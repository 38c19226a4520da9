//! A canary delays a good rotation only once: twenty workloads that share a Secret take little longer than one.

use std::{sync::Arc, time::Duration};

use revkeeper_e2e::{Cluster, Object, READY_AFTER_LABEL, manifest, until, within};
use serde_json::json;

use crate::{Figure, Target, timed};

const WORKLOADS: usize = 20;
const REPLICAS: u32 = 3;
const READY_AFTER_SECONDS: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(600);

pub fn measure() -> Vec<Figure> {
    let cluster = Cluster::start();
    let [baseline, measured] = [1, WORKLOADS].map(|count| {
        let what = format!("rotation for {count} x {REPLICAS} pods, each ready after {READY_AFTER_SECONDS} s");
        (what, time(&cluster, count))
    });
    vec![Figure::new("s", (&baseline.0, baseline.1), (&measured.0, measured.1), Target::Times(2.5))]
}

/// From the write to the Secret until the last replacement is ready, with no settings.
fn time(cluster: &Arc<Cluster>, count: usize) -> f64 {
    let shop = cluster.namespace(&format!("rotation-{count}"));
    let secret = |password: &str| manifest::config("Secret", "db", &json!({"password": password}));
    let slow =
        json!({"spec": {"template": {"metadata": {"labels": {READY_AFTER_LABEL: READY_AFTER_SECONDS.to_string()}}}}});
    let deployment = |number| {
        let deployment = manifest::merged(manifest::deployment(&format!("web{number}"), REPLICAS), slow.clone());
        manifest::probed(manifest::tracking(deployment, "evict", &[("Secret", "db")]))
    };
    shop.apply(&secret("first"));
    shop.apply(&manifest::list((0..count).map(deployment)));
    shop.list("Deployment").iter().for_each(|workload| _ = shop.await_settled(workload));
    let (old, revkeeper) = (shop.pods(), shop.revkeeper().tracking());
    let sidecar = revkeeper.run("--enforce");
    until("the config to be recorded", || shop.list("Deployment").iter().all(Object::has_config_record));

    let is_new = |pod: &Object| pod.is_serving() && old.iter().all(|old| old.uid() != pod.uid());
    let (seconds, ()) = timed(|| {
        shop.merge("Secret", "db", &secret("second"));
        within(PATIENCE, "every pod to be replaced", || {
            (shop.pods().into_iter().filter(is_new).count() == old.len()).then_some(())
        });
    });

    sidecar.stop();
    let created = shop.writes().iter().filter(|write| write.is("create", "pods") && write.succeeded()).count();
    assert_eq!(created, 2 * old.len(), "not every pod was replaced once");
    seconds
}
