//! The fewest pods that each workload had serving, from a watch that sees every change.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde_json::json;
use tokio::task::JoinSet;

use crate::{
    namespace::Namespace,
    net::RUNTIME,
    object::Object,
    wait::{eventually, until},
};

/// Records until dropped.
pub struct Availability<'a> {
    namespace: &'a Namespace,
    record: Arc<Mutex<Record>>,
    _watch: JoinSet<()>,
}

/// By the label `app`.
#[derive(Default)]
struct Record {
    serving: BTreeMap<String, BTreeSet<String>>,
    lowest: Option<BTreeMap<String, usize>>,
}

impl Namespace {
    /// From now on, for the workloads that have pods.
    pub fn availability(&self) -> Availability<'_> {
        let (record, mut watch) = (Arc::<Mutex<Record>>::default(), JoinSet::new());
        let (pods, shared) = (Api::<Pod>::namespaced(self.api().0.clone(), &self.name), record.clone());
        let follow = async move {
            let mut events = watcher(pods, watcher::Config::default()).default_backoff().boxed();
            while let Some(event) = events.next().await {
                event.into_iter().for_each(|event| lock(&shared).note(event));
            }
        };
        watch.spawn_on(follow, RUNTIME.handle());
        until("the pods to be listed", || lock(&record).lowest.is_some());
        Availability { namespace: self, record, _watch: watch }
    }
}

impl Availability<'_> {
    #[track_caller]
    pub fn lowest(&self, app: &str) -> usize {
        eventually("the watch on pods to catch up", || {
            let pods = self.namespace.pods_of(app);
            let serving = pods.iter().filter(|pod| pod.is_serving()).map(|pod| pod.uid().to_owned()).collect();
            let record = lock(&self.record);
            record.lowest.as_ref()?.get(app).copied().filter(|_| record.serving[app] == serving)
        })
    }
}

impl Record {
    fn note(&mut self, event: Event<Pod>) {
        let (pod, exists) = match event {
            Event::Init => return,
            Event::InitDone => {
                self.lowest.get_or_insert(self.serving.iter().map(|(app, pods)| (app.clone(), pods.len())).collect());
                return;
            }
            Event::InitApply(pod) | Event::Apply(pod) => (Object(json!(pod)), true),
            Event::Delete(pod) => (Object(json!(pod)), false),
        };
        let app = pod.label("app").unwrap_or_default();
        let serving = self.serving.entry(app.into()).or_default();
        _ = if exists && pod.is_serving() { serving.insert(pod.uid().into()) } else { serving.remove(pod.uid()) };
        if let Some(lowest) = self.lowest.as_mut().and_then(|lowest| lowest.get_mut(app)) {
            *lowest = serving.len().min(*lowest);
        }
    }
}

fn lock(record: &Mutex<Record>) -> MutexGuard<'_, Record> {
    record.lock().unwrap_or_else(PoisonError::into_inner)
}
