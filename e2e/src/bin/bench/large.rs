//! The largest cluster that Kubernetes supports: 10,000 Deployments, 30,000 ReplicaSets and 150,000 pods.

use std::{thread, time::Duration};

use futures::StreamExt;
use http::{Request, header::ACCEPT};
use http_body_util::BodyExt;
use revkeeper_e2e::{Cluster, Http, Namespace, Proxy, RUNTIME, Sidecar, stock::Family, within};

use crate::{Figure, Target, latency, timed};

pub const NAMESPACES: usize = 100;
const FAMILIES_EACH: usize = 100;
const PODS_EACH: usize = 15;
const ROUNDS: usize = 9;
const BRIEF_ROUNDS: usize = 15;
/// They make a pod of 10 KB.
const HEAVY_VARIABLES: usize = 100;
const IDLE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(600);

/// Each namespace has one dead pod.
pub fn families(namespace: usize) -> impl Iterator<Item = Family> {
    (0..FAMILIES_EACH).map(move |number| {
        let dead = usize::from(number == 0);
        Family { serving: PODS_EACH - dead, dead, ..Family::new(&format!("team{namespace}"), &format!("web{number}")) }
    })
}

/// The namespace that revkeeper is at home in, and the first of the others.
fn cluster(variables: usize) -> [Namespace; 2] {
    let families = (0..NAMESPACES).flat_map(families).map(|family| Family { variables, ..family });
    let cluster = Cluster::bare(families.flat_map(Family::objects));
    (1..NAMESPACES).for_each(|number| drop(cluster.namespace(&format!("team{number}"))));
    ["home", "team0"].map(|name| cluster.namespace(name))
}

pub fn measure() -> Vec<Figure> {
    let [home, team] = cluster(0);
    [scan(&home), one_workload(team), run(&home, IDLE), latency::measure(&home)].into_iter().flatten().collect()
}

/// Only the memory, with pods of 10 KB.
pub fn measure_heavy() -> Vec<Figure> {
    let [home, _] = cluster(HEAVY_VARIABLES);
    let (empty, peak) = (home.revkeeper().spawn("scan").measure().1, scan_once(&home).1);
    let scan = Figure::new("MiB", ("scan of an empty namespace", empty), ("scan -A", peak), Target::Under(160.0));
    [scan].into_iter().chain(run(&home, Duration::ZERO).into_iter().take(2)).collect()
}

/// The seconds, and the peak memory.
fn scan_once(home: &Namespace) -> (f64, f64) {
    let revkeeper = home.revkeeper().everywhere();
    let (seconds, (output, memory)) = timed(|| revkeeper.spawn("scan -o json").measure());
    assert_eq!(output.succeeds().json()["directives"].as_array().map(Vec::len), Some(NAMESPACES));
    (seconds, memory)
}

fn scan(home: &Namespace) -> Vec<Figure> {
    let (revkeeper, empty) = (home.revkeeper().everywhere(), home.revkeeper().spawn("scan").measure().1);
    // The API server fills its cache when it is first asked.
    fetch(revkeeper.api());
    let status_once = || {
        let (seconds, (output, memory)) = timed(|| revkeeper.spawn("status").measure());
        assert!(output.succeeds().stdout.lines().count() > NAMESPACES * FAMILIES_EACH);
        (seconds, memory)
    };
    let fetch_once = || (timed(|| fetch(revkeeper.api())).0, 0.0);
    let ways: [&dyn Fn() -> (f64, f64); 3] = [&|| scan_once(home), &status_once, &fetch_once];
    // The API server collects its garbage about once a round, which takes seconds. In a fixed order, one side gets it all.
    let rounds = Vec::from_iter((0..ROUNDS).map(|round| {
        let mut results = [(0.0, 0.0); 3];
        (round..round + 3).for_each(|turn| results[turn % 3] = ways[turn % 3]());
        results
    }));
    let figures = |(at, command): (usize, &str)| {
        let times = Vec::from_iter(rounds.iter().map(|round @ [.., (bare, _)]| [*bare, round[at].0]));
        let peaks = Vec::from_iter(rounds.iter().map(|round| [empty, round[at].1]));
        [
            Figure::of_rounds("s", ["one unpaged fetch of each kind, unparsed", command], &times, Target::Times(1.5))
                .held_at(1.8),
            Figure::of_rounds("MiB", ["scan of an empty namespace", command], &peaks, Target::Under(160.0)),
        ]
    };
    ["scan -A", "status -A"].into_iter().enumerate().flat_map(figures).collect()
}

fn fetch(api: &Http) {
    let (json, protobuf) = ("application/json", "application/vnd.kubernetes.protobuf");
    for (list, form) in
        [("/api/v1/pods", protobuf), ("/apis/apps/v1/replicasets", json), ("/apis/apps/v1/deployments", json)]
    {
        let request = Request::get(list).header(ACCEPT, form).body(Vec::new().into()).expect("a valid request");
        RUNTIME.block_on(async {
            let response = api.0.send(request).await.expect("an answer");
            assert!(response.status().is_success(), "{list}: {}", response.status());
            response.into_body().into_data_stream().for_each(async |piece| drop(piece.expect("a whole list"))).await;
        });
    }
}

/// Beside the same workload in a cluster that has nothing else.
fn one_workload(team: Namespace) -> Vec<Figure> {
    let alone = Cluster::bare(families(0).nth(1).into_iter().flat_map(Family::objects));
    let homes = [alone.namespace("team0"), team];
    let users = homes.each_ref().map(|home| home.revkeeper().restarting_everywhere());
    let figure = |command: &str| {
        let once =
            |user: &revkeeper_e2e::Revkeeper<'_>| timed(|| user.spawn(command).measure().0.succeeds()).0 * 1000.0;
        let rounds = Vec::from_iter((0..BRIEF_ROUNDS).map(|_| users.each_ref().map(once)));
        let rounds = Vec::from_iter(rounds.chunks(3).map(|rounds| crate::figure::medians(rounds.iter().copied())));
        Figure::of_rounds(
            "ms",
            [&format!("{command} in an empty cluster"), "in the large one"],
            &rounds,
            Target::Times(1.5),
        )
    };
    vec![figure("status deploy/web1"), figure("wait deploy/web1")]
}

fn run(home: &Namespace, idle: Duration) -> Vec<Figure> {
    let empty = home.revkeeper().run("").process.peak_memory();
    let proxy = Proxy::start(&home.cluster);
    let sidecar = home.revkeeper().everywhere().restarting_everywhere().through(&proxy).start("--enforce");
    await_judged(&sidecar, 1);
    let first = sidecar.process.peak_memory();

    within(PATIENCE, "the dead pods to go", || sidecar.metric("revkeeper_findings", &[]).filter(|left| *left == 0.0));
    proxy.expire_watches();
    await_judged(&sidecar, 2);
    let relisted = sidecar.process.peak_memory();

    proxy.take_requests();
    thread::sleep(idle);
    let requests = proxy.take_requests();
    let expected = requests.iter().filter(|it| it.contains("watch=true") || it.contains("/leases/")).count();
    sidecar.stop();
    vec![
        Figure::new(
            "MiB",
            ("run in an empty namespace", empty),
            ("run, until its first plan", first),
            Target::Under(160.0),
        ),
        Figure::new(
            "MiB",
            ("run, until its first plan", first),
            ("and through a relist", relisted),
            Target::Under(160.0),
        ),
        Figure::new(
            "requests",
            ("watches and Lease renewals in an idle minute", expected as f64),
            ("all requests in that minute", requests.len() as f64),
            Target::Plus(0.0),
        ),
    ]
}

/// Waits until it has judged every family so many times.
fn await_judged(sidecar: &Sidecar, times: usize) {
    let enough = |looks: &f64| *looks as usize >= times * NAMESPACES * FAMILIES_EACH && sidecar.probe("/readyz") == 200;
    within(PATIENCE, "a full plan", || sidecar.metric("revkeeper_evaluation_seconds_count", &[]).filter(enough));
}

/// Waits for a sidecar's first plan of a cluster of any size.
pub fn await_first_plan(sidecar: &Sidecar) {
    within(PATIENCE, "a full plan", || {
        let families = sidecar.metric("revkeeper_indexed_objects", &[("kind", "Deployment")])?;
        let is_judged = sidecar.metric("revkeeper_evaluation_seconds_count", &[])? >= families;
        (sidecar.probe("/readyz") == 200 && is_judged && sidecar.metric("revkeeper_findings", &[])? == 0.0)
            .then_some(())
    });
}
