//! What `wait` is told of a rollout as time passes.

use std::time::Duration;

use revkeeper_cases::{hosts, in_repository, read};
use revkeeper_inventory::dump::{Collection, Duplicates};
use revkeeper_policy::{
    protocol::{Coverage, Gate, Memory, Observed, Verdict},
    time::Time,
};
use serde_json::Value;

/// The second at which a situation of `make causes` that stays as it is gets its verdict, within ten minutes.
fn verdict(name: &str, services: &[&str]) -> Option<(Verdict, u64)> {
    let expected: Value = serde_json::from_str(&read("tests/causes/played/expected.json")).unwrap();
    let start: Time = expected[name]["now"].as_str().expect(name).parse().unwrap();
    let mut dump = Collection::default();
    let file = std::fs::File::open(in_repository(&format!("tests/causes/played/{name}.json"))).unwrap();
    dump.read(file, Duplicates::Refuse).unwrap();
    let batch = dump.index.batch().map(|(key, _)| key.clone());
    let key = dump.index.families().into_iter().chain(batch).find(|key| &*key.name == "web").unwrap();
    let mut memory = Memory::default();
    [0, 29, 30, 119, 120, 500].into_iter().find_map(|seconds| {
        let mut snapshot = dump.index.snapshot(&key, start.plus(Duration::from_secs(seconds)), Coverage::Complete);
        let services = services.iter().map(|name| (*name).into()).collect();
        snapshot.extras.gate = Some(Gate { grace: 30, services, ..Gate::default() });
        (snapshot.observed, snapshot.extras.status, snapshot.memory) = (Observed::Once, true, memory.clone());
        let plan = hosts::plan(&snapshot, &Value::Null);
        memory = plan.memory;
        Some((plan.status?.verdict.filter(|verdict| *verdict != Verdict::Pending)?, seconds))
    })
}

#[test]
fn each_kind_of_fault_gets_its_own_grace() {
    for (name, seconds) in [
        ("image-name-is-invalid", Some(0)),
        ("job-fails", Some(0)),
        ("image-tag-is-wrong", Some(30)),
        ("pod-security-refuses", Some(30)),
        ("liveness-kills-a-slow-start", Some(30)),
        ("secret-is-missing", Some(120)),
        ("claim-is-missing", Some(120)),
        ("registry-is-down", Some(120)),
        ("probe-path-is-wrong", None),
        ("node-is-tainted", None),
    ] {
        assert_eq!(verdict(name, &[]), seconds.map(|seconds| (Verdict::Failed, seconds)), "{name}");
    }
}

#[test]
fn a_broken_service_fails_only_the_release_that_has_it() {
    assert_eq!(verdict("service-port-was-renamed", &["web"]), Some((Verdict::Failed, 30)));
    assert_eq!(verdict("service-port-was-renamed", &["other"]).unwrap().0, Verdict::Passed);
}

#[test]
fn a_daemon_set_that_never_had_a_node_passes() {
    assert_eq!(verdict("daemonset-matches-no-node", &[]), Some((Verdict::Passed, 0)));
}
