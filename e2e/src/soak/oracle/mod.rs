//! Judges revkeeper's writes, from the audit log, against what etcd held when they were made.
//!
//! It shares no code with the policy, and believes no status: it counts the pods.
//!
//! Kubernetes cannot make a write depend on another object, so nothing can be sure that its evidence still holds when
//! the write lands. A write is therefore sound if it was right at any moment of the few seconds before it. That does
//! not excuse overlooking its own evictions: those pods count as gone at every such moment.

mod cleanup;
mod config;
mod quiet;
mod replace;
mod state;
mod surge;
mod trial;

use std::{collections::BTreeSet, ops::RangeInclusive};

use k8s_openapi::jiff::SignedDuration;

pub use self::{config::Staleness, state::State};
use super::{
    history::{Event, Lanes, part_of},
    version::{DELETION_COST, Kind, Version},
};
use crate::audit::Write;

/// revkeeper lets its evidence grow five seconds old, and the proxy may then hold the request back.
const BEFORE: SignedDuration = SignedDuration::from_secs(7);
/// The history reaches us late, so what made a write right can seem to come after it.
const AFTER: SignedDuration = SignedDuration::from_secs(5);

/// What makes a write right. The kind is the workload's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    DeadPod,
    Dangling,
    OrphanPod,
    DrainedPod,
    LingeringPod,
    BlockingPod,
    Restart(Kind),
    ConfigChange(Kind),
    Stamp(Kind),
    Move,
    /// The move of a pod that is not Ready.
    MoveUnready,
    /// A deletion cost has a surge's replacement go first.
    MarkReplacement,
    HandBack,
    /// A moved pod that was relabelled loses its owner.
    Release,
    /// The eviction of a pod that was moved.
    Surge,
    OrphanReplicaSet,
    SurplusHistory,
}

type Verdict = Result<Ground, String>;

#[derive(Default)]
pub struct Judgement {
    /// One for each sound write that succeeded. A pod that two sidecars evicted counts once.
    pub grounds: Vec<Ground>,
    /// What was wrong with the other writes.
    pub violations: Vec<String>,
}

impl Ground {
    pub fn is_replacement(self) -> bool {
        matches!(self, Self::Restart(_) | Self::ConfigChange(_))
    }
}

impl Judgement {
    /// How many pods were rightly evicted for a restart or a config change.
    pub fn replaced(&self) -> usize {
        self.grounds.iter().filter(|ground| ground.is_replacement()).count()
    }
}

/// A moment at which a write may have been decided on. Times are Unix seconds.
struct Moment<'a> {
    time: i64,
    /// Until when the lane stayed as it was then, or the write's arrival if that is earlier.
    until: i64,
    /// When the write reached the API server.
    arrival: i64,
    /// The UIDs of the Ready pods that revkeeper had evicted by then.
    taken: &'a BTreeSet<String>,
}

impl Moment<'_> {
    /// Whether `other` is still there once `target` has been evicted too.
    fn leaves(&self, other: &Version, target: &Version) -> bool {
        other.uid != target.uid && !self.taken.contains(&other.uid)
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// `blind` has the Unix seconds in which some sidecar may not have been watching.
pub fn judge(lanes: &Lanes, writes: &[Write], blind: &[RangeInclusive<i64>]) -> Judgement {
    let may_have_landed = |write: &&Write| !(400..500).contains(&write.code);
    let mut writes: Vec<&Write> = writes.iter().filter(may_have_landed).filter(|it| !is_harmless(it)).collect();
    writes.sort_by_key(|write| (place(write), write.received));

    let mut judgement = Judgement::default();
    for writes in writes.chunk_by(|one, next| place(one) == place(next)) {
        let (namespace, part) = place(writes[0]);
        let events = lanes.get(namespace).into_iter().flatten();
        let events: Vec<Event> = events.filter(|event| event.is_in(namespace, part)).cloned().collect();
        let mut replay = Replay { state: State::knowing(blind), events: &events, taken: BTreeSet::new() };
        let mut evicted = BTreeSet::new();
        for write in writes {
            let verdict = replay.judge(write);
            let is_repeat = write.succeeded() && evicted_uid(write).is_some_and(|uid| !evicted.insert(uid));
            match verdict {
                Some(Ok(ground)) if write.succeeded() && !is_repeat => judgement.grounds.push(ground),
                Some(Err(why)) => {
                    let Write { received, verb, resource, namespace, name, .. } = write;
                    judgement.violations.push(format!("{received} {verb} {resource} {namespace}/{name}: {why}"));
                }
                _ => {}
            }
            replay.note(write);
        }
    }
    judgement
}

/// The lane, and the part of it.
fn place(write: &Write) -> (&str, &str) {
    (&write.namespace, part_of(&write.namespace, &write.name))
}

/// Its Lease, Events, and the labels and annotations in which it keeps notes.
fn is_harmless(write: &Write) -> bool {
    let metadata = &write.body["metadata"];
    let steers_a_controller =
        metadata.get("ownerReferences").is_some() || metadata["annotations"][DELETION_COST].is_string();
    matches!(&*write.resource, "leases" | "events")
        || (write.verb == "patch" && write.body["spec"].is_null() && !steers_a_controller)
}

/// A StatefulSet's pod has the name of the one before it, so only this tells them apart.
fn evicted_uid(write: &Write) -> Option<&str> {
    write.body["deleteOptions"]["preconditions"]["uid"].as_str()
}

/// One lane's history, played forward as far as the writes have needed. Writes must come in order.
struct Replay<'a> {
    state: State,
    /// Those that are still to be played.
    events: &'a [Event],
    taken: BTreeSet<String>,
}

impl Replay<'_> {
    /// `None` if the target was on its way out already.
    fn judge(&mut self, write: &Write) -> Option<Verdict> {
        let mut time = write.received - BEFORE;
        let (past, coming) = self.events.split_at(self.events.partition_point(|event| event.seen < time));
        past.iter().for_each(|event| self.state.apply(event));
        self.events = coming;

        let (mut state, mut at_arrival) = (self.state.clone(), None);
        let mut window = coming.iter().take_while(|event| event.seen <= write.received + AFTER);
        loop {
            let next = window.next();
            let until = next.map_or(write.received, |event| event.seen.min(write.received)).as_second();
            let moment =
                Moment { time: time.as_second(), until, arrival: write.received.as_second(), taken: &self.taken };
            let verdict = verdict(&state, write, &moment);
            if matches!(verdict, Some(Ok(_))) {
                return verdict;
            }
            if next.is_none_or(|event| event.seen >= write.received) {
                at_arrival = at_arrival.or(verdict);
            }
            let Some(event) = next else { return at_arrival };
            state.apply(event);
            time = event.seen;
        }
    }

    /// Remembers an eviction that took a Ready pod. The write must have been judged just before.
    fn note(&mut self, write: &Write) {
        let Some(uid) = evicted_uid(write) else { return };
        let coming = self.events.iter().filter_map(|event| event.version.as_deref());
        let versions = self.state.standing(Kind::Pod, &write.name).into_iter().chain(coming);
        let last = versions.filter(|pod| pod.uid == uid).take_while(|pod| !pod.terminating).last();
        if write.succeeded() && last.is_some_and(|pod| pod.ready) {
            self.taken.insert(uid.into());
        }
    }
}

fn verdict(state: &State, write: &Write, moment: &Moment<'_>) -> Option<Verdict> {
    let target = |kind| state.standing(kind, &write.name);
    match (&*write.verb, &*write.resource) {
        ("create", "pods/eviction") => {
            let pod = target(Kind::Pod).filter(|pod| evicted_uid(write).is_none_or(|uid| uid == pod.uid))?;
            Some(state.may_evict(pod, moment))
        }
        ("patch", "pods") => target(Kind::Pod).map(|pod| may_patch_pod(state, pod, write, moment)),
        ("delete", "pods") => target(Kind::Pod).map(State::may_delete_pod),
        ("delete", "replicasets") => {
            // A write whose outcome was not logged has no body either.
            let spares_pods = write.body["propagationPolicy"] == "Orphan" || write.body.is_null();
            target(Kind::ReplicaSet).map(|set| state.may_delete_set(set, spares_pods))
        }
        ("patch", "deployments" | "statefulsets" | "daemonsets") => {
            target(Kind::of(&write.resource)?).map(|workload| state.may_stamp(workload, moment))
        }
        _ => Some(Err("revkeeper never does that".into())),
    }
}

fn may_patch_pod(state: &State, pod: &Version, write: &Write, moment: &Moment<'_>) -> Verdict {
    let metadata = &write.body["metadata"];
    if metadata["annotations"][DELETION_COST].is_string() {
        state.may_mark_to_go_first(pod)?;
    }
    let Some(owners) = metadata.get("ownerReferences") else { return Ok(Ground::MarkReplacement) };
    match (owners[0]["kind"].as_str(), owners[0]["uid"].as_str()) {
        (Some("Deployment"), _) => state.may_move(pod, moment),
        (Some("ReplicaSet"), Some(set)) => state.may_hand_back(pod, set),
        _ => state.may_release(pod),
    }
}

#[cfg(test)]
mod tests;
