//! One lane, in the simulator's world and on the real control plane.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use http::Method;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use revkeeper_e2e::{Namespace, Object, eventually};
use revkeeper_e2e_common::{
    api::{Api, Request},
    lane::{Act, Lane, Operation, User},
    object::collection,
};
use revkeeper_world::{Target, Traits, World};
use serde_json::Value;

use super::summary;

/// Far longer than a controller takes, and shorter than the harness waits.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Simulated(pub RefCell<World>);

impl Api for Simulated {
    fn call(&self, request: &Request<'_>) -> (u16, Value) {
        let reply = self.0.borrow_mut().handle(request, &Target::of(request.path));
        (reply.code, serde_json::from_slice(&reply.body).unwrap())
    }

    fn now(&self) -> Timestamp {
        self.0.borrow().now()
    }
}

/// One of the two clusters.
pub struct Side<'a> {
    pub api: &'a dyn Api,
    pub namespace: &'a str,
}

impl Side<'_> {
    pub fn all(&self, kind: &str) -> Vec<Object> {
        Object::items(&self.api.get(&collection(kind, self.namespace)).unwrap(), kind)
    }

    /// The first by name that is not on its way out.
    pub fn find(&self, kind: &str, is_wanted: impl Fn(&Object) -> bool) -> Object {
        self.all(kind).into_iter().find(|it| !it.is_terminating() && is_wanted(it)).expect("such an object")
    }

    /// Returns the status code.
    pub fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> u16 {
        self.api.call(&Request { method, path, content_type, body }).0
    }
}

pub struct Pair {
    pub real: Namespace,
    pub simulated: Simulated,
    users: [User; 2],
    steps: usize,
}

impl Pair {
    pub fn new(real: Namespace, lane: Lane) -> Self {
        let lane = Lane { namespace: real.name.clone(), ..lane };
        let simulated = Simulated(World::new(1, Timestamp::now(), &Traits::default()).into());
        let users = [User::new(lane.clone(), &simulated), User::new(lane, real.api())];
        let pair = Self { real, simulated, users, steps: 0 };
        pair.settle("the start");
        pair
    }

    pub fn sides(&self) -> [Side<'_>; 2] {
        [&self.simulated as &dyn Api, self.real.api()].map(|api| Side { api, namespace: &self.real.name })
    }

    /// The user does each of these, and both clusters have to come to the same after each.
    pub fn play(&mut self, operations: &[Operation]) {
        for &operation in operations {
            self.steps += 1;
            self.perform(operation, self.steps);
        }
    }

    pub fn perform(&mut self, operation: Operation, dice: usize) {
        let (act, [in_world, on_plane]) = (Act { operation, workload: 0, dice }, &mut self.users);
        let taken = [in_world.perform(&self.simulated, act), on_plane.perform(self.real.api(), act)];
        assert_eq!(taken, [true; 2], "{operation:?}");
        self.settle(&format!("{operation:?}"));
    }

    /// Both have to answer this request with `code`, and then come to the same.
    pub fn ask(&self, what: &str, code: u16, request: impl Fn(&Side<'_>) -> u16) {
        assert_eq!(self.sides().each_ref().map(request), [code; 2], "{what}");
        self.settle(what);
    }

    fn settle(&self, after: &str) {
        let later = self.simulated.now() + SignedDuration::from_secs(60);
        self.simulated.0.borrow_mut().advance_to(later);
        let ([simulated, real], began) = (self.sides(), Instant::now());
        let expected = summary::of(&simulated);
        let is_over = |found: &String| *found == expected || began.elapsed() > PATIENCE;
        let found = eventually("the real cluster", || Some(summary::of(&real)).filter(is_over));
        assert!(found == expected, "after {after}, the world has\n{expected}\nand the real cluster\n{found}");
    }
}
