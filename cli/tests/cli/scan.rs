//! What `scan` prints, and how it exits.

use std::{collections::BTreeMap, io::Write};

use revkeeper_policy::text::is_unprintable;
use serde_json::{Value, json};

use crate::program::{DEAD_PODS, File, MODULE, command, directives, expected, read, scan, scan_input};

#[test]
fn every_dump_gives_its_expected_plan_linked_in_and_through_the_module() {
    let expected = expected();
    let cases = expected["cases"].as_object().unwrap();
    let files: Vec<String> = cases.keys().map(|name| format!("--filename=tests/dumps/{name}.json")).collect();
    let mut args: Vec<&str> = files.iter().map(String::as_str).chain(["--complete", "-o", "json"]).collect();
    let together = scan(&args).json();
    args.extend(["--policy", MODULE]);
    assert_eq!(scan(&args).json(), together);

    let mut apart = Vec::new();
    for ((name, outcome), file) in cases.iter().zip(&files) {
        let plan = scan(&[file, "--complete", "-o", "json"]).json();
        let (reports, writes): (Vec<&Value>, _) = directives(&plan).iter().partition(|it| it["action"] == "report");
        let mut counts = BTreeMap::<String, usize>::new();
        for write in writes {
            *counts.entry(["rule", "action"].map(|key| write[key].as_str().unwrap()).join(" ")).or_default() += 1;
        }
        assert_eq!(json!(counts), outcome["writes"], "{name}");
        assert_eq!(Value::from_iter(reports.iter().map(|report| report["rule"].clone())), outcome["reports"], "{name}");
        apart.extend_from_slice(directives(&plan));
    }
    assert_eq!(apart.len(), directives(&together).len());
    assert!(apart.iter().all(|directive| directives(&together).contains(directive)));
}

/// The expected plans are model-labelled.
#[test]
fn odd_states_from_the_field_give_exactly_their_plans() {
    let settings = File::with("rules: {orphan-replicaset: {mode: enforce, after: 0s}}");
    for (name, expected) in [
        ("two-orphans-one-successor", &["orphan-replicaset report web-a", "orphan-replicaset report web-b"][..]),
        ("empty-string-in-template", &["restart evict web-new-1"]),
        ("statefulset-negative-history", &[]),
        ("someone-elses-label", &[]),
    ] {
        let file = format!("--filename=tests/dumps/field/{name}.json");
        let plan = scan(&[&file, "--complete", "--settings", settings.path(), "-o", "json"]).json();
        let line =
            |it: &Value| [&it["rule"], &it["action"], &it["target"]["name"]].map(|it| it.as_str().unwrap()).join(" ");
        assert_eq!(Vec::from_iter(directives(&plan).iter().map(line)), expected, "{name}");
        assert_eq!(plan["kept"], json!([]), "{name}");
    }
}

#[test]
fn a_complete_dump_shows_the_guards_too_that_an_owner_is_gone() {
    let settings = File::with("rules: {dangling-owner: {mode: enforce, after: 0s}}");
    let dump = "--filename=tests/dumps/shared-owners.yaml";
    let plan = scan(&[dump, "--complete", "--settings", settings.path(), "-o", "json"]).json();
    let dangling = directives(&plan).iter().find(|directive| directive["rule"] == "dangling-owner").unwrap();
    assert_eq!([&dangling["action"], &dangling["target"]["name"]], ["delete", "search-84d6b"]);
}

#[test]
fn the_three_formats_show_the_same_plan() {
    let plan = scan(&["-f", DEAD_PODS, "-o", "json"]).json();
    assert_eq!(serde_saphyr::from_str::<Value>(&scan(&["-f", DEAD_PODS, "-o", "yaml"]).text()).unwrap(), plan);

    let (table, dump) = (scan(&["-f", DEAD_PODS]).text(), read(DEAD_PODS));
    assert!(table.starts_with("NAMESPACE") && table.contains("4 to delete"), "{table}");
    for directive in directives(&plan) {
        let [kind, namespace, name, uid] =
            ["kind", "namespace", "name", "uid"].map(|key| directive["target"][key].as_str().unwrap());
        assert!(kind == "Pod" && dump.contains(&format!("\"uid\": \"{uid}\"")));
        let row = format!("{namespace} pod/{name} dead-pod delete {}", directive["reason"].as_str().unwrap());
        assert!(table.lines().any(|line| line.split_whitespace().eq(row.split_whitespace())), "{row} in {table}");
    }
}

#[test]
fn findings_fail_only_when_asked() {
    let code = |dump: &str| scan(&["-f", &format!("tests/dumps/{dump}.json"), "--fail-on-findings"]).code;
    assert_eq!(["healthy", "dead-pods", "stalled-rollout"].map(code), [Some(0), Some(3), Some(3)]);
    assert_eq!(scan(&["-f", DEAD_PODS, "--fail-on-findings"]).stdout, scan(&["-f", DEAD_PODS]).text());
}

#[test]
fn a_namespace_narrows_a_dump_and_does_not_override_the_settings() {
    let both = ["-f", DEAD_PODS, "-f", "tests/dumps/failed-deploys.json", "-o", "json"];
    let alone = scan(&["-f", DEAD_PODS, "-o", "json"]).json();
    assert_ne!(scan(&both).json(), alone);
    assert_eq!(scan(&[&both[..], &["-n", "dead-pods"]].concat()).json(), alone);

    let settings = File::with("excludeNamespaces: [dead-pods]");
    let excluded = scan(&["-f", DEAD_PODS, "-n", "dead-pods", "--settings", settings.path(), "--fail-on-findings"]);
    assert!(excluded.code == Some(0) && excluded.stderr.contains("excludeNamespaces"), "{excluded:?}");
}

#[test]
fn an_orphan_is_unknown_unless_the_dump_is_complete() {
    let plan = scan(&["-f", "tests/dumps/orphan-replaced.json", "-o", "json"]).json();
    assert!(directives(&plan).is_empty());
    assert!(plan["kept"][0]["reason"].as_str().unwrap().contains("--complete"), "{plan}");
}

#[test]
fn settings_reach_either_evaluator() {
    let settings = File::with("rules:\n  dead-pod: {mode: report, keepNewest: 0}\n");
    let args = ["-f", DEAD_PODS, "-o", "json", "--settings", settings.path(), "--policy", MODULE];
    let plan = scan(&args[..6]).json();
    assert_eq!(directives(&plan).iter().map(|it| &it["action"]).collect::<Vec<_>>(), [&json!("report"); 6]);
    assert_eq!(scan(&args).json(), plan);
}

#[test]
fn escapes_in_a_dump_stay_text_in_every_format() {
    let hostile = "\u{1b}]0;owned\u{7}\r\n\u{9b}2J\u{202e}\u{7f}end";
    let mut dump: Value = serde_json::from_str(&read(DEAD_PODS)).unwrap();
    for pod in dump["items"].as_array_mut().unwrap().iter_mut().filter(|item| item["kind"] == "Pod") {
        pod["status"]["message"] = hostile.into();
        pod["metadata"]["name"] = format!("{}{hostile}", pod["metadata"]["name"].as_str().unwrap()).into();
    }
    let [table, json, yaml] = ["table", "json", "yaml"].map(|format| {
        let text = scan_input(&["-f", "-", "-o", format], dump.to_string()).text();
        assert!(text.contains("owned") && !text.contains(|c| c != '\n' && is_unprintable(c)), "{format}: {text:?}");
        text
    });
    assert_eq!(table.lines().count(), scan(&["-f", DEAD_PODS]).text().lines().count());
    let plan: Value = serde_json::from_str(&json).unwrap();
    assert!(directives(&plan)[0]["target"]["name"].as_str().unwrap().ends_with(hostile));
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), plan);
}

#[test]
fn a_closed_pipe_is_quiet() {
    for format in ["table", "json", "yaml"] {
        let mut child = command(&["-f", "-", "-o", format]).spawn().unwrap();
        // Closed before the program has its input, so before it can write.
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(read(DEAD_PODS).as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr)), (Some(0), "".into()), "{format}");
    }
}
