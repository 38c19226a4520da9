use serde::Deserialize;
use serde_json::Value;

use super::meta::{Condition, Metadata};
use crate::{
    config::uses_in,
    model::{Kind, Labels, Object, ReplicaSet, Revisions, Selector, Text, Workload},
    template::Template,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a workload's spec")]
pub struct Spec {
    replicas: Option<u32>,
    selector: Option<Selector>,
    pub template: Option<Value>,
    paused: Option<bool>,
    #[serde(alias = "updateStrategy")]
    strategy: Option<Strategy>,
    min_ready_seconds: Option<u32>,
    /// A StatefulSet's may be negative, which keeps all history.
    revision_history_limit: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a strategy")]
struct Strategy {
    r#type: Option<String>,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a rolling update's settings")]
struct RollingUpdate {
    /// Each of these two is a number or a percentage.
    max_unavailable: Option<Value>,
    max_surge: Option<Value>,
    partition: Option<u32>,
}

impl RollingUpdate {
    /// As the Deployment controller works it out: rounded down, and one if the rollout could not move otherwise.
    fn unavailable_of(&self, replicas: u32) -> u32 {
        let hundredths = |amount: &Option<Value>| match amount.as_ref()? {
            Value::String(text) => text.strip_suffix('%')?.parse::<u64>().ok()?.checked_mul(replicas.into()),
            number => number.as_u64()?.checked_mul(100),
        };
        let unavailable = hundredths(&self.max_unavailable).unwrap_or_default() / 100;
        let least = u64::from(hundredths(&self.max_surge) == Some(0));
        unavailable.max(least).try_into().unwrap_or(u32::MAX).min(replicas)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a workload's status")]
pub struct Status {
    observed_generation: Option<i64>,
    // The aliases are a DaemonSet's names for the same counts.
    #[serde(alias = "currentNumberScheduled")]
    replicas: Option<u32>,
    #[serde(alias = "updatedNumberScheduled")]
    updated_replicas: Option<u32>,
    #[serde(alias = "numberAvailable")]
    available_replicas: Option<u32>,
    desired_number_scheduled: Option<u32>,
    collision_count: Option<u32>,
    current_revision: Option<Text>,
    update_revision: Option<Text>,
    conditions: Option<Vec<Condition>>,
}

impl Spec {
    fn pod_labels(&self) -> Labels {
        let labels = self.template.as_ref().and_then(|template| template["metadata"]["labels"].as_object());
        let pairs = labels.into_iter().flatten();
        pairs.filter_map(|(key, value)| Some((key.as_str().into(), value.as_str()?.into()))).collect()
    }
}

pub fn workload(kind: Kind, metadata: Metadata, spec: Spec, status: Status) -> Object {
    let stalled = Condition::find(&status.conditions, "Progressing", "False");
    let strategy = spec.strategy.as_ref().and_then(|strategy| strategy.r#type.as_deref());
    let rolling_update = spec.strategy.as_ref().and_then(|strategy| strategy.rolling_update.as_ref());
    let desired = match kind {
        Kind::DaemonSet => status.desired_number_scheduled.unwrap_or_default(),
        _ => spec.replicas.unwrap_or(1),
    };
    let max_unavailable = match rolling_update {
        Some(rolling_update) if kind == Kind::Deployment => rolling_update.unavailable_of(desired),
        _ => 0,
    };
    let revisions = status.update_revision.clone().map(|update| Revisions {
        current: status.current_revision.clone().unwrap_or_default(),
        update,
        partition: rolling_update.and_then(|rolling_update| rolling_update.partition).unwrap_or_default(),
    });
    // A StatefulSet counts a terminating pod as not updated, so its revisions have to differ too. Where they are equal,
    // only its pods' labels tell.
    let one_revision = kind == Kind::StatefulSet && status.current_revision == status.update_revision;
    Object::Workload(Workload {
        kind,
        recreate: strategy == Some("Recreate"),
        on_delete: strategy == Some("OnDelete"),
        rolling: !one_revision && status.updated_replicas.unwrap_or_default() < status.replicas.unwrap_or_default(),
        min_ready: spec.min_ready_seconds.unwrap_or_default(),
        collisions: status.collision_count.unwrap_or_default(),
        max_unavailable,
        revisions: revisions.map(Into::into),
        own_labels: metadata.own_labels(),
        annotations: metadata.requests(),
        uses: spec.template.as_ref().map(|template| uses_in(template).into()).unwrap_or_default(),
        observed: status.observed_generation >= metadata.generation,
        revision: metadata.revision(),
        meta: metadata.slim(),
        template: spec.template.as_ref().map(Template::of),
        pod_labels: spec.pod_labels(),
        selector: spec.selector.unwrap_or_default(),
        paused: spec.paused.unwrap_or_default(),
        history_limit: spec.revision_history_limit.unwrap_or(10).try_into().unwrap_or(u32::MAX),
        desired,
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
