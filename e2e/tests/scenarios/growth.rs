//! Cost follows the job, and not what else is in the cluster. These count requests and bytes; `make bench` has the times.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::Command,
    sync::Arc,
    thread,
    time::Duration,
};

use revkeeper_e2e::{Cluster, Http, Namespace, Process, Proxy, Sidecar, Write, manifest, stock::Family, tools, until};

use crate::support::{deletion, done, eager};

/// They make a pod of 13 KB.
const VARIABLES: usize = 140;

/// `revkeeper run` as the cluster's administrator, from a shell that first runs `setup`.
fn run_after(cluster: &Arc<Cluster>, setup: &str, flags: &str) -> Process {
    let line = format!(r#"{setup} && exec "$0" run --listen 127.0.0.1:0 --kubeconfig "$1" {flags}"#);
    cluster.spawn("/bin/sh".as_ref(), |sh| sh.args(["-c", &line]).arg(tools::revkeeper()).arg(cluster.kubeconfig()))
}

#[test]
fn an_eviction_reads_far_less_than_the_pods_that_it_checks() {
    let family = |serving| Family { serving, variables: VARIABLES, ..Family::new(&format!("of{serving}"), "web") };
    let cluster = Cluster::bare([30, 300].map(family).into_iter().flat_map(Family::objects));
    let [few, many] = [30, 300].map(|pods| {
        let (shop, proxy) = (cluster.namespace(&format!("of{pods}")), Proxy::start(&cluster));
        let revkeeper = shop.revkeeper().restarting().through(&proxy);
        let _sidecar = revkeeper.run("--enforce");
        proxy.take_bytes();
        shop.kubectl(&format!("label deploy/web revkeeper/restart-before={}", shop.next_second() - 1));
        until("an eviction", || revkeeper.writes().iter().any(Write::is_eviction));
        proxy.take_bytes()
    });
    println!("bytes for an eviction among 30 and 300 pods: {few} and {many}");
    assert!((many - few) / 270 < 1_000, "{few} bytes among 30 pods, and {many} among 300");
}

#[test]
fn a_drain_reads_little_for_each_bystander_and_ends_over_a_slow_link() {
    let bystander = |all: usize, number| Family {
        serving: 0,
        variables: VARIABLES,
        ..Family::new(&format!("beside{all}"), &format!("other{number}"))
    };
    let bystanders = [20, 200].into_iter().flat_map(|all| (0..all).map(move |number| bystander(all, number)));
    let cluster = Cluster::holding(bystanders.flat_map(Family::objects));
    let [few, many] = [20, 200].map(|all| {
        let (shop, proxy) = (cluster.namespace(&format!("beside{all}")), Proxy::start(&cluster));
        let old = orphan_with_a_successor(&shop);
        let mut sidecar = shop.revkeeper().settings(&eager()).through(&proxy).start("--enforce");
        proxy.refuse(|_| {
            thread::sleep(Duration::from_millis(600));
            None
        });
        sidecar.await_ready(true);
        proxy.take_bytes();
        old.iter().for_each(|pod| shop.await_gone(pod));
        proxy.take_bytes()
    });
    println!("bytes for a drain beside 20 and 200 Deployments: {few} and {many}");
    assert!(many < few + 500_000, "{few} bytes beside 20 Deployments, and {many} beside 200");
}

#[test]
fn waiting_for_a_drain_reads_nothing_of_bystanders() {
    let bystanders = |all| (0..all).map(move |number| Family::new(&format!("beside{all}"), &format!("other{number}")));
    let cluster = Cluster::holding([2, 20].into_iter().flat_map(bystanders).flat_map(Family::objects));
    let [few, many] = [2, 20].map(|all| {
        let (shop, proxy) = (cluster.namespace(&format!("beside{all}")), Proxy::start(&cluster));
        orphan_with_a_successor(&shop);
        let revkeeper = shop.revkeeper().viewing().through(&proxy);
        revkeeper.exec("wait deploy/web").succeeds();
        proxy.take_bytes();
        revkeeper.exec("wait deploy/web --drained --timeout 1ns").exits(3).says("1 orphaned pod");
        proxy.take_bytes()
    });
    assert!(many < few + 2_000, "{few} bytes beside 2 Deployments, and {many} beside 20");
}

fn orphan_with_a_successor(shop: &Namespace) -> Vec<revkeeper_e2e::Object> {
    shop.deploy(&manifest::deployment("web", 1));
    shop.apply(&manifest::service("web"));
    let old = shop.pods();
    shop.kubectl("delete deployment/web --cascade=orphan");
    shop.deploy(&manifest::successor("web", 1));
    old
}

#[test]
fn two_hundred_namespaces_are_watched_with_1024_files() {
    let cluster = Cluster::bare(Family { dead: 2, ..Family::new("team199", "web") }.objects());
    let namespaces: String = (0..200).map(|number| format!(" -n team{number}")).collect();

    let mut sidecar = Sidecar::attach(run_after(&cluster, "ulimit -n 1024", &namespaces));

    sidecar.await_ready(true);
    sidecar.await_metric("revkeeper_findings", &[("rule", "dead-pod")], |findings| findings > 0.0);
    let log = sidecar.stop().stderr;
    assert!(!log.contains("open files"), "{log}");
}

#[test]
fn a_sidecar_whose_log_nobody_reads_goes_on_and_says_what_it_dropped() {
    const FAMILIES: usize = 120;
    let family = |number| Family { dead: 100, ..Family::new("shop", &format!("web{number}")) };
    let cluster = Cluster::bare((0..FAMILIES).map(family).flat_map(Family::objects));
    for is_read_later in [false, true] {
        let pipe = cluster.path("log");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let sidecar = run_after(&cluster, &format!("exec 2>{}", pipe.display()), "");
        let mut log = BufReader::new(File::open(&pipe).unwrap()).lines().map(Result::unwrap);
        let listening = log.find(|line| line.contains("listening")).unwrap();
        let http = Http::new(&format!("http://{}", listening.split_once("address=").unwrap().1), None, None);

        until("every family to be judged", || {
            let metrics = http.get("/metrics").body;
            let count = metrics.lines().find_map(|line| line.strip_prefix("revkeeper_evaluation_seconds_count "));
            count.is_some_and(|count| count.parse::<usize>().unwrap() >= FAMILIES)
        });
        if is_read_later {
            let said = thread::spawn(move || log.any(|line| line.contains("dropped log lines")));
            until("the sidecar to say that it dropped lines", || said.is_finished());
            assert!(said.join().unwrap());
        }
        sidecar.terminate().succeeds();
    }
}

#[test]
fn many_pods_come_in_a_large_page_and_in_small_ones_where_that_cannot_be_had() {
    let family = |number| Family { serving: 97, dead: 3, ..Family::new("shop", &format!("web{number}")) };
    let shop = Cluster::bare((0..17).map(family).flat_map(Family::objects)).namespace("shop");
    let scan = |prepare: &dyn Fn(&Proxy)| {
        let proxy = Proxy::start(&shop.cluster);
        prepare(&proxy);
        let plan = shop.revkeeper().through(&proxy).scan();
        let limit = |request: String| request.split_once("/pods?limit=")?.1.split('&').next()?.parse::<u32>().ok();
        (plan.len(), Vec::from_iter(proxy.take_requests().into_iter().filter_map(limit)))
    };
    let version = shop.api().get("/version").json()["gitVersion"].take();
    let claim = |to: &'static str| {
        let from = version.as_str().unwrap();
        move |proxy: &Proxy| proxy.swap(from, to)
    };

    let (findings, pages) = scan(&claim("v1.32.0"));
    assert!(findings >= 2 * 17 && pages == [500; 4], "{findings} findings in {pages:?}");
    assert_eq!(scan(&claim("v1.33.0")), (findings, vec![500, 25_000]));
    let failing = |proxy: &Proxy| {
        claim("v1.33.0")(proxy);
        proxy.refuse(|request| request.contains("limit=25000").then_some(500));
    };
    assert_eq!(scan(&failing), (findings, vec![500, 25_000, 500, 500, 500]));
}

#[test]
fn two_installs_side_by_side_each_lead_and_keep_to_their_namespaces() {
    let homes = ["split-east", "split-west"].map(Namespace::shared);
    let dead = homes.each_ref().map(|home| {
        home.deploy(&manifest::deployment("web", 1));
        home.dead_pod("web")
    });
    let installs = homes.each_ref().map(|home| home.revkeeper().settings(&eager()));
    let mut sidecars = installs.each_ref().map(|install| install.run("--enforce"));

    for ((home, install), pod) in homes.iter().zip(&installs).zip(&dead) {
        home.await_gone(pod);
        assert_eq!(done(install), [deletion(pod)]);
    }
    homes[0].kubectl("annotate lease/revkeeper revkeeper/stop=drill");
    sidecars[0].await_metric("revkeeper_stopped", &[], |stopped| stopped == 1.0);
    let [kept, gone] = homes.each_ref().map(|home| home.dead_pod("web"));
    homes[1].await_gone(&gone);
    assert!(homes[0].keeps(&kept));
}
