//! The cause that `status` gives for each dump in `tests/causes`, against an `expected.json` that is model-labelled.
//!
//! `field` has situations from public reports and suites. `played` has those that `make causes` plays on the real node.

use std::collections::BTreeMap;

use revkeeper_cases::{hosts, in_repository, read};
use revkeeper_inventory::dump::{Collection, Duplicates};
use revkeeper_policy::{
    protocol::{Coverage, Observed},
    time::Time,
};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    now: Time,
    /// Words that the answer must have, and words that it must not, in any letter case.
    says: Vec<String>,
    #[serde(default)]
    never: Vec<String>,
    /// No workload has a problem, and no rule a finding.
    #[serde(default)]
    healthy: bool,
}

/// What `status` says of each workload, and whether any has a problem or a finding.
fn answer(stem: &str, now: Time) -> (String, bool) {
    let mut dump = Collection::default();
    let logs = Some(format!("{stem}.txt")).filter(|logs| in_repository(logs).exists());
    for path in [format!("{stem}.json")].into_iter().chain(logs) {
        dump.read(read(&path).as_bytes(), Duplicates::Refuse).unwrap();
    }
    let (mut lines, mut has_problem) = (Vec::new(), false);
    for key in dump.index.families().into_iter().chain(dump.index.batch().map(|(key, _)| key.clone())) {
        let mut snapshot = dump.index.snapshot(&key, now, Coverage::Complete);
        (snapshot.observed, snapshot.extras.status, snapshot.extras.log_lines) = (Observed::Once, true, 10);
        snapshot.extras.all_checks = true;
        let plan = hosts::plan(&snapshot, &Value::Null);
        has_problem |= !plan.directives.is_empty();
        let Some(status) = plan.status else { continue };
        lines.push(format!("{key} is {}", status.state.name()));
        if let Some(obstacle) = status.obstacle {
            has_problem |= obstacle.code.is_problem();
            lines.push(obstacle.summary.clone());
            let rows = obstacle.lines().into_iter();
            lines.extend(rows.map(|it| format!("{}: {} {}", it.label, it.text, it.command.unwrap_or_default())));
        }
        lines.extend(status.restart.and_then(|restart| restart.note));
    }
    (lines.join("\n"), has_problem)
}

fn check(directory: &str) {
    let all: BTreeMap<String, Expected> = serde_json::from_str(&read(&format!("{directory}/expected.json"))).unwrap();
    let files = std::fs::read_dir(in_repository(directory)).unwrap().map(|entry| entry.unwrap().path());
    let dumps = files.filter(|path| path.extension().unwrap() == "json").count() - 1;
    assert_eq!(all.len(), dumps, "{directory}/expected.json lacks a dump");
    let mut faults = Vec::new();
    for (name, Expected { now, says, never, healthy }) in all {
        let (answer, has_problem) = answer(&format!("{directory}/{name}"), now);
        faults.extend((healthy && has_problem).then(|| format!("{name} has a finding")));
        println!("{name}\n{answer}\n");
        let has = |words: &&String| answer.to_lowercase().contains(&words.to_lowercase());
        faults.extend(says.iter().filter(|words| !has(words)).map(|words| format!("{name} does not say {words}")));
        faults.extend(never.iter().filter(has).map(|words| format!("{name} says {words}")));
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn each_case_from_the_field_gives_its_cause() {
    check("tests/causes/field");
}

#[test]
fn each_situation_from_the_real_node_gives_its_cause() {
    check("tests/causes/played");
}
