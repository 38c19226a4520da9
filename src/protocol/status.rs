//! Where a workload stands, and how far its restart has got.

use serde::{Deserialize, Serialize};

use crate::{
    model::is_default,
    protocol::{Obstacle, Verdict},
    text::Text,
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub state: RolloutState,
    /// The wanted revision's number, or its hash where it has none.
    pub revision: Option<Text>,
    pub desired: u32,
    pub available: u32,
    /// The ready pods of the wanted revision, and when the last of them became ready.
    pub updated: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub ready_since: Option<Time>,
    /// The Ready pod of the wanted revision that will be the last to be proven, unless all are.
    #[serde(skip_serializing_if = "is_default")]
    pub unproven: Option<Unproven>,
    /// The live pods of earlier revisions.
    pub old: usize,
    /// The pods of any revision that are still terminating.
    pub terminating: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub obstacle: Option<Obstacle>,
    /// Only if a restart was ever asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub restart: Option<Replacement>,
    /// Only if its config is tracked.
    #[serde(skip_serializing_if = "is_default")]
    pub config: Option<Replacement>,
    /// These two are given only to a [`super::Gate`]. The time is when the wanted revision's rollout began.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "is_default")]
    pub rolled_out: Option<Time>,
}

impl Status {
    /// Whether a restart or a change of config has pods still to replace.
    pub fn is_replacing(&self) -> bool {
        self.restart.iter().chain(&self.config).any(|replacement| !replacement.done)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RolloutState {
    Complete,
    Progressing,
    /// The rollout has failed, or has not advanced in time.
    Stalled,
    /// No rollout is under way, and it is short of pods.
    Degraded,
    Paused,
    /// It is complete as far as its partition lets it be.
    Partitioned,
    OnDelete,
    Deleting,
    /// Only a Job is one of these two.
    Running,
    Failed,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unproven {
    /// The pod's name.
    pub pod: Text,
    /// Completes "pod web-1 ...".
    pub why: String,
    pub until: Time,
}

/// A restart, or the restart for a change of config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Replacement {
    pub pods_left: usize,
    /// Whether there is nothing to wait for now.
    pub done: bool,
    /// What it waits for, or what cannot be told.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
    /// When it can begin, if a window or `minInterval` holds it back.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<Time>,
}

impl RolloutState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Progressing => "progressing",
            Self::Stalled => "stalled",
            Self::Degraded => "degraded",
            Self::Paused => "paused",
            Self::Partitioned => "partitioned",
            Self::OnDelete => "on delete",
            Self::Deleting => "deleting",
            Self::Running => "running",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

/// How far a requested restart has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub cutoff: Time,
    /// Live pods from before the cutoff.
    pub outdated: usize,
    pub desired: usize,
    pub available: usize,
    /// What the next step waits for.
    pub waiting: Option<String>,
    /// Whether that is for someone to change the workload.
    pub refused: bool,
}

impl Progress {
    pub fn is_done(&self) -> bool {
        self.outdated == 0 && self.waiting.is_none()
    }
}
