//! The workloads of the fragile lanes.

use serde_json::{Value, json};

use super::Round::{self, *};
use crate::{
    manifest,
    soak::version::{Kind, SETTLE_LABEL},
};

/// The name of each lane's ConfigMap or Secret.
pub const CONFIG: &str = "config";
/// The `settle` of these lanes, in seconds.
pub const SETTLE: u64 = 6;

pub struct Shape {
    pub lane: &'static str,
    pub config: Kind,
    pub consumers: &'static [Consumer],
    /// The first is also what the lane opens with, so that even the shortest run has it.
    pub rounds: &'static [Round],
}

#[derive(Clone, Copy)]
pub struct Consumer {
    pub name: &'static str,
    pub kind: Kind,
    pub replicas: u32,
    opt_in: &'static str,
    symptom: Symptom,
    /// The field of its disruption budget, and its value.
    pub budget: (&'static str, u32),
}

/// What bad config does to a pod.
#[derive(Clone, Copy)]
enum Symptom {
    /// Seconds, and well under [`SETTLE`].
    DiesAfter(u32),
    NeverReady,
}

const DEPLOYMENT: Consumer = Consumer {
    name: "web",
    kind: Kind::Deployment,
    replicas: 3,
    opt_in: "evict",
    symptom: Symptom::DiesAfter(3),
    budget: ("minAvailable", 2),
};
const STATEFUL: Consumer =
    Consumer { name: "db", kind: Kind::StatefulSet, symptom: Symptom::DiesAfter(2), ..DEPLOYMENT };
const DAEMON: Consumer =
    Consumer { name: "agent", kind: Kind::DaemonSet, symptom: Symptom::DiesAfter(1), ..DEPLOYMENT };
const SINGLE: Consumer = Consumer { name: "single", replicas: 1, budget: ("minAvailable", 1), ..DEPLOYMENT };
/// Its budget never lets its one pod be evicted while that is unready.
const STUCK: Consumer = Consumer { symptom: Symptom::NeverReady, budget: ("maxUnavailable", 1), ..SINGLE };
const ROLLING: Consumer =
    Consumer { name: "worker", replicas: 2, opt_in: "rollout", symptom: Symptom::NeverReady, ..SINGLE };

const USUAL: &[Round] = &[Mistake, Haste, Haste, Rotation, Request, LostPod, Insistence, TightBudget];
/// In haste, an only pod could be from the second of the bad value. It would then stay, and none would ever fail.
const UNHURRIED: &[Round] = &[Mistake, Mistake, Rotation, Request, LostPod, Insistence, TightBudget];

pub static SHAPES: [Shape; 7] = [
    Shape { lane: "fragile-deployment", config: Kind::Secret, consumers: &[DEPLOYMENT], rounds: USUAL },
    Shape { lane: "fragile-stateful", config: Kind::ConfigMap, consumers: &[STATEFUL], rounds: USUAL },
    Shape { lane: "fragile-daemon", config: Kind::Secret, consumers: &[DAEMON], rounds: USUAL },
    Shape { lane: "fragile-single", config: Kind::ConfigMap, consumers: &[SINGLE], rounds: UNHURRIED },
    Shape { lane: "fragile-stuck", config: Kind::Secret, consumers: &[STUCK], rounds: &[LostPod, Mistake, Insistence] },
    Shape { lane: "fragile-rollout", config: Kind::Secret, consumers: &[ROLLING], rounds: &[Undo, Mistake, Rotation] },
    Shape {
        lane: "shared-secret",
        config: Kind::Secret,
        consumers: &[SINGLE, DEPLOYMENT, STATEFUL, ROLLING],
        rounds: &[Mistake, Rotation, TightBudget],
    },
];

impl Consumer {
    pub fn workload(&self, config: Kind) -> Value {
        let workload = manifest::workload(&self.kind.name(), self.name);
        let mut workload = manifest::tracking(workload, self.opt_in, &[(&config.name(), CONFIG)]);
        workload["metadata"]["labels"] = json!({SETTLE_LABEL: SETTLE.to_string()});
        workload["spec"]["revisionHistoryLimit"] = 2.into();
        if self.kind != Kind::DaemonSet {
            workload["spec"]["replicas"] = self.replicas.into();
        }
        match self.symptom {
            Symptom::DiesAfter(seconds) => manifest::dying(workload, seconds),
            Symptom::NeverReady => manifest::never_ready(workload),
        }
    }

    pub fn disruption_budget(&self) -> Value {
        let (field, pods) = self.budget;
        let mut budget = manifest::budget(self.name);
        budget["spec"] = json!({"selector": budget["spec"]["selector"], field: pods});
        budget
    }
}

/// Gives these workloads their `settle`.
pub fn settings_override() -> Value {
    let rule = json!({"settle": format!("{SETTLE}s")});
    json!({"selector": {SETTLE_LABEL: SETTLE.to_string()}, "rules": {"restart": rule, "config-change": rule}})
}
