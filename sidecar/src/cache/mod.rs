//! The objects that are known, and whether they can be trusted. Watches, one round of lists or a dump fill it.

mod list;
mod lister;

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use revkeeper_inventory::{Epoch, FamilyKey, Index};
use revkeeper_policy::{
    model::{Kind, Role},
    protocol::{Coverage, Observed, Snapshot},
    text::Text,
    time::Time,
};
use tokio::time::Instant;
use tracing::{info, warn};

pub use self::list::Gap;
use crate::cluster::{Scope, watch::Event};

/// After a break this long, waits that count from when a state was first observed start again, as they do after a relist.
const LONG_BREAK: Duration = Duration::from_secs(30);
const NOT_LISTED: &str = "not listed yet";

pub struct Cache {
    pub index: Index,
    /// Lists and dumps give [`Observed::Once`]. Whoever lists again and again, and remembers, can say otherwise.
    pub observed: Observed,
    coverage: Coverage,
    watches: BTreeMap<Scope, BTreeMap<Kind, Watch>>,
    /// The UIDs of the objects that have been logged as unreadable.
    unreadable: HashSet<Text>,
}

struct Watch {
    /// Why it is not in sync.
    fault: Option<String>,
    listing: Epoch,
    /// When it last showed life.
    heard: Instant,
    broke: Option<Instant>,
}

impl Cache {
    /// An empty cache, for watches to fill through [`Self::apply`].
    pub fn new(scopes: &[Scope]) -> Self {
        Self::with_fault(scopes, Some(NOT_LISTED))
    }

    pub fn of_dump(index: Index, coverage: Coverage) -> Self {
        Self { index, coverage, observed: Observed::Once, ..Self::with_fault(&[None], None) }
    }

    fn with_fault(scopes: &[Scope], fault: Option<&str>) -> Self {
        let watch =
            || Watch { fault: fault.map(String::from), listing: Epoch::default(), heard: Instant::now(), broke: None };
        Self {
            index: Index::default(),
            coverage: Coverage::Cluster,
            observed: Observed::Continuously,
            watches: scopes
                .iter()
                .map(|scope| (scope.clone(), Kind::WATCHED.map(|kind| (kind, watch())).into()))
                .collect(),
            unreadable: HashSet::new(),
        }
    }

    /// Returns the families that need a look.
    pub fn apply(&mut self, scope: &Scope, kind: Kind, event: Event) -> Vec<FamilyKey> {
        let Some(watch) = self.watches.get_mut(scope).and_then(|watches| watches.get_mut(&kind)) else {
            return Vec::new();
        };
        let namespace = scope.as_deref().unwrap_or("*");
        if !matches!(event, Event::Broken(_) | Event::Listing) {
            watch.heard = Instant::now();
        }
        let mut dirty = Vec::new();
        match event {
            Event::Listing => watch.listing = self.index.begin_listing(),
            Event::Listed => self.index.end_listing(watch.listing, kind, scope.as_deref()),
            Event::Applied(objects) => {
                for placed in objects {
                    let meta = placed.object.meta();
                    if let Some(cause) = &meta.unreadable
                        && self.unreadable.insert(meta.uid.clone())
                    {
                        let (namespace, name) = (&placed.namespace, &meta.name);
                        warn!(%namespace, "{kind} {name} cannot be read, so its family is left alone: {cause}");
                    }
                    match watch.fault {
                        Some(_) => self.index.load(placed),
                        None => dirty.extend(self.index.insert(placed)),
                    }
                }
            }
            Event::Deleted(gone) => {
                self.unreadable.remove(&gone.object.meta().uid);
                dirty = self.index.remove(&gone.namespace, kind, &gone.object.meta().name);
            }
            Event::Broken(error) => {
                watch.broke.get_or_insert_with(Instant::now);
                let fault = error.to_string();
                if watch.fault.replace(fault.clone()) != Some(fault) {
                    warn!(%namespace, "the watch on {} is broken, so what depends on it waits: {error}", kind.plural());
                }
            }
            Event::Watching => {
                // It has yet to catch up, so no wait may be taken to have run out meanwhile.
                if watch.broke.take().is_some_and(|broke| broke.elapsed() > LONG_BREAK) {
                    watch.listing = self.index.begin_listing();
                }
                if watch.fault.take().is_some() {
                    info!(%namespace, "watching {}", kind.plural());
                    dirty = scope.as_ref().map_or_else(|| self.index.families(), |it| self.index.families_in(it));
                }
            }
        }
        // What is skipped now is covered when the last watch comes into sync.
        dirty.retain(|key| self.fault_for(key).is_none());
        dirty
    }

    /// Whether all watches on this kind are in sync, and the longest that one has been silent.
    pub fn health(&self, kind: Kind) -> (bool, Duration) {
        let watches = || self.watches.values().map(|watches| &watches[&kind]);
        (
            watches().all(|watch| watch.fault.is_none()),
            watches().map(|watch| watch.heard.elapsed()).max().unwrap_or_default(),
        )
    }

    fn watches_on(&self, namespace: &str) -> Option<&BTreeMap<Kind, Watch>> {
        self.watches.get(&None).or_else(|| self.watches.get(&Some(namespace.into())))
    }

    /// Why this family cannot be judged, or written to, just now.
    pub fn fault_for(&self, key: &FamilyKey) -> Option<String> {
        let Some(watches) = self.watches_on(&key.namespace) else { return Some(format!("{key} is not watched")) };
        fault(watches, key.kind)
    }

    /// Why the process is not ready. The other kinds need only have been tried, so that their permissions are optional.
    pub fn fault(&self) -> Option<String> {
        self.watches.values().find_map(|watches| {
            let untried = watches.iter().find(|(_, watch)| watch.fault.as_deref() == Some(NOT_LISTED));
            fault(watches, Kind::ReplicaSet).or(untried.map(|(kind, _)| format!("{}: {NOT_LISTED}", kind.plural())))
        })
    }

    /// The family, and the epoch of the latest listing that it rests on. `None` while it cannot be trusted.
    pub fn snapshot(&self, key: &FamilyKey, now: Time) -> Option<(Snapshot, Epoch)> {
        let watches = self.watches_on(&key.namespace).filter(|watches| fault(watches, key.kind).is_none())?;
        let mut snapshot = self.index.snapshot(key, now, self.coverage);
        snapshot.observed = self.observed;
        if watches[&Kind::Service].fault.is_some() {
            snapshot.neighbours.services = None;
            snapshot.routes.clear();
        }
        Some((snapshot, essential(key.kind).map(|kind| watches[&kind].listing).max()?))
    }
}

/// The watches that a family of this kind rests on. Without Services, orphans only cannot be shown to have a successor.
fn essential(family: Kind) -> impl Iterator<Item = Kind> {
    let rests_on = move |kind: &Kind| match kind.role() {
        Role::Pod => true,
        Role::Service | Role::Batch => false,
        Role::Workload | Role::ReplicaSet if family.controls_pods_directly() => *kind == family,
        Role::Workload => kind.uses_replica_sets(),
        Role::ReplicaSet => true,
    };
    Kind::WATCHED.into_iter().filter(rests_on)
}

fn fault(watches: &BTreeMap<Kind, Watch>, family: Kind) -> Option<String> {
    essential(family).find_map(|kind| Some(format!("{}: {}", kind.plural(), watches[&kind].fault.as_ref()?)))
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::model::read;

    use super::*;
    use crate::cluster::Error;

    fn deployment(name: &str) -> Event {
        let json = format!(r#"{{"metadata": {{"namespace": "shop", "name": "{name}", "uid": "{name}"}}}}"#);
        Event::Applied(vec![read::from_json(Kind::Deployment, json.as_bytes()).unwrap()])
    }

    fn names(keys: Vec<FamilyKey>) -> Vec<String> {
        keys.iter().map(|key| key.name.to_string()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_break_counts_as_a_new_listing_and_a_short_one_does_not() {
        let mut cache = Cache::new(&[None]);
        cache.apply(&None, Kind::Deployment, deployment("web"));
        let key = Kind::WATCHED.into_iter().flat_map(|kind| cache.apply(&None, kind, Event::Watching)).last().unwrap();
        let first = cache.snapshot(&key, Time::default()).unwrap().1;
        for (seconds, is_new) in [(30, false), (31, true)] {
            cache.apply(&None, Kind::Pod, Event::Broken(Error::Unauthorized { address: String::new() }));
            tokio::time::advance(Duration::from_secs(seconds)).await;
            cache.apply(&None, Kind::Pod, Event::Watching);
            assert_eq!(cache.snapshot(&key, Time::default()).unwrap().1 != first, is_new);
        }
    }

    #[test]
    fn nothing_is_judged_until_every_watch_is_in_sync_and_a_relist_drops_what_vanished() {
        let mut cache = Cache::new(&[None]);
        for event in [Event::Listing, deployment("api"), deployment("web"), Event::Listed, Event::Watching] {
            assert_eq!(cache.apply(&None, Kind::Deployment, event), []);
        }
        assert_eq!(cache.apply(&None, Kind::ReplicaSet, Event::Watching), []);
        let families = cache.apply(&None, Kind::Pod, Event::Watching);
        assert_eq!(names(families.clone()), ["api", "web"]);
        assert_eq!(cache.fault_for(&families[0]), None);

        let broken = Error::Unauthorized { address: "https://127.0.0.1".into() };
        for event in [Event::Broken(broken), Event::Listing, deployment("web"), Event::Listed] {
            cache.apply(&None, Kind::Deployment, event);
            assert!(cache.snapshot(&families[1], Time::default()).is_none());
        }
        assert_eq!(names(cache.apply(&None, Kind::Deployment, Event::Watching)), ["web"]);
    }
}
