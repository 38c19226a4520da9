//! The names that programs rely on. A line that goes from one of these snapshots breaks a promise, and needs its upgrade
//! step in CHANGELOG.md. `make generate` rewrites them.

use expect_test::expect_file;
use revkeeper_cases::{in_repository, shape::Shape};
use revkeeper_policy::rules;
use serde_json::Value;

use crate::program::{DEAD_PODS, File, Ran, program, read, run};

fn pin(name: &str, text: &str) {
    expect_file![format!("{}/tests/cli/promises/{name}.txt", env!("CARGO_MANIFEST_DIR"))].assert_eq(text);
}

fn revkeeper(line: &str) -> Ran {
    run(&mut program(&Vec::from_iter(line.split_whitespace())), "")
}

/// Each flag with its default and its values, for this command and those under it.
fn flags_of(command: &str) -> String {
    let help = revkeeper(&format!("{command} -h")).text();
    let mut text = format!("\n\n{}", format!("revkeeper {command}").trim_end());
    let flags = help.split("\n  ").map(str::trim_start).skip_while(|entry| !entry.starts_with('-'));
    let joined = Vec::from_iter(flags).join("\n");
    for entry in joined.split("\n-").map(|entry| entry.trim_start_matches('-')) {
        let words = Vec::from_iter(entry.split_whitespace()).join(" ");
        let name = entry.lines().next().unwrap().split("  ").next().unwrap();
        text += &format!("\n  {}{name}", if name[1..].starts_with(',') { "-" } else { "--" });
        for note in words.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0)) {
            if ["default: ", "env: ", "possible values: "].iter().any(|start| note.starts_with(start)) {
                text += &format!(" [{note}]");
            }
        }
    }
    let listed = help.split("Commands:\n").nth(1).unwrap_or_default().lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        text += &flags_of(format!("{command} {name}").trim_start());
    }
    text
}

#[test]
fn flags() {
    pin("flags", &format!("{}\n", flags_of("").trim_start()));
}

#[test]
fn exit_codes() {
    let lines = [
        "scan -f tests/dumps/dead-pods.json --now 2026-12-25T07:39:05Z",
        "scan -f tests/dumps/dead-pods.json --now 2026-12-25T07:39:05Z --fail-on-findings",
        "scan -f tests/dumps/healthy.json --now 2026-12-25T07:39:05Z --fail-on-findings",
        "status -f tests/dumps/stalled-rollout.json",
        "scan -f no-such-file.json",
        "scan --no-such-flag",
        "explain deploy/no-such -f tests/dumps/healthy.json",
        "scan",
        "sweep --yes",
        "restart deploy/web",
        "wait deploy/web",
        "run",
    ];
    let codes = lines.map(|line| format!("{} revkeeper {line}\n", revkeeper(line).code.unwrap()));
    pin("exit-codes", &format!("With no cluster configured:\n{}", codes.concat()));
}

#[test]
fn settings() {
    let mut text = String::new();
    for rule in rules::all() {
        text += &format!("rules.{}.mode: {}\n", rule.name, rule.mode.name());
        for key in rule.keys {
            let default = key.shown_default().map_or("unset".into(), |default| default.to_string());
            text += &format!("rules.{}.{}: {default}\n", rule.name, key.name);
        }
    }
    pin("settings", &text);

    let other_keys = File::with(
        "{excludeNamespaces: [a, b-*], overrides: [{namespaces: [c], selector: {d: e}, rules: {dead-pod: {mode: report}}}]}",
    );
    revkeeper(&format!("scan -f {DEAD_PODS} --settings {}", other_keys.path())).text();
}

#[test]
fn chart_values() {
    fn lines(path: &str, value: &Value) -> String {
        match value.as_object() {
            Some(map) if !map.is_empty() => map.iter().map(|(key, it)| lines(&format!("{path}.{key}"), it)).collect(),
            _ => format!("{path}: {value}\n"),
        }
    }
    pin("chart-values", &lines("", &serde_saphyr::from_str(&read("chart/values.yaml")).unwrap()));
}

#[test]
fn json() {
    let entries = ["tests/dumps", "tests/dumps/field", "tests/causes/field"]
        .map(|folder| in_repository(folder).read_dir().unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let dumps = Vec::from_iter(paths.filter(|path| path.is_file() && !path.ends_with("expected.json")));
    let dumps =
        dumps.iter().filter(|path| path.extension().is_some_and(|it| it == "json" || it == "yaml" || it == "txt"));

    let mut shapes = ["scan", "status", "tree", "explain", "simulate delete"].map(|it| (it, Shape::default()));
    for dump in dumps {
        let mut first_object = String::new();
        for (command, shape) in &mut shapes {
            let line = format!("{command} {first_object} --complete --now 2026-12-25T17:00:00Z -o json -f");
            let printed = run(program(&Vec::from_iter(line.split_whitespace())).arg(dump), "").json();
            if *command == "tree" {
                let mut objects = printed["objects"].as_array().unwrap().iter();
                let object = objects.find(|object| object["presence"] == "present").unwrap();
                let [kind, name, namespace] = ["kind", "name", "namespace"].map(|key| object[key].as_str().unwrap());
                first_object = format!("{kind}/{name} -n {namespace}");
            }
            shape.add(&printed);
        }
    }
    pin("json", &shapes.map(|(command, shape)| format!("revkeeper {command}\n{shape}")).join("\n"));
}
