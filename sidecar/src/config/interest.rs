//! Which workloads are interested in which ConfigMaps and Secrets, and what is known of those.
//!
//! Nothing is kept about any other object, so memory follows the workloads that have opted in.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{config::ConfigKind, model::Text};

use super::digest::Hashed;

/// Far more writes than come between two looks at a workload.
const MOST_VERSIONS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub kind: ConfigKind,
    pub namespace: Text,
    pub name: Text,
}

/// `None` if the object does not exist.
pub type Fetched = Option<Arc<Hashed>>;

/// Given out before a fetch. The result is kept only if nothing has happened to the object since.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket(u64);

#[derive(Default)]
pub struct Interest {
    entries: HashMap<ObjectKey, Entry>,
    of_family: HashMap<FamilyKey, BTreeSet<ObjectKey>>,
    tickets: u64,
}

struct Entry {
    families: BTreeSet<FamilyKey>,
    known: Result<Fetched, Option<Ticket>>,
    /// The latest resourceVersions that the watch has shown, oldest first.
    versions: Vec<u64>,
}

impl Interest {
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
            let entry = self.entries.entry(added.clone()).or_insert(Entry {
                families: BTreeSet::new(),
                known: Err(None),
                versions: Vec::new(),
            });
            entry.families.insert(family.clone());
        }
        let changed = earlier != wanted;
        self.of_family.extend((!wanted.is_empty()).then(|| (family.clone(), wanted)));
        changed
    }

    pub fn objects(&self) -> impl Iterator<Item = &ObjectKey> {
        self.entries.keys()
    }

    /// What is known of the object, or a ticket to fetch it with.
    pub fn get(&mut self, key: &ObjectKey) -> Result<Fetched, Ticket> {
        self.tickets += 1;
        let fresh = Ticket(self.tickets);
        match self.entries.get_mut(key).map(|entry| &mut entry.known) {
            Some(Ok(fetched)) => Ok(fetched.clone()),
            Some(Err(ticket)) => Err(*ticket.get_or_insert(fresh)),
            None => Err(fresh),
        }
    }

    pub fn store(&mut self, key: &ObjectKey, ticket: Ticket, fetched: Fetched) {
        let is_current = |entry: &&mut Entry| matches!(entry.known, Err(Some(current)) if current == ticket);
        if let Some(entry) = self.entries.get_mut(key).filter(is_current) {
            entry.known = Ok(fetched);
        }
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

    /// Forgets the versions after a gap in the watch, in which there may have been others.
    pub fn forget_versions(&mut self, key: &ObjectKey) {
        if let Some(entry) = self.entries.get_mut(key) {
            entry.versions.clear();
        }
    }

    /// Forgets what is known of the object, and returns the families to tell.
    pub fn invalidate(&mut self, key: &ObjectKey) -> Vec<FamilyKey> {
        let Some(entry) = self.entries.get_mut(key) else { return Vec::new() };
        entry.known = Err(None);
        entry.families.iter().cloned().collect()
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
        let mut interest = Interest::default();
        interest.set(&family("api"), [secret("db"), secret("tls")].into());
        interest.set(&family("web"), [secret("tls")].into());
        assert_eq!(interest.invalidate(&secret("tls")), [family("api"), family("web")]);
        assert_eq!(interest.invalidate(&secret("other")), []);

        interest.set(&family("api"), BTreeSet::new());
        assert_eq!(interest.objects().collect::<Vec<_>>(), [&secret("tls")]);
        interest.set(&family("web"), BTreeSet::new());
        assert!(interest.entries.is_empty() && interest.of_family.is_empty());
    }

    #[test]
    fn a_fetch_that_a_change_overtook_is_not_kept() {
        let (mut interest, db) = (Interest::default(), secret("db"));
        interest.set(&family("api"), [db.clone()].into());
        let overtaken = interest.get(&db).err().unwrap();
        interest.invalidate(&db);
        let current = interest.get(&db).err().unwrap();
        interest.store(&db, overtaken, None);
        assert!(interest.get(&db).is_err());
        interest.store(&db, current, None);
        assert!(interest.get(&db).is_ok());
    }
}
