//! Comparing pod templates the way the Deployment controller does, without keeping them.
//!
//! The digest is taken over JSON, so fields that are newer than this crate count too. It leaves out the
//! `pod-template-hash` label, reads quantities by value, and takes null, empty and absent as the same.
//!
//! Kubernetes makes one distinction that this cannot see without the schema: for a few optional fields, such as a
//! container's `securityContext` or a claim's `storageClassName`, `{}` or `""` differs from absent and starts a rollout.
//! A second digest keeps empty objects and strings, and picks the right ReplicaSet when two are otherwise equal.

mod diff;
mod quantity;
mod stamp;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{
    diff::{Difference, Values, conceal, differences},
    quantity::{nanos, shown},
    stamp::Stamp,
};
use crate::{
    model::HASH_LABEL,
    text::{Text, short_hash},
};

/// Maps whose keys users choose. An empty value in one is a value, and no key in one names a quantity.
const FREE_FORM: [&str; 6] = ["labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"];
const QUANTITY_MAPS: [&str; 3] = ["limits", "requests", "overhead"];
const QUANTITY_FIELDS: [&str; 2] = ["sizeLimit", "divisor"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template {
    digest: Text,
    shape: Text,
}

impl Template {
    pub fn of(template: &Value) -> Self {
        Self { digest: digest(template, Empty::Drop, 16), shape: digest(template, Empty::Keep, 4) }
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    /// Stands for the template wherever that is kept whole.
    pub fn key(&self) -> Text {
        format!("{}{}", self.digest, self.shape).into()
    }
}

/// Its init containers, and then the others.
pub fn containers(template: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers"].into_iter().filter_map(|field| template["spec"][field].as_array()).flatten()
}

#[derive(Clone, Copy, PartialEq)]
enum Empty {
    Keep,
    Drop,
}

fn normal_form(template: &Value, empty: Empty) -> Value {
    let mut template = normal(template, "", empty).unwrap_or_default();
    remove_hash_label(&mut template);
    template
}

fn digest(template: &Value, empty: Empty, bytes: usize) -> Text {
    short_hash(&normal_form(template, empty).to_string(), bytes)
}

fn remove_hash_label(template: &mut Value) {
    let Some(Value::Object(metadata)) = template.get_mut("metadata") else { return };
    if let Some(Value::Object(labels)) = metadata.get_mut("labels") {
        labels.remove(HASH_LABEL);
        if labels.is_empty() {
            metadata.remove("labels");
        }
    }
    if metadata.is_empty()
        && let Value::Object(template) = template
    {
        template.remove("metadata");
    }
}

/// The one form of the value of `field`, or `None` if it says nothing.
fn normal(value: &Value, field: &str, empty: Empty) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::String(text) if text.is_empty() && empty == Empty::Drop => None,
        Value::Array(items) if items.is_empty() => None,
        // A position in a list means something even when the item is empty: `args: [""]`.
        Value::Array(items) => Some(items.iter().map(|item| normal(item, "", empty).unwrap_or_default()).collect()),
        Value::Object(map) if FREE_FORM.contains(&field) => (!map.is_empty()).then(|| value.clone()),
        Value::Object(map) => {
            let entry = |(key, value): (&String, &Value)| {
                Some((key.clone(), amount(field, key, value).or_else(|| normal(value, key, empty))?))
            };
            let map: Map<_, _> = map.iter().filter_map(entry).collect();
            (empty == Empty::Keep || !map.is_empty()).then_some(Value::Object(map))
        }
        _ => Some(value.clone()),
    }
}

/// `None` unless this entry of the map `field` is a quantity.
fn amount(field: &str, key: &str, value: &Value) -> Option<Value> {
    if !QUANTITY_MAPS.contains(&field) && !QUANTITY_FIELDS.contains(&key) {
        return None;
    }
    let nanos = match value {
        Value::String(text) => quantity::nanos(text),
        Value::Number(number) => quantity::nanos(&number.to_string()),
        _ => None,
    };
    nanos.map(|nanos| format!("{nanos}n").into())
}
