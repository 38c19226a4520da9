//! Answering the policy's reads of ConfigMaps and Secrets. Only what is referenced is fetched, and only hashes are kept.

mod digest;
mod interest;
mod patterns;
mod tracker;

use std::{collections::BTreeMap, sync::Arc};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    config::{Content, Read, State},
    model::Text,
};

pub use self::{digest::DigestKey, tracker::Tracker};
use self::{digest::Hashed, interest::ObjectKey};
use crate::cluster::{Call, Client, Error};

/// `None` if the object does not exist.
type Fetched = Option<Arc<Hashed>>;

pub struct Configs {
    pub client: Client,
    pub key: DigestKey,
    /// Without one, every read goes to the API server.
    pub tracker: Option<Arc<Tracker>>,
}

impl Configs {
    /// Answers `reads` for the workload with this UID, and makes them all that its family is interested in.
    pub async fn read(&self, family: &FamilyKey, workload: &str, reads: &[Read]) -> BTreeMap<Text, State> {
        let object = |read: &Read| ObjectKey {
            kind: read.of.kind,
            namespace: family.namespace.clone(),
            name: read.of.name.clone(),
        };
        if let Some(tracker) = &self.tracker {
            tracker.follow_objects(family, reads.iter().filter(|read| read.content).map(object).collect());
        }
        let mut states = BTreeMap::new();
        for read in reads {
            let key = object(read);
            let content = |object: &Hashed| {
                let watched = self.tracker.as_ref().map(|tracker| tracker.versions(&key)).unwrap_or_default();
                read.content.then(|| Content { watched, ..self.key.content(workload, &read.of, object) })
            };
            let state = match self.get(&key, read.content).await {
                Ok(Some(object)) => State::Present(content(&object)),
                Ok(None) => State::Missing(content(&Hashed::default())),
                Err(state) => state,
            };
            states.insert(read.of.id(), state);
        }
        states
    }

    async fn get(&self, key: &ObjectKey, content: bool) -> Result<Fetched, State> {
        let Some(tracker) = self.tracker.as_ref().filter(|_| content) else { return self.fetch(key, content).await };
        tracker.object(key).map_err(|fault| *fault)?.get_or_try_init(|| self.fetch(key, content)).await.cloned()
    }

    async fn fetch(&self, key: &ObjectKey, content: bool) -> Result<Fetched, State> {
        let call = Call::new("get", key.kind, Some(&key.namespace)).name(&key.name);
        match self.client.send(&if content { call } else { call.metadata_only() }).await {
            Ok(json) => match Hashed::from_json(&json) {
                Some(object) => Ok(Some(object.into())),
                None => Err(State::Unreadable("the API server's answer is not such an object".into())),
            },
            Err(error) if error.shows_absent(&key.name) => Ok(None),
            Err(error) => Err(failed(&error)),
        }
    }
}

fn failed(error: &Error) -> State {
    match error {
        Error::Forbidden { .. } => State::Forbidden(error.to_string()),
        _ => State::Unreadable(error.to_string()),
    }
}
