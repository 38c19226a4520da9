//! What the scenarios on config tracking share.

use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e::{Namespace, Object, Revkeeper, eventually, manifest, until};
use revkeeper_e2e_common::object::stamp;
use serde_json::{Value, json};

const RECORD: &str = "revkeeper/config.";

/// Settings with this debounce, under which a replacement is proven as soon as it is available.
pub fn debounce(wait: &str) -> Value {
    json!({"rules": {"config-change": {"debounce": wait, "settle": "0s"}, "restart": {"settle": "0s"}}})
}

/// A ConfigMap or Secret with the one key `key`.
pub fn holding(kind: &str, name: &str, value: &str) -> Value {
    manifest::config(kind, name, &json!({"key": value}))
}

/// Sets `key` in one request.
/// It comes in a later second than every pod, since a command cannot tell which was first within one.
pub fn change(shop: &Namespace, kind: &str, name: &str, value: &str) {
    let now = stamp(Timestamp::now());
    if shop.pods().iter().any(|pod| pod["metadata"]["creationTimestamp"] == now) {
        shop.next_second();
    }
    shop.merge(kind, name, &holding(kind, name, value));
}

/// The digests in its labels.
pub fn records(shop: &Namespace, workload: &Object) -> Vec<Value> {
    let workload = shop.reread(workload).expect("the workload");
    let labels = workload["metadata"]["labels"].as_object().into_iter().flatten();
    labels.filter(|(label, _)| label.starts_with(RECORD)).map(|(_, record)| record.clone()).collect()
}

#[track_caller]
pub fn await_recorded(shop: &Namespace, workload: &Object) -> Vec<Value> {
    eventually("the config to be recorded", || Some(records(shop, workload)).filter(|records| !records.is_empty()))
}

/// Runs `act`, and waits until every record of the workload is another.
#[track_caller]
pub fn recording(shop: &Namespace, workload: &Object, act: impl FnOnce()) {
    let before = await_recorded(shop, workload);
    act();
    until("new records", || records(shop, workload).iter().all(|record| !before.contains(record)));
}

/// How often it has stamped this workload's template.
pub fn stamps(revkeeper: &Revkeeper<'_>, workload: &Object) -> usize {
    let writes = revkeeper.workload_writes().into_iter().filter(|write| write.succeeded());
    writes.filter(|write| write.name == workload.name() && !write.body["spec"].is_null()).count()
}

/// A workload without pods, whose config is changed to show that the sidecar has dealt with all that came before.
pub struct Sentinel<'a>(&'a Namespace, Object);

impl<'a> Sentinel<'a> {
    const CONFIG: [(&'static str, &'static str); 2] = [("ConfigMap", "sentinel"), ("Secret", "sentinel")];

    pub fn new(shop: &'a Namespace) -> Self {
        let [map, secret] = Self::CONFIG.map(|(kind, name)| holding(kind, name, ""));
        let workload = manifest::tracking(manifest::deployment("sentinel", 0), "evict", &Self::CONFIG);
        let [.., workload] = shop.install([map, secret, workload]);
        Self(shop, workload)
    }

    #[track_caller]
    pub fn pass(&self) {
        let Self(shop, workload) = self;
        let note = fastrand::u64(..).to_string();
        recording(shop, workload, || Self::CONFIG.iter().for_each(|(kind, name)| change(shop, kind, name, &note)));
    }
}
