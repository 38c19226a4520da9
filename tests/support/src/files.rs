//! Reading the files in `tests/cases/`.

use revkeeper_policy::rules;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{builder::merge, in_repository};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct File {
    /// The rules that run in its cases besides [`IN_EVERY_CASE`].
    #[serde(default)]
    also_runs: Vec<String>,
    #[serde(default)]
    defaults: Value,
    /// By name. Each is merged over the defaults, and is then a [`Case`](crate::case::Case).
    cases: Map<String, Value>,
}

/// These run in every case, so that each case also shows that they do nothing more than it says. Any other rule runs
/// only in the files that list it, and so can be added without touching the rest.
const IN_EVERY_CASE: &[&str] = &[
    "config-change",
    "current-delete",
    "dangling-owner",
    "dead-pod",
    "lingering-pod",
    "orphan-pod",
    "orphan-replicaset",
    "pod-storm",
    "replicaset-storm",
    "restart",
    "retired-pod",
    "retired-scale-up",
    "stuck-terminating",
    "surplus-history",
    "wrong-owner",
];

/// Every case, by `FILE::NAME`, where the file's name has no extension.
pub fn all() -> Vec<(String, Value)> {
    let entries = std::fs::read_dir(in_repository("tests/cases")).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names.iter().flat_map(|name| cases_in(name)).collect()
}

fn cases_in(file_name: &str) -> Vec<(String, Value)> {
    let path = format!("tests/cases/{file_name}");
    let options = serde_saphyr::options! { strict_booleans: true };
    let file: File = serde_saphyr::from_str_with_options(&crate::read(&path), options)
        .unwrap_or_else(|error| panic!("{path}: {error}"));
    assert!(!file.cases.is_empty(), "{path} has no cases");
    for name in &file.also_runs {
        assert!(rules::named(name).is_some(), "{path}: alsoRuns has {name}, which src/rules/mod.rs does not list");
    }
    let stem = file_name.trim_end_matches(".yaml");
    assert!(rules::named(stem).is_none() || file.runs(stem), "{path} needs the line `alsoRuns: [{stem}]`");
    file.cases.iter().map(|(name, given)| (format!("{stem}::{name}"), file.complete(given))).collect()
}

impl File {
    fn runs(&self, rule: &str) -> bool {
        IN_EVERY_CASE.contains(&rule) || self.also_runs.iter().any(|name| name == rule)
    }

    fn complete(&self, given: &Value) -> Value {
        let mut case = self.defaults.clone();
        merge(&mut case, given);
        // A case about the settings themselves must get them as they are.
        if case.get("settings").is_none() && case.get("verdict").is_none() {
            for rule in rules::all().filter(|rule| !self.runs(rule.name)) {
                case["rules"][rule.name]["mode"] = "off".into();
            }
        }
        case
    }
}
