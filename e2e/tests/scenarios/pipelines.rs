//! `wait` as a pipeline uses it: the recipes of the manual, its reports, what it costs, and a control plane that fails.

use std::{fs, path::PathBuf, time::Duration};

use revkeeper_e2e::{
    Cluster, Namespace, Process, Proxy, Trouble, eventually, manifest,
    situation::{self, scripted},
    tools,
};
use serde_json::{Value, json};

use crate::support::assert_contains;

/// A directory in which the manual's recipes run, against a cluster that has their namespace.
struct Pipeline {
    shop: Namespace,
    directory: PathBuf,
}

impl Pipeline {
    fn new() -> Self {
        let shop = Cluster::start().namespace("shop");
        let directory = shop.cluster.path("pipeline");
        fs::create_dir_all(directory.join("overlays/production")).unwrap();
        Self { shop, directory }
    }

    fn write(&self, name: &str, content: &Value) {
        fs::write(self.directory.join(name), content.to_string()).unwrap();
    }

    fn start(&self, script: &str) -> Process {
        self.shop.cluster.spawn("/bin/sh".as_ref(), |sh| scripted(sh, &self.shop, script).current_dir(&self.directory))
    }
}

/// The first shell block under a heading.
fn recipe(heading: &str) -> String {
    let page = fs::read_to_string(tools::workspace().join("docs/use/pipelines.md")).unwrap();
    let (_, section) = page.split_once(&format!("\n### {heading}\n")).expect(heading);
    section.split_once("```sh\n").and_then(|(_, block)| block.split_once("```")).expect("a block").0.into()
}

fn web(image: &str) -> Value {
    manifest::probed(manifest::container(manifest::deployment("web", 1), json!({"image": image})))
}

fn migration(name: &str, annotations: &Value) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "migrate:1"}]});
    let metadata = json!({"name": name, "annotations": annotations});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}})
}

/// No Job controller runs here.
fn finish(shop: &Namespace, job: &str) {
    let now = k8s_openapi::jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let conditions = ["SuccessCriteriaMet", "Complete"].map(|name| json!({"type": name, "status": "True"}));
    let status = json!({"status": {"succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions}});
    let file = shop.file("status.json", &status.to_string());
    shop.kubectl(&format!("patch job/{job} --subresource=status --type=merge --patch-file={}", file.display()));
}

#[test]
fn the_recipes_for_kubectl_and_for_git_wait_for_what_the_files_say() {
    let pipeline = Pipeline::new();
    pipeline.write("app.yaml", &manifest::list([web("web:1"), manifest::service("web")]));
    pipeline.start(&recipe("kubectl")).finish().succeeds().says("complete after");

    pipeline.write("overlays/production/web.json", &web("web:1"));
    let images = json!([{"name": "web", "newTag": "2"}]);
    pipeline.write("overlays/production/kustomization.yaml", &json!({"resources": ["web.json"], "images": images}));
    let mut pushed = pipeline.start(&format!("git() {{ :; }}; {}", recipe("Argo CD and Flux")));
    pushed.eventually("it to wait", |it| it.stdout().contains("image is web:1, and not web:2").then_some(()));
    let sync = "k apply -k overlays/production --server-side --force-conflicts --field-manager=kustomize-controller";
    pipeline.start(sync).finish().succeeds();
    pushed.finish().succeeds().says("revision 2 has 1 of 1 ready");
    assert_contains(&fs::read_to_string(pipeline.directory.join("rollout.xml")).unwrap(), r#"tests="1" failures="0""#);
}

#[test]
fn the_recipe_for_helm_goes_back_to_the_last_release_that_worked() {
    let pipeline = Pipeline::new();
    let deploy = |image| {
        let chart = situation::chart(&pipeline.shop, [web(image), manifest::service("web")]);
        let link = format!("ln -sfn {} chart", chart.display());
        // The one change to the recipe, so that a broken release need not last its grace.
        pipeline
            .start(&format!("{link}; {}", recipe("Helm").replace("wait --release", "wait --grace 0s --release")))
            .finish()
    };
    deploy("web:1").succeeds();
    for _ in 0..2 {
        deploy("web:broken").exits(1).says("image web:broken of container app").says("Rollback was a success");
        assert_eq!(pipeline.shop.await_complete("web")["spec"]["template"]["spec"]["containers"][0]["image"], "web:1");
    }
    deploy("web:2").succeeds();
    pipeline.start("helm get manifest shop -n shop | revkeeper wait -n shop -f -").finish().succeeds();
    let unstarted = situation::chart(
        &pipeline.shop,
        [web("web:3"), migration("db-migrate", &json!({"helm.sh/hook": "pre-upgrade"}))],
    );
    pipeline.start(&format!("helm upgrade shop {} -n shop --timeout 1s", unstarted.display())).finish().exits(1);
    pipeline.start("revkeeper wait -n shop --release shop").finish().exits(3).says("its latest, as failed");
    pipeline.start("revkeeper wait -n shop --release shpo").finish().fails(2, "did you mean shop?");
}

#[test]
fn the_action_passes_its_inputs_as_words_and_keeps_the_exit_code() {
    let pipeline = Pipeline::new();
    pipeline.shop.deploy(&web("web:1"));
    pipeline.write("my app.yaml", &web("web:2"));
    let script = tools::workspace().join("scripts/action.sh");
    let act = |inputs: &str| pipeline.start(&format!("INPUT_NAMESPACE=shop {inputs} {}", script.display())).finish();
    act("INPUT_WORKLOADS=deploy/web INPUT_ARGUMENTS='--stable-for 0s'").succeeds();
    act("INPUT_MANIFEST='my app.yaml' INPUT_TIMEOUT=1s").exits(3).says("not applied yet");
    act("INPUT_RELEASE='$(touch ran)'").fails(2, "Helm release $(touch ran) has no");
}

#[test]
fn what_a_container_prints_changes_nothing_but_its_own_text_in_each_report() {
    let shop = Namespace::shared("wait-reports");
    shop.deploy(&manifest::deployment("web", 1));
    shop.failed_rollout("web", 1);
    let said =
        "::error::x ##[error]x ]]></failure><testcase name='x'/> ```` # x ::endgroup:: \u{fffe}\n::stop-commands::x";
    let state = json!({"terminated": {"exitCode": 3, "message": said}});
    let status =
        json!({"containerStatuses": [{"name": "app", "image": "app", "imageID": "", "ready": false, "state": state}]});
    let pod = eventually("the pull to fail", || {
        shop.pods().into_iter().find(|pod| pod.condition("Ready")["status"] == "False")
    });
    let patch = shop.file("status.json", &json!({"status": status}).to_string());
    shop.kubectl(&format!("patch {pod} --subresource=status --type=merge --patch-file={}", patch.display()));

    for (columns, format) in [("40", "table"), ("47", "table"), ("", "table"), ("", "json"), ("", "yaml")] {
        let (junit, summary) = (shop.cluster.path("junit.xml"), shop.cluster.path("summary.md"));
        let viewer = shop.revkeeper_without_rights().viewing().env("COLUMNS", columns);
        let viewer = viewer.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", &summary);
        let ran = viewer.exec(&format!("wait deploy/web --grace 0s -o {format} --junit {}", junit.display())).exits(3);

        let both = format!("{}{}", ran.stdout, ran.stderr);
        let commands =
            Vec::from_iter(both.lines().filter(|line| line.trim_start().starts_with("::") || line.contains("##[")));
        let [annotation] = commands[..] else { panic!("{both}") };
        assert!(
            annotation.starts_with("::error title=deployment/web in wait-reports::") && !annotation.contains("##[")
        );

        let xml = fs::read_to_string(junit).unwrap();
        let xml = roxmltree::Document::parse(&xml).unwrap();
        let elements = Vec::from_iter(xml.descendants().filter(|node| node.is_element()));
        let names = Vec::from_iter(elements.iter().map(|node| node.tag_name().name()));
        assert_eq!(names, ["testsuites", "testsuite", "testcase", "failure"]);
        assert_contains(elements[3].text().unwrap(), "]]></failure><testcase");

        let markdown = fs::read_to_string(summary).unwrap();
        let (before, block) = markdown.split_once("`````text\n").expect("a fence that is longer than any in the text");
        assert_eq!(before, "### The release has not succeeded\n\n");
        assert_eq!(block.split_once("`````\n").map(|(_, after)| after), Some("\n"));
    }
}

#[test]
fn a_hundred_workloads_take_at_most_three_times_the_requests_of_one() {
    let cluster = Cluster::start();
    let [one, hundred] = [1, 100].map(|all| {
        let (shop, proxy) = (cluster.namespace(&format!("of-{all}")), Proxy::start(&cluster));
        let workloads = (0..all).map(|number| manifest::probed(manifest::deployment(&format!("web{number}"), 1)));
        let file = situation::manifest(&shop, workloads);
        let viewer = shop.revkeeper_without_rights().viewing().policy(None).through(&proxy);
        let mut wait = viewer.spawn(&format!("wait -f {}", file.display()));
        wait.eventually("it to wait", |it| it.stdout().contains("not applied yet").then_some(()));
        shop.kubectl(&format!("apply --server-side --validate=false -f {}", file.display()));
        assert_eq!(wait.finish().succeeds().stdout.matches("complete after").count(), all);
        proxy.take_requests()
    });
    println!("requests for one workload and for a hundred: {} and {}", one.len(), hundred.len());
    assert!(hundred.len() <= 3 * one.len(), "{one:#?} and {hundred:#?}");
}

#[test]
fn it_rides_out_refusals_and_ends_at_its_timeout_when_the_api_server_falls_silent() {
    let shop = Cluster::start().namespace("shop");
    let proxy = Proxy::start(&shop.cluster);
    shop.deploy(&manifest::deployment("web", 1));
    shop.failed_rollout("web", 1);
    let viewer = shop.revkeeper_without_rights().viewing().through(&proxy);
    let file = situation::manifest(&shop, [web("web:2")]);
    let mut wait = viewer.spawn(&format!("wait -f {}", file.display()));
    wait.eventually("it to wait", |it| it.stdout().contains("not applied yet").then_some(()));
    proxy.refuse(|_| Some(403));
    proxy.cut_watches("deployments");
    wait.await_line("warning: not allowed");
    shop.kubectl(&format!("apply --server-side --force-conflicts --validate=false -f {}", file.display()));
    proxy.refuse(|_| None);
    wait.finish().succeeds();

    shop.failed_rollout("web", 2);
    let mut wait = viewer.spawn("wait deploy/web --grace 1h --timeout 10s");
    wait.eventually("it to wait", |it| it.stdout().contains("revision").then_some(()));
    proxy.refuse(|_| Some(401));
    wait.finish().fails(1, "the outcome is not known");

    let mut wait = shop.revkeeper_without_rights().viewing().spawn("wait deploy/web --grace 1h --timeout 10s");
    wait.eventually("it to wait", |it| it.stdout().contains("revision").then_some(()));
    shop.cluster.freeze_api_server();
    assert_contains(&wait.finish().exits(3).says("timed out after").stderr, "does not answer");
    shop.cluster.kill_api_server();
}

#[test]
fn a_pod_that_fails_behind_a_lagging_watch_does_not_pass() {
    let shop = Namespace::shared("wait-lagging");
    let proxy = Proxy::start(&shop.cluster);
    proxy.set(Some(Trouble::Lagging("pods", Duration::from_secs(600))));
    shop.deploy(&web("web:1"));
    let viewer = shop.revkeeper_without_rights().viewing().through(&proxy);
    let file = situation::manifest(&shop, [web("web:1"), manifest::service("web")]);
    let mut wait = viewer.spawn(&format!("wait -f {} --grace 0s --stable-for 0s", file.display()));
    wait.eventually("it to pass", |it| it.stdout().contains("complete after").then_some(()));

    shop.crash_new_pods(true);
    shop.kubectl("delete pods --all");
    shop.await_crash("web");
    shop.apply(&manifest::service("web"));
    wait.finish().exits(3).says("failed after");
}

#[test]
fn jobs_are_followed_also_if_they_delete_themselves_and_fail_fast_leaves_the_rest() {
    let shop = Namespace::shared("wait-jobs");
    let hook = migration("migrate", &json!({"helm.sh/hook": "post-upgrade"}));
    let absent = migration("seed", &json!({"helm.sh/hook": "pre-install"}));
    shop.install([web("web:1")]);
    shop.apply(&hook);
    let viewer = shop.revkeeper_without_rights().viewing();
    let file = situation::manifest(&shop, [web("web:1"), hook, absent]);
    let mut wait = viewer.spawn(&format!("wait -f {}", file.display()));
    wait.eventually("it to wait", |it| it.stdout().contains("0 of 1 completions").then_some(()));
    finish(&shop, "migrate");
    shop.kubectl("delete job/migrate");
    wait.finish().succeeds().says("1 of 1 completions").says("was not there: job/seed");

    shop.failed_rollout("web", 1);
    shop.apply(&migration("slow", &json!({})));
    let summary = viewer.exec("wait deploy/web job/slow --grace 0s --fail-fast -o json").exits(3).json();
    assert_eq!([0, 1].map(|at| summary["workloads"][at]["outcome"].clone()), ["failed", "unfinished"]);
}

#[test]
fn a_selector_takes_jobs_too_but_not_those_of_a_cron_job() {
    let shop = Namespace::shared("wait-selected");
    let labelled = |object| manifest::merged(object, json!({"metadata": {"labels": {"release": "shop"}}}));
    shop.deploy(&labelled(web("web:1")));
    shop.apply(&labelled(migration("migrate", &json!({}))));
    shop.kubectl("create cronjob nightly --image=report:1 --schedule=@yearly");
    shop.kubectl("create job tonight --from=cronjob/nightly");
    shop.kubectl("label job tonight release=shop");
    let (viewer, wait) = (shop.revkeeper_without_rights().viewing(), "wait -l release=shop");

    let output = viewer.exec(&format!("{wait} --timeout 1s")).exits(3).says("job/migrate");
    assert!(!output.stdout.contains("tonight"), "{}", output.stdout);
    assert_contains(&shop.revkeeper().restarting().exec(wait).succeeds().stderr, "Jobs are left out");
    finish(&shop, "migrate");
    viewer.exec(wait).succeeds().says("1 of 1 completions");
}

#[test]
fn names_only_takes_the_workloads_as_they_are_and_without_a_watch_it_lists() {
    let shop = Namespace::shared("wait-names");
    shop.deploy(&web("web:1"));
    let file = situation::manifest(&shop, [web("web:2"), manifest::service("web")]);
    let lister = shop.revkeeper_without_rights();
    lister.grant(&json!([
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]},
        {"apiGroups": ["", "apps"], "resources": ["pods", "replicasets"], "verbs": ["list"]},
    ]));
    lister.exec(&format!("wait -f {} --names-only", file.display())).succeeds().says("revision 1");

    let mut wait = lister.spawn(&format!("wait -f {}", file.display()));
    wait.eventually("it to wait", |it| it.stdout().contains("not applied yet").then_some(()));
    shop.apply(&web("web:2"));
    wait.finish().succeeds().says("revision 2").says("may not be read: service/web");
}
