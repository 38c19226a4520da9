//! Managed fields, as far as revkeeper reads them: who owns which label and which key of the data, and since when.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use revkeeper_e2e_common::object::{items, stamp, text};
use serde_json::{Value, json};

/// The maps whose entries have owners. The spec is owned as a whole, like a map without entries.
const MAPS: [&[&str]; 5] =
    [&["data"], &["stringData"], &["metadata", "labels"], &["metadata", "annotations"], &["spec"]];
const SPEC: usize = 4;
/// Stands for the map itself.
const ITSELF: &str = ".";

/// Which map, and which key in it.
type Fields = BTreeSet<(usize, String)>;

struct Manager {
    name: String,
    operation: String,
    time: Value,
    fields: Fields,
}

fn map(object: &Value, map: usize) -> &Value {
    MAPS[map].iter().fold(object, |value, step| &value[step])
}

fn entries(object: &Value) -> Fields {
    let keys = |at| map(object, at).as_object().into_iter().flatten().map(move |(key, _)| (at, key.clone()));
    (0..SPEC).flat_map(keys).collect()
}

/// The fields that `new` has added or changed.
fn changed(old: &Value, new: &Value) -> Fields {
    let mut fields = entries(new);
    fields.retain(|(at, key)| map(old, *at)[key] != map(new, *at)[key]);
    let is_made = |at: &usize| {
        !map(new, *at).is_null() && (map(old, *at).is_null() || (*at == SPEC && old["spec"] != new["spec"]))
    };
    fields.extend((0..MAPS.len()).filter(is_made).map(|at| (at, ITSELF.into())));
    fields
}

fn read(object: &Value) -> Vec<Manager> {
    let manager = |entry: &Value| {
        let mut fields = Fields::new();
        for (at, path) in MAPS.iter().enumerate() {
            let owned = path.iter().fold(&entry["fieldsV1"], |value, step| &value[format!("f:{step}")]);
            let keys = owned.as_object().into_iter().flatten().map(|(key, _)| key.trim_start_matches("f:"));
            fields.extend(keys.map(|key| (at, key.into())));
        }
        let (name, operation) = (text(&entry["manager"]).into(), text(&entry["operation"]).into());
        Manager { name, operation, time: entry["time"].clone(), fields }
    };
    items(&object["metadata"]["managedFields"]).map(manager).collect()
}

/// A field that is gone has no owner, and a manager that owns nothing has no entry.
fn write(object: &mut Value, managers: Vec<Manager>) {
    let mut written = Vec::new();
    for Manager { name, operation, time, fields } in managers {
        let mut tree = Value::Null;
        for (at, key) in fields {
            let field = if key == ITSELF { map(object, at) } else { &map(object, at)[&key] };
            if field.is_null() && MAPS[at] != ["stringData"] {
                continue;
            }
            let owned = MAPS[at].iter().fold(&mut tree, |value, step| &mut value[format!("f:{step}")]);
            owned[if key == ITSELF { key } else { format!("f:{key}") }] = json!({});
        }
        if !tree.is_null() {
            written.push(json!({"manager": name, "operation": operation, "time": time, "fieldsV1": tree}));
        }
    }
    object["metadata"]["managedFields"] = written.into();
}

/// Takes `fields` from every manager, and returns this one.
fn take_over<'a>(managers: &'a mut Vec<Manager>, name: &str, operation: &str, fields: &Fields) -> &'a mut Manager {
    managers.iter_mut().for_each(|manager| manager.fields.retain(|field| !fields.contains(field)));
    let at = managers.iter().position(|it| it.name == name && it.operation == operation).unwrap_or_else(|| {
        managers.push(Manager {
            name: name.into(),
            operation: operation.into(),
            time: Value::Null,
            fields: Fields::new(),
        });
        managers.len() - 1
    });
    &mut managers[at]
}

/// For any write but a server-side apply. One that only removes fields leaves the manager's time as it was.
pub fn note_update(old: &Value, new: &mut Value, manager: &str, now: Timestamp) {
    let (mut managers, changed) = (read(old), changed(old, new));
    if !changed.is_empty() {
        let manager = take_over(&mut managers, manager, "Update", &changed);
        manager.fields.extend(changed);
        manager.time = stamp(now);
    }
    write(new, managers);
}

/// A server-side apply with `force`. `new` is `old` with `applied` merged in.
pub fn note_apply(old: &Value, new: &mut Value, applied: &Value, manager: &str, now: Timestamp) {
    let (mut managers, mut changed) = (read(old), changed(old, new));
    changed.retain(|(_, key)| key != ITSELF);
    let manager = take_over(&mut managers, manager, "Apply", &changed);
    manager.fields = entries(applied);
    if !changed.is_empty() {
        manager.time = stamp(now);
    }
    write(new, managers);
    // This comes after the fields are counted, so the owners of `data` stay as they were.
    if let Some(Value::Object(plain)) = new.as_object_mut().and_then(|object| object.remove("stringData")) {
        plain.iter().for_each(|(key, value)| new["data"][key] = BASE64_STANDARD.encode(text(value)).into());
    }
}
