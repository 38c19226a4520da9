//! revkeeper on a real node. `make test-node` runs this in a sandbox, where the tests share one node, with a namespace each.

mod blocking;
mod canary;
mod drain;
mod image;
mod kubelet;
mod release;
mod restart;
mod wait;
