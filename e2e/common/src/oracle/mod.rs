//! Judges revkeeper's writes against what the cluster held when they were made, and says what a lane has to come to.
//!
//! It shares no code with the policy, and believes no status: it counts the pods.
//!
//! Kubernetes cannot make a write depend on another object, so nothing can be sure that its evidence still holds when
//! the write lands. A write is therefore sound if it was right at any moment of its [window](Write::window). That does
//! not excuse overlooking its own evictions: those pods count as gone at every such moment. The window ends after the
//! write has landed, so no check may be satisfied by the write's own effect.

mod canary;
mod claim;
mod cleanup;
mod config;
mod drain;
mod history;
mod quiet;
mod replace;
mod state;
mod surge;
mod trial;
mod version;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

pub use self::{
    claim::{Claim, Claimed},
    config::Staleness,
    history::{Event, Sight, Span, Write},
    quiet::Excuse,
    state::State,
    version::{
        DELETION_COST, DOWNTIME_ANNOTATION, KEEP_LABEL, Kind, MORE_NODES, OPT_IN_ANNOTATION, REPLACED_LABEL,
        RESTART_LABEL, SPARE_KEY, STRATEGY_ANNOTATION, Strategy, Version,
    },
};
use crate::lane::Lane;

/// More writes to one workload than can overtake another.
const MOST_OVERTAKING: usize = 32;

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
    /// The eviction of a pod on the node that `restart --node` names.
    NodeRequest(Kind),
    Stamp(Kind),
    Move,
    /// The move of a pod that is not Ready.
    MoveUnready,
    /// The move of a pod on a cordoned node.
    MoveOffNode,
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
    sight: &'a Sight,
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

/// `writes` are those in the lane's namespace.
pub fn judge(lane: &Lane, events: &[Event], writes: &[Write], sight: &Sight) -> Judgement {
    let may_have_landed = |write: &&Write| !(400..500).contains(&write.code);
    let mut writes: Vec<&Write> = writes.iter().filter(may_have_landed).filter(|it| !is_harmless(it)).collect();
    writes.sort_by_key(|write| write.received);
    let (mut sound, mut wrong) = (Vec::new(), Vec::new());
    for workload in 0..lane.workloads.len() {
        let events: Vec<Event> = events.iter().filter(|event| event.concerns(lane, workload)).cloned().collect();
        let mut replay = Replay { state: State::new(&lane.rules), events: &events, taken: BTreeSet::new(), sight };
        let writes = Vec::from_iter(writes.iter().copied().filter(|write| lane.workload_of(&write.name) == workload));
        let mut evicted = BTreeSet::new();
        for (index, &write) in writes.iter().enumerate() {
            // A write that was held up on its way rests on older evidence than those that have overtaken it.
            let oldest = writes[index..].iter().take(MOST_OVERTAKING).map(|write| *write.window.start()).min();
            replay.play_until(oldest.expect("this write"));
            let verdict = replay.judge(write);
            let is_repeat = write.succeeded() && evicted_uid(write).is_some_and(|uid| !evicted.insert(uid));
            match verdict {
                Some(Ok(ground)) if write.succeeded() && !is_repeat => sound.push((write, ground)),
                Some(Err(why)) => wrong.push((write, why)),
                _ => {}
            }
            replay.note(write);
        }
    }
    sound.sort_by_key(|(write, _)| write.received);
    if lane.rules.canary && lane.workloads.len() > 2 {
        let overreaching = canary::overreaching(lane, events, &sound, sight);
        wrong.extend(
            overreaching.into_iter().map(|write| (write, "the change has failed in two other workloads".into())),
        );
    }
    wrong.sort_by_key(|(write, _)| write.received);
    let describe = |(Write { received, verb, resource, name, .. }, why): (&Write, String)| {
        format!("{received:.3} {verb} {resource} {}/{name}: {why}", lane.namespace)
    };
    Judgement {
        grounds: sound.into_iter().map(|(_, ground)| ground).collect(),
        violations: wrong.into_iter().map(describe).collect(),
    }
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

/// One workload's history, played forward as far as the writes have needed. Writes must come in order.
struct Replay<'a> {
    state: State,
    /// Those that are still to be played.
    events: &'a [Event],
    taken: BTreeSet<String>,
    sight: &'a Sight,
}

impl Replay<'_> {
    fn play_until(&mut self, time: Timestamp) {
        let (past, coming) = self.events.split_at(self.events.partition_point(|event| event.seen < time));
        past.iter().for_each(|event| self.state.apply(event, self.sight));
        self.events = coming;
    }

    /// `None` if the target was on its way out already.
    fn judge(&self, write: &Write) -> Option<Verdict> {
        let mut time = *write.window.start();
        let (mut state, mut at_arrival) = (self.state.clone(), None);
        let mut window = self.events.iter().take_while(|event| event.seen <= *write.window.end()).peekable();
        while let Some(event) = window.next_if(|event| event.seen < time) {
            state.apply(event, self.sight);
        }
        loop {
            let next = window.next();
            let until = next.map_or(write.received, |event| event.seen.min(write.received)).as_second();
            let (arrival, taken) = (write.received.as_second(), &self.taken);
            let moment = Moment { time: time.as_second(), until, arrival, taken, sight: self.sight };
            let verdict = verdict(&state, write, &moment);
            if matches!(verdict, Some(Ok(_))) {
                return verdict;
            }
            if next.is_none_or(|event| event.seen >= write.received) {
                at_arrival = at_arrival.or(verdict);
            }
            let Some(event) = next else { return at_arrival };
            state.apply(event, self.sight);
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
        ("delete", "pods") => target(Kind::Pod).map(|pod| state.may_delete_pod(pod, moment)),
        ("delete", "replicasets") => {
            // A write whose outcome was not logged has no body either.
            let spares_pods = write.body["propagationPolicy"] == "Orphan" || write.body.is_null();
            target(Kind::ReplicaSet).map(|set| state.may_delete_set(set, spares_pods, moment))
        }
        ("patch", "deployments" | "statefulsets" | "daemonsets") => {
            let annotations = write.body["spec"]["template"]["metadata"]["annotations"].as_object();
            let Some(stamp) = annotations.and_then(|it| it.values().find_map(Value::as_str)) else {
                return Some(Err("it changes the spec, and is no stamp".into()));
            };
            target(Kind::of(&write.resource)?).map(|workload| state.may_stamp(workload, stamp, moment))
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
