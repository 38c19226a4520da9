//! The policy as a WebAssembly module, in this process.

use anyhow::{Result, anyhow};
use revkeeper_host::{Cache, HostCall};
use revkeeper_policy::text::clip;

pub struct Module(revkeeper_host::Module);

impl Module {
    /// It is compiled unless one of the `caches` has its machine code.
    pub fn load(bytes: &[u8], caches: &[Cache]) -> Result<Self> {
        let module = revkeeper_host::Module::load(bytes, caches);
        module.map(Self).map_err(|error| anyhow!("{}", clip(&error.to_string(), 240)))
    }

    /// Calls a fresh instance, which can reach nothing outside itself.
    pub(super) fn validate(&self, payload: &[u8]) -> Result<Vec<u8>> {
        let no_capabilities = |_: HostCall| Err("this host has no such capability".into());
        let reply = self.0.call("validate", payload, Box::new(no_capabilities));
        reply.map_err(|cause| anyhow!("the policy module failed: {}", clip(&cause.to_string(), 300)))
    }
}
