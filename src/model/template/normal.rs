//! The one form of a pod template. It is a view of the template, so that a digest needs no copy.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::quantity;
use crate::model::HASH_LABEL;

/// Maps whose keys users choose. An empty value in one is a value, and no key in one names a quantity.
const FREE_FORM: [&str; 6] = ["labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"];
const QUANTITY_MAPS: [&str; 3] = ["limits", "requests", "overhead"];
const QUANTITY_FIELDS: [&str; 2] = ["sizeLimit", "divisor"];

/// What becomes of empty objects and strings.
#[derive(Clone, Copy, PartialEq)]
pub enum Empty {
    Keep,
    Drop,
}

#[derive(Clone, Copy)]
pub struct Normal<'a> {
    value: &'a Value,
    /// Its key, and that of the map which it is in.
    field: &'a str,
    parent: &'a str,
    depth: usize,
    empty: Empty,
}

impl<'a> Normal<'a> {
    pub fn of(template: &'a Value, empty: Empty) -> Self {
        Self { value: template, field: "", parent: "", depth: 0, empty }
    }

    fn child(self, field: &'a str, value: &'a Value) -> Self {
        Self { value, field, parent: self.field, depth: self.depth + 1, ..self }
    }

    fn entries(self, map: &'a Map<String, Value>) -> impl Iterator<Item = (&'a String, Self)> {
        map.iter().map(move |(key, value)| (key, self.child(key, value))).filter(|(_, entry)| entry.says_something())
    }

    fn free_entries(self, map: &'a Map<String, Value>) -> impl Iterator<Item = (&'a String, &'a Value)> {
        let is_pod_labels = (self.depth, self.parent, self.field) == (2, "metadata", "labels");
        map.iter().filter(move |(key, _)| !is_pod_labels || *key != HASH_LABEL)
    }

    fn says_something(self) -> bool {
        match self.value {
            Value::Null => false,
            Value::String(text) => self.empty == Empty::Keep || !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(map) if FREE_FORM.contains(&self.field) => self.free_entries(map).next().is_some(),
            Value::Object(map) => {
                let is_pod_metadata = (self.depth, self.field) == (1, "metadata");
                (self.empty == Empty::Keep && !is_pod_metadata) || self.entries(map).next().is_some()
            }
            Value::Bool(_) | Value::Number(_) => true,
        }
    }

    /// `None` unless it is a quantity.
    fn amount(self) -> Option<String> {
        if !QUANTITY_MAPS.contains(&self.parent) && !QUANTITY_FIELDS.contains(&self.field) {
            return None;
        }
        let nanos = match self.value {
            Value::String(text) => quantity::nanos(text),
            Value::Number(number) => quantity::nanos(&number.to_string()),
            _ => None,
        };
        nanos.map(|nanos| format!("{nanos}n"))
    }
}

impl Serialize for Normal<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            // A position in a list means something even when the item is empty: `args: [""]`.
            _ if !self.says_something() => serializer.serialize_unit(),
            Value::Array(items) => {
                serializer.collect_seq(items.iter().map(|value| Self { parent: "", ..self.child("", value) }))
            }
            Value::Object(map) if FREE_FORM.contains(&self.field) => serializer.collect_map(self.free_entries(map)),
            Value::Object(map) => serializer.collect_map(self.entries(map)),
            _ if let Some(amount) = self.amount() => serializer.serialize_str(&amount),
            value => value.serialize(serializer),
        }
    }
}
