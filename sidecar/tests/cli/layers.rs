//! What the parts of the sidecar may know of each other.

use std::{fs, path::PathBuf};

use revkeeper_policy::{model::Kind, rules};

const ENGINE: [&str; 8] = ["publish", "cache", "cluster", "config", "controller", "evaluation", "evaluator", "writer"];

/// The lines of these modules, without their tests and comments, that have one of `words`.
fn mentions(modules: &[&str], words: &[String]) -> Vec<String> {
    let source = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut paths, mut found) = (Vec::from_iter(modules.iter().map(|module| source.join(module))), Vec::new());
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if !path.ends_with("tests.rs") && !path.ends_with("fake.rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let has_word = |line: &&str| !line.trim().starts_with("//") && words.iter().any(|word| line.contains(word));
            found.extend(code.filter(has_word).map(|line| format!("{}: {line}", path.display())));
        }
    }
    found
}

#[test]
fn outside_the_guards_the_engine_names_no_rule_and_no_kind_of_workload() {
    let mut words = Vec::from_iter(rules::ALL.map(|rule| format!("\"{}\"", rule.name)));
    words.extend(Kind::WORKLOADS.map(|kind| kind.name().to_owned()));
    words.push("rules::".into());
    assert_eq!(mentions(&ENGINE, &words), [""; 0]);
    assert_ne!(mentions(&["guards"], &words), [""; 0], "the search finds nothing where there is something");
}

#[test]
fn the_engine_takes_no_flags_and_prints_nothing() {
    let words = ["clap", "cli::", "commands::", "output::", "println!", "stdout", "stderr"].map(String::from);
    assert_eq!(mentions(&[&ENGINE[..], &["guards"]].concat(), &words), [""; 0]);
    assert_ne!(mentions(&["commands"], &words), [""; 0], "the search finds nothing where there is something");
}
