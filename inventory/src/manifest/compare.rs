//! Whether one object has all that another says. Whatever it has besides is no difference.

use revkeeper_policy::{model::template::nanos, text::clip};
use serde_json::Value;

/// An item of a list goes by the first of these that it has.
const KEYS: [&str; 4] = ["mountPath", "containerPort", "name", "port"];

/// The API server drops or overwrites these where another field overrules them.
const DROPPED: [&str; 2] = [".serviceAccount", ".sessionAffinityConfig"];
/// For these, zero stands for the default.
const NEVER_ZERO: [&str; 4] = ["Port", ".timeoutSeconds", ".periodSeconds", "Threshold"];

/// The first field of `wanted` that `found` lacks, or has with another value, as a phrase that begins with its path.
pub fn lacking(wanted: &Value, found: &Value, path: &str) -> Option<String> {
    match (wanted, found) {
        _ if DROPPED.iter().any(|field| path.starts_with("spec.") && path.ends_with(field)) => None,
        // The API server leaves out what is empty.
        (_, Value::Null) => (!is_empty(wanted)).then(|| format!("{path} is missing")),
        (Value::Null, _) => None,
        (Value::Object(fields), _) => {
            fields.iter().find_map(|(key, value)| lacking(value, &found[key], &below(path, key)))
        }
        (Value::Array(items), Value::Array(others)) if items.iter().chain(others).all(Value::is_object) => {
            let lacks = items.iter().enumerate().find_map(|(at, item)| lacking_item(at, item, others, path));
            lacks.or_else(|| (!keeps_order(items, others, path)).then(|| format!("{path} has another order")))
        }
        _ if is_same(wanted, found, path) => None,
        (Value::String(wanted), Value::String(found)) if is_image(path) => {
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

/// Order matters for init containers, and for variables that refer to each other.
fn keeps_order(items: &[Value], others: &[Value], path: &str) -> bool {
    let refers = |variable: &Value| variable["value"].as_str().is_some_and(|value| value.contains("$("));
    let matters = path.ends_with(".initContainers") || (path.ends_with(".env") && items.iter().any(refers));
    let mut rest = others.iter();
    !matters || items.iter().all(|item| rest.any(|other| other["name"] == item["name"]))
}

fn is_image(path: &str) -> bool {
    path.starts_with("spec.") && path.ends_with(".image")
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
    if wanted == found || !path.starts_with("spec.") {
        return wanted == found;
    }
    let stands_for_default = match &*wanted {
        "" => !path.ends_with(".value"),
        "0" => NEVER_ZERO.iter().any(|field| path.ends_with(field)),
        _ => false,
    };
    if stands_for_default {
        return true;
    }
    if is_image(path) {
        return is_same_image(&wanted, &found);
    }
    // To kubectl, 0644 is octal. Either side can be the manifest.
    if path.ends_with(".defaultMode") || path.ends_with(".mode") {
        let is_octal_of = |octal: &str, decimal: &str| {
            u32::from_str_radix(octal.trim_end_matches(".0"), 8).is_ok_and(|mode| mode.to_string() == decimal)
        };
        return is_octal_of(&wanted, &found) || is_octal_of(&found, &wanted);
    }
    // The API server rounds a quantity up to thousandths.
    let thousandths = |quantity: &str| Some(nanos(quantity)?.unsigned_abs().div_ceil(1_000_000));
    let is_quantity = [".resources.", ".sizeLimit", ".divisor", ".overhead."].iter().any(|it| path.contains(it));
    is_quantity && thousandths(&wanted).is_some_and(|wanted| Some(wanted) == thousandths(&found))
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
