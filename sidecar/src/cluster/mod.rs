//! Talking to the API server. `kube` supplies the connection and credentials; objects are decoded straight into
//! their slim form, so a full one is never held.

mod call;
mod client;
mod clock;
mod discovery;
mod error;
#[cfg(test)]
pub(crate) mod fake;
mod kubeconfig;
pub mod lease;
mod metadata;
mod multiplex;
mod pods;
pub(crate) mod proxy;
mod read;
mod retry;
mod table;
pub mod watch;

use revkeeper_policy::model::Text;

pub use self::{
    call::{Call, Resource},
    client::Client,
    clock::system_now,
    error::Error,
    metadata::{Metadata, Partial},
    retry::Relists,
};

/// One namespace, or all.
pub type Scope = Option<Text>;

/// Is told of each page of a long listing: how many objects it had, and the plural of their kind.
pub type OnPage<'a> = &'a (dyn Fn(usize, &str) + Sync);
