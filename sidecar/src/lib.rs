//! The controller: it carries out what the policy decides. It knows no flag, terminal or registry.
//!
//! ```text
//! cluster -> cache -> planning (evaluator, config) -> guards -> writer -> cluster
//! ```
//!
//! [`cluster`] lists and watches into the [`cache`]. The [`controller`] takes a family's snapshot from there.
//! [`planning`] has the [`evaluator`] put it to the policy, answers the plan's queries, and has the guards check the
//! result. The [`writer`] confirms each write's premises and sends it.
//!
//! Every request, and the time, comes from one [`cluster::Client`]. [`cluster::Client::over`] takes any HTTP service and
//! any clock, so the whole controller runs against a stand-in.

pub mod cache;
pub mod cluster;
pub mod config;
pub mod controller;
pub mod evaluator;
pub mod metrics;
pub mod planning;
pub mod publish;
pub mod writer;
