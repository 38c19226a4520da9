//! What the tests of several crates share: objects from short descriptions, the case files, and asking the policy.

pub mod builder;
pub mod case;
mod config;
pub mod files;
pub mod fixture;
pub mod hosts;
#[cfg(feature = "agreement")]
pub mod module;
pub mod shape;

use std::path::{Path, PathBuf};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
