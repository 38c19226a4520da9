//! The real sidecar and commands in a simulated cluster, on simulated time. docs/develop/simulator.md describes it.
//!
//! A seed gives a [`story`]. Each story is played by a process of its own, [`apart`] from the others, so that nothing
//! carries over from one to the next. One that fails is then [shortened](shorten).

pub mod apart;
pub mod batch;
mod chance;
mod cluster;
mod drains;
pub mod draw;
mod faults;
mod network;
pub mod play;
mod process;
pub mod shorten;
pub mod story;
mod users;
mod watches;
