//! A lane is a namespace with one ConfigMap or Secret, the workloads that consume it, and a user who changes them.
//!
//! The user follows a [`script`] of [`Operation`]s, in rounds. Most end at a quiet point, where the user mends their own
//! mistakes and then waits until every pod is Ready and up to date. So no later change can hide a lost one.

mod help;
mod operation;
mod player;
mod rules;
pub mod script;
mod user;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::{
    operation::{Act, Operation},
    player::{Player, Quiet},
    rules::{Closure, Rules},
    user::User,
};
use crate::{
    kubelet::{READS_CONFIG_LABEL, READY_AFTER_LABEL},
    manifest::{self, merged},
    oracle::{DOWNTIME_ANNOTATION, Kind, OPT_IN_ANNOTATION, STRATEGY_ANNOTATION, Strategy},
};

/// The name of each lane's ConfigMap or Secret.
pub const CONFIG: &str = "config";
/// The key that is always there, and the one that comes and goes.
const KEYS: [&str; 2] = ["value", "extra"];
/// A controller whose account this label names cannot delete the object.
pub const STALL_LABEL: &str = "e2e/stall";

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    pub namespace: String,
    pub config: Kind,
    /// Whether its pods require the whole of the config. Otherwise they take two keys, if those are there.
    pub takes_all: bool,
    pub workloads: Vec<Workload>,
    /// revkeeper's settings in this namespace.
    pub rules: Rules,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workload {
    /// It has no dash, so that it can be told from the names of its pods.
    pub name: String,
    pub kind: Kind,
    pub strategy: Strategy,
    /// A DaemonSet has a pod on each node instead.
    pub replicas: usize,
    pub min_ready: u32,
    /// The seconds from the start of a pod's container until it is Ready.
    pub ready_after: u32,
    pub is_probed: bool,
    pub symptom: Symptom,
    pub budget: Option<Budget>,
    /// Whether its opt-in is `rollout`, or else `evict`.
    pub rolls_out: bool,
    pub surges: bool,
    pub allows_downtime: bool,
}

/// What bad config does to a pod.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symptom {
    None,
    DiesAfter(u32),
    NeverReady,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Budget {
    MinAvailable(usize),
    MaxUnavailable(usize),
}

impl Lane {
    /// Which workload an object of this name belongs to.
    pub fn workload_of(&self, name: &str) -> usize {
        let start = name.split_once('-').map_or(name, |(start, _)| start);
        self.workloads.iter().position(|workload| workload.name == start).unwrap_or_default()
    }

    /// `line` tells a Deployment's selector from that of its successor.
    pub fn manifest(&self, workload: &Workload, line: usize) -> Value {
        let mut manifest = manifest::workload(&workload.kind.name(), &workload.name);
        manifest["metadata"]["annotations"] = workload.annotations();
        let spec = &mut manifest["spec"];
        let strategy = if workload.kind == Kind::Deployment { "strategy" } else { "updateStrategy" };
        spec[strategy] = json!({"type": format!("{:?}", workload.strategy)});
        if (workload.kind, workload.strategy) == (Kind::StatefulSet, Strategy::RollingUpdate) {
            spec[strategy]["rollingUpdate"] = json!({"partition": 0});
        }
        spec["minReadySeconds"] = workload.min_ready.into();
        spec["revisionHistoryLimit"] = 2.into();
        if workload.kind != Kind::DaemonSet {
            spec["replicas"] = workload.replicas.into();
        }
        spec["selector"]["matchLabels"]["line"] = line.to_string().into();
        let labels = &mut spec["template"]["metadata"]["labels"];
        (labels["line"], labels[READS_CONFIG_LABEL]) = (line.to_string().into(), "true".into());
        if workload.ready_after > 0 {
            labels[READY_AFTER_LABEL] = workload.ready_after.to_string().into();
        }
        spec["template"]["spec"]["volumes"] = json!([{"name": "config", "projected": {"sources": [self.source()]}}]);
        let manifest = if workload.is_probed { manifest::probed(manifest) } else { manifest };
        match workload.symptom {
            Symptom::None => manifest,
            Symptom::DiesAfter(seconds) => manifest::dying(manifest, seconds),
            Symptom::NeverReady => manifest::never_ready(manifest),
        }
    }

    fn source(&self) -> Value {
        let items = KEYS.map(|key| json!({"key": key, "path": key}));
        let part = if self.takes_all { json!({}) } else { json!({"optional": true, "items": items}) };
        let field = if self.config == Kind::Secret { "secret" } else { "configMap" };
        json!({field: merged(json!({"name": CONFIG}), part)})
    }
}

impl Workload {
    /// It has the opt-in `evict`, and its pods start at once and work with any config.
    pub fn new(name: &str, kind: Kind, replicas: usize) -> Self {
        Self {
            name: name.into(),
            kind,
            strategy: Strategy::RollingUpdate,
            replicas,
            min_ready: 0,
            ready_after: 0,
            is_probed: false,
            symptom: Symptom::None,
            budget: None,
            rolls_out: false,
            surges: false,
            allows_downtime: false,
        }
    }

    fn annotations(&self) -> Value {
        let mut annotations = json!({OPT_IN_ANNOTATION: if self.rolls_out { "rollout" } else { "evict" }});
        if self.surges {
            annotations[STRATEGY_ANNOTATION] = "surge".into();
        }
        if self.allows_downtime {
            annotations[DOWNTIME_ANNOTATION] = "true".into();
        }
        annotations
    }
}

impl Budget {
    /// The part of a PodDisruptionBudget's spec, as a merge patch.
    fn spec(self) -> Value {
        match self {
            Self::MinAvailable(pods) => json!({"minAvailable": pods, "maxUnavailable": null}),
            Self::MaxUnavailable(pods) => json!({"maxUnavailable": pods, "minAvailable": null}),
        }
    }
}
