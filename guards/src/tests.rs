use revkeeper_cases::fixture::{self, NOW};
use revkeeper_policy::protocol::Premise;
use serde_json::{Value, json};

use super::*;

const WEB: &str = "deployments/web";

/// What the guards make of one write to `target`, after these changes to the fixture.
fn checked(changes: &[(&str, Value)], target: &str, write: Write, rests_on: Vec<Premise>) -> Result<Planned, Breach> {
    let mut objects = fixture::family();
    changes.iter().for_each(|(path, value)| fixture::set(&mut objects, path, value));
    check(fixture::snapshot(&objects, target), fixture::plan(target, write, rests_on)).map_err(|refusal| refusal.cause)
}

fn breach(changes: &[(&str, Value)], target: &str, write: &Write) -> Option<Breach> {
    checked(changes, target, write.clone(), Vec::new()).err()
}

#[test]
fn each_guard_refuses_what_it_is_there_for() {
    let (keep, now) = (json!({"revkeeper/keep": "true"}), NOW.parse().unwrap());
    let label = |key: &str, value: Option<&str>| Write::RecordConfig {
        labels: [(key.into(), value.map(Into::into))].into(),
        stamp: None,
    };
    let restart = Write::StampForOnlyPod { stamp: now };
    let stamp = Write::RecordConfig { labels: LabelChanges::new(), stamp: Some(now) };
    let singleton =
        vec![("deployments/web spec.replicas", json!(1)), ("deployments/web spec.strategy.type", json!("Recreate"))];
    let cases = [
        (vec![], "pods/stranger", Write::EvictPod, Breach::NotInSnapshot),
        (vec![("pods/a metadata.deletionTimestamp", json!(NOW))], "pods/a", Write::EvictPod, Breach::Terminating),
        (vec![("pods/a metadata.labels", keep.clone())], "pods/a", Write::EvictPod, Breach::KeepLabel),
        (vec![("deployments/web metadata.labels", keep.clone())], "pods/dead", Write::DeletePod, Breach::KeepLabel),
        (
            vec![("pods/dead metadata.labels", keep)],
            "replicasets/web-1",
            Write::DeleteReplicaSet,
            Breach::KeepLabelOnPod,
        ),
        (vec![], "pods/a", Write::DeletePod, Breach::LivePod),
        (vec![], "replicasets/web-2", Write::DeleteReplicaSet, Breach::LivePods),
        (
            vec![("pods/dead status.phase", json!("Running"))],
            "replicasets/web-1",
            Write::DeleteReplicaSet,
            Breach::LivePods,
        ),
        (vec![], "replicasets/web-2", Write::DrainReplicaSet { origin: "web-2/2".into() }, Breach::LivePods),
        (vec![], WEB, Write::DeleteReplicaSet, Breach::WrongKind("Deployment")),
        (vec![], "pods/a", label("revkeeper/config-before", None), Breach::WrongKind("Pod")),
        (vec![], WEB, label("app", None), Breach::ForeignLabel("app".into())),
        (vec![], WEB, label("revkeeper/config-before", Some("1")), Breach::NoOptIn),
        (vec![], WEB, stamp.clone(), Breach::NoOptIn),
        (vec![], "pods/a", Write::GiveNotice { at: now }, Breach::NoRestart),
        (vec![], WEB, restart.clone(), Breach::NotASingleton),
        (singleton, WEB, restart, Breach::NoRestart),
        (vec![("pods/a metadata.labels.revkeeper/keep", json!("true"))], WEB, stamp, Breach::KeepLabelOnPod),
    ];
    for (changes, target, write, expected) in cases {
        assert_eq!(breach(&changes, target, &write), Some(expected), "{write:?} to {target} after {changes:?}");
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
    let surge = SurgeStep::Move { note: "restart/1".into() };
    let hand_back = |set: &str, surplus: Option<&str>| SurgeStep::HandBack {
        to: fixture::target(&format!("replicasets/{set}")),
        note: None,
        surplus: surplus.map(|pod| fixture::target(&format!("pods/{pod}"))),
    };
    let back = |set| hand_back(set, None);
    let removing = |pod| hand_back("web-2", Some(pod));
    let release = SurgeStep::Release;
    let cases = [
        (vec![asked.clone()], surge.clone(), None),
        (vec![], surge.clone(), Some(Breach::NoRestart)),
        (vec![asked.clone(), b_moved], surge.clone(), Some(Breach::CannotSurge)),
        (vec![asked, ("deployments/web spec.strategy.type", json!("Recreate"))], surge, Some(Breach::CannotSurge)),
        (vec![a_moved.clone(), ("pods/a metadata.labels.revkeeper/keep", json!("true"))], back("web-2"), None),
        (vec![], back("web-2"), Some(Breach::NotMoved)),
        (vec![a_moved.clone()], removing("b"), None),
        (vec![a_moved.clone()], removing("a"), Some(Breach::NotTheReplacement)),
        (vec![a_moved.clone()], removing("dead"), Some(Breach::NotTheReplacement)),
        (vec![a_moved.clone()], release.clone(), Some(Breach::StillSelected)),
        (vec![a_moved.clone(), ("pods/a metadata.labels.app", json!("debug"))], release, None),
        (vec![a_moved.clone()], back("web-1"), Some(Breach::NotMoved)),
        (vec![a_moved, ("replicasets/web-2 spec.replicas", json!(0))], back("web-2"), Some(Breach::LivePod)),
    ];
    for (changes, step, expected) in cases {
        let write = Write::Surge(step);
        assert_eq!(breach(&changes, "pods/a", &write), expected, "{write:?} after {changes:?}");
    }
}

#[test]
fn a_request_is_good_for_one_rollout() {
    let stamp = Write::StampForRequest { cutoff: Time::from_unix(1_780_000_000), stamp: NOW.parse().unwrap() };
    let cases = [
        (json!({"revkeeper/restart-before": "1780000000"}), None),
        (json!({"revkeeper/restart-before": "1770000000"}), Some(Breach::NoRestart)),
        (
            json!({"revkeeper/restart-before": "1780000000", "revkeeper/restart-stamped": "1780000000"}),
            Some(Breach::StampedAlready),
        ),
    ];
    for (labels, expected) in cases {
        assert_eq!(breach(&[("deployments/web metadata.labels", labels)], WEB, &stamp), expected);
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
        let family = checked(&changes, "pods/a", Write::EvictPod, Vec::new()).unwrap();
        let Some(Subject::Pod(pod)) = family.subject(&fixture::target("pods/a")) else { panic!("there is no pod a") };
        assert_eq!(counts_towards_breaker(&family, pod), is_counted, "{label}={cutoff}");
    }
}

#[test]
fn a_policy_cannot_leave_out_the_premises_that_its_write_implies() {
    let premises = |listed| {
        let family = checked(&[], "pods/a", Write::EvictPod, listed).unwrap();
        let rests_on = family.plan.directives[0].rests_on();
        Vec::from_iter(rests_on.iter().map(|premise| json!(premise)["that"].as_str().unwrap().to_owned()))
    };
    assert_eq!(premises(Vec::new()), ["stillReady", "unchanged", "unchanged"]);
    assert_eq!(premises(vec![Premise::ConfigUnchanged]), ["configUnchanged", "stillReady", "unchanged", "unchanged"]);
}
