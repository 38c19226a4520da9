//! The `revkeeper` program on dumps, as a user runs it. What needs a cluster is in `e2e/`.

mod causes;
mod connection;
mod forms;
mod input;
mod modules;
mod ownership;
mod program;
mod promises;
mod registry;
mod rollouts;
mod scan;
mod unreadable;
