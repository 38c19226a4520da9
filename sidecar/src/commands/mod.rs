//! One file for each command. These turn flags into calls, and results into output.

mod doctor;
mod migrate;
mod names;
mod ownership;
mod restart;
mod run;
mod scan;
mod source;
mod sweep;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::{
    cli::{Cli, Command, Connection, Digest, Limits, Migrate, Policy, ownership::Simulate},
    config::DigestKey,
    evaluator::{self, Evaluator},
    output::{self, note},
    writer,
};

pub async fn dispatch(Cli { connection, command }: Cli) -> Result<ExitCode> {
    match command {
        Command::Scan(args) => scan::run(&connection, &args).await,
        Command::Sweep(args) => sweep::run(&connection, &args).await,
        Command::Restart(args) => restart::run(&connection, &args).await,
        Command::Migrate(Migrate::Wave(args)) => migrate::wave(&connection, &args).await,
        Command::Doctor(args) => doctor::run(&connection, &args).await,
        Command::Run(args) => run::run(&connection, &args).await,
        Command::Tree(args) => ownership::tree(&connection, &args).await,
        Command::Explain(args) => ownership::explain(&connection, &args).await,
        Command::Simulate(Simulate::Delete(args)) => ownership::simulate(&connection, &args).await,
        Command::Completions { shell } => {
            // Straight to standard output, a closed pipe would be a panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "revkeeper", &mut script);
            output::to_stdout(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}

impl Digest {
    fn load(&self) -> Result<DigestKey> {
        DigestKey::load(self.digest_key_file.as_deref())
    }
}

impl Limits {
    fn for_writer(&self) -> writer::Limits {
        writer::Limits { writes_per_second: self.max_writes_per_second, live_removals: self.max_live_removals }
    }
}

impl Policy {
    async fn start(&self, connection: &Connection) -> Result<Evaluator> {
        let evaluator = Evaluator::start(evaluator::Options {
            policy: self.policy.as_deref(),
            settings: self.settings.as_deref(),
            plain_http: self.policy_plain_http,
            patience: self.policy_wait,
        })
        .await?;
        if let Some(settings) = evaluator.settings() {
            for namespace in connection.namespace.iter().filter(|namespace| settings.excludes(namespace)) {
                note(format!("warning: namespace {namespace} is in excludeNamespaces, so nothing in it is judged"));
            }
        }
        Ok(evaluator)
    }
}
