//! Watching the metadata of ConfigMaps and Secrets, for as long as some workload is interested in one.
//!
//! An event only says that an object has to be fetched again. So nothing is listed but for a pattern, and with no
//! workload opted in nothing is watched either.
//!
//! Proxies cut idle connections, and a watch then resumes where it was. During such a short break nothing is kept, and
//! each read goes to the API server. So no answer is stale, and none is a failure that would reset the policy's timers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{model::ConfigKind, protocol::ConfigState, text::Text};
use tokio::{task::AbortHandle, time::Instant};
use tracing::{debug, info, warn};

use super::{
    Fetched,
    changes::{Changes, Etcd},
    digest::Hashed,
    interest::{Interest, ObjectKey, Slot},
    patterns::{Matched, Names},
};
use crate::cluster::{
    Client, Error, Metadata, Scope,
    watch::{self, Event},
};

/// A watch that has been broken for longer than this is reported.
const LONG_BREAK: Duration = Duration::from_secs(30);

type PatternSlots = (Slot<Names>, Vec<Slot<Arc<Matched>>>);

pub struct Tracker {
    client: Client,
    /// Whether one watch may cover all namespaces.
    cluster_wide: bool,
    /// Told of the families that need another look.
    notify: Box<dyn Fn(Vec<FamilyKey>) + Send + Sync>,
    inner: Mutex<Inner>,
    /// For ConfigMaps, and for Secrets.
    etcds: [Arc<Etcd>; 2],
}

#[derive(Default)]
struct Inner {
    objects: Interest<Fetched>,
    patterns: Interest<Arc<Matched>>,
    /// What the patterns are tried on, by [`ObjectKey::all`].
    names: Interest<Names>,
    watches: BTreeMap<(ConfigKind, Scope), Watch>,
}

struct Watch {
    task: AbortHandle,
    health: Health,
}

#[derive(Clone, PartialEq)]
enum Health {
    InSync,
    /// It broke a short while ago. `has_gap` is whether it has had to start afresh, so that it will miss changes.
    Interrupted {
        since: Instant,
        has_gap: bool,
    },
    /// With what to answer instead of reading.
    Down(ConfigState),
}

impl Health {
    fn after(&self, event: &Event<Metadata>) -> Self {
        match (self, event) {
            (_, Event::Watching) => Self::InSync,
            (_, Event::Broken(error @ Error::Forbidden { .. })) => Self::Down(super::failed(error)),
            (Self::InSync, Event::Broken(_)) => Self::Interrupted { since: Instant::now(), has_gap: false },
            (Self::Interrupted { since, .. }, Event::Broken(_)) if since.elapsed() <= LONG_BREAK => self.clone(),
            (_, Event::Broken(error)) => Self::Down(super::failed(error)),
            (Self::Interrupted { since, .. }, Event::Listing) => Self::Interrupted { since: *since, has_gap: true },
            _ => self.clone(),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Tracker {
    pub fn new(client: Client, scopes: &[Scope], notify: impl Fn(Vec<FamilyKey>) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            client,
            cluster_wide: scopes.contains(&None),
            notify: Box::new(notify),
            inner: Mutex::default(),
            etcds: Default::default(),
        })
    }

    pub fn follow_objects(self: &Arc<Self>, family: &FamilyKey, objects: BTreeSet<ObjectKey>) {
        let mut inner = self.inner.lock();
        if inner.objects.set(family, objects) {
            self.adjust_watches(&mut inner, &family.namespace);
        }
    }

    pub fn follow_patterns(self: &Arc<Self>, family: &FamilyKey, patterns: BTreeSet<ObjectKey>) {
        let mut inner = self.inner.lock();
        inner.names.set(family, patterns.iter().map(|key| ObjectKey::all(key.kind, &key.namespace)).collect());
        if inner.patterns.set(family, patterns) {
            self.adjust_watches(&mut inner, &family.namespace);
        }
    }

    fn adjust_watches(self: &Arc<Self>, inner: &mut Inner, namespace: &Text) {
        for kind in [ConfigKind::ConfigMap, ConfigKind::Secret] {
            let scope = self.scope_of(namespace);
            if inner.objects.within(kind, &scope).next().is_none()
                && inner.patterns.within(kind, &scope).next().is_none()
            {
                inner.watches.remove(&(kind, scope));
                continue;
            }
            inner.watches.entry((kind, scope.clone())).or_insert_with(|| {
                // The task must not keep the tracker alive, since only dropping that ends it.
                let (client, tracker) = (self.client.clone(), Arc::downgrade(self));
                let (etcd, namespace) = (self.etcds[kind as usize].clone(), namespace.clone());
                let task = tokio::spawn(async move {
                    let apply = |event| {
                        if let Some(tracker) = tracker.upgrade() {
                            tracker.apply(kind, &scope, event);
                        }
                    };
                    watch::follow(&client, Changes { kind, etcd: &etcd, namespace: &namespace }, &scope, apply).await
                });
                Watch { task: task.abort_handle(), health: Health::Down(ConfigState::Pending) }
            });
        }
    }

    /// The error stands in for any reading while the watch is down.
    pub fn object(&self, key: &ObjectKey) -> Result<Slot<Fetched>, Box<ConfigState>> {
        let inner = self.inner.lock();
        Ok(if self.is_in_sync(&inner, key)? { inner.objects.slot(key) } else { Slot::default() })
    }

    /// Has the object fetched again, unless what is kept of it `is_current`.
    pub fn forget_unless(&self, key: &ObjectKey, is_current: impl Fn(&Hashed) -> bool) {
        let mut inner = self.inner.lock();
        if inner
            .objects
            .slot(key)
            .get()
            .is_some_and(|known| !is_current(known.as_deref().unwrap_or(&Hashed::default())))
        {
            let families = inner.objects.invalidate(key);
            drop(inner);
            (self.notify)(families);
        }
    }

    /// The slots for `all` names and for these patterns. They are taken together, so that a change which outdates the
    /// names also drops whatever is worked out from them.
    pub fn patterns(&self, all: &ObjectKey, patterns: &[ObjectKey]) -> Result<PatternSlots, Box<ConfigState>> {
        let inner = self.inner.lock();
        if !self.is_in_sync(&inner, all)? {
            return Ok((Slot::default(), patterns.iter().map(|_| Slot::default()).collect()));
        }
        Ok((inner.names.slot(all), patterns.iter().map(|key| inner.patterns.slot(key)).collect()))
    }

    /// Whether what is read now can be kept.
    fn is_in_sync(&self, inner: &Inner, key: &ObjectKey) -> Result<bool, Box<ConfigState>> {
        match inner.watches.get(&(key.kind, self.scope_of(&key.namespace))).map(|watch| &watch.health) {
            Some(Health::InSync) => Ok(true),
            Some(Health::Interrupted { .. }) => Ok(false),
            Some(Health::Down(fault)) => Err(fault.clone().into()),
            None => Err(ConfigState::Pending.into()),
        }
    }

    /// The latest resourceVersions that the watch has shown for the object, oldest first.
    pub fn versions(&self, key: &ObjectKey) -> Vec<u64> {
        self.inner.lock().objects.versions(key)
    }

    pub fn compares_with_pods(&self, kind: ConfigKind) -> bool {
        self.etcds[kind as usize].has_pods_too()
    }

    fn scope_of(&self, namespace: &Text) -> Scope {
        if self.cluster_wide { None } else { Some(namespace.clone()) }
    }

    fn apply(&self, kind: ConfigKind, scope: &Scope, event: Event<Metadata>) {
        let mut inner = self.inner.lock();
        let families = match event {
            Event::Applied(objects) => {
                objects.into_iter().flat_map(|object| inner.changed(kind, object, true)).collect()
            }
            Event::Deleted(object) => inner.changed(kind, *object, false),
            Event::Listing | Event::Listed | Event::Watching | Event::Broken(_) => {
                inner.note_health(kind, scope, &event)
            }
        };
        drop(inner);
        if !families.is_empty() {
            (self.notify)(families);
        }
    }
}

impl Inner {
    /// Returns the families to tell.
    fn note_health(&mut self, kind: ConfigKind, scope: &Scope, event: &Event<Metadata>) -> Vec<FamilyKey> {
        let Some(watch) = self.watches.get_mut(&(kind, scope.clone())) else { return Vec::new() };
        let health = watch.health.after(event);
        let before = std::mem::replace(&mut watch.health, health.clone());
        if health == before {
            return Vec::new();
        }
        self.names.invalidate_within(kind, scope);
        let families = [self.objects.invalidate_within(kind, scope), self.patterns.invalidate_within(kind, scope)];
        let namespace = scope.as_deref().unwrap_or("*");
        match (&before, &health, event) {
            (_, Health::Interrupted { has_gap: false, .. }, Event::Broken(error)) => {
                debug!(%namespace, "the watch on the metadata of {kind:?}s is interrupted: {error}");
                return Vec::new();
            }
            // The watch itself brings the changes that were made meanwhile.
            (Health::Interrupted { has_gap: false, .. }, Health::InSync, _) => return Vec::new(),
            (.., Event::Broken(error)) => warn!("config changes go unseen for now: {error}"),
            (_, Health::InSync, _) => info!(%namespace, "watching the metadata of {kind:?}s"),
            _ => {}
        }
        self.objects.forget_versions_within(kind, scope);
        families.concat()
    }

    /// Returns the families to tell.
    fn changed(&mut self, kind: ConfigKind, object: Metadata, exists: bool) -> Vec<FamilyKey> {
        let key = ObjectKey { kind, namespace: object.namespace, name: object.name };
        if let Ok(version) = object.resource_version.parse() {
            self.objects.note_version(&key, version);
        }
        let all = ObjectKey::all(kind, &key.namespace);
        if self.names.slot(&all).get().is_none_or(|names| names.contains(&key.name) != exists) {
            self.names.invalidate(&all);
        }
        let scope = Some(key.namespace.clone());
        let patterns = self.patterns.within(kind, &scope);
        let outdated = patterns.filter(|(_, matched)| matched.is_none_or(|matched| !matched.agrees(&key.name, exists)));
        let outdated: Vec<ObjectKey> = outdated.map(|(pattern, _)| pattern.clone()).collect();
        let mut families = self.objects.invalidate(&key);
        families.extend(outdated.iter().flat_map(|pattern| self.patterns.invalidate(pattern)));
        families
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::model::Kind;

    use super::*;
    use crate::cluster::fake::Fake;

    fn db() -> ObjectKey {
        ObjectKey { kind: ConfigKind::Secret, namespace: "shop".into(), name: "db".into() }
    }

    fn cut() -> Event<Metadata> {
        Event::Broken(Error::Unreachable { address: String::new(), cause: "connection reset".into(), was_cut: true })
    }

    /// It has read Secret `db`, and seen version 7 of it. The test gives it its events. With how often it has told of any.
    fn in_sync() -> (Arc<Tracker>, Arc<Mutex<usize>>) {
        let told = Arc::new(Mutex::new(0));
        let counter = told.clone();
        let tracker = Tracker::new(Fake::default().client(), &[None], move |_| *counter.lock() += 1);
        let web = FamilyKey { namespace: "shop".into(), kind: Kind::Deployment, name: "web".into() };
        tracker.follow_objects(&web, [db()].into());
        tracker.inner.lock().watches.values().for_each(|watch| watch.task.abort());
        tracker.apply(ConfigKind::Secret, &None, Event::Watching);
        tracker.inner.lock().objects.note_version(&db(), 7);
        assert!(tracker.object(&db()).unwrap().set(None).is_ok());
        *told.lock() = 0;
        (tracker, told)
    }

    #[tokio::test(start_paused = true)]
    async fn a_short_break_is_no_failure_and_nothing_from_before_or_during_it_is_kept() {
        let (tracker, told) = in_sync();
        for event in [cut(), cut(), Event::Watching] {
            tracker.apply(ConfigKind::Secret, &None, event);
            assert!(tracker.object(&db()).unwrap().set(None).is_ok(), "it has to be read again");
        }
        assert!(tracker.object(&db()).unwrap().initialized());
        assert_eq!((*told.lock(), tracker.versions(&db())), (0, vec![7]));
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_gap_every_workload_looks_again() {
        let (tracker, told) = in_sync();
        for event in [cut(), Event::Listing, Event::Listed] {
            tracker.apply(ConfigKind::Secret, &None, event);
            assert!(tracker.object(&db()).is_ok());
        }
        *told.lock() = 0;
        tracker.apply(ConfigKind::Secret, &None, Event::Watching);
        assert_eq!((*told.lock(), tracker.versions(&db())), (1, Vec::new()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_break_is_reported() {
        let (tracker, told) = in_sync();
        tracker.apply(ConfigKind::Secret, &None, cut());
        tokio::time::advance(LONG_BREAK + Duration::from_secs(1)).await;
        tracker.apply(ConfigKind::Secret, &None, cut());
        assert!(tracker.object(&db()).is_err_and(|fault| matches!(*fault, ConfigState::Unreadable(_))));
        assert_eq!(*told.lock(), 1);
    }
}
