//! One table of obstacles, run against every source of restarts and every strategy. None of them may cost a pod.

use revkeeper_cases::{builder::merge, case::Case};
use revkeeper_policy::protocol::{Action, Directive, Plan, Write};
use serde::Deserialize;
use serde_json::{Value, json};

const STRATEGIES: [&str; 4] = ["auto", "evict", "surge", "rollout"];

/// Each asks for the three pods of `web` to be replaced.
fn sources() -> [(&'static str, Value); 4] {
    let request = json!({"restartBefore": "100s"});
    let change = |opt_in: Value| json!({"configBefore": "100s", "stage": "90s", "annotations": opt_in});
    let own = change(json!({"revkeeper/on-config-change": "evict"}));
    let mut both = own.clone();
    merge(&mut both, &request);
    [
        ("a request", request),
        ("a change of config", own),
        ("Reloader's opt-in", change(json!({"reloader.stakater.com/auto": "true"}))),
        ("a request and a change", both),
    ]
}

/// What stands in the way, and words that the plan has to say about it.
fn obstacles() -> Vec<(Value, &'static str)> {
    let web = |change: Value| json!({"objects": {"deployment/web": change}});
    let replacement = |pod: Value| {
        let mut objects = json!({"objects": {"pod/web-2-c": {"age": "50s"}}});
        merge(&mut objects["objects"]["pod/web-2-c"], &pod);
        objects
    };
    let failed_surge = json!({"revkeeper/surge": "failed/1780315130/1780315140/it crashed"});
    vec![
        (web(json!({"paused": true})), "paused"),
        (web(json!({"keep": true})), "revkeeper/keep"),
        (web(json!({"unobserved": true})), "has not seen its latest change"),
        (web(json!({"total": 4})), "middle of a rollout"),
        (web(json!({"replicas": 2})), "scaling down"),
        (web(json!({"annotations": {"revkeeper/allow-downtime": "yes"}})), "not true or false"),
        (json!({"objects": {"pod/web-2-a": {"app": "debug"}}}), "no longer matches its selector"),
        (json!({"objects": {"pod/web-2-a": {"annotations": failed_surge}}}), "it crashed"),
        (json!({"config": {"Secret db": {"fault": "missing"}}}), "required and missing"),
        (json!({"config": {"Secret db": {"fault": "unreadable"}}}), "could not be read"),
        (replacement(json!({"unready": true})), "web-2-c is not ready"),
        (replacement(json!({"readyFor": "6s"})), "has not stayed up"),
        (replacement(json!({"readyFor": "1s", "crashed": "2 2s"})), "has crashed"),
        (replacement(json!({"waiting": "CrashLoopBackOff"})), "CrashLoopBackOff"),
        (replacement(json!({"waiting": "ImagePullBackOff"})), "ImagePullBackOff"),
        (
            json!({"turn": "none", "rules": {"restart": {"maxWorkloads": 1}, "config-change": {"maxWorkloads": 1}}}),
            "not its turn",
        ),
    ]
}

fn plan(source: &Value, strategy: &str, obstacle: &Value) -> Plan {
    let mut case = json!({
        "objects": {
            "deployment/web": {"replicas": 3, "secrets": ["db"], "annotations": {"revkeeper/restart-strategy": strategy}},
            "replicaset/web-2": {"replicas": 3},
            "pod/web-2-a": {},
            "pod/web-2-b": {},
            "pod/web-2-c": {},
        },
        "config": {"Secret db": {"record": "v1-k.old.1", "changed": "100s"}},
        "rules": {"config-change": {"waveAndReloader": true}},
    });
    merge(&mut case["objects"]["deployment/web"], source);
    merge(&mut case, obstacle);
    Case::deserialize(case).unwrap().plan()
}

fn takes_a_pod(directive: &Directive) -> bool {
    let stamps = directive.write().is_some_and(Write::starts_rollout);
    directive.action() == Action::Evict || directive.begins_surge() || stamps
}

#[test]
fn with_nothing_in_the_way_each_source_takes_one_step_by_each_strategy() {
    for (name, source) in sources() {
        for strategy in STRATEGIES {
            let plan = plan(&source, strategy, &json!({}));
            let steps: Vec<_> = plan.directives.iter().filter(|it| takes_a_pod(it)).collect();
            let [step] = steps[..] else { panic!("{name} by {strategy}: {steps:#?}") };
            let way = match (step.action(), step.begins_surge()) {
                (Action::Evict, _) => "evict",
                (_, true) => "surge",
                _ => "rollout",
            };
            assert_eq!(way, if strategy == "auto" { "evict" } else { strategy }, "{name}");
        }
    }
}

#[test]
fn no_obstacle_costs_a_pod_and_each_is_named() {
    for (obstacle, words) in obstacles() {
        for (name, source) in sources() {
            for strategy in STRATEGIES {
                let plan = plan(&source, strategy, &obstacle);
                let context = format!("{name} by {strategy}, with {obstacle}: {plan:#?}");
                assert!(!plan.directives.iter().any(takes_a_pod), "{context}");
                let mut reasons =
                    plan.directives.iter().map(Directive::reason).chain(plan.kept.iter().map(|it| it.reason.clone()));
                assert!(reasons.any(|reason| reason.contains(words)), "{context}");
            }
        }
    }
}
