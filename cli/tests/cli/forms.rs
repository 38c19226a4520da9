//! Dumps in the forms in which people save them.

use std::fs;

use serde_json::Value;

use crate::program::{File, Ran, directives, program, read, run};

const DIRECTORY: &str = "tests/dumps/forms/directory";

fn scan(args: &[&str]) -> Ran {
    run(&mut program(&[&["scan", "--now", "2026-12-25T17:00:00Z"], args].concat()), "")
}

fn plan(args: &[&str]) -> Value {
    scan(&[args, &["-o", "json"]].concat()).json()
}

#[test]
fn a_directory_a_pattern_and_a_cluster_info_dump_give_the_same_plan() {
    let expected = plan(&["-f", DIRECTORY]);
    assert_eq!(Vec::from_iter(directives(&expected).iter().map(|it| &it["action"])), ["delete"; 2]);
    let [a, b, c, d] =
        ["deployments.json", "logs.txt", "pods.json", "replicasets.json"].map(|it| format!("{DIRECTORY}/shop/{it}"));
    assert_eq!(plan(&["-f", &a, &b, &c, &d]), expected);
    assert_eq!(plan(&["-f", "tests/dumps/forms/cluster-info-dump.txt"]), expected);
    assert!(scan(&["-f", DIRECTORY]).text().contains("Passed over: 1 file"));
}

#[test]
fn in_a_directory_a_copy_is_no_error_and_a_broken_file_is_named() {
    let bundle = tempfile::tempdir().unwrap();
    let path = bundle.path().to_str().unwrap();
    let pods = read(&format!("{DIRECTORY}/shop/pods.json"));
    fs::write(bundle.path().join("again.json"), &pods).unwrap();
    fs::write(bundle.path().join("version.json"), r#"{"major": "1"}"#).unwrap();
    let both = ["-f", DIRECTORY, "-f", path, "--complete"];
    assert_eq!(plan(&both), plan(&["-f", DIRECTORY]));

    fs::write(bundle.path().join("cut.json"), &pods[..pods.len() / 2]).unwrap();
    scan(&both).assert_failed(2, &["cut.json: line ", "--complete"]);
    let partial = scan(&both[..4]);
    assert!(
        partial.code == Some(0) && partial.stderr.contains("cut.json") && partial.stdout.contains("2 to delete"),
        "{partial:?}"
    );
}

#[test]
fn what_cannot_be_judged_gets_its_true_cause() {
    scan(&["-f", "tests/dumps/forms/list-without-kinds.json"]).assert_failed(2, &["nor its items have a `kind`"]);
    scan(&["-f", File::with([0x1f, 0x8b, 8, 0, 0, 0]).path()]).assert_failed(2, &["tar xf"]);
    scan(&["-f", DIRECTORY, "-n", "k07-status-unkown"])
        .assert_failed(2, &["no namespace", "did you mean k07-status-unknown?"]);
    let text = scan(&["-f", "tests/dumps/forms/only-kube-system.json"]).text();
    assert!(text.contains("Passed over: ") && text.contains("kube-system, which are only diagnosed"), "{text}");
    let text = scan(&["-f", "tests/dumps/field/argo-dead-pods.json"]).text();
    assert!(text.contains("pods of other controllers"), "{text}");
}
