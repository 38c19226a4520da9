//! A surge replaces a Deployment's pod without taking it down first, and changes neither template nor replicas.
//!
//! 1. [`Step::Move`] makes the Deployment the pod's controller. The ReplicaSet then starts another pod.
//! 2. Once that is proven, the moved pod is evicted.
//! 3. Otherwise [`Step::HandBack`] makes the ReplicaSet its controller again, and that removes the replacement.
//!
//! Each step is one write to the pod, which carries all the state. So any process can finish a surge or undo it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Text, is_default},
    plan::Target,
    remedy::RemedyKind,
    rules::{self, Rule},
    time::Time,
};

/// Volumes that one node, or one pod, can write to at a time.
const DISKS: [&str; 9] = [
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "fc",
    "gcePersistentDisk",
    "iscsi",
    "portworxVolume",
    "rbd",
    "vsphereVolume",
];

/// A change of a pod's controller, and the annotation [`crate::model::SURGE_ANNOTATION`] that the pod has after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "camelCase")]
pub enum Step {
    Move {
        note: Text,
    },
    HandBack {
        to: Target,
        note: Option<Text>,
        /// The pod that is given the lowest deletion cost first, so that the ReplicaSet removes that one.
        #[serde(default, skip_serializing_if = "is_default")]
        surplus: Option<Target>,
    },
    /// The pod was relabelled, and is left without an owner.
    Release,
}

/// The annotation of a moved pod: `RULE/UNIX-SECONDS`.
#[derive(Clone, Copy)]
pub struct Moved {
    pub rule: &'static Rule,
    pub at: Time,
}

impl Moved {
    pub fn parse(text: &str) -> Option<Self> {
        let (rule, at) = text.split_once('/')?;
        let rule = rules::named(rule).filter(|rule| rule.remedies.contains(&RemedyKind::Surge))?;
        Some(Self { rule, at: Time::from_label(at)? })
    }
}

impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.rule.name, self.at.unix())
    }
}

/// The annotation of a pod whose surge has failed, which keeps the next from starting at once:
/// `failed/BEGAN/UNDONE/CAUSE`, or `unplaced/...` if no replacement got a node.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub began: Time,
    pub at: Time,
    pub has_run: bool,
    pub cause: &'a str,
}

impl<'a> Failure<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.splitn(4, '/');
        let has_run = match parts.next()? {
            "failed" => true,
            "unplaced" => false,
            _ => return None,
        };
        let (began, at) = (Time::from_label(parts.next()?)?, Time::from_label(parts.next()?)?);
        Some(Self { began, at, has_run, cause: parts.next()? })
    }
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = if self.has_run { "failed" } else { "unplaced" };
        write!(f, "{word}/{}/{}/{}", self.began.unix(), self.at.unix(), self.cause)
    }
}

/// Why two pods of this template may not be able to run side by side.
pub(crate) fn obstacle_in(template: &Value, replicas: u32) -> Option<String> {
    let spec = &template["spec"];
    if spec["hostNetwork"] == true {
        return Some("it uses the host network".into());
    }
    let containers = ["initContainers", "containers"].into_iter().filter_map(|field| spec[field].as_array()).flatten();
    let mut ports = containers.filter_map(|container| container["ports"].as_array()).flatten();
    if let Some(port) = ports.find_map(|port| port["hostPort"].as_u64().filter(|port| *port > 0)) {
        return Some(format!("it uses host port {port}"));
    }
    // The scheduler counts the moved pod, so the replacement is kept out of the very zone that is about to lose one.
    let mut spreads = spec["topologySpreadConstraints"].as_array().into_iter().flatten();
    if replicas > 1 && spreads.any(|spread| spread["whenUnsatisfiable"] == "DoNotSchedule") {
        return Some("it has a hard topology spread, which a surge would leave uneven".into());
    }
    let mut volumes = spec["volumes"].as_array().into_iter().flatten();
    let disk = volumes.find_map(|volume| DISKS.into_iter().find(|disk| volume[disk].is_object()))?;
    Some(format!("it mounts a disk directly ({disk})"))
}
