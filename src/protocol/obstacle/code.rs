//! The kinds of cause.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Code {
    InvalidImage,
    ImageNotFound,
    ImageDenied,
    RegistryUnreachable,
    ImagePull,
    MissingConfig,
    MissingKey,
    ContainerConfig,
    Mount,
    Sandbox,
    StartError,
    OutOfMemory,
    KilledByProbe,
    HookFails,
    CrashLoop,
    Crashed,
    PodsKeepDying,
    ReadinessProbe,
    StartupProbe,
    ReadinessGate,
    InitRunning,
    HookRunning,
    NotReady,
    NoRoom,
    Preempted,
    Taint,
    NodeSelector,
    Cordoned,
    Claim,
    Unschedulable,
    NotScheduled,
    BlockedByOldPod,
    NodeDown,
    Quota,
    LimitRange,
    PodSecurity,
    WebhookDown,
    Denied,
    MissingObject,
    NameTooLong,
    Refused,
    RefusalOvertaken,
    StuckTerminating,
    BrokenOldPod,
    MovedPod,
    ServiceSelectsNothing,
    ServicePort,
    ServiceSelectsOthers,
    JobFailed,
    MatchesNoNode,
    Stalled,
    #[default]
    Unreadable,
    // From here on, nothing is wrong.
    Starting,
    Terminating,
    MinReadySeconds,
    Paused,
    Partitioned,
    OnDelete,
    RolledBack,
}

impl Code {
    /// False for what passes by itself, or is as someone has asked.
    pub fn is_problem(self) -> bool {
        self < Self::Starting
    }

    /// Whether clients fail although the pods are fine.
    pub fn is_in_service(self) -> bool {
        matches!(self, Self::ServiceSelectsNothing | Self::ServicePort | Self::ServiceSelectsOthers)
    }

    /// Whether a program ends, or is killed, although it should run.
    pub fn is_crash(self) -> bool {
        matches!(
            self,
            Self::StartError
                | Self::OutOfMemory
                | Self::KilledByProbe
                | Self::HookFails
                | Self::CrashLoop
                | Self::Crashed
        )
    }

    /// Whether something is lacking that a controller, a registry or another rollout may yet provide.
    pub fn awaits_others(self) -> bool {
        use Code::*;
        let of_pod = [MissingConfig, MissingKey, Mount, Claim, ImageDenied, RegistryUnreachable, ImagePull];
        of_pod.contains(&self) || matches!(self, MissingObject | WebhookDown | Quota)
    }

    /// For a table's cell, and the start of a headline.
    pub fn title(self) -> &'static str {
        match self {
            Self::InvalidImage => "invalid image name",
            Self::ImageNotFound => "image not found",
            Self::ImageDenied => "image pull denied",
            Self::RegistryUnreachable => "registry unreachable",
            Self::ImagePull => "image pull fails",
            Self::MissingConfig => "missing config",
            Self::MissingKey => "missing config key",
            Self::ContainerConfig => "container not created",
            Self::Mount => "mount fails",
            Self::Sandbox => "pod sandbox fails",
            Self::StartError => "cannot start",
            Self::OutOfMemory => "out of memory",
            Self::KilledByProbe => "killed by its probe",
            Self::HookFails => "postStart hook fails",
            Self::CrashLoop => "crash loop",
            Self::Crashed => "crashed",
            Self::PodsKeepDying => "pods keep dying",
            Self::ReadinessProbe => "readiness probe fails",
            Self::StartupProbe => "startup probe fails",
            Self::ReadinessGate => "readiness gate",
            Self::InitRunning => "init container hangs",
            Self::HookRunning => "postStart hook hangs",
            Self::NotReady => "not ready",
            Self::NoRoom => "no room on a node",
            Self::Preempted => "preempted",
            Self::Taint => "untolerated taint",
            Self::NodeSelector => "no node matches",
            Self::Cordoned => "nodes cordoned",
            Self::Claim => "claim not bound",
            Self::Unschedulable => "unschedulable",
            Self::NotScheduled => "not scheduled",
            Self::BlockedByOldPod => "blocked by its old pod",
            Self::NodeDown => "node down",
            Self::Quota => "quota refuses",
            Self::LimitRange => "LimitRange refuses",
            Self::PodSecurity => "Pod Security refuses",
            Self::WebhookDown => "webhook down",
            Self::Denied => "admission denies",
            Self::MissingObject => "missing object",
            Self::NameTooLong => "name too long",
            Self::Refused => "pods refused",
            Self::RefusalOvertaken => "waits for a retry",
            Self::StuckTerminating => "stuck terminating",
            Self::BrokenOldPod => "broken old pod",
            Self::MovedPod => "surge unfinished",
            Self::ServiceSelectsNothing => "Service has no pods",
            Self::ServicePort => "wrong Service port",
            Self::ServiceSelectsOthers => "Service is mixed",
            Self::JobFailed => "Job failed",
            Self::MatchesNoNode => "matches no node",
            Self::Stalled => "no progress",
            Self::Unreadable => "not read",
            Self::Starting => "starting",
            Self::Terminating => "terminating",
            Self::MinReadySeconds => "minReadySeconds",
            Self::Paused => "paused",
            Self::Partitioned => "partitioned",
            Self::OnDelete => "OnDelete",
            Self::RolledBack => "rolled back",
        }
    }
}
