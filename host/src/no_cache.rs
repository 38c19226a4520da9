//! Where a file's owner and mode do not say who could have written it, no machine code is taken from disk.

use std::path::PathBuf;

use anyhow::Result;
use wasmtime::{Engine, Module};

pub struct Cache;

impl Cache {
    pub fn own(_: PathBuf) -> Self {
        Self
    }

    pub fn installed(_: PathBuf) -> Self {
        Self
    }
}

pub fn find_or_compile(_: &[Cache], _: &Engine, _: &[u8], compile: impl FnOnce() -> Result<Module>) -> Result<Module> {
    compile()
}
