//! Talking to the API server. `kube` supplies the connection and credentials; objects are decoded straight into
//! their slim form, so a full one is never held.

mod call;
mod client;
mod clock;
mod discovery;
mod error;
#[cfg(test)]
pub(crate) mod fake;
pub mod lease;
mod link;
mod metadata;
mod multiplex;
mod nodes;
mod pods;
mod read;
mod retry;
pub mod watch;

use revkeeper_policy::text::Text;

pub use self::{
    call::{Call, Resource},
    client::Client,
    clock::{Clock, system_now},
    error::{Error, root_cause},
    link::Issuer,
    metadata::{Metadata, Partial},
    nodes::Nodes,
    retry::Relists,
};

/// One namespace, or all.
pub type Scope = Option<Text>;

/// Is told of each page of a long listing: how many objects it had, and the plural of their kind.
pub type OnPage<'a> = &'a (dyn Fn(usize, &str) + Sync);
