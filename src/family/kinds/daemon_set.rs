//! A DaemonSet labels each pod with the hash of its revision, but names the wanted hash only in a ControllerRevision.
//!
//! Those are not watched, and reading them is optional, so the wanted hash is worked out from the pods.

use std::collections::BTreeMap;

use super::{Rollout, Wanted, WorkloadKind};
use crate::{
    family::Family,
    model::{GENERATION_LABEL, Pod, REVISION_LABEL, Workload},
};

pub struct DaemonSet;

impl WorkloadKind for DaemonSet {
    fn revision_of<'a>(&self, pod: &'a Pod) -> Option<&'a str> {
        pod.meta.labels.get(REVISION_LABEL)
    }

    fn revision_name(&self, hash: &str, workload: &Workload) -> String {
        format!("{}-{hash}", workload.meta.name)
    }

    fn wanted_revision<'a>(&self, workload: &'a Workload, family: &Family<'a>) -> Wanted<'a> {
        if let Some(generation) = workload.template_generation.as_deref()
            && let Some(pod) =
                family.direct_pods().find(|pod| pod.meta.labels.get(GENERATION_LABEL) == Some(generation))
            && let Some(revision) = self.revision_of(pod)
        {
            return Wanted::Named(revision);
        }
        // A rollback raises the generation and keeps the pods that have the template, so only their number shows them.
        if !workload.observed {
            return Wanted::Unknown("has a change that its controller has not seen yet");
        }
        if workload.updated == 0 {
            return Wanted::NotStarted;
        }
        let mut pods_by_revision = BTreeMap::<&str, u32>::new();
        for revision in family.direct_pods().filter(|pod| pod.is_live()).filter_map(|pod| self.revision_of(pod)) {
            *pods_by_revision.entry(revision).or_default() += 1;
        }
        let sees_all_pods = pods_by_revision.values().sum::<u32>() == workload.total;
        let mut candidates = pods_by_revision.into_iter().filter(|(_, pods)| *pods == workload.updated);
        match (candidates.next(), candidates.next()) {
            (Some((revision, _)), None) if sees_all_pods => Wanted::Named(revision),
            _ => Wanted::Unknown("has no pod of its latest generation, and its counts do not single out a revision"),
        }
    }

    fn rollout(&self, workload: &Workload, _: &Family<'_>) -> Rollout {
        if workload.rolling { Rollout::unfinished(workload) } else { Rollout::Complete }
    }

    /// It replaces an unready pod of an old revision at once, so one that stays is of the new one.
    fn rollout_waits_for(&self, _: &Pod, _: &Workload, _: &Family<'_>) -> bool {
        true
    }

    fn surplus_cause(&self) -> &'static str {
        "it has pods on nodes where it would not replace them"
    }
}
