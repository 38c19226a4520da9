//! The operations of a calm lane. Each is one write.

use serde_json::json;

use super::{Lane, shape::FIRST_IMAGE, workload::partitioned};
use crate::{
    kubelet::BROKEN_IMAGE,
    soak::{client::running, version::Version},
};

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    PatchConfig,
    PutConfig,
    ApplyClientSide,
    ApplyData,
    ApplyStringData,
    AddKey,
    RemoveKey,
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
    Break,
    /// The workload gets its first template again.
    RollBack,
    Partition,
    ScaleToZero,
    ScaleBack,
    DeletePod,
    FailProbe,
    PassProbe,
}

use Operation::*;

/// Each of these makes every pod outdated.
pub const CHANGES: [Operation; 7] =
    [PatchConfig, PutConfig, ApplyClientSide, ApplyData, ApplyStringData, AddKey, RemoveKey];
/// None of these may restart anything.
pub const HARMLESS: [Operation; 6] =
    [ChangeSpareKey, LabelConfig, AnnotateConfig, LabelWorkload, StripLabels, ApplyExport];
/// These come while a change is being gathered, or pods are being replaced.
pub const DISTURBANCES: [Operation; 10] = [
    ChangeSpareKey,
    LabelConfig,
    AnnotateConfig,
    LabelWorkload,
    StripLabels,
    ApplyExport,
    FailProbe,
    FailProbe,
    PassProbe,
    DeletePod,
];

impl Lane<'_> {
    /// Returns whether the API server took it. `dice` makes the operation's own choices.
    pub(super) fn attempt(&mut self, operation: Operation, dice: usize) -> bool {
        let is_made = self.perform(operation, dice).is_some();
        if is_made {
            self.run.count(operation);
        }
        is_made
    }

    /// `None` if there was nothing to do it to, or the request failed.
    fn perform(&mut self, operation: Operation, dice: usize) -> Option<()> {
        let value = &dice.to_string();
        match operation {
            PatchConfig => self.patch_config(value),
            PutConfig => self.put_config(value),
            ApplyClientSide => self.apply_config_client_side(value),
            ApplyData => self.apply_data(value),
            ApplyStringData => self.apply_string_data(value),
            AddKey => self.add_key(value),
            RemoveKey => self.remove_key(),
            RevertConfig | RestoreConfig if self.backup.is_null() => None,
            RevertConfig => self.patch_data(&self.backup),
            RestoreConfig => self.restore_config(&self.backup),
            DeleteConfig => self.delete_config(),
            CreateConfig => self.create_config(value),
            ChangeSpareKey => self.change_spare_key(value),
            LabelConfig => self.mark_config("labels", "kubectl-label", value),
            // This manager may own the data too, whose time then moves although it has not changed.
            AnnotateConfig => self.mark_config("annotations", "kubectl-client-side-apply", value),
            LabelWorkload => self.label("e2e/mark", value),
            StripLabels => self.replace_workload(&self.shape.workload(), value),
            ApplyExport => self.replace_workload(&self.export, value),
            Restart => self.restart([1, 1, 1, 3][dice % 4]),
            RollOut => self.patch_spec(&running(&format!("web:{dice}"))),
            Break => self.patch_spec(&running(&format!("web{BROKEN_IMAGE}"))),
            RollBack => self.patch_spec(&running(FIRST_IMAGE)),
            Partition => self.patch_spec(&partitioned(1 + dice % self.shape.replicas)),
            ScaleToZero => self.patch_spec(&json!({"replicas": 0})),
            ScaleBack => self.patch_spec(&json!({"replicas": self.shape.replicas})),
            DeletePod => {
                let pod = self.pick(dice, |_| true)?;
                self.delete_pod(&pod)
            }
            FailProbe => {
                let pod = self.pick(dice, |pod| pod.ready)?;
                self.failing.insert(pod.uid.clone());
                self.set_ready(&pod, false)
            }
            PassProbe => {
                let failing = self.failing.clone();
                let pod = self.pick(dice, |pod| !pod.ready && failing.contains(&pod.uid))?;
                self.set_ready(&pod, true)
            }
        }
    }

    fn pick(&mut self, dice: usize, is_wanted: impl Fn(&Version) -> bool) -> Option<Version> {
        let state = self.observer.as_mut()?.look();
        let pods: Vec<&Version> = state.members(state.workload()?).filter(|pod| is_wanted(pod)).collect();
        Some(pods[dice.checked_rem(pods.len())?].clone())
    }
}
