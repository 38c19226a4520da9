//! Colour: only on a terminal, and as `NO_COLOR` and `CLICOLOR_FORCE` say. It never carries a meaning alone.

use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;
pub use anstyle::Style;
use revkeeper_policy::{family::Standing, text::printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.bold();
pub const DIM: Style = PLAIN.dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();

static ENABLED: LazyLock<bool> = LazyLock::new(|| AutoStream::choice(&std::io::stdout()) != ColorChoice::Never);

/// The text, made safe for a terminal, in that style.
pub fn paint(text: &str, style: Style) -> String {
    let style = if *ENABLED && !text.is_empty() { style } else { PLAIN };
    format!("{style}{}{style:#}", printable(text))
}

pub fn of_standing(standing: Standing) -> Style {
    match standing {
        Standing::Current => GREEN,
        Standing::Outgoing => YELLOW,
        Standing::Retired => AnsiColor::Blue.on_default(),
        Standing::Orphaned => MAGENTA,
        Standing::Dangling => RED,
        Standing::Unknown => AnsiColor::Cyan.on_default(),
        Standing::Foreign => DIM,
    }
}
