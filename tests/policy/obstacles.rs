//! One table of obstacles, run against every source of restarts and every strategy. None of them may cost a pod.

use revkeeper_cases::{
    builder::{ago, merge},
    case::Case,
};
use revkeeper_policy::protocol::{Action, Directive, Plan, Write};
use serde::Deserialize;
use serde_json::{Value, json};

const EVERY_STRATEGY: &[&str] = &["auto", "evict", "surge", "rollout"];

struct Source {
    name: &'static str,
    /// These are enforced, whatever their default mode.
    rules: &'static [&'static str],
    /// Those that it can follow. `Demand::before` alone gives `auto` and `evict`.
    strategies: &'static [&'static str],
    /// Merged into `deployment/web`. It asks for the three pods to be replaced, as of 100 seconds ago.
    workload: Value,
}

fn sources() -> Vec<Source> {
    let request = json!({"labels": {"revkeeper/restart-before": ago("100s").unix().to_string()}});
    let change = |opt_in: Value| json!({"configBefore": "100s", "stage": "90s", "annotations": opt_in});
    let own = change(json!({"revkeeper/on-config-change": "evict"}));
    let reloaders = change(json!({"reloader.stakater.com/auto": "true"}));
    let mut both = own.clone();
    merge(&mut both, &request);
    let strategies = EVERY_STRATEGY;
    vec![
        Source { name: "a request", rules: &["restart"], strategies, workload: request },
        Source { name: "a change of config", rules: &["config-change"], strategies, workload: own },
        Source { name: "Reloader's opt-in", rules: &["config-change"], strategies, workload: reloaders },
        Source { name: "a request and a change", rules: &["restart", "config-change"], strategies, workload: both },
    ]
}

/// What stands in the way, and words that the plan has to say about it.
fn obstacles(source: &Source) -> Vec<(Value, &'static str)> {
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
        (json!({"turn": "none", "rules": for_each_rule(source, &json!({"maxWorkloads": 1}))}), "in line for a turn"),
    ]
}

fn for_each_rule(source: &Source, settings: &Value) -> Value {
    source.rules.iter().map(|rule| (*rule, settings.clone())).collect()
}

fn plan(source: &Source, strategy: &str, obstacle: &Value) -> Plan {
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
    merge(&mut case["objects"]["deployment/web"], &source.workload);
    merge(&mut case["rules"], &for_each_rule(source, &json!({"mode": "enforce"})));
    merge(&mut case, obstacle);
    Case::deserialize(case).unwrap().plan()
}

fn takes_a_pod(directive: &Directive) -> bool {
    let stamps = directive.write().is_some_and(Write::starts_rollout);
    directive.action() == Action::Evict || directive.begins_surge() || stamps
}

#[test]
fn with_nothing_in_the_way_each_source_takes_one_step_by_each_strategy() {
    for source in sources() {
        let name = source.name;
        for &strategy in source.strategies {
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
    for source in sources() {
        for (obstacle, words) in obstacles(&source) {
            for strategy in source.strategies {
                let plan = plan(&source, strategy, &obstacle);
                let context = format!("{} by {strategy}, with {obstacle}: {plan:#?}", source.name);
                assert!(!plan.directives.iter().any(takes_a_pod), "{context}");
                let mut reasons =
                    plan.directives.iter().map(Directive::reason).chain(plan.kept.iter().map(|it| it.reason.clone()));
                assert!(reasons.any(|reason| reason.contains(words)), "{context}");
            }
        }
    }
}
