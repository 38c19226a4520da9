//! revkeeper on a real control plane. The tests share one cluster, with a namespace each, unless they must break it.

mod admission;
mod cleanup;
mod controls;
mod doctor;
mod evaluators;
mod everyday;
mod harness;
mod hostile;
mod limits;
mod operation;
mod orphans;
mod outages;
mod races;
mod support;
