//! `scan`: print the plan.

use std::process::ExitCode;

use anyhow::Result;
use futures::TryStreamExt;

use super::source;
use crate::{
    cli::{Connection, Scan},
    logging,
    output::{self, Report},
};

const FINDINGS: u8 = 3;

pub async fn run(connection: &Connection, args: &Scan) -> Result<ExitCode> {
    logging::start(tracing::Level::WARN.into());
    let evaluator = args.policy.start(connection).await?;
    let found = source::read(connection, &args.source, args.digest.load()?, None).await?;

    let mut report = Report::new(&found);
    let mut families = std::pin::pin!(found.evaluate_all(&evaluator));
    while let Some(family) = families.try_next().await? {
        report.add(family.plan);
    }
    output::print(args.output, &report)?;
    Ok(if args.fail_on_findings && !report.directives.is_empty() { FINDINGS.into() } else { ExitCode::SUCCESS })
}
