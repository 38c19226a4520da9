//! Log lines, on standard error.

mod backlog;

use std::{fmt, io};

use revkeeper_policy::text::printable;
use tracing::{field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer,
    field::MakeExt,
    filter::Targets,
    fmt::format::{Writer, debug_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

pub use self::backlog::Backlog;
use crate::{cli::LogFormat, output::escaped};

pub fn start(level: LevelFilter) {
    start_as(LogFormat::Text, level);
}

/// Errors, and of the warnings only those about a lookup that is not allowed.
pub fn start_for_lookups() {
    let lookups = ("revkeeper::evaluation::lookups", LevelFilter::WARN);
    start_with(LogFormat::Text, Targets::new().with_targets([("revkeeper", LevelFilter::ERROR), lookups]));
}

/// Only revkeeper's own events are logged: its libraries would print request bodies and a module's own text.
pub fn start_as(format: LogFormat, level: LevelFilter) {
    start_with(format, Targets::new().with_target("revkeeper", level));
}

fn start_with(format: LogFormat, targets: Targets) {
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    let lines = match format {
        LogFormat::Text => {
            lines.with_writer(|| Line(LogFormat::Text)).fmt_fields(debug_fn(write_field).delimited(" ")).boxed()
        }
        LogFormat::Json => lines.with_writer(|| Line(LogFormat::Json)).json().flatten_event(true).boxed(),
    };
    let _ = tracing_subscriber::registry().with(targets).with(lines).try_init();
}

/// Is given each line whole.
struct Line(LogFormat);

impl io::Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match self.0 {
            LogFormat::Text => backlog::write(line)?,
            LogFormat::Json => backlog::write(escaped(&String::from_utf8_lossy(line)).as_bytes())?,
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Every value goes through here, so nothing from the cluster can start a line of its own or move a cursor.
fn write_field(writer: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let value = format!("{value:?}");
    match field.name() {
        "message" => writer.write_str(&printable(&value)),
        name => write!(writer, "{name}={}", printable(&value)),
    }
}
