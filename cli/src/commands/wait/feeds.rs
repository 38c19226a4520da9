//! Reading a few sets of objects again and again: from a watch where that works, and otherwise by a list each time.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use revkeeper_policy::{
    model::{
        Kind, Object,
        read::{Placed, lenient},
    },
    text::Text,
};
use revkeeper_sidecar::cluster::{
    Call, Client, Error, Resource,
    watch::{self, Event, Feed},
};
use serde_json::{Value, json, value::RawValue};
use tokio::{
    sync::watch::{Receiver, Sender},
    task::JoinSet,
};

/// The kinds that are read. The policy has no slim form of the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Of(Kind),
    ConfigMap,
    Event,
}

impl Sort {
    pub fn name(self) -> &'static str {
        match self {
            Self::Of(kind) => kind.name(),
            Self::ConfigMap => "ConfigMap",
            Self::Event => "Event",
        }
    }

    fn resource(self) -> Resource {
        match self {
            Self::Of(kind) => kind.into(),
            core => Resource { api_version: "v1", plural: format!("{}s", core.name().to_ascii_lowercase()) },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub namespace: Text,
    pub sort: Sort,
    pub labels: String,
    /// The objects that are asked for by name, which someone who may not list them gets one by one.
    pub names: Vec<Text>,
    /// Whether the other objects of that kind matter too.
    pub wants_all: bool,
}

#[derive(Clone)]
pub struct Seen {
    pub name: Text,
    pub slim: Option<Object>,
    /// Null for a pod.
    pub json: Arc<Value>,
}

pub type Objects = BTreeMap<Text, Seen>;

#[derive(Default)]
struct Store {
    objects: Objects,
    /// What a listing that is under way has brought so far.
    listed: Option<Objects>,
    /// `None` until the watch has begun, or has failed to.
    state: Option<Result<(), Error>>,
}

struct Watch {
    store: Receiver<Store>,
    /// It ends the watch when it is dropped.
    task: JoinSet<()>,
}

pub struct Feeds {
    client: Client,
    watches: BTreeMap<Query, Watch>,
}

impl Feeds {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), watches: BTreeMap::new() }
    }

    /// Starts watching for these queries, where it does not yet.
    pub fn watch(&mut self, queries: &[Query]) {
        for query in queries {
            self.watches.entry(query.clone()).or_insert_with(|| Watch::start(self.client.clone(), query.clone()));
        }
        // The lists that take its place find out whether a refusal was only that of an API server that is starting.
        for watch in self.watches.values_mut() {
            if matches!(watch.store.borrow().state, Some(Err(Error::Forbidden { .. }))) {
                watch.task.abort_all();
            }
        }
    }

    pub fn stop_others(&mut self, is_wanted: impl Fn(&Query) -> bool) {
        self.watches.retain(|query, _| is_wanted(query));
    }

    /// A watch can lag or fall silent. With `is_sure`, the answer has every write that has finished by now.
    pub async fn read(&self, query: &Query, is_sure: bool) -> Result<Objects, Error> {
        if let Some(mut store) = self.watches.get(query).filter(|_| !is_sure).map(|watch| watch.store.clone())
            && let Ok(store) = store.wait_for(|store| store.state.is_some()).await
            && matches!(store.state, Some(Ok(())))
        {
            return Ok(store.objects.clone());
        }
        let mut objects = Objects::new();
        let listed = query.list(&self.client, Some(&query.namespace), |page| insert(&mut objects, page)).await;
        match listed {
            Err(Error::Forbidden { .. }) if !query.names.is_empty() => self.get_each(query).await,
            listed => listed.map(|_| objects),
        }
    }

    async fn get_each(&self, query: &Query) -> Result<Objects, Error> {
        let mut objects = Objects::new();
        for name in &query.names {
            let call = Call::new("get", query.sort.resource(), Some(&query.namespace)).name(name);
            match self.client.send(&call.retry_within(Duration::ZERO)).await {
                Ok(json) => insert(&mut objects, query.decode(&json).map(|(seen, _)| seen)),
                Err(error) if error.shows_absent(name) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(objects)
    }
}

fn insert(objects: &mut Objects, seen: impl IntoIterator<Item = Seen>) {
    objects.extend(seen.into_iter().map(|seen| (seen.name.clone(), seen)));
}

impl Watch {
    fn start(client: Client, query: Query) -> Self {
        let (sender, mut task) = (Sender::new(Store::default()), JoinSet::new());
        let store = sender.subscribe();
        task.spawn(async move {
            let scope = Some(query.namespace.clone());
            watch::follow(&client, &query, &scope, |event| sender.send_modify(|store| store.apply(event))).await
        });
        Self { store, task }
    }
}

impl Store {
    fn apply(&mut self, event: Event<Seen>) {
        match event {
            Event::Listing => self.listed = Some(Objects::new()),
            Event::Listed => self.objects = self.listed.take().unwrap_or_default(),
            Event::Applied(seen) => insert(self.listed.as_mut().unwrap_or(&mut self.objects), seen),
            // Helm deletes a hook the moment that it has succeeded, which must not pass for a deletion.
            Event::Deleted(seen) if seen.is_finished_job() => insert(&mut self.objects, [*seen]),
            Event::Deleted(seen) => drop(self.objects.remove(&seen.name)),
            Event::Watching => self.state = Some(Ok(())),
            Event::Broken(error) => self.state = Some(Err(error)),
        }
    }
}

impl Seen {
    pub fn is_finished_job(&self) -> bool {
        matches!(&self.slim, Some(Object::Workload(workload)) if workload.job.as_ref().is_some_and(|job| job.end.is_some()))
    }

    fn of_pod(pod: Object) -> Self {
        Self { name: pod.meta().name.clone(), slim: Some(pod), json: Arc::default() }
    }
}

impl Feed for &Query {
    type Item = Seen;

    fn call<'a>(self, verb: &'static str, namespace: Option<&'a str>) -> Call<'a> {
        let call = Call::new(verb, self.sort.resource(), namespace).query("labelSelector", &self.labels);
        match &self.names[..] {
            [name] if !self.wants_all => call.query("fieldSelector", format!("metadata.name={name}")),
            _ => call,
        }
    }

    async fn list(
        self,
        client: &Client,
        namespace: Option<&str>,
        mut take: impl FnMut(Vec<Seen>) + Send,
    ) -> Result<String, Error> {
        if self.sort == Sort::Of(Kind::Pod) {
            let pods = |page: Vec<Placed>| take(page.into_iter().map(|it| Seen::of_pod(it.object)).collect());
            return client.list(Kind::Pod, namespace, &self.labels, pods).await;
        }
        let is_wanted = |seen: &Seen| self.wants_all || self.names.contains(&seen.name);
        let read =
            |json: Box<RawValue>| self.decode(json.get().as_bytes()).ok().map(|(seen, _)| seen).filter(is_wanted);
        let (all, version) = client.pick(self.call("list", namespace), read).await?;
        take(all);
        Ok(version)
    }

    fn decode(self, bytes: &[u8]) -> serde_json::Result<(Seen, String)> {
        let slim = match self.sort {
            Sort::Of(kind) => Some(lenient::from_json(kind, bytes)?.object),
            Sort::ConfigMap | Sort::Event => None,
        };
        if let Some(pod @ Object::Pod(_)) = slim {
            let version = pod.meta().resource_version.to_string();
            return Ok((Seen::of_pod(pod), version));
        }
        let mut json: Value = serde_json::from_slice(bytes)?;
        let field = |name| json["metadata"][name].as_str().unwrap_or_default();
        let (name, version) = (Text::from(field("name")), field("resourceVersion").to_owned());
        // Only what is asked for by name is compared with a manifest, which takes the managed fields.
        if !self.names.contains(&name) && json["metadata"].is_object() {
            json["metadata"]["managedFields"] = json!(null);
        }
        Ok((Seen { name, slim, json: json.into() }, version))
    }
}
