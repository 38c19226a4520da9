//! The revkeeper policy: it decides, and never writes.
//!
//! [`kinds`] has what differs between Deployments, StatefulSets and DaemonSets. [`standing`] says where each ReplicaSet
//! and Pod stands in its workload's history, and every rule in [`rules`] starts from that. Two kinds of question reach
//! the rules, both through [`entry::validate`]:
//!
//! - an admission request from Kubewarden, answered with accept, warn or reject;
//! - a [`snapshot::Snapshot`] of one family from the sidecar, answered with a [`plan::Plan`].
//!
//! The crate has no client, runtime or clock, so it behaves the same natively and as WebAssembly.

pub mod admission;
pub mod config;
pub mod entry;
mod error;
pub mod family;
mod finding;
mod health;
pub mod kinds;
pub mod lookup;
pub mod model;
mod pass;
pub mod plan;
pub mod premise;
pub mod proof;
mod quantity;
pub mod redact;
pub mod reloader;
pub mod remedy;
pub mod restart;
pub mod revision;
pub mod rules;
pub mod settings;
pub mod snapshot;
pub mod standing;
pub mod status;
pub mod strategy;
pub mod surge;
pub mod template;
pub mod text;
pub mod time;
pub mod timer;
pub mod tracking;
#[cfg(all(feature = "wapc", target_arch = "wasm32"))]
mod wapc;
pub mod window;
pub mod wire;

pub use pass::plan;
