//! Where and when the sidecar may write: with `--enforce`, under the Lease, unless stopped, in selected namespaces.

use std::collections::HashSet;

use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::text::Text;
use revkeeper_sidecar::{
    cluster::{
        Call, Client, Error, Metadata, Partial, Resource,
        lease::Leadership,
        watch::{self, Event, Feed},
    },
    controller::{Findings, Task},
    metrics::Metrics,
    publish::Publisher,
};
use tracing::{info, warn};

pub struct Enforcement {
    pub enforce: bool,
    /// `None` unless it enforces or publishes.
    pub leadership: Option<Leadership>,
    pub publisher: Option<Publisher>,
    pub namespaces: Option<Selection>,
}

impl Task for Enforcement {
    fn may_write(&self, family: &FamilyKey) -> Result<(), String> {
        match &self.leadership {
            Some(leadership) if self.enforce => leadership.may_write()?,
            _ => return Err("--enforce is not set".into()),
        }
        self.namespaces.as_ref().map_or(Ok(()), |namespaces| namespaces.includes(&family.namespace))
    }

    fn enforces(&self, family: &FamilyKey) -> bool {
        self.enforce && self.namespaces.as_ref().is_none_or(|namespaces| !namespaces.excludes(&family.namespace))
    }

    fn found(&self, family: &FamilyKey, findings: &Findings) {
        if let Some(publisher) = &self.publisher {
            publisher.update(family, findings);
        }
    }

    fn measure(&self, metrics: &Metrics) {
        metrics.enforcing.set(self.enforce.into());
        metrics.leader.set(self.leadership.as_ref().is_some_and(Leadership::holds).into());
        metrics.stopped.set(self.leadership.as_ref().is_some_and(Leadership::is_stopped).into());
    }
}

/// The namespaces that match `--enforce-namespace-selector`. The API server does the matching.
pub struct Selection {
    selector: String,
    state: Mutex<Selected>,
}

#[derive(Default)]
struct Selected {
    names: HashSet<Text>,
    in_sync: bool,
    last_error: String,
}

impl Selection {
    pub fn new(selector: String) -> Self {
        Self { selector, state: Mutex::default() }
    }

    /// Fails if the API server would refuse the selector.
    pub async fn probe(&self, client: &Client) -> Result<(), Error> {
        client.latest_version(Matching(&self.selector).call("list", None)).await.map(drop)
    }

    fn excludes(&self, namespace: &str) -> bool {
        let state = self.state.lock();
        state.in_sync && !state.names.contains(namespace)
    }

    fn includes(&self, namespace: &str) -> Result<(), String> {
        let state = self.state.lock();
        match (state.in_sync, state.names.contains(namespace)) {
            (false, _) => Err("the watch on namespaces is not in sync".into()),
            (true, false) => Err("its namespace does not match --enforce-namespace-selector".into()),
            (true, true) => Ok(()),
        }
    }

    /// Calls `on_gain` when writes may have become allowed somewhere.
    pub async fn follow(&self, client: &Client, on_gain: impl Fn() + Sync) -> ! {
        watch::follow(client, Matching(&self.selector), &None, |event| {
            if self.apply(event) {
                on_gain();
            }
        })
        .await
    }

    fn apply(&self, event: Event<Metadata>) -> bool {
        let mut state = self.state.lock();
        match event {
            Event::Listing => state.names.clear(),
            Event::Listed => {}
            Event::Applied(namespaces) => {
                let added = namespaces.iter().filter(|namespace| state.names.insert(namespace.name.clone()));
                return added
                    .inspect(|namespace| info!(namespace = %namespace.name, "selected for enforcement"))
                    .count()
                    > 0;
            }
            // Also sent when it no longer matches.
            Event::Deleted(namespace) => {
                state.names.remove(&namespace.name);
                info!(namespace = %namespace.name, "no longer selected for enforcement");
            }
            Event::Watching => return !std::mem::replace(&mut state.in_sync, true),
            Event::Broken(error) => {
                if std::mem::take(&mut state.in_sync) || state.last_error != error.to_string() {
                    warn!("the watch on namespaces is broken, so nothing is written: {error}");
                }
                state.last_error = error.to_string();
            }
        }
        false
    }
}

#[derive(Clone, Copy)]
struct Matching<'s>(&'s str);

impl Feed for Matching<'_> {
    type Item = Metadata;

    fn call<'a>(self, verb: &'static str, _: Option<&'a str>) -> Call<'a> {
        let namespaces = Resource { api_version: "v1", plural: "namespaces".into() };
        Call::new(verb, namespaces, None).metadata_only().query("labelSelector", self.0)
    }

    async fn list(
        self,
        client: &Client,
        _: Option<&str>,
        mut take: impl FnMut(Vec<Metadata>) + Send,
    ) -> Result<String, Error> {
        client.each(self.call("list", None), |Partial { metadata }| take(vec![metadata])).await
    }

    fn decode(self, json: &[u8]) -> serde_json::Result<(Metadata, String)> {
        Metadata::versioned(json)
    }
}
