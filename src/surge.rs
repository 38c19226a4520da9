//! A surge replaces a Deployment's pod without taking it down first, and changes neither template nor replicas.
//!
//! 1. [`Step::Move`] makes the Deployment the pod's controller. The ReplicaSet then starts another pod.
//! 2. Once that is available, the moved pod is evicted.
//! 3. Otherwise [`Step::HandBack`] makes the ReplicaSet its controller again, and that removes the replacement.
//!
//! Each step is one write to the pod, which carries all the state. So any process can finish a surge or undo it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::Text,
    plan::Target,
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

/// A change of a pod's controller, and the [`Note`] that the pod has after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "camelCase")]
pub enum Step {
    Move { note: Text },
    HandBack { to: Target, note: Option<Text> },
}

/// The value of [`crate::model::SURGE_ANNOTATION`].
#[derive(Clone, Copy)]
pub enum Note<'a> {
    /// `RULE/UNIX-SECONDS`.
    Moved { rule: &'static Rule, at: Time },
    /// `failed/BEGAN/UNDONE/CAUSE`, on a pod that was handed back. It keeps the next try from starting at once.
    Failed { began: Time, at: Time, cause: &'a str },
}

impl<'a> Note<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.split_once('/')? {
            ("failed", rest) => {
                let (began, rest) = rest.split_once('/')?;
                let (at, cause) = rest.split_once('/')?;
                Some(Self::Failed { began: Time::from_label(began)?, at: Time::from_label(at)?, cause })
            }
            (rule, at) => Some(Self::Moved { rule: rules::named(rule)?, at: Time::from_label(at)? }),
        }
    }
}

impl fmt::Display for Note<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Moved { rule, at } => write!(f, "{}/{}", rule.name, at.unix()),
            Self::Failed { began, at, cause } => write!(f, "failed/{}/{}/{cause}", began.unix(), at.unix()),
        }
    }
}

/// Why two pods of this template may not be able to run side by side.
pub(crate) fn obstacle_in(template: &Value) -> Option<String> {
    let spec = &template["spec"];
    if spec["hostNetwork"] == true {
        return Some("it uses the host network".into());
    }
    let containers = ["initContainers", "containers"].into_iter().filter_map(|field| spec[field].as_array()).flatten();
    let mut ports = containers.filter_map(|container| container["ports"].as_array()).flatten();
    if let Some(port) = ports.find_map(|port| port["hostPort"].as_u64().filter(|port| *port > 0)) {
        return Some(format!("it uses host port {port}"));
    }
    let mut volumes = spec["volumes"].as_array().into_iter().flatten();
    let disk = volumes.find_map(|volume| DISKS.into_iter().find(|disk| volume[disk].is_object()))?;
    Some(format!("it mounts a disk directly ({disk})"))
}
