//! Whether one object has all that another says. Whatever it has besides is no difference.

use revkeeper_policy::{model::template::nanos, text::clip};
use serde_json::Value;

/// An item of a list goes by the first of these that it has.
const KEYS: [&str; 4] = ["mountPath", "containerPort", "name", "port"];

/// The first field of `wanted` that `found` lacks, or has with another value, as a phrase that begins with its path.
pub fn lacking(wanted: &Value, found: &Value, path: &str) -> Option<String> {
    match (wanted, found) {
        // The API server leaves out what is empty.
        (_, Value::Null) => (!is_empty(wanted)).then(|| format!("{path} is missing")),
        (Value::Null, _) => None,
        (Value::Object(fields), _) => {
            fields.iter().find_map(|(key, value)| lacking(value, &found[key], &below(path, key)))
        }
        (Value::Array(items), Value::Array(others)) if items.iter().chain(others).all(Value::is_object) => {
            items.iter().enumerate().find_map(|(at, item)| lacking_item(at, item, others, path))
        }
        _ if is_same(wanted, found, path) => None,
        (Value::String(wanted), Value::String(found)) if path.ends_with(".image") => {
            Some(format!("{path} is {}, and not {}", clip(found, 200), clip(wanted, 200)))
        }
        // Any other value could be a password.
        _ => Some(format!("{path} has another value")),
    }
}

pub fn below(path: &str, key: &str) -> String {
    if path.is_empty() { key.into() } else { format!("{path}.{key}") }
}

fn lacking_item(at: usize, item: &Value, others: &[Value], path: &str) -> Option<String> {
    if others.iter().any(|other| lacking(item, other, path).is_none()) {
        return None;
    }
    match KEYS.iter().find(|key| !item[key].is_null()) {
        Some(key) => {
            // Of two variables with one name, the last counts.
            let namesake = others.iter().rfind(|other| text(&other[key]) == text(&item[key]));
            lacking(item, namesake.unwrap_or(&Value::Null), &format!("{path}[{}]", text(&item[key])))
        }
        None => Some(format!("{path}[{at}] is missing")),
    }
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Array(items) => items.is_empty(),
        Value::String(text) => text.is_empty(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.is_null() || *value == false || *value == 0,
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn is_same(wanted: &Value, found: &Value, path: &str) -> bool {
    let (wanted, found) = (text(wanted), text(found));
    let is_defaulted = (wanted.is_empty() && !path.ends_with(".value") && !path.starts_with("data."))
        || (wanted == "0" && path.ends_with("Port"));
    if wanted == found || is_defaulted {
        return true;
    }
    if path.ends_with(".image") {
        return is_same_image(&wanted, &found);
    }
    // To kubectl, 0644 is octal.
    if path.ends_with(".defaultMode") || path.ends_with(".mode") {
        return u32::from_str_radix(wanted.trim_end_matches(".0"), 8).ok() == found.parse().ok();
    }
    let is_quantity = [".resources.", ".sizeLimit", ".divisor", ".overhead."].iter().any(|it| path.contains(it));
    is_quantity && nanos(&wanted).is_some_and(|wanted| Some(wanted) == nanos(&found))
}

/// Webhooks move images to a mirror, and add their digests.
fn is_same_image(wanted: &str, found: &str) -> bool {
    if let Some((_, digest)) = wanted.split_once('@') {
        return found.ends_with(digest);
    }
    let found = found.split('@').next().unwrap_or_default();
    let path = wanted.split_once('/').filter(|(host, _)| host.contains(['.', ':'])).map_or(wanted, |(_, path)| path);
    let has_path = |path: &str| found == path || found.ends_with(&format!("/{path}"));
    has_path(path) || (!path.contains(':') && has_path(&format!("{path}:latest")))
}
