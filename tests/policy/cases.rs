//! Runs every file in `tests/cases/`. A file has `defaults`, and `cases` by name, each of which is merged over those.

use std::panic::catch_unwind;

use revkeeper_policy::{model::Kind, rules};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    builder::{kind_of, merge},
    case::Case,
    in_repository,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    defaults: Value,
    cases: Map<String, Value>,
}

/// These run in every case, so that each case also shows that they do nothing more than it says. Any other rule runs
/// only in the files that name it, and so can be added without touching the rest.
const IN_EVERY_CASE: &str = "retired-scale-up retired-pod wrong-owner current-delete replicaset-storm dead-pod \
    lingering-pod surplus-history orphan-replicaset orphan-pod dangling-owner stuck-terminating \
    pod-storm restart config-change";

fn silence_other_rules(case: &mut Value, file: &str) {
    // A case about the settings themselves must get them as they are.
    if case.get("settings").is_some() || case.get("verdict").is_some() {
        return;
    }
    for rule in rules::ALL {
        if !IN_EVERY_CASE.split(' ').any(|name| name == rule.name) && !file.contains(rule.name) {
            case["rules"][rule.name]["mode"] = "off".into();
        }
    }
}

/// Each with its file and name.
pub fn all() -> Vec<(String, Value)> {
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(in_repository("tests/cases")).unwrap() {
        let path = format!("tests/cases/{}", entry.unwrap().file_name().display());
        let options = serde_saphyr::options! { strict_booleans: true };
        let text = crate::read(&path);
        let file: File =
            serde_saphyr::from_str_with_options(&text, options).unwrap_or_else(|error| panic!("{path}: {error}"));
        assert!(!file.cases.is_empty(), "{path} has no cases");
        for (name, given) in &file.cases {
            let mut case = file.defaults.clone();
            merge(&mut case, given);
            silence_other_rules(&mut case, &text);
            cases.push((format!("{path}: {name}"), case));
        }
    }
    cases
}

#[test]
fn every_case_holds_natively_and_in_wasmtime() {
    let (mut ran, mut failed) = (0, Vec::new());
    for (name, case) in all() {
        ran += 1;
        if let Err(panic) = catch_unwind(|| Case::deserialize(case).unwrap().run()) {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            failed.push(format!("{name}\n{}", cause.unwrap_or_default()));
        }
    }
    println!("{ran} cases");
    assert!(failed.is_empty(), "{} of {ran} cases failed:\n\n{}", failed.len(), failed.join("\n\n"));
}

#[test]
fn every_kind_of_workload_has_cases() {
    let cases = all();
    for kind in Kind::WORKLOADS {
        let is_about_it = |case: &Value| {
            let mut objects = case["objects"].as_object().into_iter().flatten();
            case["standing"].is_object() && objects.any(|(id, _)| kind_of(id) == kind)
        };
        assert!(cases.iter().any(|(_, case)| is_about_it(case)), "no case gives a standing under a {kind}");
    }
}

#[test]
fn every_rule_has_a_case_file() {
    for rule in rules::ALL {
        assert!(in_repository(&format!("tests/cases/{}.yaml", rule.name)).exists(), "{}", rule.name);
    }
}
