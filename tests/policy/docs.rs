//! The manual names every rule and key, with the default that the code has.

use revkeeper_cases::read;
use revkeeper_policy::{rules, settings::Settings};
use serde_json::Value;

/// The cells of each table row that starts with a rule's name.
fn rows(page: &str) -> Vec<Vec<String>> {
    let cells = |line: &str| line.split('|').skip(1).map(|cell| cell.trim().trim_matches('`').to_owned()).collect();
    let is_rule = |row: &Vec<String>| row.first().is_some_and(|name| rules::named(name).is_some());
    read(page).lines().map(cells).filter(is_rule).collect()
}

#[test]
fn the_rules_page_has_each_rule_with_its_mode() {
    let listed: Vec<_> =
        rows("docs/reference/rules.md").into_iter().map(|row| format!("{} {}", row[0], row[1])).collect();
    assert_eq!(listed, Vec::from_iter(rules::all().map(|rule| format!("{} {}", rule.name, rule.mode.name()))));
}

#[test]
fn the_settings_page_has_each_key_with_its_default() {
    let listed: Vec<_> = rows("docs/reference/settings.md").into_iter().map(|row| row[..3].join(" ")).collect();
    let keys = rules::all().flat_map(|rule| rule.keys.iter().map(move |key| (rule.name, key)));
    let declared = keys.map(|(rule, key)| {
        format!("{rule} {} {}", key.name, key.shown_default().map_or("unset".into(), |default| default.to_string()))
    });
    assert_eq!(listed, declared.collect::<Vec<_>>());
}

#[test]
fn the_settings_page_has_valid_examples_and_ends_with_the_defaults() {
    let page = read("docs/reference/settings.md");
    let examples = page.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let documents: Vec<Value> =
        examples.map(|yaml| revkeeper_inventory::settings_file::parse(yaml.as_bytes()).unwrap().document).collect();
    let settings: Vec<Settings> = documents.iter().map(|document| rules::read_settings(document).unwrap()).collect();
    assert_eq!(settings.last(), Some(&Settings::default()));
    assert_eq!(documents.last().unwrap()["rules"].as_object().unwrap().len(), rules::all().count());
}
