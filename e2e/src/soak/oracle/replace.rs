//! When a pod that its workload wants may be replaced, for a restart or a config change.

use super::{Ground, Moment, State, Verdict, require};
use crate::{
    kubelet::BROKEN_IMAGE,
    soak::version::{Kind, Strategy, Version},
};

const MAX_UNAVAILABLE: usize = 1;
/// revkeeper counts a pod as available a second later than Kubernetes does, by a clock that may be a second behind.
const CAUTION: i64 = 2;

impl State {
    /// A Deployment's pod must be of its current revision.
    pub(super) fn may_replace(&self, workload: &Version, pod: &Version, moment: &Moment<'_>) -> Verdict {
        if blocks(workload, pod) {
            return Ok(Ground::BlockingPod);
        }
        let ground = self.reason_to_replace(workload, pod, moment)?;
        if !comes_back_the_same(workload, pod) {
            // Its controller is about to do the same, and may be waiting for this very pod.
            let is_rolling = workload.strategy == Strategy::RollingUpdate && workload.partition == 0;
            let is_in_the_way = is_rolling && !pod.ready && self.config.may_be_outdated(pod);
            require(is_in_the_way, "it would come back on another revision")?;
        }
        require(!is_lone_recreate(workload) || !pod.ready, "its replacement would run beside it under Recreate")?;
        if pod.ready {
            self.can_spare(workload, pod, moment)?;
        }
        if serves(pod) {
            self.is_proven(workload, moment)?;
        }
        Ok(ground)
    }

    pub(super) fn may_move(&self, pod: &Version, moment: &Moment<'_>) -> Verdict {
        self.not_kept(pod)?;
        let deployment = self.owner_of(pod).and_then(|set| self.owner_of(set)).ok_or("it is under no ReplicaSet")?;
        require(deployment.strategy != Strategy::Recreate, "its replacement would run beside it under Recreate")?;
        require(self.live_pods(deployment).next().is_none(), "another pod has been moved")?;
        self.reason_to_replace(deployment, pod, moment)?;
        Ok(if pod.ready { Ground::Move } else { Ground::MoveUnready })
    }

    pub(super) fn may_end_surge(&self, deployment: &Version, pod: &Version, moment: &Moment<'_>) -> Verdict {
        let is_available = |other: &&Version| other.ready && other.ready_since + deployment.min_ready <= moment.arrival;
        let others = self.members(deployment).filter(is_available).filter(|other| moment.leaves(other, pod));
        require(!pod.ready || others.count() >= deployment.replicas, "its replacement is not available")?;
        if serves(pod) {
            self.is_proven(deployment, moment)?;
        }
        Ok(Ground::Surge)
    }

    pub(super) fn may_stamp(&self, workload: &Version, moment: &Moment<'_>) -> Verdict {
        self.not_kept(workload)?;
        require(workload.strategy != Strategy::OnDelete, "OnDelete ignores a stamp")?;
        let mut pods = self.members(workload);
        if is_lone_recreate(workload) {
            let is_due = pods.any(|pod| self.reason_to_replace(workload, pod, moment).is_ok());
            require(is_due, "its pod is newer than every restart and config change")?;
        } else {
            require(workload.rolls_out, "it has not opted in to rollouts")?;
            require(pods.any(|pod| self.config.may_be_outdated(pod)), "every pod is newer than the config")?;
        }
        self.is_proven(workload, moment)?;
        Ok(Ground::Stamp(workload.kind))
    }

    fn reason_to_replace(&self, workload: &Version, pod: &Version, moment: &Moment<'_>) -> Verdict {
        match workload.restarts(pod) {
            Some(cutoff) if cutoff <= moment.arrival => Ok(Ground::Restart(workload.kind)),
            _ if self.config.may_be_outdated(pod) => Ok(Ground::ConfigChange(workload.kind)),
            Some(_) => Err("the time of its restart has not come".into()),
            None => Err("it is newer than every restart and config change".into()),
        }
    }

    fn can_spare(&self, workload: &Version, pod: &Version, moment: &Moment<'_>) -> Result<(), String> {
        let others: Vec<_> = self.members(workload).filter(|other| other.ready && moment.leaves(other, pod)).collect();
        require(!others.is_empty(), "it is the last Ready pod")?;
        if workload.min_ready > 0 && moment.time < pod.ready_since + workload.min_ready + CAUTION {
            return Ok(());
        }
        let available = others.iter().filter(|other| other.ready_since + workload.min_ready <= moment.arrival);
        require(available.count() + MAX_UNAVAILABLE >= workload.replicas, "its workload has no pod to spare")
    }
}

/// A pod in a crash loop is broken even while it is Ready.
fn serves(pod: &Version) -> bool {
    pod.ready && pod.crashes == 0
}

/// Whether the pod can never start, its replacement could, and its StatefulSet will not see to that.
fn blocks(workload: &Version, pod: &Version) -> bool {
    let is_broken = |object: &Version| object.build.contains(BROKEN_IMAGE);
    let is_rolling = workload.strategy == Strategy::RollingUpdate && workload.partition == 0;
    workload.kind == Kind::StatefulSet && is_rolling && !pod.ready && is_broken(pod) && !is_broken(workload)
}

fn is_lone_recreate(workload: &Version) -> bool {
    workload.strategy == Strategy::Recreate && workload.replicas == 1
}

fn comes_back_the_same(workload: &Version, pod: &Version) -> bool {
    if workload.kind == Kind::Deployment {
        return true;
    }
    let ordinal = pod.name.rsplit('-').next().and_then(|ordinal| ordinal.parse::<usize>().ok());
    if ordinal.is_some_and(|ordinal| ordinal < workload.partition) {
        return pod.labels.get("controller-revision-hash") == Some(&workload.held_revision);
    }
    pod.build == workload.build
}
