//! Judges revkeeper's writes, from the audit log, against what etcd held when they were made.
//!
//! It shares no code with the policy, and believes no status: it counts the pods.
//!
//! Kubernetes cannot make a write depend on another object, so nothing can be sure that its evidence still holds when
//! the write lands. A write is therefore sound if it was right at any moment of the few seconds before it.

mod state;

use std::collections::BTreeMap;

use k8s_openapi::jiff::SignedDuration;

use self::state::{Ground, State};
use super::history::{Event, Kind};
use crate::audit::Write;

/// revkeeper lets its evidence grow five seconds old, and the proxy may then hold the request back.
const BEFORE: SignedDuration = SignedDuration::from_secs(7);
/// The history reaches us late, so what made a write right can seem to come after it.
const AFTER: SignedDuration = SignedDuration::from_secs(5);

/// The grounds of the sound writes, and what was wrong with the others.
pub fn judge(events: &[Event], writes: &[Write]) -> (Vec<Ground>, Vec<String>) {
    let may_have_landed = |write: &&Write| !(400..500).contains(&write.code);
    let mut writes: Vec<&Write> = writes.iter().filter(may_have_landed).filter(|it| !is_harmless(it)).collect();
    writes.sort_by_key(|write| write.received);

    let (mut grounds, mut violations) = (Vec::new(), Vec::new());
    let mut replays = BTreeMap::new();
    for write in writes {
        let replay = replays.entry(&write.namespace).or_insert_with(|| Replay::of(events, &write.namespace));
        match replay.judge(write) {
            Some(Ok(ground)) => grounds.push(ground),
            Some(Err(why)) => {
                let Write { received, verb, resource, namespace, name, .. } = write;
                violations.push(format!("{received} {verb} {resource} {namespace}/{name}: {why}"));
            }
            None => {}
        }
    }
    (grounds, violations)
}

/// What should be gone by the end of the history, and is not.
pub fn garbage(events: &[Event]) -> Vec<String> {
    let mut lanes = BTreeMap::<&str, State>::new();
    events.iter().for_each(|event| lanes.entry(&event.namespace).or_default().apply(event));
    lanes
        .iter()
        .flat_map(|(namespace, state)| state.garbage().map(move |what| format!("{namespace}: {what}")))
        .collect()
}

/// Its Lease, Events, and the labels and annotations in which it keeps notes.
fn is_harmless(write: &Write) -> bool {
    matches!(&*write.resource, "leases" | "events") || (write.verb == "patch" && write.body["spec"].is_null())
}

/// One lane's history, played forward as far as the writes have needed.
struct Replay<'a> {
    state: State,
    events: Vec<&'a Event>,
    played: usize,
}

impl<'a> Replay<'a> {
    fn of(events: &'a [Event], namespace: &str) -> Self {
        Self {
            state: State::default(),
            events: events.iter().filter(|it| it.namespace == namespace).collect(),
            played: 0,
        }
    }

    /// `None` if the target was on its way out already. Writes must come in order.
    fn judge(&mut self, write: &Write) -> Option<Result<Ground, String>> {
        while let Some(event) = self.events.get(self.played).filter(|event| event.seen < write.received - BEFORE) {
            self.state.apply(event);
            self.played += 1;
        }
        let (mut state, mut at_arrival) = (self.state.clone(), None);
        let mut window = self.events[self.played..].iter().take_while(|event| event.seen <= write.received + AFTER);
        loop {
            let verdict = verdict(&state, write);
            if matches!(verdict, Some(Ok(_))) {
                return verdict;
            }
            let next = window.next();
            if next.is_none_or(|event| event.seen >= write.received) {
                at_arrival = at_arrival.or(verdict);
            }
            match next {
                Some(event) => state.apply(event),
                None => return at_arrival,
            }
        }
    }
}

fn verdict(state: &State, write: &Write) -> Option<Result<Ground, String>> {
    let target = |kind| state.standing(kind, &write.name);
    match (&*write.verb, &*write.resource) {
        ("create", "pods/eviction") => target(Kind::Pod).map(|pod| state.may_evict(pod)),
        ("delete", "pods") => target(Kind::Pod).map(State::may_delete_pod),
        ("delete", "replicasets") => {
            // A write whose outcome was not logged has no body either.
            let spares_pods = write.body["propagationPolicy"] == "Orphan" || write.body.is_null();
            target(Kind::ReplicaSet).map(|set| state.may_delete_set(set, spares_pods))
        }
        ("patch", "deployments") => target(Kind::Deployment).map(|deployment| state.may_stamp(deployment)),
        _ => Some(Err("revkeeper never does that".into())),
    }
}

#[cfg(test)]
mod tests;
