//! One file for each command.

mod run;
mod scan;
mod sweep;

use std::process::ExitCode;

use anyhow::Result;

use crate::{
    cli::{Cli, Command, Connection, Policy},
    evaluator::Evaluator,
    output::note,
};

pub async fn dispatch(Cli { connection, command }: Cli) -> Result<ExitCode> {
    match command {
        Command::Scan(args) => scan::run(&connection, &args).await,
        Command::Sweep(args) => sweep::run(&connection, &args).await,
        Command::Run(args) => run::run(&connection, &args).await,
    }
}

impl Policy {
    async fn start(&self, connection: &Connection) -> Result<Evaluator> {
        let evaluator = Evaluator::start(self.policy.as_deref(), self.settings.as_deref()).await?;
        if let Some(settings) = evaluator.settings() {
            for namespace in connection.namespace.iter().filter(|namespace| settings.excludes(namespace)) {
                note(format!("warning: namespace {namespace} is in excludeNamespaces, so nothing in it is judged"));
            }
        }
        Ok(evaluator)
    }
}
