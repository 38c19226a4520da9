//! Printing. Text from the cluster is escaped in every format, and a closed pipe is not an error.

pub mod causes;
mod drain;
mod explanation;
pub mod live;
pub mod progress;
pub mod prose;
mod report;
mod simulation;
mod status;
mod style;
pub mod table;
mod tree;

use std::{
    collections::HashSet,
    io::{self, BufWriter, Write},
};

use anyhow::{Context, Result};
use revkeeper_policy::{
    protocol::Target,
    text::{RUNNER_COMMANDS, is_unprintable, printable},
};
use serde::Serialize;

pub use self::{
    drain::{Drain, DrainEntry, Subject},
    explanation::ExplanationView,
    report::{NotFollowed, Report, SweepResult},
    status::{Entry, Statuses},
    tree::TreeView,
};
use crate::{failure::bad_input, flags::Format};

/// Something that a command prints, as text for people or as data.
pub trait Printable: Serialize {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;

    /// The objects that it lists, for a command that takes `-o name`.
    fn objects(&self) -> Option<Vec<&Target>> {
        None
    }
}

pub fn print(format: Format, value: &impl Printable) -> Result<()> {
    let data = match format {
        Format::Table | Format::Wide => return to_stdout(|out| value.write_text(out)),
        Format::Json => escaped(&serde_json::to_string_pretty(value)?) + "\n",
        Format::Yaml => yaml(value)?,
        Format::Name => names(&value.objects().ok_or_else(|| bad_input("-o name is not for --node; use -o json"))?),
    };
    to_stdout(|out| out.write_all(data.as_bytes()))
}

/// As kubectl prints them, each once.
fn names(objects: &[&Target]) -> String {
    let mut seen = HashSet::new();
    let line = |Target { kind, name, .. }: &Target| {
        format!("{}/{}\n", format!("{}.{}", kind.singular(), kind.group()).trim_end_matches('.'), printable(name))
    };
    objects.iter().copied().filter(|target| seen.insert(*target)).map(line).collect()
}

pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

/// JSON escapes only the first 32 controls. The rest can occur only inside strings, where an escape means the same.
pub fn escaped(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && is_unprintable(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    RUNNER_COMMANDS.iter().fold(safe, |safe, command| safe.replace(command, &command.replace('[', "\\u005b")))
}

/// JSON is YAML too, and stands in for it if the text has a character or a command that the YAML writer would leave bare.
fn yaml(value: &impl Serialize) -> Result<String> {
    let yaml = serde_saphyr::to_string(value)?;
    let has_command = yaml.contains("##") || yaml.lines().any(|line| line.trim_start().starts_with("::"));
    if has_command || yaml.contains(|c| c != '\n' && is_unprintable(c)) {
        return Ok(escaped(&serde_json::to_string_pretty(value)?) + "\n");
    }
    Ok(yaml)
}

pub fn show_on_stderr(value: &impl Printable) {
    let _ = value.write_text(&mut io::stderr().lock());
}

pub fn line(text: &str) {
    let _ = writeln!(io::stdout(), "{}", printable(text));
}

/// A remark for the person at the terminal, kept out of the output proper.
pub fn note(text: impl AsRef<str>) {
    progress::erase();
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{} [y/N] ", printable(question))?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).context("cannot read the answer")? == 0 {
        note("");
        return Err(bad_input("standard input gave no answer, so nothing was changed; --yes skips the question"));
    }
    Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
}
