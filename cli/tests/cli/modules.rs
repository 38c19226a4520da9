//! Modules that misbehave are contained: exit code 1, a cause, and no plan.

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use revkeeper_policy::protocol::SCHEMA;
use serde_json::{Value, json};

use crate::program::{DEAD_PODS, File, MODULE, Ran, command, directives, read, scan};

/// Scans with a module that starts as a good one does. Given a snapshot, it runs `code` and then answers `answer`.
fn scan_with(schema: u32, code: &str, answer: &str) -> Ran {
    let greeting = json!({"accepted": true, "audit_annotations": {"schema": schema.to_string()}}).to_string();
    let texts = [(0, &*greeting), (1024, answer)];
    let data: String = texts.iter().map(|(at, text)| format!("(data (i32.const {at}) {text:?})")).collect();
    let [greet, answer] = texts.map(|(at, text)| {
        format!("(call $respond (i32.const {at}) (i32.const {})) (return (i32.const 1))", text.len())
    });
    let module = File::with(format!(
        r#"(module
            (import "wapc" "__guest_response" (func $respond (param i32 i32)))
            (memory (export "memory") 1)
            {data}
            (func $deeper (call $deeper))
            (func (export "__guest_call") (param $operation i32) (param $payload i32) (result i32)
                (if (i32.lt_u (local.get $payload) (i32.const 200)) (then {greet}))
                {code}
                {answer}))"#,
    ));
    scan(&["-f", DEAD_PODS, "-o", "json", "--policy", module.path()])
}

fn answer(schema: u32, directives: &[Value]) -> String {
    let plan = json!({"schema": schema, "directives": directives});
    json!({"accepted": true, "audit_annotations": {"plan": plan.to_string()}}).to_string()
}

fn running(code: &str) -> Ran {
    scan_with(SCHEMA, code, &answer(SCHEMA, &[]))
}

/// For the first object in the dump that fits.
fn directive(write: &str, fits: impl Fn(&Value) -> bool) -> Value {
    let dump: Value = serde_json::from_str(&read(DEAD_PODS)).unwrap();
    let object = dump["items"].as_array().unwrap().iter().find(|object| fits(object)).unwrap();
    let [namespace, name, uid] = ["namespace", "name", "uid"].map(|key| &object["metadata"][key]);
    let target = json!({"kind": object["kind"], "namespace": namespace, "name": name, "uid": uid});
    let effect = json!({"due": {"write": write}});
    json!({"id": "1", "rule": "custom", "severity": "info", "cause": "because", "target": target, "effect": effect})
}

fn dead_pod() -> Value {
    directive("deletePod", |object| object["status"]["phase"] == "Failed")
}

#[test]
fn the_plan_is_the_modules_own() {
    let printed = scan_with(SCHEMA, "", &answer(SCHEMA, &[dead_pod()])).json();
    let [directive] = directives(&printed) else { panic!("{printed}") };
    assert_eq!(
        ["rule", "action", "reason", "target"].map(|key| &directive[key]),
        [&json!("custom"), &json!("delete"), &json!("because"), &dead_pod()["target"]],
    );
}

#[test]
fn a_module_that_traps() {
    for code in ["unreachable", "(call $deeper)", "(return (i32.const 0))"] {
        running(code).assert_failed(1, &["the policy module failed"]);
    }
}

#[test]
fn a_trap_names_its_function() {
    running("(call $deeper)").assert_failed(1, &["call stack exhausted, in deeper"]);
}

#[test]
fn a_module_that_answers_from_outside_its_memory() {
    running("(call $respond (i32.const 65000) (i32.const 100000))").assert_failed(1, &["the policy module failed"]);
}

#[test]
fn a_module_that_loops() {
    running("(loop $again (br $again))").assert_failed(1, &["the policy module failed"]);
}

#[test]
fn a_module_that_takes_too_much_memory() {
    let grow = |mebibytes: u32| {
        running(&format!(
            "(if (i32.lt_s (memory.grow (i32.const {})) (i32.const 0)) (then unreachable))",
            mebibytes * 16
        ))
    };
    assert!(directives(&grow(32).json()).is_empty());
    grow(64).assert_failed(1, &["the policy module failed"]);
}

#[test]
fn a_module_that_answers_nonsense() {
    let cases = [
        ("hello", "unreadable"),
        ("", "unreadable"),
        (r#"{"accepted":true}"#, "gave no plan"),
        (r#"{"accepted":false,"message":"no\u001b[2J"}"#, r"no\u{1b}[2J"),
        (r#"{"accepted":true,"audit_annotations":{"plan":"[1]"}}"#, "unreadable"),
        (&answer(SCHEMA, &[directive("explode", |_| true)]), "unreadable"),
    ];
    for (answer, cause) in cases {
        scan_with(SCHEMA, "", answer).assert_failed(1, &[cause]);
    }
}

#[test]
fn a_module_with_another_schema() {
    scan_with(99, "unreachable", "").assert_failed(1, &["schema 99"]);
    scan_with(SCHEMA, "", &answer(99, &[])).assert_failed(1, &["schema 99"]);
}

#[test]
fn a_plan_that_oversteps_is_refused_whole() {
    let elsewhere = ["namespace", "name", "uid"].map(|key| {
        let mut directive = dead_pod();
        directive["target"][key] = "other".into();
        directive
    });
    let forbidden = [
        directive("deletePod", |object| object["status"]["phase"] == "Running"),
        directive("deleteReplicaSet", |object| object["kind"] == "Deployment"),
        directive("deleteReplicaSet", |object| object["kind"] == "ReplicaSet" && object["spec"]["replicas"] != 0),
        directive("evictPod", |object| object["kind"] == "ReplicaSet"),
    ];
    for bad in elsewhere.into_iter().chain(forbidden) {
        scan_with(SCHEMA, "", &answer(SCHEMA, &[dead_pod(), bad])).assert_failed(1, &["plan is refused"]);
    }
}

#[test]
fn the_module_runs_where_address_space_is_limited() {
    let scan = command(&["-f", DEAD_PODS, "-o", "json", "--policy", MODULE]);
    let mut limited = Command::new("sh");
    limited.current_dir(scan.get_current_dir().unwrap()).args(["-c", r#"ulimit -v 50000000 && exec "$@""#, "sh"]);
    let ran = Ran::from(limited.arg(scan.get_program()).args(scan.get_args()).output().unwrap());
    assert!(!directives(&ran.json()).is_empty());
}

#[test]
fn a_module_is_compiled_once_and_again_if_its_machine_code_is_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let scan = || {
        let mut scan = command(&["-f", DEAD_PODS, "-o", "json", "--policy", MODULE]);
        let plan = Ran::from(scan.env("REVKEEPER_CACHE", cache.path()).output().unwrap()).json();
        let entry = fs::read_dir(cache.path().join("compiled")).unwrap().next().unwrap().unwrap();
        (plan, entry.path(), entry.metadata().unwrap().ino())
    };
    let first = scan();
    assert_eq!(scan(), first, "the entry was written again");

    let (plan, entry, _) = first;
    let code = fs::read(&entry).unwrap();
    let mut damaged = code.clone();
    damaged[code.len() / 2] ^= 1;
    fs::write(&entry, damaged).unwrap();
    assert_eq!(scan().0, plan);
    assert!(fs::read(&entry).unwrap() == code);
}
