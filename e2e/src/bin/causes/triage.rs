//! Many faults at once. One `status -A` on 80 columns has to name each, in at most twice the time that it takes without them.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use revkeeper_e2e::{
    Cluster, Namespace, manifest,
    situation::{self, Situation, shell},
    until,
};

use crate::play::{self, Outcome};

/// Eight faults of their own, and three that each hold up two workloads.
const FAULTS: [(&str, usize); 11] = [
    ("env-was-removed", 1),
    ("image-tag-is-wrong", 1),
    ("secret-is-missing", 1),
    ("probe-path-is-wrong", 1),
    ("service-port-is-wrong", 1),
    ("old-pod-holds-host-port", 1),
    ("statefulset-crashes", 1),
    ("quota-is-used-up", 1),
    ("registry-is-down", 2),
    ("webhook-is-down", 2),
    ("storage-class-is-missing", 2),
];
/// The target is for a cluster in which most workloads are well. The node has no room for their pods, so they have none.
const BYSTANDERS: usize = 300;
const ROUNDS: usize = 21;
const MOST_RATIO: f64 = 2.0;

pub fn run(cluster: &Arc<Cluster>) -> bool {
    let all = situation::all();
    let anywhere = cluster.namespace("triage");
    until("the earlier situations to go", || !shell(&anywhere, "kubectl get pods -A -o name").stdout.contains("pod/"));
    let mut places: Vec<(Namespace, &Situation)> = Vec::new();
    for (name, copies) in FAULTS {
        let (_, situation) = all.iter().find(|(it, _)| it == name).expect(name);
        for _ in 0..copies {
            places.push((cluster.namespace(&format!("team-{}", places.len() + 1)), situation));
        }
    }
    let in_each = |step: fn(&Namespace, &Situation)| {
        thread::scope(|scope| {
            places.iter().for_each(|(namespace, situation)| drop(scope.spawn(move || step(namespace, situation))))
        });
    };
    in_each(play::set_up);
    let healthy_alone = median_time(&anywhere);
    add_bystanders(&anywhere);
    let healthy = median_time(&anywhere);
    in_each(|namespace, situation| drop(play::break_it(namespace, situation)));
    let broken = median_time(&anywhere);
    remove_bystanders(&anywhere);
    let broken_alone = median_time(&anywhere);

    let output = shell(&anywhere, "revkeeper status -A").succeeds().stdout;
    println!("== triage\n{output}");
    let mut faults: Vec<String> =
        places.iter().flat_map(|(_, situation)| Outcome::of(situation, output.clone()).misses).collect();
    // A command is not folded, since it is there to be pasted.
    let is_too_wide = |line: &&str| line.chars().count() > 80 && !line.trim_start().starts_with("kubectl ");
    faults.extend(output.lines().filter(is_too_wide).map(|line| format!("too wide: {line}")));
    let groups = output.matches(": 2 workloads").count();
    faults.extend((groups != 3).then(|| format!("{groups} causes are grouped")));
    let compare = |others: usize, broken: Duration, healthy: Duration| {
        let ratio = broken.as_secs_f64() / healthy.as_secs_f64();
        println!(
            "triage: beside {others} other workloads, {broken:.0?} against {healthy:.0?} when healthy, which is {ratio:.2} times"
        );
        ratio
    };
    compare(0, broken_alone, healthy_alone);
    let ratio = compare(BYSTANDERS, broken, healthy);
    faults.iter().for_each(|fault| println!("triage: WRONG: {fault}"));
    faults.is_empty() && ratio <= MOST_RATIO
}

fn add_bystanders(namespace: &Namespace) {
    let path = format!("/apis/apps/v1/namespaces/{}/deployments", namespace.name);
    (0..BYSTANDERS)
        .for_each(|at| drop(namespace.api().post(&path, &manifest::deployment(&format!("idle-{at}"), 0)).json()));
    until("their rollouts", || {
        namespace.list("Deployment").iter().all(|it| it.condition("Progressing")["reason"] == "NewReplicaSetAvailable")
    });
}

fn remove_bystanders(namespace: &Namespace) {
    shell(namespace, "kubectl delete --raw /apis/apps/v1/namespaces/$NS/deployments").succeeds();
    until("their ReplicaSets to go", || namespace.list("ReplicaSet").is_empty());
}

fn median_time(anywhere: &Namespace) -> Duration {
    let once = |_| {
        let began = Instant::now();
        anywhere
            .cluster
            .spawn(&revkeeper_e2e::tools::revkeeper(), |it| it.args(["status", "-A"]))
            .measure()
            .0
            .succeeds();
        began.elapsed()
    };
    let mut times: Vec<Duration> = (0..ROUNDS).map(once).collect();
    times.sort_unstable();
    times[ROUNDS / 2]
}
