use serde_json::{Value, json};

use super::*;
use crate::cluster::fake;

fn guarded(changes: &[(&str, Value)], words: &str, more: &Value) -> Result<Write, Breach> {
    let mut objects = fake::family();
    changes.iter().for_each(|(path, value)| fake::set(&mut objects, path, value));
    let mut family = Evaluated::new(fake::snapshot(&objects, words));
    family.plan.directives.push(fake::directive(words, more));
    family.guarded_writes().map(|mut writes| writes.remove(0)).map_err(|refusal| refusal.cause)
}

#[test]
fn each_guard_refuses_what_it_is_there_for() {
    let (none, keep) = (json!({}), json!({"revkeeper/keep": "true"}));
    let patch = |patch| json!({"patch": patch});
    let restart = patch(json!({"labels": {}, "restarted": fake::NOW}));
    let stamp = patch(json!({"labels": {}, "stamp": fake::NOW}));
    let singleton =
        vec![("deployments/web spec.replicas", json!(1)), ("deployments/web spec.strategy.type", json!("Recreate"))];
    let cases = [
        (vec![], "evict pods/stranger", &none, Breach::NotInSnapshot),
        (vec![("pods/a metadata.deletionTimestamp", json!(fake::NOW))], "evict pods/a", &none, Breach::Terminating),
        (vec![("pods/a metadata.labels", keep.clone())], "evict pods/a", &none, Breach::KeepLabel),
        (vec![("deployments/web metadata.labels", keep.clone())], "delete pods/dead", &none, Breach::KeepLabel),
        (vec![("pods/dead metadata.labels", keep)], "delete replicasets/web-1", &none, Breach::KeepLabelOnPod),
        (vec![], "delete pods/a", &none, Breach::LivePod),
        (vec![], "delete replicasets/web-2", &none, Breach::LivePods),
        (vec![("pods/dead status.phase", json!("Running"))], "delete replicasets/web-1", &none, Breach::LivePods),
        (vec![], "delete replicasets/web-2", &json!({"drain": "web-2/2"}), Breach::LivePods),
        (vec![], "delete deployments/web", &none, Breach::WrongKind("Deployment")),
        (vec![], "patch pods/a", &patch(json!({"labels": {}})), Breach::WrongKind("Pod")),
        (vec![], "patch deployments/web", &none, Breach::NoPatch),
        (vec![], "patch deployments/web", &patch(json!({"labels": {"app": null}})), Breach::ForeignLabel("app".into())),
        (vec![], "patch deployments/web", &patch(json!({"labels": {"revkeeper/config-before": "1"}})), Breach::NoOptIn),
        (vec![], "patch deployments/web", &patch(json!({"labels": {}, "stamp": fake::NOW})), Breach::NoOptIn),
        (vec![], "patch deployments/web", &restart, Breach::NotASingleton),
        (singleton, "patch deployments/web", &restart, Breach::NoRestart),
        (
            vec![("pods/a metadata.labels.revkeeper/keep", json!("true"))],
            "patch deployments/web",
            &stamp,
            Breach::KeepLabelOnPod,
        ),
    ];
    for (changes, words, more, breach) in cases {
        assert_eq!(guarded(&changes, words, more).err(), Some(breach), "{words} after {changes:?}");
    }
}

#[test]
fn a_pod_changes_its_controller_only_for_a_surge_that_was_asked_for() {
    let asked = ("deployments/web metadata.labels", json!({"revkeeper/restart-before": "1780000000"}));
    let moved = |pod: &'static str| {
        let owner = |kind, name, controller| json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": controller});
        (pod, json!([owner("Deployment", "web", true), owner("ReplicaSet", "web-2", false)]))
    };
    let (a_moved, b_moved) = (moved("pods/a metadata.ownerReferences"), moved("pods/b metadata.ownerReferences"));
    let surge = json!({"surge": {"step": "move", "note": "restart/1"}});
    let back = |set| json!({"surge": {"step": "handBack", "to": {"kind": "ReplicaSet", "namespace": "shop", "name": set, "uid": set}}});
    let removing = |pod| {
        let mut step = back("web-2");
        step["surge"]["surplus"] = json!({"kind": "Pod", "namespace": "shop", "name": pod, "uid": pod});
        step
    };
    let release = json!({"surge": {"step": "release"}});
    let cases = [
        (vec![asked.clone()], surge.clone(), None),
        (vec![], surge.clone(), Some(Breach::NoRestart)),
        (vec![asked.clone(), b_moved], surge.clone(), Some(Breach::CannotSurge)),
        (vec![asked, ("deployments/web spec.strategy.type", json!("Recreate"))], surge, Some(Breach::CannotSurge)),
        (vec![a_moved.clone(), ("pods/a metadata.labels.revkeeper/keep", json!("true"))], back("web-2"), None),
        (vec![], back("web-2"), Some(Breach::NotLent)),
        (vec![a_moved.clone()], removing("b"), None),
        (vec![a_moved.clone()], removing("a"), Some(Breach::NotTheReplacement)),
        (vec![a_moved.clone()], removing("dead"), Some(Breach::NotTheReplacement)),
        (vec![a_moved.clone()], release.clone(), Some(Breach::StillSelected)),
        (vec![a_moved.clone(), ("pods/a metadata.labels.app", json!("debug"))], release, None),
        (vec![a_moved.clone()], back("web-1"), Some(Breach::NotLent)),
        (vec![a_moved, ("replicasets/web-2 spec.replicas", json!(0))], back("web-2"), Some(Breach::LivePod)),
    ];
    for (changes, more, breach) in cases {
        assert_eq!(guarded(&changes, "patch pods/a", &more).err(), breach, "{more} after {changes:?}");
    }
}

#[test]
fn a_request_is_good_for_one_rollout() {
    let stamp = json!({"patch": {"labels": {"revkeeper/restart-stamped": "1780000000"}, "restarted": fake::NOW}});
    let cases = [
        (json!({"revkeeper/restart-before": "1780000000"}), None),
        (json!({"revkeeper/restart-before": "1770000000"}), Some(Breach::NoRestart)),
        (
            json!({"revkeeper/restart-before": "1780000000", "revkeeper/restart-stamped": "1780000000"}),
            Some(Breach::StampedAlready),
        ),
    ];
    for (labels, breach) in cases {
        assert_eq!(
            guarded(&[("deployments/web metadata.labels", labels)], "patch deployments/web", &stamp).err(),
            breach
        );
    }
}

#[test]
fn only_a_restart_that_no_policy_can_ask_for_escapes_the_breaker() {
    let cases = [
        ("revkeeper/restart-before", "1780000000", false),
        ("revkeeper/restart-before", "1990000000", true),
        ("revkeeper/restart-before", "1000000000", true),
        ("revkeeper/config-before", "1780000000", true),
    ];
    for (label, cutoff, is_counted) in cases {
        let changes = [("deployments/web metadata.labels", json!({label: cutoff}))];
        let write = guarded(&changes, "evict pods/a", &Value::Null).unwrap();
        assert_eq!(write.operation, Operation::Evict { is_counted, is_ready: true }, "{label}={cutoff}");
    }
}

#[test]
fn a_policy_cannot_leave_out_the_premises_that_its_write_implies() {
    let premises = |more: Value| {
        let write = guarded(&[], "evict pods/a", &more).unwrap();
        Vec::from_iter(write.rests_on.iter().map(|premise| json!(premise)["that"].as_str().unwrap().to_owned()))
    };
    assert_eq!(premises(json!({})), ["stillReady", "unchanged", "unchanged"]);
    assert_eq!(
        premises(json!({"restsOn": [{"that": "configUnchanged"}]})),
        ["configUnchanged", "stillReady", "unchanged", "unchanged"]
    );
}
