//! The objects, and the three ways in which they change.

use std::{
    collections::BTreeMap,
    ops::Deref,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use revkeeper_e2e_common::object::{Object, stamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::World;

const GRACE: i64 = 30;
/// High enough for the etcd of the pods to start lower.
const FIRST_VERSION: u64 = 1_000_000;
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// Those with a controller or a kubelet come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Resource {
    Pod,
    ReplicaSet,
    Deployment,
    StatefulSet,
    DaemonSet,
    ControllerRevision,
    ConfigMap,
    Secret,
    PodDisruptionBudget,
    Service,
    Event,
    Lease,
    Node,
    Namespace,
    SelfSubjectReview,
}

const RESOURCES: [(Resource, &str); 15] = [
    (Resource::Pod, "pods"),
    (Resource::ReplicaSet, "replicasets"),
    (Resource::Deployment, "deployments"),
    (Resource::StatefulSet, "statefulsets"),
    (Resource::DaemonSet, "daemonsets"),
    (Resource::ControllerRevision, "controllerrevisions"),
    (Resource::ConfigMap, "configmaps"),
    (Resource::Secret, "secrets"),
    (Resource::PodDisruptionBudget, "poddisruptionbudgets"),
    (Resource::Service, "services"),
    (Resource::Event, "events"),
    (Resource::Lease, "leases"),
    (Resource::Node, "nodes"),
    (Resource::Namespace, "namespaces"),
    (Resource::SelfSubjectReview, "selfsubjectreviews"),
];

impl Resource {
    pub fn plural(self) -> &'static str {
        RESOURCES[self as usize].1
    }

    pub(crate) fn of_plural(plural: &str) -> Self {
        let found = RESOURCES.iter().find(|(_, name)| *name == plural);
        found.unwrap_or_else(|| panic!("the world has no {plural}")).0
    }

    pub(crate) fn of_kind(kind: &str) -> Self {
        let found = RESOURCES.iter().find(|(_, plural)| plural[..plural.len() - 1].eq_ignore_ascii_case(kind));
        found.unwrap_or_else(|| panic!("the world has no {kind}")).0
    }
}

/// One version of an object.
pub struct Stored {
    pub resource: Resource,
    pub version: u64,
    /// The place of its creation among all changes.
    pub born: u64,
    object: Object,
    json: OnceLock<Bytes>,
}

impl Stored {
    pub fn json(&self) -> &Bytes {
        self.json.get_or_init(|| serde_json::to_vec(&self.object.0).expect("JSON").into())
    }
}

impl Deref for Stored {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

#[derive(Clone)]
pub struct Change {
    pub time: Timestamp,
    /// As a watch calls it: `ADDED`, `MODIFIED` or `DELETED`.
    pub kind: &'static str,
    pub object: Arc<Stored>,
}

pub struct Store {
    /// For each resource, by namespace and name.
    objects: [BTreeMap<String, BTreeMap<String, Arc<Stored>>>; RESOURCES.len()],
    version: u64,
    pod_version: Option<u64>,
    order: u64,
    changes: Vec<Change>,
}

impl Store {
    pub fn new(pod_version: Option<u64>) -> Self {
        Self { objects: Default::default(), version: FIRST_VERSION, pod_version, order: 0, changes: Vec::new() }
    }

    fn counter(&mut self, resource: Resource) -> &mut u64 {
        match &mut self.pod_version {
            Some(version) if resource == Resource::Pod => version,
            _ => &mut self.version,
        }
    }
}

impl World {
    /// Those since the last call.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.store.changes)
    }

    /// The resourceVersion of a list that is made now.
    pub fn version(&mut self, resource: Resource) -> u64 {
        *self.store.counter(resource)
    }

    pub(crate) fn get(&self, resource: Resource, namespace: &str, name: &str) -> Option<Arc<Stored>> {
        self.store.objects[resource as usize].get(namespace)?.get(name).cloned()
    }

    /// By name. The empty namespace stands for all.
    pub(crate) fn list(&self, resource: Resource, namespace: &str) -> Vec<Arc<Stored>> {
        let all = &self.store.objects[resource as usize];
        if namespace.is_empty() {
            return all.values().flat_map(BTreeMap::values).cloned().collect();
        }
        all.get(namespace).into_iter().flat_map(BTreeMap::values).cloned().collect()
    }

    pub(crate) fn create(&mut self, resource: Resource, namespace: &str, mut object: Value) -> Arc<Stored> {
        object["kind"] = format!("{resource:?}").into();
        let metadata = &mut object["metadata"];
        if let Some(prefix) = metadata["generateName"].as_str() {
            let rng = self.chance(namespace);
            metadata["name"] = format!("{prefix}{}", String::from_iter((0..6).map(|_| rng.lowercase()))).into();
        }
        metadata["namespace"] = namespace.into();
        metadata["uid"] = format!("{:016x}", self.chance(namespace).u64(..)).into();
        metadata["creationTimestamp"] = stamp(self.now);
        if (Resource::ReplicaSet..=Resource::DaemonSet).contains(&resource) {
            metadata["generation"] = 1.into();
        }
        match resource {
            Resource::DaemonSet => metadata["annotations"][TEMPLATE_GENERATION] = "1".into(),
            Resource::Pod => object["status"] = json!({"phase": "Pending"}),
            _ => {}
        }
        self.commit(resource, None, object, "ADDED")
    }

    /// `old` must be the present version. A change that changes nothing makes no new one.
    pub(crate) fn update(&mut self, old: &Arc<Stored>, change: impl FnOnce(&mut Value)) -> Arc<Stored> {
        let mut object = old.0.clone();
        change(&mut object);
        self.replace(old, object)
    }

    pub(crate) fn replace(&mut self, old: &Arc<Stored>, mut object: Value) -> Arc<Stored> {
        if object == old.0 {
            return old.clone();
        }
        let count = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok()).unwrap_or_default();
        if old.resource == Resource::DaemonSet {
            let last = count(&old["metadata"]["annotations"][TEMPLATE_GENERATION]);
            let generation = last + u64::from(object["spec"]["template"] != old["spec"]["template"]);
            object["metadata"]["annotations"][TEMPLATE_GENERATION] = generation.to_string().into();
        }
        if old["metadata"]["generation"].is_u64() && object["spec"] != old["spec"] {
            object["metadata"]["generation"] = (count(&old["metadata"]["generation"]) + 1).into();
        }
        if old.resource == Resource::Pod && object["status"] != old["status"] {
            object["metadata"]["managedFields"] = json!([{"subresource": "status", "time": stamp(self.now)}]);
        }
        let metadata = &object["metadata"];
        let is_released = metadata["finalizers"][0].is_null() && metadata["deletionGracePeriodSeconds"] == 0;
        self.commit(old.resource, Some(old), object, if is_released { "DELETED" } else { "MODIFIED" })
    }

    /// `finalizer` is the garbage collector's, if that has work to do first.
    pub(crate) fn delete(&mut self, old: &Arc<Stored>, finalizer: Option<&str>, is_forced: bool) {
        let is_graceful = old.resource == Resource::Pod && old["spec"]["nodeName"].is_string() && !old.is_dead();
        let grace = if is_graceful && !is_forced { GRACE } else { 0 };
        if old.is_terminating() && (grace > 0 || old.resource != Resource::Pod) {
            return;
        }
        let deadline = stamp(self.now + SignedDuration::from_secs(grace));
        self.update(old, |object| {
            let metadata = &mut object["metadata"];
            (metadata["deletionTimestamp"], metadata["deletionGracePeriodSeconds"]) = (deadline, grace.into());
            if let Some(finalizer) = finalizer {
                metadata["finalizers"] = json!([finalizer]);
            }
        });
    }

    fn commit(
        &mut self,
        resource: Resource,
        old: Option<&Arc<Stored>>,
        mut object: Value,
        kind: &'static str,
    ) -> Arc<Stored> {
        let store = &mut self.store;
        *store.counter(resource) += 1;
        store.order += 1;
        let (version, order) = (*store.counter(resource), store.order);
        object["metadata"]["resourceVersion"] = version.to_string().into();
        let born = old.map_or(order, |old| old.born);
        let new = Arc::new(Stored { resource, version, born, object: Object(object), json: OnceLock::new() });
        let objects = store.objects[resource as usize].entry(new.namespace().into()).or_default();
        let is_gone = kind == "DELETED";
        let replaced =
            if is_gone { objects.remove(new.name()) } else { objects.insert(new.name().into(), new.clone()) };
        assert_eq!(replaced.map(|it| it.version), old.map(|it| it.version), "a write to {} was lost", **new);
        store.changes.push(Change { time: self.now, kind, object: new.clone() });
        self.wake_for(old.map(|old| &**old), (!is_gone).then_some(&*new));
        new
    }
}
