//! A model of the parts of Kubernetes that revkeeper can observe: an API server, the workload controllers, the garbage
//! collector, disruption budgets, and nodes with kubelets.
//!
//! It has no clock and no thread. Its owner moves its time on, and all that it leaves to chance comes from its seed.
//! `e2e/tests/scenarios/conformance` holds it to the real control plane.

mod agenda;
mod api;
mod controllers;
mod fields;
mod nodes;
mod store;

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use self::{agenda::Agenda, nodes::Node, store::Store};
pub use self::{
    api::{Reply, Target},
    store::{Change, Resource, Stored},
};

pub struct World {
    now: Timestamp,
    seed: u64,
    store: Store,
    agenda: Agenda,
    nodes: Vec<Node>,
    /// Each namespace has chances of its own, so that taking one out of a story changes little in the others.
    chances: BTreeMap<String, Rng>,
    /// Until then no controller does anything, and every status stays as it is.
    pub controllers_stalled_until: Timestamp,
    /// Until then no pod finds a node, but for those of a DaemonSet.
    pub nodes_full_until: Timestamp,
}

/// How one cluster differs from another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traits {
    /// If pods have an etcd of their own, the resourceVersion at which that starts.
    pub pod_versions_from: Option<u64>,
    /// By how many seconds each node's clock is ahead.
    pub node_clocks: [i64; 4],
}

impl World {
    pub fn new(seed: u64, now: Timestamp, traits: &Traits) -> Self {
        let mut world = Self {
            now,
            seed,
            store: Store::new(traits.pod_versions_from),
            agenda: Agenda::default(),
            nodes: Node::all(traits.node_clocks),
            chances: BTreeMap::new(),
            controllers_stalled_until: now,
            nodes_full_until: now,
        };
        world.node_names().into_iter().for_each(|name| world.register_node(name));
        world.take_changes();
        world
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    fn chance(&mut self, namespace: &str) -> &mut Rng {
        if !self.chances.contains_key(namespace) {
            self.chances.insert(namespace.into(), Rng::with_seed(self.seed ^ hash(namespace)));
        }
        self.chances.get_mut(namespace).expect("it was just made")
    }

    /// A moment from now. Short ones are the likelier.
    fn within(&mut self, namespace: &str, milliseconds: u64) -> Timestamp {
        let share = self.chance(namespace).f64().powi(3);
        self.now + SignedDuration::from_millis(1 + (milliseconds as f64 * share) as i64)
    }
}

/// The same in every process.
fn hash(text: &str) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}
