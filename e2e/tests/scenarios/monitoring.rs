//! The dashboard's queries, run by promtool on what a sidecar really exports.

use std::fs;

use revkeeper_e2e::{BROKEN_IMAGE, tools};
use serde_json::{Value, json};

use crate::support::{eager, shop};

#[test]
fn each_panel_of_the_dashboard_has_data_with_the_labels_that_its_legend_names() {
    let shop = shop("dashboard", 1);
    let mut settings = eager();
    settings["rules"]["stalled-rollout"] = json!({"after": "0s"});
    let mut sidecar = shop.revkeeper().settings(&settings).run("--enforce --metrics-by-namespace");
    shop.await_gone(&shop.dead_pod("web"));
    sidecar.await_metric("revkeeper_actions_total", &[], |count| count >= 1.0);
    shop.set_image("web", BROKEN_IMAGE);
    sidecar.await_metric("revkeeper_findings", &[("namespace", "dashboard"), ("rule", "stalled-rollout")], |count| {
        count >= 1.0
    });

    // As the Prometheus Operator would store them.
    let stored = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let (name, labels) = series.trim_end_matches('}').split_once('{').unwrap_or((series, ""));
        let labels = labels.replace("namespace=", "exported_namespace=");
        let series = format!(r#"{name}{{job="revkeeper",instance="a",namespace="revkeeper",{labels}}}"#);
        json!({"series": series, "values": format!("{value}+{value}x10")})
    };
    let metrics = sidecar.metrics();
    let series = Vec::from_iter(metrics.lines().filter(|line| !line.starts_with('#')).map(stored));
    let dashboard = fs::read_to_string(tools::workspace().join("chart/files/dashboard.json")).unwrap();
    let dashboard: Value = dashboard.replace("$job", "revkeeper").replace("$__rate_interval", "5m").parse().unwrap();
    let has_data = |panel: &Value| {
        let (query, legend) =
            (panel["targets"][0]["expr"].as_str().unwrap(), panel["targets"][0]["legendFormat"].as_str());
        let labels = legend.unwrap_or_default().split("{{").filter_map(|part| Some(part.split_once("}}")?.0));
        let lacks = String::from_iter(labels.map(|label| format!(" or (({query}) and on ({label}) vector(1))")));
        json!({"expr": format!("absent({query}){lacks}"), "eval_time": "10m", "exp_samples": []})
    };
    let queries = Vec::from_iter(dashboard["panels"].as_array().unwrap().iter().map(has_data));
    let tests = json!({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": queries}]});

    let file = shop.file("dashboard-test.json", &tests.to_string());
    shop.cluster.exec(&tools::packaging("promtool"), |it| it.args(["test", "rules"]).arg(&file)).succeeds();
    assert!(queries.len() >= 10);
}
