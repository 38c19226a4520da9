//! What the case files have to cover.

use revkeeper_cases::{builder::kind_of, files, in_repository};
use revkeeper_policy::{model::Kind, rules};
use serde_json::Value;

#[test]
fn every_kind_of_workload_has_cases() {
    let cases = files::all();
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
    for rule in rules::all() {
        let path = format!("tests/cases/{}.yaml", rule.name);
        assert!(in_repository(&path).exists(), "there is no {path}");
    }
}
