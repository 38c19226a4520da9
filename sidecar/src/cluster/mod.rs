//! Talking to the API server. `kube` supplies the connection and credentials; objects are decoded straight into
//! their slim form, so a full one is never held.

mod client;
mod clock;
mod discovery;
mod error;
mod kubeconfig;
pub mod lease;
mod metadata;
pub(crate) mod proxy;
mod read;
mod retry;
pub mod watch;

use revkeeper_policy::model::Text;

pub use self::{
    client::{Call, Client, Resource},
    clock::system_now,
    error::Error,
    metadata::{Metadata, Partial},
    retry::Relists,
};

/// One namespace, or all.
pub type Scope = Option<Text>;
