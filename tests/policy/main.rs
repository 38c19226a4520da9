//! The policy, natively and as the built module in wasmtime. `make wasm` builds that.

mod bindgen;
mod builder;
mod case;
mod cases;
mod config;
mod docs;
mod dumps;
mod field;
mod hosts;
mod obstacles;
mod paging;
mod revisions;
mod robustness;
mod standing;
mod template;
mod tracking;
mod uses;
mod world;

use std::path::{Path, PathBuf};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
