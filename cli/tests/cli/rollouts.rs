//! `status` and a narrowed `scan` on dumps, and what `wait` refuses before it asks a cluster.

use serde_json::{Value, json};

use crate::program::{DEAD_PODS, File, MODULE, Ran, directives, program, read, run, scan};

const STALLED: &str = "tests/dumps/field/node-container-terminated.json";

fn status(args: &[&str]) -> Ran {
    run(&mut program(&[&["status", "--now", "2026-12-25T17:00:00Z"], args].concat()), "")
}

#[test]
fn status_gives_each_state_linked_in_and_through_the_module() {
    for (dump, state, old) in [
        ("healthy", "complete", 0),
        ("paused-mid-rollout", "paused", 3),
        ("field/replicaset-create-refused", "stalled", 2),
        ("field/daemonset-stalled", "stalled", 2),
        ("field/pods-refused-after-complete", "degraded", 0),
        ("field/statefulset-on-delete", "onDelete", 3),
    ] {
        let args = ["-f", &format!("tests/dumps/{dump}.json"), "-o", "json", "--policy", MODULE];
        let listing = status(&args[..4]).json();
        let entry = &listing["workloads"][0];
        assert_eq!([&entry["state"], &entry["old"]], [&json!(state), &json!(old)], "{dump}");
        assert_eq!(entry["obstacle"].is_null(), state == "complete", "{dump}");
        assert_eq!(status(&args).json(), listing, "{dump}");
    }
}

#[test]
fn a_workload_that_is_named_gets_its_cause_and_fix() {
    let text = status(&["deploy/two", "-f", STALLED]).text();
    assert!(
        text.contains("cause:   container proxy exits with code 9") && text.contains("--to-revision=1\n"),
        "{text}"
    );
    status(&["deploy/tow", "-f", STALLED]).assert_failed(2, &["did you mean two?"]);
    assert!(status(&["-l", "no=such", "-f", STALLED]).text().starts_with("No Deployment"));
}

#[test]
fn scan_takes_objects_and_selectors() {
    let found = |args: &[&str]| {
        directives(&scan(&[args, &["-f", DEAD_PODS, "-f", STALLED, "-o", "json"]].concat()).json()).len()
    };
    let narrowings: [&[&str]; 4] = [&[], &["deploy/two"], &["-l", "app=web"], &["po/web-56f8bf5dcc-cjmjt"]];
    assert_eq!(narrowings.map(found), [5, 1, 4, 1]);
    scan(&["-f", DEAD_PODS, "-l", "no=such"]).assert_failed(2, &["matches"]);
    scan(&["-f", DEAD_PODS, "-l", "a in b"]).assert_failed(2, &["is not a requirement"]);
}

#[test]
fn like_rows_fold_unless_the_output_is_wide() {
    let settings = File::with("rules: {dead-pod: {argoRollouts: true, keepNewest: 0, after: 0s}}");
    let dump = edited("field/argo-dead-pods", |items| {
        let dead = items.iter().find(|item| item["status"]["phase"] == "Failed").unwrap().clone();
        for copy in 0..20 {
            let mut pod = dead.clone();
            pod["metadata"]["name"] = format!("{}{copy}", dead["metadata"]["name"].as_str().unwrap()).into();
            pod["metadata"]["uid"] = copy.to_string().into();
            items.push(pod);
        }
    });
    let args = ["-f", dump.path(), "--settings", settings.path(), "-o", "wide"];
    let (short, wide) = (scan(&args[..4]).text(), scan(&args).text());
    assert!(
        short.lines().count() < 12 && short.contains("more like these") && short.contains("24 to delete"),
        "{short}"
    );
    assert_eq!(wide.matches(" dead-pod ").count(), 24);
}

#[test]
fn wait_names_what_is_wrong_with_its_input() {
    let wait = |args: &[&str]| run(&mut program(&[&["wait"], args].concat()), "");
    wait(&["pod/web"]).assert_failed(2, &["deploy/NAME"]);
    wait(&["-f", "no-such.yaml"]).assert_failed(2, &["no-such.yaml", "No such file"]);
    wait(&["-f", File::with("{apiVersion: v1, kind: Service, metadata: {name: web}}").path()])
        .assert_failed(2, &["names no Deployment"]);
    wait(&["deploy/web", "--junit", "no/such/directory.xml"]).assert_failed(2, &["--junit", "No such file"]);

    let junit = File::with("an earlier run's");
    wait(&["-f", File::with("a: [\n").path(), "--junit", junit.path()]).assert_failed(2, &["line "]);
    assert!(std::fs::read_to_string(junit.path()).unwrap().contains(r#"errors="1""#));
}

/// The dump with `change` made to its objects.
fn edited(dump: &str, change: impl FnOnce(&mut Vec<Value>)) -> File {
    let mut dump: Value = serde_json::from_str(&read(&format!("tests/dumps/{dump}.json"))).unwrap();
    change(dump["items"].as_array_mut().unwrap());
    File::with(dump.to_string())
}

#[test]
fn pods_whose_workload_the_dump_lacks_are_said_to_be_unjudged() {
    let dump = edited("field/statefulset-stalled", |items| items.retain(|item| item["kind"] == "Pod"));
    for text in [scan(&["-f", dump.path()]).text(), status(&["-f", dump.path()]).text()] {
        assert!(text.contains("Not judged: statefulset/web in sts-stalled."), "{text}");
    }
}

#[test]
fn a_ready_pod_is_not_trusted_until_it_has_outlived_its_last_run() {
    for (started, state) in [("16:59:50", "degraded"), ("16:59:40", "complete")] {
        let dump = edited("healthy", |items| {
            items.iter_mut().find(|item| item["kind"] == "Pod").unwrap()["status"]["containerStatuses"] = json!([{
                "name": "app",
                "restartCount": 3,
                "state": {"running": {"startedAt": format!("2026-12-25T{started}Z")}},
                "lastState": {"terminated": {"exitCode": 3, "startedAt": "2026-12-25T16:59:00Z", "finishedAt": "2026-12-25T16:59:08Z"}},
            }]);
        });
        assert_eq!(status(&["-f", dump.path(), "-o", "json"]).json()["workloads"][0]["state"], state);
        let plan = run(&mut program(&["scan", "-f", dump.path(), "--now", "2026-12-25T17:00:00Z"]), "").text();
        assert_eq!(plan.contains("failing-revision"), state == "degraded", "{plan}");
    }
}

#[test]
fn a_daemon_set_that_matches_no_node_says_so() {
    let dump = edited("field/daemonset-stalled", |items| {
        items.retain(|item| item["kind"] == "DaemonSet");
        items[0]["status"] =
            json!({"observedGeneration": items[0]["metadata"]["generation"], "desiredNumberScheduled": 0});
    });
    assert!(status(&["-f", dump.path()]).text().contains("it matches no node"));
}
