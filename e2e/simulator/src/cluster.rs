//! The world on tokio's paused clock, and the record of all that happens in it.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash},
    sync::Arc,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use parking_lot::{Mutex, MutexGuard};
use revkeeper_e2e_common::{
    api::{Api, Request},
    object::Object,
    oracle::{Event, Kind, Version, Write},
};
use revkeeper_world::{Change, Reply, Target, World};
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};

use crate::{faults::Faults, story::Story, watches::Watches};

#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    /// The same moment on both clocks.
    start: (Timestamp, Instant),
    /// Something in the world is due sooner than it was.
    is_due_sooner: Notify,
}

pub struct State {
    pub world: World,
    pub watches: Watches,
    pub faults: Faults,
    /// By namespace.
    pub lanes: BTreeMap<String, History>,
    /// Of every request and every change.
    pub digest: DefaultHasher,
    pub is_traced: bool,
    next_due: Option<Timestamp>,
}

#[derive(Default)]
pub struct History {
    pub events: Vec<Event>,
    pub writes: Vec<Write>,
}

impl Cluster {
    pub fn new(story: &Story, is_traced: bool) -> Self {
        let start = Timestamp::from_millisecond(story.start).expect("a time");
        let state = State {
            world: World::new(story.seed, start, &story.traits),
            watches: Watches::default(),
            faults: Faults::new(story.traits.pod_versions_from.is_some()),
            lanes: story.parts.iter().map(|part| (part.lane.namespace.clone(), History::default())).collect(),
            digest: DefaultHasher::new(),
            is_traced,
            next_due: None,
        };
        Self(Shared { state: state.into(), start: (start, Instant::now()), is_due_sooner: Notify::new() }.into())
    }

    /// So many milliseconds after the start.
    pub fn instant(&self, milliseconds: u64) -> Instant {
        self.0.start.1 + Duration::from_millis(milliseconds)
    }

    pub fn elapsed(&self) -> u64 {
        self.0.start.1.elapsed().as_millis().try_into().expect("a run that ends")
    }

    /// For a look. A change to the world goes through [`Self::change`].
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// Brings the world to the present, changes it, and tells the watches and the oracle.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let (mut state, now) = (self.lock(), self.now());
        state.world.advance_to(now);
        state.publish();
        let outcome = change(&mut state);
        state.publish();
        let next_due = state.world.next_due();
        if next_due.is_some_and(|due| state.next_due.is_none_or(|known| due < known)) {
            state.next_due = next_due;
            self.0.is_due_sooner.notify_one();
        }
        outcome
    }

    /// Keeps the world's controllers and kubelets going.
    pub async fn run(self) {
        loop {
            let next_due = self.change(|state| {
                state.next_due = state.world.next_due();
                state.next_due
            });
            let wait = next_due.map_or(Duration::MAX, |due| due.duration_since(self.now()).unsigned_abs());
            _ = tokio::time::timeout(wait, self.0.is_due_sooner.notified()).await;
        }
    }
}

/// A user's requests take no time and meet no fault.
impl Api for Cluster {
    fn call(&self, request: &Request<'_>) -> (u16, Value) {
        let Reply { code, body } = self.change(|state| state.world.handle(request, &Target::of(request.path)));
        (code, serde_json::from_slice(&body).expect("JSON"))
    }

    fn now(&self) -> Timestamp {
        self.0.start.0 + self.0.start.1.elapsed()
    }

    fn node_time(&self, pod: &Object) -> Timestamp {
        self.now() + SignedDuration::from_secs(self.lock().world.node_clock_ahead(pod))
    }
}

impl State {
    fn publish(&mut self) {
        for change in self.world.take_changes() {
            let object = &change.object;
            (change.time, change.kind, object.namespace(), object.name(), object.version).hash(&mut self.digest);
            self.record(&change);
            self.watches.send(change, &self.faults);
        }
    }

    fn record(&mut self, Change { time, kind: change, object }: &Change) {
        let Some(history) = self.lanes.get_mut(object.namespace()) else { return };
        let Some(kind) = Kind::of(object.resource.plural()) else { return };
        if kind == Kind::Event && object["type"] != "Warning" {
            return;
        }
        let version = (*change != "DELETED").then(|| {
            let mut version = Version::read(kind, object, object.born);
            version.correct_for_node_clock(self.world.node_clock_ahead(object));
            version.into()
        });
        let event = Event { seen: *time, key: (kind, object.name().into()), version };
        if self.is_traced {
            println!("{} {event}", object.namespace());
        }
        history.events.push(event);
    }
}
