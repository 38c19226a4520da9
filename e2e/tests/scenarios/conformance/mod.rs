//! The simulator's world against the real control plane. Both get the same requests, and have to answer them alike and
//! come to the same after each.

mod pair;
mod summary;

use http::Method;
use revkeeper_e2e::{Cluster, Namespace, Object};
use revkeeper_e2e_common::{
    api::{JSON, MERGE_PATCH, STRATEGIC_PATCH},
    lane::{Budget, CONFIG, Lane, Operation::*, Rules, Workload},
    object::{collection, items, text},
    oracle::{DELETION_COST, Kind, MORE_NODES, Strategy},
};
use revkeeper_world::Resource;
use serde_json::{Value, json};

use self::pair::{Pair, Side};

fn pair(real: Namespace, workload: Workload) -> Pair {
    let (workloads, rules) = (vec![workload], Rules::default());
    Pair::new(real, Lane { namespace: String::new(), config: Kind::Secret, takes_all: false, workloads, rules })
}

fn shared(name: &str, workload: Workload) -> Pair {
    pair(Cluster::shared().namespace(&format!("conformance-{name}")), workload)
}

fn evict(side: &Side<'_>, pod: &Object, uid: &str) -> u16 {
    let options = json!({"preconditions": {"uid": uid}});
    let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name()}, "deleteOptions": options});
    side.send(Method::POST, &format!("{}/eviction", pod.path()), JSON, &body)
}

fn evict_one(is_serving: bool) -> impl Fn(&Side<'_>) -> u16 {
    move |side| {
        let pod = side.find("Pod", |pod| pod.is_serving() == is_serving);
        evict(side, &pod, pod.uid())
    }
}

fn patch_metadata(side: &Side<'_>, object: &Object, metadata: Value) -> u16 {
    side.send(Method::PATCH, &object.path(), STRATEGIC_PATCH, &json!({"metadata": metadata}))
}

#[test]
fn a_deployment_rolls_out_stalls_and_rolls_back_alike() {
    let mut pair = shared("rollouts", Workload::new("web", Kind::Deployment, 4));
    pair.play(&[RollOut, BreakImage, RollBack, Pause, RollOut, Resume, RollOut, KillPod, DetachPod, ReattachPod]);
    pair.perform(LimitHistory, 1);
    pair.play(&[ScaleToZero, ScaleBack]);
}

#[test]
fn a_deployment_is_orphaned_adopted_and_collected_alike() {
    let workload = Workload { strategy: Strategy::Recreate, ..Workload::new("web", Kind::Deployment, 2) };
    let mut pair = shared("owners", workload);
    pair.play(&[RollOut, BreakImage, RollBack, OrphanAll, Adopt, OrphanAll, Succeed]);
    for background_and_foreground in 0..2 {
        pair.perform(DeleteAll, background_and_foreground);
        pair.play(&[Succeed]);
    }
}

#[test]
fn a_statefulset_goes_by_its_partition_and_stays_broken_alike() {
    let mut pair = shared("ordered", Workload::new("db", Kind::StatefulSet, 3));
    pair.perform(Partition, 1);
    pair.play(&[RollOut, PatchConfig]);
    pair.ask("an eviction below the partition", 201, evict_one(true));
    pair.play(&[LiftPartition, BreakImage, RollBack]);
    pair.ask("the eviction of the pod that blocks it", 201, evict_one(false));
    pair.ask("the eviction of its predecessor", 409, |side| evict(side, &side.find("Pod", |_| true), "another"));
    pair.play(&[KillPod, ScaleToZero, ScaleBack]);
}

#[test]
fn on_delete_and_daemonsets_go_alike() {
    let cluster = Cluster::start();
    let home = cluster.namespace("home");
    for node in MORE_NODES {
        home.api().post("/api/v1/nodes", &json!({"metadata": {"name": node}})).json();
    }
    let mut rolling = pair(home, Workload::new("agent", Kind::DaemonSet, 4));
    rolling.play(&[RollOut, BreakImage, RollBack, KillPod, PatchConfig, DeletePod]);
    for kind in [Kind::DaemonSet, Kind::StatefulSet] {
        let workload = Workload { strategy: Strategy::OnDelete, ..Workload::new("web", kind, 4) };
        let mut pair = pair(cluster.namespace(&kind.name().to_lowercase()), workload);
        pair.play(&[RollOut]);
        pair.ask("an eviction", 201, evict_one(true));
        pair.play(&[RollBack]);
    }
}

#[test]
fn budgets_and_preconditions_refuse_alike() {
    let budgeted =
        |budget, replicas| Workload { budget: Some(budget), ..Workload::new("web", Kind::Deployment, replicas) };
    let mut pair = shared("budget", budgeted(Budget::MinAvailable(2), 3));
    pair.ask("an eviction within the budget", 201, evict_one(true));
    pair.play(&[FailProbe]);
    pair.ask("an eviction past the budget", 429, evict_one(true));
    pair.ask("the eviction of an unready pod", 201, evict_one(false));
    pair.play(&[FailProbe, TightenBudget]);
    pair.ask("the same while the budget is not met", 429, evict_one(false));
    let pod = |side: &Side<'_>| side.find("Pod", |pod| !pod.is_serving());
    let stale = json!({"resourceVersion": "1"});
    pair.ask("a stale patch", 409, |side| {
        let patch = json!({"metadata": {"resourceVersion": "1", "labels": {"a": "b"}}});
        side.send(Method::PATCH, &pod(side).path(), MERGE_PATCH, &patch)
    });
    pair.ask("a patch for another pod", 422, |side| patch_metadata(side, &pod(side), json!({"uid": "another"})));
    pair.ask("a stale delete", 409, |side| {
        side.send(Method::DELETE, &pod(side).path(), JSON, &json!({"preconditions": stale}))
    });
    pair.play(&[RelaxBudget]);
    pair.ask("the eviction of another unready pod", 429, |side| evict(side, &pod(side), "another"));

    let mut lone = shared("lone", budgeted(Budget::MaxUnavailable(1), 1));
    lone.play(&[FailProbe]);
    lone.ask("the eviction of an only pod that is unready", 429, evict_one(false));
}

#[test]
fn a_pod_that_is_moved_is_replaced_and_one_that_is_handed_back_stays_alike() {
    let mut pair = shared(
        "surge",
        Workload { budget: Some(Budget::MaxUnavailable(1)), ..Workload::new("web", Kind::Deployment, 1) },
    );
    let under = |side: &Side<'_>, kind| side.find("Pod", |pod| pod.controller()["kind"] == kind);
    let owners = |side: &Side<'_>| ["Deployment", "ReplicaSet"].map(|kind| side.find(kind, |_| true));
    // What they have read tells the two pods apart.
    pair.play(&[PatchConfig]);
    pair.ask("a move", 200, |side| {
        let [deployment, set] = owners(side);
        let references = json!([deployment.as_owner(), {"uid": set.uid(), "controller": false}]);
        patch_metadata(side, &under(side, "ReplicaSet"), json!({"ownerReferences": references}))
    });
    pair.ask("a deletion cost", 200, |side| {
        patch_metadata(side, &under(side, "ReplicaSet"), json!({"annotations": {DELETION_COST: "-1"}}))
    });
    pair.ask("handing it back", 200, |side| {
        let [deployment, set] = owners(side);
        let references = json!([set.as_owner(), {"uid": deployment.uid(), "$patch": "delete"}]);
        patch_metadata(side, &under(side, "Deployment"), json!({"ownerReferences": references}))
    });
}

/// For each manager: whether it owns data, and whether its time has moved since `before`.
fn managers(before: &Object, now: &Object) -> Vec<String> {
    let entries = |object: &Object| Vec::from_iter(items(&object["metadata"]["managedFields"]).cloned());
    let describe = |entry: Value| {
        let is_as_it_was = |it: &Value| ["manager", "operation", "time"].iter().all(|field| it[field] == entry[field]);
        let owns = ["f:data", "f:stringData"].map(|field| entry["fieldsV1"].get(field).is_some());
        format!(
            "{} {} {owns:?} moved {}",
            entry["manager"],
            entry["operation"],
            !entries(before).iter().any(is_as_it_was)
        )
    };
    let mut lines = Vec::from_iter(entries(now).into_iter().map(describe));
    lines.sort();
    lines
}

#[test]
fn writes_to_config_leave_the_same_times_and_the_same_events() {
    let mut pair = shared("config", Workload::new("web", Kind::Deployment, 1));
    let configs = |pair: &Pair| pair.sides().map(|side| side.find("Secret", |it| it.name() == CONFIG));
    let first_version = configs(&pair)[1]["metadata"]["resourceVersion"].clone();
    pair.simulated.0.borrow_mut().take_changes();
    // The second patch changes nothing.
    let writes = [
        (PatchConfig, 1),
        (PatchConfig, 1),
        (LabelConfig, 1),
        (RemoveKey, 1),
        (ApplyClientSide, 2),
        (AnnotateConfig, 1),
        (ApplyData, 3),
        (ApplyStringData, 4),
        (ChangeSpareKey, 1),
        (PutConfig, 5),
    ];
    for (operation, dice) in writes {
        let before = configs(&pair);
        pair.real.next_second();
        pair.perform(operation, dice);
        let after = configs(&pair);
        let [simulated, real] = [0, 1].map(|side| (managers(&before[side], &after[side]), after[side]["data"].clone()));
        assert_eq!(simulated, real, "after {operation:?}");
    }
    pair.play(&[DeleteConfig, CreateConfig]);

    let changes = pair.simulated.0.borrow_mut().take_changes();
    let simulated = changes.iter().filter(|change| change.object.resource == Resource::Secret);
    let simulated = Vec::from_iter(simulated.map(|change| (change.kind.to_owned(), change.object["data"].clone())));
    let watch = format!(
        "{}?watch=1&timeoutSeconds=1&resourceVersion={}",
        collection("Secret", &pair.real.name),
        text(&first_version)
    );
    let event = |line: &str| {
        serde_json::from_str::<Value>(line)
            .map(|it| (text(&it["type"]).to_owned(), it["object"]["data"].clone()))
            .unwrap()
    };
    assert_eq!(simulated, Vec::from_iter(pair.real.api().get(&watch).body.lines().map(event)));
}
