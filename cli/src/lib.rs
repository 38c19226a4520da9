//! The command line: flags, commands, and what they print. `run` starts the sidecar, which is in `revkeeper-sidecar`.

mod commands;
mod failure;
mod flags;
mod kubeconfig;
mod listing;
mod logging;
#[cfg(feature = "wasm")]
mod module;
mod output;
mod permissions;
mod policy;
#[cfg(feature = "wasm")]
mod registry;

use std::{env, path::PathBuf, process::ExitCode};

use clap::Parser;
use revkeeper_sidecar::cluster::Client;
use tokio::runtime::{Builder, Runtime};

use self::{
    commands::{Stop, completion},
    flags::{Cli, Command},
};

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_the_heap_small();
    #[expect(unsafe_code, reason = "no thread has been started yet")]
    unsafe {
        kubeconfig::proxy::drop_empty_exemptions();
    }
    // Fails only if a provider is installed already.
    let _ = crypto().install_default();
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let called_as = program.file_stem().unwrap_or_default();
    match completion::answer(called_as) {
        Ok(false) => {}
        Ok(true) => return ExitCode::SUCCESS,
        Err(error) => return failure::report(&error),
    }
    let shown_as = if called_as == "kubectl-revkeeper" { "kubectl revkeeper" } else { "revkeeper" };
    let cli = Cli::parse_from([shown_as.into()].into_iter().chain(env::args_os().skip(1)));
    let outcome = runtime_for(&cli.command).map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(run_with_log(cli));
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| failure::report(&error))
}

/// Runs a command within another program, which supplies the cluster, the clock, the log, and the request to stop.
pub async fn run_within(
    arguments: Vec<String>,
    client: Client,
    stop: impl Future<Output = ()> + Send + 'static,
) -> anyhow::Result<ExitCode> {
    let mut cli = Cli::try_parse_from(arguments)?;
    cli.connection.client = client.into();
    commands::dispatch(cli, Stop::When(Box::pin(stop))).await
}

/// The sidecar's log has a thread, and has to be emptied at the end. Each other command starts its own.
async fn run_with_log(cli: Cli) -> anyhow::Result<ExitCode> {
    let Command::Run(args) = &cli.command else { return commands::dispatch(cli, Stop::OnSignal).await };
    let log = logging::Queued::start(args.log_format, args.log_level);
    let outcome = tokio::select! {
        outcome = commands::dispatch(cli, Stop::OnSignal) => outcome,
        never = log.report_gaps() => never,
    };
    log.finish().await;
    outcome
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
