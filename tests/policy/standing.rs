//! Random families, against the standing table written out a second time, and against what no plan may ever do.

use std::collections::BTreeMap;

use fastrand::Rng;
use revkeeper_cases::{
    builder,
    case::{lines, standings},
    hosts,
};
use revkeeper_policy::protocol::{Action, Coverage};
use serde_json::{Value, json};

fn sketches(random: &mut Rng) -> Value {
    let mut rarely = || random.u8(..8) == 0;
    let [paused, unobserved, deleted, keep, surging, behind, degraded] = [(); 7].map(|()| rarely());
    let replicas = random.u32(1..3);
    let mut sketches = json!({"deployment/web": {
        "template": random.u8(1..4), "revision": random.u8(1..6), "replicas": replicas, "historyLimit": random.u8(..2),
        "total": replicas + u32::from(surging), "updated": replicas - u32::from(behind),
        "available": replicas - u32::from(degraded), "recreate": random.bool(),
        "paused": paused, "unobserved": unobserved, "deleted": deleted.then_some("1s"), "keep": keep,
    }});
    for set in 1..random.u8(2..6) {
        sketches[format!("replicaset/web-{set}")] = json!({
            "template": random.u8(1..4), "revision": random.u8(1..6), "replicas": random.u32(..2) * replicas,
            "age": format!("{}d", random.u8(1..4)), "keep": random.u8(..8) == 0,
        });
        for pod in 0..random.u8(..4) {
            sketches[format!("pod/web-{set}-p{pod}")] = json!({
                "died": (random.u8(..4) == 0).then_some("2h"), "deleted": (random.u8(..8) == 0).then_some("1h"),
                "unready": random.u8(..8) == 0, "keep": random.u8(..8) == 0,
            });
        }
    }
    sketches
}

/// By `replicaset/NAME`.
fn expected(sketches: &Value) -> BTreeMap<&str, &'static str> {
    let web = &sketches["deployment/web"];
    let sets = || sketches.as_object().unwrap().iter().filter(|(id, _)| id.starts_with("replicaset/"));
    let current = sets()
        .filter(|(_, set)| set["template"] == web["template"])
        .min_by_key(|(id, set)| (builder::ago(set["age"].as_str().unwrap()), *id))
        .map(|(id, _)| id);
    let complete = ["total", "updated", "available"].iter().all(|count| web[count] == web["replicas"])
        && web["paused"] == false
        && web["unobserved"] == false
        && web["deleted"].is_null();
    let standing = |id| match current {
        Some(current) if current == id => "current",
        Some(_) if complete => "retired",
        _ => "outgoing",
    };
    sets().map(|(id, _)| (id.as_str(), standing(id))).collect()
}

fn set_of(id: &str) -> String {
    format!("replicaset/{}", &id.split_once('/').unwrap().1[.."web-1".len()])
}

#[test]
fn standings_follow_the_table_and_no_plan_takes_what_is_needed() {
    let mut random = Rng::with_seed(4);
    let settings = json!({"rules": {"lingering-pod": {"after": "0s"}, "dead-pod": {"keepNewest": 1}}});
    let mut writes = BTreeMap::<String, usize>::new();
    for _ in 0..2_000 {
        let sketches = sketches(&mut random);
        let (expected, web) = (expected(&sketches), &sketches["deployment/web"]);
        let index = builder::index(&builder::objects(&sketches));
        let mut family = index.snapshot(&index.families()[0], builder::now(), Coverage::Cluster);
        for (id, standing) in standings(&family) {
            assert_eq!(standing, expected[&*set_of(&id)], "{id} in {sketches}");
        }

        let plan = hosts::plan(&family, &settings);
        for directive in plan.directives.iter().filter(|directive| directive.action().writes()) {
            *writes.entry(directive.rule.to_string()).or_default() += 1;
            let id = directive.target.to_string();
            let (target, set) = (&sketches[&id], &sketches[set_of(&id)]);
            assert!([target, set, web].iter().all(|it| it["keep"] == false), "{id} is kept: {sketches}");
            assert!(target["deleted"].is_null(), "{id} is terminating: {sketches}");
            if target["died"].is_null() {
                let stays = |(pod, sketch): &(&String, &Value)| {
                    let is_live = sketch["died"].is_null() && sketch["deleted"].is_null();
                    let goes = plan.directives.iter().any(|it| it.action().writes() && it.target.to_string() == **pod);
                    pod.starts_with("pod/") && set_of(pod) == set_of(&id) && is_live && !goes
                };
                let staying = sketches.as_object().unwrap().iter().filter(stays).count() as u64;
                let keeps_what_it_wants = set["replicas"].as_u64().unwrap() <= staying;
                assert!(expected[&*set_of(&id)] != "current" && keeps_what_it_wants, "{id} is needed: {sketches}");
                assert_eq!(directive.action() == Action::Evict, id.starts_with("pod/"), "{id}: {sketches}");
            }
        }

        random.shuffle(&mut family.replica_sets);
        random.shuffle(&mut family.pods);
        assert_eq!(lines(&hosts::plan(&family, &settings)), lines(&plan), "the order matters: {sketches}");
    }
    assert!(writes.len() == 3 && writes.values().all(|count| *count >= 10), "too little was exercised: {writes:?}");
}
