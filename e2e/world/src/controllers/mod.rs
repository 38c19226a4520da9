//! The controller manager, and what its controllers share. They read the store itself, so none has a stale cache.

mod daemon_set;
mod deployment;
mod garbage;
mod replica_set;
mod revisions;
mod rollout;
mod stateful_set;

use std::sync::Arc;

use jiff::SignedDuration;
use revkeeper_e2e_common::object::{items, time};
use serde_json::{Value, json};

use crate::{Resource, Stored, World};

/// Zero if it is absent.
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn replicas(object: &Stored) -> u64 {
    number(&object["spec"]["replicas"])
}

pub fn selects(owner: &Stored, object: &Stored) -> bool {
    let mut terms = owner["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
    terms.all(|(key, value)| object["metadata"]["labels"][key] == *value)
}

fn is_active(pod: &Stored) -> bool {
    !pod.is_terminating() && !pod.is_dead()
}

fn is_ready(pod: &Stored) -> bool {
    pod.condition("Ready")["status"] == "True"
}

fn controls(owner: &Stored, object: &Stored) -> bool {
    object.controller()["uid"] == owner.uid()
}

pub fn set_owners(object: &mut Value, owners: Vec<Value>) {
    let metadata = object["metadata"].as_object_mut().expect("metadata");
    if owners.is_empty() {
        metadata.remove("ownerReferences");
    } else {
        metadata.insert("ownerReferences".into(), owners.into());
    }
}

fn reference_to(owner: &Stored) -> Value {
    let mut reference = owner.as_owner();
    reference["blockOwnerDeletion"] = true.into();
    reference
}

/// A pod for this owner, with a name to be generated.
fn new_pod(owner: &Stored, template: &Value) -> Value {
    let mut pod = template.clone();
    pod["apiVersion"] = "v1".into();
    pod["metadata"]["generateName"] = format!("{}-", owner.name()).into();
    pod["metadata"]["ownerReferences"] = json!([reference_to(owner)]);
    pod
}

impl World {
    /// The object that one of its references names.
    pub(crate) fn owner(&self, object: &Stored, reference: &Value) -> Option<Arc<Stored>> {
        let found =
            self.get(Resource::of_kind(reference["kind"].as_str()?), object.namespace(), reference["name"].as_str()?);
        found.filter(|owner| reference["uid"] == owner.uid())
    }

    /// Adopts the candidates that it selects, releases those that it no longer does, and returns its own.
    fn claim(&mut self, owner: &Stored, mut candidates: Vec<Arc<Stored>>) -> Vec<Arc<Stored>> {
        for object in candidates.iter_mut().filter(|_| !owner.is_terminating()) {
            let adopts = object.controller().is_null() && selects(owner, object) && !object.is_terminating();
            if adopts || (controls(owner, object) && !selects(owner, object)) {
                let others = items(&object["metadata"]["ownerReferences"]).filter(|it| it["uid"] != owner.uid());
                let owners = others.cloned().chain(adopts.then(|| reference_to(owner))).collect();
                *object = self.update(object, |object| set_owners(object, owners));
            }
        }
        candidates.retain(|object| controls(owner, object) && selects(owner, object));
        candidates
    }

    /// Whether it has been Ready for the owner's `minReadySeconds`. If that is still to come, the owner is woken then.
    fn is_available(&mut self, owner: &Stored, pod: &Stored) -> bool {
        let seconds = number(&owner["spec"]["minReadySeconds"]);
        if seconds == 0 || !is_ready(pod) {
            return is_ready(pod);
        }
        let since = time(&pod.condition("Ready")["lastTransitionTime"]).expect("a time");
        let available = since + SignedDuration::from_secs(seconds as i64);
        if available > self.now {
            self.agenda.by(available, owner.task());
        }
        available <= self.now
    }

    fn set_status(&mut self, object: &Arc<Stored>, mut status: Value) -> Arc<Stored> {
        status["observedGeneration"] = object["metadata"]["generation"].clone();
        if object["status"] == status {
            return object.clone();
        }
        self.update(object, |object| object["status"] = status)
    }
}
