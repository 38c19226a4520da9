//! What `wait` asks of a workload, and the answer.

use serde::{Deserialize, Serialize};

use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Gate {
    /// For how many seconds a fault that is unlikely to pass may last.
    pub grace: u64,
    /// Whether every old pod has to be gone, and whether an orphan is still behind one of its Services.
    pub drained: bool,
    pub has_orphans: bool,
    /// The Services that are part of the release. Any other that is broken is only remarked on.
    pub services: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Pending,
    Passed,
    Failed,
}
