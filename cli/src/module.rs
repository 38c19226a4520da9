//! The policy as a WebAssembly module, from a file or a registry.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use revkeeper_host::{Cache, HostCall};
use revkeeper_policy::text::clip;
use revkeeper_sidecar::evaluator::{Module, Policy};

use crate::{failure::bad_input, registry};

/// Where the image has its module's machine code.
const INSTALLED: &str = "/usr/share/revkeeper/compiled";

struct Embedded(revkeeper_host::Module);

/// It is compiled unless a cache has its machine code.
pub async fn load(name: &str, plain_http: bool) -> Result<Policy> {
    let bytes = if name.contains("://") {
        registry::pull(name, plain_http).await?
    } else {
        std::fs::read(name).map_err(|error| bad_input(format!("{name}: {error}")))?
    };
    let own = registry::cache_directory().map(|directory| Cache::own(directory.join("compiled")));
    let caches = Vec::from_iter(own.into_iter().chain([Cache::installed(INSTALLED.into())]));
    let module = revkeeper_host::Module::load(&bytes, &caches);
    let module = module.map_err(|error| bad_input(format!("{name}: {}", clip(&error.to_string(), 240))))?;
    Ok(Policy::Module(Arc::new(Embedded(module))))
}

impl Module for Embedded {
    fn validate(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let no_capabilities = |_: HostCall| Err("this host has no such capability".into());
        let reply = self.0.call("validate", payload, Box::new(no_capabilities));
        reply.map_err(|cause| anyhow!("the policy module failed: {}", clip(&cause.to_string(), 300)))
    }
}
