//! Reading manifests, and telling whether one has been applied.

use revkeeper_inventory::manifest::{self, difference};
use serde_json::{Value, json};

fn names(text: &str) -> Result<Vec<String>, String> {
    let all = manifest::read(text.as_bytes()).map_err(|error| error.to_string())?;
    Ok(all.iter().map(|it| format!("{}/{}", it.kind, it.name.as_deref().unwrap_or("?"))).collect())
}

#[test]
fn it_reads_what_tools_print() {
    let text = "Pulled: registry.example/shop:1\n---\n# Source: shop/templates/none.yaml\n---\n\
        apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  labels: {app: a, app: b}\n---\n\
        {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Service, metadata: {name: web}}]}\n---\n\
        {apiVersion: v1, kind: List, items: null}\n---\n\
        {apiVersion: batch/v1, kind: Job, metadata: {generateName: seed-}}\n---\n";
    assert_eq!(names(text).unwrap(), ["Deployment/web", "Service/web", "Job/?"]);
    assert_eq!(names(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), names(text));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let first = "{apiVersion: v1, kind: Service, metadata: {name: web}}\n---\n";
    for (second, cause) in [
        ("a: [", "line 3"),
        ("{apiVersion: apps/v1, metadata: {name: web}}", "object 2, after Service web: it has no kind"),
        ("{apiVersion: app/v1, kind: Deployment, metadata: {name: web}}", "should be Deployment in apps/v1"),
        ("{apiVersion: apps/v1, kind: Deployment, metadata: {name: '{{ .Name }}'}}", "no usable metadata.name"),
    ] {
        let error = names(&format!("{first}{second}")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

/// A Deployment whose one container has these fields.
fn with(container: &Value) -> Value {
    let mut container = container.clone();
    container["name"] = "app".into();
    json!({"spec": {"replicas": 2, "selector": {}, "template": {"spec": {"containers": [container]}}}})
}

fn owned(mut object: Value, managers: &Value) -> Value {
    object["metadata"]["managedFields"] = managers.clone();
    object
}

fn manager(operation: &str, time: &str, of_container: &Value) -> Value {
    let containers = json!({"f:containers": {r#"k:{"name":"app"}"#: of_container}});
    let fields = json!({"f:spec": {"f:selector": {}, "f:template": {"f:spec": containers}}});
    json!({"operation": operation, "time": time, "fieldsV1": fields})
}

fn of_container(wanted: &Value, live: &Value) -> Option<String> {
    Some(difference(wanted, live)?.replace("spec.template.spec.containers[app].", ""))
}

#[test]
fn defaults_spellings_and_what_webhooks_add_are_no_difference() {
    for (wanted, live) in [
        (
            json!({"image": "web:2"}),
            json!({"image": "mirror.example/library/web:2@sha256:0a", "imagePullPolicy": "Always"}),
        ),
        (json!({"image": "quay.io/shop/web:2"}), json!({"image": "mirror.example/shop/web:2"})),
        (
            json!({"resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}),
            json!({"resources": {"limits": {"cpu": "500m", "memory": "1Gi"}}}),
        ),
        (
            json!({"env": [{"name": "A", "value": ""}], "args": [], "stdin": false, "ports": null}),
            json!({"env": [{"name": "B"}, {"name": "A"}]}),
        ),
        (
            json!({"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}),
            json!({"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]}),
        ),
        (json!({"probe": {"timeoutSeconds": 0}}), json!({"probe": {"timeoutSeconds": 1}})),
        (json!({"resources": {"requests": {"cpu": 0.0001}}}), json!({"resources": {"requests": {"cpu": "1m"}}})),
        (json!({"secret": {"defaultMode": 420}}), json!({"secret": {"defaultMode": "0644"}})),
        (json!({"secret": {"defaultMode": "0644"}}), json!({"secret": {"defaultMode": 420}})),
    ] {
        assert_eq!(of_container(&with(&wanted), &with(&live)), None, "{wanted}");
    }
    let octal = manifest::read(
        "{apiVersion: v1, kind: A, metadata: {name: a}, spec: {suspend: no, a: {defaultMode: 0400}}}".as_bytes(),
    )
    .unwrap();
    assert_eq!(difference(&octal[0].body, &json!({"spec": {"a": {"defaultMode": 256}}})), None);
}

#[test]
fn a_difference_is_named_and_only_an_image_is_quoted() {
    for (wanted, live, said) in [
        (json!({"image": "web:2"}), json!({"image": "web:12"}), "image is web:12, and not web:2"),
        (json!({"image": "web:2"}), json!({"image": "oldweb:2"}), "image is oldweb:2, and not web:2"),
        (
            json!({"env": [{"name": "A", "value": "new"}]}),
            json!({"env": [{"name": "A", "value": "old"}]}),
            "env[A].value has another value",
        ),
        (
            json!({"env": [{"name": "A", "value": ""}]}),
            json!({"env": [{"name": "A", "value": "old"}]}),
            "env[A].value has another value",
        ),
        (json!({"args": ["a"]}), json!({"args": ["a", "b"]}), "args has another value"),
        (json!({"args": []}), json!({"args": ["a"]}), "args has another value"),
        (
            json!({"env": [{"name": "A"}, {"name": "B", "value": "$(A)"}]}),
            json!({"env": [{"name": "B", "value": "$(A)"}, {"name": "A"}]}),
            "env has another order",
        ),
        (json!({"tty": true}), json!({}), "tty is missing"),
        (
            json!({"securityContext": {"runAsUser": 0}}),
            json!({"securityContext": {"runAsUser": 1000}}),
            "securityContext.runAsUser has another value",
        ),
    ] {
        assert_eq!(of_container(&with(&wanted), &with(&live)).as_deref(), Some(said));
    }
}

#[test]
fn what_the_applier_still_owns_has_not_been_removed() {
    let live = with(&json!({"command": ["run"], "env": [{"name": "A", "value": "1"}]}));
    let fields = json!({"f:command": {}, "f:env": {r#"k:{"name":"A"}"#: {"f:name": {}, "f:value": {}}}});
    let by = |operation, fields| owned(live.clone(), &json!([manager(operation, "1", fields)]));
    let (without_command, without_variable) =
        (with(&json!({"env": [{"name": "A", "value": "1"}]})), with(&json!({"command": ["run"]})));
    assert_eq!(of_container(&without_command, &by("Apply", &fields)).unwrap(), "command is still there");
    assert_eq!(of_container(&without_variable, &by("Update", &fields)).unwrap(), "env[A] is still there");
    assert_eq!(
        of_container(&without_variable, &by("Apply", &json!({"f:command": {}}))),
        None,
        "a webhook has added it"
    );
}

#[test]
fn kubectls_copy_excuses_a_rewrite_but_no_undo() {
    let wanted = with(&json!({"workingDir": "/new"}));
    let mut applier = manager("Update", "1", &json!({}));
    applier["fieldsV1"]["f:metadata"] =
        json!({"f:annotations": {"f:kubectl.kubernetes.io/last-applied-configuration": {}}});
    let live = |copy: &Value, managers| {
        let mut live = owned(with(&json!({"workingDir": "/other"})), &managers);
        live["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": copy.to_string()});
        live
    };
    assert_eq!(of_container(&wanted, &live(&wanted, json!([applier]))), None);
    let undo = json!({"time": "2", "fieldsV1": {"f:spec": {"f:template": {"f:spec": {}}}}});
    assert_eq!(of_container(&wanted, &live(&wanted, json!([applier, undo]))).unwrap(), "workingDir has another value");
    let earlier = with(&json!({"workingDir": "/new", "command": ["run"]}));
    assert_eq!(of_container(&wanted, &live(&earlier, json!([applier]))).unwrap(), "command is still there");
}

#[test]
fn replicas_count_unless_something_has_scaled_the_workload() {
    let (wanted, live) = (json!({"spec": {"replicas": 2}}), json!({"spec": {"replicas": 5}}));
    assert_eq!(difference(&wanted, &live).unwrap(), "spec.replicas has another value");
    assert_eq!(difference(&wanted, &owned(live, &json!([{"subresource": "scale"}]))), None);
}

#[test]
fn a_config_maps_data_is_compared_exactly_and_never_quoted() {
    let holding = |image| json!({"data": {"image": image}});
    assert_eq!(difference(&holding("a.io/x:1"), &holding("b.io/x:1")).unwrap(), "data.image has another value");
}

#[test]
fn a_removal_shows_in_every_kind_unless_the_field_is_a_controllers() {
    let by = |live: &Value, fields: &[Value]| {
        let manager =
            |(at, fields): (usize, &Value)| json!({"operation": "Apply", "time": at.to_string(), "fieldsV1": fields});
        owned(live.clone(), &fields.iter().enumerate().map(manager).collect())
    };
    let cron_job = by(
        &json!({"spec": {"schedule": "@daily", "suspend": true}}),
        &[json!({"f:spec": {"f:schedule": {}, "f:suspend": {}}})],
    );
    assert_eq!(difference(&json!({"spec": {"schedule": "@daily"}}), &cron_job).unwrap(), "spec.suspend is still there");

    let ports = json!({"f:spec": {"f:ports": {r#"k:{"port":80}"#: {}, r#"k:{"port":81}"#: {}}}});
    let service = by(&json!({"spec": {"ports": [{"port": 80}, {"port": 81}]}}), &[ports]);
    assert_eq!(
        difference(&json!({"spec": {"ports": [{"port": 80}]}}), &service).unwrap(),
        "spec.ports[81] is still there"
    );

    let (wanted, live) = (json!({"data": {"a": "1"}}), json!({"data": {"a": "1", "ca": "2"}}));
    assert_eq!(
        difference(&wanted, &by(&live, &[json!({"f:data": {"f:a": {}, "f:ca": {}}})])).unwrap(),
        "data.ca is still there"
    );
    assert_eq!(
        difference(&wanted, &by(&live, &[json!({"f:data": {"f:a": {}}}), json!({"f:data": {"f:ca": {}}})])),
        None
    );
}
