//! `revkeeper restart`: choosing workloads, what it prints, and stopping and resuming.

use revkeeper_e2e::{Namespace, Write, eventually, manifest};
use serde_json::json;

use crate::support::{assert_contains, assert_none, shop, three_kinds};

#[test]
fn by_name_by_selector_and_all_without_a_sidecar() {
    let shop = Namespace::shared("restart-command");
    let [web, db, agent] = three_kinds(2, "");
    let labelled = |workload, labels| manifest::merged(workload, json!({"metadata": {"labels": labels}}));
    let workloads = shop.install([
        web,
        db,
        labelled(agent, json!({"tier": "node"})),
        manifest::deployment("lone", 1),
        labelled(manifest::deployment("kept", 2), json!({"revkeeper/keep": "true"})),
    ]);
    let created = || workloads.each_ref().map(|workload| shop.created(workload.name()));
    let revkeeper = shop.revkeeper().restarting().policy(None);

    let rehearsal = revkeeper.exec("restart --all --dry-run").succeeds();
    rehearsal.says("statefulset/db in restart-command: would replace 2 pods").says("skipped: it has the label");
    revkeeper.exec("restart deploy/lone --strategy evict").exits(1).says("--strategy surge");
    revkeeper.exec("restart deploy/wbe").fails(1, "did you mean web?");
    revkeeper.exec("restart pod/web").fails(2, "expected deploy/NAME");
    revkeeper.exec("restart -l tier=none").fails(1, "no Deployment, StatefulSet or DaemonSet matches");
    revkeeper.exec("restart -l tier===").fails(2, "-l tier===");
    assert_none(&revkeeper.writes());

    let plain = revkeeper.exec("restart deploy/web sts/db").succeeds().stdout;
    ["2 old pods to go", "restarted, 2 of 2 available", "Restarted 2 of 2 workloads."]
        .into_iter()
        .for_each(|part| assert_contains(&plain, part));
    assert!(!plain.contains('\x1b'), "escapes without a terminal: {plain:?}");
    assert_eq!(created(), [4, 4, 2, 1, 2]);

    let summary = revkeeper.exec("restart -l tier=node -o json").succeeds().json();
    let entry = &summary["workloads"][0];
    assert_eq!((&entry["target"], &entry["state"]), (&workloads[2].as_target(), &json!("done")));
    assert_eq!(created(), [4, 4, 4, 1, 2]);

    revkeeper.exec("restart --all").succeeds().says("Restarted 4 of 5 workloads.");
    assert_eq!(created(), [6, 6, 6, 2, 2]);

    let excluding = revkeeper.settings(&json!({"excludeNamespaces": ["restart-command"]}));
    excluding.exec("restart deploy/web").fails(2, "excludeNamespaces");
    excluding.exec("restart --all").fails(1, "outside excluded namespaces");
}

#[test]
fn interrupted_or_timed_out_it_resumes_and_passes_over_what_is_done() {
    let shop = Namespace::shared("restart-resume");
    shop.install([manifest::deployment("api", 2), manifest::deployment("web", 3)]);
    let revkeeper = shop.revkeeper().restarting().policy(None);
    shop.kubectl("rollout pause deployment/web");

    let mut restart = revkeeper.spawn("restart --all");
    restart.eventually("api to finish", |it| it.stdout().contains("restarted, 2 of 2").then_some(()));
    shop.crash_new_pods(true);
    shop.kubectl("rollout resume deployment/web");
    shop.await_crash("web");
    restart.terminate().fails(1, "Interrupted").says("Restarted 1 of 2 workloads.");

    revkeeper.exec("restart --all --timeout 1s").fails(1, "Not done after 1s").says("Resuming");
    assert_eq!(["api", "web"].map(|app| shop.created(app)), [4, 4]);

    shop.crash_new_pods(false);
    revkeeper.exec("restart --all").succeeds().says("Restarted 2 of 2 workloads.");
    assert_eq!(["api", "web"].map(|app| shop.created(app)), [4, 6]);
    let cutoffs = revkeeper.writes().into_iter().filter(|write| write.is("patch", "deployments"));
    assert_eq!(cutoffs.count(), 2, "one cutoff each");
}

#[test]
fn it_leaves_the_evictions_to_a_sidecar_that_holds_the_lease() {
    let shop = shop("restart-led", 2);
    let (leader, command) = (shop.revkeeper(), shop.revkeeper().restarting().policy(None));
    let mut sidecar = leader.run("--enforce");
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);

    command.exec("restart deploy/web --lease-namespace restart-led").succeeds();

    let asked = command.writes();
    assert!(matches!(&*asked, [label] if label.is("patch", "deployments")), "{asked:#?}");
    assert_eq!(leader.workload_writes().into_iter().filter(Write::succeeded).count(), 2);
    assert_eq!(shop.created("web"), 4);
}

#[test]
fn a_pod_that_is_unready_after_a_restart_has_finished_does_not_make_the_next_one_a_resumption() {
    let shop = shop("restart-again", 2);
    let revkeeper = shop.revkeeper().restarting().policy(None);
    revkeeper.exec("restart deploy/web").succeeds();
    let restarted = eventually("the old pods to go", || Some(shop.pods()).filter(|pods| pods.len() == 2));
    shop.crash_new_pods(true);
    shop.kubectl("scale deployment/web --replicas=3");
    shop.await_crash("web");
    shop.kubectl(&format!("label {} revkeeper/keep=true", restarted[0]));

    let spared = format!("not replaced, because of the label revkeeper/keep: {}", restarted[0].name());
    revkeeper.exec("restart deploy/web --dry-run").succeeds().says("would replace 2 pods").says(&spared);
}
