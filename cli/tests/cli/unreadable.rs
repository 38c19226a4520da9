//! An object in a dump that cannot be decoded makes only its own family unknown.

use serde_json::{Value, json};

use crate::program::{DEAD_PODS, File, directives, read, scan_input};

const ORPHAN: &str = "tests/dumps/orphan-replaced.json";
const ENFORCING: &str = "rules: {orphan-replicaset: {mode: enforce, after: 0s}}";

fn items(path: &str, namespace: &str) -> Vec<Value> {
    let mut items = serde_json::from_str::<Value>(&read(path)).unwrap()["items"].as_array().unwrap().clone();
    items.iter_mut().for_each(|item| item["metadata"]["namespace"] = namespace.into());
    items
}

fn first<'a>(items: &'a mut [Value], kind: &str) -> &'a mut Value {
    items.iter_mut().find(|item| item["kind"] == kind).unwrap()
}

/// The plan, which is the same for JSON and for YAML.
fn plan(items: &[Value]) -> Value {
    let (list, settings) = (json!({"apiVersion": "v1", "kind": "List", "items": items}), File::with(ENFORCING));
    let [from_json, from_yaml] = [list.to_string(), serde_saphyr::to_string(&list).unwrap()]
        .map(|dump| scan_input(&["-f", "-", "-o", "json", "--complete", "--settings", settings.path()], dump).json());
    assert_eq!(from_json, from_yaml);
    from_json
}

fn notes(plan: &Value) -> Vec<&str> {
    let unknown = plan["kept"].as_array().unwrap().iter().filter(|note| note["rule"].is_null());
    unknown.map(|note| note["reason"].as_str().unwrap()).collect()
}

#[test]
fn its_family_is_left_alone_with_the_cause_and_others_are_judged() {
    let healthy = items(DEAD_PODS, "healthy");
    let expected = plan(&healthy);
    assert!(!directives(&expected).is_empty());
    let faults = [
        ("Deployment", "spec", "paused", json!("hunter2")),
        ("ReplicaSet", "status", "replicas", json!(-1)),
        ("Pod", "status", "conditions", json!([{"type": ["hunter2"]}])),
        ("Pod", "spec", "nodeName", json!({"a": 1})),
    ];
    for (kind, part, field, value) in faults {
        let mut odd = items(DEAD_PODS, "odd");
        let object = first(&mut odd, kind);
        object[part][field] = value;
        let name = object["metadata"]["name"].as_str().unwrap();
        let cause = format!("{kind} {name} cannot be read: {part}.{field} has an unexpected value");

        let plan = plan(&[odd, healthy.clone()].concat());

        assert_eq!((directives(&plan), notes(&plan)), (directives(&expected), vec![&*cause]));
    }
}

#[test]
fn an_orphan_stays_if_it_might_be_adopted_succeeded_or_sent_traffic() {
    let whole = items(ORPHAN, "shop");
    let deletes = |plan: &Value| directives(plan).iter().any(|directive| directive["action"] == "delete");
    assert!(deletes(&plan(&whole)));
    let beside = |kind, api_version, spec: Value| {
        let metadata = json!({"namespace": "shop", "name": "other", "uid": "other"});
        let other = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        plan(&[whole.clone(), vec![other]].concat())
    };

    let mut succeeded = whole.clone();
    first(&mut succeeded, "Deployment")["spec"]["paused"] = json!(7);
    let cases = [
        (plan(&succeeded), "might adopt or succeed it"),
        (beside("Deployment", "apps/v1", json!({"selector": 7})), "might adopt or succeed it"),
        (beside("Service", "v1", json!({"selector": 7})), "might send it traffic"),
    ];
    for (plan, cause) in cases {
        assert!(!deletes(&plan) && notes(&plan).iter().any(|note| note.contains(cause)), "{plan:#}");
    }
    let unrelated = json!({"paused": 7, "selector": {"matchLabels": {"app": "other"}}});
    assert!(deletes(&beside("Deployment", "apps/v1", unrelated)));
}
