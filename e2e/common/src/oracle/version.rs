//! What the oracle reads of one version of an object.

use std::{collections::BTreeMap, fmt};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    kubelet::{self, Fate, NODES, Run},
    object::{Object, items, time},
};

pub const KEEP_LABEL: &str = "revkeeper/keep";
pub const RESTART_LABEL: &str = "revkeeper/restart-before";
const RECORD_PREFIX: &str = "revkeeper/config.";
pub const OPT_IN_ANNOTATION: &str = "revkeeper/on-config-change";
pub const STRATEGY_ANNOTATION: &str = "revkeeper/restart-strategy";
pub const DOWNTIME_ANNOTATION: &str = "revkeeper/allow-downtime";
const SURGE_ANNOTATION: &str = "revkeeper/surge";
/// On an Event, for as long as its finding is open.
const OPEN_LABEL: &str = "revkeeper/open";
/// A lane changes this label whenever it rewrites revkeeper's, so that the oracle can tell who wrote them.
pub const REPLACED_LABEL: &str = "e2e/replaced";
pub const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// The key of a ConfigMap or Secret that no pod consumes.
pub const SPARE_KEY: &str = "spare";
/// With these beside the usual nodes, a DaemonSet has enough pods to lose one too many and still serve.
pub const MORE_NODES: [&str; 2] = ["node-soak-1", "node-soak-2"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    #[default]
    Pod,
    ConfigMap,
    Secret,
    Event,
}

impl Kind {
    pub const WORKLOADS: [Self; 3] = [Self::Deployment, Self::StatefulSet, Self::DaemonSet];

    pub fn of(resource: &str) -> Option<Self> {
        let mut all = Self::WORKLOADS.into_iter().chain([
            Self::ReplicaSet,
            Self::Pod,
            Self::ConfigMap,
            Self::Secret,
            Self::Event,
        ]);
        all.find(|kind| format!("{kind:?}s").eq_ignore_ascii_case(resource))
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// When the latest run of its container began, and when that ended.
    pub started: i64,
    pub ended: i64,
    /// How often its container has been restarted.
    pub crashes: usize,
    /// What becomes of that run, and what it has really read. A missing object reads as empty.
    pub fate: Fate,
    pub read: Option<Content>,
    /// It has no node to run on, or its image cannot be pulled.
    pub cannot_start: bool,
    pub node: String,
    /// The rule for which a surge has moved it.
    pub moved_by: Option<String>,
    pub is_probed: bool,
    pub image: String,
    /// Whether its deletion cost has a ReplicaSet remove it before the others.
    pub goes_first: bool,
    pub selector: BTreeMap<String, String>,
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
    pub allows_downtime: bool,
    pub content: Content,
    pub is_bad: bool,
    /// Of an Event whose finding is open.
    pub finding: Option<Finding>,
}

/// The keys of a ConfigMap or Secret that pods consume, and their values.
pub type Content = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Finding {
    /// The UID of the topmost owner of what it is about.
    pub about: String,
    /// The rule, as in `ConfigChange`.
    pub reason: String,
    pub message: String,
}

impl Version {
    pub fn read(kind: Kind, object: &Object, born: u64) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let second = |value: &Value| time(value).map_or(0, Timestamp::as_second);
        let number = |number: &Value| number.as_u64().unwrap_or_default() as usize;
        let pod = spec.get("template").unwrap_or(object);
        let revision = metadata["annotations"]["deployment.kubernetes.io/revision"].as_str();
        let strategy = spec.get("strategy").unwrap_or(&spec["updateStrategy"]);
        let container = &object["status"]["containerStatuses"][0];
        let state = &container["state"];
        let latest_run =
            state.get("running").or(state.get("terminated")).unwrap_or(&container["lastState"]["terminated"]);
        let run = Run::of(container);
        let mut annotations = map(&pod["metadata"]["annotations"]);
        let cost = annotations.remove(DELETION_COST);
        let surge = annotations.remove(SURGE_ANNOTATION);
        annotations.remove("revkeeper/draining");
        let is_open = kind == Kind::Event && object.label(OPEN_LABEL).is_some();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            kind,
            name: object.name().into(),
            uid: object.uid().into(),
            owner: object.controller()["uid"].as_str().map(Into::into),
            labels: map(&metadata["labels"]),
            born,
            created: second(&metadata["creationTimestamp"]),
            written: items(&metadata["managedFields"]).map(|write| second(&write["time"])).max().unwrap_or_default(),
            terminating: object.is_terminating(),
            releasing: metadata["finalizers"][0] == "orphan",
            dead: object.is_dead(),
            ready: object.is_serving(),
            ready_since: second(&object.condition("Ready")["lastTransitionTime"]),
            running_since: second(&state["running"]["startedAt"]),
            started: second(&latest_run["startedAt"]),
            ended: second(&latest_run["finishedAt"]),
            fate: run.fate,
            read: run.read.map(|data| consumed(&serde_json::from_str(&data).expect("JSON"))),
            cannot_start: object.condition("PodScheduled")["status"] == "False"
                || state["waiting"]["reason"] == "ImagePullBackOff",
            node: text(&spec["nodeName"]),
            moved_by: surge.and_then(|note| Some(note.split_once('/')?.0.into())),
            is_probed: pod["spec"]["containers"][0].get("readinessProbe").is_some(),
            image: object.image().into(),
            crashes: number(&container["restartCount"]),
            goes_first: cost.is_some_and(|cost| cost.starts_with('-')),
            selector: map(&spec["selector"]["matchLabels"]),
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
            allows_downtime: metadata["annotations"][DOWNTIME_ANNOTATION] == "true",
            content: consumed(&object["data"]),
            is_bad: matches!(kind, Kind::ConfigMap | Kind::Secret) && kubelet::is_bad(&kind.name(), &object["data"]),
            finding: is_open.then(|| Finding {
                about: text(&object["involvedObject"]["uid"]),
                reason: text(&object["reason"]),
                message: text(&object["message"]),
            }),
        }
    }

    /// Takes the times that a kubelet has written from its node's clock, which is so many seconds ahead, to the true one.
    pub fn correct_for_node_clock(&mut self, ahead: i64) {
        for time in [&mut self.ready_since, &mut self.running_since, &mut self.started, &mut self.ended] {
            if *time != 0 {
                *time -= ahead;
            }
        }
        if let Fate::DiesAt(time) = &mut self.fate {
            *time -= SignedDuration::from_secs(ahead);
        }
    }

    /// The value of the label in which revkeeper records this workload's one ConfigMap or Secret.
    pub fn record(&self) -> Option<&String> {
        self.labels.iter().find(|(label, _)| label.starts_with(RECORD_PREFIX)).map(|(_, value)| value)
    }
}

fn map(map: &Value) -> BTreeMap<String, String> {
    let entries = map.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect()
}

fn consumed(data: &Value) -> Content {
    let mut content = map(data);
    content.remove(SPARE_KEY);
    content
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { labels, build, replicas, partition, created, crashes, content, .. } = self;
        let flags = [
            ("ready", self.ready),
            ("running", self.running_since > 0),
            ("dead", self.dead),
            ("moved", self.moved_by.as_deref().is_some_and(|rule| !["failed", "unplaced", "next"].contains(&rule))),
            ("goes first", self.goes_first),
            ("paused", self.paused),
            ("terminating", self.terminating),
            ("without an owner", self.owner.is_none() && matches!(self.kind, Kind::Pod | Kind::ReplicaSet)),
        ];
        let flags = Vec::from_iter(flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag))).join(", ");
        let is_telling = |label: &&String| label.starts_with("revkeeper/") || *label == "app" || *label == "e2e/stall";
        let labels = BTreeMap::from_iter(labels.iter().filter(|(label, _)| is_telling(label)));
        match (self.kind, &self.finding) {
            (_, Some(Finding { reason, message, .. })) => write!(f, "{reason}: {message}"),
            (Kind::Event, None) => f.write_str("is not open"),
            (Kind::ConfigMap | Kind::Secret, _) => write!(f, "written {} {content:?}", self.written),
            (Kind::Pod, _) => {
                let read = self.read.as_ref().map(|read| format!(" read {read:?}")).unwrap_or_default();
                write!(f, "[{flags}] on {} created {created} crashes {crashes}{read} {build} {labels:?}", self.node)
            }
            _ => write!(f, "[{flags}] replicas {replicas} partition {partition} {build} {labels:?}"),
        }
    }
}
