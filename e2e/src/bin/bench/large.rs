//! The largest cluster that Kubernetes supports: 10,000 Deployments, 30,000 ReplicaSets and 150,000 pods.

use std::{thread, time::Duration};

use revkeeper_e2e::{Cluster, Http, Namespace, Proxy, Sidecar, stock::Family, within};

use crate::{Figure, Target, figure::medians, latency, timed};

pub const NAMESPACES: usize = 100;
const FAMILIES_EACH: usize = 100;
const PODS_EACH: usize = 15;
const ROUNDS: usize = 3;
const IDLE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(600);

/// Each namespace has one dead pod.
pub fn families(namespace: usize) -> impl Iterator<Item = Family> {
    (0..FAMILIES_EACH).map(move |number| {
        let dead = usize::from(number == 0);
        Family { serving: PODS_EACH - dead, dead, ..Family::new(&format!("team{namespace}"), &format!("web{number}")) }
    })
}

/// The namespace that revkeeper is at home in, in a cluster with so many others.
fn cluster(namespaces: usize) -> Namespace {
    let cluster = Cluster::bare((0..namespaces).flat_map(families).flat_map(Family::objects));
    (0..namespaces).for_each(|number| drop(cluster.namespace(&format!("team{number}"))));
    cluster.namespace("home")
}

pub fn measure() -> Vec<Figure> {
    let small = latency::measure(&cluster(NAMESPACES / 10));
    let home = cluster(NAMESPACES);
    let mut figures = scan(&home);
    figures.extend(run(&home));
    figures.extend(latency::figures(&latency::measure(&home), &small));
    figures
}

fn scan(home: &Namespace) -> Vec<Figure> {
    let revkeeper = home.revkeeper().everywhere();
    let mut peak: f64 = 0.0;
    let [paging, scan] = medians((0..ROUNDS).map(|_| {
        let (seconds, (output, memory)) = timed(|| revkeeper.spawn("scan -o json").measure());
        assert_eq!(output.succeeds().json()["directives"].as_array().map(Vec::len), Some(NAMESPACES));
        peak = peak.max(memory);
        [timed(|| page_through(revkeeper.api())).0, seconds]
    }));
    let empty = home.revkeeper().spawn("scan").measure().1;
    vec![
        Figure::new("s", ("paging through it as JSON, unparsed", paging), ("scan -A", scan), Target::Times(1.0)),
        Figure::new("MiB", ("scan of an empty namespace", empty), ("scan -A", peak), Target::Under(128.0)),
    ]
}

fn page_through(api: &Http) {
    for list in ["/api/v1/pods", "/apis/apps/v1/replicasets", "/apis/apps/v1/deployments"] {
        let mut next = Some(String::new());
        while let Some(token) = next {
            let page = api.get(&format!("{list}?limit=500&continue={token}"));
            assert!(page.is_success(), "{}", page.body);
            let (head, _) = page.body.split_once(r#""items":"#).expect("a list");
            next = head.split_once(r#""continue":""#).and_then(|(_, rest)| rest.split('"').next()).map(Into::into);
        }
    }
}

fn run(home: &Namespace) -> Vec<Figure> {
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
    thread::sleep(IDLE);
    let requests = proxy.take_requests();
    let expected = requests.iter().filter(|it| it.contains("watch=true") || it.contains("/leases/")).count();
    sidecar.stop();
    vec![
        Figure::new(
            "MiB",
            ("run in an empty namespace", empty),
            ("run, until its first plan", first),
            Target::Under(128.0),
        ),
        Figure::new(
            "MiB",
            ("run, until its first plan", first),
            ("and through a relist", relisted),
            Target::Under(192.0),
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
