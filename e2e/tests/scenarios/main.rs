//! revkeeper on a real control plane. The tests share one cluster, with a namespace each, unless they must break it.

mod admission;
mod cleanup;
mod config_change;
mod config_rollouts;
mod controls;
mod doctor;
mod evaluators;
mod everyday;
mod harness;
mod hostile;
mod hostile_config;
mod limits;
mod operation;
mod orphans;
mod outages;
mod ownership;
mod races;
mod restart;
mod restart_command;
mod simulate;
mod support;
mod tracking;
mod wave;
