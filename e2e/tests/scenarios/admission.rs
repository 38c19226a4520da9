//! Each admission rule refuses its case, through the API server.

use revkeeper_e2e::{
    Namespace,
    manifest::{self, merged},
    until,
};
use serde_json::json;

use crate::support::{assert_contains, eager, shop};

const NO_SUCH_UID: &str = "00000000-0000-0000-0000-000000000000";

#[test]
fn a_retired_replica_set_cannot_be_scaled_up_and_the_advice_works() {
    let shop = shop("retired-scale-up", 2);
    shop.roll_out("web", "web:2");
    let old = shop.replica_set("web:1");
    let advice = "rollout undo deployment/web -n retired-scale-up --to-revision=1";

    for attempt in [format!("scale {old} --replicas=5"), format!(r#"patch {old} -p {{"spec":{{"replicas":5}}}}"#)] {
        shop.try_kubectl(&attempt).fails(1, "revkeeper retired-scale-up").says(advice);
    }
    assert_eq!(shop.replica_set("web:1")["metadata"]["generation"], old["metadata"]["generation"]);

    shop.kubectl(advice);
    shop.await_complete("web");
    assert_eq!(shop.serving("web:1").len(), 2);
}

#[test]
fn a_pod_cannot_be_made_for_a_retired_replica_set() {
    let shop = shop("retired-pod", 1);
    shop.roll_out("web", "web:2");

    shop.try_apply(&manifest::pod_of(&shop.replica_set("web:1"), "old")).fails(1, "revkeeper retired-pod");
    shop.apply(&manifest::pod_of(&shop.replica_set("web:2"), "current"));
}

#[test]
fn an_object_with_a_wrong_owner_is_refused() {
    let shop = shop("wrong-owner", 1);
    let owners = [shop.replica_set("web:1"), shop.await_complete("web")];

    for (object, owner) in [manifest::pod("stray"), manifest::workload("ReplicaSet", "stray")].into_iter().zip(owners) {
        for mistake in [json!({"uid": NO_SUCH_UID}), json!({"name": "nobody"})] {
            let metadata = json!({"ownerReferences": [merged(owner.as_owner(), mistake)]});
            shop.try_apply(&merged(object.clone(), json!({"metadata": metadata}))).fails(1, "revkeeper wrong-owner");
        }
    }
}

#[test]
fn the_keep_label_lifts_the_guard() {
    let shop = shop("admission-keep", 1);
    shop.roll_out("web", "web:2");
    let scale_up = format!("scale {} --replicas=1", shop.replica_set("web:1"));
    shop.try_kubectl(&scale_up).fails(1, "revkeeper retired-scale-up");

    shop.kubectl("label deployment/web revkeeper/keep=true");
    shop.kubectl(&scale_up);
}

#[test]
fn a_restored_pod_without_an_owner_is_admitted() {
    let shop = Namespace::shared("restored");
    let labels = json!({"app": "web", "pod-template-hash": "7cc558855f"});

    let output = shop.try_apply(&merged(manifest::pod("web"), json!({"metadata": {"labels": labels}}))).succeeds();

    assert_eq!(output.stderr, "");
    until("the pod to serve", || shop.serving("web:1").len() == 1);
}

#[test]
fn the_audit_scanner_is_told_of_leftovers_and_of_nothing_else() {
    let shop = shop("stored", 1);
    let dead = shop.dead_pod("web");
    shop.roll_out("web", "web:2");
    let server = shop.cluster.policy_server(&eager()).unwrap();

    let response = server.audit(&dead);
    assert_eq!(response["allowed"], false, "{response}");
    assert_contains(response["status"]["message"].as_str().unwrap(), &format!("revkeeper dead-pod: delete {dead}"));

    for sound in [shop.serving("web:2").remove(0), shop.replica_set("web:2"), shop.replica_set("web:1")] {
        let response = server.audit(&sound);
        assert!(response["allowed"] == true && response["warnings"].is_null(), "{sound}: {response}");
    }
}

#[test]
fn a_policy_server_does_not_start_with_mistyped_settings() {
    let shop = Namespace::shared("mistyped");

    let refusal = shop.cluster.policy_server(&json!({"rules": {"dead-pod": {"afetr": "5m"}}})).err().unwrap();

    assert_contains(&refusal, "rules.dead-pod.afetr");
}

#[test]
fn deleting_the_current_replica_set_draws_a_warning_and_an_old_one_does_not() {
    let shop = shop("current-delete", 2);
    shop.roll_out("web", "web:2");
    let delete = |image| shop.try_kubectl(&format!("delete {} --dry-run=server", shop.replica_set(image))).succeeds();

    assert_contains(&delete("web:2").stderr, "Warning: revkeeper current-delete: revision 2");
    assert_eq!(delete("web:1").stderr, "");
}
