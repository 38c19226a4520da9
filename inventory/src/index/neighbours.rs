//! Which objects outside a family bear on the orphans in it.
//!
//! This picks out what is worth showing to the policy, so that a snapshot does not grow with its namespace. It errs
//! on the side of showing more, and decides nothing.

use std::collections::BTreeSet;

use revkeeper_policy::{
    model::{Kind, Labels, Meta, Pod, ReplicaSet, Service, Workload},
    protocol::{Neighbours, Orphan, Snapshot},
};

/// The kinds that a neighbour can be.
pub const KINDS: [Kind; 3] = [Kind::Deployment, Kind::ReplicaSet, Kind::Service];

pub(super) fn workload_bears_on_set(workload: &Workload, set: &ReplicaSet) -> bool {
    workload.selector.matches(&set.meta.labels) || set.maker() == Some(&workload.meta.name)
}

pub(super) fn workload_bears_on_pod(workload: &Workload, pod: &Pod) -> bool {
    pod.drained_maker() == Some(&workload.meta.name)
}

pub(super) fn set_bears_on_pod(set: &ReplicaSet, pod: &Pod) -> bool {
    let ends_drain = |(from, _): (&str, u32)| *from == *set.meta.name || set.is_owned_with_hash_of(pod);
    set.selector.matches(&pod.meta.labels) || pod.drained_from().is_some_and(ends_drain)
}

/// The ReplicaSet that the family's orphans are or come from, and the name of the Deployment that made it.
pub(super) fn origin(family: &Snapshot) -> Option<(&str, &str)> {
    let mut sets = family.replica_sets.iter().filter(|set| set.meta.is_ownerless());
    let mut pods = family.pods.iter().filter(|pod| pod.meta.is_ownerless());
    (sets.find_map(|set| Some((&*set.meta.name, set.maker()?))))
        .or_else(|| pods.find_map(|pod| Some((pod.drained_from()?.0, pod.drained_maker()?))))
}

/// The other drains that rest on the same successor as `family`, by these ownerless pods of its namespace.
pub(super) fn drains<'a>(family: &Snapshot, pods: impl Iterator<Item = &'a Pod>) -> Vec<Orphan> {
    let Some((own, maker)) = origin(family) else { return Vec::new() };
    let draining = pods.filter(|pod| pod.is_live() && !pod.meta.has_keep_label && pod.drained_maker() == Some(maker));
    let others = draining.filter_map(Pod::drained_from).filter(|(name, _)| *name != own);
    BTreeSet::from_iter(others).into_iter().map(|(name, pods)| Orphan { name: name.into(), pods }).collect()
}

/// The other orphans that rest on the same successor. One that is kept goes on serving, and needs none.
fn orphans(family: &Snapshot, sets: &[&ReplicaSet]) -> Vec<Orphan> {
    let Some((own, maker)) = origin(family) else { return Vec::new() };
    let mut orphans: Vec<Orphan> = (sets.iter())
        .filter(|set| {
            set.meta.is_ownerless() && !set.meta.has_keep_label && set.maker() == Some(maker) && *set.meta.name != *own
        })
        .map(|set| Orphan { name: set.meta.name.clone(), pods: set.desired.max(set.total) })
        .filter(|orphan| orphan.pods > 0)
        .collect();
    orphans.sort_unstable();
    orphans
}

pub fn has_orphans(family: &Snapshot) -> bool {
    family.replica_sets.iter().any(|set| set.meta.is_ownerless())
        || family.pods.iter().any(|pod| pod.meta.is_ownerless())
}

/// Every set of labels by which a selector can make its object a neighbour of `family`.
pub(super) fn labels(family: &Snapshot) -> impl Iterator<Item = &Labels> {
    let of_sets = family.replica_sets.iter().flat_map(|set| [&set.meta.labels, &set.pod_labels]);
    of_sets.chain(family.pods.iter().map(|pod| &pod.meta.labels))
}

/// The objects that bear on `family` by their names: who made its orphans, and where they are drained from.
pub(super) fn named(family: &Snapshot) -> impl Iterator<Item = (Kind, &str)> {
    let makers = family.replica_sets.iter().filter_map(ReplicaSet::maker);
    let makers = makers.chain(family.pods.iter().filter_map(Pod::drained_maker));
    let sources = family.pods.iter().filter_map(Pod::drained_from).map(|(name, _)| (Kind::ReplicaSet, name));
    makers.map(|name| (Kind::Deployment, name)).chain(sources)
}

/// The neighbours of `family` among these objects of its namespace, sorted by name. Its drains stay as they are.
pub fn among<'a>(
    family: &Snapshot,
    workloads: impl Iterator<Item = &'a Workload>,
    replica_sets: impl Iterator<Item = &'a ReplicaSet>,
    services: impl Iterator<Item = &'a Service>,
) -> Neighbours {
    let sets: Vec<_> = family.replica_sets.iter().filter(|set| set.meta.is_ownerless()).collect();
    let pods: Vec<_> = family.pods.iter().filter(|pod| pod.meta.is_ownerless()).collect();

    let workloads = workloads.filter(|workload| {
        sets.iter().any(|set| workload_bears_on_set(workload, set))
            || pods.iter().any(|pod| workload_bears_on_pod(workload, pod))
    });
    let replica_sets: Vec<_> = replica_sets.collect();
    let orphans = orphans(family, &replica_sets);
    let replica_sets = replica_sets.into_iter().filter(|set| pods.iter().any(|pod| set_bears_on_pod(set, pod)));
    let services = services.filter(|service| {
        service.meta.unreadable.is_some()
            || sets.iter().any(|set| service.selects(&set.pod_labels))
            || family.pods.iter().any(|pod| service.selects(&pod.meta.labels))
    });
    Neighbours {
        workloads: sorted(workloads, |workload| &workload.meta),
        replica_sets: sorted(replica_sets, |set| &set.meta),
        services: Some(sorted(services, |service| &service.meta)),
        orphans,
        drains: family.neighbours.drains.clone(),
    }
}

fn sorted<'a, T: Clone + 'a>(objects: impl Iterator<Item = &'a T>, meta: fn(&T) -> &Meta) -> Vec<T> {
    let mut objects: Vec<T> = objects.cloned().collect();
    objects.sort_unstable_by(|a, b| meta(a).name.cmp(&meta(b).name));
    objects
}
