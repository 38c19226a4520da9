//! A waPC module in embedded wasmtime, with limits on time and memory.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Once},
    time::Duration,
};

use anyhow::{Result, anyhow};
use revkeeper_policy::{admission::Host, text::clip};
use wapc::WapcHost;
use wasmtime_provider::{
    EpochDeadlines, ResourceLimits, WasmtimeEngineProviderBuilder, WasmtimeEngineProviderPre,
    wasmtime::{Config, Engine, PoolingAllocationConfig, WasmBacktraceDetails},
};

const TICK: Duration = Duration::from_millis(250);
/// Five seconds.
const TICKS: u64 = 20;
const MEMORY_BYTES: usize = 64 * 1024 * 1024;
const USUAL_MEMORY_BYTES: usize = 2 * 1024 * 1024;
const TABLE_ELEMENTS: usize = 100_000;
/// Calls that may run at once. Each has 4 GiB of address space set aside.
const INSTANCES: u32 = 32;

pub struct Module(WasmtimeEngineProviderPre);

impl Module {
    pub fn compile(bytes: &[u8]) -> Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true).wasm_backtrace_details(WasmBacktraceDetails::Disable);
        config.wasm_backtrace_max_frames(None);
        // The memory limit counts each plain memory by itself, so these would be ways round it.
        config.wasm_multi_memory(false).wasm_threads(false).wasm_gc(false);
        // The pool fails where address space is limited.
        let engine = Engine::new(config.clone().allocation_strategy(pool())).or_else(|_| Engine::new(&config));
        let engine = engine.map_err(|error| anyhow!("cannot start wasmtime: {error}"))?;

        let limits = ResourceLimits { max_memory_size: Some(MEMORY_BYTES), max_table_elements: Some(TABLE_ELEMENTS) };
        let builder = WasmtimeEngineProviderBuilder::new().engine(engine.clone()).enable_resource_limits(limits);
        // Threads that end, and only a few: each takes memory.
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
        let compilers = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let module = compilers.install(|| builder.module_bytes(bytes).build_pre()).map_err(|error| {
            anyhow!(
                "not a waPC WebAssembly module: {}",
                clip(error.to_string().lines().next().unwrap_or_default(), 200)
            )
        })?;

        let engine = engine.weak();
        std::thread::Builder::new().name("wasm-clock".into()).spawn(move || {
            while let Some(engine) = engine.upgrade() {
                engine.increment_epoch();
                drop(engine);
                std::thread::sleep(TICK);
            }
        })?;
        Ok(Self(module))
    }

    /// Calls a fresh instance, as Kubewarden does, so that no call leaves anything to the next.
    /// Without a `host`, the module can reach nothing outside itself.
    pub fn call(&self, operation: &str, payload: &[u8], host: Option<Arc<dyn Host + Send + Sync>>) -> Result<Vec<u8>> {
        let callback = move |_: u64, binding: &str, namespace: &str, operation: &str, payload: &[u8]| match &host {
            Some(host) if (binding, namespace, operation) == ("kubewarden", "kubernetes", "get_resource") => {
                Ok(host.get_resource(payload)?)
            }
            _ => Err("this host has no such capability".into()),
        };
        let call = || {
            let deadlines = EpochDeadlines { wapc_init: TICKS, wapc_func: TICKS };
            let instance = self.0.rehydrate(Some(deadlines)).map_err(|error| error.to_string())?;
            let instance = WapcHost::new(Box::new(instance), Some(Box::new(callback)));
            instance.and_then(|instance| instance.call(operation, payload)).map_err(|error| error.to_string())
        };
        quietly(call)
            .unwrap_or_else(|| Err("it broke the waPC protocol".into()))
            .map_err(|cause| anyhow!("the policy module failed: {}", clip(&cause, 300)))
    }
}

/// Wiping an instance's memory for the next takes half the time of mapping a new one.
fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(INSTANCES).total_memories(INSTANCES).total_tables(INSTANCES).total_gc_heaps(0);
    pool.max_memory_size(MEMORY_BYTES).table_elements(TABLE_ELEMENTS);
    pool.linear_memory_keep_resident(USUAL_MEMORY_BYTES).table_keep_resident(16 * 1024);
    pool
}

/// The waPC glue panics when a module hands it an address outside its memory. That is the module's failure, to be
/// reported like its others, so this catches the panic and keeps it off standard error.
fn quietly<T>(call: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !QUIET.get() {
                report(panic);
            }
        }));
    });
    QUIET.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    QUIET.set(false);
    outcome.ok()
}
