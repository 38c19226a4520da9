//! Which sidecars' Leases count for `restart` and `doctor`.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use revkeeper_e2e::{Cluster, Namespace, Proxy, Write, manifest, until};
use serde_json::json;

use crate::support::{assert_none, shop};

/// As sidecars made them before they said what they watch.
fn unmarked_lease(home: &Namespace, name: &str, stop: &str) {
    let metadata = json!({"name": name, "annotations": {"revkeeper/stop": stop}});
    home.apply(&json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}));
}

#[test]
fn a_lease_is_found_by_any_name_and_counts_only_where_its_sidecar_watches() {
    // Its own, because an unmarked Lease stops restarts in every namespace.
    let cluster = Cluster::start();
    let [ops, shop, blog] = ["ops", "shop", "blog"].map(|name| cluster.namespace(name));
    shop.deploy(&manifest::deployment("web", 2));
    blog.deploy(&manifest::deployment("web", 2));
    let command = ops.revkeeper().everywhere().restarting_everywhere().policy(None);
    command
        .grant_everywhere(&json!([{"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["list"]}]));

    unmarked_lease(&ops, "revkeeper-prod", "incident-7");
    command.exec("restart --all").exits(1).says("the stop switch is on: incident-7 (Lease ops/revkeeper-prod)");
    assert_none(&command.writes());
    command.exec("doctor").says("kubectl annotate lease/revkeeper-prod -n ops revkeeper/stop-");
    ops.kubectl("annotate lease/revkeeper-prod revkeeper/stop-");

    let leader = blog.revkeeper().policy(None);
    let _sidecar = leader.run("--enforce --lease-name janitor");
    let (apart, beside) = (ops.revkeeper().policy(None), blog.revkeeper().policy(None));
    let _apart = apart.run("--enforce --lease-name apart");
    until("both to lead", || command.exec("doctor").stdout.contains("holds Lease ops/apart"));
    assert!(!command.exec("doctor").says("holds Lease blog/janitor for namespace blog").stdout.contains("overlap"));
    command.exec("run --enforce --listen 127.0.0.1:0").fails(2, "Lease blog/janitor already enforces");
    let beside = beside.run("--enforce --lease-name second");
    let warning = "blog/janitor and blog/second both enforce, and both watch namespace blog";
    until("a warning", || command.exec("doctor").stdout.contains(warning));
    beside.stop();
    blog.kubectl("annotate lease/janitor revkeeper/stop=drill");
    // Waiting for that sidecar would take 20 s for each pod.
    let restart = command.exec("restart --all --timeout 39s").exits(1);
    restart.says("web in blog: not restarted: the stop switch is on: drill").says("Restarted 1 of 2 workloads.");
    assert!(command.writes().iter().all(|write| write.namespace != "blog"));
    assert_eq!([shop.created("web"), blog.created("web")], [4, 2]);
}

#[test]
fn a_sidecar_of_another_namespace_is_not_waited_for_or_obeyed() {
    let (shop, blog) = (shop("unled", 2), Namespace::shared("unled-blog"));
    let (leader, command) = (blog.revkeeper().policy(None), shop.revkeeper().restarting().policy(None));
    let _sidecar = leader.run("--enforce");
    blog.kubectl("annotate lease/revkeeper revkeeper/stop=drill");
    blog.kubectl("create role leases --verb=get --resource=leases");
    blog.kubectl("create rolebinding leases --role=leases --group=system:serviceaccounts");
    let lease = "--lease-namespace unled-blog --lease-name revkeeper";
    until("the Lease to be readable", || command.exec(&format!("doctor {lease}")).stdout.contains("drill"));

    command.exec(&format!("restart deploy/web --timeout 39s {lease}")).succeeds();
}

#[test]
fn restart_writes_nothing_while_it_cannot_read_the_lease_and_warns_if_it_may_not() {
    let shop = shop("unseen-lease", 2);
    let proxy = Proxy::start(&shop.cluster);
    let command = shop.revkeeper().restarting().policy(None).through(&proxy);
    let restart = "restart deploy/web --lease-namespace unseen-lease --lease-name revkeeper";
    let failing = Arc::new(AtomicBool::new(true));
    let is_failing = failing.clone();
    proxy.refuse(move |request| (request.contains("/leases") && is_failing.load(Ordering::SeqCst)).then_some(500));

    command.exec(restart).exits(1).says("the stop switch cannot be read").says("answered 500");
    assert_none(&command.writes());

    // A restart that is under way waits, and goes on once the Lease can be read again.
    shop.kubectl(&format!("label deployment/web revkeeper/restart-before={}", shop.next_second()));
    command.exec(&format!("{restart} --timeout 5s")).fails(1, "Not done after");
    assert_none(&command.writes());
    let mut waiting = command.spawn(restart);
    waiting.eventually("it to wait", |it| it.stdout().contains("cannot be read").then_some(()));
    failing.store(false, Ordering::SeqCst);
    assert!(!waiting.finish().succeeds().stderr.contains("warning"));
    assert_eq!(command.writes().into_iter().filter(Write::is_eviction).count(), 2);

    command
        .exec("restart deploy/web")
        .succeeds()
        .says("a stop switch may go unseen")
        .says("not allowed to list leases");
}
