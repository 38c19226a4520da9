//! What the parts of revkeeper may know of each other.

use std::{collections::BTreeSet, fs, path::PathBuf};

use revkeeper_cases::{in_repository, read};
use revkeeper_policy::{model::Kind, rules};

/// The Rust files at or under this path, without their tests and comments.
fn code_under(path: &str) -> Vec<(PathBuf, String)> {
    let (mut paths, mut files) = (vec![in_repository(path)], Vec::new());
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if !path.ends_with("tests.rs") && !path.ends_with("fake.rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            files.push((path, Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//"))).join("\n")));
        }
    }
    files
}

/// The names that follow `root`, in `root::name` and in `root::{name, name::{..}}`.
fn modules_named(code: &str, root: &str) -> BTreeSet<String> {
    let first_word = |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    let mut names = BTreeSet::<String>::new();
    for rest in code.split(&format!("{root}::")).skip(1) {
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth == 0 {
                break;
            }
            if depth == 1 && matches!(c, '{' | ',') {
                names.insert(first_word(&rest[at + 1..]));
            }
        }
        names.insert(first_word(rest));
    }
    names.remove("");
    names
}

#[test]
fn both_forms_of_a_path_are_found() {
    let code = "use crate::{a::{b, c}, d,};\nlet e = crate::f::g({h, i});";
    assert_eq!(Vec::from_iter(modules_named(code, "crate")), ["a", "d", "f"]);
}

#[test]
fn each_layer_of_the_policy_uses_only_those_that_lib_rs_lists_before_it() {
    let overview = read("src/lib.rs");
    let is_item = |line: &&str| line.strip_prefix("//! ").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let layers = Vec::from_iter(overview.lines().filter(is_item).map(|line| line.split('`').nth(1).unwrap()));
    for entry in fs::read_dir(in_repository("src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name == "lib.rs" {
            continue;
        }
        let layer = name.trim_end_matches(".rs");
        let place = layers.iter().position(|it| *it == layer).unwrap_or_else(|| panic!("src/lib.rs lacks {layer}"));
        for (path, code) in code_under(&format!("src/{name}")) {
            for used in modules_named(&code, "crate") {
                assert!(layers[..=place].contains(&&*used), "{} uses {used}, which comes after it", path.display());
            }
            let is_top = path.ends_with(&name) || path.ends_with(format!("{layer}/mod.rs"));
            let way_out = if is_top { "super::" } else { "super::super" };
            assert!(!code.contains(way_out), "{} has to say crate:: for what is outside its layer", path.display());
        }
    }
}

#[test]
fn the_guards_share_no_logic_with_the_rules() {
    let used = code_under("guards/src").into_iter().flat_map(|(_, code)| modules_named(&code, "revkeeper_policy"));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(used)), ["model", "protocol", "text", "time"]);
}

/// The lines under this path that have one of `words`.
fn mentions(path: &str, words: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    for (path, code) in code_under(path) {
        let lines = code.lines().filter(|line| words.iter().any(|word| line.contains(word)));
        found.extend(lines.map(|line| format!("{}: {line}", path.display())));
    }
    found
}

#[test]
fn the_controller_names_no_rule_and_no_kind_of_workload() {
    let mut words = Vec::from_iter(rules::all().map(|rule| format!("\"{}\"", rule.name)));
    words.extend(Kind::WORKLOADS.map(|kind| kind.name().to_owned()));
    words.push("rules::RESTART".into());
    assert_eq!(mentions("sidecar/src", &words), [""; 0]);
    assert_ne!(mentions("guards/src", &words), [""; 0], "the search finds nothing where there is something");
}

#[test]
fn the_controller_takes_no_flags_and_prints_nothing() {
    let words = ["clap", "println!", "stdout", "stderr", "oci_client"].map(String::from);
    for path in ["sidecar/src", "guards/src"] {
        assert_eq!(mentions(path, &words), [""; 0]);
    }
    assert_ne!(mentions("cli/src", &words), [""; 0], "the search finds nothing where there is something");
}
