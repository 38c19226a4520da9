//! What is due when. Each change wakes whoever would see it in a watch, a moment later.

use std::collections::BTreeMap;

use jiff::Timestamp;
use revkeeper_e2e_common::object::items;

use crate::{Resource, Stored, World};

/// The milliseconds that a controller takes to react, at most.
const REACTION: u64 = 60;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// The controller of this object looks at it. For a pod, that is its kubelet.
    Sync(Resource, String, String),
    /// The garbage collector looks at this namespace.
    Collect(String),
    Node(usize),
}

#[derive(Default)]
pub struct Agenda {
    tasks: BTreeMap<(Timestamp, u64), Task>,
    places: BTreeMap<Task, (Timestamp, u64)>,
    count: u64,
}

impl Agenda {
    /// At this time, unless it is due sooner.
    pub fn by(&mut self, time: Timestamp, task: Task) {
        if self.places.get(&task).is_none_or(|(due, _)| *due > time) {
            self.at(time, task);
        }
    }

    /// At this time, and no other.
    pub fn at(&mut self, time: Timestamp, task: Task) {
        self.cancel(&task);
        self.count += 1;
        self.places.insert(task.clone(), (time, self.count));
        self.tasks.insert((time, self.count), task);
    }

    pub fn cancel(&mut self, task: &Task) {
        self.places.remove(task).and_then(|place| self.tasks.remove(&place));
    }
}

impl Stored {
    pub(crate) fn task(&self) -> Task {
        Task::Sync(self.resource, self.namespace().into(), self.name().into())
    }
}

impl World {
    pub fn next_due(&self) -> Option<Timestamp> {
        self.agenda.tasks.keys().next().map(|(time, _)| *time)
    }

    /// Does all that is due by then.
    pub fn advance_to(&mut self, time: Timestamp) {
        while let Some(entry) = self.agenda.tasks.first_entry().filter(|entry| entry.key().0 <= time) {
            let ((due, _), task) = entry.remove_entry();
            self.agenda.places.remove(&task);
            self.now = self.now.max(due);
            self.perform(task);
        }
        self.now = self.now.max(time);
    }

    fn perform(&mut self, task: Task) {
        let is_a_controllers = !matches!(task, Task::Node(_) | Task::Sync(Resource::Pod, ..));
        if is_a_controllers && self.now < self.controllers_stalled_until {
            return self.agenda.at(self.controllers_stalled_until, task);
        }
        match task {
            Task::Node(node) => self.check_node(node),
            Task::Collect(namespace) => self.collect_garbage(&namespace),
            Task::Sync(resource, namespace, name) => {
                let Some(object) = self.get(resource, &namespace, &name) else { return };
                match resource {
                    Resource::Pod => self.run_pod(&object),
                    Resource::ReplicaSet => self.sync_replica_set(&object),
                    Resource::Deployment => self.sync_deployment(object),
                    Resource::StatefulSet => self.sync_stateful_set(&object),
                    _ => self.sync_daemon_set(&object),
                }
            }
        }
    }

    pub(crate) fn wake_for(&mut self, old: Option<&Stored>, new: Option<&Stored>) {
        let Some(object) = new.or(old) else { return };
        let (resource, namespace) = (object.resource, object.namespace());
        if resource > Resource::DaemonSet {
            return;
        }
        let mut tasks = Vec::new();
        match (resource, new) {
            (Resource::Pod, Some(pod)) => self.plan_pod(pod),
            _ => tasks.push(object.task()),
        }
        for owner in old.into_iter().chain(new).flat_map(|it| items(&it["metadata"]["ownerReferences"])) {
            let resource = Resource::of_kind(owner["kind"].as_str().unwrap_or_default());
            tasks.push(Task::Sync(resource, namespace.into(), owner["name"].as_str().unwrap_or_default().into()));
        }
        let adopters = match resource {
            Resource::Pod if object.controller().is_null() => Some(Resource::ReplicaSet),
            Resource::ReplicaSet if object.controller().is_null() => Some(Resource::Deployment),
            // Under Recreate a Deployment waits for its old pods to be gone.
            Resource::Pod if new.is_none() || object.is_dead() => Some(Resource::Deployment),
            _ => None,
        };
        tasks.extend(adopters.into_iter().flat_map(|adopters| self.list(adopters, namespace)).map(|it| it.task()));
        let owners = |it: Option<&Stored>| it.map(|it| it["metadata"]["ownerReferences"].clone());
        if object.is_terminating() || new.is_none() || (old.is_some() && owners(old) != owners(new)) {
            tasks.push(Task::Collect(namespace.into()));
        }
        for task in tasks {
            let time = self.within(namespace, REACTION);
            self.agenda.by(time, task);
        }
    }
}
