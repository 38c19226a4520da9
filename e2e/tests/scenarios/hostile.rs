//! Whatever a policy answers, the sidecar makes no write that could do harm.

use revkeeper_e2e::{Answer, Namespace, Object, Output, PolicyServer, Relay, Write, manifest};
use serde_json::json;

use crate::support::{assert_none, eager, shop};

/// A Deployment with a dead pod, so that the honest policy has a plan to tamper with.
struct Victim {
    server: PolicyServer,
    dead: Object,
    shop: Namespace,
}

impl Victim {
    fn new(name: &str) -> Self {
        let shop = shop(name, 1);
        Self { server: shop.cluster.policy_server(&eager()).unwrap(), dead: shop.dead_pod("web"), shop }
    }

    /// The output and the writes of a sweep that is given this answer.
    fn sweep(&self, answer: Answer) -> (Output, Vec<Write>) {
        let relay = Relay::tampering(&self.server, move |_| answer.clone());
        let revkeeper = self.shop.revkeeper().policy(Some(&relay.url()));
        let output = revkeeper.exec("sweep --yes");
        assert!(relay.tampered() > 0, "the answer was never given: {output:?}");
        (output, revkeeper.workload_writes())
    }

    #[track_caller]
    fn refuses(&self, answer: Answer) {
        let (output, writes) = self.sweep(answer);
        assert_none(&writes);
        output.exits(1);
    }

    /// Shows that the forged answers were refused for what they asked, and not for their form.
    #[track_caller]
    fn obeys_a_sound_order(&self) {
        self.sweep(order("deletePod", &self.dead)).0.succeeds();
        self.shop.await_gone(&self.dead);
    }
}

fn order(write: &str, target: &Object) -> Answer {
    let directive = json!({
        "id": "forged", "rule": "dead-pod", "severity": "info", "cause": "forged", "target": target.as_target(),
        "effect": {"due": {"write": write}},
    });
    Answer::Plan(json!({"schema": 3, "directives": [directive]}))
}

#[test]
fn a_target_outside_the_snapshot() {
    let victim = Victim::new("hostile-outside");
    victim.shop.deploy(&manifest::deployment("api", 1));
    let elsewhere = shop("hostile-elsewhere", 1);

    victim.refuses(order("evictPod", &victim.shop.serving("api:1")[0]));
    victim.refuses(order("deletePod", &elsewhere.dead_pod("web")));
    victim.obeys_a_sound_order();
}

#[test]
fn deleting_a_live_pod_a_deployment_or_a_serving_replica_set() {
    let victim = Victim::new("hostile-serving");
    let shop = &victim.shop;

    for target in [shop.serving("web:1").remove(0), shop.await_complete("web"), shop.replica_set("web:1")] {
        for write in ["deletePod", "deleteReplicaSet"] {
            victim.refuses(order(write, &target));
        }
    }
    victim.obeys_a_sound_order();
}

#[test]
fn a_write_in_an_excluded_namespace() {
    let victim = Victim::new("hostile-excluded");
    let mut settings = eager();
    settings["excludeNamespaces"] = json!([victim.shop.name]);
    let server = victim.shop.cluster.policy_server(&settings).unwrap();
    let answer = order("evictPod", &victim.shop.serving("web:1")[0]);
    let relay = Relay::forging(&server, move |_| answer.clone());
    let revkeeper = victim.shop.revkeeper().policy(Some(&relay.url()));

    revkeeper.exec("sweep --yes").fails(1, "the policy's plan is refused: namespace hostile-excluded is in exclude");

    assert_none(&revkeeper.workload_writes());
}

#[test]
fn nonsense() {
    let victim = Victim::new("hostile-nonsense");
    let Answer::Plan(mut from_the_future) = order("deletePod", &victim.dead) else { unreachable!() };
    from_the_future["schema"] = 99.into();

    for answer in [
        Answer::Raw(200, "<html>".into()),
        Answer::Raw(200, r#"{"response": {"allowed": true}}"#.into()),
        Answer::Raw(500, String::new()),
        Answer::Plan(json!([1, 2, 3])),
        Answer::Plan(from_the_future),
        order("obliterate", &victim.dead),
    ] {
        victim.refuses(answer);
    }
    victim.obeys_a_sound_order();
}

#[test]
fn the_sidecar_counts_nonsense_and_outlives_it() {
    let victim = Victim::new("hostile-run");
    let relay = Relay::tampering(&victim.server, |_| Answer::Raw(200, "<html>".into()));
    let revkeeper = victim.shop.revkeeper().policy(Some(&relay.url()));

    let mut sidecar = revkeeper.run("--enforce");
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);
    sidecar.await_metric("revkeeper_evaluation_errors_total", &[], |errors| errors >= 1.0);

    assert_eq!(sidecar.probe("/healthz"), 200);
    sidecar.stop();
    assert_none(&revkeeper.workload_writes());
}
