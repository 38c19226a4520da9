//! The fields that JSON documents have, without their values. A snapshot of that pins what programs can rely on.

use std::{collections::BTreeSet, fmt};

use serde_json::Value;

/// The fields whose few values are names that programs compare with.
const NAMING: [&str; 9] =
    ["action", "event", "outcome", "pending", "presence", "severity", "standing", "state", "that"];

/// Shown as one line for each field and type, such as `.directives[].rule: string`.
#[derive(Default)]
pub struct Shape(BTreeSet<String>);

impl Shape {
    pub fn add(&mut self, document: &Value) {
        self.add_at("", document);
    }

    fn add_at(&mut self, path: &str, value: &Value) {
        let form = match value {
            Value::Object(map) => return map.iter().for_each(|(key, it)| self.add_at(&format!("{path}.{key}"), it)),
            Value::Array(items) => return items.iter().for_each(|item| self.add_at(&format!("{path}[]"), item)),
            Value::String(_) if NAMING.iter().any(|name| path.rsplit('.').next() == Some(name)) => value.to_string(),
            Value::String(_) => "string".into(),
            Value::Number(_) => "number".into(),
            Value::Bool(_) => "boolean".into(),
            Value::Null => "null".into(),
        };
        self.0.insert(format!("{path}: {form}"));
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
