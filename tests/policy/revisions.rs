//! A family's revisions, and what a pod that a surge has moved means for its workload's status.

use revkeeper_cases::{
    builder::{self, ago, merge, now},
    hosts,
};
use revkeeper_policy::{
    family::{Family, Standing},
    protocol::{Coverage, Extras, Found, Lookup, RolloutState, Snapshot, Status},
};
use serde_json::{Value, json};

fn snapshot(objects: &Value) -> Snapshot {
    let index = builder::index(&builder::objects(objects));
    Snapshot {
        extras: Extras { status: true, ..Extras::default() },
        ..index.snapshot(&index.families()[0], now(), Coverage::Complete)
    }
}

fn status(objects: &Value) -> Status {
    hosts::plan(&snapshot(objects), &json!({})).status.unwrap()
}

/// A broken image was rolled out under `maxUnavailable: 1` while the only pod was moved.
fn rollout_in_mid_surge() -> Value {
    json!({
        "deployment/web": {"replicas": 1, "available": 0},
        "replicaset/web-1": {"keep": true},
        "replicaset/web-2": {"replicas": 1, "available": 0},
        "pod/web-1-a": {"moved": "restart 1m", "readyFor": "1d"},
        "pod/web-2-a": {"waiting": "ImagePullBackOff", "age": "30s", "readyFor": "30s"},
    })
}

#[test]
fn a_moved_pod_stays_with_its_own_revision() {
    let snapshot = snapshot(&rollout_in_mid_surge());
    let family = Family::of(&snapshot);
    let [new, old] = family.revisions() else { panic!("expected two revisions") };
    assert_eq!((&*new.name, new.number, new.standing), ("web-2", Some(2), Standing::Current));
    assert_eq!((&*old.name, old.number, old.standing), ("web-1", Some(1), Standing::Outgoing));
    let [(pod, member)] = old.pods[..] else { panic!("expected one pod") };
    assert_eq!((&*pod.meta.name, member.is_kept, old.available()), ("web-1-a", true, 1));
}

#[test]
fn a_moved_pod_never_makes_a_workload_look_complete() {
    let with = |changes: Value| {
        let mut objects = rollout_in_mid_surge();
        merge(&mut objects, &changes);
        let status = status(&objects);
        assert_eq!(status.state, RolloutState::Progressing, "{changes}");
        (status.updated, status.obstacle.unwrap().cause)
    };
    let (updated, cause) = with(json!({}));
    assert!(updated == 0 && cause.contains("ImagePullBackOff"), "{cause}");

    let (_, cause) = with(json!({"replicaset/web-1": null}));
    assert!(cause.contains("ImagePullBackOff"), "{cause}");

    let (_, cause) = with(json!({"deployment/web": {"available": 1}, "pod/web-2-a": {"waiting": null}}));
    assert!(cause.contains("web-1-a still runs"), "{cause}");

    let (updated, cause) = with(json!({"pod/web-1-a": null, "pod/web-2-b": {"moved": "restart 1m"}}));
    assert!(updated == 0 && cause.contains("ImagePullBackOff"), "{cause}");

    let (_, cause) = with(json!({
        "deployment/web": {"replicas": 0},
        "replicaset/web-2": {"replicas": 0},
        "pod/web-1-a": null,
        "pod/web-2-a": {"waiting": null, "moved": "restart 1m"},
    }));
    assert!(cause.contains("web-2-a still runs"), "{cause}");
}

#[test]
fn controller_revisions_are_asked_for_only_when_advice_needs_them() {
    let pod = |hash| json!({"owners": ["apps/v1 StatefulSet db"], "labels": {"controller-revision-hash": hash}});
    let asks = |objects: &Value| {
        let mut snapshot = snapshot(objects);
        snapshot.extras.all_checks = true;
        hosts::plan(&snapshot, &json!({})).lookups().any(|lookup| *lookup == Lookup::Revisions)
    };
    let mut objects = json!({"statefulset/db": {}, "pod/db-0": pod("2"), "pod/db-1": pod("2")});
    assert!(!asks(&objects));
    let stalled = json!({
        "statefulset/db": {"updated": 1, "available": 1},
        "pod/db-0": pod("1"),
        "pod/db-1": {"waiting": "ErrImagePull"},
    });
    merge(&mut objects, &stalled);
    assert!(asks(&objects));
}

#[test]
fn only_a_liveness_probes_latest_failure_is_noted() {
    let mut found = Found::default();
    let events = [
        ("a", "30s", "(combined from similar events): Liveness probe errored: rpc error"),
        ("a", "50s", "Liveness probe failed: no"),
        ("a", "10s", "Readiness probe failed: Liveness probe failed"),
        ("b", "20s", "Liveness probe failed:"),
        ("c", "10s", "Startup probe failed: no"),
    ];
    for (uid, since, message) in events {
        found.add_probe_event(&json!({
            "type": "Warning", "reason": "Unhealthy", "message": message,
            "lastTimestamp": ago(since), "involvedObject": {"uid": uid},
        }));
    }
    assert_eq!(found.probes, [("a".into(), Some(ago("30s"))), ("b".into(), Some(ago("20s")))].into());
}

#[test]
fn an_owners_keep_label_covers_a_replica_sets_pod() {
    for kept in ["deployment/web", "replicaset/web-2", "replicaset/web-1"] {
        let mut objects =
            json!({"deployment/web": {}, "replicaset/web-1": {}, "replicaset/web-2": {}, "pod/web-2-a": {}});
        objects[kept]["keep"] = true.into();
        let snapshot = snapshot(&objects);
        assert_eq!(Family::of(&snapshot).member_of(&snapshot.pods[0]).is_kept, kept != "replicaset/web-1", "{kept}");
    }
}
