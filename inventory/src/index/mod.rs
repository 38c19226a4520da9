//! Slim objects by namespace and name, and which family each is in.
//!
//! Objects are gathered into families by the names in their owner references. That only decides what the policy is
//! shown together: whether a reference really points at that object is for the policy to judge, by UID.

mod budgets;
mod compact;
mod nearby;
pub mod neighbours;
mod nodes;
mod routes;
mod space;
mod table;
mod unowned;
mod unwatched;

use std::collections::BTreeMap;

use revkeeper_policy::{
    model::{Kind, Object, ObjectName, Role, Workload, read::Placed},
    protocol::{Coverage, Snapshot},
    text::Text,
    time::Time,
};

pub(crate) use self::unwatched::{ConfigFacts, Unwatched};
use self::{compact::Interner, nodes::Cordons, space::Space, unowned::Unowned};

/// The object at the top of a family, which need not exist: a workload, a ReplicaSet without one, or a lone pod.
pub type FamilyKey = ObjectName;

/// A moment in the life of an index. Objects are stamped with the one in which they were last seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(u32);

#[derive(Default)]
pub struct Index {
    spaces: BTreeMap<Text, Space>,
    interner: Interner,
    cordons: Cordons,
    epoch: Epoch,
    pub(crate) unwatched: Unwatched,
    unowned: Option<Unowned>,
    passed_over: usize,
}

impl Index {
    /// From now on it also keeps Jobs, CronJobs and their pods. Nothing removes them, so this is for one listing.
    pub fn keep_jobs(&mut self) {
        self.unowned.get_or_insert_default();
    }

    pub fn keeps_jobs(&self) -> bool {
        self.unowned.is_some()
    }

    /// Jobs and CronJobs, sorted. They are not among [`Self::families`], and have snapshots all the same.
    pub fn batch(&self) -> impl Iterator<Item = (&FamilyKey, &Workload)> {
        self.unowned.iter().flat_map(Unowned::batch)
    }

    /// Adds or replaces an object. Returns the families whose plans may have changed.
    pub fn insert(&mut self, placed: Placed) -> Vec<FamilyKey> {
        self.put(placed, Space::insert)
    }

    /// For a caller that will look at every family anyway. Finding those that changed costs a look at each orphan.
    pub fn load(&mut self, placed: Placed) {
        self.put(placed, Space::load);
    }

    fn put<T: Default>(&mut self, placed: Placed, how: fn(&mut Space, Object, Epoch, &mut Interner) -> T) -> T {
        let Placed { namespace, mut object } = placed;
        match (&object, &mut self.unowned) {
            (Object::Workload(workload), unowned) if workload.kind.role() == Role::Batch => {
                unowned.get_or_insert_default().add_batch(namespace, workload.clone());
                return T::default();
            }
            (Object::Pod(pod), Some(unowned)) if space::is_passed_over(pod) => unowned.add_pod(&namespace, pod),
            _ => {}
        }
        let space = self.spaces.entry(namespace.clone()).or_insert_with(|| Space::new(namespace));
        self.interner.share_in(&mut object);
        self.passed_over += usize::from(matches!(&object, Object::Pod(pod) if space::is_passed_over(pod)));
        how(space, object, self.epoch, &mut self.interner)
    }

    /// How many times it was given a pod that belongs to no family, such as a Job's.
    pub fn passed_over(&self) -> usize {
        self.passed_over
    }

    pub fn get(&self, namespace: &str, kind: Kind, name: &str) -> Option<Object> {
        if kind.role() == Role::Batch {
            let key = FamilyKey { namespace: namespace.into(), kind, name: name.into() };
            return self.unowned.as_ref()?.batch().get(&key).cloned().map(Object::Workload);
        }
        self.spaces.get(namespace)?.get(kind, name)
    }

    /// Each namespace, with the number of its objects.
    pub fn namespaces(&self) -> impl Iterator<Item = (&Text, usize)> {
        self.spaces.iter().map(|(name, space)| (name, Kind::WATCHED.into_iter().map(|kind| space.count(kind)).sum()))
    }

    /// Adds an object from a dump, where a second, different version of it leaves no way to tell which is true.
    pub fn insert_once(&mut self, placed: Placed) -> Result<(), String> {
        let (kind, name) = (placed.object.kind(), &placed.object.meta().name);
        match self.spaces.get(&placed.namespace).and_then(|space| space.get(kind, name)) {
            Some(earlier) if earlier != placed.object => Err(format!(
                "{kind} {name} in namespace {} appears twice, in different states; take a single dump",
                placed.namespace,
            )),
            _ => {
                self.load(placed);
                Ok(())
            }
        }
    }

    /// Returns the families whose plans may have changed.
    pub fn remove(&mut self, namespace: &str, kind: Kind, name: &str) -> Vec<FamilyKey> {
        let Some(space) = self.spaces.get_mut(namespace) else { return Vec::new() };
        let dirty = space.remove(kind, name);
        if space.is_empty() {
            self.spaces.remove(namespace);
        }
        dirty
    }

    /// Starts a fresh listing. It replaces objects in place, so memory does not double.
    pub fn begin_listing(&mut self) -> Epoch {
        self.epoch.0 += 1;
        self.epoch
    }

    /// Drops what the listing did not return: objects that vanished while nobody was watching give no event.
    pub fn end_listing(&mut self, began: Epoch, kind: Kind, namespace: Option<&str>) {
        for (_, space) in self.spaces.iter_mut().filter(|(name, _)| namespace.is_none_or(|only| only == &***name)) {
            for name in space.unseen_since(began, kind) {
                space.take(kind, &name);
            }
        }
        self.spaces.retain(|_, space| !space.is_empty());
    }

    /// Sorted.
    pub fn families(&self) -> Vec<FamilyKey> {
        self.spaces.values().flat_map(Space::families).collect()
    }

    /// Those of one namespace, sorted.
    pub fn families_in(&self, namespace: &str) -> Vec<FamilyKey> {
        self.spaces.get(namespace).into_iter().flat_map(Space::families).collect()
    }

    /// The whole family, however large. See [`crate::pages`] for sending it. Empty if nothing is left of the family.
    pub fn snapshot(&self, key: &FamilyKey, now: Time, coverage: Coverage) -> Snapshot {
        let mut snapshot = Snapshot { namespace: key.namespace.clone(), now, coverage, ..Snapshot::default() };
        match (self.spaces.get(&key.namespace), &self.unowned) {
            (_, Some(unowned)) if key.kind.role() == Role::Batch => unowned.gather(key, &mut snapshot),
            (Some(space), _) => space.gather(key, &mut snapshot),
            (None, _) => {}
        }
        self.fill_facts(&mut snapshot);
        if coverage == Coverage::Complete {
            self.fill_selected(&mut snapshot);
        }
        // Restoring or copying a namespace can leave references to owners in the original.
        if snapshot.workload.is_none() {
            for owner in snapshot.missing_owners() {
                let Some(kind) = owner.known_kind() else { continue };
                let has_it =
                    |space: &Space| space.get(kind, &owner.name).is_some_and(|found| found.meta().uid == owner.uid);
                let mut others = self.spaces.iter().filter(|(name, _)| **name != key.namespace);
                if let Some((namespace, _)) = others.find(|(_, space)| has_it(space)) {
                    snapshot.facts.elsewhere.insert(owner.uid, namespace.clone());
                }
            }
        }
        snapshot
    }

    /// Adds what is known of the snapshot's nodes, and what a dump has in place of lookups.
    pub fn fill_facts(&self, snapshot: &mut Snapshot) {
        self.fill_cordons(snapshot);
        self.unwatched.fill(snapshot);
    }

    /// Only a complete dump shows that a Service selects no pod outside a family.
    fn fill_selected(&self, snapshot: &mut Snapshot) {
        let Some((workload, space)) = snapshot.workload.as_ref().zip(self.spaces.get(&snapshot.namespace)) else {
            return;
        };
        for service in snapshot.routes.iter().map(|route| &route.service).filter(|it| !it.selects(&workload.pod_labels))
        {
            let unowned = self.unowned.iter().flat_map(|it| it.selected_by(&snapshot.namespace, service)).cloned();
            let foreign = space
                .selected_by(service)
                .chain(unowned)
                .filter(|name| snapshot.pods.iter().all(|it| it.meta.name != *name));
            snapshot.facts.found.selected.insert(service.meta.name.clone(), foreign.min().into_iter().collect());
        }
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.spaces.values().map(|space| space.count(kind)).sum()
    }
}
