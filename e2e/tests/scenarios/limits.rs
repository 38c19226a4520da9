//! What holds the sidecar back: disruption budgets, the breaker, the rate limit and the Lease.

use std::time::{Duration, Instant};

use revkeeper_e2e::{Object, Sidecar, Write, until};

use crate::support::{assert_none, deletion, done, eager, eviction, shop};

fn await_leader(sidecar: &mut Sidecar) {
    sidecar.await_metric("revkeeper_leader", &[], |leader| leader == 1.0);
}

#[test]
fn a_disruption_budget_holds_until_it_is_lifted() {
    let shop = shop("budget", 1);
    let orphan = shop.orphan_pod("web");
    shop.kubectl("create poddisruptionbudget debug --selector=app=debug --min-available=1");
    until("the budget to count the pod", || shop.list("PodDisruptionBudget")[0].count("currentHealthy") == 1);
    let revkeeper = shop.revkeeper().settings(&eager());

    revkeeper.exec("sweep --yes --timeout 5s").exits(1).says("budget");
    let by_sweep = revkeeper.workload_writes().len();
    let sidecar = revkeeper.run("--enforce");
    until("the sidecar to be refused too", || revkeeper.workload_writes().len() > by_sweep);

    let writes = revkeeper.workload_writes();
    assert!(by_sweep > 0 && writes.iter().all(|write| write.is_eviction() && write.code == 429), "{writes:#?}");
    assert!(shop.keeps(&orphan));

    shop.kubectl("delete poddisruptionbudget debug");
    shop.await_gone(&orphan);
    sidecar.stop();
    assert_eq!(done(&revkeeper), [eviction(&orphan)]);
}

#[test]
fn the_breaker_stops_live_removals_loudly_and_dead_pods_still_go() {
    let shop = shop("breaker", 1);
    let orphans: Vec<Object> = (0..4).map(|_| shop.orphan_pod("web")).collect();
    let revkeeper = shop.revkeeper().settings(&eager());

    let mut sidecar = revkeeper.run("--enforce --max-live-removals 2");
    sidecar.process.await_line("live removals stopped");
    sidecar.await_metric("revkeeper_breaker_open", &[], |open| open == 1.0);
    shop.await_gone(&shop.dead_pod("web"));
    sidecar.stop();

    assert_eq!(revkeeper.writes().iter().filter(|write| write.is_eviction()).count(), 2);
    assert_eq!(orphans.iter().filter(|pod| shop.keeps(pod)).count(), 2);
}

#[test]
fn writes_are_paced() {
    let shop = shop("paced", 5);
    shop.pods().iter().for_each(|pod| _ = shop.kill(pod, "Evicted", 137));
    shop.await_complete("web");
    let revkeeper = shop.revkeeper().settings(&eager());

    let start = Instant::now();
    revkeeper.exec("sweep --yes --max-writes-per-second 1").succeeds();

    assert_eq!(done(&revkeeper).len(), 5);
    // Only a lower bound, which a slow machine cannot break.
    assert!(start.elapsed() >= Duration::from_secs(4), "five writes took {:?}", start.elapsed());
}

#[test]
fn only_the_lease_holder_writes_and_it_hands_over_on_sigterm() {
    let shop = shop("lease-handover", 1);
    let [first, second] = [(); 2].map(|()| shop.revkeeper().settings(&eager()));
    let mut holder = first.run("--enforce");
    await_leader(&mut holder);
    let standby = second.run("--enforce");

    let before = shop.dead_pod("web");
    shop.await_gone(&before);
    assert_eq!(standby.metric("revkeeper_leader", &[]), Some(0.0));
    assert_none(&second.workload_writes());

    holder.stop();
    let release =
        first.writes().into_iter().rfind(|write| write.resource == "leases").filter(Write::succeeded).unwrap();
    assert_eq!(release.body["spec"]["holderIdentity"].as_str().unwrap_or_default(), "", "{release:#?}");

    let after = shop.dead_pod("web");
    shop.await_gone(&after);
    assert_eq!((done(&first), done(&second)), (vec![deletion(&before)], vec![deletion(&after)]));
}

#[test]
fn a_standby_writes_nothing_until_a_killed_holders_lease_runs_out() {
    let shop = shop("lease-takeover", 1);
    let [first, second] = [(); 2].map(|()| shop.revkeeper().settings(&eager()));
    let mut holder = first.run("--enforce --lease-name janitor");
    await_leader(&mut holder);
    let _standby = second.run("--enforce --lease-name janitor");
    let held_by = || shop.find("Lease", "janitor").unwrap()["spec"]["holderIdentity"].clone();
    let killed = held_by();

    drop(holder);
    let dead = shop.dead_pod("web");
    shop.await_gone(&dead);

    let taken: Vec<Write> = second.writes().into_iter().filter(Write::succeeded).collect();
    assert!(taken[0].is("update", "leases"), "it wrote before it had the Lease: {taken:#?}");
    assert!(held_by() != killed && held_by() != "");
    assert_eq!(done(&second), [deletion(&dead)]);
}
