//! Workloads and ReplicaSets.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{HASH_LABEL, Kind, Labels, Meta, Selector, is_default, stray::Stray};
use crate::{
    model::{Job, JobEnd, Pod, Ports, Probes, Source, Template, Use},
    text::{Text, count},
    time::Time,
};

/// A Deployment, StatefulSet or DaemonSet, or a Job or CronJob that is diagnosed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    pub kind: Kind,
    pub meta: Meta,
    /// Whether its controller has seen the latest spec. Until then the counts describe an earlier one.
    pub observed: bool,
    pub revision: Option<u64>,
    pub template: Option<Template>,
    pub selector: Selector,
    pub pod_labels: Labels,
    pub paused: bool,
    pub recreate: bool,
    pub history_limit: u32,
    pub desired: u32,
    pub total: u32,
    pub updated: u32,
    pub available: u32,
    pub past_deadline: bool,
    /// Why its controller cannot create pods, in the cluster's words.
    pub trouble: Option<Text>,
    /// Whether some of its pods have an earlier template.
    pub rolling: bool,
    /// Whether its strategy leaves it to others to replace those.
    pub on_delete: bool,
    /// `minReadySeconds`.
    pub min_ready: u32,
    /// `collisionCount`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub collisions: u32,
    /// Only revkeeper's, Wave's and Reloader's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub annotations: Labels,
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: Arc<[Use]>,
    /// How many pods a Deployment's rolling update may take down before their replacements are available.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_unavailable: u32,
    /// Only a StatefulSet has these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revisions: Option<Arc<Revisions>>,
    /// Only a DaemonSet has this. See [`super::TEMPLATE_GENERATION_ANNOTATION`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub template_generation: Option<Text>,
    /// `None` if it has no managed fields, which are what says who wrote its labels.
    #[serde(default, skip_serializing_if = "is_default")]
    pub own_labels: Option<OwnLabels>,
    /// Only a Deployment with a progress deadline has this, or one whose ReplicaSet could not be created.
    #[serde(default, skip_serializing_if = "is_default")]
    pub progressing: Option<Arc<Progressing>>,
    /// Since when its controller cannot create pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trouble_since: Option<Time>,
    /// Whether its spec is still the one that it was created with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_untouched: bool,
    /// Reloader's opt-ins on its pod template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub template_annotations: Labels,
    /// The PersistentVolumeClaims that all its pods mount.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claims: Arc<[Text]>,
    /// The SecretProviderClasses of its secrets-store volumes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret_providers: Arc<[Text]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stray_keys: Arc<[Stray]>,
    /// Why a second pod could not run beside one of its pods, going by its spec.
    #[serde(default, skip_serializing_if = "is_default")]
    pub surge_obstacle: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tolerates_cordon: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub probes: Probes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ports: Ports,
    /// `None` if nothing shows that a tool keeps its manifest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<Arc<Source>>,
    /// Only a Job has this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub job: Option<Arc<Job>>,
}

/// A Deployment's `Progressing` condition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Progressing {
    /// Whether the latest rollout has finished, whatever has happened to its pods since.
    pub finished: bool,
    /// When the rollout counts as stalled, unless it advances.
    pub deadline: Option<Time>,
    /// Why its ReplicaSet could not be created.
    pub refusal: Option<Text>,
}

/// The revisions that a StatefulSet makes pods from, by the value of their [`super::REVISION_LABEL`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revisions {
    /// The last that was rolled out in full. Under OnDelete it never advances.
    pub current: Text,
    /// The one that the template has now.
    pub update: Text,
    /// Pods with an ordinal below this come back on `current`.
    pub partition: u32,
    /// The ordinals of the pods that it wants, and that are sure to come back on `update`.
    #[serde(default)]
    pub updating: Range<u32>,
    /// Whether its pod management policy is `Parallel`, under which it replaces an unready pod by itself.
    #[serde(default)]
    pub is_parallel: bool,
}

impl Revisions {
    /// `None` for a pod below the partition, which would not come back on `update`, and for one that is surplus.
    pub fn updated_ordinal(&self, pod: &str) -> Option<u32> {
        pod.rsplit('-').next()?.parse().ok().filter(|ordinal| self.updating.contains(ordinal))
    }
}

/// The labels that still have the value that revkeeper gave them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnLabels {
    pub keys: Vec<Text>,
    /// When revkeeper last wrote to the workload.
    pub written: Option<Time>,
}

impl Workload {
    /// Whether the two are the same in all that a rule reads. That leaves out the resourceVersion and other people's
    /// labels, which some tools write all the time.
    pub fn is_same_to_rules(&self, other: &Self) -> bool {
        let as_read = |workload: &Self| {
            let labels =
                workload.meta.labels.iter().filter(|(key, _)| key.starts_with("revkeeper/")).cloned().collect();
            Self {
                meta: Meta { labels, resource_version: Text::default(), ..workload.meta.clone() },
                ..workload.clone()
            }
        };
        as_read(self) == as_read(other)
    }

    /// Such a Job is left out of a listing: one that has completed is history, and a CronJob speaks for its own.
    pub fn is_past_or_scheduled_job(&self) -> bool {
        self.job
            .as_ref()
            .is_some_and(|job| job.end == Some(JobEnd::Complete) || self.meta.controller_name(Kind::CronJob).is_some())
    }

    /// Whether Operator Lifecycle Manager has installed it, and watches its `Available` condition.
    pub fn is_operator(&self) -> bool {
        self.meta.owners.iter().any(|owner| &*owner.kind == "ClusterServiceVersion")
    }

    /// Why it may still need an old revision, or `None` if it is complete.
    pub fn unsettled(&self) -> Option<String> {
        let Self { desired, total, updated, available, .. } = self;
        if self.meta.is_terminating() {
            Some("is being deleted".into())
        } else if self.paused {
            Some("is paused".into())
        } else if !self.observed {
            Some("has a change that its controller has not seen yet".into())
        } else if [total, updated, available] != [desired; 3] {
            let wanted = count(*desired as usize, "pod");
            Some(format!("wants {wanted} and has {total}, with {updated} updated and {available} available"))
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReplicaSet {
    pub meta: Meta,
    pub generation: i64,
    pub observed: bool,
    /// `None` when the annotation is missing or unreadable, which is not revision zero.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: Option<u64>,
    pub template: Option<Template>,
    #[serde(skip_serializing_if = "is_default")]
    pub selector: Selector,
    #[serde(skip_serializing_if = "is_default")]
    pub pod_labels: Labels,
    #[serde(skip_serializing_if = "is_default")]
    pub desired: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub total: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub available: u32,
    /// Only those that its pods cannot start without.
    #[serde(skip_serializing_if = "is_default")]
    pub uses: Arc<[Use]>,
    /// The annotation that opts in to restarts on config changes, which it has from its Deployment.
    #[serde(skip_serializing_if = "is_default")]
    pub opt_in: Option<Text>,
}

impl ReplicaSet {
    /// Whether it has a controller, and the same template hash as the pod.
    pub fn is_owned_with_hash_of(&self, pod: &Pod) -> bool {
        let hash = self.meta.labels.get(HASH_LABEL);
        self.meta.controller().is_some() && hash.is_some() && hash == pod.meta.labels.get(HASH_LABEL)
    }

    /// The name of the Deployment that made it, going by its own name and hash label.
    pub fn maker(&self) -> Option<&str> {
        self.meta.name.strip_suffix(self.meta.labels.get(HASH_LABEL)?)?.strip_suffix('-')
    }

    /// Whether `pod` was moved from it to `deployment`, which controls both.
    pub fn is_origin_of(&self, pod: &Meta, deployment: &Meta) -> bool {
        [&self.meta, pod].iter().all(|meta| meta.is_controlled_by(Kind::Deployment, deployment))
            && self.meta.labels.get(HASH_LABEL) == pod.labels.get(HASH_LABEL)
            && self.selector.matches(&pod.labels)
    }

    /// `revision 3 (web-7cc558855f)`.
    pub fn title(&self) -> String {
        match self.revision {
            Some(revision) => format!("revision {revision} ({})", self.meta.name),
            None => format!("ReplicaSet {}", self.meta.name),
        }
    }
}
