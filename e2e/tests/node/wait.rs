//! `wait`, with no more than the `view` role, on rollouts that a real kubelet makes succeed and fail.

use std::collections::BTreeMap;

use revkeeper_e2e::{
    Namespace, gate,
    manifest::{self, container, deployment, merged, probed, running, with_volume},
    until,
};
use serde_json::{Value, json};

/// Each workload's ending, by name.
#[track_caller]
fn wait(shop: &Namespace, arguments: &str, code: i32) -> BTreeMap<String, Value> {
    let viewer = shop.revkeeper_without_rights().viewing().policy(None);
    let summary = viewer.exec(&format!("wait {arguments} -o json")).exits(code).json();
    let named = |ending: &Value| (ending["target"]["name"].as_str().unwrap().to_owned(), ending.clone());
    summary["workloads"].as_array().unwrap().iter().map(named).collect()
}

/// Applies the workloads from a file, and returns the flag that names it.
fn apply(shop: &Namespace, workloads: impl IntoIterator<Item = Value>) -> String {
    let flag = format!("-f {}", shop.file("workloads.json", &manifest::list(workloads).to_string()).display());
    shop.kubectl(&format!("apply --server-side --force-conflicts --validate=false {flag}"));
    flag
}

fn with_pod_spec(workload: Value, spec: Value) -> Value {
    merged(workload, json!({"spec": {"template": {"spec": spec}}}))
}

#[track_caller]
fn assert_ended(ending: &Value, outcome: &str, words: &[&str]) {
    let cause = ending["cause"].as_str().unwrap_or_default();
    assert!(ending["outcome"] == outcome && words.iter().all(|word| cause.contains(word)), "{ending:#}");
}

#[test]
fn the_quick_releases_pass_and_fail_as_they_should() {
    let quick =
        |is_good| gate::releases(is_good).into_iter().filter(|(_, it)| it.is_quick).map(move |it| (it, is_good));
    std::thread::scope(|scope| {
        for ((name, release), is_good) in quick(false).chain(quick(true)) {
            scope.spawn(move || {
                let played = release.play(&Namespace::on_node(&name), false);
                assert_eq!(release.faults(&played, is_good), [""; 0], "{name}: {}", played.wait.output.stdout);
            });
        }
    });
}

#[test]
fn good_rollouts_of_each_kind_pass_once_they_are_drained() {
    let shop = Namespace::on_node("wait-good");
    let kinds =
        [deployment("web", 1), manifest::workload("StatefulSet", "db"), manifest::workload("DaemonSet", "agent")];
    shop.install(kinds.clone().map(probed));

    let slow = running(deployment("slow", 1), "sleep 12; exec serve");
    let updated = kinds.map(|workload| container(workload, json!({"image": "app:2"})));
    let endings = wait(&shop, &(apply(&shop, updated.into_iter().chain([slow]).map(probed)) + " --drained"), 0);

    assert_eq!(endings.len(), 4);
    assert!(shop.pods().len() == 4 && shop.pods().iter().all(|pod| pod.is_serving()), "it did not wait to the end");
    assert_eq!(shop.serving("app:2").len(), 3);
}

#[test]
fn pods_that_cannot_start_fail_it_early_with_their_cause() {
    let shop = Namespace::on_node("wait-bad");
    let migrate = json!({"name": "migrate", "image": "migrate:1", "command": ["sh", "-c", "exit 7"]});
    let greedy = container(deployment("oom", 1), json!({"resources": {"limits": {"memory": "32Mi"}}}));
    let broken = [
        (container(deployment("image", 1), json!({"image": "web:broken"})), &["web:broken", "not found"][..]),
        (container(deployment("name", 1), json!({"image": "Not A Name"})), &["InvalidImageName"]),
        (running(deployment("crash", 1), "echo no database >/dev/termination-log; exit 3"), &["code 3", "no database"]),
        (
            with_pod_spec(deployment("init", 1), json!({"initContainers": [migrate]})),
            &["init container migrate", "code 7"],
        ),
        (running(greedy, "exec dd if=/dev/zero of=/dev/null bs=200M"), &["OOMKilled"]),
        (
            with_volume(deployment("mount", 1), json!({"name": "c", "configMap": {"name": "absent"}})),
            &["ConfigMap absent does not exist"],
        ),
    ];
    let file = apply(&shop, broken.iter().map(|(workload, _)| probed(workload.clone())));
    let endings = wait(&shop, &format!("{file} --grace 3s"), 3);
    for (workload, words) in broken {
        assert_ended(&endings[workload["metadata"]["name"].as_str().unwrap()], "failed", words);
    }
}

#[test]
fn pods_that_are_refused_fail_it_early() {
    let (poor, strict) = (Namespace::on_node("wait-quota"), Namespace::on_node("wait-security"));
    let quota = poor.apply(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": "0"}}}));
    poor.kubectl(&format!("wait {quota} --for=jsonpath={{.status.used.pods}}=0 --timeout=100s"));
    strict.kubectl("label namespace/wait-security pod-security.kubernetes.io/enforce=restricted");
    for (shop, cause) in [(poor, "exceeded quota"), (strict, "violates PodSecurity")] {
        let file = apply(
            &shop,
            [deployment("web", 1), manifest::workload("StatefulSet", "db"), manifest::workload("DaemonSet", "agent")],
        );
        let endings = wait(&shop, &format!("{file} --grace 1s"), 3);
        ["web", "db", "agent"].iter().for_each(|name| assert_ended(&endings[*name], "failed", &[cause]));
    }
}

#[test]
fn a_failing_probe_and_an_unschedulable_pod_are_named_at_the_timeout() {
    let shop = Namespace::on_node("wait-slow");
    let probe = container(probed(deployment("probe", 1)), json!({"readinessProbe": {"httpGet": {"path": "/nope"}}}));
    let file =
        apply(&shop, [probe, with_pod_spec(deployment("nowhere", 1), json!({"nodeSelector": {"disk": "gold"}}))]);
    until("both to show", || {
        let events = shop.kubectl("events");
        events.contains("statuscode: 404") && events.contains("FailedScheduling")
    });
    let endings = wait(&shop, &format!("{file} --grace 0s --timeout 3s"), 3);
    assert_ended(&endings["probe"], "timedOut", &["readiness probe", "404"]);
    assert_ended(&endings["nowhere"], "timedOut", &["disk=gold"]);
}

#[test]
fn the_way_back_that_it_advises_heals_each_kind() {
    let shop = Namespace::on_node("wait-undo");
    let pair = merged(manifest::workload("StatefulSet", "db"), json!({"spec": {"replicas": 2}}));
    let surging = json!({"spec": {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}});
    let kinds = [deployment("web", 1), pair, merged(manifest::workload("DaemonSet", "agent"), surging)];
    shop.install(kinds.clone());

    let file = apply(&shop, kinds.map(|workload| container(workload, json!({"image": "app:broken"}))));
    for ending in wait(&shop, &format!("{file} --grace 0s"), 3).values() {
        let (_, command) = ending["fix"].as_str().unwrap().split_once("go back: ").expect("a way back");
        shop.cluster.shell(command).succeeds();
    }
    // The pods that failed may be there for a moment more, which is what the grace is for.
    wait(&shop, &format!("{file} --names-only --drained"), 0);
    assert_eq!(["web:1", "db:1", "agent:1"].map(|image| shop.serving(image).len()), [1, 2, 1]);
}
