//! The canary: a change that concerns several workloads is tried on the one that risks least, before the others.
//!
//! The policy sees one workload at a time. So each plan says how its workload is getting on with each changed object,
//! as a [`Consumer`], and the caller shows that to the others as their [`Peers`]. All of it follows from labels and pods,
//! so a new leader comes to the same result.

use std::{collections::BTreeSet, time::Duration};

use super::{
    Changed, Hold,
    decide::{Act, Replace, Step, Wait},
    method::{Method, has_downtime},
    replacements::Verdict,
    stage::Role,
    state::Restart,
};
use crate::{
    protocol::{Action, Consumer, Peers, Risk, Trial},
    settings::Strategy,
    text::{Text, list},
    time::Time,
};

/// The first failure may be that workload's own.
const MOST_FAILURES: usize = 2;
/// A change that leaves no time is dated by when each workload noticed it.
const SAME_CHANGE: Duration = Duration::from_secs(2);
/// A canary that has started no pod in this time gives way to the next.
const START_WITHIN: Duration = Duration::from_secs(120);
/// A workload that gathers further changes for longer than this is not waited for.
const GATHERED_WITHIN: Duration = Duration::from_secs(15);

#[derive(Clone, PartialEq)]
pub(super) enum Gate {
    /// There is no canary, or the change has been proven.
    Open,
    /// No workload has proven the change, and this one may try.
    Try,
    /// With what it waits for.
    Await(String),
    Held(String),
}

/// What the workload tells the other consumers of this object.
pub(super) fn consumer(restart: &Restart<'_>, change: &Changed, trial: Trial, heeds_peers: bool) -> Consumer {
    let object = &change.object;
    let (kind, name, keys) = (object.kind, object.name.clone(), object.keys.clone());
    let gathers = if let Some(Hold::Gathering(until)) = restart.demand.hold { Some(until) } else { None };
    Consumer { workload: restart.pods.name().into(), kind, name, keys, changed: change.at, trial, gathers, heeds_peers }
}

/// Whether the peer is affected by this change too.
fn shares(peer: &Consumer, Changed { object, at }: &Changed) -> bool {
    peer.kind == object.kind && peer.name == object.name && peer.changed.plus(SAME_CHANGE) >= *at
}

fn consumes(peer: &Consumer, key: &Text) -> bool {
    peer.keys.as_ref().is_none_or(|keys| keys.contains(key))
}

/// How the workload is getting on with its change, given the step that it needs. `None` if that concerns no other.
pub(super) fn trial(restart: &Restart<'_>, needed: &Step<'_>) -> Option<Trial> {
    let Restart { pods, demand, verdict, .. } = restart;
    let is_canary = demand.stage.is_canary();
    if !demand.limits.is_enforced || demand.changes().is_empty() {
        return None;
    }
    // A workload that was not chosen may have been broken before, so its failure says nothing about the change.
    if restart.has_failed() {
        return Some(if is_canary { Trial::Failed } else { Trial::Unable });
    }
    match verdict {
        Verdict::Proven => return Some(Trial::Proven),
        Verdict::Pending(..) => return Some(Trial::Running),
        Verdict::Stuck(_) | Verdict::Failed(_) => return Some(Trial::Unable),
        Verdict::Untried if matches!(needed, Step::Done) && !is_canary => return None,
        Verdict::Untried => {}
    }
    let is_refused =
        |act: &Act<'_>| matches!(&act.how, Replace::Evict(all) if pods.refusal(all[0], Action::Evict).is_some());
    let is_hindered = match needed {
        Step::Act(act) => is_refused(act),
        Step::Wait(Wait::Refused(_) | Wait::Limit(_) | Wait::MissingConfig(_)) => true,
        Step::Wait(_) | Step::Done => pods.waits_for_a_person() || pods.workload.trouble.is_some(),
    };
    if is_hindered || demand.hold == Some(Hold::Reported) {
        return Some(Trial::Unable);
    }
    Some(match needed {
        Step::Act(Act { how, is_repair: false }) if !is_canary => Trial::Able(risk(restart, how)),
        _ if gives_way_at(restart).is_some() => Trial::Running,
        _ => Trial::Unable,
    })
}

fn risk(restart: &Restart<'_>, how: &Replace<'_>) -> Risk {
    let pods = restart.pods;
    match how {
        Replace::StampForOnlyPod => Risk::Downtime,
        Replace::Stamp if has_downtime(pods, Method::Rollout) => Risk::Downtime,
        Replace::Stamp => Risk::Rollout,
        Replace::Evict(all) if all.len() >= pods.desired() => Risk::Downtime,
        Replace::Evict(_) if pods.available() < pods.desired() => Risk::Unhealthy,
        _ if restart.demand.strategy == Ok(Strategy::Rollout) => Risk::InPlaceOfRollout,
        Replace::Surge(_) => Risk::Surge,
        Replace::Evict(_) | Replace::Notice(_) => Risk::Evict,
    }
}

/// Until when the others wait for a replacement that has yet to be created. `None` if they do not.
pub(super) fn gives_way_at(restart: &Restart<'_>) -> Option<Time> {
    let Restart { pods, demand, verdict, .. } = restart;
    if !verdict.is_untried() || demand.changes().is_empty() || pods.snapshot().facts.known_peers().is_none() {
        return None;
    }
    // A workload that is scaled to zero will start no pod.
    if pods.desired() == 0 {
        return None;
    }
    // A StatefulSet or DaemonSet waits for the old pod to stop, which can take its whole grace period.
    let stopped = pods.family.direct_pods().filter_map(|pod| pod.meta.deleted).max();
    let since = match demand.stage.role {
        Some(Role::Canary(since)) => since.max(stopped.unwrap_or_default()),
        _ if restart.broken().next().is_some() => demand.made(),
        _ => return None,
    };
    Some(since.plus(START_WITHIN)).filter(|at| *at > pods.now())
}

/// The other workloads that share a key which none has proven yet. `None` if every key that this one consumes is proven.
///
/// Which keys have changed is not stored, so a workload proves only those that it consumes itself.
fn unproven_peers<'a>(restart: &Restart<'a>, change: &Changed) -> Option<Vec<&'a Consumer>> {
    let peers = restart.pods.snapshot().facts.known_peers().into_iter().flatten().filter(|peer| shares(peer, change));
    let (proven, mut peers): (Vec<&Consumer>, Vec<&Consumer>) = peers.partition(|peer| peer.trial == Trial::Proven);
    if proven.iter().any(|peer| peer.keys.is_none()) {
        return None;
    }
    let proven: BTreeSet<&Text> = proven.iter().flat_map(|peer| peer.keys.iter().flatten()).collect();
    match &change.object.keys {
        Some(keys) => {
            let unproven: Vec<&Text> = keys.iter().filter(|key| !proven.contains(key)).collect();
            if unproven.is_empty() {
                return None;
            }
            peers.retain(|peer| unproven.iter().any(|key| consumes(peer, key)));
        }
        None => peers.retain(|peer| peer.keys.as_ref().is_none_or(|keys| keys.iter().any(|key| !proven.contains(key)))),
    }
    peers.sort_by_key(|peer| &peer.workload);
    peers.dedup_by_key(|peer| &peer.workload);
    Some(peers)
}

fn applies(restart: &Restart<'_>) -> bool {
    let demand = restart.demand;
    demand.limits.has_canary
        && demand.limits.is_enforced
        && !demand.changes().is_empty()
        && !restart.verdict.is_proven()
}

/// Whether other workloads would go by what becomes of this one.
pub(super) fn is_trial(restart: &Restart<'_>) -> bool {
    let has_peers = |change| unproven_peers(restart, change).is_some_and(|peers| !peers.is_empty());
    applies(restart) && restart.demand.changes().iter().any(has_peers)
}

/// Whether the workload may put a serving pod at risk. `own` is how it is getting on itself.
pub(super) fn gate(restart: &Restart<'_>, own: Trial) -> Gate {
    if !applies(restart) {
        return Gate::Open;
    }
    let (snapshot, stage) = (restart.pods.snapshot(), &restart.demand.stage);
    if snapshot.facts.known_peers().is_none() {
        // A command that sees one workload takes the sidecar's word.
        return match (stage.role, stage.describe_wait()) {
            _ if snapshot.facts.peers == Some(Peers::Pending) => {
                Gate::Await("the other consumers of its config are yet to be read".into())
            }
            (Some(Role::AwaitsCanary), Some(why)) => Gate::Await(why),
            (Some(Role::Held), Some(why)) => Gate::Held(why),
            _ => Gate::Open,
        };
    }
    let mut gate = Gate::Open;
    for change in restart.demand.changes() {
        let Some(peers) = unproven_peers(restart, change) else { continue };
        match gate_among(restart, own, change, &peers) {
            held @ Gate::Held(_) => return held,
            _ if matches!(gate, Gate::Await(_)) => {}
            next => gate = next,
        }
    }
    // The workloads that it failed in can be deleted, which makes the change no better.
    let is_proven =
        |peer: &Consumer| peer.trial == Trial::Proven && restart.demand.changes().iter().any(|it| shares(peer, it));
    if stage.role == Some(Role::Held) && !snapshot.facts.known_peers().into_iter().flatten().any(is_proven) {
        return Gate::Held(stage.describe_wait().unwrap_or_default());
    }
    gate
}

fn gate_among(restart: &Restart<'_>, own: Trial, change: &Changed, peers: &[&Consumer]) -> Gate {
    // It has had its try, and trying once more takes no other workload.
    if own == Trial::Failed {
        return Gate::Try;
    }
    let failed = names(peers, |trial| trial == Trial::Failed);
    if failed.len() >= MOST_FAILURES {
        return Gate::Held(format!("it is held, since the change of {} has failed in {}", change.object, list(failed)));
    }
    if own == Trial::Running {
        return Gate::Try;
    }
    let name = restart.pods.name();
    let comes_first = |peer: &&&Consumer| match (peer.trial, own) {
        _ if peer.gathers > Some(restart.pods.now().plus(GATHERED_WITHIN)) => false,
        (Trial::Running, _) => true,
        (Trial::Able(theirs), Trial::Able(ours)) => (theirs, &*peer.workload) < (ours, &*name),
        (Trial::Able(_), _) => true,
        _ => false,
    };
    let risk = |peer: &&&Consumer| if let Trial::Able(risk) = peer.trial { Some(risk) } else { None };
    match peers.iter().filter(comes_first).min_by_key(risk) {
        Some(canary) => Gate::Await(format!("{} tries the change of {} first", canary.workload, change.object)),
        None => Gate::Try,
    }
}

/// The one finding about a change that has failed twice. It stands on the first of the failed workloads by name.
pub(super) fn alarm(restart: &Restart<'_>, own: Trial) -> Option<String> {
    if own != Trial::Failed {
        return None;
    }
    let name = restart.pods.name();
    restart.demand.changes().iter().find_map(|change| {
        let peers = unproven_peers(restart, change)?;
        let mut failed = names(&peers, |trial| trial == Trial::Failed);
        if failed.len() + 1 < MOST_FAILURES || failed.iter().any(|other| *other < &*name) {
            return None;
        }
        failed.insert(0, &name);
        let held = match names(&peers, |trial| matches!(trial, Trial::Able(_) | Trial::Unable)) {
            held if held.is_empty() => "no other workload waits for it".into(),
            held => format!("it is held back from {}", list(held)),
        };
        Some(format!(
            "{} changed at {}, and the new pods of {} have failed; {held}",
            change.object,
            change.at,
            list(failed)
        ))
    })
}

fn names<'a>(peers: &[&'a Consumer], wanted: impl Fn(Trial) -> bool) -> Vec<&'a str> {
    peers.iter().filter(|peer| wanted(peer.trial)).map(|peer| &*peer.workload).collect()
}
