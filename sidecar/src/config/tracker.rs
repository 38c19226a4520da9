//! Watching the metadata of ConfigMaps and Secrets, for as long as some workload is interested in one.
//!
//! An event only says that an object has to be fetched again. So nothing is listed but for a pattern, and with no
//! workload opted in nothing is watched either.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    config::{ConfigKind, State},
    model::Text,
};
use tokio::task::AbortHandle;
use tracing::{info, warn};

use super::{
    Fetched,
    interest::{Interest, ObjectKey, Slot},
    patterns::Matched,
};
use crate::cluster::{
    Call, Client, Error, Metadata, Resource, Scope,
    watch::{self, Event, Feed},
};

pub struct Tracker {
    client: Client,
    /// Whether one watch may cover all namespaces.
    cluster_wide: bool,
    /// Told of the families that need another look.
    notify: Box<dyn Fn(Vec<FamilyKey>) + Send + Sync>,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    objects: Interest<Fetched>,
    patterns: Interest<Arc<Matched>>,
    watches: BTreeMap<(ConfigKind, Scope), Watch>,
}

struct Watch {
    task: AbortHandle,
    /// What to answer instead of reading, while it is not in sync.
    fault: Option<State>,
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
                let this = self.clone();
                let task = tokio::spawn(async move {
                    watch::follow(&this.client, Changes(kind), &scope, |event| this.apply(kind, &scope, event)).await
                });
                Watch { task: task.abort_handle(), fault: Some(State::Pending) }
            });
        }
    }

    /// The error stands in for any reading while changes could be going unseen.
    pub fn object(&self, key: &ObjectKey) -> Result<Slot<Fetched>, Box<State>> {
        self.in_sync(key).map(|inner| inner.objects.slot(key))
    }

    pub fn pattern(&self, key: &ObjectKey) -> Result<Slot<Arc<Matched>>, Box<State>> {
        self.in_sync(key).map(|inner| inner.patterns.slot(key))
    }

    fn in_sync(&self, key: &ObjectKey) -> Result<MutexGuard<'_, Inner>, Box<State>> {
        let inner = self.inner.lock();
        let watch = inner.watches.get(&(key.kind, self.scope_of(&key.namespace)));
        watch.map_or(Some(State::Pending), |watch| watch.fault.clone()).map_or(Ok(inner), |fault| Err(fault.into()))
    }

    /// The latest resourceVersions that the watch has shown for the object, oldest first.
    pub fn versions(&self, key: &ObjectKey) -> Vec<u64> {
        self.inner.lock().objects.versions(key)
    }

    fn scope_of(&self, namespace: &Text) -> Scope {
        Some(namespace.clone()).filter(|_| !self.cluster_wide)
    }

    fn apply(&self, kind: ConfigKind, scope: &Scope, event: Event<Metadata>) {
        let mut inner = self.inner.lock();
        let families = match event {
            Event::Applied(objects) => {
                objects.into_iter().flat_map(|object| inner.changed(kind, object, true)).collect()
            }
            Event::Deleted(object) => inner.changed(kind, *object, false),
            Event::Listing | Event::Listed => return,
            Event::Watching | Event::Broken(_) => {
                let this = (kind, scope.clone());
                let fault = if let Event::Broken(error) = &event { Some(super::failed(error)) } else { None };
                let Some(watch) = inner.watches.get_mut(&this).filter(|watch| watch.fault != fault) else { return };
                watch.fault = fault;
                match event {
                    Event::Broken(error) => warn!("config changes go unseen for now: {error}"),
                    _ => info!(namespace = %scope.as_deref().unwrap_or("*"), "watching the metadata of {kind:?}s"),
                }
                [inner.objects.invalidate_within(kind, scope), inner.patterns.invalidate_within(kind, scope)].concat()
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
    fn changed(&mut self, kind: ConfigKind, object: Metadata, exists: bool) -> Vec<FamilyKey> {
        let key = ObjectKey { kind, namespace: object.namespace, name: object.name };
        if let Ok(version) = object.resource_version.parse() {
            self.objects.note_version(&key, version);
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

/// Changes from now on, as metadata.
#[derive(Clone, Copy)]
struct Changes(ConfigKind);

impl Feed for Changes {
    type Item = Metadata;

    fn call<'a>(self, verb: &'static str, namespace: Option<&'a str>) -> Call<'a> {
        Call::new(verb, Resource::from(self.0), namespace).metadata_only()
    }

    async fn list(
        self,
        client: &Client,
        namespace: Option<&str>,
        _: impl FnMut(Vec<Metadata>) + Send,
    ) -> Result<String, Error> {
        client.latest_version(self.call("list", namespace)).await
    }

    fn decode(self, json: &[u8]) -> serde_json::Result<(Metadata, String)> {
        Metadata::versioned(json)
    }
}
