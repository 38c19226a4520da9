//! A pod, and why it is not ready.

use std::{
    cmp::{Ordering, Reverse},
    fmt,
    num::NonZeroU64,
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::value::StrDeserializer};

use super::{HASH_LABEL, Kind, Meta, is_default};
use crate::{
    text::{Text, saying},
    time::Time,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Phase {
    pub fn named(name: &str) -> Self {
        Self::deserialize(StrDeserializer::<serde::de::value::Error>::new(name)).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pod {
    pub meta: Meta,
    pub phase: Phase,
    #[serde(skip_serializing_if = "is_default")]
    pub ready: bool,
    /// When it last became ready or, if it is dead, its time of death.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<Time>,
    /// It is not kept for a pod that has ended, unless that is terminating.
    #[serde(skip_serializing_if = "is_default")]
    pub node: Option<Text>,
    /// Why it died or is not ready, in the cluster's words. It has nothing that a program has printed.
    #[serde(skip_serializing_if = "is_default")]
    pub trouble: Option<Text>,
    /// The masked end of what the container in `trouble` or `recent_crash` printed. A caller that logs or publishes
    /// removes it first.
    #[serde(skip_serializing_if = "is_default")]
    pub termination_message: Option<Text>,
    /// What else is known of a pod that is not ready.
    #[serde(skip_serializing_if = "is_default")]
    pub diagnosis: Option<Arc<Diagnosis>>,
    /// Only for a Ready pod whose last run was short.
    #[serde(skip_serializing_if = "is_default")]
    pub recent_crash: Option<Arc<RecentCrash>>,
    /// The value of [`super::DRAINING_ANNOTATION`].
    #[serde(skip_serializing_if = "is_default")]
    pub draining: Option<Text>,
    /// The value of [`super::SURGE_ANNOTATION`].
    #[serde(skip_serializing_if = "is_default")]
    pub surge: Option<Text>,
    /// The resourceVersion that it was created with, if a watch showed that.
    #[serde(skip_serializing_if = "is_default")]
    pub created_version: Option<NonZeroU64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Diagnosis {
    pub symptom: Symptom,
    /// As the STATUS column of `kubectl get pods` has it, where that is not the phase.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub culprit: Option<Culprit>,
    /// The readiness gate that has not passed.
    #[serde(skip_serializing_if = "is_default")]
    pub gate: Option<Text>,
    /// When its kubelet took it on.
    #[serde(skip_serializing_if = "is_default")]
    pub started: Option<Time>,
    /// A main container that runs, whatever is wrong with the others.
    #[serde(skip_serializing_if = "is_default")]
    pub running: Option<Text>,
    /// When it stopped being ready, or was created. For a crash loop, when that began at the latest.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<Time>,
}

/// The container that is to blame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Culprit {
    pub name: Text,
    #[serde(skip_serializing_if = "is_default")]
    pub role: ContainerRole,
    /// The reason for which it waits.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: Option<Text>,
    /// What the kubelet adds to that. It has nothing that a program has printed.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Option<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_running: bool,
    /// Whether it has passed its startup probe, or has none.
    #[serde(skip_serializing_if = "is_default")]
    pub has_started: bool,
    /// How its latest run that has ended did so.
    #[serde(skip_serializing_if = "is_default")]
    pub exit: Option<Exit>,
    #[serde(skip_serializing_if = "is_default")]
    pub restarts: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ContainerRole {
    Init,
    Sidecar,
    #[default]
    Main,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Exit {
    pub code: i64,
    pub reason: Option<Text>,
    pub at: Option<Time>,
    /// In seconds. `None` if it never started.
    pub lasted: Option<u64>,
}

impl ContainerRole {
    /// What comes before the word "container".
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Init => "init ",
            Self::Sidecar => "sidecar ",
            Self::Main => "",
        }
    }
}

/// `init container migrate`.
impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}container {}", self.role.prefix(), self.name)
    }
}

/// A pod in a crash loop can be Ready for most of each run, so it proves nothing until it has outlived the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RecentCrash {
    /// When the container started again.
    pub started: Time,
    pub until: Time,
    /// When the restarts began at the latest. `None` after only one.
    pub looping_since: Option<Time>,
    pub culprit: Culprit,
    pub cause: Text,
}

/// Why a pod is not ready. Of several pods, the one with the earliest variant says most about its revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Symptom {
    InvalidImage,
    ImagePull,
    /// A container cannot be created, as when a ConfigMap or Secret is missing.
    Config,
    CrashLoop,
    /// A volume cannot be mounted. Only an Event shows that.
    Mount,
    Unschedulable,
    /// It is gated, or no scheduler has looked at it.
    Unscheduled,
    /// A container has failed for the first time, or after a long run.
    Crashed,
    /// Its containers run, but a probe or a readiness gate has not passed.
    Probe,
    /// Its volumes and network are being set up.
    Preparing,
    /// Its images are being pulled, or its init containers run.
    Starting,
    /// Its kubelet has stopped reporting, so its status may be old.
    NodeLost,
    #[default]
    Unknown,
}

impl Symptom {
    /// Whether the pod will not become ready until something outside it changes.
    pub fn is_hard(self) -> bool {
        self <= Self::Unschedulable
    }
}

impl Pod {
    /// The pods from the cutoff's own second are not, or each replacement would be replaced in its turn.
    pub fn is_older_than(&self, cutoff: Time) -> bool {
        self.meta.created.is_some_and(|created| created < cutoff)
    }

    pub fn symptom(&self) -> Symptom {
        self.diagnosis.as_ref().map_or(Symptom::Unknown, |diagnosis| diagnosis.symptom)
    }

    /// Whether a container is down after a crash, or has yet to outlive the run that crashed.
    pub fn has_crashed(&self) -> bool {
        self.recent_crash.is_some() || matches!(self.symptom(), Symptom::Crashed | Symptom::CrashLoop)
    }

    pub fn culprit(&self) -> Option<&Culprit> {
        let of_crash = self.recent_crash.as_ref().map(|recent_crash| &recent_crash.culprit);
        of_crash.or_else(|| self.diagnosis.as_ref()?.culprit.as_ref())
    }

    /// Whether a hard symptom leaves none of its main containers running. One that runs may be replaying a log.
    pub fn does_no_work(&self) -> bool {
        self.symptom().is_hard() && self.running_container().is_none()
    }

    /// A main container that runs although the pod is not ready.
    pub fn running_container(&self) -> Option<&str> {
        self.diagnosis.as_ref()?.running.as_deref()
    }

    /// Neither another template nor another pod would change that.
    pub fn waits_for_a_claim(&self) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.contains("unbound immediate PersistentVolumeClaims"))
    }

    /// [`Self::trouble`], followed by [`Self::termination_message`] if it has any.
    pub fn describe_trouble(&self) -> Option<String> {
        Some(format!("{}{}", self.trouble.as_ref()?, saying(self.termination_message.as_deref())))
    }

    /// `None` if it is ready, or if that is not known.
    pub fn unready_since(&self) -> Option<Time> {
        self.diagnosis.as_ref()?.since
    }

    /// By phase alone: the reasons vary from one Kubernetes version to the next.
    pub fn is_dead(&self) -> bool {
        matches!(self.phase, Phase::Failed | Phase::Succeeded)
    }

    pub fn is_live(&self) -> bool {
        !self.is_dead() && !self.meta.is_terminating()
    }

    pub fn is_serving(&self) -> bool {
        self.is_live() && self.ready
    }

    /// Whether a surge has moved it from its ReplicaSet to its Deployment. Either trace of that is
    /// enough: the annotation can be removed, and the reference goes if the ReplicaSet does.
    pub fn is_moved(&self) -> bool {
        let has_set = || self.meta.owners.iter().any(|owner| owner.known_kind() == Some(Kind::ReplicaSet));
        self.meta.controller().is_some_and(|controller| controller.known_kind() == Some(Kind::Deployment))
            && (self.surge.is_some() || (self.meta.labels.get(HASH_LABEL).is_some() && has_set()))
    }

    pub fn is_moved_to(&self, workload: &super::Workload) -> bool {
        self.is_moved() && self.meta.is_controlled_by(workload.kind, &workload.meta)
    }

    pub fn notice(&self) -> Option<super::Notice> {
        super::Notice::parse(self.surge.as_deref()?)
    }

    /// Orders dead pods, the latest death first.
    pub fn latest_death_first(&self, other: &Self) -> Ordering {
        (Reverse((self.since, self.meta.created)), &self.meta.name)
            .cmp(&(Reverse((other.since, other.meta.created)), &other.meta.name))
    }

    /// The ReplicaSet it is being drained from, and how many pods that had.
    pub fn drained_from(&self) -> Option<(&str, u32)> {
        let (name, pods) = self.draining.as_deref()?.rsplit_once('/')?;
        Some((name, pods.parse().ok()?))
    }

    /// The name of the Deployment that made the ReplicaSet it is being drained from.
    pub fn drained_maker(&self) -> Option<&str> {
        self.drained_from()?.0.strip_suffix(self.meta.labels.get(HASH_LABEL)?)?.strip_suffix('-')
    }
}
