//! A real Kubernetes control plane on loopback, with the built policy as its webhook. The kubelet is simulated,
//! except in [`Cluster::with_node`].
//!
//! The API blocks, and panics with the cause when anything fails, so a scenario reads from top to bottom. Whatever
//! a value started stops when it is dropped, or when this process dies.
//!
//! ```no_run
//! use revkeeper_e2e::{Namespace, manifest};
//!
//! let shop = Namespace::shared("shop");
//! shop.deploy(&manifest::deployment("web", 2));
//! shop.roll_out("web", "web:2");
//! let old = shop.replica_set("web:1");
//! shop.try_kubectl(&format!("scale {old} --replicas=1")).fails(1, "retired-scale-up");
//! ```

mod audit;
mod availability;
mod by_hand;
mod certificate;
mod chart;
mod cluster;
mod control_plane;
mod direct;
pub mod gate;
mod http;
mod kubelet;
mod kubewarden;
mod mess;
mod mutator;
mod namespace;
mod net;
mod node;
mod pod;
mod process;
mod proxy;
mod registry;
mod relay;
mod replacement;
mod revkeeper;
mod seed;
pub mod situation;
pub mod soak;
pub mod stock;
pub mod tools;
mod user;
mod wait;

use revkeeper_e2e_common::object;
pub use revkeeper_e2e_common::{
    kubelet::{BAD_CONFIG, BROKEN_IMAGE, DIES_AFTER_LABEL, HANG_LABEL, NEVER_READY_LABEL, NODES, READY_AFTER_LABEL},
    manifest,
    object::{Object, names},
};

pub use self::{
    audit::Write,
    availability::Availability,
    chart::Release,
    cluster::Cluster,
    http::Http,
    kubewarden::PolicyServer,
    mess::Controller,
    mutator::Mutator,
    namespace::Namespace,
    net::RUNTIME,
    node::{Client, NODE_ADDRESS, Polls},
    process::{Output, Process, Scratch},
    proxy::{Proxy, Trouble},
    registry::Registry,
    relay::{Answer, Relay},
    revkeeper::{Revkeeper, Sidecar},
    wait::{eventually, until, within},
};
