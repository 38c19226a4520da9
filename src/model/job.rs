//! What a Job or CronJob has that other workloads do not.

use serde::{Deserialize, Serialize};

use crate::{text::Text, time::Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Job {
    /// `None` while it runs.
    pub end: Option<JobEnd>,
    pub succeeded: u32,
    pub failed: u32,
    /// Whether an index has used up its `backoffLimitPerIndex`.
    pub has_failed_index: bool,
    /// `activeDeadlineSeconds`.
    pub deadline: Option<u64>,
    /// When Helm runs it, such as `pre-upgrade`.
    pub hook: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum JobEnd {
    Complete,
    Failed { reason: Text, message: Text, at: Option<Time> },
}
