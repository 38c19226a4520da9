//! The revkeeper sidecar and command line: it carries out what the policy decides, within guards of its own.
//!
//! Data flows one way. [`cluster`] lists and watches into the `cache`. The `controller` takes a family's snapshot from
//! there, and the [`evaluator`] has the policy answer it with a plan. The [`guards`] turn that into writes, or refuse it,
//! and the `writer` makes them. Only `cli`, `commands`, `logging` and `output` know of flags or a terminal.

mod cache;
mod cli;
pub mod cluster;
mod commands;
mod config;
mod controller;
mod evaluation;
pub mod evaluator;
mod failure;
pub mod guards;
mod logging;
mod metrics;
mod output;
mod permissions;
mod publish;
mod writer;

use std::process::ExitCode;

use clap::Parser;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_one_heap();
    #[expect(unsafe_code, reason = "no thread has been started yet")]
    unsafe {
        cluster::proxy::drop_empty_exemptions();
    }
    // Fails only if a provider is installed already.
    let _ = crypto().install_default();
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::dispatch(cli));
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| failure::report(&error))
}

/// glibc gives each thread a heap of its own, where no other can reuse what it frees: some 30 MiB on a large cluster.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt takes two integers, and this runs before any thread is started")]
fn share_one_heap() {
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is kube's default and builds with cc alone")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
