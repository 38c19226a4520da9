use serde::Deserialize;
use serde_json::Value;

use super::meta::{Condition, Metadata};
use crate::{
    model::{Kind, Labels, Object, ReplicaSet, Selector, Workload},
    template::Template,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a workload's spec")]
pub struct Spec {
    replicas: Option<u32>,
    selector: Option<Selector>,
    template: Option<Value>,
    paused: Option<bool>,
    strategy: Option<Strategy>,
    revision_history_limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(expecting = "a strategy")]
struct Strategy {
    r#type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a workload's status")]
pub struct Status {
    observed_generation: Option<i64>,
    replicas: Option<u32>,
    updated_replicas: Option<u32>,
    available_replicas: Option<u32>,
    conditions: Option<Vec<Condition>>,
}

impl Spec {
    fn pod_labels(&self) -> Labels {
        let labels = self.template.as_ref().and_then(|template| template["metadata"]["labels"].as_object());
        let pairs = labels.into_iter().flatten();
        pairs.filter_map(|(key, value)| Some((key.as_str().into(), value.as_str()?.into()))).collect()
    }
}

pub fn deployment(metadata: Metadata, spec: Spec, status: Status) -> Object {
    let stalled = Condition::find(&status.conditions, "Progressing", "False");
    Object::Workload(Workload {
        kind: Kind::Deployment,
        observed: status.observed_generation >= metadata.generation,
        revision: metadata.revision(),
        meta: metadata.slim(),
        template: spec.template.as_ref().map(Template::of),
        pod_labels: spec.pod_labels(),
        selector: spec.selector.unwrap_or_default(),
        paused: spec.paused.unwrap_or_default(),
        recreate: spec.strategy.and_then(|strategy| strategy.r#type).as_deref() == Some("Recreate"),
        history_limit: spec.revision_history_limit.unwrap_or(10),
        desired: spec.replicas.unwrap_or(1),
        total: status.replicas.unwrap_or_default(),
        updated: status.updated_replicas.unwrap_or_default(),
        available: status.available_replicas.unwrap_or_default(),
        past_deadline: stalled.is_some_and(|stalled| stalled.reason.as_deref() == Some("ProgressDeadlineExceeded")),
        trouble: Condition::find(&status.conditions, "ReplicaFailure", "True")
            .and_then(Condition::cause)
            .map(Into::into),
    })
}

pub fn replica_set(metadata: Metadata, spec: Spec, status: Status) -> Object {
    Object::ReplicaSet(ReplicaSet {
        generation: metadata.generation.unwrap_or_default(),
        observed: status.observed_generation >= metadata.generation,
        revision: metadata.revision(),
        meta: metadata.slim(),
        template: spec.template.as_ref().map(Template::of),
        pod_labels: spec.pod_labels(),
        selector: spec.selector.unwrap_or_default(),
        desired: spec.replicas.unwrap_or(1),
        total: status.replicas.unwrap_or_default(),
        available: status.available_replicas.unwrap_or_default(),
    })
}
