//! The story of revkeeper on a throwaway control plane. Each chapter checks what it tells, and fails if that is untrue.

use std::{
    env,
    io::{IsTerminal, stdout},
    time::Instant,
};

use revkeeper_e2e::{Cluster, Namespace, Object, Output, READY_AFTER_LABEL, Revkeeper, Write, manifest, names, tools};
use serde_json::{Value, json};

const WIDTH: usize = 120;

/// Objects, and what the story calls them.
type Cast = Vec<(Object, &'static str)>;

struct Mess {
    going: Cast,
    staying: Cast,
}

fn main() {
    let start = Instant::now();
    chapter("A control plane");
    say("Starting etcd, kube-apiserver and kube-controller-manager on loopback, with the policy as a webhook.");
    say("Only the kubelet is simulated. Your own cluster and kubeconfig are not touched.");
    let shop = Cluster::start().namespace("shop");

    explain_a_crash_loop(&shop.cluster);
    explain_a_stuck_rollout(&shop.cluster.namespace("store"));
    let mess = make_a_mess(&shop);
    refuse_a_scale_up(&shop);
    let revkeeper = shop.revkeeper().settings(&settings());
    show_the_plan(&revkeeper, &mess);
    clean_up(&shop, &revkeeper, &mess);
    show_what_is_left(&shop, &revkeeper, &mess);
    let bank = shop.cluster.namespace("bank");
    let ledger = restart(&bank);
    change_a_secret(&bank, &ledger);
    surge(&shop.cluster.namespace("blog"));

    println!();
    say(&format!("That took {} s. The control plane stops now, and its files go with it.", start.elapsed().as_secs()));
}

/// The default rules, without their waits of five to ten minutes.
fn settings() -> Value {
    json!({"rules": {
        "dead-pod": {"supersededAfter": "0s"},
        "lingering-pod": {"after": "0s"},
        "surplus-history": {"after": "0s"},
    }})
}

fn explain_a_crash_loop(cluster: &Cluster) {
    chapter("A release crashes");
    say("A simulated kubelet keeps no logs, so this one dump was saved from a real node.");
    let status = "status -f tests/dumps/crash-loop.txt --now 2026-12-31T11:24:06Z";
    let ran = cluster.exec(&tools::revkeeper(), |it| it.current_dir(tools::workspace()).args(status.split(' ')));
    let answer = shown(&format!("revkeeper {status}"), ran).succeeds();
    answer.says("fatal: QUEUE_URL is not set").says("env QUEUE_URL was removed").says("--to-revision=1");
}

fn explain_a_stuck_rollout(store: &Namespace) {
    chapter("A rollout gets stuck");
    say("checkout is deployed with an image that does not exist. kubectl can only say that it is still waiting.");
    store.deploy(&manifest::deployment("checkout", 2));
    store.failed_rollout("checkout", 1);
    kubectl(store, "rollout status deployment/checkout --timeout=2s").fails(1, "timed out");

    let (revkeeper, wait) = (store.revkeeper().restarting(), "wait deploy/checkout --grace 2s");
    revkeeper.grant(&json!([{"apiGroups": [""], "resources": ["events"], "verbs": ["list"]}]));
    let undo = "rollout undo deployment/checkout -n store --to-revision=1";
    shown(&format!("revkeeper {wait}"), revkeeper.exec(wait)).exits(3).says("checkout-1:broken").says(undo);
    kubectl(store, undo).succeeds();
    shown(&format!("revkeeper {wait}"), revkeeper.exec(wait)).succeeds();
}

fn make_a_mess(shop: &Namespace) -> Mess {
    chapter("A bad week");
    let (mut going, mut staying) = (Cast::new(), Cast::new());

    say("web loses two pods to node pressure, moves on to web:2, and loses one more.");
    shop.deploy(&manifest::deployment("web", 2));
    going.extend([(); 2].map(|()| (shop.dead_pod("web"), "dead, under a retired revision")));
    shop.roll_out("web", "web:2");
    staying.push((shop.dead_pod("web"), "dead, but the latest evidence about the current revision"));

    say("api is deployed four times with an image that does not exist. Its first revision still serves.");
    shop.deploy(&manifest::merged(manifest::deployment("api", 2), json!({"spec": {"revisionHistoryLimit": 1}})));
    let failed = (1..=4).map(|attempt| shop.failed_rollout("api", attempt)).collect::<Vec<_>>();
    going.extend(failed.into_iter().take(2).map(|set| (set, "a failed deploy, beyond revisionHistoryLimit")));
    shop.miss_deadline("api");
    staying.extend(shop.serving("api:1").into_iter().map(|pod| (pod, "an old revision, but all that serves api")));

    say("worker moves on to worker:2, but its old pod is never deleted and goes on working.");
    shop.deploy(&manifest::deployment("worker", 1));
    going.push((shop.lingering_pod("worker", "worker:2"), "old code that nothing wanted; evicted"));

    let current = shop.serving("web:2").into_iter().chain(shop.serving("worker:2"));
    staying.extend(current.map(|pod| (pod, "serving the current revision")));
    kubectl(shop, "get replicasets,pods").succeeds();
    Mess { going, staying }
}

fn refuse_a_scale_up(shop: &Namespace) {
    chapter("Someone scales up a retired revision");
    say("Kubernetes would start five pods of the old code before it scaled them back. The policy refuses.");
    kubectl(shop, &format!("scale {} --replicas=5", shop.replica_set("web:1"))).fails(1, "retired-scale-up");
}

fn show_the_plan(revkeeper: &Revkeeper<'_>, mess: &Mess) {
    chapter("The plan");
    say("The same wasm module now judges what is there. The rules are the defaults, with their waits set to zero.");
    shown("revkeeper scan", revkeeper.exec("scan")).succeeds().says("stalled-rollout");
    let plan = revkeeper.exec("scan -o wide").succeeds();
    for (object, _) in &mess.going {
        assert!(plan.stdout.contains(object.name()), "the plan leaves out {object}");
    }
    assert!(revkeeper.writes().is_empty(), "scan wrote to the cluster");
}

fn clean_up(shop: &Namespace, revkeeper: &Revkeeper<'_>, mess: &Mess) {
    chapter("The sidecar carries it out");
    let sidecar = revkeeper.run("--enforce");
    mess.going.iter().for_each(|(object, _)| shop.await_gone(object));
    let log = sidecar.stop().stderr;
    say(
        "It takes its Lease, reads the owners again, and acts. These are the actions in its log, without their reasons.",
    );
    prompt("revkeeper run --enforce");
    let actions = log.lines().filter(|line| line.contains("INFO deleted ") || line.contains("INFO evicted "));
    let actions: Vec<&str> = actions.filter_map(|line| Some(line.split_once(" reason=")?.0)).collect();
    assert_eq!(actions.len(), mess.going.len(), "the log does not have every action:\n{log}");
    actions.into_iter().for_each(say);
}

fn show_what_is_left(shop: &Namespace, revkeeper: &Revkeeper<'_>, mess: &Mess) {
    chapter("What went, and what was kept");
    let writes: Vec<Write> = revkeeper.workload_writes().into_iter().filter(Write::succeeded).collect();
    let going: Vec<Object> = mess.going.iter().map(|(object, _)| object.clone()).collect();
    let unplanned: Vec<&Write> = writes.iter().filter(|write| !names(&going).contains(&&*write.name)).collect();
    assert!(unplanned.is_empty() && writes.len() == going.len(), "revkeeper wrote otherwise than told: {writes:#?}");

    let width = mess.going.iter().chain(&mess.staying).map(|(object, _)| object.to_string().len()).max().unwrap_or(0);
    for (cast, kept, verdict) in [(&mess.going, false, paint("31", "gone")), (&mess.staying, true, paint("32", "kept"))]
    {
        for (object, why) in cast {
            assert_eq!(shop.keeps(object), kept, "the wrong fate befell {object}: {why}");
            say(&format!("{verdict}  {:width$}  {why}", object.to_string()));
        }
    }
    println!();
    say(&format!("The API server's audit log has these {} removals by revkeeper, and no other.", writes.len()));
}

fn restart(bank: &Namespace) -> Object {
    chapter("A restart");
    say("The StatefulSet ledger has two pods. A label sets a cutoff, and the pods from before it are evicted in turn.");
    let ledger = manifest::merged(manifest::workload("StatefulSet", "ledger"), json!({"spec": {"replicas": 2}}));
    let secret = manifest::config("Secret", "db", &json!({"password": "first"}));
    let [_, ledger] = bank.install([secret, manifest::tracking(ledger, "evict", &[("Secret", "db")])]);
    let (old, availability) = (bank.pods(), bank.availability());

    shown("revkeeper restart sts/ledger", bank.revkeeper().tracking().exec("restart sts/ledger")).succeeds();
    bank.await_replaced(&ledger, &old);
    assert_eq!((bank.created("ledger"), availability.lowest("ledger")), (4, 1));
    println!();
    say("The audit log has exactly two new pods, and one pod was serving throughout.");
    ledger
}

fn change_a_secret(bank: &Namespace, ledger: &Object) {
    chapter("A Secret changes");
    say("ledger mounts the Secret db, and is annotated revkeeper/on-config-change=evict. The debounce is set to zero.");
    let (old, settings) = (bank.pods(), json!({"rules": {"config-change": {"debounce": "0s"}}}));
    let mut sidecar = bank.revkeeper().tracking().settings(&settings).run("--enforce");
    sidecar.process.await_line("patched statefulset/ledger");

    prompt(r#"kubectl patch secret db -p '{"stringData": {"password": "second"}}'"#);
    bank.patch("secret/db", &json!({"stringData": {"password": "second"}}));
    let after = bank.await_replaced(ledger, &old);
    prompt("revkeeper run --enforce");
    let log = sidecar.stop().stderr;
    log.lines().filter(|line| line.contains("INFO patched ") || line.contains("INFO evicted ")).for_each(say);
    assert_eq!((bank.created("ledger"), &after["spec"]), (6, &ledger["spec"]));
    println!();
    say(
        "Again exactly two new pods. The template is as it was, so an operator or a GitOps tool has nothing to revert.",
    );
}

fn surge(blog: &Namespace) {
    chapter("A single replica restarts without downtime");
    say(
        "site has one pod, and a budget that lets none go. The pod is moved from its ReplicaSet to its Deployment, so the \
         ReplicaSet starts another. Only once that is available is the old one evicted.",
    );
    let slow = json!({"spec": {"template": {"metadata": {"labels": {READY_AFTER_LABEL: "2"}}}}});
    let [_, site] = blog.install([manifest::budget("site"), manifest::merged(manifest::deployment("site", 1), slow)]);
    let (old, availability, revkeeper) = (blog.pods(), blog.availability(), blog.revkeeper().restarting());

    shown("revkeeper restart deploy/site", revkeeper.exec("restart deploy/site")).succeeds();
    let after = blog.await_replaced(&site, &old);
    assert_eq!((blog.created("site"), availability.lowest("site"), &after["spec"]), (2, 1, &site["spec"]));
    println!();
    say("One new pod was made, a pod was serving throughout, and the Deployment's spec is as it was.");
}

fn kubectl(shop: &Namespace, arguments: &str) -> Output {
    shown(&format!("kubectl {arguments}"), shop.try_kubectl(arguments))
}

fn shown(command: &str, output: Output) -> Output {
    prompt(command);
    output.stdout.lines().chain(output.stderr.lines()).for_each(say);
    output
}

fn prompt(command: &str) {
    println!("\n  {}", paint("36", &format!("$ {command}")));
}

fn chapter(title: &str) {
    println!("\n{}\n", paint("1", &format!("== {title}")));
}

/// A long line is folded at spaces, and goes on under its last column.
fn say(mut line: &str) {
    let hanging = 2 + line.rfind("   ").map_or(0, |gap| gap + 3).min(WIDTH * 2 / 3);
    let mut indent = 2;
    while let Some(space) = line.get(..WIDTH - indent).and_then(|fitting| fitting.rfind(' ')) {
        println!("{:indent$}{}", "", &line[..space]);
        (line, indent) = (&line[space + 1..], hanging);
    }
    println!("{:indent$}{line}", "");
}

fn paint(style: &str, text: &str) -> String {
    let coloured = stdout().is_terminal() && env::var_os("NO_COLOR").is_none();
    if coloured { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
}
