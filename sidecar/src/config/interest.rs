//! Which workloads are interested in which ConfigMaps and Secrets, and what is known of those.
//!
//! Of any other object at most the name is kept, for patterns, so memory follows the workloads that have opted in.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{model::ConfigKind, text::Text};
use tokio::sync::OnceCell;

use crate::cluster::Scope;

/// Far more writes than come between two looks at a workload.
const MOST_VERSIONS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub kind: ConfigKind,
    pub namespace: Text,
    /// Or a pattern for names.
    pub name: Text,
}

impl ObjectKey {
    /// Stands for all objects of this kind in the namespace.
    pub fn all(kind: ConfigKind, namespace: &Text) -> Self {
        Self { kind, namespace: namespace.clone(), name: Text::default() }
    }
}

/// Filled by the first who needs it, while the others wait. A change puts an empty one in its place, so a fetch that
/// the change has overtaken is not kept.
pub type Slot<T> = Arc<OnceCell<T>>;

pub struct Interest<T> {
    entries: BTreeMap<ObjectKey, Entry<T>>,
    of_family: HashMap<FamilyKey, BTreeSet<ObjectKey>>,
}

struct Entry<T> {
    families: BTreeSet<FamilyKey>,
    known: Slot<T>,
    /// The latest resourceVersions that the watch has shown, oldest first.
    versions: Vec<u64>,
}

impl<T> Default for Interest<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), of_family: HashMap::new() }
    }
}

impl<T> Interest<T> {
    /// Replaces all that `family` is interested in. Returns whether that changed anything.
    pub fn set(&mut self, family: &FamilyKey, wanted: BTreeSet<ObjectKey>) -> bool {
        let earlier = self.of_family.remove(family).unwrap_or_default();
        for dropped in earlier.difference(&wanted) {
            if self
                .entries
                .get_mut(dropped)
                .is_some_and(|entry| entry.families.remove(family) && entry.families.is_empty())
            {
                self.entries.remove(dropped);
            }
        }
        for added in wanted.difference(&earlier) {
            let new = || Entry { families: BTreeSet::new(), known: Slot::default(), versions: Vec::new() };
            self.entries.entry(added.clone()).or_insert_with(new).families.insert(family.clone());
        }
        let changed = earlier != wanted;
        self.of_family.extend((!wanted.is_empty()).then(|| (family.clone(), wanted)));
        changed
    }

    /// Those of one kind in this scope, each with what is known of it.
    pub fn within(&self, kind: ConfigKind, scope: &Scope) -> impl Iterator<Item = (&ObjectKey, Option<&T>)> {
        let first = ObjectKey { kind, namespace: scope.clone().unwrap_or_default(), name: Text::default() };
        let all = self.entries.range(first..).map(|(key, entry)| (key, entry.known.get()));
        all.take_while(move |(key, _)| key.kind == kind && scope.as_ref().is_none_or(|only| *only == key.namespace))
    }

    pub fn slot(&self, key: &ObjectKey) -> Slot<T> {
        self.entries.get(key).map(|entry| entry.known.clone()).unwrap_or_default()
    }

    pub fn note_version(&mut self, key: &ObjectKey, version: u64) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        entry.versions.push(version);
        if entry.versions.len() > MOST_VERSIONS {
            entry.versions.remove(0);
        }
    }

    pub fn versions(&self, key: &ObjectKey) -> Vec<u64> {
        self.entries.get(key).map(|entry| entry.versions.clone()).unwrap_or_default()
    }

    /// Forgets what is known of the object, and returns the families to tell.
    pub fn invalidate(&mut self, key: &ObjectKey) -> Vec<FamilyKey> {
        let Some(entry) = self.entries.get_mut(key) else { return Vec::new() };
        entry.known = Slot::default();
        entry.families.iter().cloned().collect()
    }

    /// The same for all that a watch covers.
    pub fn invalidate_within(&mut self, kind: ConfigKind, scope: &Scope) -> Vec<FamilyKey> {
        self.keys_within(kind, scope).iter().flat_map(|key| self.invalidate(key)).collect()
    }

    /// For after a gap in the watch, in which there may have been other versions.
    pub fn forget_versions_within(&mut self, kind: ConfigKind, scope: &Scope) {
        for key in self.keys_within(kind, scope) {
            self.entries.entry(key).and_modify(|entry| entry.versions.clear());
        }
    }

    fn keys_within(&self, kind: ConfigKind, scope: &Scope) -> Vec<ObjectKey> {
        self.within(kind, scope).map(|(key, _)| key.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::model::Kind;

    use super::*;

    fn family(name: &str) -> FamilyKey {
        FamilyKey { namespace: "shop".into(), kind: Kind::Deployment, name: name.into() }
    }

    fn secret(name: &str) -> ObjectKey {
        ObjectKey { kind: ConfigKind::Secret, namespace: "shop".into(), name: name.into() }
    }

    #[test]
    fn an_object_is_kept_for_as_long_as_some_workload_wants_it() {
        let mut interest = Interest::<()>::default();
        interest.set(&family("api"), [secret("db"), secret("tls")].into());
        interest.set(&family("web"), [secret("tls")].into());
        assert_eq!(interest.invalidate(&secret("tls")), [family("api"), family("web")]);
        assert_eq!(interest.invalidate(&secret("other")), []);

        interest.set(&family("api"), BTreeSet::new());
        assert_eq!(Vec::from_iter(interest.within(ConfigKind::Secret, &None)), [(&secret("tls"), None)]);
        assert_eq!(interest.within(ConfigKind::Secret, &Some("blog".into())).count(), 0);
        interest.set(&family("web"), BTreeSet::new());
        assert!(interest.entries.is_empty() && interest.of_family.is_empty());
    }

    #[test]
    fn a_fetch_that_a_change_overtook_is_not_kept() {
        let (mut interest, db) = (Interest::default(), secret("db"));
        interest.set(&family("api"), [db.clone()].into());
        let overtaken = interest.slot(&db);
        interest.invalidate(&db);
        overtaken.set("old").unwrap();
        interest.slot(&db).set("new").unwrap();
        assert_eq!(interest.slot(&db).get(), Some(&"new"));
    }
}
