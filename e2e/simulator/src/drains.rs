//! Nodes that are cordoned, drained or lost while all else goes on, and the drain that ends each story.

use std::{collections::BTreeMap, time::Duration};

use http::Method;
use revkeeper_e2e_common::{
    api::{Api, JSON},
    oracle::{Span, State},
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    cluster::Cluster,
    process::Fleet,
    story::{Drain, Story},
};

/// As kubectl does.
const EVICT_EVERY: Duration = Duration::from_secs(5);
/// More than a watch that was forbidden and a surge's timeout take together.
const LAST_DRAIN_WITHIN: Duration = Duration::from_secs(30 * 60);

fn begin(spans: &mut BTreeMap<String, Vec<Span>>, node: &str, now: i64) {
    spans.entry(node.into()).or_default().push(now..=i64::MAX);
}

fn end(spans: &mut BTreeMap<String, Vec<Span>>, node: &str, now: i64) {
    let open = spans.get_mut(node).and_then(|spans| spans.iter_mut().find(|span| *span.end() == i64::MAX));
    let open = open.expect("a span that has begun");
    *open = *open.start()..=now;
}

/// Returns false if it is cordoned already.
fn cordon(cluster: &Cluster, node: &str, is_taint: bool) -> bool {
    let taints = json!({"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]});
    cluster.change(|state| {
        let is_free = !state.world.is_cordoned(node);
        if is_free {
            state.world.cordon(node, if is_taint { taints } else { json!({"unschedulable": true}) });
            begin(&mut state.faults.sight.cordons, node, state.world.now().as_second());
        }
        is_free
    })
}

/// One round of evictions. A budget may refuse any.
fn evict_all(cluster: &Cluster, node: &str) {
    let pods = cluster.change(|state| state.world.pods_on(node));
    for pod in pods.iter().filter(|pod| pod.controller()["kind"] != "DaemonSet" && !pod.is_terminating()) {
        let path = format!("/api/v1/namespaces/{}/pods/{}/eviction", pod.namespace(), pod.name());
        _ = cluster.send(Method::POST, &path, JSON, &json!({}));
    }
}

pub async fn play(cluster: &Cluster, fleet: &Fleet, drain: Drain) {
    let (node, lasting) = (cluster.lock().world.node_names()[drain.node], Duration::from_millis(drain.lasting));
    if !cordon(cluster, node, drain.is_taint) {
        return;
    }
    let command = async {
        let Some(ending) = drain.command else { return };
        begin(&mut cluster.lock().faults.sight.node_requests, node, cluster.now().as_second());
        fleet.run_command(&format!("restart --node {node} --timeout 90s"), ending).await;
        // A request that was held up can still arrive.
        end(&mut cluster.lock().faults.sight.node_requests, node, cluster.now().as_second() + 1);
    };
    let death = async {
        if drain.dies {
            sleep(lasting / 8).await;
            cluster.change(|state| state.world.cut_off_node(drain.node, lasting - lasting / 8));
        }
    };
    let drainer = async {
        _ = timeout(lasting, async {
            loop {
                if drain.evicts {
                    evict_all(cluster, node);
                }
                sleep(EVICT_EVERY).await;
            }
        })
        .await;
        cluster.change(|state| {
            if drain.dies {
                state.world.replace_node(node)
            } else {
                state.world.cordon(node, Value::Null)
            }
            end(&mut state.faults.sight.cordons, node, state.world.now().as_second());
        });
    };
    tokio::join!(command, death, drainer);
}

/// Drains a node once all is quiet. Returns why each pod that stays on it should not, or should have a finding.
pub async fn last(cluster: &Cluster, story: &Story) -> Vec<String> {
    let (node, deadline) = (cluster.lock().world.node_names()[0], Instant::now() + LAST_DRAIN_WITHIN);
    cordon(cluster, node, false);
    let workloads = story.parts.iter().flat_map(|part| (0..part.lane.workloads.len()).map(|at| (&part.lane, at)));
    let mut followed = Vec::from_iter(workloads.map(|(lane, at)| (lane, at, State::new(&lane.rules), 0)));
    loop {
        evict_all(cluster, node);
        sleep(EVICT_EVERY).await;
        let (all, mut faults) = (cluster.lock(), Vec::new());
        for (lane, workload, state, known) in &mut followed {
            let events = &all.lanes[&lane.namespace].events;
            let news = events[std::mem::replace(known, events.len())..].iter();
            news.filter(|event| event.concerns(lane, *workload)).for_each(|it| state.apply(it, &all.faults.sight));
            let wrong = state.left_on(node).into_iter().filter_map(Result::err);
            faults.extend(wrong.map(|fault| format!("{}: {fault}", lane.namespace)));
        }
        if faults.is_empty() || Instant::now() > deadline {
            return faults;
        }
    }
}
