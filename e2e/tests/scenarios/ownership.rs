//! `tree` and `explain` on a cluster, and the tutorial that uses them.

use revkeeper_e2e::{Cluster, Namespace, manifest, until};
use serde_json::{Value, json};

use crate::support::{eager, shop};

fn entry<'a>(tree: &'a Value, name: &str) -> &'a Value {
    let found = tree["objects"].as_array().unwrap().iter().find(|entry| entry["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {tree:#}"))
}

#[test]
fn the_tree_has_the_directives_of_scan_and_the_pods_of_other_controllers() {
    let shop = shop("tree", 1);
    let dead = shop.dead_pod("web");
    shop.roll_out("web", "web:2");
    let db = shop.apply(&manifest::workload("StatefulSet", "db"));
    shop.apply(&manifest::pod("bare"));
    until("the StatefulSet's pod", || shop.find("Pod", "db-0").is_some());
    let revkeeper = shop.revkeeper().settings(&eager());

    let tree = revkeeper.exec("tree -o json").succeeds().json();

    assert_eq!(entry(&tree, dead.name())["directives"], json!(revkeeper.scan()));
    assert_eq!(entry(&tree, dead.name())["standing"], "retired");
    assert_eq!(entry(&tree, "db-0")["parent"], db.uid());
    assert_eq!(entry(&tree, "bare")["standing"], "foreign");
    assert!(revkeeper.writes().is_empty());
}

#[test]
fn explain_reads_both_templates_and_names_the_field() {
    let shop = shop("explain", 1);
    shop.roll_out("web", "web:2");

    let explained = shop.revkeeper().exec(&format!("explain {} -o json", shop.replica_set("web:1"))).succeeds().json();

    let expected = json!([{"path": "spec.containers[app].image", "from": "web:1", "to": "web:2"}]);
    assert_eq!(explained["template"]["differences"], expected);
}

/// The words of each line, without what differs between runs: generated names, ages and times.
fn steady(output: &str) -> Vec<String> {
    let word = |word: &str| match word.split_once("web-") {
        Some((before, generated)) => format!("{before}web{}", "-*".repeat(generated.split('-').count())),
        None if word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(['s', 'm', 'Z']) => "*".into(),
        None => word.into(),
    };
    output.trim().lines().map(|line| line.split_whitespace().map(word).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_tutorial_runs_as_written() {
    let cluster = Cluster::shared();
    let blocks = include_str!("../../../docs/use/tutorial.md").split("```console").skip(1);
    let commands: Vec<&str> =
        blocks.flat_map(|block| block.split_once("```").unwrap().0.split("\n$ ").skip(1)).collect();
    assert_eq!(commands.iter().filter(|command| command.starts_with("revkeeper sweep")).count(), 1);

    for (command, expected) in commands.iter().map(|it| it.split_once('\n').unwrap_or((it, ""))) {
        let output = cluster.shell(&format!("exec 2>&1; {command}")).succeeds().stdout;
        assert_eq!(steady(&output), steady(expected), "$ {command}\n{output}");
    }
    let tutorial = Namespace { name: "tutorial".into(), cluster };
    assert!(tutorial.pods().is_empty() && tutorial.list("ReplicaSet").is_empty());
}
