//! The revkeeper policy: it decides, and never writes.
//!
//! The modules are layers. Each uses only those before it in this list, which a test checks:
//!
//! 1. [`text`] has the wording that messages share, and makes text from a cluster safe to show.
//! 2. [`time`] has times and durations.
//! 3. [`model`] has slim objects, and reads them from Kubernetes JSON.
//! 4. [`protocol`] has what the policy is asked and what it answers.
//! 5. [`settings`] has the settings document, and the form in which a rule declares itself.
//! 6. [`family`] works out a workload's revisions, where each object stands, and whether a pod is proven.
//! 7. `pass` is what a rule is given in order to record findings and ask questions.
//! 8. `restart` decides when and how outdated pods are replaced.
//! 9. [`config`] works out which pods a change of a ConfigMap or Secret has outdated.
//! 10. `diagnosis` says why a workload is in trouble, what has changed, and whether there is a way back.
//! 11. [`rules`] has a file for each rule.
//! 12. `status` sums up where a workload stands.
//! 13. `planner` turns a snapshot into a plan: see [`plan`].
//! 14. [`admission`] answers an admission request with accept, warn or reject.
//! 15. [`entry`] takes either question as bytes, from any host.
//! 16. `wapc` is the entry that Kubewarden calls.
//!
//! The crate has no client, runtime or clock, so it behaves the same natively and as WebAssembly.

pub mod admission;
pub mod config;
mod diagnosis;
pub mod entry;
pub mod family;
pub mod model;
mod pass;
mod planner;
pub mod protocol;
mod restart;
pub mod rules;
pub mod settings;
mod status;
pub mod text;
pub mod time;
#[cfg(all(feature = "wapc", target_arch = "wasm32"))]
mod wapc;

pub use self::planner::plan;
