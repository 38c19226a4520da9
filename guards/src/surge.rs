//! The changes of a pod's controller that a policy may ask for. None may cost a serving pod.

use revkeeper_policy::{
    model::{HASH_LABEL, Kind, Pod, ReplicaSet, Workload},
    protocol::Target,
};

use crate::{Breach, Planned, Subject, asked};

pub fn check_move(family: &Planned, pod: &Pod) -> Result<(), Breach> {
    let (Some(workload), Some((Kind::ReplicaSet, _))) = (family.workload_of(pod), family.controller_of(&pod.meta))
    else {
        return Err(Breach::CannotSurge);
    };
    if workload.kind != Kind::Deployment || workload.surge_obstacle.is_some() || !pod.is_live() {
        return Err(Breach::CannotSurge);
    }
    let moves = family.plan.directives.iter().filter(|directive| directive.begins_surge());
    let moved = family.snapshot.pods.iter().filter(|pod| pod.is_live() && moved_to(family, pod).is_some());
    if moves.count() + moved.count() > 1 {
        return Err(Breach::CannotSurge);
    }
    let is_on_cordoned_node = family.snapshot.facts.cordon_under(pod).is_some();
    if !asked::has_opted_in(workload) && !asked::is_requested(family, pod) && !is_on_cordoned_node {
        return Err(Breach::NoRestart);
    }
    Ok(())
}

pub fn check_hand_back(family: &Planned, pod: &Pod, to: &Target, surplus: Option<&Target>) -> Result<(), Breach> {
    let (Some(deployment), Some(Subject::ReplicaSet(set))) = (moved_to(family, pod), family.subject(to)) else {
        return Err(Breach::NotMoved);
    };
    let made_it = set.meta.is_controlled_by(Kind::Deployment, &deployment.meta)
        && set.meta.labels.get(HASH_LABEL) == pod.meta.labels.get(HASH_LABEL);
    if !made_it || !set.selector.matches(&pod.meta.labels) || set.meta.is_terminating() {
        return Err(Breach::NotMoved);
    }
    // A ReplicaSet that wants no pods deletes it, so the Deployment must be able to do without it.
    let others = family.snapshot.pods.iter().filter(|other| other.is_serving() && other.meta.uid != pod.meta.uid);
    let is_spare = !pod.is_serving() || deployment.recreate || others.count() >= deployment.desired as usize;
    if set.desired == 0 && !is_spare {
        return Err(Breach::LivePod);
    }
    // Only the newest pod of that ReplicaSet can be the replacement. The moved pod itself goes only if it does not serve.
    let may_go = |target: &Target| match family.subject(target) {
        Some(Subject::Pod(it)) if it.meta.uid == pod.meta.uid => !pod.is_serving(),
        Some(Subject::Pod(it)) => {
            let mut siblings = family.pods_of(&set.meta).filter(|other| other.is_live());
            it.meta.is_controlled_by(Kind::ReplicaSet, &set.meta)
                && siblings.all(|other| other.meta.created <= it.meta.created)
        }
        _ => false,
    };
    if !surplus.is_none_or(may_go) {
        return Err(Breach::NotTheReplacement);
    }
    Ok(())
}

pub fn check_release(family: &Planned, pod: &Pod) -> Result<(), Breach> {
    let deployment = moved_to(family, pod).ok_or(Breach::NotMoved)?;
    let is_an_owner = |set: &&ReplicaSet| pod.meta.owners.iter().any(|owner| owner.uid == set.meta.uid);
    let set = family.snapshot.replica_sets.iter().find(is_an_owner);
    if deployment.selector.matches(&pod.meta.labels) && set.is_none_or(|set| set.selector.matches(&pod.meta.labels)) {
        return Err(Breach::StillSelected);
    }
    Ok(())
}

/// The Deployment, if it controls the pod itself and the pod has a trace of a surge.
fn moved_to<'a>(family: &'a Planned, pod: &Pod) -> Option<&'a Workload> {
    let workload = family.snapshot.workload.as_ref()?;
    let had_replica_set = pod.meta.owners.iter().any(|owner| owner.known_kind() == Some(Kind::ReplicaSet));
    let has_trace = pod.surge.is_some() || had_replica_set;
    (has_trace && pod.meta.is_controlled_by(Kind::Deployment, &workload.meta)).then_some(workload)
}
