//! The template digest: equal exactly when Kubernetes would start no rollout.

use fastrand::Rng;
use revkeeper_policy::model::Template;
use serde_json::{Value, json};

fn template(memory: Value, cpu: Value) -> Value {
    json!({
        "metadata": {"labels": {"app": "web"}, "annotations": {"limits": "1Gi"}},
        "spec": {
            "containers": [{
                "name": "app",
                "args": ["--port", "80"],
                "env": [{"name": "HEAP", "value": "1Gi"}],
                "resources": {"limits": {"memory": memory}, "requests": {"cpu": cpu}},
            }],
            "volumes": [{"name": "tmp", "emptyDir": {"sizeLimit": memory}}],
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": false,
            "fieldFromTheFuture": {"depth": [1, {"on": true}]},
        },
    })
}

/// One template, written in a random one of its forms.
fn some_form(random: &mut Rng, gibibytes: u64, cores: u64) -> Value {
    let bytes = gibibytes << 30;
    let memory =
        [json!(format!("{gibibytes}Gi")), json!(format!("{}Mi", bytes >> 20)), json!(bytes.to_string()), json!(bytes)];
    let cpu = [
        json!(format!("{cores}500m")),
        json!(format!("{cores}.5")),
        json!(format!("{cores}5e-1")),
        json!(cores as f64 + 0.5),
    ];
    let mut template = template(random.choice(memory).unwrap(), random.choice(cpu).unwrap());
    for (place, key) in [("/metadata", "creationTimestamp"), ("/spec", "nodeSelector"), ("/spec/containers/0", "ports")]
    {
        let nothing =
            if key == "nodeSelector" { vec![json!({})] } else { vec![json!(""), json!([]), json!({"a": null})] };
        if random.bool() {
            template.pointer_mut(place).unwrap()[key] = random.choice(nothing).filter(|_| random.bool()).into();
        }
    }
    if random.bool() {
        template["metadata"]["labels"]["pod-template-hash"] = random.u32(..).to_string().into();
    }
    template
}

fn equal(a: &Value, b: &Value) -> bool {
    Template::of(a).equals(&Template::of(b))
}

/// The JSON pointer of every value below this one.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let below =
        |(key, child)| pointers(child).into_iter().chain([String::new()]).map(move |rest| format!("/{key}{rest}"));
    children.into_iter().flat_map(below).collect()
}

#[test]
fn the_form_of_a_value_never_matters_and_amounts_always_do() {
    let mut random = Rng::with_seed(3);
    for _ in 0..500 {
        let (memory, cpu) = (random.u64(1..5_000), random.u64(1..200));
        let one = some_form(&mut random, memory, cpu);
        assert!(equal(&one, &some_form(&mut random, memory, cpu)), "{one}");
        assert!(!equal(&one, &some_form(&mut random, memory + 1, cpu)), "{one}");
        assert!(!equal(&one, &some_form(&mut random, memory, cpu + 1)), "{one}");
    }
}

#[test]
fn changing_or_dropping_any_value_is_a_new_template() {
    let original = template(json!("1Gi"), json!("1"));
    for pointer in pointers(&original) {
        for other in [json!("other"), json!(7), Value::Null] {
            let mut changed = original.clone();
            *changed.pointer_mut(&pointer).unwrap() = other;
            assert!(!equal(&original, &changed), "{pointer}");
        }
    }
}

#[test]
fn what_only_looks_like_another_form_is_a_change() {
    let original = template(json!("1Gi"), json!("1"));
    let changes = [
        ("/spec/containers/0/env/0/value", json!("1073741824")),
        ("/metadata/annotations/limits", json!("1073741824")),
        ("/spec/containers/0/resources/limits/memory", json!("1G")),
        ("/spec/containers/0/args", json!(["80", "--port"])),
        ("/spec/containers/0/args", json!(["--port", "80", ""])),
        ("/metadata/labels", json!({"app": "web", "canary": ""})),
        ("/metadata/annotations", json!({"limits": "1Gi", "pod-template-hash": "1"})),
    ];
    for (pointer, value) in changes {
        let mut changed = original.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        assert!(!equal(&original, &changed), "{pointer}");
    }
}
