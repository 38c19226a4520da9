//! The host's side of one waPC call: the functions that a module imports, and what passes through them.

use anyhow::{Result, anyhow, bail};
use wasmtime::{Caller, Extern, InstancePre, Linker, Module, Store, StoreLimits, Trap, WasmBacktrace, format_err};

/// What a module asks of its host.
pub struct HostCall<'a> {
    pub binding: &'a str,
    pub namespace: &'a str,
    pub operation: &'a str,
    pub payload: &'a [u8],
}

/// Answers a module's host calls. It is all that the module can reach outside itself.
pub type Capabilities = Box<dyn Fn(HostCall) -> Result<Vec<u8>, String> + Send>;

pub struct Exchange {
    operation: Vec<u8>,
    payload: Vec<u8>,
    response: Option<Vec<u8>>,
    error: Option<Vec<u8>>,
    capabilities: Capabilities,
    host_response: Vec<u8>,
    host_error: Vec<u8>,
    limits: StoreLimits,
}

impl Exchange {
    pub fn new(operation: &str, payload: &[u8], capabilities: Capabilities, limits: StoreLimits) -> Self {
        Self {
            operation: operation.into(),
            payload: payload.into(),
            response: None,
            error: None,
            capabilities,
            host_response: Vec::new(),
            host_error: Vec::new(),
            limits,
        }
    }
}

/// The module's memory. An address outside it ends the call.
struct Memory<'a>(&'a mut [u8]);

impl Memory<'_> {
    fn read(&self, at: u32, length: u32) -> wasmtime::Result<&[u8]> {
        let rest = self.0.get(at as usize..);
        Ok(rest.and_then(|rest| rest.get(..length as usize)).ok_or(Trap::MemoryOutOfBounds)?)
    }

    fn text(&self, at: u32, length: u32) -> wasmtime::Result<&str> {
        Ok(str::from_utf8(self.read(at, length)?)?)
    }

    fn write(&mut self, at: u32, bytes: &[u8]) -> wasmtime::Result<()> {
        let rest = self.0.get_mut(at as usize..);
        rest.and_then(|rest| rest.get_mut(..bytes.len())).ok_or(Trap::MemoryOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }
}

type Guest<'a> = Caller<'a, Exchange>;

fn open<'a>(guest: &'a mut Guest) -> wasmtime::Result<(Memory<'a>, &'a mut Exchange)> {
    let memory = guest.get_export("memory").and_then(Extern::into_memory);
    let (bytes, exchange) = memory.ok_or_else(|| format_err!("it exports no memory"))?.data_and_store_mut(guest);
    Ok((Memory(bytes), exchange))
}

pub fn link(module: &Module) -> wasmtime::Result<InstancePre<Exchange>> {
    const WAPC: &str = "wapc";
    let mut linker = Linker::new(module.engine());
    linker.func_wrap(WAPC, "__guest_request", |mut guest: Guest, operation: u32, payload: u32| {
        let (mut memory, exchange) = open(&mut guest)?;
        memory.write(operation, &exchange.operation)?;
        memory.write(payload, &exchange.payload)
    })?;
    linker.func_wrap(WAPC, "__guest_response", |mut guest: Guest, at: u32, length: u32| {
        let (memory, exchange) = open(&mut guest)?;
        memory.read(at, length).map(|bytes| exchange.response = Some(bytes.into()))
    })?;
    linker.func_wrap(WAPC, "__guest_error", |mut guest: Guest, at: u32, length: u32| {
        let (memory, exchange) = open(&mut guest)?;
        memory.read(at, length).map(|bytes| exchange.error = Some(bytes.into()))
    })?;
    // Four pairs of an address and a length.
    let host_call =
        |mut guest: Guest, b: u32, b_len: u32, n: u32, n_len: u32, o: u32, o_len: u32, p: u32, p_len: u32| {
            let (memory, exchange) = open(&mut guest)?;
            let answer = (exchange.capabilities)(HostCall {
                binding: memory.text(b, b_len)?,
                namespace: memory.text(n, n_len)?,
                operation: memory.text(o, o_len)?,
                payload: memory.read(p, p_len)?,
            });
            let succeeded = u32::from(answer.is_ok());
            (exchange.host_response, exchange.host_error) = match answer {
                Ok(response) => (response, Vec::new()),
                Err(error) => (Vec::new(), error.into()),
            };
            wasmtime::Result::<u32>::Ok(succeeded)
        };
    linker.func_wrap(WAPC, "__host_call", host_call)?;
    linker.func_wrap(WAPC, "__host_response_len", |guest: Guest| guest.data().host_response.len() as u32)?;
    linker.func_wrap(WAPC, "__host_response", |mut guest: Guest, at: u32| {
        open(&mut guest).and_then(|(mut memory, exchange)| memory.write(at, &exchange.host_response))
    })?;
    linker.func_wrap(WAPC, "__host_error_len", |guest: Guest| guest.data().host_error.len() as u32)?;
    linker.func_wrap(WAPC, "__host_error", |mut guest: Guest, at: u32| {
        open(&mut guest).and_then(|(mut memory, exchange)| memory.write(at, &exchange.host_error))
    })?;
    linker.func_wrap(WAPC, "__console_log", |_: u32, _: u32| {})?;
    linker.instantiate_pre(module)
}

/// Starts an instance and calls it, both within `ticks` of the engine's clock.
pub fn call(module: &InstancePre<Exchange>, exchange: Exchange, ticks: u64) -> Result<Vec<u8>> {
    let lengths = (u32::try_from(exchange.operation.len())?, u32::try_from(exchange.payload.len())?);
    let mut store = Store::new(module.module().engine(), exchange);
    store.limiter(|exchange| &mut exchange.limits);
    store.set_epoch_deadline(ticks);
    let mut run = || {
        let instance = module.instantiate(&mut store)?;
        for name in ["_start", "wapc_init"] {
            if let Some(start) = instance.get_func(&mut store, name) {
                start.typed::<(), ()>(&store)?.call(&mut store, ())?;
            }
        }
        instance.get_typed_func::<(u32, u32), u32>(&mut store, "__guest_call")?.call(&mut store, lengths)
    };
    let succeeded = run().map_err(|error| match error.downcast_ref() {
        Some(Trap::Interrupt) => anyhow!("it ran past its deadline"),
        _ => match function_that_trapped(&error) {
            Some(function) => anyhow!("{}, in {function}", error.root_cause()),
            None => anyhow!("{}", error.root_cause()),
        },
    })? != 0;
    match store.into_data() {
        Exchange { response: Some(response), .. } if succeeded => Ok(response),
        Exchange { error: Some(error), .. } => bail!("{}", String::from_utf8_lossy(&error)),
        _ => bail!("it gave neither an answer nor an error"),
    }
}

/// The innermost function that is the module's own. A panic traps further in, in Rust's standard library.
fn function_that_trapped(error: &wasmtime::Error) -> Option<String> {
    let frames = error.downcast_ref::<WasmBacktrace>()?.frames().iter();
    let mut names = frames.filter_map(|frame| Some(format!("{:#}", rustc_demangle::demangle(frame.func_name()?))));
    let is_library = |name: &str| {
        ["core::", "alloc::", "std::", "__rust", "rust_"].iter().any(|it| name.trim_start_matches('<').starts_with(it))
    };
    names.find(|name| !is_library(name))
}
