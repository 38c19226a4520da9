//! Draining a second real node, judged by what the pods answer.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use revkeeper_e2e::{
    Client, NODES, Namespace, Object,
    manifest::{self, merged},
    until,
};
use serde_json::{Value, json};

/// It keeps the other tests' pods off the node that is drained.
const TAINT: &str = "e2e/drained";
const NODE: &str = NODES[1];

/// A single replica that goes to the second node whenever it can.
fn single(name: &str) -> Value {
    let second = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE]}]});
    let affinity = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": second}]});
    let spec = json!({"tolerations": [{"key": TAINT, "operator": "Exists"}], "affinity": {"nodeAffinity": affinity}});
    manifest::probed(merged(manifest::deployment(name, 1), json!({"spec": {"template": {"spec": spec}}})))
}

struct Ten {
    shop: Namespace,
    manifests: Value,
    deployments: Vec<Object>,
    clients: Vec<Client>,
}

impl Ten {
    /// The first `budgets` of them are under `minAvailable: 1`.
    fn start(namespace: &str, budgets: usize) -> Self {
        let (shop, names) =
            (Namespace::on_node(namespace), Vec::from_iter((0..10).map(|number| format!("web{number}"))));
        let own = names.iter().flat_map(|name| [single(name), manifest::service(name)]);
        let manifests = manifest::list(own.chain(names[..budgets].iter().map(|name| manifest::budget(name))));
        shop.apply(&manifests);
        let deployments = shop.list("Deployment").iter().map(|deployment| shop.await_settled(deployment)).collect();
        assert!(shop.pods().iter().all(|pod| pod["spec"]["nodeName"] == NODE));
        let is_counted = |budget: &Object| budget.count("currentHealthy") == 1;
        until("the budgets to be counted", || shop.list("PodDisruptionBudget").iter().all(is_counted));
        let clients = names.iter().map(|name| shop.client(name)).collect();
        Self { shop, manifests, deployments, clients }
    }

    /// Each was replaced once, on the other node, with its spec as it was and no request unanswered.
    fn assert_moved(self) {
        for before in &self.deployments {
            let after = self.shop.await_settled(before);
            assert_eq!((self.shop.created(before.name()), &after["spec"]), (2, &before["spec"]));
            assert_eq!(after["metadata"]["labels"], before["metadata"]["labels"]);
        }
        assert!(self.shop.pods().iter().all(|pod| pod["spec"]["nodeName"] == NODES[0]));
        self.clients.into_iter().for_each(|client| client.stop().assert_all_answered());
        self.shop.kubectl(&format!("uncordon {NODE}"));
        self.shop.kubectl("delete deployments --all");
    }
}

/// The two halves are one test, since there is one node to drain.
#[test]
fn ten_single_replicas_leave_a_node_by_the_rule_or_by_the_command_and_no_request_fails() {
    revkeeper_e2e::Cluster::with_node().add_real_node(&[json!({"key": TAINT, "effect": "NoSchedule"})]);

    let ten = Ten::start("drain-by-rule", 10);
    let drain = format!("drain {NODE} --ignore-daemonsets");
    ten.shop.try_kubectl(&format!("{drain} --timeout=7s")).fails(1, "disruption budget");
    assert_eq!(ten.shop.pods().iter().filter(|pod| pod.is_serving() && pod["spec"]["nodeName"] == NODE).count(), 10);
    ten.shop.kubectl(&format!("uncordon {NODE}"));
    let sidecar =
        ten.shop.revkeeper().draining().settings(&json!({"rules": {"drain": {"mode": "enforce"}}})).run("--enforce");
    ten.shop.kubectl(&drain);
    ten.assert_moved();
    drop(sidecar);

    let ten = Ten::start("drain-by-command", 5);
    ten.shop.kubectl("autoscale deployment web0 --min=1 --max=3");
    ten.shop.kubectl("autoscale deployment web9 --min=1 --max=3");
    ten.shop.kubectl(&format!("cordon {NODE}"));
    let (mut restart, is_over) =
        (ten.shop.revkeeper().draining().spawn(&format!("restart --node {NODE}")), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            until("the command to end", || {
                ten.shop.apply(&ten.manifests);
                is_over.load(Ordering::Relaxed)
            })
        });
        restart.eventually("its summary", |restart| restart.stdout().contains("Restarted ").then_some(()));
        is_over.store(true, Ordering::Relaxed);
    });
    restart.finish().succeeds().says("Restarted 10 of 10 workloads.");
    ten.shop.kubectl(&drain);
    ten.assert_moved();
}
