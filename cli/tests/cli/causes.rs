//! What `status` says of a cause on a dump, and the flags that shape it. Whether each cause is right is tested with the policy.

use serde_json::{Value, json};

use crate::program::{File, MODULE, Ran, program, read, run};

const CRASH: [&str; 4] = ["-f", "tests/dumps/crash-loop.txt", "--now", "2026-12-31T11:24:06Z"];
const LOG_LINE: &str = "fatal: QUEUE_URL is not set\n====";

fn revkeeper(command: &str, dump: &[&str], args: &[&str]) -> Ran {
    run(&mut program(&[&[command], args, dump].concat()), "")
}

fn status(args: &[&str]) -> Ran {
    revkeeper("status", &CRASH, args)
}

/// The crash loop, with other words in its log.
fn with_log(log: &str, args: &[&str]) -> Ran {
    let dump = File::with(read(CRASH[1]).replace(LOG_LINE, &format!("{log}\n====")));
    revkeeper("status", &["-f", dump.path(), "--now", CRASH[3]], args)
}

fn field(name: &str) -> String {
    format!("tests/causes/field/{name}.json")
}

#[test]
fn each_case_from_the_field_reads_the_same_through_the_module_and_fits_80_columns() {
    let expected: Value = serde_json::from_str(&read(&field("expected"))).unwrap();
    // So that the module is compiled only once.
    let cache = tempfile::tempdir().unwrap();
    for (name, case) in expected.as_object().unwrap() {
        let args = ["status", "-f", &field(name), "--complete", "--now", case["now"].as_str().unwrap()];
        let text = run(&mut program(&args), "").text();
        for words in case["says"].as_array().unwrap().iter().map(|words| words.as_str().unwrap().to_lowercase()) {
            assert!(text.to_lowercase().contains(&words), "{name} lacks {words}: {text}");
        }
        assert_eq!(
            run(program(&args).args(["--policy", MODULE]).env("XDG_CACHE_HOME", cache.path()), "").text(),
            text,
            "{name}"
        );

        // A command is never broken, so that it can be copied, and a name is never cut.
        let narrow = run(program(&args).env("COLUMNS", "80"), "").text();
        let (_, causes) = narrow.split_once("\n\n").unwrap();
        let is_whole = |line: &str| line.trim().starts_with("kubectl ") || !line.trim().contains(' ');
        assert!(causes.lines().all(|line| line.chars().count() <= 80 || is_whole(line)), "{narrow}");
    }
}

#[test]
fn status_scan_and_explain_give_the_same_cause() {
    let text = status(&[]).text();
    let cause = &text[text.find("  cause:").unwrap()..];
    assert!(cause.contains("log:     fatal: QUEUE_URL is not set") && cause.contains("env QUEUE_URL was removed"));
    for other in [revkeeper("scan", &CRASH, &[]), revkeeper("explain", &CRASH, &["deploy/web"])] {
        assert!(other.stdout.contains(cause), "{other:?}");
    }
}

#[test]
fn json_names_the_pod_and_gives_each_command_as_arguments() {
    let listing = status(&["-o", "json"]).json();
    let obstacle = &listing["workloads"][0]["obstacle"];
    assert_eq!([&obstacle["code"], &obstacle["pod"]], ["crashLoop", "web-589cdd6c69-q2xww"]);
    let undo = ["kubectl", "rollout", "undo", "deployment/web", "-n", "shop", "--to-revision=1"];
    assert_eq!(obstacle["fixes"][1], json!({"kind": "wayBack", "text": "go back", "commands": [undo]}));
}

#[test]
fn a_value_shows_only_if_it_is_asked_for() {
    for format in ["table", "wide", "json", "yaml"] {
        assert!(!status(&["-o", format]).text().contains("amqp://queue"), "{format}");
    }
    assert!(status(&["--show-values", "-o", "json"]).text().contains("amqp://queue"));
}

#[test]
fn a_log_is_capped_and_masked_and_stays_text() {
    let flood: String = (0..50_000).map(|line| format!("step {line} {}\n", "x".repeat(line % 400))).collect();
    let last = "fatal: \x1b[31mno\x1b[0m \x1b]0;title\x07login at postgres://app:hunter2@db/shop \u{202e}";
    let text = with_log(&format!("{flood}{last}"), &[]).text();
    assert!(text.contains("postgres://app:***@db/shop") && text.len() < 2000, "{text}");
    assert!(!text.contains("hunter2") && !text.contains(['\x1b', '\x07', '\u{202e}']), "{text:?}");

    let lines = |args: &[&str]| {
        let listing = with_log("one\ntwo\nthree", &[args, &["-o", "json"]].concat()).json();
        listing["workloads"][0]["obstacle"]["log"]["lines"].clone()
    };
    assert_eq!(lines(&[]), json!(["one", "two", "three"]));
    assert_eq!(lines(&["--logs", "2"]), json!(["two", "three"]));
    assert_eq!(lines(&["--logs", "0"]), Value::Null);
}

#[test]
fn a_password_that_the_template_has_is_masked_wherever_it_is_printed() {
    let variable = r#""env":[{"name":"DB_PASSWORD","value":"hunter2"}],"image":"web:2""#;
    let dump = read(CRASH[1]).replace(r#""image":"web:2""#, variable);
    let dump = File::with(dump.replace(LOG_LINE, "no login with hunter2.\n===="));
    let text = revkeeper("status", &["-f", dump.path(), "--now", CRASH[3]], &[]).text();
    assert!(text.contains("no login with ***.") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_paused_rollout_is_resumed_before_it_is_undone() {
    let dump = File::with(read(CRASH[1]).replacen(
        r#""progressDeadlineSeconds""#,
        r#""paused":true,"progressDeadlineSeconds""#,
        1,
    ));
    let text = revkeeper("status", &["-f", dump.path(), "--now", CRASH[3]], &[]).text();
    assert!(text.contains("kubectl rollout resume deployment/web -n shop && kubectl rollout undo"), "{text}");
}

#[test]
fn two_workloads_that_different_upgrades_have_broken_get_one_rollback() {
    let text =
        revkeeper("status", &["-f", "tests/dumps/forms/helm-two-broken.json", "--now", "2026-12-31T12:24:18Z"], &[])
            .text();
    assert!(text.ends_with("go back once, to before the first: helm rollback r 1 -n helm2\n"), "{text}");
}

#[test]
fn a_pod_stands_for_its_workload() {
    assert_eq!(status(&["pod/web-589cdd6c69-q2xww"]).text(), status(&["deploy/web"]).text());
    status(&["pod/web"]).assert_failed(2, &["pod/web was not found"]);
}

#[test]
fn problems_leaves_out_what_is_fine_and_a_job_can_be_named() {
    let dump = ["-f", &field("hook-job-failed"), "--now", "2026-12-29T22:40:00Z"];
    assert!(revkeeper("status", &dump, &[]).text().contains("deployment/web"));
    for narrowing in ["--problems", "job/migrate"] {
        let text = revkeeper("status", &dump, &[narrowing]).text();
        assert!(text.contains("BackoffLimitExceeded") && !text.contains("deployment/web"), "{text}");
    }
}

#[test]
fn an_excluded_namespace_is_diagnosed_and_not_written_to() {
    let settings = File::with("excludeNamespaces: [shop]");
    assert_eq!(status(&["--settings", settings.path()]).text(), status(&[]).text());
    let plan = revkeeper("scan", &CRASH, &["--settings", settings.path()]).text();
    assert!(plan.contains("QUEUE_URL") && plan.contains("shop, which are only diagnosed"), "{plan}");
}

#[test]
fn a_dump_without_pods_says_what_it_lacks() {
    let text = revkeeper("status", &["-f", "tests/dumps/forms/deployments-alone.yaml"], &["deploy/api"]).text();
    assert!(text.contains("save its ReplicaSets, pods and Events too"), "{text}");
}

#[test]
fn a_log_is_read_from_a_directory_as_kubectl_writes_it() {
    let whole = read(CRASH[1]);
    let (objects, log) = whole.split_at(whole.find("==== START").unwrap());
    let directory = tempfile::tempdir().unwrap();
    let of_pod = directory.path().join("shop/web-589cdd6c69-q2xww");
    std::fs::create_dir_all(&of_pod).unwrap();
    std::fs::write(directory.path().join("shop/all.json"), objects).unwrap();
    std::fs::write(of_pod.join("logs.txt"), log).unwrap();
    let dump = ["-f", directory.path().to_str().unwrap(), "--now", CRASH[3]];
    assert_eq!(revkeeper("status", &dump, &[]).text(), status(&[]).text());
}
