//! Log lines, on standard error.

use std::{fmt, io, time::Duration};

use revkeeper_policy::text::printable;
use tracing::{field::Field, level_filters::LevelFilter};
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    Layer,
    field::MakeExt,
    filter::Targets,
    fmt::format::{Writer, debug_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use crate::{flags::LogFormat, output::escaped};

/// Only revkeeper's own crates are logged: its libraries would print request bodies and a module's own text.
const OWN_CRATES: &str = "revkeeper";
/// Enough for the findings of a first plan to arrive faster than a busy reader takes them.
const MOST_WAITING_LINES: usize = 10_000;
const FLUSH_WITHIN: Duration = Duration::from_secs(1);

pub fn start(level: LevelFilter) {
    start_with(LogFormat::Text, Targets::new().with_target(OWN_CRATES, level), io::stderr);
}

/// Errors, and of the warnings only those about a lookup that is not allowed.
pub fn start_for_lookups() {
    let lookups = ("revkeeper_sidecar::planning::lookups", LevelFilter::WARN);
    start_with(LogFormat::Text, Targets::new().with_targets([(OWN_CRATES, LevelFilter::ERROR), lookups]), io::stderr);
}

/// The sidecar's log. A sidecar must go on when nobody reads it, so lines are dropped rather than waited for.
pub struct Queued {
    worker: WorkerGuard,
    dropped: ErrorCounter,
}

impl Queued {
    pub fn start(format: LogFormat, level: LevelFilter) -> Self {
        let (queue, worker) =
            NonBlockingBuilder::default().buffered_lines_limit(MOST_WAITING_LINES).finish(io::stderr());
        let dropped = queue.error_counter();
        start_with(format, Targets::new().with_target(OWN_CRATES, level), move || queue.clone());
        Self { worker, dropped }
    }

    /// Says in the log how many lines it lacks, once there is room again.
    pub async fn report_gaps(&self) -> ! {
        let mut reported = 0;
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let dropped = self.dropped.dropped_lines();
            if dropped > reported {
                tracing::error!(
                    lines = dropped - reported,
                    "dropped log lines, because standard error was not being read"
                );
                if self.dropped.dropped_lines() == dropped {
                    reported = dropped;
                }
            }
        }
    }

    /// Gives the waiting lines a moment to be written.
    pub async fn finish(self) {
        _ = tokio::time::timeout(FLUSH_WITHIN, tokio::task::spawn_blocking(|| drop(self.worker))).await;
    }
}

fn start_with<W: io::Write + 'static>(
    format: LogFormat,
    targets: Targets,
    out: impl Fn() -> W + Send + Sync + 'static,
) {
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    let lines = match format {
        LogFormat::Text => lines.with_writer(out).fmt_fields(debug_fn(write_field).delimited(" ")).boxed(),
        LogFormat::Json => lines.with_writer(move || EscapedJson(out())).json().flatten_event(true).boxed(),
    };
    let _ = tracing_subscriber::registry().with(targets).with(lines).try_init();
}

/// It is given each line whole.
struct EscapedJson<W>(W);

impl<W: io::Write> io::Write for EscapedJson<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write_all(escaped(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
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
