//! `tree`, `explain` and `simulate`. What they print is in `snapshots/`; `UPDATE_EXPECT=1` rewrites those files.

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::program::{DEAD_PODS, File, MODULE, Ran, directives, expected, program, run, scan};

const SHOP: &str = "-f tests/dumps/shared-owners.yaml";

fn command(line: &str) -> std::process::Command {
    let mut command = program(&line.split(' ').collect::<Vec<_>>());
    command.args(["--now", expected()["now"].as_str().unwrap()]);
    command
}

fn revkeeper(line: &str) -> Ran {
    run(&mut command(line), "")
}

/// A transcript of these commands, against the file of that name.
fn snapshot(name: &str, lines: &[String]) {
    let transcript = |line: &String| {
        let Ran { code, stdout, stderr } = revkeeper(line);
        let exit = code.filter(|code| *code != 0).map(|code| format!("[exit code {code}]\n")).unwrap_or_default();
        format!("$ revkeeper {line}\n{stdout}{stderr}{exit}")
    };
    let printed = lines.iter().map(transcript).collect::<Vec<_>>().join("\n");
    assert!(!printed.contains("hunter") && !printed.contains("aHVudGVy"), "a secret is shown:\n{printed}");
    expect_file![format!("{}/tests/cli/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"))].assert_eq(&printed);
}

fn in_shop<const N: usize>(lines: [&str; N]) -> [String; N] {
    lines.map(|line| format!("{line} {SHOP}"))
}

fn in_dump(dump: &str, line: &str) -> String {
    format!("{line} -f tests/dumps/{dump}.json --complete")
}

#[test]
fn trees() {
    let shop = in_shop(["tree --complete", "tree deploy/search", "tree rs/checkout-6d4b9 --no-fold", "tree cm/prices"]);
    let real = [
        in_dump("dead-pods", "tree -f tests/dumps/orphan-replaced.json -f tests/dumps/relabelled-pod.json"),
        in_dump("failed-deploys", "tree"),
        in_dump("recreate-stuck", "tree"),
        in_dump("healthy", "tree -n elsewhere"),
    ];
    snapshot("tree", &[shop, real].concat());
}

#[test]
fn explanations() {
    let shop = in_shop(["explain po/checkout-58c7f-w5r2j", "explain rs/search-84d6b", "explain secret/checkout-tls"]);
    let real = [
        in_dump("orphan-replaced", "explain rs web-56f8bf5dcc"),
        in_dump("stalled-rollout", "explain deploy/web"),
        in_dump("equal-quantity", "explain rs/web-556ff89bff"),
    ];
    snapshot("explain", &[shop, real].concat());
}

#[test]
fn simulations() {
    let lines = in_shop([
        "simulate delete deploy/checkout",
        "simulate delete deploy/checkout --cascade=foreground",
        "simulate delete deploy/checkout --cascade=orphan",
        "simulate delete rs/checkout-6d4b9 --cascade=orphan",
        "simulate delete cj/invoices",
    ]);
    snapshot("simulate", &lines);
}

#[test]
fn data() {
    let lines = in_shop([
        "tree po/checkout-58c7f-w5r2j -o json",
        "explain rs/checkout-58c7f -o yaml",
        "simulate delete deploy/cart -o yaml",
    ]);
    snapshot("data", &lines);
}

#[test]
fn mistakes() {
    let lines = in_shop([
        "tree deploy/chekout",
        "explain po/checkout-6d4b9",
        "explain rs/cart",
        "explain deploymnet/cart",
        "explain sts/cart",
        "explain cart",
        "explain deploy/cart deploy/checkout",
        "explain deploy/search --complete",
        "simulate delete deploy/search",
        "simulate delete deploy/cart --cascade=true",
        "tree deploy/web -f tests/dumps/healthy.json -f tests/dumps/dead-pods.json",
    ]);
    snapshot("mistakes", &lines);
}

#[test]
fn colour_is_for_terminals_and_gives_way_to_no_color() {
    let tree = |variables: &[&str]| {
        let mut command = command(&format!("tree -f {DEAD_PODS}"));
        run(command.envs(variables.iter().map(|name| (name, "1"))), "").text()
    };
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/snapshots/colour.txt");
    expect_file![path].assert_eq(&tree(&["CLICOLOR_FORCE"]).replace('\x1b', "\\e"));
    assert!(!tree(&[]).contains('\x1b'));
    assert_eq!(tree(&["CLICOLOR_FORCE", "NO_COLOR"]), tree(&[]));
}

#[test]
fn kubectl_spellings_name_the_same_object() {
    let tree = |object: &str| revkeeper(&format!("tree {object} {SHOP}")).text();
    for spelling in
        ["deploy cart", "Deployment/cart", "deployments/cart", "deploy.apps/cart", "deployments.v1.apps/cart"]
    {
        assert_eq!(tree(spelling), tree("deploy/cart"), "{spelling}");
    }
    revkeeper(&format!("tree deployments.batch/cart {SHOP}")).assert_failed(2, &["deployments.batch"]);
}

#[test]
fn the_tree_has_the_directives_of_scan_whoever_judges() {
    let sorted = |mut directives: Vec<Value>| {
        directives.sort_by_key(Value::to_string);
        directives
    };
    let dumps: Vec<String> = expected()["cases"]
        .as_object()
        .unwrap()
        .keys()
        .map(|name| format!("--filename=tests/dumps/{name}.json"))
        .collect();
    let plan = scan(&[dumps.iter().map(String::as_str).collect(), vec!["--complete", "-o", "json"]].concat()).json();
    for policy in [String::new(), format!(" --policy {MODULE}")] {
        let tree = revkeeper(&format!("tree {} --complete -o json{policy}", dumps.join(" "))).json();
        let shown = tree["objects"].as_array().unwrap().iter().filter_map(|entry| entry["directives"].as_array());
        assert_eq!(sorted(shown.flatten().cloned().collect()), sorted(directives(&plan).to_vec()));
    }
}

#[test]
fn settings_show_in_an_explanation() {
    let verdict = |settings: &str| {
        let file = File::with(settings);
        let line = format!("explain po/checkout-58c7f-w5r2j {SHOP} -o json --settings {}", file.path());
        let rules = revkeeper(&line).json()["rules"].take();
        rules.as_array().unwrap().iter().find(|said| said["rule"] == "dead-pod").unwrap().clone()
    };
    let waiting = verdict("rules: {dead-pod: {supersededAfter: 30d}}");
    assert_eq!((&waiting["verdict"], &waiting["until"]), (&json!("waits"), &json!("2027-01-13T11:20:00Z")));
    assert_eq!(verdict("rules: {dead-pod: {mode: report}}")["verdict"], "reports");
    assert_eq!(verdict("rules: {dead-pod: {mode: 'off'}}")["reason"], "its mode is off");
    assert_eq!(verdict("excludeNamespaces: [shop]")["reason"], "namespace shop is in excludeNamespaces");
}

#[test]
fn names_from_a_dump_cannot_move_the_cursor() {
    let name = "a\u{1b}[2J\n\u{202e}";
    let owners = [
        json!({"apiVersion": "v1", "kind": name, "name": name, "uid": name}),
        json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "1"}),
    ];
    let pod = |pod: &str, uid: &str, owners: &[Value]| {
        let metadata =
            json!({"name": pod, "uid": uid, "namespace": name, "finalizers": [name], "ownerReferences": owners});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata})
    };
    let dump = json!([pod("p", "1", &owners[..1]), pod(name, "2", &owners)]).to_string();
    for line in ["tree", "explain po/p", "simulate delete po/p", "simulate delete po/p --cascade=orphan"] {
        let text = run(&mut command(&format!("{line} -f -")), &dump).text();
        assert!(text.contains(r"a\u{1b}[2J\n\u{202e}") && !text.contains(['\u{1b}', '\u{202e}']), "{text}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let lines = in_shop(["tree", "explain deploy/cart", "simulate delete deploy/cart"]);
    for mut command in lines.iter().map(|line| command(line)).chain([program(&["completions", "bash"])]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(run(command.stdout(writer), "").text(), "");
    }
}

#[test]
fn bash_completes_a_cascade_mode() {
    let script = run(&mut program(&["completions", "bash"]), "").text();
    let ask = "COMP_LINE='revkeeper simulate delete --cascade=f' COMP_POINT=99; _revkeeper revkeeper f =";
    let path = format!("{}:/usr/bin:/bin", env!("CARGO_BIN_EXE_revkeeper").trim_end_matches("revkeeper"));
    let bash = std::process::Command::new("bash")
        .env("PATH", path)
        .arg("-c")
        .arg(format!("{script}\n{ask}; echo $COMPREPLY"))
        .output();
    assert_eq!(String::from_utf8_lossy(&bash.unwrap().stdout), "foreground\n");
}
