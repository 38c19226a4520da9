//! The fuzz targets. Each panics if something that must hold for any bytes does not.
//!
//! `inputs/TARGET/` has the seeds and every finding, and the test here runs them all.

/// Compiled again here, because the rest of the command line would bring wasmtime with it.
#[path = "../../cli/src/registry/reference.rs"]
pub mod reference;

use std::{cell::RefCell, time::Duration};

use revkeeper_inventory::{Index, dump, manifest, ownership::Catalog, pages, protobuf, settings_file};
use revkeeper_policy::{
    admission::Host,
    entry,
    model::{Notice, Selector, Template, template::differences},
    protocol::{Coverage, PLAN_ANNOTATION, SCHEMA},
    rules,
    settings::Settings,
    text::{is_unprintable, log, printable},
    time::Time,
};
use serde_json::{Value, json};

/// Returns whether the bytes were understood.
pub type Check = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Check); 11] = [
    ("entry", wapc_entry),
    ("dump", dump_reader),
    ("settings", settings_reader),
    ("protobuf", pod_list),
    ("template", templates),
    ("reference", registry_reference),
    ("selector", selector),
    ("annotations", annotations),
    ("manifest", manifests),
    ("log", log_lines),
    ("messages", messages),
];

#[track_caller]
fn assert_printable(text: &str) {
    assert!(!text.contains(is_unprintable), "{text:?}");
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split(|byte| *byte == b'\n').collect()
}

/// Answers each read with the next line. One that is no JSON object is the host's error.
struct Script<'a>(RefCell<Vec<&'a [u8]>>);

impl Host for Script<'_> {
    fn get_resource(&self, _: &[u8]) -> Result<Vec<u8>, String> {
        let line = self.0.borrow_mut().pop().expect("at most two reads");
        if line.starts_with(b"{") { Ok(line.into()) } else { Err(String::from_utf8_lossy(line).into()) }
    }
}

/// A payload, then what the host answers.
fn wapc_entry(bytes: &[u8]) -> bool {
    let lines = lines(bytes);
    let line = |at| lines.get(at).copied().unwrap_or_default();
    let reply = entry::validate(line(0), &Script(vec![line(2), line(1)].into()));
    let invalid = entry::validate_settings(line(0)).err();
    reply.message.iter().chain(reply.warnings.iter().flatten()).chain(&invalid).for_each(|text| assert_printable(text));
    reply.warnings.is_none()
}

/// Whatever is read must also get through the waPC entry, and give the same plan there.
fn dump_reader(bytes: &[u8]) -> bool {
    let (mut index, mut catalog) = (Index::default(), Catalog::default());
    let read = dump::read_every_kind(bytes, &mut |it| index.insert_once(it), &mut |it| catalog.insert_once(it));
    if let Err(error) = read {
        assert_printable(&error.to_string());
        return false;
    }
    let now = Time::from_unix(2_000_000_000);
    for page in index.families().iter().flat_map(|key| pages(&index.snapshot(key, now, Coverage::Complete))) {
        let question = json!({"request": {"revkeeper": {"schema": SCHEMA, "snapshot": page}}});
        let reply = entry::validate(question.to_string().as_bytes(), &Script(RefCell::default()));
        let direct = serde_json::to_string(&revkeeper_policy::plan(&page, &Settings::default())).expect("JSON");
        assert_eq!(reply.audit_annotations.as_ref().map(|it| &it[PLAN_ANNOTATION]), Some(&direct), "{reply:?}");
    }
    true
}

fn settings_reader(bytes: &[u8]) -> bool {
    let read = settings_file::parse(bytes).map_err(|error| error.to_string());
    let read =
        read.and_then(|file| rules::read_settings(&file.document).map_err(|error| file.locate(&error.to_string())));
    read.inspect_err(|error| assert_printable(error)).is_ok()
}

/// Each object is compared with the next, as if that were the one in the cluster.
fn manifests(bytes: &[u8]) -> bool {
    let Ok(all) = manifest::read(bytes) else { return false };
    all.windows(2).for_each(|pair| drop(manifest::difference(&pair[0].body, &pair[1].body)));
    true
}

fn log_lines(bytes: &[u8]) -> bool {
    let shown = log::telling(&log::lines(&String::from_utf8_lossy(bytes)), 10);
    assert!(shown.len() <= 10 && shown.iter().all(|line| !printable(line).contains("##[")), "{shown:?}");
    !shown.is_empty()
}

/// The pieces in which it arrives make no difference.
fn pod_list(bytes: &[u8]) -> bool {
    let (mut stream, mut pods) = (protobuf::PodStream::default(), Vec::new());
    let streamed = bytes.chunks(bytes.len() % 61 + 1).try_for_each(|piece| stream.push(piece, &mut pods));
    let whole = protobuf::pod_page(&bytes.to_vec().into()).and_then(protobuf::PodPage::pods);
    let (Ok(_), Ok(whole)) = (streamed.and_then(|()| stream.finish()), whole) else { return false };
    let (mut again, mut all) = (protobuf::PodStream::default(), Vec::new());
    again.push(bytes, &mut all).expect("it was read in pieces");
    let objects =
        |pods: Vec<revkeeper_policy::model::read::Placed>| Vec::from_iter(pods.into_iter().map(|pod| pod.object));
    assert_eq!(objects(pods), objects(all));
    !whole.is_empty()
}

/// What is printed for the API server has to mean what was typed.
fn selector(bytes: &[u8]) -> bool {
    let Ok(selector) = String::from_utf8_lossy(bytes).parse::<Selector>() else { return false };
    assert_eq!(selector.to_string().parse(), Ok(selector));
    true
}

/// Lines of `KEY=VALUE`, as the labels and annotations of a Deployment and its pod: Reloader's and Wave's forms, the
/// strategies, the records and cutoffs, and the notes of a surge or a drain.
fn annotations(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let pairs = Value::from_iter(text.lines().filter_map(|line| line.split_once('=')));
    // A plan reads a notice only on a pod that serves.
    for notice in text.lines().filter_map(|line| Notice::parse(line.split_once('=')?.1)) {
        assert!(Notice::parse(&notice.to_string()) == Some(notice));
    }
    let object = |version, kind: &str, owner: Option<&str>| {
        let owner = owner
            .map(|it| json!([{"apiVersion": "apps/v1", "kind": it, "name": "web", "uid": it, "controller": true}]));
        let metadata =
            json!({"name": "web", "uid": kind, "labels": pairs, "annotations": pairs, "ownerReferences": owner});
        let template = json!({"spec": {"volumes": [{"name": "db", "secret": {"secretName": "db"}}]}});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": {"template": template}})
    };
    let family = [
        object("apps/v1", "Deployment", None),
        object("apps/v1", "ReplicaSet", Some("Deployment")),
        object("v1", "Pod", Some("Deployment")),
    ];
    dump_reader(json!(family).to_string().as_bytes())
}

/// What the scheduler, a kubelet, a probe, a quota or a webhook says, in each place where a diagnosis takes it apart.
fn messages(bytes: &[u8]) -> bool {
    let (message, long_ago) = (String::from_utf8_lossy(bytes), "2026-01-01T00:00:00Z");
    let condition = |name, status, reason| json!([{"type": name, "status": status, "reason": reason, "message": message, "lastTransitionTime": long_ago}]);
    let in_state = |state| json!({"phase": "Pending", "containerStatuses": [{"name": "app", "state": state}]});
    let waiting = |reason| in_state(json!({"waiting": {"reason": reason, "message": message}}));
    let situations = [
        (
            json!({"phase": "Pending", "conditions": condition("PodScheduled", "False", "Unschedulable")}),
            "FailedScheduling",
        ),
        (waiting("ErrImagePull"), "Failed"),
        (waiting("CreateContainerConfigError"), "Failed"),
        (waiting("ContainerCreating"), "FailedMount"),
        (in_state(json!({"running": {"startedAt": long_ago}})), "Unhealthy"),
        (in_state(json!({"terminated": {"exitCode": 128, "reason": "StartError", "message": message}})), "Failed"),
        (json!({"phase": "Failed", "reason": "Evicted", "message": message}), "Evicted"),
        (Value::Null, "FailedCreate"),
    ];
    let has_cause = situations.map(|(status, reason)| {
        let pod = json!({"nodeName": "a", "containers": [{"name": "app", "image": "web", "readinessProbe": {"httpGet": {"port": 80}}}]});
        let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": pod}});
        let object = |version, kind: &str, owner: Option<&str>, spec: &Value, status: &Value| {
            let owner = owner.map(|it| json!([{"apiVersion": "apps/v1", "kind": it, "name": "web", "uid": it, "controller": true}]));
            let revision = json!({"deployment.kubernetes.io/revision": "1"});
            let metadata = json!({"name": "web", "namespace": "shop", "uid": kind, "creationTimestamp": long_ago, "labels": {"a": "b"}, "annotations": revision, "ownerReferences": owner});
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
        };
        let refused = json!({"conditions": status.is_null().then(|| condition("ReplicaFailure", "True", reason))});
        let about = if status.is_null() { "ReplicaSet" } else { "Pod" };
        let mut objects = vec![
            object("apps/v1", "Deployment", None, &spec, &refused),
            object("apps/v1", "ReplicaSet", Some("Deployment"), &spec, &refused),
            json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "a", "namespace": "shop"}, "type": "Warning", "reason": reason, "message": message, "lastTimestamp": long_ago, "involvedObject": {"kind": about, "name": "web", "uid": about}}),
        ];
        objects.extend((about == "Pod").then(|| object("v1", "Pod", Some("ReplicaSet"), &pod, &status)));
        let mut all = dump::Collection::default();
        if all.read(json!(objects).to_string().as_bytes(), dump::Duplicates::Refuse).is_err() {
            return false;
        }
        let now = long_ago.parse::<Time>().expect("a time").plus(Duration::from_secs(3600));
        let mut snapshot = all.index.snapshot(&all.index.families()[0], now, Coverage::Complete);
        snapshot.extras.status = true;
        revkeeper_policy::plan(&snapshot, &Settings::default()).status.is_some_and(|status| status.obstacle.is_some())
    });
    // One eviction is no obstacle.
    has_cause.into_iter().filter(|has| !has).count() <= 1
}

/// Two templates, with their quantities. The digest and the list of differences have to agree.
fn templates(bytes: &[u8]) -> bool {
    let parsed: Vec<Value> = lines(bytes).into_iter().filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let [first @ Value::Object(_), second @ Value::Object(_)] = &parsed[..] else { return false };
    let (one, other) = (Template::of(first), Template::of(second));
    let found = differences(first, second, revkeeper_policy::model::template::Values::Hidden);
    assert!(one.equals(&other) || !found.is_empty(), "they differ, but in no field");
    assert!(one != other || found.is_empty(), "they are the same, but differ in {}", found[0].path);
    true
}

/// Its parts go into a URL, where they must stay in their places.
fn registry_reference(bytes: &[u8]) -> bool {
    let Ok(found) = String::from_utf8_lossy(bytes).trim_end().parse::<reference::Reference>() else { return false };
    let path = format!("/v2/{}/manifests/{}", found.repository, found.tag);
    let url: http::Uri = format!("https://{}{path}", found.host).parse().expect("a URL");
    assert!(url.path() == path && url.query().is_none() && !path.contains("/../"), "{url}");
    true
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    #[test]
    fn every_finding_stays_fixed_and_every_seed_is_understood() {
        for (target, check) in super::TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs").join(target);
            let mut seeds = 0;
            for input in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                println!("{}", input.path().display());
                let is_seed = input.file_name().to_string_lossy().starts_with("seed");
                assert!(check(&fs::read(input.path()).unwrap()) || !is_seed);
                seeds += usize::from(is_seed);
            }
            assert!(seeds > 0, "{target} has no seed");
        }
    }
}
