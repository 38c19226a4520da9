//! Answering the policy's reads of ConfigMaps and Secrets. Only what is referenced is fetched, and only hashes are kept.

mod changes;
mod digest;
mod interest;
mod key;
mod patterns;
mod tracker;

use std::{collections::BTreeMap, sync::Arc};

use futures::StreamExt;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::Meta,
    protocol::{ConfigState, Content, Read},
    text::Text,
};
use tokio::sync::Semaphore;

use self::{
    digest::{Hashed, Signer},
    interest::ObjectKey,
};
pub use self::{
    key::{DigestKey, Keeper, KeySecret},
    tracker::Tracker,
};
use crate::cluster::{Call, Client, Error};

/// How many of one workload's objects are read side by side.
pub const READS_AT_ONCE: usize = 16;
/// For all workloads together. Each read takes a connection, and a process can have only so many files open.
static CONNECTIONS: Semaphore = Semaphore::const_new(4 * READS_AT_ONCE);

/// `None` if the object does not exist.
type Fetched = Option<Arc<Hashed>>;

pub struct Configs {
    pub client: Client,
    pub key: DigestKey,
    /// Without one, every read goes to the API server.
    pub tracker: Option<Arc<Tracker>>,
}

impl Configs {
    /// Answers `reads` for this workload, and makes them all that its family is interested in.
    ///
    /// If it `has_new_record`, another process may have seen a change that this one's watch has yet to show.
    pub async fn read(
        &self,
        family: &FamilyKey,
        workload: &Meta,
        reads: &[Read],
        has_new_record: bool,
    ) -> BTreeMap<Text, ConfigState> {
        let object = |read: &Read| ObjectKey {
            kind: read.of.kind,
            namespace: family.namespace.clone(),
            name: read.of.name.clone(),
        };
        if let Some(tracker) = &self.tracker {
            tracker.follow_objects(family, reads.iter().filter(|read| read.content).map(object).collect());
        }
        let mut signer = None;
        if reads.iter().any(|read| read.content) {
            signer = self.key.signer(&self.client, &family.namespace, workload).await;
        }
        let signer = signer.as_ref();
        let answers = Vec::from_iter(reads.iter().map(|read| async move {
            let state = match signer {
                Some(signer) if read.content => {
                    if let Some(tracker) = self.tracker.as_ref().filter(|_| has_new_record) {
                        tracker
                            .forget_unless(&object(read), |known| signer.agrees_with_record(workload, &read.of, known));
                    }
                    self.content(&object(read), read, workload, signer).await
                }
                _ => self.existence(&object(read), read).await,
            };
            (read.of.id(), state)
        }));
        futures::stream::iter(answers).buffer_unordered(READS_AT_ONCE).collect().await
    }

    async fn content(&self, key: &ObjectKey, read: &Read, workload: &Meta, signer: &Signer) -> ConfigState {
        let content = |object: &Hashed| {
            let watched = self.tracker.as_ref().map(|tracker| tracker.versions(key)).unwrap_or_default();
            let compares_with_pods = self.tracker.as_ref().is_some_and(|tracker| tracker.compares_with_pods(key.kind));
            Content { watched, compares_with_pods, ..signer.content(workload, &read.of, object) }
        };
        match self.get(key).await {
            Ok(Some(object)) => ConfigState::Present(content(&object)),
            Ok(None) => ConfigState::Missing(Some(content(&Hashed::default()))),
            Err(state) => state,
        }
    }

    /// Without a key this also answers a read of content, and no data is fetched.
    async fn existence(&self, key: &ObjectKey, read: &Read) -> ConfigState {
        match self.fetch(key, false).await {
            Ok(Some(object)) => ConfigState::Exists(object.written),
            Ok(None) => ConfigState::Missing(None),
            // A command without a key goes by the workload's labels, for which it needs no permission on Secrets.
            Err(ConfigState::Forbidden(_)) if read.content && self.tracker.is_none() => ConfigState::Exists(None),
            Err(state) => state,
        }
    }

    async fn get(&self, key: &ObjectKey) -> Result<Fetched, ConfigState> {
        let Some(tracker) = &self.tracker else { return self.fetch(key, true).await };
        tracker.object(key).map_err(|fault| *fault)?.get_or_try_init(|| self.fetch(key, true)).await.cloned()
    }

    async fn fetch(&self, key: &ObjectKey, content: bool) -> Result<Fetched, ConfigState> {
        let _connection = CONNECTIONS.acquire().await;
        let call = Call::new("get", key.kind, Some(&key.namespace)).name(&key.name);
        match self.client.send(&if content { call } else { call.metadata_only() }).await {
            Ok(json) => match Hashed::from_json(&json) {
                Some(object) => Ok(Some(object.into())),
                None => Err(ConfigState::Unreadable("the API server's answer is not such an object".into())),
            },
            Err(error) if error.shows_absent(&key.name) => Ok(None),
            Err(error) => Err(failed(&error)),
        }
    }
}

fn failed(error: &Error) -> ConfigState {
    match error {
        Error::Forbidden { .. } => ConfigState::Forbidden(error.to_string()),
        _ => ConfigState::Unreadable(error.to_string()),
    }
}
