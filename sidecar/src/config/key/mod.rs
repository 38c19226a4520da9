//! Where the digest key comes from: a file, the sidecar's own Secret, or, for a command, a sidecar's.

mod finder;
mod keeper;
mod secret;

use std::sync::Arc;

use revkeeper_policy::model::Meta;

use self::finder::Finder;
pub use self::{keeper::Keeper, secret::KeySecret};
use super::digest::Signer;
use crate::cluster::Client;

#[derive(Clone)]
pub enum DigestKey {
    Given(Signer),
    Kept(Arc<Keeper>),
    Found(Arc<Finder>),
    /// For a command that goes by the labels alone, and fetches no config's data.
    Unused,
}

impl DigestKey {
    pub fn given(bytes: &[u8]) -> Result<Self, impl std::fmt::Display + use<>> {
        Signer::new(bytes).map(Self::Given)
    }

    /// Whichever sidecar's key has made a workload's records, if it may be read. `known` is one place to look.
    pub fn of_sidecars(known: Option<KeySecret>) -> Self {
        Self::Found(Finder::new(known).into())
    }

    /// Nothing is fetched or made before the first call.
    pub(super) async fn signer(&self, client: &Client, namespace: &str, workload: &Meta) -> Option<Signer> {
        match self {
            Self::Given(signer) => Some(signer.clone()),
            Self::Unused => None,
            Self::Kept(keeper) => keeper.signer().await,
            Self::Found(finder) => finder.signer(client, namespace, workload).await,
        }
    }
}
