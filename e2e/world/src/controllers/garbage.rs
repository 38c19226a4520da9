//! The garbage collector.

use std::sync::Arc;

use revkeeper_e2e_common::object::items;
use serde_json::Value;

use super::set_owners;
use crate::{Resource, Stored, World};

const FOREGROUND: &str = "foregroundDeletion";

fn finalizer(object: &Stored) -> Option<&str> {
    object["metadata"]["finalizers"][0].as_str()
}

fn owners(object: &Stored) -> impl Iterator<Item = &Value> {
    items(&object["metadata"]["ownerReferences"])
}

impl World {
    /// It makes one write, which wakes it again. So revkeeper sees each step of a cascade.
    pub(crate) fn collect_garbage(&mut self, namespace: &str) {
        let objects =
            [Resource::Deployment, Resource::ReplicaSet, Resource::Pod].map(|it| self.list(it, namespace)).concat();
        let has_worked = objects.iter().any(|object| self.follow_owners(object));
        let is_awaited = |owner: &Stored| objects.iter().flat_map(|it| owners(it)).any(|it| it["uid"] == owner.uid());
        let mut finished = objects.iter().filter(|object| finalizer(object).is_some() && !is_awaited(object));
        if let Some(owner) = finished.next().filter(|_| !has_worked) {
            self.update(owner, |owner| owner["metadata"]["finalizers"] = Value::Null);
        }
    }

    /// Returns whether it has had to write.
    fn follow_owners(&mut self, object: &Arc<Stored>) -> bool {
        let (mut solid, mut is_released, mut is_awaited) = (Vec::new(), false, false);
        for reference in owners(object) {
            match self.owner(object, reference).as_deref().map(finalizer) {
                None => {}
                Some(None) => solid.push(reference.clone()),
                Some(Some(FOREGROUND)) => is_awaited = true,
                Some(Some(_)) => is_released = true,
            }
        }
        if solid.len() == owners(object).count() {
            return false;
        }
        if is_released || !solid.is_empty() {
            self.update(object, |object| set_owners(object, solid));
            return true;
        }
        if object.is_terminating() {
            return false;
        }
        self.delete(object, Some(FOREGROUND).filter(|_| is_awaited && object.resource != Resource::Pod), false);
        true
    }
}
