//! The two kinds of patch.

use revkeeper_e2e_common::object::items;
use serde_json::{Map, Value};

/// A JSON merge patch. The API server stores no empty map, so those go too.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = Map::new().into();
    }
    let map = target.as_object_mut().expect("a map");
    for (key, change) in changes {
        let entry = map.entry(key).or_insert(Value::Null);
        merge(entry, change);
        if entry.is_null() || entry.as_object().is_some_and(Map::is_empty) {
            map.remove(key);
        }
    }
}

/// The same, but that owner references are merged by their UIDs.
pub fn merge_strategically(target: &mut Value, patch: &Value) {
    let mut owners: Vec<Value> = items(&target["metadata"]["ownerReferences"]).cloned().collect();
    merge(target, patch);
    for change in items(&patch["metadata"]["ownerReferences"]) {
        let at = owners.iter().position(|owner| owner["uid"] == change["uid"]);
        match (at, change["$patch"] == "delete") {
            (Some(at), true) => drop(owners.remove(at)),
            (Some(at), false) => merge(&mut owners[at], change),
            (None, false) => owners.insert(0, change.clone()),
            (None, true) => {}
        }
    }
    crate::controllers::set_owners(target, owners);
}
