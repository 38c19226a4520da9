//! Families too large for one snapshot. [`hosts::plan`] checks the size of every page.

use revkeeper_cases::{builder, case::lines, hosts};
use revkeeper_inventory::{merge, pages};
use revkeeper_policy::{
    protocol::{Action, Coverage, Plan, Snapshot},
    rules,
    settings::Settings,
};
use serde_json::{Value, json};

fn family(sketches: &Value) -> Snapshot {
    let index = builder::index(&builder::objects(sketches));
    let [key] = &index.families()[..] else { panic!("expected one family") };
    index.snapshot(key, builder::now(), Coverage::Complete)
}

/// What the kubelet says when it turns a pod away, at the greatest length that is kept.
fn rejected() -> Value {
    let message = "Pod was rejected: Node didn't have enough resource. ".repeat(5);
    json!({"status": {"reason": "OutOfmemory", "message": message}})
}

fn assert_same(paged: &Plan, family: &Snapshot, settings: &Value) {
    let whole = revkeeper_policy::plan(family, &rules::read_settings(settings).unwrap());
    let (found, wanted) = (lines(paged), lines(&whole));
    assert_eq!(found.iter().zip(&wanted).find(|(found, wanted)| found != wanted), None, "{settings}");
    assert_eq!((found.len(), paged.look_again), (wanted.len(), whole.look_again), "{settings}");
    assert_eq!(paged.memory.timers, whole.memory.timers);
}

/// kubernetes/kubernetes#72593 had 6,283 under one ReplicaSet. Kubernetes starts collecting at 12,500.
#[test]
fn thousands_of_dead_pods_are_trimmed_to_the_cap() {
    for dead in [6_283, 12_500] {
        let family = family(&json!({
            "deployment/web": {},
            "replicaset/web-2": {"replicas": 2},
            "pod/web-2-up": {"count": 2},
            "pod/web-2-dead": {"count": dead, "died": "1s", "patch": rejected()},
        }));
        assert!(hosts::question(&family, &Value::Null).to_string().len() > 2 << 20);
        let plan = hosts::plan(&family, &Value::Null);
        let deleted = plan.directives.iter().filter(|directive| directive.action() == Action::Delete);
        let mut ranks: Vec<usize> = deleted.map(|it| it.target.name["web-2-dead".len()..].parse().unwrap()).collect();
        ranks.sort_unstable();
        assert!(ranks.into_iter().eq(51..=dead), "all but the latest 50 go");
        assert_same(&plan, &family, &Value::Null);
    }
}

#[test]
fn a_storm_that_fills_several_pages_is_reported_once() {
    let family = family(&json!({
        "deployment/web": {},
        "replicaset/web-2": {"replicas": 2},
        "pod/web-2-up": {"count": 2},
        "pod/web-2-dead": {"count": 12_500, "age": "30s", "died": "1s", "patch": rejected()},
    }));
    assert!(pages(&family).count() > 2);
    let plan = merge(pages(&family).map(|page| revkeeper_policy::plan(&page, &Settings::default())));
    assert_eq!(plan.directives.iter().filter(|directive| &*directive.rule == "pod-storm").count(), 1);
    assert_same(&plan, &family, &Value::Null);
}

#[test]
fn pages_add_up_to_the_plan_for_the_whole_family() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..12 {
        let mut sketches = json!({
            "deployment/web": {"template": 3, "historyLimit": 0},
            "replicaset/web-1": {"keep": round % 4 == 1},
            "replicaset/web-2": {},
            "replicaset/web-3": {"replicas": 2},
        });
        if round % 4 == 2 {
            sketches.as_object_mut().unwrap().remove("deployment/web");
        }
        for batch in 0..12 {
            sketches[format!("pod/web-{}-b{batch}x", batch % 3 + 1)] = json!({
                "count": random.u32(100..400),
                "died": format!("{}s", random.u32(..4_000)),
                "age": random.choice(["1m", "1d"]),
                "keep": random.u8(..8) == 0,
                "deleted": (random.u8(..8) == 0).then_some("1h"),
                "patch": rejected(),
            });
        }
        let family = family(&sketches);
        assert!(pages(&family).count() > 2);
        for _ in 0..4 {
            let [keep, cap] = [(); 2].map(|()| if random.bool() { random.u32(..5) } else { random.u32(..3_000) });
            let [after, old] = [(); 2].map(|()| format!("{}s", random.u32(..4_000)));
            let rule = json!({"keepNewest": keep, "maxPerOwner": cap, "after": after, "supersededAfter": old});
            let document = json!({"rules": {"dead-pod": rule}});
            let settings = rules::read_settings(&document).unwrap();
            assert_same(
                &merge(pages(&family).map(|page| revkeeper_policy::plan(&page, &settings))),
                &family,
                &document,
            );
        }
    }
}
