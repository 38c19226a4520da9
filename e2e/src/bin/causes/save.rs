//! Saving a situation as a dump with its logs, so that the tests without a node have it too.

use std::{fs, path::PathBuf, sync::Mutex, thread, time::Duration};

use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e::{
    Namespace,
    situation::{Situation, shell},
    tools,
};
use serde_json::{Map, Value, json};

use crate::play::Outcome;

/// Those that docs/use/dumps.md has, and Secrets, whose data is dropped here.
const KINDS: &str = "deploy,sts,ds,rs,controllerrevisions,jobs,cronjobs,pods,svc,endpointslices,events,pvc,pdb,\
    limits,quota,cm,nodes,mutatingwebhookconfigurations,validatingwebhookconfigurations,secrets";
/// A dump has the log of a container's present run, so one of a crash loop has to be taken between two runs.
const TRIES: usize = 10;

fn directory() -> PathBuf {
    tools::workspace().join("tests/causes/played")
}

pub fn dump(namespace: &Namespace, situation: &Situation) {
    static EXPECTED: Mutex<()> = Mutex::new(());
    let [objects, logs] = ["json", "txt"].map(|ending| directory().join(format!("{}.{ending}", namespace.name)));
    fs::create_dir_all(directory()).expect("cannot create the directory");
    let mut now = String::new();
    for _ in 0..TRIES {
        let mut list = shell(namespace, &format!("k get {KINDS} -o json --show-managed-fields")).succeeds().json();
        now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let items = list["items"].as_array_mut().expect("a list");
        items.retain(|item| is_of_use(item, &namespace.name));
        items.iter_mut().for_each(trim);
        let lines = Vec::from_iter(items.iter().map(Value::to_string)).join(",\n");
        fs::write(&objects, format!("{{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n{lines}\n]}}\n"))
            .expect("a dump");
        let mut files = format!("-f {}", objects.display());
        match String::from_iter(items.iter().filter(|it| it["kind"] == "Pod").map(|pod| logs_of(namespace, pod))) {
            text if text.is_empty() => drop(fs::remove_file(&logs)),
            text => {
                fs::write(&logs, text).expect("the logs");
                files += &format!(" -f {}", logs.display());
            }
        }
        let answer =
            shell(namespace, &format!("revkeeper status {} {files} --complete --now {now}", situation.subject()));
        if Outcome::of(situation, answer.stdout).misses.is_empty() {
            break;
        }
        thread::sleep(Duration::from_secs(3));
    }

    let _alone = EXPECTED.lock();
    let path = directory().join("expected.json");
    let mut all: Map<String, Value> =
        fs::read(&path).map(|json| serde_json::from_slice(&json).expect("JSON")).unwrap_or_default();
    let (says, never) = situation.words();
    all.insert(namespace.name.clone(), json!({"now": now, "healthy": situation.healthy, "says": says, "never": never}));
    let lines = Vec::from_iter(all.iter().map(|(name, expected)| format!(" \"{name}\": {expected}"))).join(",\n");
    fs::write(path, format!("{{\n{lines}\n}}\n")).expect("cannot write what is expected");
}

fn is_of_use(item: &Value, namespace: &str) -> bool {
    let name = item["metadata"]["name"].as_str().unwrap_or_default();
    match item["kind"].as_str().unwrap_or_default() {
        "Event" => {
            item["type"] == "Warning" || !["Scheduled", "Created", "Started"].iter().any(|it| item["reason"] == *it)
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => name == namespace || name == "revkeeper",
        _ => true,
    }
}

/// Drops what is large and never read.
fn trim(item: &mut Value) {
    let kind = item["kind"].as_str().unwrap_or_default().to_owned();
    let mut remove = |parent: &str, field: &str| {
        drop(item.pointer_mut(parent).and_then(Value::as_object_mut).map(|it| it.remove(field)))
    };
    if !["Deployment", "StatefulSet", "DaemonSet", "ConfigMap", "Secret"].contains(&&*kind) {
        remove("/metadata", "managedFields");
    }
    match &*kind {
        "Secret" | "ConfigMap" => remove("", "data"),
        "Node" => ["images", "nodeInfo", "runtimeHandlers"].into_iter().for_each(|field| remove("/status", field)),
        _ => (0..3).for_each(|at| remove(&format!("/webhooks/{at}"), "clientConfig")),
    }
}

/// As `kubectl cluster-info dump` writes them, for the containers that are not ready.
fn logs_of(namespace: &Namespace, pod: &Value) -> String {
    let statuses =
        ["initContainerStatuses", "containerStatuses"].into_iter().filter_map(|it| pod["status"][it].as_array());
    let log = |container: &Value| {
        let (name, container) = (pod["metadata"]["name"].as_str()?, container["name"].as_str()?);
        let log = shell(namespace, &format!("k logs {name} -c {container} --tail=200"));
        let title = format!("logs for container {container} of pod {}/{name} ====", namespace.name);
        (log.code == Some(0)).then(|| format!("==== START {title}\n{}==== END {title}\n", log.stdout))
    };
    statuses.flatten().filter(|container| container["ready"] != true).filter_map(log).collect()
}
