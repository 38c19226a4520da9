//! The nodes, the scheduler, and the kubelets, which behave as those of the end-to-end tests do but take their time.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use revkeeper_e2e_common::{
    kubelet::{self, Action, NODES, Stage},
    object::{Object, stamp, time},
    oracle::MORE_NODES,
};
use serde_json::{Value, json};

use crate::{Resource, Stored, World, agenda::Task, hash};

/// After this long without a word from a node, its pods are marked as not ready.
const NODE_GRACE: SignedDuration = SignedDuration::from_secs(40);
/// The milliseconds that a pod may take to start or to stop. Each namespace has one of these.
const SLOWNESS: [u64; 4] = [200, 2_000, 5_000, 25_000];
const RETRY: Duration = Duration::from_secs(2);

pub struct Node {
    name: &'static str,
    clock_ahead: i64,
    /// From when until when its kubelet is cut off from the API server.
    outage: (Timestamp, Timestamp),
    /// The UIDs of the pods that were marked as not ready meanwhile.
    marked: Vec<String>,
}

impl Node {
    pub fn all(clocks: [i64; 4]) -> Vec<Self> {
        let node = |(name, clock_ahead)| Self { name, clock_ahead, outage: Default::default(), marked: Vec::new() };
        NODES.into_iter().chain(MORE_NODES).zip(clocks).map(node).collect()
    }
}

impl World {
    pub fn node_names(&self) -> Vec<&'static str> {
        self.nodes.iter().map(|node| node.name).collect()
    }

    pub(crate) fn register_node(&mut self, name: &str) {
        self.create(Resource::Node, "", json!({"metadata": {"name": name}}));
    }

    /// As a `get` gives it. No list or watch shows whether it is ready.
    pub(crate) fn node(&self, node: &Stored) -> Value {
        let is_lost = |Node { outage: (from, until), .. }: &Node| (*from + NODE_GRACE..*until).contains(&self.now);
        let is_ready = self.nodes.iter().any(|it| it.name == node.name() && !is_lost(it));
        let mut node = node.0.clone();
        node["status"] =
            json!({"conditions": [{"type": "Ready", "status": if is_ready { "True" } else { "Unknown" }}]});
        node
    }

    /// By a cordon, or by any taint.
    pub fn is_cordoned(&self, name: &str) -> bool {
        self.get(Resource::Node, "", name).is_some_and(|node| !node["spec"].is_null())
    }

    /// `spec` has either `unschedulable` or `taints`. Null lifts the cordon.
    pub fn cordon(&mut self, name: &str, spec: Value) {
        let node = self.get(Resource::Node, "", name).expect("a node");
        let fields: Value =
            spec.as_object().into_iter().flatten().map(|(field, _)| (format!("f:{field}"), json!({}))).collect();
        let managers = json!([{"time": stamp(self.now), "fieldsV1": {"f:spec": fields}}]);
        self.update(&node, |node| (node["spec"], node["metadata"]["managedFields"]) = (spec, managers));
    }

    /// The Node is deleted, its pods go at once, and another machine joins under its name.
    pub fn replace_node(&mut self, name: &str) {
        let node = self.get(Resource::Node, "", name).expect("a node");
        self.delete(&node, None, true);
        for pod in self.pods_on(name) {
            self.delete(&pod, None, true);
        }
        self.register_node(name);
    }

    pub fn pods_on(&self, node: &str) -> Vec<Arc<Stored>> {
        let mut pods = self.list(Resource::Pod, "");
        pods.retain(|pod| pod["spec"]["nodeName"] == node);
        pods
    }

    /// By how many seconds the clock of this pod's node is ahead.
    pub fn node_clock_ahead(&self, pod: &Object) -> i64 {
        self.node_of(pod).map_or(0, |node| node.clock_ahead)
    }

    fn node_of(&self, pod: &Object) -> Option<&Node> {
        self.nodes.iter().find(|node| pod["spec"]["nodeName"] == node.name)
    }

    fn node_time(&self, pod: &Stored) -> Timestamp {
        self.now + SignedDuration::from_secs(self.node_clock_ahead(pod))
    }

    /// Cuts a node off from the API server, unless it is already.
    pub fn cut_off_node(&mut self, node: usize, lasting: Duration) {
        if self.nodes[node].outage.1 < self.now {
            self.nodes[node].outage = (self.now, self.now + lasting);
            self.agenda.at(self.now + NODE_GRACE, Task::Node(node));
        }
    }

    /// Marks the pods of a node that is lost, or puts that right once it is back.
    pub(crate) fn check_node(&mut self, at: usize) {
        let (name, until) = (self.nodes[at].name, self.nodes[at].outage.1);
        let (is_lost, marked) = (self.now < until, std::mem::take(&mut self.nodes[at].marked));
        for pod in &self.pods_on(name) {
            let is_back =
                marked.iter().any(|uid| uid == pod.uid()) && pod.condition("ContainersReady")["status"] == "True";
            if is_lost && pod.is_serving() {
                self.nodes[at].marked.push(pod.uid().into());
                self.set_ready(pod, "False");
            } else if !is_lost && is_back {
                self.set_ready(pod, "True");
            }
        }
        if is_lost {
            self.agenda.at(until, Task::Node(at));
        }
    }

    fn set_ready(&mut self, pod: &Arc<Stored>, status: &str) {
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": stamp(self.node_time(pod))});
        self.update(pod, |pod| {
            let conditions = pod["status"]["conditions"].as_array_mut().into_iter().flatten();
            conditions.filter(|it| it["type"] == "Ready").for_each(|condition| condition.clone_from(&ready));
        });
    }

    /// Puts the pod's next step on the agenda, in place of the one that was due before it changed.
    pub(crate) fn plan_pod(&mut self, pod: &Stored) {
        let Some((wait, action)) = kubelet::next(pod, self.node_time(pod)) else {
            return self.agenda.cancel(&pod.task());
        };
        let slowness = SLOWNESS[((self.seed ^ hash(pod.namespace())) % SLOWNESS.len() as u64) as usize];
        let is_slow = match action {
            Action::Start => pod["status"]["startTime"].is_null(),
            Action::Show(Stage::Ended(_)) => true,
            _ => false,
        };
        let due = self.within(pod.namespace(), if is_slow { slowness } else { 100 }) + wait;
        self.agenda.at(due, pod.task());
    }

    pub(crate) fn run_pod(&mut self, pod: &Arc<Stored>) {
        if let Some(until) = self.node_of(pod).map(|node| node.outage.1).filter(|until| *until > self.now) {
            return self.agenda.at(until + RETRY, pod.task());
        }
        let now = self.node_time(pod);
        let stage = match kubelet::next(pod, now).map(|(_, action)| action) {
            None | Some(Action::AwaitCure) => return,
            Some(Action::Bind) => return self.schedule(pod),
            Some(Action::Remove) => return self.delete(pod, None, true),
            Some(Action::Show(stage)) => Some(stage),
            Some(Action::Start) => {
                let read =
                    |kind, name| self.get(Resource::of_kind(kind), pod.namespace(), name).map(|it| it["data"].clone());
                let config =
                    kubelet::mounted(pod).into_iter().map(|source| read(source.kind, source.name).unwrap_or_default());
                kubelet::start(pod, &Vec::from_iter(config), now)
            }
        };
        let Some(stage) = stage else { return self.agenda.at(self.now + RETRY, pod.task()) };
        let mut status = kubelet::status(pod, &stage, now);
        // A kubelet takes a pod up as soon as it is scheduled, however long the start then takes.
        if let Some(scheduled) = time(&pod.condition("PodScheduled")["lastTransitionTime"]) {
            status["startTime"] = stamp(scheduled + SignedDuration::from_secs(self.node_clock_ahead(pod)));
        }
        self.update(pod, |pod| pod["status"] = status);
    }

    fn schedule(&mut self, pod: &Arc<Stored>) {
        let mut nodes = Vec::from_iter(self.nodes.iter().filter(|it| it.outage.1 <= self.now).map(|node| node.name));
        nodes.retain(|node| !self.is_cordoned(node));
        if self.now < self.nodes_full_until {
            nodes.clear();
        }
        if let Some(node) = kubelet::pinned_node(pod).or_else(|| self.chance(pod.namespace()).choice(nodes)) {
            let scheduled = json!([{"type": "PodScheduled", "status": "True", "lastTransitionTime": stamp(self.now)}]);
            self.update(pod, |pod| (pod["spec"]["nodeName"], pod["status"]["conditions"]) = (node.into(), scheduled));
            return;
        }
        if pod["status"]["conditions"].is_null() {
            let unschedulable = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
            self.update(pod, |pod| pod["status"]["conditions"] = json!([unschedulable]));
        }
        self.agenda.at(self.nodes_full_until.max(self.now + RETRY), pod.task());
    }
}
