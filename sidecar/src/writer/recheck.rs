//! Reading the evidence again, live, before a ReplicaSet or a live pod is removed.
//!
//! Any watch can lag without knowing it. These checks judge nothing: they only confirm that what the policy saw is
//! still exactly so. If it is not, the family is judged again.

use std::collections::{HashMap, HashSet};

use revkeeper_inventory::neighbours;
use revkeeper_policy::{
    model::{Kind, Meta, Object, Pod, ReplicaSet, Selector},
    snapshot::Neighbours,
};

use super::Outcome;
use crate::{cluster::Client, judge::Judged};

pub async fn live_pod(client: &Client, family: &Judged, pod: &Pod) -> Result<(), Outcome> {
    owners(client, family, &pod.meta).await?;
    // Last, and as close to the eviction as can be, which has no resourceVersion precondition of its own.
    unchanged(client, family, Kind::Pod, &pod.meta).await
}

/// The pods that make another one spare. Statuses cannot vouch for them: they freeze with the controller manager.
pub async fn still_serving(client: &Client, family: &Judged) -> Result<(), Outcome> {
    let Some(workload) = &family.snapshot.workload else { return Ok(()) };
    let found = pods(client, family, &workload.selector).await?;
    let is_serving = |object: &&Object| matches!(object, Object::Pod(pod) if pod.is_serving());
    let serving: HashSet<_> = found.iter().filter(is_serving).map(|pod| &pod.meta().uid).collect();
    let mut judged =
        family.snapshot.pods.iter().filter(|pod| pod.is_serving() && workload.selector.matches(&pod.meta.labels));
    match judged.find(|pod| !serving.contains(&pod.meta.uid)) {
        Some(pod) => Err(Outcome::Stale(format!("pod {}", pod.meta.name))),
        None => Ok(()),
    }
}

/// At least those that `selector` matches.
async fn pods(client: &Client, family: &Judged, selector: &Selector) -> Result<Vec<Object>, Outcome> {
    let labels: Vec<String> = selector.match_labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    client.list_all(Kind::Pod, &family.snapshot.namespace, &labels.join(",")).await.map_err(Outcome::Failed)
}

pub async fn replica_set(client: &Client, family: &Judged, set: &ReplicaSet) -> Result<(), Outcome> {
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
pub async fn owners(client: &Client, family: &Judged, meta: &Meta) -> Result<(), Outcome> {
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

async fn surroundings(client: &Client, family: &Judged) -> Result<(), Outcome> {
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
    if live == snapshot.neighbours { Ok(()) } else { Err(Outcome::Stale("an adopter, successor or Service".into())) }
}

async fn unchanged(client: &Client, family: &Judged, kind: Kind, judged: &Meta) -> Result<(), Outcome> {
    match client.get(kind, &family.snapshot.namespace, &judged.name).await.map_err(Outcome::Failed)? {
        None => Err(Outcome::Gone),
        Some(live) if same(judged, live.meta()) => Ok(()),
        Some(_) => Err(Outcome::Changed),
    }
}

fn same(judged: &Meta, live: &Meta) -> bool {
    judged.uid == live.uid && judged.resource_version == live.resource_version
}
