//! The exact requests that each write makes, including none.

use std::time::Duration;

use revkeeper_cases::fixture;
use revkeeper_policy::{model::read, protocol::Premise};
use serde_json::json;

use super::*;
use crate::cluster::fake::{self, Fake};

const PODS: &str = "GET pods?labelSelector=app=web";
const WEB: &str = "GET deployments/web";
const EVENT: &str = "POST events";
const OWNERS_OF_DEAD: [&str; 2] = ["GET replicasets/web-1", WEB];
const BEFORE_EVICTION: [&str; 4] = [PODS, "GET replicasets/web-2", WEB, "GET pods/a"];

struct Trial {
    target: &'static str,
    write: Write,
    /// Changes to the objects from before they were judged, and from after.
    before: Vec<(&'static str, Value)>,
    after: Vec<(&'static str, Value)>,
    premises: Vec<Premise>,
    refusals: Vec<(&'static str, u16, Value)>,
    latency: Duration,
    /// Permission ends once so many requests have been made.
    allowed_for: Option<usize>,
}

impl Trial {
    fn of(write: Write, target: &'static str) -> Self {
        let (before, after, premises, refusals) = Default::default();
        Self { target, write, before, after, premises, refusals, latency: Duration::ZERO, allowed_for: None }
    }

    /// The outcome's name, and the requests.
    async fn run(self) -> (&'static str, Vec<(String, Value)>) {
        let mut objects = fixture::family();
        self.before.iter().for_each(|(path, value)| fixture::set(&mut objects, path, value));
        let plan = fixture::plan(self.target, self.write, self.premises);
        let family = revkeeper_guards::check(fixture::snapshot(&objects, self.target), plan).unwrap();
        let judged = objects.clone();
        let cached = |kind: Kind, name: &str| {
            Some(read::object(kind, judged.get(&format!("{}/{name}", kind.plural()))?).unwrap().object)
        };
        self.after.iter().for_each(|(path, value)| fixture::set(&mut objects, path, value));

        let server = Fake::default();
        *server.0.lock() =
            fake::State { objects, refusals: self.refusals, latency: self.latency, requests: Vec::new() };
        let permission = || match self.allowed_for {
            Some(requests) if server.0.lock().requests.len() >= requests => Err("the Lease was lost".into()),
            _ => Ok(()),
        };
        let writer = Writer::new(server.client(), Limits::default(), Arc::default());
        let outcomes = writer.carry_out(&family, family.plan.due(), &cached, &permission).await;
        (outcome_name(&outcomes[0].1), std::mem::take(&mut server.0.lock().requests))
    }

    async fn makes(self, outcome: &str, lines: &[&str]) -> Vec<Value> {
        let title = format!("{:?} after {:?}", self.write, self.after);
        let (found, requests) = self.run().await;
        let (made, bodies): (Vec<String>, Vec<Value>) = requests.into_iter().unzip();
        assert_eq!((found, Vec::from_iter(made.iter().map(String::as_str))), (outcome, lines.to_vec()), "{title}");
        bodies
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_pod_is_deleted_only_as_it_was_judged_and_however_busy_its_owners_are() {
    let after = vec![
        ("replicasets/web-1 metadata.resourceVersion", json!("8")),
        ("replicasets/web-1 status.replicas", json!(40)),
        ("deployments/web status.replicas", json!(42)),
    ];
    let lines = [&OWNERS_OF_DEAD[..], &["DELETE pods/dead", EVENT]].concat();
    let bodies = Trial { after, ..Trial::of(Write::DeletePod, "pods/dead") }.makes("done", &lines).await;
    let preconditions = json!({"uid": "dead", "resourceVersion": "7"});
    assert_eq!(bodies[2], json!({"preconditions": preconditions, "propagationPolicy": "Background"}));
    assert_eq!(bodies[3]["involvedObject"]["name"], "web");
}

#[tokio::test(start_paused = true)]
async fn a_dead_pod_stays_if_an_owner_has_gained_the_keep_label_or_another_template_or_is_another_object() {
    let undoing = [
        (("replicasets/web-1 metadata.labels.revkeeper/keep", json!("true")), 1),
        (("replicasets/web-1 metadata.uid", json!("other")), 1),
        (("deployments/web metadata.labels.revkeeper/keep", json!("true")), 2),
        (("deployments/web spec.template.spec.containers", json!([{"image": "another"}])), 2),
        (("deployments/web", Value::Null), 2),
    ];
    for (change, reads) in undoing {
        Trial { after: vec![change], ..Trial::of(Write::DeletePod, "pods/dead") }
            .makes("changed", &OWNERS_OF_DEAD[..reads])
            .await;
    }
}

fn with_dead_pods(count: usize) -> Planned {
    let mut plan = fixture::plan("pods/dead", Write::DeletePod, Vec::new());
    plan.directives = vec![plan.directives[0].clone(); count];
    revkeeper_guards::check(fixture::snapshot(&fixture::family(), "pods/dead"), plan).unwrap()
}

#[tokio::test(start_paused = true)]
async fn deletions_share_their_reads_even_if_connections_come_free_one_by_one() {
    let (family, server) = (with_dead_pods(BATCH), Fake::default());
    server.0.lock().objects = fixture::family();
    server.0.lock().latency = Duration::from_millis(5);
    let writer = Writer::new(server.client(), Limits::default(), Arc::default());
    let taken = Vec::from_iter(std::iter::from_fn(|| writer.connections.try_acquire().ok()));
    let others = async {
        for _connection in taken {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };

    let (outcomes, ()) = tokio::join!(writer.carry_out(&family, family.plan.due(), &|_, _| None, &|| Ok(())), others);

    assert_eq!(outcomes.iter().filter(|(_, outcome)| outcome.is_ok()).count(), BATCH);
    assert_eq!(server.take_lines().iter().filter(|line| *line == WEB).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn deletions_share_a_read_of_their_owners_only_while_it_is_under_way() {
    let family = with_dead_pods(48);
    // Without a rate limit, sixteen go side by side.
    for (writes_per_second, reads) in [(0, 3), (20, 48)] {
        let server = Fake::default();
        server.0.lock().objects = fixture::family();
        server.0.lock().latency = Duration::from_millis(5);
        let writer = Writer::new(server.client(), Limits { writes_per_second, ..Limits::default() }, Arc::default());
        writer.carry_out(&family, family.plan.due(), &|_, _| None, &|| Ok(())).await;
        let lines = server.take_lines();
        let times = |wanted| lines.iter().filter(|line| *line == wanted).count();
        assert_eq!((OWNERS_OF_DEAD.map(times), times("DELETE pods/dead")), ([reads; 2], 48));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_sent_once_whatever_the_answer() {
    let budget = json!({"details": {"causes": [{"reason": "DisruptionBudget", "message": "no room"}]}});
    let answers = [
        (404, json!({}), "gone"),
        (409, json!({}), "changed"),
        (429, budget, "blocked"),
        (429, json!({}), "failed"),
        (503, json!({}), "failed"),
    ];
    for (code, status, outcome) in answers {
        let trial = Trial { refusals: vec![("POST", code, status)], ..Trial::of(Write::EvictPod, "pods/a") };
        trial.makes(outcome, &[&BEFORE_EVICTION[..], &["POST pods/a/eviction"]].concat()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_change_that_bears_on_an_eviction_undoes_it() {
    let relabelled = vec![
        ("deployments/web metadata.labels.tick", json!("1")),
        ("deployments/web metadata.resourceVersion", json!("8")),
    ];
    for after in [Vec::new(), relabelled, vec![("pods/b metadata.resourceVersion", json!("8"))]] {
        let lines = [&BEFORE_EVICTION[..], &["POST pods/a/eviction", EVENT]].concat();
        let bodies = Trial { after, ..Trial::of(Write::EvictPod, "pods/a") }.makes("done", &lines).await;
        assert_eq!(bodies[4]["deleteOptions"], json!({"preconditions": {"uid": "a"}}));
    }
    let undoing = [
        (("pods/b status.conditions", json!([])), "changed", 1),
        (("pods/b", Value::Null), "changed", 1),
        (("replicasets/web-2 metadata.resourceVersion", json!("8")), "changed", 2),
        (("deployments/web spec.paused", json!(true)), "changed", 3),
        (("deployments/web metadata.labels.revkeeper/keep", json!("true")), "changed", 3),
        (("pods/a metadata.resourceVersion", json!("8")), "changed", 4),
        (("pods/a", Value::Null), "gone", 4),
    ];
    for (change, outcome, reads) in undoing {
        Trial { after: vec![change], ..Trial::of(Write::EvictPod, "pods/a") }
            .makes(outcome, &BEFORE_EVICTION[..reads])
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_on_slow_reads_or_without_permission() {
    let evict = || Trial::of(Write::EvictPod, "pods/a");
    Trial { latency: Duration::from_millis(1_251), ..evict() }.makes("withheld", &BEFORE_EVICTION).await;
    assert_eq!(Trial { latency: Duration::from_millis(1_200), ..evict() }.run().await.0, "done");
    Trial { allowed_for: Some(0), ..evict() }.makes("withheld", &[]).await;
    Trial { allowed_for: Some(4), ..evict() }.makes("withheld", &BEFORE_EVICTION).await;
    Trial { refusals: vec![(PODS, 403, json!({}))], ..evict() }.makes("failed", &[PODS]).await;
}

#[tokio::test(start_paused = true)]
async fn an_empty_replica_set_goes_unless_it_has_gained_a_pod() {
    let delete = || Trial::of(Write::DeleteReplicaSet, "replicasets/web-1");
    delete().makes("done", &[WEB, PODS, "GET replicasets/web-1", "DELETE replicasets/web-1", EVENT]).await;
    let mut new = fixture::family()["pods/dead"].clone();
    new["metadata"]["uid"] = "new".into();
    Trial { after: vec![("pods/new", new)], ..delete() }.makes("changed", &[WEB, PODS]).await;
}

#[tokio::test(start_paused = true)]
async fn a_drain_marks_every_pod_and_looks_for_an_adopter_again_before_it_deletes() {
    let drain = || Trial {
        before: vec![("deployments/web", Value::Null), ("replicasets/web-2 metadata.ownerReferences", json!([]))],
        ..Trial::of(Write::DrainReplicaSet { origin: "web-2/2".into() }, "replicasets/web-2")
    };
    let neighbours = ["GET deployments", "GET replicasets", "GET services"];
    let marking = [&neighbours[..], &[PODS, "GET replicasets/web-2", "PATCH pods/a", "PATCH pods/b"]].concat();

    let bodies =
        drain().makes("done", &[&marking[..], &neighbours, &["DELETE replicasets/web-2", EVENT]].concat()).await;
    assert_eq!(
        bodies[5],
        json!({"metadata": {"resourceVersion": "7", "annotations": {"revkeeper/draining": "web-2/2"}}})
    );
    assert_eq!(bodies[10]["propagationPolicy"], "Orphan");

    Trial { refusals: vec![("PATCH pods/b", 409, json!({}))], ..drain() }.makes("changed", &marking).await;
    let adopter = ("deployments/web", fixture::family()["deployments/web"].clone());
    Trial { after: vec![adopter], ..drain() }.makes("changed", &[&neighbours[..], &[WEB]].concat()).await;
}

#[tokio::test(start_paused = true)]
async fn a_bystander_is_read_only_if_the_cache_has_another_version_or_another_object() {
    let mut bystander = fixture::family()["deployments/web"].clone();
    (bystander["metadata"]["name"], bystander["spec"]["selector"]["matchLabels"]["app"]) = ("api".into(), "api".into());
    let drain = |after| Trial {
        before: vec![
            ("deployments/web", Value::Null),
            ("deployments/api", bystander.clone()),
            ("replicasets/web-1", Value::Null),
            ("replicasets/web-2 metadata.ownerReferences", json!([])),
        ],
        after,
        ..Trial::of(Write::DrainReplicaSet { origin: "web-2/2".into() }, "replicasets/web-2")
    };
    let made_again = vec![
        ("deployments/api metadata.uid", json!("new")),
        ("deployments/api spec.selector.matchLabels.app", json!("web")),
    ];
    let scaled = vec![("deployments/api metadata.resourceVersion", json!("8"))];
    for (after, expected) in [(Vec::new(), ("done", false)), (scaled, ("done", true)), (made_again, ("changed", true))]
    {
        let (outcome, requests) = drain(after).run().await;
        assert_eq!((outcome, requests.iter().any(|(line, _)| line == "GET deployments/api")), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_patch_carries_the_version_that_was_just_read() {
    let write = Write::RecordConfig { labels: [("revkeeper/config-before".into(), None)].into(), stamp: None };
    let trial = Trial {
        after: vec![("deployments/web metadata.resourceVersion", json!("8"))],
        ..Trial::of(write, "deployments/web")
    };
    let bodies = trial.makes("done", &[WEB, "PATCH deployments/web?fieldManager=revkeeper", EVENT]).await;
    assert_eq!(bodies[1], json!({"metadata": {"resourceVersion": "8", "labels": {"revkeeper/config-before": null}}}));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_rests_on_all_pods_waits_for_one_that_is_unseen_or_has_gained_the_keep_label() {
    let stamp = |after| {
        let snapshot = fixture::snapshot(&fixture::family(), "deployments/web");
        let of = snapshot.target(Kind::Deployment, &snapshot.workload.as_ref().unwrap().meta);
        let write = Write::StampForRequest { cutoff: snapshot.now, stamp: snapshot.now };
        let cutoff = json!(snapshot.now.unix().to_string());
        let before = vec![("deployments/web metadata.labels.revkeeper/restart-before", cutoff)];
        Trial { before, after, premises: vec![Premise::AllPodsSeen { of }], ..Trial::of(write, "deployments/web") }
            .run()
    };

    assert_eq!(stamp(Vec::new()).await.0, "done");
    assert_eq!(stamp(vec![("pods/a metadata.labels.revkeeper/keep", json!("true"))]).await.0, "changed");
    assert_eq!(stamp(vec![("pods/a metadata.uid", json!("unseen"))]).await.0, "changed");
}

#[tokio::test(start_paused = true)]
async fn no_pod_is_taken_beside_a_surge_that_the_snapshot_lacks() {
    let owners = fixture::family()["replicasets/web-2"]["metadata"]["ownerReferences"].clone();
    let moved = vec![
        ("pods/b metadata.ownerReferences", owners),
        ("pods/b metadata.annotations.revkeeper/surge", json!("restart/1780315100")),
    ];
    let evict = || Trial::of(Write::EvictPod, "pods/a");

    Trial { after: moved.clone(), ..evict() }.makes("changed", &[PODS]).await;
    assert_eq!(Trial { before: moved, ..evict() }.run().await.0, "done");
}

#[tokio::test(start_paused = true)]
async fn no_pod_is_taken_beside_a_notice_or_a_crash_that_the_snapshot_lacks() {
    let mut crashed = fixture::family()["pods/b"].clone();
    (crashed["metadata"]["name"], crashed["metadata"]["uid"]) = ("new".into(), "new".into());
    let app = json!({"name": "app", "restartCount": 1, "state": {"terminated": {"exitCode": 1}}});
    crashed["status"] = json!({"phase": "Running", "containerStatuses": [app]});
    let evict = || Trial::of(Write::EvictPod, "pods/a");

    for news in [("pods/new", crashed), ("pods/b metadata.annotations.revkeeper/surge", json!("next/1780315100"))] {
        Trial { after: vec![news.clone()], ..evict() }.makes("changed", &[PODS]).await;
        assert_eq!(Trial { before: vec![news], ..evict() }.run().await.0, "done");
    }
}
