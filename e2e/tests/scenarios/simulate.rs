//! `simulate delete`, against what the real garbage collector then does.

use std::collections::{BTreeMap, HashMap};

use revkeeper_e2e::{Namespace, Object, eventually, manifest, until};
use serde_json::{Value, json};

use crate::support::{assert_contains, shop};

const KINDS: [&str; 5] = ["Deployment", "ReplicaSet", "Pod", "ConfigMap", "Secret"];
const FINALIZER: &str = "example.com/hold";

fn objects(shop: &Namespace) -> Vec<Object> {
    KINDS.iter().flat_map(|kind| shop.list(kind)).collect()
}

fn owners(object: &Object) -> &[Value] {
    object["metadata"]["ownerReferences"].as_array().map_or(&[], Vec::as_slice)
}

fn reference(owner: &Object, blocks: bool) -> Value {
    manifest::merged(owner.as_owner(), json!({"controller": false, "blockOwnerDeletion": blocks}))
}

fn owned(shop: &Namespace, kind: &str, name: &str, owners: &[Value]) -> Object {
    shop.post(&json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "ownerReferences": owners}}))
}

/// Returns once the collector has seen every earlier change: it has then removed a newer object of each kind.
fn let_the_collector_catch_up(shop: &Namespace) {
    let absent = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"}]);
    let canaries = KINDS.map(|kind| {
        let base = match kind {
            "Pod" => manifest::pod("canary"),
            "ConfigMap" | "Secret" => json!({"apiVersion": "v1", "kind": kind}),
            _ => manifest::merged(manifest::workload(kind, "canary"), json!({"spec": {"replicas": 0}})),
        };
        let pause = if kind == "Deployment" { json!({"spec": {"paused": true}}) } else { json!({}) };
        let metadata = json!({"metadata": {"name": "canary", "ownerReferences": absent}});
        shop.post(&manifest::merged(manifest::merged(base, pause), metadata))
    });
    canaries.iter().for_each(|canary| shop.await_gone(canary));
}

/// Deployment `web` with two revisions, two pods and a Secret.
fn plain(shop: &Namespace) -> Object {
    let web = shop.roll_out("web", "web:2");
    owned(shop, "Secret", "tls", &[reference(&web, false)]);
    web
}

fn shared(shop: &Namespace) -> Object {
    let (web, api) = (plain(shop), shop.deploy(&manifest::deployment("api", 1)));
    let both = owned(shop, "ConfigMap", "both", &[reference(&web, true), reference(&api, true)]);
    owned(shop, "Secret", "under-both", &[reference(&both, true)]);
    let set = shop.replica_set("web:2");
    owned(shop, "ConfigMap", "two-levels", &[reference(&web, true), reference(&set, true)]);
    owned(shop, "ConfigMap", "of-set-and-api", &[reference(&set, false), reference(&api, false)]);
    web
}

fn blocked(shop: &Namespace) -> Object {
    let web = plain(shop);
    let blocking = owned(shop, "ConfigMap", "blocking", &[reference(&web, true)]);
    let passing = owned(shop, "ConfigMap", "not-blocking", &[reference(&web, false)]);
    let old = shop.replica_set("web:1");
    owned(shop, "Secret", "under-held", &[reference(&old, true)]);
    for held in [&shop.pods()[0], &blocking, &passing, &old, &web] {
        shop.patch(held, &json!({"metadata": {"finalizers": [FINALIZER]}}));
    }
    web
}

/// The same, with nothing to hold the Deployment itself, so that the cascade starts in every mode.
fn blocked_below(shop: &Namespace) -> Object {
    let web = blocked(shop);
    shop.patch(&web, &json!({"metadata": {"finalizers": null}}));
    web
}

/// What has become of each object, in the simulation's words. Those that are as they were are left out.
type Fates = BTreeMap<String, String>;

fn predicted(before: &[Object], steps: &[&Value]) -> Fates {
    let last = |object: &Object| {
        let event = steps.iter().rfind(|step| step["object"]["uid"] == object.uid())?["event"].as_str()?;
        Some((object.to_string(), if event == "marked" { "held" } else { event }.into()))
    };
    before.iter().filter_map(last).collect()
}

fn observed(shop: &Namespace, before: &[Object]) -> Fates {
    let now = objects(shop);
    let fate = |old: &Object| match now.iter().find(|new| new.uid() == old.uid()) {
        None => Some("deleted"),
        Some(new) if new.is_terminating() => Some("held"),
        Some(new) if owners(new) == owners(old) => None,
        Some(new) => Some(if owners(new).is_empty() { "orphaned" } else { "released" }),
    };
    before.iter().filter_map(|old| Some((old.to_string(), fate(old)?.into()))).collect()
}

/// It must get there, and must not merely be passing through.
fn settles_at(shop: &Namespace, before: &[Object], expected: &Fates) {
    until(&format!("{expected:#?}"), || observed(shop, before) == *expected);
    let_the_collector_catch_up(shop);
    assert_eq!(observed(shop, before), *expected);
}

/// For each UID that has gone since `revision`, the etcd revision at which it did.
fn departures(shop: &Namespace, revision: &str, expected: usize) -> HashMap<String, u64> {
    eventually("the watches to replay every deletion", || {
        let deleted = shop.replay(&KINDS, revision).into_iter().filter(|event| event["type"] == "DELETED");
        let departure = |event: Value| {
            let metadata = &event["object"]["metadata"];
            let departure = (metadata["uid"].as_str()?.to_owned(), metadata["resourceVersion"].as_str()?.parse().ok()?);
            (metadata["name"] != "canary").then_some(departure)
        };
        Some(deleted.filter_map(departure).collect::<HashMap<_, _>>()).filter(|all| all.len() >= expected)
    })
}

fn compare(name: &str, cascade: &str, build: fn(&Namespace) -> Object) {
    let shop = shop(&format!("simulate-{}-{cascade}", name.replace('_', "-")), 2);
    let target = build(&shop);
    let_the_collector_catch_up(&shop);
    let revkeeper = shop.revkeeper().policy(None);
    revkeeper.grant(&json!([{"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["list"]}]));
    let before = objects(&shop);
    let simulation = revkeeper.exec(&format!("simulate delete {target} --cascade={cascade} -o json")).succeeds().json();
    let steps: Vec<&Value> = simulation["steps"].as_array().unwrap().iter().collect();
    assert!(revkeeper.writes().is_empty());

    let start = owned(&shop, "ConfigMap", "start", &[]);
    shop.kubectl(&format!("delete {target} --cascade={cascade} --wait=false"));
    let at_once: Vec<&Value> = steps.iter().copied().filter(|step| step["afterFinalizers"] == false).collect();
    settles_at(&shop, &before, &predicted(&before, &at_once));
    assert_eq!(at_once.len() < steps.len(), name == "blocked" || (name == "blocked_below" && cascade != "orphan"));

    for object in objects(&shop) {
        let finalizers = object["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
        // It was added first. The others are the collector's, and it may be removing them just now.
        if finalizers.first().is_some_and(|first| first == FINALIZER) {
            shop.kubectl(&format!(
                r#"patch {object} --type=json -p [{{"op":"remove","path":"/metadata/finalizers/0"}}]"#
            ));
        }
    }
    if at_once.len() < steps.len() {
        settles_at(&shop, &before, &predicted(&before, &steps));
    }

    let deletions = steps.iter().filter(|step| step["event"] == "deleted");
    let simulated: HashMap<_, _> =
        deletions.map(|step| (step["object"]["uid"].as_str().unwrap(), step["step"].as_u64().unwrap())).collect();
    let real = departures(&shop, start["metadata"]["resourceVersion"].as_str().unwrap(), simulated.len());
    let mut compared = 0;
    for dependent in before.iter().filter(|it| simulated.contains_key(it.uid())) {
        // In the foreground, an owner and a dependent that does not block it go side by side.
        for owner in owners(dependent).iter().filter(|it| cascade != "foreground" || it["blockOwnerDeletion"] == true) {
            let (owner, own) = (owner["uid"].as_str().unwrap(), dependent.uid());
            assert_eq!(simulated[own].cmp(&simulated[owner]), real[own].cmp(&real[owner]), "{dependent} and its owner");
            compared += 1;
        }
    }
    assert!(compared >= 4 || cascade == "orphan", "only {compared} pairs were put in order");
}

macro_rules! in_every_mode {
    ($($tree:ident),+) => {$(
        mod $tree {
            in_every_mode!($tree: background, foreground, orphan);
        }
    )+};
    ($tree:ident: $($cascade:ident),+) => {$(
        #[test]
        fn $cascade() {
            super::compare(stringify!($tree), stringify!($cascade), super::$tree);
        }
    )+};
}
in_every_mode!(plain, shared, blocked, blocked_below);

#[test]
fn kinds_that_cannot_be_listed_are_named_and_secrets_are_read_as_metadata() {
    let shop = shop("simulate-rights", 1);
    let web = shop.await_complete("web");
    let metadata = json!({"name": "tls", "ownerReferences": [reference(&web, false)], "annotations": {"a": "hunter2"}});
    shop.post(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"key": "hunter2"}}));
    let revkeeper = shop.revkeeper().policy(None);

    let blind = revkeeper.exec("simulate delete deploy/web").succeeds().says("could not be listed").says(" secrets,");
    assert!(!blind.stdout.contains("secret/tls"), "{}", blind.stdout);
    revkeeper.exec("simulate delete secret/tls").fails(2, "nothing of kind secret").says(" secrets,");

    revkeeper.grant(&json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]));
    let seeing = revkeeper.exec("simulate delete deploy/web -o json").succeeds();
    assert_contains(&seeing.stdout, "Data would be lost with secret/tls");
    assert_eq!(seeing.json()["unread"], json!([]));
    assert!(!seeing.stdout.contains("hunter2"));
}
