//! Reading the evidence again, live, before a ReplicaSet or a live pod is removed, or config is recorded.
//!
//! Any watch can lag without knowing it. These checks judge nothing: they only confirm that what the policy saw is
//! still so. If it is not, the family is judged again.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use revkeeper_inventory::neighbours;
use revkeeper_policy::{
    config::State,
    model::{Kind, Meta, Object, Pod, ReplicaSet, Selector, Text},
    snapshot::Neighbours,
};
use tokio::time::Instant;

use super::Outcome;
use crate::{
    cluster::{Call, Client, Metadata},
    evaluation::Evaluated,
};

/// A slow answer, or a frozen process, makes a live read as stale as any watch.
const SHELF_LIFE: Duration = Duration::from_secs(5);

/// Runs `checks`, and refuses their result if the first of them is too old by the end.
pub async fn fresh(checks: impl Future<Output = Result<(), Outcome>>) -> Result<(), Outcome> {
    let began = Instant::now();
    checks.await?;
    if began.elapsed() > SHELF_LIFE {
        return Err(Outcome::Withheld(format!("reading the evidence again took over {} s", SHELF_LIFE.as_secs())));
    }
    Ok(())
}

pub async fn evicted_pod(client: &Client, family: &Evaluated, pod: &Pod) -> Result<(), Outcome> {
    if pod.is_live() {
        still_serving(client, family).await?;
    }
    owners(client, family, &pod.meta).await?;
    // Last, and as close to the eviction as can be, which has no resourceVersion precondition of its own.
    unchanged(client, family, Kind::Pod, &pod.meta).await
}

/// The pods that make another one spare. Statuses cannot vouch for them: they freeze with the controller manager.
async fn still_serving(client: &Client, family: &Evaluated) -> Result<(), Outcome> {
    let Some(workload) = &family.snapshot.workload else { return Ok(()) };
    let found = pods(client, family, &workload.selector).await?;
    let is_serving = |object: &&Object| matches!(object, Object::Pod(pod) if pod.is_serving());
    let serving: HashSet<_> = found.iter().filter(is_serving).map(|pod| &pod.meta().uid).collect();
    let leaving: HashSet<_> = family.writes().map(|directive| &directive.target.uid).collect();
    let mut judged = (family.snapshot.pods.iter()).filter(|pod| {
        pod.is_serving() && workload.selector.matches(&pod.meta.labels) && !leaving.contains(&pod.meta.uid)
    });
    match judged.find(|pod| !serving.contains(&pod.meta.uid)) {
        Some(pod) => Err(Outcome::Stale(format!("pod {}", pod.meta.name))),
        None => Ok(()),
    }
}

/// At least those that `selector` matches.
async fn pods(client: &Client, family: &Evaluated, selector: &Selector) -> Result<Vec<Object>, Outcome> {
    let labels: Vec<String> = selector.match_labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    client.list_all(Kind::Pod, &family.snapshot.namespace, &labels.join(",")).await.map_err(Outcome::Failed)
}

pub async fn replica_set(client: &Client, family: &Evaluated, set: &ReplicaSet) -> Result<(), Outcome> {
    unchanged(client, family, Kind::ReplicaSet, &set.meta).await?;
    owners(client, family, &set.meta).await?;

    let found = pods(client, family, &set.selector).await?;
    let judged: HashMap<_, _> = family.pods_of(&set.meta).map(|pod| (&pod.meta.uid, &pod.meta)).collect();
    let mut own = found.iter().map(Object::meta).filter(|pod| pod.is_controlled_by(Kind::ReplicaSet, &set.meta));
    match own.find(|pod| judged.get(&pod.uid).is_none_or(|judged| !same(judged, pod))) {
        Some(pod) => Err(Outcome::Stale(format!("its pod {}", pod.name))),
        None => Ok(()),
    }
}

/// Those in the snapshot are unchanged, those that were gone are still gone, and nothing new would adopt an orphan.
pub async fn owners(client: &Client, family: &Evaluated, meta: &Meta) -> Result<(), Outcome> {
    let mut top = meta;
    for (kind, owner) in family.owners_of(meta) {
        let outcome = unchanged(client, family, kind, owner).await;
        outcome.map_err(|outcome| outcome.as_evidence(&format!("its owner {kind} {}", owner.name)))?;
        top = owner;
    }
    for owner in top.owners.iter().filter(|owner| family.snapshot.is_absent(owner)) {
        if !client.is_gone(&family.snapshot.namespace, owner).await.map_err(Outcome::Failed)? {
            return Err(Outcome::Stale(format!("its owner {owner}")));
        }
    }
    if neighbours::is_ownerless(top) { surroundings(client, family).await } else { Ok(()) }
}

async fn surroundings(client: &Client, family: &Evaluated) -> Result<(), Outcome> {
    let snapshot = &family.snapshot;
    let knew_services = snapshot.neighbours.services.is_some();
    let (mut workloads, mut sets, mut services) = (Vec::new(), Vec::new(), Vec::new());
    for kind in [Kind::Deployment, Kind::ReplicaSet].into_iter().chain(knew_services.then_some(Kind::Service)) {
        for object in client.list_all(kind, &snapshot.namespace, "").await.map_err(Outcome::Failed)? {
            match object {
                Object::Workload(workload) => workloads.push(workload),
                Object::ReplicaSet(set) => sets.push(set),
                Object::Service(service) => services.push(service),
                Object::Pod(_) => {}
            }
        }
    }
    let mut live: Neighbours = neighbours::among(snapshot, workloads.iter(), sets.iter(), services.iter());
    live.services.take_if(|_| !knew_services);
    for (live, judged) in live.workloads.iter_mut().zip(&snapshot.neighbours.workloads) {
        if live.is_same_to_rules(judged) {
            live.clone_from(judged);
        }
    }
    if live != snapshot.neighbours {
        return Err(Outcome::Stale("an adopter, successor or Service".into()));
    }
    for successor in &live.workloads {
        let is_its_own = |pod: &Pod| pod.meta.controller().is_some() && successor.selector.matches(&pod.meta.labels);
        let found = pods(client, family, &successor.selector).await?;
        let serving = found.iter().filter(|pod| matches!(pod, Object::Pod(pod) if pod.is_serving() && is_its_own(pod)));
        if serving.count() < successor.available.min(successor.desired) as usize {
            return Err(Outcome::Stale(format!("a pod of Deployment {}", successor.meta.name)));
        }
    }
    Ok(())
}

/// Content from a lagging watch would overwrite a newer record, and pass for a change.
pub async fn config(client: &Client, family: &Evaluated) -> Result<(), Outcome> {
    for config in family.plan.reads.iter().map(|read| &read.of) {
        let Some(judged) = family.snapshot.config.get(&config.id()).and_then(State::content) else { continue };
        let call = Call::new("get", config.kind, Some(&family.snapshot.namespace)).name(&config.name).metadata_only();
        let version = match client.send(&call).await {
            Ok(json) => Metadata::versioned(&json).ok().map(|(_, version)| version),
            Err(error) if error.shows_absent(&config.name) => Some(String::new()),
            Err(error) => return Err(Outcome::Failed(error)),
        };
        if version.as_deref() != Some(&judged.resource_version) {
            return Err(Outcome::Stale(config.to_string()));
        }
    }
    Ok(())
}

async fn unchanged(client: &Client, family: &Evaluated, kind: Kind, judged: &Meta) -> Result<(), Outcome> {
    live_version(client, family, kind, judged).await.map(drop)
}

/// The object's resourceVersion now, if nothing that the plan rests on has changed in it.
pub async fn live_version(client: &Client, family: &Evaluated, kind: Kind, judged: &Meta) -> Result<Text, Outcome> {
    let live = client.get(kind, &family.snapshot.namespace, &judged.name).await.map_err(Outcome::Failed)?;
    let Some(live) = live else { return Err(Outcome::Gone) };
    let is_same = match (&live, &family.snapshot.workload) {
        // A workload that some tool labels every second would otherwise never be the same after a wait for a turn.
        (Object::Workload(live), Some(workload)) => live.is_same_to_rules(workload),
        _ => same(judged, live.meta()),
    };
    if is_same { Ok(live.meta().resource_version.clone()) } else { Err(Outcome::Changed) }
}

fn same(judged: &Meta, live: &Meta) -> bool {
    judged.uid == live.uid && judged.resource_version == live.resource_version
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn evidence_that_took_too_long_is_refused() {
        for (seconds, is_fresh) in [(5, true), (6, false)] {
            let reading = async {
                tokio::time::advance(Duration::from_secs(seconds)).await;
                Ok(())
            };
            assert_eq!(fresh(reading).await.is_ok(), is_fresh);
        }
    }
}
