//! One namespace of the index.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

use revkeeper_policy::{
    model::{Backend, Kind, Labels, Meta, Object, Pod, ReplicaSet, Role, Route, Service, Workload},
    protocol::Snapshot,
    text::Text,
};

use super::{
    Epoch, FamilyKey,
    compact::{Interner, StoredPod},
    nearby::Nearby,
    neighbours,
    routes::{self, Routes},
    table::{Dependents, Table},
};

#[derive(Default)]
pub struct Space {
    namespace: Text,
    workloads: BTreeMap<Kind, Table<Workload>>,
    sets: Table<ReplicaSet>,
    pods: Table<StoredPod>,
    services: Table<Service>,
    sets_of: Dependents,
    /// By the kind of their parent.
    pods_of: BTreeMap<Kind, Dependents>,
    ownerless_sets: BTreeSet<Text>,
    ownerless_pods: BTreeSet<Text>,
    /// Made when an orphan first needs it, and dropped when what it holds changes.
    nearby: OnceLock<Nearby>,
    /// Likewise, and it outlasts a change of a workload that leaves its pods' labels as they are.
    routes: OnceLock<Routes>,
}

/// A Service over more workloads than this is for discovery or monitoring, and its snapshots need not grow with them.
const MOST_BACKENDS: usize = 20;

fn controller_name(meta: &Meta, kind: Kind) -> Option<&str> {
    meta.controller().filter(|controller| controller.known_kind() == Some(kind)).map(|controller| &*controller.name)
}

/// The object whose family a pod is in: its controller, or the ReplicaSet it is being drained from.
fn parent(pod: &Pod) -> Option<(Kind, &str)> {
    if pod.meta.is_ownerless() {
        return pod.drained_from().map(|(from, _)| (Kind::ReplicaSet, from));
    }
    let controller = pod.meta.controller()?;
    let kind = controller.known_kind()?;
    (kind == Kind::ReplicaSet || kind.controls_pods_directly() || pod.is_moved()).then_some((kind, &controller.name))
}

/// A Job's pod, say. No rule looks at it, so it costs no memory.
pub fn is_passed_over(pod: &Pod) -> bool {
    !pod.meta.is_ownerless() && parent(pod).is_none()
}

/// Makes `own` another handle on `other` if the two are equal.
fn share<T: PartialEq + Clone>(own: &mut T, other: &T) {
    if own == other {
        own.clone_from(other);
    }
}

impl Space {
    pub fn new(namespace: Text) -> Self {
        Self { namespace, ..Self::default() }
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<Object> {
        match kind.role() {
            Role::ReplicaSet => self.sets.get(name).cloned().map(Object::ReplicaSet),
            Role::Pod => self.pod(name).map(Object::Pod),
            Role::Service => self.services.get(name).cloned().map(Object::Service),
            Role::Workload | Role::Batch => self.workload(kind, name).cloned().map(Object::Workload),
        }
    }

    pub fn count(&self, kind: Kind) -> usize {
        match kind.role() {
            Role::ReplicaSet => self.sets.len(),
            Role::Pod => self.pods.len(),
            Role::Service => self.services.len(),
            Role::Workload | Role::Batch => self.workloads.get(&kind).map_or(0, Table::len),
        }
    }

    pub fn unseen_since(&self, epoch: Epoch, kind: Kind) -> Vec<Text> {
        match kind.role() {
            Role::ReplicaSet => self.sets.unseen_since(epoch),
            Role::Pod => self.pods.unseen_since(epoch),
            Role::Service => self.services.unseen_since(epoch),
            Role::Workload | Role::Batch => {
                self.workloads.get(&kind).map(|table| table.unseen_since(epoch)).unwrap_or_default()
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        Kind::WATCHED.into_iter().all(|kind| self.count(kind) == 0)
    }

    /// Returns the families whose plans may have changed.
    pub fn insert(&mut self, object: Object, epoch: Epoch, interner: &mut Interner) -> Vec<FamilyKey> {
        let earlier = self.get(object.kind(), &object.meta().name);
        let mut dirty: Vec<_> = earlier.iter().chain([&object]).flat_map(|it| self.concerned(it)).collect();
        if !self.has_same_routes(&object) {
            dirty.extend(earlier.iter().chain([&object]).flat_map(|it| self.sharing_services_with(it)));
        }
        self.load(object, epoch, interner);
        dirty.sort_unstable();
        dirty.dedup();
        dirty
    }

    pub fn load(&mut self, mut object: Object, epoch: Epoch, interner: &mut Interner) {
        let name = object.meta().name.clone();
        let routes = self.has_same_routes(&object).then(|| std::mem::take(&mut self.routes));
        // Only the event that adds a pod shows the version it was created with.
        if let (Some(Object::Pod(earlier)), Object::Pod(pod)) = (self.take(object.kind(), &name), &mut object)
            && earlier.meta.uid == pod.meta.uid
        {
            pod.created_version = earlier.created_version;
        }
        self.note_change_of(&object);
        self.routes = routes.unwrap_or_default();
        match object {
            Object::Workload(workload) => {
                self.workloads.entry(workload.kind).or_default().insert(name, workload, epoch)
            }
            Object::ReplicaSet(set) => self.insert_set(set, epoch),
            Object::Pod(pod) => self.insert_pod(pod, epoch, interner),
            Object::Service(service) => self.services.insert(name, service, epoch),
        }
    }

    fn note_change_of(&mut self, object: &Object) {
        if object.kind() != Kind::Pod || object.meta().is_ownerless() {
            self.nearby.take();
        }
        if matches!(object, Object::Workload(_) | Object::Service(_)) {
            self.routes.take();
        }
    }

    /// Whether each Service goes on selecting what it does now, once `object` is in place.
    fn has_same_routes(&self, object: &Object) -> bool {
        match object {
            Object::Workload(new) => {
                self.workload(new.kind, &new.meta.name).is_some_and(|old| old.pod_labels == new.pod_labels)
            }
            Object::Service(new) => self.services.get(&new.meta.name).is_some_and(|old| old.selector == new.selector),
            Object::ReplicaSet(_) | Object::Pod(_) => true,
        }
    }

    fn all_workloads(&self) -> impl Iterator<Item = &Workload> {
        self.workloads.values().flat_map(Table::values)
    }

    /// The families whose routes have this Service, or could.
    fn behind(&self, service: &Service) -> Vec<FamilyKey> {
        let bears = |it: &&Workload| service.selects(&it.pod_labels) || service.is_named_after(&it.meta.name);
        let earlier =
            self.sets.values().filter(|set| service.selects(&set.pod_labels)).map(|set| self.family_of_set(set));
        self.all_workloads().filter(bears).map(|it| self.key(it.kind, &it.meta.name)).chain(earlier).collect()
    }

    fn sharing_services_with(&self, object: &Object) -> Vec<FamilyKey> {
        let Object::Workload(workload) = object else { return Vec::new() };
        self.services.values().filter(|it| it.selects(&workload.pod_labels)).flat_map(|it| self.behind(it)).collect()
    }

    fn routes_to(&self, workload: &Workload, family: &Snapshot) -> Vec<Route> {
        if self.services.len() == 0 {
            return Vec::new();
        }
        let all = self.routes.get_or_init(|| Routes::new(self.services.values(), self.all_workloads()));
        let idle = all.idle().filter_map(|name| self.services.get(name)).filter(|it| routes::is_meant_for(it, family));
        let route = |service: &Service| {
            let is_own = |name: &&Text| **name != service.meta.name;
            let backend = |other: &Workload| Backend {
                kind: other.kind,
                name: other.meta.name.clone(),
                ports: other.ports.clone(),
                has_own_service: (all.services_of(other).filter(is_own).filter_map(|name| self.services.get(name)))
                    .any(|it| it.is_named_after(&other.meta.name)),
            };
            let selected = all.workloads_of(&service.meta.name).filter_map(|(kind, name)| self.workload(*kind, name));
            let others = selected.filter(|other| other.meta.uid != workload.meta.uid && other.desired > 0);
            let others: Vec<Backend> = others.take(MOST_BACKENDS + 1).map(backend).collect();
            (others.len() <= MOST_BACKENDS).then(|| Route { service: service.clone(), others })
        };
        let mut found: Vec<Route> = all
            .services_of(workload)
            .filter_map(|name| self.services.get(name))
            .chain(idle)
            .filter_map(route)
            .collect();
        found.sort_by(|a, b| a.service.meta.name.cmp(&b.service.meta.name));
        found
    }

    pub fn selected_by<'a>(&'a self, service: &'a Service) -> impl Iterator<Item = Text> {
        let pods = self.pods.names().filter_map(|name| self.pod(name));
        pods.filter(|pod| pod.is_live() && service.selects(&pod.meta.labels)).map(|pod| pod.meta.name)
    }

    fn insert_set(&mut self, mut set: ReplicaSet, epoch: Epoch) {
        share(&mut set.pod_labels, &set.meta.labels);
        share(&mut set.selector.match_labels, &set.meta.labels);
        if let Some(owner) = controller_name(&set.meta, Kind::Deployment) {
            let sibling = self.sets_of.of(owner).next().and_then(|name| self.sets.get(name));
            self.sets_of.link(owner, &set.meta.name);
            if let Some(sibling) = sibling {
                share(&mut set.meta.owners, &sibling.meta.owners);
                share(&mut set.uses, &sibling.uses);
            }
        } else if set.meta.is_ownerless() {
            self.ownerless_sets.insert(set.meta.name.clone());
        }
        self.sets.insert(set.meta.name.clone(), set, epoch);
    }

    fn insert_pod(&mut self, mut pod: Pod, epoch: Epoch, interner: &mut Interner) {
        if pod.meta.is_ownerless() {
            self.ownerless_pods.insert(pod.meta.name.clone());
        } else if is_passed_over(&pod) {
            return;
        }
        if let Some((kind, owner)) = parent(&pod) {
            let siblings = self.pods_of.entry(kind).or_default();
            let sibling = siblings.of(owner).next().and_then(|name| self.pods.get(name));
            siblings.link(owner, &pod.meta.name);
            let common = sibling.map(StoredPod::common);
            common.iter().for_each(|(_, owners)| share(&mut pod.meta.owners, owners));
            match common.filter(|(labels, _)| **labels == pod.meta.labels) {
                Some((labels, _)) => pod.meta.labels = labels.clone(),
                None => interner.share(&mut pod.meta.labels),
            }
        }
        pod.node = pod.node.map(|node| interner.intern(&node));
        self.pods.insert(pod.meta.name.clone(), StoredPod::new(pod), epoch);
    }

    pub fn remove(&mut self, kind: Kind, name: &str) -> Vec<FamilyKey> {
        self.take(kind, name)
            .map(|it| [self.concerned(&it), self.sharing_services_with(&it)].concat())
            .unwrap_or_default()
    }

    pub fn take(&mut self, kind: Kind, name: &str) -> Option<Object> {
        let removed = match kind.role() {
            Role::Workload | Role::Batch => {
                self.workloads.get_mut(&kind).and_then(|table| table.remove(name)).map(Object::Workload)
            }
            Role::Service => self.services.remove(name).map(Object::Service),
            Role::ReplicaSet => self.sets.remove(name).map(|set| {
                self.ownerless_sets.remove(name);
                if let Some(owner) = controller_name(&set.meta, Kind::Deployment) {
                    self.sets_of.unlink(owner, name);
                }
                Object::ReplicaSet(set)
            }),
            Role::Pod => self.pods.remove(name).map(|stored| {
                let pod = stored.pod(&name.into());
                self.ownerless_pods.remove(name);
                if let Some((kind, owner)) = parent(&pod) {
                    self.pods_of.entry(kind).or_default().unlink(owner, name);
                }
                Object::Pod(pod)
            }),
        };
        removed.inspect(|object| self.note_change_of(object))
    }

    /// The families whose snapshots `object` is in.
    fn concerned(&self, object: &Object) -> Vec<FamilyKey> {
        let sets = self.ownerless_sets.iter().filter_map(|name| self.sets.get(name));
        let pods = self.ownerless_pods();
        let mut families = Vec::new();
        match object {
            Object::Pod(pod) => families.extend(self.family_of_pod(pod)),
            Object::Workload(workload) => {
                families.push(self.key(workload.kind, &workload.meta.name));
                let sets = sets.filter(|set| neighbours::workload_bears_on_set(workload, set));
                let pods = pods.filter(|pod| neighbours::workload_bears_on_pod(workload, pod));
                families.extend(sets.map(|set| self.family_of_set(set)));
                families.extend(pods.filter_map(|pod| self.family_of_pod(pod)));
            }
            Object::ReplicaSet(set) => {
                families.push(self.family_of_set(set));
                // While it is not in the index, its pods are a family under its name.
                if self.pods_of(Kind::ReplicaSet, &set.meta.name).next().is_some() {
                    families.push(self.key(Kind::ReplicaSet, &set.meta.name));
                }
                let pods = pods.filter(|pod| neighbours::set_bears_on_pod(set, pod));
                families.extend(pods.filter_map(|pod| self.family_of_pod(pod)));
            }
            Object::Service(service) => {
                families.extend(self.behind(service));
                families.extend(sets.map(|set| self.family_of_set(set)));
                families.extend(pods.filter_map(|pod| self.family_of_pod(pod)));
            }
        }
        let maker = match object {
            Object::ReplicaSet(set) if set.meta.is_ownerless() => set.maker(),
            Object::Pod(pod) if pod.meta.is_ownerless() => pod.drained_maker(),
            _ => None,
        };
        if let Some(maker) = maker {
            families.extend(self.left_by(maker));
        }
        families
    }

    /// The families of the orphans that a Deployment of this name made, which share its successor.
    fn left_by<'a>(&'a self, maker: &'a str) -> impl Iterator<Item = FamilyKey> + 'a {
        let sets = self.ownerless_sets.iter().filter_map(|name| self.sets.get(name));
        let sets = sets.filter(move |set| set.maker() == Some(maker)).map(|set| self.family_of_set(set));
        let pods = self.ownerless_pods().filter(move |pod| pod.drained_maker() == Some(maker));
        sets.chain(pods.filter_map(|pod| self.family_of_pod(pod)))
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.workloads.get(&kind)?.get(name)
    }

    fn pods_of<'a>(&'a self, kind: Kind, owner: &'a str) -> impl Iterator<Item = Pod> + 'a {
        let names = self.pods_of.get(&kind).into_iter().flat_map(move |pods| pods.of(owner));
        names.filter_map(|name| self.pod(name))
    }

    fn pod(&self, name: &str) -> Option<Pod> {
        self.pods.get_named(name).map(|(name, stored)| stored.pod(name))
    }

    fn ownerless_pods(&self) -> impl Iterator<Item = &Pod> {
        self.ownerless_pods.iter().filter_map(|name| self.pods.get(name)?.whole())
    }

    fn key(&self, kind: Kind, name: &str) -> FamilyKey {
        FamilyKey { namespace: self.namespace.clone(), kind, name: name.into() }
    }

    fn family_of_set(&self, set: &ReplicaSet) -> FamilyKey {
        match controller_name(&set.meta, Kind::Deployment) {
            Some(owner) => self.key(Kind::Deployment, owner),
            None => self.key(Kind::ReplicaSet, &set.meta.name),
        }
    }

    fn family_under(&self, set: &str) -> FamilyKey {
        self.sets.get(set).map_or_else(|| self.key(Kind::ReplicaSet, set), |set| self.family_of_set(set))
    }

    /// The family of the pods that have this parent.
    fn family_at(&self, kind: Kind, name: &str) -> FamilyKey {
        if kind == Kind::ReplicaSet { self.family_under(name) } else { self.key(kind, name) }
    }

    fn family_of_pod(&self, pod: &Pod) -> Option<FamilyKey> {
        match parent(pod) {
            Some((kind, owner)) => Some(self.family_at(kind, owner)),
            None => pod.meta.is_ownerless().then(|| self.key(Kind::Pod, &pod.meta.name)),
        }
    }

    /// The families of the pods that have a node, and pass this test.
    pub fn families_with(&self, is_wanted: impl Fn(&str, &StoredPod) -> bool) -> BTreeSet<FamilyKey> {
        let pods = self.pods.iter().filter(|(_, pod)| pod.node().is_some_and(|node| is_wanted(node, pod)));
        pods.filter_map(|(name, stored)| self.family_of_pod(&stored.pod(name))).collect()
    }

    pub fn families(&self) -> BTreeSet<FamilyKey> {
        let ownerless = self.ownerless_pods().filter_map(|pod| self.family_of_pod(pod));
        (self.all_workloads().map(|workload| self.key(workload.kind, &workload.meta.name)))
            .chain(self.sets.values().map(|set| self.family_of_set(set)))
            .chain(self.pods_of.iter().flat_map(|(kind, pods)| pods.owners().map(|owner| self.family_at(*kind, owner))))
            .chain(ownerless)
            .collect()
    }

    pub fn gather(&self, key: &FamilyKey, snapshot: &mut Snapshot) {
        let mut add_set = |name: &str| {
            snapshot.replica_sets.extend(self.sets.get(name).cloned());
            snapshot.pods.extend(self.pods_of(Kind::ReplicaSet, name));
        };
        match key.kind.role() {
            Role::Workload => {
                if key.kind.uses_replica_sets() {
                    self.sets_of.of(&key.name).for_each(|name| add_set(name));
                }
                snapshot.pods.extend(self.pods_of(key.kind, &key.name));
            }
            Role::ReplicaSet if self.family_under(&key.name) == *key => add_set(&key.name),
            Role::Pod => snapshot.pods.extend(self.pod(&key.name).filter(|pod| parent(pod).is_none())),
            Role::ReplicaSet | Role::Service | Role::Batch => {}
        }
        snapshot.workload = self.workload(key.kind, &key.name).cloned();
        snapshot.routes = snapshot.workload.as_ref().map(|it| self.routes_to(it, snapshot)).unwrap_or_default();
        if neighbours::has_orphans(snapshot) {
            let candidates = self.nearby.get_or_init(|| self.find_nearby()).candidates(snapshot);
            let of = |kind: Kind| candidates.iter().filter(move |it| it.0 == kind).map(|(_, name)| name);
            let draining = of(Kind::Pod).filter_map(|name| self.pods.get(name)?.whole());
            snapshot.neighbours.drains = neighbours::drains(snapshot, draining);
            snapshot.neighbours = neighbours::among(
                snapshot,
                of(Kind::Deployment).filter_map(|name| self.workload(Kind::Deployment, name)),
                of(Kind::ReplicaSet).filter_map(|name| self.sets.get(name)),
                of(Kind::Service).filter_map(|name| self.services.get(name)),
            );
        }
    }

    fn find_nearby(&self) -> Nearby {
        let (name, none) = (|kind, meta: &Meta| (kind, meta.name.clone()), Labels::default());
        let deployments = self.workloads.get(&Kind::Deployment).into_iter().flat_map(Table::values);
        let services = self
            .services
            .values()
            .map(|it| (name(Kind::Service, &it.meta), if it.meta.unreadable.is_some() { &none } else { &it.selector }));
        let selectors = (deployments.map(|it| (name(Kind::Deployment, &it.meta), &it.selector.match_labels)))
            .chain(self.sets.values().map(|it| (name(Kind::ReplicaSet, &it.meta), &it.selector.match_labels)))
            .chain(services);
        let sets = self
            .ownerless_sets
            .iter()
            .filter_map(|it| Some(((Kind::ReplicaSet, it.clone()), self.sets.get(it)?.maker()?)));
        let pods = self.ownerless_pods().filter_map(|it| Some((name(Kind::Pod, &it.meta), it.drained_maker()?)));
        Nearby::new(selectors.collect(), sets.chain(pods))
    }
}
