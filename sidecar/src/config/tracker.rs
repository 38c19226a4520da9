//! Watching the metadata of ConfigMaps and Secrets, for as long as some workload is interested in one.
//!
//! An event only says that an object has to be fetched again. So nothing is listed, and with no workload opted in
//! nothing is watched either.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::config::{ConfigKind, State};
use tokio::task::AbortHandle;
use tracing::{info, warn};

use super::interest::{Fetched, Interest, ObjectKey, Ticket};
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
    interest: Interest,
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

    pub fn follow(self: &Arc<Self>, family: &FamilyKey, objects: BTreeSet<ObjectKey>) {
        let mut inner = self.inner.lock();
        if !inner.interest.set(family, objects) {
            return;
        }
        let needed: BTreeSet<_> = inner.interest.objects().map(|object| self.watch_for(object)).collect();
        inner.watches.retain(|watch, _| needed.contains(watch));
        for (kind, scope) in needed {
            inner.watches.entry((kind, scope.clone())).or_insert_with(|| {
                let this = self.clone();
                let task = tokio::spawn(async move {
                    watch::follow(&this.client, Changes(kind), &scope, |event| this.apply(kind, &scope, event)).await
                });
                Watch { task: task.abort_handle(), fault: Some(State::Pending) }
            });
        }
    }

    /// The outer error stands in for any reading while changes could be going unseen.
    pub fn get(&self, key: &ObjectKey) -> Result<Result<Fetched, Ticket>, Box<State>> {
        let mut inner = self.inner.lock();
        match inner.watches.get(&self.watch_for(key)).map_or(Some(State::Pending), |watch| watch.fault.clone()) {
            Some(fault) => Err(fault.into()),
            None => Ok(inner.interest.get(key)),
        }
    }

    pub fn store(&self, key: &ObjectKey, ticket: Ticket, fetched: Fetched) {
        self.inner.lock().interest.store(key, ticket, fetched);
    }

    /// The latest resourceVersions that the watch has shown for the object, oldest first.
    pub fn versions(&self, key: &ObjectKey) -> Vec<u64> {
        self.inner.lock().interest.versions(key)
    }

    fn watch_for(&self, object: &ObjectKey) -> (ConfigKind, Scope) {
        (object.kind, Some(object.namespace.clone()).filter(|_| !self.cluster_wide))
    }

    fn apply(&self, kind: ConfigKind, scope: &Scope, event: Event<Metadata>) {
        let mut inner = self.inner.lock();
        let mut key = |object: Metadata| {
            let key = ObjectKey { kind, namespace: object.namespace, name: object.name };
            if let Ok(version) = object.resource_version.parse() {
                inner.interest.note_version(&key, version);
            }
            key
        };
        let stale: Vec<ObjectKey> = match event {
            Event::Applied(objects) => objects.into_iter().map(key).collect(),
            Event::Deleted(object) => vec![key(*object)],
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
                let objects = inner.interest.objects().filter(|object| self.watch_for(object) == this);
                let objects: Vec<ObjectKey> = objects.cloned().collect();
                objects.iter().for_each(|object| inner.interest.forget_versions(object));
                objects
            }
        };
        let families: Vec<_> = stale.iter().flat_map(|object| inner.interest.invalidate(object)).collect();
        drop(inner);
        if !families.is_empty() {
            (self.notify)(families);
        }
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
