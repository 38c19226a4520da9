//! What the tests on a real control plane and those in the simulator share. It uses none of revkeeper's own code.
//!
//! A [`lane`] is a namespace with a user who changes things in it. The [`kubelet`] runs its pods, and the [`oracle`]
//! judges what revkeeper does there.

pub mod api;
pub mod kubelet;
pub mod lane;
pub mod manifest;
pub mod object;
pub mod oracle;
pub mod report;
