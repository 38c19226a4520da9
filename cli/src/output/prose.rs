//! Long text on a screen of limited width.

use std::io::{self, IsTerminal, Write};

use revkeeper_policy::text::{clip, printable};
use terminal_size::Width;

/// Where the output is no terminal: the width of prose, and the most that a table's last column takes.
const PROSE_WIDTH: usize = 120;
const LAST_COLUMN: usize = 160;
const LEAST_LAST_COLUMN: usize = 40;

fn terminal_width() -> Option<usize> {
    let size = if io::stdout().is_terminal() { terminal_size::terminal_size() } else { None };
    size.map(|(Width(columns), _)| columns.into())
}

/// Cuts the last cell of each row so that the table fits. Returns whether that cut anything.
pub fn fit_last_column<const N: usize>(header: [&str; N], rows: &mut [[String; N]]) -> bool {
    let widest =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(header[column].len(), usize::max);
    let taken: usize = (0..N - 1).map(|column| widest(column) + 3).sum();
    let room = terminal_width().map_or(LAST_COLUMN, |width| width.saturating_sub(taken + 1).max(LEAST_LAST_COLUMN));
    let mut has_cut = false;
    for cell in rows.iter_mut().map(|row| &mut row[N - 1]).filter(|cell| cell.chars().count() > room) {
        *cell = clip(cell, room - "...".len()).into_owned();
        has_cut = true;
    }
    has_cut
}

/// The cause is folded at spaces. The fix is not, since it may be a command to paste.
pub fn write_cause_and_fix(out: &mut dyn Write, title: &str, cause: &str, fix: &str) -> io::Result<()> {
    const INDENT: usize = "  cause: ".len();
    let width = terminal_width().unwrap_or(PROSE_WIDTH).clamp(LEAST_LAST_COLUMN, PROSE_WIDTH) - INDENT;
    write!(out, "{}\n  cause:", printable(title))?;
    let mut used = 0;
    for word in printable(cause).split(' ') {
        let length = word.chars().count();
        if used > 0 && used + length > width {
            write!(out, "\n{:1$}", "", INDENT - 1)?;
            used = 0;
        }
        write!(out, " {word}")?;
        used += length + 1;
    }
    writeln!(out)?;
    if !fix.is_empty() {
        writeln!(out, "  fix:   {}", printable(fix))?;
    }
    Ok(())
}
