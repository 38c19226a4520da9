//! The tool that keeps a workload's manifest. It would take back, or trip over, a change made with kubectl.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{text::Text, time::Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Source {
    Helm {
        release: Text,
        namespace: Text,
        /// When Helm last changed the workload.
        written: Option<Time>,
        /// Whether kubectl has changed its pod spec since.
        is_edited: bool,
    },
    ArgoCd {
        application: Option<Text>,
    },
    Flux {
        kind: Text,
        name: Text,
    },
    /// The object that controls the workload.
    Operator {
        kind: Text,
        name: Text,
    },
}

/// Completes "change it in ...".
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Helm { release, .. } => write!(f, "the chart or values of Helm release {release}"),
            Self::ArgoCd { application: Some(name) } => write!(f, "Git, from which Argo CD syncs application {name}"),
            Self::ArgoCd { application: None } => f.write_str("Git, from which Argo CD syncs it"),
            Self::Flux { kind, name } => write!(f, "Git, from which Flux syncs {kind} {name}"),
            Self::Operator { kind, name } if &**kind == "CronJob" => write!(f, "CronJob {name}"),
            Self::Operator { kind, name } => write!(f, "{kind} {name}, from which its operator makes it"),
        }
    }
}
