//! A Secret that holds a digest key.

use std::{fmt, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::api::{Patch, PatchParams};
use revkeeper_policy::{
    model::{ConfigKind, FIELD_MANAGER},
    text::Text,
};
use serde_json::json;

use crate::{
    cluster::{self, Call, Client},
    config::digest::{Signer, TooShort},
};

const ENTRY: &str = "key";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeySecret {
    pub namespace: Text,
    pub name: Text,
    /// The entry of its data that has the key.
    pub entry: Text,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Request(#[from] cluster::Error),
    /// Gives no cause, since the parser's would quote the data.
    #[error("the API server's answer is not a Secret")]
    NotASecret,
    #[error("it has no entry named {0}")]
    NoEntry(Text),
    #[error(transparent)]
    TooShort(#[from] TooShort),
}

impl KeySecret {
    /// A sidecar's own Secret has the namespace and the name of its Lease.
    pub fn beside_lease(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), entry: ENTRY.into() }
    }

    /// `None` if there is no such Secret.
    pub(super) async fn read(&self, client: &Client) -> Result<Option<Signer>, Error> {
        let json = match client.send(&self.call("get").name(&self.name)).await {
            Ok(json) => json,
            Err(error) if error.shows_absent(&self.name) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let Secret { metadata, data, .. } = serde_json::from_slice(&json).map_err(|_| Error::NotASecret)?;
        let mut data = data.unwrap_or_default();
        let mut key = data.remove(&*self.entry);
        // A Secret that the chart generated has one entry, which `configTracking.secretKey` named.
        let is_the_charts =
            metadata.labels.unwrap_or_default().get("app.kubernetes.io/name").is_some_and(|name| name == "revkeeper");
        if key.is_none() && is_the_charts && data.len() == 1 {
            key = data.into_values().next();
        }
        let ByteString(key) = key.ok_or_else(|| Error::NoEntry(self.entry.clone()))?;
        Ok(Some(Signer::new(&key)?))
    }

    /// Stores this key unless another process stores one first, and returns the key that is stored.
    ///
    /// It is a server-side apply because RBAC can limit that to one name, and cannot limit a plain creation. The Secret
    /// is immutable, so the later of two writers is refused.
    pub(super) async fn create(&self, client: &Client, key: &Signer) -> Result<Signer, Error> {
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": self.name,
                "labels": {"app.kubernetes.io/managed-by": "revkeeper"},
                // It can take the place of one that is in a release's manifest, which Helm would then delete.
                "annotations": {"helm.sh/resource-policy": "keep"},
            },
            "immutable": true,
            "data": {&*self.entry: ByteString(key.bytes().to_vec())},
        });
        let params = PatchParams::apply(FIELD_MANAGER);
        let call = self.call("patch").built_by(|request| request.patch(&self.name, &params, &Patch::Apply(&secret)));
        match client.send(&call).await {
            Ok(_) => Ok(key.clone()),
            Err(error) if matches!(error.code(), Some(409 | 422)) => self.read(client).await?.ok_or(error.into()),
            Err(error) => Err(error.into()),
        }
    }

    fn call(&self, verb: &'static str) -> Call<'_> {
        Call::new(verb, ConfigKind::Secret, Some(&self.namespace)).retry_within(Duration::ZERO)
    }
}

impl fmt::Display for KeySecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret {}/{}", self.namespace, self.name)
    }
}
