//! Dumps, settings and flags: good ones from any source, and exit code 2 for bad ones.

use crate::program::{DEAD_PODS, File, MODULE, read, scan, scan_input};

#[test]
fn yaml_standard_input_and_powershell_give_the_same_plan() {
    let plan = scan(&["-f", DEAD_PODS]).text();
    let yaml = "tests/dumps/dead-pods.yaml";
    let powershell = format!("\u{feff}{}", read(yaml).replace('\n', "\r\n"));
    let powershell: Vec<u8> = powershell.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(scan(&["-f", yaml]).text(), plan);
    assert_eq!(scan(&["-f", yaml, "-f", DEAD_PODS]).text(), plan);
    assert_eq!(scan_input(&["-f", "-"], read(DEAD_PODS)).text(), plan);
    assert_eq!(scan_input(&["-f", "-"], powershell).text(), plan);
}

#[test]
fn a_bad_dump_gets_its_file_place_and_cause() {
    let first_lines = |path| read(path).split_inclusive('\n').take(200).collect::<String>();
    let cases = [
        (first_lines(DEAD_PODS), "line 201, ", "cut off"),
        (first_lines("tests/dumps/dead-pods.yaml"), "line 200, ", "cut off"),
        ("NAME    READY   STATUS\nweb-1   1/1     Running\n".into(), "line 1, ", "table"),
        ("error: \u{1b}[2Jyou must be logged in\n".into(), "line 1, ", r"\u{1b}[2Jyou must be logged in"),
        ("[".repeat(1_000_000), "line 1, column 101", "nested"),
        (String::new(), "", "empty"),
    ];
    for (text, place, cause) in cases {
        let file = File::with(&text);
        scan(&["-f", file.path(), "--complete"]).assert_failed(2, &[&format!("{}: {place}", file.path()), cause]);
        scan_input(&["-f", "-"], text).assert_failed(2, &[&format!("standard input: {place}"), cause]);
    }
    scan(&["-f", "no-such-dump.json"]).assert_failed(2, &["no-such-dump.json", "No such file"]);
    scan(&["-f", "scripts"]).assert_failed(2, &["scripts: no .json or .yaml file"]);
}

#[test]
fn two_states_of_one_object_are_refused() {
    let later = File::with(read(DEAD_PODS).replace("\"Running\"", "\"Failed\""));
    scan(&["-f", DEAD_PODS, "-f", later.path()]).assert_failed(2, &[later.path(), "line ", "Pod", "twice"]);
}

#[test]
fn bad_settings_get_their_file_place_and_cause() {
    let typo = File::with("rules:\n  dead-pod:\n    aftr: 5m\n");
    let message = format!("{}: line 3, column 5: rules.dead-pod.aftr: unknown key; did you mean after?", typo.path());
    scan(&["-f", DEAD_PODS, "--settings", typo.path()]).assert_failed(2, &[&message]);
    scan(&["-f", DEAD_PODS, "--settings", typo.path(), "--policy", MODULE]).assert_failed(2, &[&message]);

    let repeated = File::with("rules: {}\nrules: {}\n");
    scan(&["-f", DEAD_PODS, "--settings", repeated.path()]).assert_failed(2, &["line 2, ", "duplicate"]);
    scan(&["-f", DEAD_PODS, "--settings", "no-such.yaml"]).assert_failed(2, &["no-such.yaml", "No such file"]);
    scan(&["-f", DEAD_PODS, "--settings", DEAD_PODS]).assert_failed(2, &["apiVersion: unknown key"]);
}

#[test]
fn bad_flags_are_bad_usage() {
    scan(&["--complete"]).assert_failed(2, &["--filename"]);
    scan(&["-f", DEAD_PODS, "-o", "xml"]).assert_failed(2, &["table, json, yaml, wide"]);
    scan(&["-f", DEAD_PODS, "-n", "Shop"]).assert_failed(2, &["lower-case"]);
    scan(&["-f", DEAD_PODS, "--policy", "no-such.wasm"]).assert_failed(2, &["no-such.wasm", "No such file"]);
    scan(&["-f", DEAD_PODS, "--policy", DEAD_PODS]).assert_failed(2, &["not a waPC"]);
}
