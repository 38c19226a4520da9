//! Which objects outside a family bear on the orphans in it.
//!
//! This picks out what is worth showing to the policy, so that a snapshot does not grow with its namespace. It errs
//! on the side of showing more, and decides nothing.

use revkeeper_policy::{
    model::{HASH_LABEL, Meta, Pod, ReplicaSet, Service, Workload},
    snapshot::{Neighbours, Snapshot},
};

pub fn is_ownerless(meta: &Meta) -> bool {
    meta.controller().is_none() && meta.labels.get(HASH_LABEL).is_some()
}

pub(super) fn workload_bears_on_set(workload: &Workload, set: &ReplicaSet) -> bool {
    workload.selector.matches(&set.meta.labels) || set.maker() == Some(&workload.meta.name)
}

pub(super) fn workload_bears_on_pod(workload: &Workload, pod: &Pod) -> bool {
    pod.drained_maker() == Some(&workload.meta.name)
}

pub(super) fn set_bears_on_pod(set: &ReplicaSet, pod: &Pod) -> bool {
    set.selector.matches(&pod.meta.labels) || pod.drained_from().is_some_and(|(from, _)| *from == *set.meta.name)
}

pub fn has_orphans(family: &Snapshot) -> bool {
    family.replica_sets.iter().any(|set| is_ownerless(&set.meta))
        || family.pods.iter().any(|pod| is_ownerless(&pod.meta))
}

/// The neighbours of `family` among these objects of its namespace, sorted by name.
pub fn among<'a>(
    family: &Snapshot,
    workloads: impl Iterator<Item = &'a Workload>,
    replica_sets: impl Iterator<Item = &'a ReplicaSet>,
    services: impl Iterator<Item = &'a Service>,
) -> Neighbours {
    let sets: Vec<_> = family.replica_sets.iter().filter(|set| is_ownerless(&set.meta)).collect();
    let pods: Vec<_> = family.pods.iter().filter(|pod| is_ownerless(&pod.meta)).collect();

    let workloads = workloads.filter(|workload| {
        sets.iter().any(|set| workload_bears_on_set(workload, set))
            || pods.iter().any(|pod| workload_bears_on_pod(workload, pod))
    });
    let replica_sets = replica_sets.filter(|set| pods.iter().any(|pod| set_bears_on_pod(set, pod)));
    let services = services.filter(|service| {
        service.meta.unreadable.is_some()
            || sets.iter().any(|set| service.selects(&set.pod_labels))
            || family.pods.iter().any(|pod| service.selects(&pod.meta.labels))
    });
    Neighbours {
        workloads: sorted(workloads, |workload| &workload.meta),
        replica_sets: sorted(replica_sets, |set| &set.meta),
        services: Some(sorted(services, |service| &service.meta)),
    }
}

fn sorted<'a, T: Clone + 'a>(objects: impl Iterator<Item = &'a T>, meta: fn(&T) -> &Meta) -> Vec<T> {
    let mut objects: Vec<T> = objects.cloned().collect();
    objects.sort_unstable_by(|a, b| meta(a).name.cmp(&meta(b).name));
    objects
}
