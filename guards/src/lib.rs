//! What no policy may ask for.
//!
//! The guards are the sidecar's second opinion on a plan. That is worth something only if they share no logic with the
//! rules, so this crate uses the policy's objects and protocol, and nothing else of it.

mod asked;
mod planned;
mod premises;
mod reads;
mod refusal;
mod surge;
#[cfg(test)]
mod tests;

use revkeeper_policy::{
    model::{Meta, OwnerRef, Pod, RESTART_LABEL, RESTART_STAMPED_LABEL, ReplicaSet, Workload, is_config_label},
    protocol::{Coverage, Effect, LabelChanges, Plan, Snapshot, SurgeStep, Write},
    time::Time,
};

pub use self::{
    asked::counts_towards_breaker,
    planned::{Planned, Subject},
    reads::{Overreach, Readable},
    refusal::{Breach, Refusal},
};

/// Checks every directive, and adds to each write the premises that no policy may leave out.
///
/// This is the only way to make a [`Planned`], which is all that the writer takes. One bad directive refuses the whole plan.
pub fn check(snapshot: Snapshot, plan: Plan) -> Result<Planned, Refusal> {
    let mut family = Planned::new(snapshot, plan);
    let mut implied = Vec::new();
    for directive in &family.plan.directives {
        let refuse = |cause| Refusal { action: directive.action(), target: directive.target.clone(), cause };
        let subject = family.subject(&directive.target).ok_or_else(|| refuse(Breach::NotInSnapshot))?;
        if let Some(write) = directive.write() {
            check_write(&family, write, subject).map_err(refuse)?;
            implied.push(premises::implied_by(&family, write, subject));
        }
    }
    let lists = family.plan.directives.iter_mut().filter_map(|directive| match &mut directive.effect {
        Effect::Due { rests_on, .. } => Some(rests_on),
        _ => None,
    });
    for (rests_on, mut implied) in lists.zip(implied) {
        implied.retain(|premise| !rests_on.contains(premise));
        rests_on.append(&mut implied);
    }
    Ok(family)
}

fn check_write(family: &Planned, write: &Write, subject: Subject<'_>) -> Result<(), Breach> {
    if subject.meta().is_terminating() {
        return Err(Breach::Terminating);
    }
    match (write, subject) {
        // These two undo a write of revkeeper's own, so the keep label asks for them.
        (Write::Surge(SurgeStep::HandBack { to, surplus, .. }), Subject::Pod(pod)) => {
            surge::check_hand_back(family, pod, to, surplus.as_ref())
        }
        (Write::Surge(SurgeStep::Release), Subject::Pod(pod)) => surge::check_release(family, pod),

        _ if is_kept(family, subject.meta()) => Err(Breach::KeepLabel),

        (Write::EvictPod, Subject::Pod(_)) => Ok(()),
        (Write::DeletePod, Subject::Pod(pod)) if pod.is_dead() => Ok(()),
        (Write::DeletePod, Subject::Pod(_)) => Err(Breach::LivePod),
        (Write::Surge(SurgeStep::Move { .. }), Subject::Pod(pod)) => surge::check_move(family, pod),
        (Write::GiveNotice { .. }, Subject::Pod(pod)) => check_notice(family, pod),

        (Write::DeleteReplicaSet, Subject::ReplicaSet(set)) => {
            let is_empty = set.desired == 0 && set.total == 0 && !family.pods_of(&set.meta).any(Pod::is_live);
            check_removal(family, set, is_empty)
        }
        // An owner would make the ReplicaSet again, or take it back in the middle of the drain.
        (Write::DrainReplicaSet { .. }, Subject::ReplicaSet(set)) => {
            check_removal(family, set, set.meta.owners.is_empty())
        }

        (_, Subject::Workload(_)) if write.starts_rollout() && has_kept_pod(family) => Err(Breach::KeepLabelOnPod),
        (Write::RecordConfig { labels, stamp }, Subject::Workload(workload)) => {
            check_record(workload, labels, stamp.is_some())
        }
        (Write::StampForRequest { cutoff, .. }, Subject::Workload(workload)) => {
            check_stamp_for_request(family, workload, *cutoff)
        }
        (Write::StampForOnlyPod { .. }, Subject::Workload(workload)) => check_stamp_for_only_pod(family, workload),

        _ => Err(Breach::WrongKind(subject.kind().name())),
    }
}

/// On a moved pod it would overwrite the state of the surge.
fn check_notice(family: &Planned, pod: &Pod) -> Result<(), Breach> {
    if pod.is_moved() || !asked::is_leaving_its_node(family, pod) {
        return Err(Breach::NoRestart);
    }
    Ok(())
}

fn is_kept(family: &Planned, meta: &Meta) -> bool {
    meta.has_keep_label || family.owners_of(meta).any(|(_, owner)| owner.has_keep_label)
}

/// A rollout would replace that pod with all the others.
fn has_kept_pod(family: &Planned) -> bool {
    family.snapshot.pods.iter().any(|pod| pod.is_live() && is_kept(family, &pod.meta))
}

/// `is_harmless` is whether deleting the ReplicaSet in this way takes no live pod with it.
fn check_removal(family: &Planned, set: &ReplicaSet, is_harmless: bool) -> Result<(), Breach> {
    if family.pods_of(&set.meta).any(|pod| pod.meta.has_keep_label) {
        return Err(Breach::KeepLabelOnPod);
    }
    if !is_harmless && !has_lost_all_owners(family, &set.meta) {
        return Err(Breach::LivePods);
    }
    Ok(())
}

/// If so, the garbage collector would remove it and its pods anyway.
fn has_lost_all_owners(family: &Planned, meta: &Meta) -> bool {
    // A complete dump, which is never written to, vouches for the controller alone.
    let is_not_in_dump = family.snapshot.coverage == Coverage::Complete && family.controller_of(meta).is_none();
    let is_gone = |owner: &OwnerRef| family.snapshot.is_absent(owner) || (is_not_in_dump && owner.is_controller());
    meta.controller().is_some() && meta.owners.iter().all(is_gone)
}

fn check_record(workload: &Workload, labels: &LabelChanges, stamps: bool) -> Result<(), Breach> {
    if let Some(label) = labels.keys().find(|label| !is_config_label(label)) {
        return Err(Breach::ForeignLabel(label.clone()));
    }
    // A workload that has opted out may still have its labels removed.
    let only_removes = !stamps && labels.values().all(Option::is_none);
    if !only_removes && !asked::has_opted_in(workload) {
        return Err(Breach::NoOptIn);
    }
    Ok(())
}

/// Each request is good for one rollout.
fn check_stamp_for_request(family: &Planned, workload: &Workload, cutoff: Time) -> Result<(), Breach> {
    let time_in = |label| workload.meta.labels.get(label).and_then(Time::from_label);
    let has_pods_to_replace = family.snapshot.pods.iter().any(|pod| pod.is_live() && asked::is_requested(family, pod));
    if !has_pods_to_replace || time_in(RESTART_LABEL) != Some(cutoff) {
        return Err(Breach::NoRestart);
    }
    if time_in(RESTART_STAMPED_LABEL) == Some(cutoff) {
        return Err(Breach::StampedAlready);
    }
    Ok(())
}

fn check_stamp_for_only_pod(family: &Planned, workload: &Workload) -> Result<(), Breach> {
    if !workload.recreate || workload.desired != 1 {
        return Err(Breach::NotASingleton);
    }
    let has_outdated_pod = family.snapshot.pods.iter().any(|pod| pod.is_live() && asked::is_outdated(family, pod));
    if !has_outdated_pod && !asked::has_opted_in(workload) {
        return Err(Breach::NoRestart);
    }
    Ok(())
}
