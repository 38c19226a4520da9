//! The command line: flags, commands, and what they print. `run` starts the sidecar, which is in `revkeeper-sidecar`.

mod commands;
mod failure;
mod flags;
mod kubeconfig;
mod listing;
mod logging;
mod output;
mod permissions;
mod policy;
mod registry;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::{Builder, Runtime};

use self::flags::Command;

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = flags::Cli::parse();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_the_heap_small();
    #[expect(unsafe_code, reason = "no thread has been started yet")]
    unsafe {
        kubeconfig::proxy::drop_empty_exemptions();
    }
    // Fails only if a provider is installed already.
    let _ = crypto().install_default();
    let outcome = runtime_for(&cli.command).map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::dispatch(cli));
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| failure::report(&error))
}

/// A command that only lists and reports gets one thread, so that no piece of a list has to be passed between two.
/// Pages are decoded, and the module runs, on the runtime's blocking threads either way.
fn runtime_for(command: &Command) -> std::io::Result<Runtime> {
    use Command::{Explain, Scan, Simulate, Status, Tree};
    match command {
        Scan(_) | Status(_) | Tree(_) | Explain(_) | Simulate(_) => Builder::new_current_thread().enable_all().build(),
        _ => Runtime::new(),
    }
}

/// glibc gives each thread a heap of its own, where no other can reuse what it frees: some 30 MiB on a large cluster.
/// And once it has freed a large buffer, such as a page of a list, it takes the next from the heap and keeps the gap.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt takes two integers, and this runs before any thread is started")]
fn keep_the_heap_small() {
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 * 1024);
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is kube's default and builds with cc alone")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
