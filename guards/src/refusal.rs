//! Why a plan is refused.

use revkeeper_policy::{
    protocol::{Action, Target},
    text::Text,
};

/// A directive that the guards do not let through.
#[derive(Debug, thiserror::Error)]
#[error("it would {} {target}", .action.name())]
pub struct Refusal {
    pub(crate) action: Action,
    pub(crate) target: Target,
    #[source]
    pub cause: Breach,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Breach {
    #[error("that was not in the snapshot")]
    NotInSnapshot,
    #[error("that is terminating already")]
    Terminating,
    #[error("the keep label covers that")]
    KeepLabel,
    #[error("one of its pods has the keep label")]
    KeepLabelOnPod,
    #[error("a live pod leaves by eviction only")]
    LivePod,
    #[error("its live pods would go without an eviction")]
    LivePods,
    #[error("label {0} is not revkeeper's to write")]
    ForeignLabel(Text),
    #[error("that has not opted in")]
    NoOptIn,
    #[error("only a Recreate Deployment of one replica is restarted through its template")]
    NotASingleton,
    #[error("no restart of that was asked for")]
    NoRestart,
    #[error("its template was stamped for this request already")]
    StampedAlready,
    #[error("only one pod of a Deployment that can surge is moved at a time")]
    CannotSurge,
    #[error("that was not moved from this ReplicaSet")]
    NotMoved,
    #[error("the pod that it would have removed is not that surge's replacement")]
    NotTheReplacement,
    #[error("that still matches its ReplicaSet's selector")]
    StillSelected,
    #[error("that is never done to a {0}")]
    WrongKind(&'static str),
}
