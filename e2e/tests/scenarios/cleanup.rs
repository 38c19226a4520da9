//! The cleanup rules for a living Deployment act on or report their cases, and leave what serves.

use revkeeper_e2e::{
    HANG_LABEL, NODES, Namespace, Object,
    manifest::{self, merged},
    names, until,
};
use serde_json::json;

use crate::support::{
    assert_contains, assert_none, delete_options, deletion, done, eager, eviction, planned, shop, sorted,
};

#[test]
fn dead_pods_of_an_old_revision_go_and_the_current_revisions_latest_stay() {
    let shop = shop("dead-pod", 2);
    let evicted = shop.dead_pod("web");
    let shut_down = shop.kill(&shop.serving("web:1")[0], "Terminated", 0);
    shop.roll_out("web", "web:2");
    let evidence = shop.dead_pod("web");
    let serving = shop.serving("web:2");
    let at_once = json!({"rules": {"dead-pod": {"after": "0s", "supersededAfter": "0s"}}});
    let revkeeper = shop.revkeeper().settings(&at_once);

    let sidecar = revkeeper.run("--enforce");
    shop.await_gone(&evicted);
    shop.await_gone(&shut_down);
    sidecar.stop();

    assert_eq!(sorted(done(&revkeeper)), sorted(vec![deletion(&evicted), deletion(&shut_down)]));
    assert!(shop.keeps(&evidence));
    assert_eq!(names(&shop.serving("web:2")), names(&serving));

    let options = delete_options(&revkeeper, &evicted);
    let as_seen = json!({"uid": evicted.uid(), "resourceVersion": evicted["metadata"]["resourceVersion"]});
    assert_eq!(options["preconditions"], as_seen);
    assert_eq!(options["propagationPolicy"], "Background");
    assert!(options["gracePeriodSeconds"].is_null(), "{options}");
}

#[test]
fn by_default_a_pod_that_just_died_is_only_listed() {
    let shop = shop("dead-pod-waits", 1);
    let dead = shop.dead_pod("web");
    shop.roll_out("web", "web:2");
    let revkeeper = shop.revkeeper();

    let plan = revkeeper.scan();
    revkeeper.exec("sweep --yes").succeeds();

    assert_contains(&planned(&plan, "dead-pod", "report", &dead), "Evicted");
    assert!(plan[0]["notBefore"].is_string(), "{plan:?}");
    assert_none(&revkeeper.writes());
}

#[test]
fn the_sidecar_acts_when_a_wait_ends_though_nothing_else_happens() {
    let shop = shop("look-again", 1);
    let waits = json!({"rules": {"dead-pod": {"after": "3s"}, "orphan-pod": {"after": "3s"}}});
    let revkeeper = shop.revkeeper().settings(&merged(eager(), waits));
    let _sidecar = revkeeper.run("--enforce");

    let leftovers = [shop.orphan_pod("web"), shop.dead_pod("web")];

    leftovers.iter().for_each(|pod| shop.await_gone(pod));
    assert_eq!(sorted(done(&revkeeper)), [eviction(&leftovers[0]), deletion(&leftovers[1])]);
}

#[test]
fn a_lingering_pod_is_evicted_by_uid_alone() {
    let shop = shop("lingering-pod", 1);
    let lingering = shop.lingering_pod("web", "web:2");
    let revkeeper = shop.revkeeper();
    planned(&revkeeper.scan(), "lingering-pod", "report", &lingering);

    revkeeper.exec("sweep --yes --no-wait").succeeds();

    shop.await_complete("web");
    assert_eq!(done(&revkeeper), [eviction(&lingering)]);
    let options = &revkeeper.workload_writes()[0].body["deleteOptions"];
    assert_eq!(options["preconditions"], json!({"uid": lingering.uid()}));
    assert!(options["gracePeriodSeconds"].is_null(), "{options}");
}

#[test]
fn failed_deploys_are_trimmed_and_the_serving_revision_stays() {
    let shop = Namespace::shared("surplus-history");
    shop.deploy(&merged(manifest::deployment("web", 2), json!({"spec": {"revisionHistoryLimit": 1}})));
    let serving = shop.serving("web:1");
    let failed: Vec<Object> = (1..=4).map(|attempt| shop.failed_rollout("web", attempt)).collect();
    let oldest = shop.reread(&failed[0]).unwrap();
    let revkeeper = shop.revkeeper().settings(&eager());

    revkeeper.exec("sweep --yes").succeeds();

    assert_eq!(sorted(done(&revkeeper)), sorted(failed[..2].iter().map(deletion).collect()));
    assert_eq!(names(&shop.serving("web:1")), names(&serving));
    let options = delete_options(&revkeeper, &oldest);
    let as_seen = json!({"uid": oldest.uid(), "resourceVersion": oldest["metadata"]["resourceVersion"]});
    assert_eq!(options["preconditions"], as_seen);
    assert!(options["propagationPolicy"].is_string(), "{options}");
}

#[test]
fn they_are_trimmed_too_when_the_rollout_has_taken_a_pod_from_the_serving_revision() {
    let shop = Namespace::shared("surplus-unavailable");
    shop.deploy(&merged(manifest::deployment("web", 4), json!({"spec": {"revisionHistoryLimit": 2}})));
    let failed: Vec<Object> = (1..=4).map(|attempt| shop.failed_rollout("web", attempt)).collect();
    let revkeeper = shop.revkeeper().settings(&eager());

    revkeeper.exec("sweep --yes").succeeds();

    assert_eq!(done(&revkeeper), [deletion(&failed[0])]);
    assert_eq!((shop.list("ReplicaSet").len(), shop.serving("web:1").len()), (4, 3));
}

#[test]
fn a_stalled_rollout_is_reported_with_its_cause_and_left_alone() {
    let shop = shop("stalled-rollout", 2);
    shop.failed_rollout("web", 1);
    let deployment = shop.miss_deadline("web");
    let revkeeper = shop.revkeeper().settings(&eager());

    let reason = planned(&revkeeper.scan(), "stalled-rollout", "report", &deployment);
    revkeeper.exec("sweep --yes").succeeds();

    assert_contains(&reason, "ImagePullBackOff");
    assert_none(&revkeeper.writes());
}

#[test]
fn a_pod_stuck_terminating_is_reported_and_never_forced() {
    let shop = Namespace::shared("stuck-terminating");
    let template = json!({"metadata": {"labels": {HANG_LABEL: "true"}}, "spec": {"terminationGracePeriodSeconds": 1}});
    let spec = json!({"strategy": {"type": "Recreate"}, "template": template});
    shop.deploy(&merged(manifest::deployment("web", 1), json!({"spec": spec})));
    let stuck = shop.pods().remove(0);
    let revkeeper = shop.revkeeper().settings(&eager());
    let mut sidecar = revkeeper.run("--enforce");

    shop.set_image("web", "web:2");
    sidecar.await_metric("revkeeper_findings", &[("rule", "stuck-terminating")], |found| found == 1.0);
    // The API server's clock, which scan goes by, is told in whole seconds.
    until("scan to see it too", || revkeeper.scan().iter().any(|it| it["rule"] == "stuck-terminating"));
    let reason = planned(&revkeeper.scan(), "stuck-terminating", "report", &stuck);
    sidecar.stop();

    assert_contains(&reason, NODES[0]);
    assert_contains(&reason, "holds up a Recreate rollout");
    assert_none(&revkeeper.workload_writes());
}

#[test]
fn an_eager_sidecar_leaves_rollouts_and_rollbacks_alone() {
    let shop = shop("eager-rollouts", 3);
    // In any rollout the last old pod lingers for a moment. That is what the wait is for.
    let waits = json!({"rules": {"lingering-pod": {"after": "5m"}}});
    let revkeeper = shop.revkeeper().settings(&merged(eager(), waits));
    let mut sidecar = revkeeper.run("--enforce");
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);

    shop.roll_out("web", "web:2");
    shop.failed_rollout("web", 1);
    shop.kubectl("rollout undo deployment/web --to-revision=1");
    shop.await_complete("web");
    // By the time this is gone, the sidecar has seen all that came before.
    let dead = shop.dead_pod("web");
    shop.await_gone(&dead);
    sidecar.stop();

    assert_eq!(done(&revkeeper), [deletion(&dead)]);
}
