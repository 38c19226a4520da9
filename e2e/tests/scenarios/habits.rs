//! What people expect of a program that stands beside kubectl.

use std::fs;

use revkeeper_e2e::{Namespace, Proxy, Trouble, manifest, tools};

use serde_json::json;

use crate::support::{assert_contains, eager, shop};

#[test]
fn it_acts_as_another_user_and_prints_names_that_kubectl_takes() {
    let shop = shop("habits", 1);
    let (dead, shell) = (shop.dead_pod("web"), |line: &str| shop.cluster.shell(line));

    shell("revkeeper status -n habits --as ann").fails(1, r#"User "ann" cannot list"#);
    shell("revkeeper status -n habits --as jörg --as-group büro").fails(1, r#"User "jörg" cannot list"#);
    shell(r#"revkeeper status --as "$(printf 'ann\r')""#).fails(2, r#""ann\r", which has a control character"#);
    let names = shell("revkeeper status -n habits --as ann --as-group system:masters --request-timeout 30 -o name");
    assert_eq!(names.succeeds().stdout, shop.try_kubectl("get deployments -o name").stdout);
    shell("revkeeper status --as-group system:masters").fails(2, "need --as");

    assert_eq!(shop.revkeeper().settings(&eager()).exec("scan -o name").succeeds().stdout, format!("{dead}\n"));
    let restarted = shell("revkeeper restart -n habits $(revkeeper status -n habits -o name) --dry-run -o name");
    assert_eq!(restarted.succeeds().stdout, "deployment.apps/web\n");
    shell("revkeeper tree -o name").fails(2, "invalid value 'name'");
}

#[test]
fn what_a_user_may_not_read_does_not_pass_for_healthy() {
    let shop = Namespace::shared("narrow-view");
    let narrow = shop.revkeeper();
    assert_contains(&narrow.exec("scan").succeeds().stderr, "narrow-view has no workloads, and may not exist");

    let volume = json!({"name": "db", "secret": {"secretName": "db"}});
    let web = manifest::with_volume(manifest::deployment("web", 1), volume);
    shop.install([web, manifest::workload("StatefulSet", "db")]);
    let output =
        narrow.exec("scan --fail-on-findings -o json").fails(1, "statefulset/db in narrow-view may have findings");
    assert_eq!(output.json()["notJudged"][0]["name"], "db");
    assert_eq!(narrow.exec("status -o json").succeeds().json()["notJudged"], output.json()["notJudged"]);

    let viewer = narrow.viewing();
    assert_eq!(viewer.exec("scan --fail-on-findings").succeeds().stderr, "");
    for command in ["scan deploy/web", "status deploy/web", "restart deploy/web --dry-run"] {
        assert_contains(&viewer.exec(command).succeeds().stderr, "Secret that is missing may go unnoticed");
    }
}

#[test]
fn names_are_completed_from_the_cluster_and_the_namespace_on_the_line() {
    let shop = Namespace::shared("completed");
    shop.install(["web", "worker", "cart"].map(|name| manifest::deployment(name, 0)));
    let home = shop.cluster.path("completed-home");
    fs::create_dir_all(home.join("deploy")).unwrap();
    fs::write(home.join("deploy/my app.yaml"), "").unwrap();
    // As bash calls it, whose last word begins after any = or colon.
    let offered = |line: &str| {
        let last = line.rsplit([' ', '=', ':']).next().unwrap();
        let ask = r#"source <(revkeeper completions bash); COMP_LINE="revkeeper $1" COMP_POINT=999; _revkeeper revkeeper "$2"; echo ${COMPREPLY[@]}"#;
        let (bash, path) = (tools::on_path("bash").unwrap(), tools::revkeeper().parent().unwrap().to_owned());
        let output = shop.cluster.exec(&bash, |it| {
            it.env("PATH", path)
                .env("HERE", "completed")
                .env("HOME", &home)
                .args(["--norc", "-c", ask, "bash", line, last])
        });
        assert_eq!(output.stderr, "");
        Vec::from_iter(output.stdout.split_whitespace().filter(|word| !word.starts_with('-'))).join(" ")
    };

    assert_eq!(offered("status -n complet"), "completed");
    assert_eq!(offered("status --context e"), "e2e");
    assert_eq!(offered("restart -n completed d"), "daemonset/ deployment/");
    assert_eq!(offered("restart -n completed deploy/w"), "deploy/web deploy/worker");
    assert_eq!(offered("-n completed wait deploy cart w"), "web worker");
    assert_eq!(offered("simulate delete --namespace=completed deploy/c"), "deploy/cart");
    assert_eq!(offered("status -n completed --as ann deploy/w"), "");
    assert_eq!(offered("status --namespace=complet"), "completed");
    assert_eq!(offered(r#"status -n "$HERE" --as ann --as-group system:masters deploy/c"#), "deploy/cart");
    assert_eq!(offered("wait -f ~/dep"), "~/deploy/");
    assert_eq!(offered("wait -f $HOME/deploy/m"), r"$HOME/deploy/my\ app.yaml");
    assert_eq!(offered("status -n $(echo completed) deploy/c"), "");
}

#[test]
fn a_proxy_that_refuses_lists_of_metadata_is_asked_for_whole_objects() {
    let shop = shop("teleport", 1);
    let proxy = Proxy::start(&shop.cluster);
    proxy.set(Some(Trouble::OnlyWholeObjects));
    let revkeeper = shop.revkeeper().restarting().viewing().through(&proxy);

    revkeeper.exec("restart --all --dry-run").succeeds().says("would replace 1 pod");
    revkeeper.policy(None).exec("simulate delete deploy/web").succeeds().says(shop.pods()[0].name());
}
