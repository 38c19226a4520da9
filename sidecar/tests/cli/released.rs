//! What the first release, ea75198, promised still holds. `released/` has what that build printed and asked, with the
//! wording of reasons blanked, since that is no part of the promise.

use revkeeper::evaluator::Module;
use serde_json::Value;

use crate::program::{MODULE, program, read, run};

fn recorded(name: &str) -> Vec<Value> {
    let lines = read(&format!("sidecar/tests/cli/released/{name}.jsonl"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Maps may gain keys. All else has to be as it was, but for text that was blanked.
#[track_caller]
fn assert_extends(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, value) in then {
                assert_extends(now.get(key).unwrap_or(&Value::Null), value, &format!("{path}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "the length of {path}");
            now.iter().zip(then).for_each(|(now, then)| assert_extends(now, then, &format!("{path}[]")));
        }
        (Value::String(_), Value::String(then)) if then.is_empty() => {}
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn every_command_still_has_its_flags() {
    for line in read("sidecar/tests/cli/released/flags.txt").lines() {
        let (command, flags) = line.split_once(": ").unwrap();
        let arguments: Vec<&str> = command.split(' ').chain(["--help"]).collect();
        let help = run(&mut program(&arguments), "").text();
        let definitions = help.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
        let defined: Vec<&str> = definitions.flat_map(|line| line.split([' ', ',']).take(3)).collect();
        for flag in flags.split(' ') {
            assert!(defined.contains(&flag), "{command} has lost {flag}");
        }
    }
}

#[test]
fn the_json_of_each_command_has_only_gained_fields() {
    for mut record in recorded("output") {
        // `explain` has a line for each rule, so that list may grow. Those with something to say come first.
        if let Some(rules) = record["printed"].get_mut("rules").and_then(Value::as_array_mut) {
            rules.truncate(1);
        }
        let arguments: Vec<&str> = record["arguments"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let mut printed = run(&mut program(&arguments), "").json();
        if let Some(rules) = printed.get_mut("rules").and_then(Value::as_array_mut) {
            rules.truncate(1);
        }
        assert_extends(&printed, &record["printed"], &arguments.join(" "));
    }
}

#[test]
fn the_module_answers_that_sidecars_questions_as_it_did() {
    let bytes = std::fs::read(format!("{}/../{MODULE}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (module, mut directives) = (Module::compile(&bytes).unwrap(), 0);
    for record in recorded("questions") {
        let reply = module.call("validate", record["question"].to_string().as_bytes(), None).unwrap();
        let reply: Value = serde_json::from_slice(&reply).unwrap();
        let plan: Value = serde_json::from_str(reply["audit_annotations"]["plan"].as_str().unwrap()).unwrap();
        assert_eq!(plan["schema"], 1);
        assert_extends(&plan["directives"], &record["directives"], "directives");
        directives += record["directives"].as_array().unwrap().len();
    }
    assert!(directives > 0);
}
