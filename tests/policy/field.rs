//! Rollouts that went wrong as public reports describe, against `field/expected.json`, which is model-labelled.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_cases::read;
use revkeeper_inventory::view;
use revkeeper_policy::{
    protocol::{Coverage, Directive},
    time::Time,
};
use serde::Deserialize;
use serde_json::Value;

use crate::dumps::{plan_at, writes};

#[derive(Deserialize)]
struct Expected {
    now: Time,
    cases: BTreeMap<String, Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Outcome {
    settings: Value,
    /// Each is `RULE Kind/name`.
    finds: BTreeSet<String>,
    writes: BTreeMap<String, usize>,
    /// Text that the directives must have, and text that they must not, in any letter case.
    says: Vec<String>,
    never: Vec<String>,
}

#[test]
fn every_field_dump_gives_its_cause_and_no_harmful_advice() {
    let Expected { now, cases } = serde_json::from_str(&read("tests/dumps/field/expected.json")).unwrap();
    let mut faults = Vec::new();
    for (name, outcome) in cases {
        let plan = plan_at(now, &format!("field/{name}"), Coverage::Complete, &outcome.settings);
        let title = |it: &Directive| format!("{} {}/{}", it.rule, it.target.kind, it.target.name);
        let due: BTreeSet<String> = plan.directives.iter().filter(|it| it.waits_until().is_none()).map(title).collect();
        let text =
            view::directives(&plan.directives, serde_json::value::Serializer).unwrap().to_string().to_lowercase();
        let is_right = due.is_superset(&outcome.finds)
            && writes(&plan) == outcome.writes
            && outcome.says.iter().all(|words| text.contains(&words.to_lowercase()))
            && !outcome.never.iter().any(|words| text.contains(&words.to_lowercase()));
        if !is_right {
            faults.push(format!("{name}: {text}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
