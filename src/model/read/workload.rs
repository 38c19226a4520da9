//! The fields of workloads and ReplicaSets. What only one kind has is read in [`super::kinds`].

use serde::Deserialize;
use serde_json::Value;

use super::meta::{Condition, Metadata};
use crate::{
    model::{
        Kind, Labels, Meta, Object, Ports, Probes, ReplicaSet, Selector, Template, Workload, reloader,
        stray::{Place, Stray},
        uses_in,
    },
    text::Text,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a workload's spec")]
pub struct Spec {
    replicas: Option<u32>,
    selector: Option<Selector>,
    pub template: Option<Value>,
    #[serde(alias = "suspend")]
    paused: Option<bool>,
    pub pod_management_policy: Option<String>,
    pub completions: Option<u32>,
    pub active_deadline_seconds: Option<u64>,
    #[serde(alias = "updateStrategy")]
    strategy: Option<Strategy>,
    min_ready_seconds: Option<u32>,
    pub progress_deadline_seconds: Option<u32>,
    pub ordinals: Option<Ordinals>,
    /// A StatefulSet's may be negative, which keeps all history.
    revision_history_limit: Option<i64>,
}

#[derive(Deserialize)]
#[serde(expecting = "a StatefulSet's ordinals")]
pub struct Ordinals {
    pub start: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a strategy")]
struct Strategy {
    r#type: Option<String>,
    rolling_update: Option<RollingUpdate>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a rolling update's settings")]
pub struct RollingUpdate {
    /// Each of these two is a number or a percentage.
    max_unavailable: Option<Value>,
    max_surge: Option<Value>,
    pub partition: Option<u32>,
}

impl RollingUpdate {
    pub fn forbids_surge(&self) -> bool {
        self.max_surge.as_ref().is_some_and(|surge| *surge == 0 || surge == "0%")
    }

    /// As the Deployment controller works it out: rounded down, and one if the rollout could not move otherwise.
    pub fn unavailable_of(&self, replicas: u32) -> u32 {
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
    replicas: Option<u32>,
    updated_replicas: Option<u32>,
    available_replicas: Option<u32>,
    collision_count: Option<u32>,
    pub current_revision: Option<Text>,
    pub update_revision: Option<Text>,
    pub desired_number_scheduled: Option<u32>,
    pub current_number_scheduled: Option<u32>,
    pub updated_number_scheduled: Option<u32>,
    pub number_available: Option<u32>,
    pub current_replicas: Option<u32>,
    pub succeeded: Option<u32>,
    pub failed: Option<u32>,
    pub failed_indexes: Option<Text>,
    pub conditions: Option<Vec<Condition>>,
}

impl Spec {
    fn stray_keys(&self) -> Vec<Stray> {
        let mut strays = Vec::new();
        for (field, place) in [("labels", Place::TemplateLabel), ("annotations", Place::TemplateAnnotation)] {
            let entries = self.template.as_ref().and_then(|template| template["metadata"][field].as_object());
            strays.extend(
                entries.into_iter().flatten().filter_map(|(key, value)| Stray::of(place, key, value.as_str()?)),
            );
        }
        strays
    }

    fn reloader_opt_ins(&self) -> Labels {
        let all = self.template.iter().filter_map(|template| template["metadata"]["annotations"].as_object()).flatten();
        let opt_ins = all.filter(|(key, _)| reloader::counts_on_template(key));
        opt_ins.filter_map(|(key, value)| Some((Text::from(&**key), value.as_str()?.into()))).collect()
    }

    fn claims(&self) -> impl Iterator<Item = Text> {
        let volumes = self.template.iter().filter_map(|template| template["spec"]["volumes"].as_array()).flatten();
        volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str().map(Text::from))
    }

    fn secret_providers(&self) -> impl Iterator<Item = Text> {
        let volumes = self.template.iter().filter_map(|template| template["spec"]["volumes"].as_array()).flatten();
        volumes.filter_map(|volume| volume["csi"]["volumeAttributes"]["secretProviderClass"].as_str().map(Text::from))
    }

    fn pod_labels(&self) -> Labels {
        let labels = self.template.as_ref().and_then(|template| template["metadata"]["labels"].as_object());
        let pairs = labels.into_iter().flatten();
        pairs.filter_map(|(key, value)| Some((key.as_str().into(), value.as_str()?.into()))).collect()
    }
}

/// A workload as the API server sent it.
pub struct Sent<'a> {
    pub metadata: &'a Metadata,
    pub spec: &'a Spec,
    pub status: &'a Status,
}

impl Sent<'_> {
    pub fn rolling_update(&self) -> Option<&RollingUpdate> {
        self.spec.strategy.as_ref()?.rolling_update.as_ref()
    }
}

pub fn workload_or_replica_set(kind: Kind, metadata: Metadata, spec: Spec, status: Status) -> Object {
    if kind == Kind::ReplicaSet { replica_set(metadata, spec, status) } else { workload(kind, metadata, spec, status) }
}

pub fn workload(kind: Kind, metadata: Metadata, spec: Spec, status: Status) -> Object {
    let stalled = Condition::find(&status.conditions, "Progressing", "False");
    let refused = Condition::find(&status.conditions, "ReplicaFailure", "True");
    let strategy = spec.strategy.as_ref().and_then(|strategy| strategy.r#type.as_deref());
    let mut workload = Workload {
        kind,
        meta: Meta::default(),
        recreate: strategy == Some("Recreate"),
        on_delete: strategy == Some("OnDelete"),
        min_ready: spec.min_ready_seconds.unwrap_or_default(),
        collisions: status.collision_count.unwrap_or_default(),
        own_labels: metadata.own_labels(),
        annotations: metadata.requests(),
        template_annotations: spec.reloader_opt_ins(),
        uses: spec.template.as_ref().map(|template| uses_in(template).into()).unwrap_or_default(),
        observed: status.observed_generation >= metadata.generation,
        revision: metadata.revision(),
        template: spec.template.as_ref().map(Template::of),
        pod_labels: spec.pod_labels(),
        selector: spec.selector.clone().unwrap_or_default(),
        paused: spec.paused.unwrap_or_default(),
        history_limit: spec.revision_history_limit.unwrap_or(10).try_into().unwrap_or(u32::MAX),
        desired: spec.replicas.unwrap_or(1),
        total: status.replicas.unwrap_or_default(),
        updated: status.updated_replicas.unwrap_or_default(),
        available: status.available_replicas.unwrap_or_default(),
        past_deadline: stalled.is_some_and(|stalled| stalled.reason.as_deref() == Some("ProgressDeadlineExceeded")),
        trouble: refused.and_then(Condition::whole_cause).map(Into::into),
        trouble_since: refused.and_then(|refused| refused.last_transition_time),
        claims: spec.claims().collect(),
        secret_providers: spec.secret_providers().collect(),
        stray_keys: metadata.stray_keys().chain(spec.stray_keys()).collect(),
        is_untouched: metadata.generation == Some(1),
        surge_obstacle: Some("only a Deployment can".into()),
        tolerates_cordon: spec.template.as_ref().is_some_and(crate::model::node::tolerates_cordon),
        probes: spec.template.as_ref().map(Probes::of).unwrap_or_default(),
        ports: spec.template.as_ref().map(Ports::of).unwrap_or_default(),
        source: metadata.source().map(Into::into),
        job: None,
        progressing: None,
        rolling: false,
        max_unavailable: 0,
        revisions: None,
        template_generation: None,
    };
    super::kinds::complete(&Sent { metadata: &metadata, spec: &spec, status: &status }, &mut workload);
    workload.meta = metadata.slim();
    workload.meta.has_keep_label |= workload.stray_keys.iter().any(Stray::asks_to_keep);
    Object::Workload(workload)
}

pub fn replica_set(metadata: Metadata, spec: Spec, status: Status) -> Object {
    Object::ReplicaSet(ReplicaSet {
        generation: metadata.generation.unwrap_or_default(),
        observed: status.observed_generation >= metadata.generation,
        revision: metadata.revision(),
        opt_in: metadata.opt_in(),
        meta: metadata.slim(),
        template: spec.template.as_ref().map(Template::of),
        pod_labels: spec.pod_labels(),
        uses: spec.template.iter().flat_map(uses_in).filter(|config| config.required).collect(),
        selector: spec.selector.unwrap_or_default(),
        desired: spec.replicas.unwrap_or(1),
        total: status.replicas.unwrap_or_default(),
        available: status.available_replicas.unwrap_or_default(),
    })
}
