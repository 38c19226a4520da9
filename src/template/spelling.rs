//! The JSON of a template's normal form, written without building that form. A large cluster has 40,000 templates.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Empty, FREE_FORM, amount, normal_form};

/// The same text as `normal_form(template, empty).to_string()`, which stored digests rest on.
pub(super) fn of(template: &Value, empty: Empty) -> String {
    let Some((metadata, spec)) = usual_parts(template) else { return normal_form(template, empty).to_string() };
    let head = normal_form(&Map::from_iter([("metadata".into(), metadata.clone())]).into(), empty);
    let mut speller = Speller { text: Vec::with_capacity(2048), empty };
    speller.text.push(b'{');
    if let Some(metadata) = head.get("metadata") {
        speller.text.extend(b"\"metadata\":");
        speller.json(metadata);
        speller.text.push(b',');
    }
    speller.text.extend(b"\"spec\":");
    if !speller.value(spec, "spec") {
        return normal_form(template, empty).to_string();
    }
    speller.text.push(b'}');
    String::from_utf8(speller.text).unwrap_or_default()
}

fn usual_parts(template: &Value) -> Option<(&Value, &Value)> {
    let parts = template.as_object().filter(|parts| parts.len() == 2)?;
    parts.get("metadata").zip(parts.get("spec"))
}

struct Speller {
    text: Vec<u8>,
    empty: Empty,
}

impl Speller {
    fn json(&mut self, value: &impl Serialize) {
        // Neither a vector nor a JSON value can fail.
        let _ = serde_json::to_writer(&mut self.text, value);
    }

    /// As [`super::normal`]. It writes nothing and returns false if the value says nothing.
    fn value(&mut self, value: &Value, field: &str) -> bool {
        match value {
            Value::Null => return false,
            Value::String(text) if text.is_empty() && self.empty == Empty::Drop => return false,
            Value::Array(items) if items.is_empty() => return false,
            Value::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    self.text.push(if at == 0 { b'[' } else { b',' });
                    if !self.value(item, "") {
                        self.text.extend(b"null");
                    }
                }
                self.text.push(b']');
            }
            Value::Object(map) if !FREE_FORM.contains(&field) => return self.map(map, field),
            Value::Object(map) if map.is_empty() => return false,
            _ => self.json(value),
        }
        true
    }

    fn map(&mut self, map: &Map<String, Value>, field: &str) -> bool {
        let start = self.text.len();
        for (key, value) in map {
            let entry = self.text.len();
            self.text.push(if entry == start { b'{' } else { b',' });
            self.json(key);
            self.text.push(b':');
            if !self.value(amount(field, key, value).as_ref().unwrap_or(value), key) {
                self.text.truncate(entry);
            }
        }
        match (self.text.len() > start, self.empty) {
            (true, _) => self.text.push(b'}'),
            (false, Empty::Keep) => self.text.extend(b"{}"),
            (false, Empty::Drop) => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;

    fn random(rng: &mut Rng, depth: u32) -> Value {
        let keys = ["labels", "pod-template-hash", "limits", "sizeLimit", "a\"", "spec"];
        match rng.u8(..if depth == 0 { 1 } else { 5 }) {
            0 => rng.choice([json!(null), json!(""), json!("1Ki"), json!("é\n"), json!(2), json!(false)]).unwrap(),
            1 => (0..rng.u8(..3)).map(|_| random(rng, depth - 1)).collect(),
            _ => (0..rng.u8(..4)).map(|_| (rng.choice(keys).unwrap(), random(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn it_is_the_text_of_the_normal_form() {
        for mut rng in (0..5_000).map(Rng::with_seed) {
            let template = json!({"metadata": random(&mut rng, 2), "spec": random(&mut rng, 4)});
            for empty in [Empty::Drop, Empty::Keep] {
                assert_eq!(of(&template, empty), normal_form(&template, empty).to_string(), "{template}");
            }
        }
    }
}
