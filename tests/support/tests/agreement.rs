//! What only the two WebAssembly builds can show. `make wasm` builds Kubewarden's, and `make page` the web UI's.

use std::process::{Command, Stdio};

use revkeeper_cases::{case::Case, files, in_repository, module};
use revkeeper_policy::{protocol::Plan, rules};
use serde::Deserialize;

#[test]
fn the_module_names_its_protocol() {
    assert_eq!(module::call("protocol_version", b"", Default::default()), b"\"v1\"");
}

#[test]
fn every_case_gives_the_same_plan_through_wasm_bindgen() {
    let (mut cases, mut questions, mut native) = (0, Vec::new(), Vec::new());
    for (name, case) in files::all() {
        let Some((snapshots, settings)) = Case::deserialize(case).unwrap().questions() else { continue };
        cases += 1;
        for snapshot in snapshots {
            native.push((name.clone(), revkeeper_policy::plan(&snapshot, &rules::read_settings(&settings).unwrap())));
            questions.push([serde_json::to_string(&snapshot).unwrap(), settings.to_string()]);
        }
    }

    let mut command = Command::new("node");
    command.arg(in_repository("web/tests/plans.js")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut node = command.spawn().expect("node is not on PATH");
    let sent = serde_json::to_writer(std::io::BufWriter::new(node.stdin.take().unwrap()), &questions);
    let output = node.wait_with_output().unwrap();
    assert!(sent.is_ok() && output.status.success(), "the web UI's module did not answer; run `make page` first");
    let answers: Vec<Plan> = serde_json::from_slice(&output.stdout).unwrap();

    println!("{cases} cases, {} plans", answers.len());
    assert!(cases > 0 && answers.len() == native.len());
    for ((name, native), answer) in native.iter().zip(&answers) {
        assert_eq!(answer, native, "{name}; after a change, run `make page`");
    }
}
