//! Log lines, on standard error.

use std::fmt;

use revkeeper_policy::text::printable;
use tracing::{field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    field::MakeExt,
    filter::Targets,
    fmt::format::{Writer, debug_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// Only revkeeper's own events are logged: its libraries would print request bodies and a module's own text.
pub fn start(level: LevelFilter) {
    let fields = debug_fn(write_field).delimited(" ");
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).fmt_fields(fields);
    let _ = tracing_subscriber::registry().with(Targets::new().with_target("revkeeper", level)).with(lines).try_init();
}

/// Every value goes through here, so nothing from the cluster can start a line of its own or move a cursor.
fn write_field(writer: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let value = format!("{value:?}");
    match field.name() {
        "message" => writer.write_str(&printable(&value)),
        name => write!(writer, "{name}={}", printable(&value)),
    }
}
