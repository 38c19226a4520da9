//! How a command ends when it cannot do its job.

use std::{
    fmt::Display,
    fs::File,
    io::{Read, Write},
    path::Path,
    process::ExitCode,
};

use revkeeper_policy::text::printable;

/// The user's mistake rather than ours or the cluster's: exit code 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(String);

pub fn bad_input(message: impl Display) -> anyhow::Error {
    BadInput(message.to_string()).into()
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    let _ = writeln!(std::io::stderr(), "error: {}", printable(&format!("{error:#}")));
    ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
}

/// The start of a file that should be small: more than any reader takes, but a device is not read for ever.
pub fn read_small(path: &Path) -> anyhow::Result<Vec<u8>> {
    const MOST_BYTES: u64 = 4 * 1024 * 1024;
    let mut bytes = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    outcome.map(|_| bytes).map_err(|error| bad_input(format!("{}: {error}", path.display())))
}
