//! Dumps from Kubernetes 1.34.3 with a simulated kubelet, against `expected.json`, which is model-labelled.

use std::collections::BTreeMap;

use revkeeper_cases::{hosts, read};
use revkeeper_inventory::{
    dump::{Collection, Duplicates},
    merge,
};
use revkeeper_policy::{
    protocol::{Action, Coverage, Plan},
    time::Time,
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Expected {
    now: Time,
    cases: BTreeMap<String, Outcome>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Outcome {
    writes: BTreeMap<String, usize>,
    reports: Vec<String>,
}

fn expected() -> Expected {
    serde_json::from_str(&read("tests/dumps/expected.json")).unwrap()
}

pub fn plan_at(now: Time, name: &str, coverage: Coverage, settings: &Value) -> Plan {
    let mut dump = Collection::default();
    dump.read(read(&format!("tests/dumps/{name}.json")).as_bytes(), Duplicates::Refuse).unwrap();
    let as_scanned = |key| dump.index.snapshot(key, now, coverage);
    merge(dump.index.families().iter().map(|key| hosts::plan(&as_scanned(key), settings)))
}

fn plan(name: &str, coverage: Coverage, settings: &Value) -> Plan {
    plan_at(expected().now, name, coverage, settings)
}

pub fn writes(plan: &Plan) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for directive in plan.directives.iter().filter(|directive| directive.action().writes()) {
        *counts.entry(format!("{} {}", directive.rule, directive.action().name())).or_default() += 1;
    }
    counts
}

#[test]
fn every_dump_gives_its_expected_plan() {
    let mut faults = Vec::new();
    for (name, outcome) in expected().cases {
        let plan = plan(&name, Coverage::Complete, &Value::Null);
        let reports = plan.directives.iter().filter(|directive| directive.action() == Action::Report);
        let found = Outcome { writes: writes(&plan), reports: reports.map(|report| report.rule.to_string()).collect() };
        if found != outcome {
            faults.push(format!("{name}: expected {outcome:?}, found {found:?}"));
        }
    }
    assert!(faults.is_empty(), "tests/dumps/expected.json differs:\n{}", faults.join("\n"));
}

#[test]
fn with_every_rule_enforced_at_once_only_what_is_spare_goes() {
    let eager = json!({"mode": "enforce", "after": "0s"});
    let rules = ["lingering-pod", "orphan-replicaset", "orphan-pod", "dangling-owner", "stuck-terminating"];
    let settings = json!({"rules": Value::from_iter(rules.map(|rule| (rule, eager.clone())))});
    for (name, outcome) in expected().cases {
        assert_eq!(writes(&plan(&name, Coverage::Partial, &settings)), outcome.writes, "{name}, without --complete");
        let more = match name.as_str() {
            "orphan-replaced" => Some(("orphan-replicaset delete".to_owned(), 1)),
            "relabelled-pod" => Some(("orphan-pod evict".to_owned(), 1)),
            _ => None,
        };
        let all = outcome.writes.into_iter().chain(more).collect();
        assert_eq!(writes(&plan(&name, Coverage::Complete, &settings)), all, "{name}");
    }
}
