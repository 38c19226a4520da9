//! Every form in which a pod template refers to a ConfigMap or Secret.

use revkeeper_policy::model::{Use, uses_in};
use serde_json::{Value, json};

fn uses(spec: &Value) -> Vec<Use> {
    uses_in(&json!({"spec": spec}))
}

/// `KIND NAME [keys, or *] required [keys]`, sorted.
fn found(spec: &Value) -> Vec<String> {
    let line = |it: Use| {
        let keys = it.keys.as_ref().map_or("*".into(), |keys| keys.join(","));
        let need = if it.required { "required" } else { "optional" };
        format!("{it} {keys} {need} {}", it.required_keys.join(",")).trim_end().to_owned()
    };
    let mut lines: Vec<String> = uses(spec).into_iter().map(line).collect();
    lines.sort();
    lines
}

fn items(keys: &[&str]) -> Value {
    keys.iter().map(|key| json!({"key": key, "path": "elsewhere"})).collect()
}

fn variable(source: &str, key: &str, optional: bool) -> Value {
    json!({"name": "X", "valueFrom": {source: {"name": "x", "key": key, "optional": optional}}})
}

#[test]
fn volumes_plain_and_projected() {
    for (kind, field, name) in [("ConfigMap", "configMap", "name"), ("Secret", "secret", "secretName")] {
        for (mut source, expected) in [
            (json!({}), "* required"),
            (json!({"items": []}), "* required"),
            (json!({"optional": false}), "* required"),
            (json!({"optional": true}), "* optional"),
            (json!({"items": items(&["b", "a", "b"])}), "a,b required a,b"),
            (json!({"items": items(&["a"]), "optional": true}), "a optional"),
        ] {
            let (expected, mut projected) = ([format!("{kind} x {expected}")], source.clone());
            (source[name], projected["name"]) = ("x".into(), "x".into());
            assert_eq!(found(&json!({"volumes": [{"name": "v", field: source}]})), expected);
            let sources = json!([{"serviceAccountToken": {"path": "token"}}, {field: projected}]);
            assert_eq!(found(&json!({"volumes": [{"name": "v", "projected": {"sources": sources}}]})), expected);
        }
    }
}

#[test]
fn variables_in_containers_and_init_containers() {
    for list in ["containers", "initContainers"] {
        for (container, expected) in [
            (json!({"env": [variable("configMapKeyRef", "a", false)]}), "ConfigMap x a required a"),
            (json!({"env": [variable("secretKeyRef", "a", true)]}), "Secret x a optional"),
            (json!({"envFrom": [{"prefix": "P", "secretRef": {"name": "x"}}]}), "Secret x * required"),
            (json!({"envFrom": [{"configMapRef": {"name": "x", "optional": true}}]}), "ConfigMap x * optional"),
        ] {
            assert_eq!(found(&json!({list: [{"name": "first"}, container]})), [expected], "{list}");
        }
    }
}

#[test]
fn references_to_one_object_are_merged_in_any_order() {
    let mut env =
        [("b", true), ("c", false), ("a", false)].map(|(key, optional)| variable("secretKeyRef", key, optional));
    let forwards = json!({"containers": [{"env": env}]});
    env.reverse();
    assert_eq!(found(&forwards), ["Secret x a,b,c required a,c"]);
    assert_eq!(uses(&forwards), uses(&json!({"containers": [{"env": env}]})));

    let mut whole = forwards.clone();
    whole["volumes"] = json!([{"secret": {"secretName": "x", "optional": true}}, {"configMap": {"name": "x"}}]);
    assert_eq!(found(&whole), ["ConfigMap x * required", "Secret x * required a,c"]);
    let mut ids: Vec<_> = uses(&whole).iter().chain(&uses(&forwards)).map(Use::id).collect();
    ids.sort();
    ids.dedup();
    assert_eq!(ids.len(), 3, "another kind, or other keys, is another record");
}

#[test]
fn what_a_container_does_not_consume_is_left_out() {
    let spec = json!({
        "imagePullSecrets": [{"name": "pull"}],
        "volumes": [
            {"name": "secret", "emptyDir": {}},
            {"csi": {"nodePublishSecretRef": {"name": "driver"}}},
            {"rbd": {"secretRef": {"name": "driver"}}},
            {"configMap": {"name": "../secrets/x"}},
            {"configMap": {}},
            {"secret": null},
            7,
        ],
        "containers": [{"env": [{"value": "x"}, {"valueFrom": {"fieldRef": {"fieldPath": "x"}}}], "envFrom": "x"}],
    });
    assert_eq!(found(&spec), [""; 0]);
}
