//! The user's part at a quiet point: taking away each thing that revkeeper has to wait for, and following its advice.

use super::{
    Operation::{self, *},
    STALL_LABEL, User,
};
use crate::{
    kubelet::BROKEN_IMAGE,
    oracle::{Kind, Sight, State, Strategy, Version},
};

pub enum Help<'a> {
    Do(Operation),
    ScaleTo(usize),
    DoTo(Operation, &'a Version),
}

/// `is_wedged` is whether the workload has long been short of pods. `clears_up` is whether garbage is waited for.
pub fn needed<'a>(
    user: &User,
    index: usize,
    state: &'a State,
    sight: &Sight,
    is_wedged: bool,
    clears_up: bool,
) -> Option<Help<'a>> {
    let operation = |operation| Some(Help::Do(operation));
    match state.config() {
        None => return operation(CreateConfig),
        Some(config) if config.is_bad => return operation(CorrectConfig),
        Some(_) => {}
    }
    if user.notes.tightened.contains(&index) {
        return operation(RelaxBudget);
    }
    if state.objects().any(|it| it.is_kept() && !it.terminating) {
        return operation(Release);
    }
    let Some(workload) = state.workload() else {
        let is_going = state.objects().any(|it| it.kind == Kind::Deployment);
        return if is_going { None } else { operation(Adopt) };
    };
    let usual = user.lane.workloads[index].replicas;
    let needed = if clears_up && user.lane.rules.enforces_all { state.orphaned_pods() } else { 0 };
    if workload.paused {
        return operation(Resume);
    }
    if workload.image.ends_with(BROKEN_IMAGE) {
        return operation(RollOut);
    }
    if workload.kind != Kind::DaemonSet && workload.replicas < usual.max(needed) {
        return if needed > usual { Some(Help::ScaleTo(needed)) } else { operation(ScaleBack) };
    }
    let is_held_back = |pod: &&Version| pod.build != workload.build;
    if workload.partition > 0 && (state.members(workload).any(|pod| is_held_back(&pod)) || is_wedged) {
        return operation(LiftPartition);
    }
    if state.all(Kind::Pod).any(|pod| !pod.ready && user.notes.failing.contains(&pod.uid) && pod.could_be_ready()) {
        return operation(PassProbe);
    }
    // Nothing but the user removes a pod of the current revision that its ReplicaSet cannot.
    let is_stuck = |pod: &&Version| pod.labels.contains_key(STALL_LABEL) && (is_wedged || !is_held_back(pod));
    if let Some(pod) = state.members(workload).find(is_stuck) {
        return Some(Help::DoTo(UnstallPod, pod));
    }
    let is_for_the_user = |pod: &&Version| {
        let is_left_broken =
            !pod.ready && (state.excuse_for_config(pod, sight).is_some() || state.is_left_to_user(workload, pod));
        is_left_broken || (workload.strategy == Strategy::OnDelete && is_held_back(pod))
    };
    state.members(workload).find(is_for_the_user).map(|pod| Help::DoTo(DeletePod, pod))
}
