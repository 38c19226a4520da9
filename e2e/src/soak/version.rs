//! What the oracle reads of one version of an object.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{kubelet::NODES, object::Object};

pub const KEEP_LABEL: &str = "revkeeper/keep";
pub const RESTART_LABEL: &str = "revkeeper/restart-before";
pub const RECORD_PREFIX: &str = "revkeeper/config.";
pub const OPT_IN_ANNOTATION: &str = "revkeeper/on-config-change";
/// A lane changes this label whenever it rewrites revkeeper's, so that the oracle can tell who wrote them.
pub const REPLACED_LABEL: &str = "e2e/replaced";
/// The seconds of `settle` that the settings give a workload with this label. All others have none.
pub const SETTLE_LABEL: &str = "e2e/settle";
pub const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// The key of a ConfigMap or Secret that no pod consumes.
pub const SPARE_KEY: &str = "spare";
/// With these beside the usual nodes, a DaemonSet has enough pods to lose one too many and still serve.
pub const MORE_NODES: [&str; 2] = ["node-soak-1", "node-soak-2"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    #[default]
    Pod,
    ConfigMap,
    Secret,
}

impl Kind {
    pub const WORKLOADS: [Self; 3] = [Self::Deployment, Self::StatefulSet, Self::DaemonSet];

    pub fn of(resource: &str) -> Option<Self> {
        let mut all = Self::WORKLOADS.into_iter().chain([Self::ReplicaSet, Self::Pod, Self::ConfigMap, Self::Secret]);
        all.find(|kind| format!("{kind:?}s").eq_ignore_ascii_case(resource))
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Strategy {
    #[default]
    RollingUpdate,
    OnDelete,
    Recreate,
}

/// One type serves all the kinds, and a field that a kind lacks is empty. Times are Unix seconds.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
    /// The UID of its controller.
    pub owner: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// The place of its creation in etcd's order.
    pub born: u64,
    pub created: i64,
    /// The latest time in its managed fields.
    pub written: i64,
    pub terminating: bool,
    /// It is being deleted without what it owns.
    pub releasing: bool,
    pub dead: bool,
    pub ready: bool,
    pub ready_since: i64,
    /// When its container started, if that is running.
    pub running_since: i64,
    /// How often its container has been restarted.
    pub crashes: usize,
    /// Whether its deletion cost has a ReplicaSet remove it before the others.
    pub goes_first: bool,
    pub selector: BTreeMap<String, String>,
    /// As JSON, without the hash label.
    pub template: String,
    /// The image and annotations of a pod or a template. A lane's templates differ in nothing else.
    pub build: String,
    pub replicas: usize,
    pub revision: u64,
    pub history_limit: usize,
    pub paused: bool,
    pub min_ready: i64,
    pub strategy: Strategy,
    pub partition: usize,
    /// The revision from which a StatefulSet's controller makes the pods below the partition. It keeps that in the
    /// status and nowhere else, so here the status is an instruction and not a claim.
    pub held_revision: String,
    /// Whether config changes are to stamp its template.
    pub rolls_out: bool,
    /// The keys of a ConfigMap or Secret that pods consume, and their values.
    pub content: BTreeMap<String, String>,
}

impl Version {
    pub fn read(kind: Kind, object: &Object, born: u64) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let second = |time: &Value| time.as_str().and_then(|time| time.parse().ok()).map_or(0, Timestamp::as_second);
        let map = |map: &Value| serde_json::from_value::<BTreeMap<String, String>>(map.clone()).unwrap_or_default();
        let number = |number: &Value| number.as_u64().unwrap_or_default() as usize;
        let mut template = spec["template"].clone();
        if let Some(Value::Object(labels)) = template.pointer_mut("/metadata/labels") {
            labels.remove("pod-template-hash");
        }
        let pod = spec.get("template").unwrap_or(object);
        let writes = metadata["managedFields"].as_array().into_iter().flatten();
        let revision = metadata["annotations"]["deployment.kubernetes.io/revision"].as_str();
        let strategy = spec.get("strategy").unwrap_or(&spec["updateStrategy"]);
        let container = &object["status"]["containerStatuses"][0];
        let mut annotations = map(&pod["metadata"]["annotations"]);
        let cost = annotations.remove(DELETION_COST);
        // A pod that was handed back may keep the note of its surge.
        annotations.remove("revkeeper/surge");
        let mut content = map(&object["data"]);
        content.remove(SPARE_KEY);
        Self {
            kind,
            name: object.name().into(),
            uid: object.uid().into(),
            owner: object.controller()["uid"].as_str().map(Into::into),
            labels: map(&metadata["labels"]),
            born,
            created: second(&metadata["creationTimestamp"]),
            written: writes.map(|write| second(&write["time"])).max().unwrap_or_default(),
            terminating: object.is_terminating(),
            releasing: metadata["finalizers"][0] == "orphan",
            dead: object.is_dead(),
            ready: object.is_serving(),
            ready_since: second(&object.condition("Ready")["lastTransitionTime"]),
            running_since: second(&container["state"]["running"]["startedAt"]),
            crashes: number(&container["restartCount"]),
            goes_first: cost.is_some_and(|cost| cost.starts_with('-')),
            selector: map(&spec["selector"]["matchLabels"]),
            template: template.to_string(),
            build: format!("{} {annotations:?}", object.image()),
            replicas: if kind == Kind::DaemonSet { NODES.len() + MORE_NODES.len() } else { number(&spec["replicas"]) },
            revision: revision.and_then(|revision| revision.parse().ok()).unwrap_or_default(),
            history_limit: number(&spec["revisionHistoryLimit"]),
            paused: spec["paused"] == true,
            min_ready: spec["minReadySeconds"].as_i64().unwrap_or_default(),
            strategy: match strategy["type"].as_str() {
                Some("OnDelete") => Strategy::OnDelete,
                Some("Recreate") => Strategy::Recreate,
                _ => Strategy::RollingUpdate,
            },
            partition: number(&strategy["rollingUpdate"]["partition"]),
            held_revision: object["status"]["currentRevision"].as_str().unwrap_or_default().into(),
            rolls_out: metadata["annotations"][OPT_IN_ANNOTATION] == "rollout",
            content,
        }
    }

    /// The value of the label in which revkeeper records this workload's one ConfigMap or Secret.
    pub fn record(&self) -> Option<&String> {
        self.labels.iter().find(|(label, _)| label.starts_with(RECORD_PREFIX)).map(|(_, value)| value)
    }
}
