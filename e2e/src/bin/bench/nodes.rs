//! What it costs the sidecar to watch the nodes of the largest cluster, while each of them reports its status.

use http::Method;
use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e::{Cluster, NODES, Proxy, manifest};
use serde_json::{Value, json};

use crate::{Figure, Target};

const MORE_NODES: usize = 5_000;
/// As many as a kubelet lists.
const IMAGES: usize = 50;

fn name(number: usize) -> String {
    format!("ip-10-0-{}-{}.eu-central-1.compute.internal", number / 250, number % 250)
}

fn conditions() -> Value {
    let condition = |kind| json!({"type": kind, "status": "False", "lastHeartbeatTime": Timestamp::now().to_string()});
    ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(condition).into()
}

fn node(number: usize) -> Value {
    let image = |image: usize| {
        let names =
            [format!("example.com/team/app-{image}@sha256:{image:064}"), format!("example.com/team/app-{image}:1.0")];
        json!({"names": names, "sizeBytes": 100_000_000})
    };
    let labels: Value = (0..20).map(|label| (format!("example.com/label-{label}"), "value")).collect();
    let metadata = json!({"name": name(number), "uid": name(number), "labels": labels});
    let status = json!({"conditions": conditions(), "images": Value::from_iter((0..IMAGES).map(image))});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
}

pub fn measure() -> Vec<Figure> {
    let shop = Cluster::holding((0..MORE_NODES).map(node)).namespace("shop");
    shop.install([manifest::deployment("web", 1), manifest::budget("web")]);
    let start = |mode: &str| {
        let (proxy, settings) = (Proxy::start(&shop.cluster), json!({"rules": {"drain": {"mode": mode}}}));
        (shop.revkeeper().draining().policy(None).settings(&settings).through(&proxy).run(""), proxy)
    };
    let ((without, _proxy), (mut with, proxy)) = (start("off"), start("report"));
    // A cordon shows in its findings once it has been through all that came before on the watch.
    let mut catch_up = |verb: &str, findings: f64| {
        shop.kubectl(&format!("{verb} {}", NODES[0]));
        with.await_metric("revkeeper_findings", &[("rule", "drain")], |count| count == findings);
        with.metric("revkeeper_evaluation_seconds_count", &[]).expect("a count of plans")
    };
    catch_up("cordon", 1.0);
    let plans_before = catch_up("uncordon", 0.0);
    proxy.take_requests();

    for number in 0..MORE_NODES {
        let path = format!("/api/v1/nodes/{}/status", name(number));
        shop.api().call(Method::PATCH, &path, Some(&json!({"status": {"conditions": conditions()}}))).json();
    }
    let requests = proxy.take_requests().iter().filter(|request| !request.contains("watch=true")).count();
    // The cordon accounts for one.
    let plans = catch_up("cordon", 1.0) - plans_before - 1.0;

    let memory = format!("and watching {MORE_NODES} nodes, through a status update of each");
    let [without, with] = [without, with].map(|sidecar| sidecar.process.peak_memory());
    vec![
        Figure::new("MiB", ("peak memory with the rule drain off", without), (&memory, with), Target::Plus(10.0)),
        Figure::new(
            "",
            ("status updates", MORE_NODES as f64),
            ("requests meanwhile", requests as f64),
            Target::Under(0.0),
        ),
        Figure::new("", ("status updates", MORE_NODES as f64), ("plans meanwhile", plans), Target::Under(0.0)),
    ]
}
