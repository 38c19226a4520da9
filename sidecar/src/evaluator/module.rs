//! The policy as a WebAssembly module, in this process.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use revkeeper_host::{Cache, HostCall};
use revkeeper_policy::{admission::Host, text::clip};

use super::cache_directory;

/// Where the image has its module's machine code.
const INSTALLED: &str = "/usr/share/revkeeper/compiled";

pub struct Module(revkeeper_host::Module);

impl Module {
    pub fn compile(bytes: &[u8]) -> Result<Self> {
        Self::through(bytes, &[])
    }

    /// As [`compile`](Self::compile), but only the first time.
    pub(crate) fn load(bytes: &[u8]) -> Result<Self> {
        let own = cache_directory().map(|directory| Cache::own(directory.join("compiled")));
        Self::through(bytes, &Vec::from_iter(own.into_iter().chain([Cache::installed(INSTALLED.into())])))
    }

    fn through(bytes: &[u8], caches: &[Cache]) -> Result<Self> {
        let module = revkeeper_host::Module::load(bytes, caches);
        module.map(Self).map_err(|error| anyhow!("{}", clip(&error.to_string(), 240)))
    }

    /// Calls a fresh instance. Without a `host`, the module can reach nothing outside itself.
    pub fn call(&self, operation: &str, payload: &[u8], host: Option<Arc<dyn Host + Send + Sync>>) -> Result<Vec<u8>> {
        let capabilities = move |call: HostCall| match (&host, call.binding, call.namespace, call.operation) {
            (Some(host), "kubewarden", "kubernetes", "get_resource") => host.get_resource(call.payload),
            _ => Err("this host has no such capability".into()),
        };
        let reply = self.0.call(operation, payload, Box::new(capabilities));
        reply.map_err(|cause| anyhow!("the policy module failed: {}", clip(&cause.to_string(), 300)))
    }
}
