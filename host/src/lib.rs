//! A waPC module in embedded wasmtime, with limits on time and memory.
//!
//! wasmtime is used directly, because the usual waPC provider compiles in much of it that never runs here.

#[cfg_attr(not(unix), path = "no_cache.rs")]
mod cache;
mod wapc;

use std::time::Duration;

use anyhow::{Result, anyhow};
use wasmtime::{
    Config, Enabled, Engine, InstancePre, PoolingAllocationConfig, StoreLimitsBuilder, WasmBacktraceDetails,
    WasmFeatures,
};

use self::wapc::Exchange;
pub use self::{
    cache::Cache,
    wapc::{Capabilities, HostCall},
};

const TICK: Duration = Duration::from_millis(250);
/// Five seconds.
const TICKS: u64 = 20;
const MEMORY_BYTES: usize = 64 * 1024 * 1024;
const USUAL_MEMORY_BYTES: usize = 2 * 1024 * 1024;
const TABLE_ELEMENTS: usize = 100_000;
/// Calls that may run at once. Each has 4 GiB of address space set aside.
const INSTANCES: u32 = 32;

#[derive(Clone)]
pub struct Module(InstancePre<Exchange>);

impl Module {
    /// Takes the machine code from the first of `caches` that has it. Otherwise it compiles the module, and files the
    /// result in the user's own.
    pub fn load(bytes: &[u8], caches: &[Cache]) -> Result<Self> {
        let engine = engine().map_err(|error| anyhow!("cannot start wasmtime: {error}"))?;
        let not_wapc = |error: wasmtime::Error| {
            anyhow!("not a waPC WebAssembly module: {}", error.to_string().lines().next().unwrap_or_default())
        };
        let compile = || {
            // Threads that end, and only a few: each takes memory.
            let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
            let compilers = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            compilers.install(|| wasmtime::Module::new(&engine, bytes)).map_err(not_wapc)
        };
        let module = cache::find_or_compile(caches, &engine, bytes, compile)?;
        let linked = wapc::link(&module).map_err(not_wapc)?;

        let engine = engine.weak();
        std::thread::Builder::new().name("wasm-clock".into()).spawn(move || {
            while let Some(engine) = engine.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(TICK);
            }
        })?;
        Ok(Self(linked))
    }

    /// Calls a fresh instance, as Kubewarden does, so that no call leaves anything to the next.
    pub fn call(&self, operation: &str, payload: &[u8], capabilities: Capabilities) -> Result<Vec<u8>> {
        let limits = StoreLimitsBuilder::new().memory_size(MEMORY_BYTES).table_elements(TABLE_ELEMENTS).build();
        wapc::call(&self.0, Exchange::new(operation, payload, capabilities, limits), TICKS)
    }
}

fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    // With the target named, the code needs no more than any processor of its kind has, so an image can carry it.
    config.target(&target_lexicon::HOST.to_string())?;
    config.epoch_interruption(true).wasm_backtrace_details(WasmBacktraceDetails::Disable);
    config.generate_address_map(false);
    // The memory limit counts each plain memory by itself, so this would be a way round it.
    config.wasm_features(WasmFeatures::MULTI_MEMORY, false);
    // The pool fails where address space is limited.
    Engine::new(config.clone().allocation_strategy(pool())).or_else(|_| Engine::new(&config))
}

/// Wiping an instance's memory for the next takes half the time of mapping a new one.
fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(INSTANCES).total_memories(INSTANCES).total_tables(INSTANCES);
    pool.max_memory_size(MEMORY_BYTES).table_elements(TABLE_ELEMENTS);
    pool.linear_memory_keep_resident(USUAL_MEMORY_BYTES).table_keep_resident(16 * 1024);
    // Where the kernel can say which pages were written, only those are wiped. Most of the stack never is.
    pool.pagemap_scan(Enabled::Auto);
    pool
}
