//! Findings in the log, in Events, in reports and in metrics.

use revkeeper_e2e::{Cluster, Namespace, Proxy, Revkeeper, eventually, manifest, until};
use serde_json::{Value, json};

use crate::tracking::{change, debounce, holding};

fn stalled(shop: &Namespace) {
    shop.deploy(&manifest::deployment("web", 1));
    shop.failed_rollout("web", 1);
    shop.miss_deadline("web");
}

fn heal(shop: &Namespace) {
    shop.patch("deployment/web", &json!({"spec": {"progressDeadlineSeconds": 600}}));
    shop.roll_out("web", "web:1");
}

/// It may write Events, reports and its Lease, and only read the rest.
fn publisher(shop: &Namespace) -> Revkeeper<'_> {
    let revkeeper = shop.revkeeper_without_rights().viewing();
    revkeeper.grant(&json!([
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create", "patch"]},
        {"apiGroups": ["openreports.io"], "resources": ["reports"], "verbs": ["list", "create", "patch", "delete"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get", "create", "update"]},
    ]));
    revkeeper
}

/// Each of revkeeper's as `TYPE REASON`, sorted.
fn events(shop: &Namespace) -> Vec<String> {
    let all = shop.api().get(&format!("/api/v1/namespaces/{}/events?fieldSelector=source=revkeeper", shop.name)).json();
    let line = |event: &Value| ["type", "reason"].map(|key| event[key].as_str().unwrap()).join(" ");
    let mut lines = Vec::from_iter(all["items"].as_array().unwrap().iter().map(line));
    lines.sort();
    lines
}

#[test]
fn a_finding_opens_and_ends_once_through_new_text_and_a_new_leader() {
    let shop = Namespace::shared("publish-events");
    stalled(&shop);
    let revkeeper = publisher(&shop);
    let mut first = revkeeper.run("--publish events");
    until("the Warning", || !events(&shop).is_empty());
    let mut second = revkeeper.run("--publish events --metrics-by-namespace");
    let labels = [("rule", "stalled-rollout"), ("namespace", "publish-events")];
    second.await_metric("revkeeper_findings", &labels, |count| count == 1.0);

    // The cause then names another pod.
    let broken = shop.pods().into_iter().find(|pod| !pod.is_serving()).unwrap();
    shop.kubectl(&format!("delete {broken}"));
    shop.failed_rollout("web", 1);
    first.process.await_line("found deployment/web");
    assert_eq!(first.stop().stderr.matches("found deployment/web").count(), 1);
    second.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);

    heal(&shop);
    until("the end", || events(&shop).len() > 1);
    second.process.await_line("has ended");
    assert_eq!(events(&shop), ["Normal StalledRolloutEnded", "Warning StalledRollout"]);
    assert_eq!(second.metric("revkeeper_findings", &labels), None);
    assert_eq!(revkeeper.workload_writes().len(), 0);
}

#[test]
fn a_finding_about_config_stays_open_through_a_further_change_until_the_stale_pod_goes() {
    let shop = Namespace::shared("publish-config");
    let tracking =
        |name, replicas| manifest::tracking(manifest::deployment(name, replicas), "evict", &[("Secret", "db")]);
    shop.install([holding("Secret", "db", "1"), tracking("web", 1), tracking("api", 0)]);
    shop.next_second();
    change(&shop, "Secret", "db", "2");
    let revkeeper = publisher(&shop).tracking().settings(&debounce("1h"));
    let mut sidecar = revkeeper.run("--publish events");
    until("the Warning", || events(&shop) == ["Warning ConfigChange"]);
    // Findings end before others open, so the Warning about a misspelt opt-in shows that an end would have come.
    let assert_still_open = |name, warnings| {
        shop.kubectl(&format!("annotate deployment/{name} --overwrite revkeeper/on-config-change=evic"));
        until("another Event", || events(&shop).len() >= warnings);
        assert_eq!(events(&shop), vec!["Warning ConfigChange"; warnings]);
    };

    shop.next_second();
    change(&shop, "Secret", "db", "3");
    sidecar.process.eventually("the change to be gathered", |process| {
        process.stderr().lines().any(|line| line.contains("waiting until") && line.contains("/web")).then_some(())
    });
    assert_still_open("api", 2);
    assert!(!sidecar.process.stderr().contains("has ended"));

    revkeeper.rewrite_settings(&debounce("0s").to_string());
    sidecar.process.eventually("the change to come due", |process| {
        let is_due = |line: &str| line.contains("Secret db changed") && line.contains("would patch deployment/web");
        process.stderr().lines().any(is_due).then_some(())
    });
    shop.install([manifest::deployment("db", 0)]);
    assert_still_open("db", 3);

    shop.next_second();
    shop.kubectl(&format!("delete {}", shop.pods()[0]));
    until("the end", || events(&shop).contains(&"Normal ConfigChangeEnded".into()));
}

#[test]
fn someone_who_may_only_view_sees_the_cause_in_describe_status_and_wait() {
    let shop = Namespace::shared("publish-view");
    stalled(&shop);
    let revkeeper = publisher(&shop);
    let _sidecar = revkeeper.run("--publish events");
    shop.kubectl("create rolebinding dev --clusterrole=system:aggregate-to-view --user=dev");
    until("describe to show it", || {
        let text = shop.try_kubectl("describe deployment/web --as dev").stdout;
        text.lines().any(|line| line.contains("StalledRollout") && line.contains("web-1:broken"))
    });
    let viewer = shop.revkeeper_without_rights().viewing();
    viewer.exec("status deploy/web").succeeds().says("stalled").says("web-1:broken");
    let failed = viewer.exec("wait deploy/web --grace 0s").exits(3).says("web-1:broken");
    assert_eq!(failed.stderr, "");
}

#[test]
fn a_report_comes_and_goes_and_a_missing_crd_holds_up_no_removal() {
    let cluster = Cluster::start();
    let shop = cluster.namespace("shop");
    stalled(&shop);
    let (revkeeper, proxy) = (publisher(&shop), Proxy::start(&cluster));
    revkeeper.grant(&Revkeeper::permissions());
    let revkeeper = revkeeper.through(&proxy).settings(&manifest::eager());
    let mut sidecar = revkeeper.run("--enforce --publish reports");
    sidecar.process.await_line("is the OpenReports CRD installed?");
    shop.deploy(&manifest::deployment("api", 1));
    shop.await_gone(&shop.dead_pod("api"));

    shop.apply(&manifest::custom_resource_definition("openreports.io/v1alpha1", "Report", "reports", "Namespaced"));
    let get = || shop.api().get("/apis/openreports.io/v1alpha1/namespaces/shop/reports/revkeeper");
    let report = eventually("a report", || Some(get()).filter(|it| it.is_success()).map(|it| it.json()));
    let [result] = &report["results"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(
        [&result["rule"], &result["result"], &result["resources"][0]["name"]],
        ["stalled-rollout", "fail", "web"]
    );
    assert_eq!(result["properties"]["resultID"], revkeeper.scan()[0]["id"]);
    assert!(result["properties"]["fix"].as_str().unwrap().contains("rollout undo"));

    heal(&shop);
    until("the report to go", || get().code == 404);
    // The Lease is renewed every few seconds, which is long enough for any poll to show.
    let renewals =
        |requests: &[String]| requests.iter().filter(|it| it.starts_with("PUT") && it.contains("/leases/")).count();
    proxy.take_requests();
    let mut requests = Vec::new();
    until("three renewals", || {
        requests.extend(proxy.take_requests());
        renewals(&requests) >= 3
    });
    requests.retain(|request| !request.contains("/leases/"));
    assert_eq!(requests, [""; 0], "at rest");
}

#[test]
fn a_budget_that_blocks_for_good_is_named_once() {
    let shop = Namespace::shared("publish-budget");
    shop.deploy(&manifest::deployment("web", 2));
    shop.kubectl("create poddisruptionbudget all --selector app=web --min-available 2");
    shop.kubectl("wait poddisruptionbudget/all --for=jsonpath={.status.currentHealthy}=2 --timeout=100s");
    shop.kubectl(&format!("label deployment/web revkeeper/restart-before={}", shop.next_second()));
    let revkeeper = shop.revkeeper().restarting().viewing();
    let sidecar = revkeeper.run("--enforce");
    until("three refusals", || revkeeper.workload_writes().len() >= 3);
    let log = sidecar.stop().stderr;
    assert_eq!(log.lines().filter(|line| line.contains("WARN")).count(), 1, "{log}");
    revkeeper.exec("scan").succeeds().says("cannot evict yet").says("PodDisruptionBudget all");
    revkeeper.exec("status").succeeds().says("2 pods to go").says("PodDisruptionBudget all");
}
