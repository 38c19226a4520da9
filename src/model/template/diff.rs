//! Which fields make two templates differ. It works on the digest's normal form, so the two cannot disagree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Empty, normal_form};
use crate::text::{
    clip,
    redact::{mask_credentials, names_a_credential},
    short_hash,
};

const VALUE_CHARS: usize = 120;
/// The fields in which people put passwords. `value` is a variable's or a header's.
const PRIVATE: [&str; 3] = ["value", "args", "command"];
/// These read better as one field that is added or removed than as all their parts.
const WHOLE: [&str; 7] =
    ["readinessProbe", "livenessProbe", "startupProbe", "postStart", "preStop", "affinity", "valueFrom"];

/// Whether the values of `env`, `args` and `command` are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Values {
    #[default]
    Hidden,
    Shown,
}

/// One field, with its value on each side as text. `None` where it is not set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// Such as `spec.containers[web].image`.
    pub path: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Difference {
    /// In place of a value that is private, and of one that has parts.
    pub const HIDDEN: &str = "(hidden)";
    pub const SET: &str = "(set)";
}

/// Replaces each private value with its digest, so that a template can still be compared.
pub fn conceal(template: &mut Value) {
    match template {
        Value::Array(items) => items.iter_mut().for_each(conceal),
        Value::Object(fields) => {
            // A toleration has a `value` too, and no name.
            let is_named = fields.contains_key("name");
            for (key, value) in fields {
                if !PRIVATE.contains(&key.as_str()) || (key == "value" && !is_named) {
                    conceal(value);
                } else {
                    *value = (*short_hash(&value.to_string(), 8)).into();
                }
            }
        }
        _ => {}
    }
}

fn is_private(path: &str) -> bool {
    let annotation = path.strip_prefix("metadata.annotations").and_then(|key| key.rsplit('/').next());
    annotation.is_some_and(|key| names_a_credential(key.trim_end_matches(']')))
        || (!path.contains(".tolerations[") && PRIVATE.iter().any(|field| path.rsplit('.').next() == Some(field)))
}

/// Empty exactly when the two have the same [`super::Template`].
pub fn differences(from: &Value, to: &Value, values: Values) -> Vec<Difference> {
    let mut found = Vec::new();
    // `{}` or `""` against absent is worth a mention only when nothing else differs.
    for empty in [Empty::Drop, Empty::Keep] {
        if found.is_empty() {
            let (old, new) = (normal_form(from, empty), normal_form(to, empty));
            compare(
                String::new(),
                Side { normal: &old, written: from, values },
                Side { normal: &new, written: to, values },
                &mut found,
            );
        }
    }
    found
}

/// A value as it is compared, and as it is shown: `1Gi`, rather than its amount. Null where it is not set.
#[derive(Clone, Copy)]
struct Side<'a> {
    normal: &'a Value,
    written: &'a Value,
    values: Values,
}

impl<'a> Side<'a> {
    const UNSET: Self = Self { normal: &Value::Null, written: &Value::Null, values: Values::Hidden };

    fn at(self, index: impl serde_json::value::Index) -> Self {
        Self { normal: &self.normal[&index], written: &self.written[&index], ..self }
    }

    fn keys(self) -> impl Iterator<Item = &'a str> {
        self.normal.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
    }

    fn items(self) -> &'a [Value] {
        self.normal.as_array().map_or(&[], Vec::as_slice)
    }

    /// The place of each item, if this is a list of items that all have a name of their own.
    fn by_name(self) -> Option<BTreeMap<&'a str, usize>> {
        let places: BTreeMap<_, _> = self.items().iter().map_while(|item| item["name"].as_str()).zip(0..).collect();
        (places.len() == self.items().len()).then_some(places)
    }

    fn order(self) -> Option<String> {
        let names: Vec<&str> = self.items().iter().filter_map(|item| item["name"].as_str()).collect();
        Some(clip(&names.join(", "), VALUE_CHARS).into())
    }

    fn shown(self, path: &str) -> Option<String> {
        let nested = |value: &Value| value.is_object() || value.is_array();
        Some(match self.written {
            _ if self.normal.is_null() => return None,
            item if self.values == Values::Shown && path.contains(".env[") && item["value"].is_string() => {
                self.text(item["value"].as_str()?)
            }
            _ if self.keys().next().is_some() || self.items().iter().any(nested) => Difference::SET.into(),
            _ if is_private(path) && self.values == Values::Hidden => Difference::HIDDEN.into(),
            Value::String(text) if !text.is_empty() => self.text(text),
            other => self.text(&other.to_string()),
        })
    }

    fn text(self, text: &str) -> String {
        match self.values {
            Values::Hidden => clip(&mask_credentials(text), VALUE_CHARS).into(),
            Values::Shown => clip(text, VALUE_CHARS).into(),
        }
    }
}

fn union<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn compare(path: String, from: Side<'_>, to: Side<'_>, found: &mut Vec<Difference>) {
    if from.normal == to.normal {
        return;
    }
    let before = found.len();
    let both = |is: fn(&Value) -> bool| [from.normal, to.normal].iter().all(|value| value.is_null() || is(value));
    let is_whole = (from.normal.is_null() || to.normal.is_null()) && WHOLE.iter().any(|field| path.ends_with(field));
    if both(Value::is_object) && !is_whole {
        for key in union(from.keys().chain(to.keys())) {
            let below = match key {
                _ if key.contains(['.', '/']) => format!("{path}[{key}]"),
                _ if path.is_empty() => key.into(),
                _ => format!("{path}.{key}"),
            };
            compare(below, from.at(key), to.at(key), found);
        }
    } else if both(Value::is_array) {
        compare_items(&path, from, to, found);
    }
    if found.len() == before {
        found.push(Difference { from: from.shown(&path), to: to.shown(&path), path });
    }
}

/// Finds nothing in a list of scalars, such as `args`, which reads better whole.
fn compare_items(path: &str, from: Side<'_>, to: Side<'_>, found: &mut Vec<Difference>) {
    let Some((old, new)) = from.by_name().zip(to.by_name()) else {
        if from.items().iter().chain(to.items()).any(Value::is_object) {
            for at in 0..from.items().len().max(to.items().len()) {
                compare(format!("{path}[{at}]"), from.at(at), to.at(at), found);
            }
        }
        return;
    };
    let mut moves = Vec::new();
    for name in union(old.keys().chain(new.keys()).copied()) {
        let (path, was, is) = (format!("{path}[{name}]"), old.get(name), new.get(name));
        let (from, to) = (was.map_or(Side::UNSET, |at| from.at(at)), is.map_or(Side::UNSET, |at| to.at(at)));
        if let Some(places) = was.zip(is) {
            moves.push(places);
            compare(path, from, to, found);
        } else {
            found.push(Difference { from: from.shown(&path), to: to.shown(&path), path });
        }
    }
    moves.sort_by_key(|(was, _)| *was);
    if !moves.is_sorted_by_key(|(_, is)| *is) {
        found.push(Difference { path: format!("{path} (order)"), from: from.order(), to: to.order() });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Template;

    fn between(from: Value, to: Value) -> Vec<String> {
        let pod = |containers| json!({"spec": {"containers": containers}});
        let side = |value: Option<String>| value.unwrap_or("-".into());
        let found = differences(&pod(from), &pod(to), Values::Hidden).into_iter();
        found.map(|it| format!("{}: {} > {}", it.path, side(it.from), side(it.to))).collect()
    }

    #[test]
    fn quantities_are_compared_by_value_and_shown_as_written() {
        let with = |memory: &str| json!([{"name": "web", "resources": {"limits": {"memory": memory}}}]);
        assert_eq!(between(with("1Gi"), with("1073741824")), [""; 0]);
        assert_eq!(between(with("1Gi"), with("2Gi")), ["spec.containers[web].resources.limits.memory: 1Gi > 2Gi"]);
    }

    #[test]
    fn named_items_are_matched_by_name() {
        let (web, proxy) = (json!({"name": "web"}), json!({"name": "proxy", "image": "envoy"}));
        assert_eq!(between(json!([web]), json!([proxy, web])), ["spec.containers[proxy]: - > (set)"]);
        assert_eq!(
            between(json!([web, proxy]), json!([proxy, web])),
            ["spec.containers (order): web, proxy > proxy, web"]
        );
    }

    #[test]
    fn environment_values_are_never_shown() {
        let with = |env: Value| json!([{"name": "web", "env": env}]);
        let variable = |value| json!({"name": "DSN", "value": value});
        assert_eq!(
            between(with(json!([variable("hunter1")])), with(json!([variable("hunter2")]))),
            ["spec.containers[web].env[DSN].value: (hidden) > (hidden)"]
        );
        for env in [json!([variable("hunter2")]), json!([variable("hunter2"), variable("hunter3")])] {
            let found = between(with(json!([])), with(env));
            assert!(!found.is_empty() && !found.concat().contains("hunter"), "{found:?}");
        }
    }

    #[test]
    fn arguments_are_shown_only_on_request_and_still_differ_once_concealed() {
        let pod = |word| json!({"spec": {"containers": [{"name": "web", "args": [word], "env": [{"name": "A", "value": word}]}]}});
        let (mut old, mut new) = (pod("hunter1"), pod("hunter2"));
        assert!(!format!("{:?}", differences(&old, &new, Values::Hidden)).contains("hunter"));
        assert_eq!(differences(&old, &new, Values::Shown)[0].to.as_deref(), Some(r#"["hunter2"]"#));
        [&mut old, &mut new].into_iter().for_each(conceal);
        assert!(!format!("{old}{new}").contains("hunter"));
        assert_eq!(differences(&old, &new, Values::Hidden).len(), 2);
    }

    #[test]
    fn an_empty_object_is_named_when_nothing_else_differs() {
        assert_eq!(
            between(json!([{"name": "web"}]), json!([{"name": "web", "securityContext": {}}])),
            ["spec.containers[web].securityContext: - > {}"]
        );
    }

    fn any(random: &mut fastrand::Rng, depth: usize) -> Value {
        const KEYS: [&str; 5] = ["name", "metadata", "labels", "limits", "pod-template-hash"];
        match random.usize(..if depth == 0 { 2 } else { 5 }) {
            0 => Value::Null,
            1 => ["", "1", "1000m", "a"][random.usize(..4)].into(),
            2 => (0..random.usize(..3)).map(|_| any(random, depth - 1)).collect(),
            _ => (0..random.usize(..3)).map(|_| (KEYS[random.usize(..5)], any(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn there_is_a_difference_exactly_when_the_digests_differ() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let (a, b) = (any(&mut random, 3), any(&mut random, 3));
            assert_eq!(differences(&a, &b, Values::Hidden).is_empty(), Template::of(&a) == Template::of(&b), "{a} {b}");
        }
    }
}
