//! Whatever a policy answers, it cannot use config tracking to write other labels, to read other Secrets, or to get
//! round the breaker.

use revkeeper_e2e::{Answer, Namespace, Relay, Write, manifest, until};
use serde_json::{Value, json};

use crate::{
    support::assert_none,
    tracking::{debounce, holding, records},
};

#[test]
fn a_foreign_label_and_an_unnamed_secret_are_refused() {
    let shop = Namespace::shared("hostile-config");
    let mut web = manifest::tracking(manifest::deployment("web", 0), "evict", &[("Secret", "db")]);
    web["metadata"]["annotations"]["revkeeper/extra-configmaps"] = "extra".into();
    let [_, web] = shop.install([holding("Secret", "db", "1"), web]);
    let server = shop.cluster.policy_server(&json!({})).unwrap();
    let sweep = |pointer: &'static str, forged: Value| {
        let relay = Relay::tampering(&server, move |mut plan| {
            *plan.pointer_mut(pointer).expect(pointer) = forged.clone();
            Answer::Plan(plan)
        });
        let revkeeper = shop.revkeeper().tracking().keyed().policy(Some(&relay.url()));
        (revkeeper.exec("sweep --yes"), revkeeper.workload_writes(), revkeeper.config_reads())
    };

    for label in ["app", "revkeeper/configured-by", "revkeeper/keep", "revkeeper/restart-before"] {
        let (output, writes, _) = sweep("/directives/0/effect/due/write/recordConfig/labels", json!({label: "1"}));
        output.fails(1, &format!("label {label} is not revkeeper's to write"));
        assert_none(&writes);
    }
    // The last two are words in the workload's annotations, but not in its list of Secrets.
    for name in ["root", "evict", "extra"] {
        let (output, writes, reads) = sweep("/queries/0/config/use/name", name.into());
        output.fails(1, &format!("Secret {name}, which the workload does not name"));
        assert!(!reads.contains(&format!("get secrets {name}")), "{reads:?}");
        assert_none(&writes);
    }

    let (output, _, reads) = sweep("/queries/0/config/use/name", "db".into());
    output.succeeds();
    assert!(reads.contains(&"get secrets db".into()), "{reads:?}");
    assert_eq!(records(&shop, &web).len(), 2);
}

#[test]
fn a_cutoff_that_no_change_of_config_backs_does_not_lift_the_breaker() {
    let shop = Namespace::shared("hostile-cutoff");
    let web = manifest::tracking(manifest::deployment("web", 3), "evict", &[("Secret", "db")]);
    shop.install([holding("Secret", "db", "1")]);
    // A pod of the same second could be older than the write to the Secret.
    shop.next_second();
    shop.install([web]);
    let (server, cutoff) = (shop.cluster.policy_server(&debounce("0s")).unwrap(), shop.next_second());
    let relay = Relay::tampering(&server, move |mut plan| {
        if let Some(labels) = plan.pointer_mut("/directives/0/effect/due/write/recordConfig/labels") {
            labels["revkeeper/config-before"] = cutoff.to_string().into();
        }
        Answer::Plan(plan)
    });
    let revkeeper = shop.revkeeper().tracking().policy(Some(&relay.url()));
    let evictions = || revkeeper.writes().into_iter().filter(Write::is_eviction).count();

    let sidecar = revkeeper.run("--enforce --max-live-removals 1");
    until("a second eviction to be tried", || evictions() > 1 || sidecar.process.stderr().contains("removals stopped"));

    assert_eq!(evictions(), 1);
}
