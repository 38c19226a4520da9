//! What a lane's user can do. Each operation is one write, or takes a note for a later one.

use serde::{Deserialize, Serialize};

use self::Operation::*;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    PatchConfig,
    /// As `kubectl replace` does.
    PutConfig,
    ApplyClientSide,
    ApplyData,
    ApplyStringData,
    AddKey,
    RemoveKey,
    BreakConfig,
    CorrectConfig,
    /// The config gets the data of the backup again.
    RevertConfig,
    DeleteConfig,
    CreateConfig,
    /// The config is created with the data of the backup.
    RestoreConfig,
    ChangeSpareKey,
    LabelConfig,
    AnnotateConfig,

    LabelWorkload,
    /// The workload is replaced by its manifest, which has nothing of revkeeper's.
    StripLabels,
    /// The workload is replaced by an earlier export, with the records of that time.
    ApplyExport,
    Restart,
    RollOut,
    /// The workload gets an image that cannot be pulled.
    BreakImage,
    /// The workload gets its first image again.
    RollBack,
    /// A Deployment gets the template of one of its ReplicaSets.
    Undo,
    /// The template gets the stamp that it had in the export, as with `kubectl rollout undo`.
    UndoStamp,
    Partition,
    LiftPartition,
    Scale,
    ScaleToZero,
    ScaleBack,
    /// The Deployment gets enough replicas to take over from every orphan.
    ScaleUp,
    Pause,
    Resume,
    LimitHistory,
    /// The Deployment is deleted without its ReplicaSets.
    OrphanAll,
    DeleteAll,
    /// The Deployment again, with the selector that it had.
    Adopt,
    /// The Deployment again, with a new selector.
    Succeed,
    /// One of several orphans. A successor counts once, so they would otherwise pile up and none be drained.
    DeleteOrphan,
    TightenBudget,
    RelaxBudget,
    Keep,
    Release,

    DeletePod,
    /// The oldest pod is the likeliest to work.
    DeleteOldestPod,
    /// The kubelet evicts a pod.
    KillPod,
    FailProbe,
    PassProbe,
    DetachPod,
    ReattachPod,
    /// The ReplicaSet controller can no longer delete a pod.
    StallPod,
    UnstallPod,

    BackUpConfig,
    TakeExport,
}

/// An operation on one of the lane's workloads, or on its config.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Act {
    pub operation: Operation,
    pub workload: usize,
    /// It makes the operation's own choices, so that a script draws the same whatever the cluster's state.
    pub dice: usize,
}

/// Each of these makes every pod outdated.
pub const CHANGES: [Operation; 7] =
    [PatchConfig, PutConfig, ApplyClientSide, ApplyData, ApplyStringData, AddKey, RemoveKey];

/// None of these may restart anything.
pub const HARMLESS: [Operation; 6] =
    [ChangeSpareKey, LabelConfig, AnnotateConfig, LabelWorkload, StripLabels, ApplyExport];

/// With the harmless ones, these come while a change is being gathered, or pods are being replaced.
pub const DISTURBANCES: [Operation; 4] = [FailProbe, FailProbe, PassProbe, DeletePod];

/// With their weights. They keep a Deployment from being complete, and leave much garbage.
pub const CHURN: [(Operation, usize); 18] = [
    (RollOut, 6),
    (BreakImage, 4),
    (Undo, 4),
    (Scale, 5),
    (Pause, 1),
    (Resume, 6),
    (LimitHistory, 3),
    (OrphanAll, 2),
    (DeleteAll, 1),
    (DeleteOrphan, 6),
    (KillPod, 5),
    (DetachPod, 5),
    (ReattachPod, 8),
    (StallPod, 5),
    (Keep, 2),
    (Release, 5),
    (Restart, 5),
    (PatchConfig, 4),
];

/// With the changes, the harmless ones and the disturbances, these can come in any order.
pub const MISCHIEF: [Operation; 24] = [
    BreakConfig,
    BreakConfig,
    CorrectConfig,
    BackUpConfig,
    RevertConfig,
    DeleteConfig,
    CreateConfig,
    TakeExport,
    Restart,
    Restart,
    RollOut,
    BreakImage,
    RollBack,
    UndoStamp,
    Scale,
    ScaleBack,
    Pause,
    Resume,
    TightenBudget,
    Keep,
    Release,
    KillPod,
    DetachPod,
    DeleteOldestPod,
];

impl Operation {
    pub fn is_write(self) -> bool {
        !matches!(self, BackUpConfig | TakeExport)
    }
}
