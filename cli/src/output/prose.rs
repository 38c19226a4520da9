//! Long text on a screen of limited width.

use std::io::{self, IsTerminal, Write};

use revkeeper_policy::{
    protocol::Line,
    text::{clip, printable},
};
use terminal_size::Width;

use super::style::{BOLD, paint};

/// Where the output is no terminal: the width of prose, and the most that a table's last column takes.
const PROSE_WIDTH: usize = 120;
const LAST_COLUMN: usize = 160;
const LEAST_LAST_COLUMN: usize = 40;

/// `COLUMNS` comes first, as it does for `--help`.
pub fn terminal_width() -> Option<usize> {
    let size = if io::stdout().is_terminal() { terminal_size::terminal_size() } else { None };
    let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|columns| *columns > 0);
    given.or(size.map(|(Width(columns), _)| columns.into()))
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

/// The width that text is folded to.
pub fn width() -> usize {
    terminal_width().unwrap_or(PROSE_WIDTH).clamp(LEAST_LAST_COLUMN, PROSE_WIDTH)
}

/// A headline, and labelled lines under it. Text is folded at spaces. A command is not, since it is there to be pasted.
pub fn write_block(out: &mut dyn Write, title: &str, lines: &[Line]) -> io::Result<()> {
    const INDENT: usize = "  changed: ".len();
    let title = printable(title);
    // A headline that is too long breaks after its subject.
    let rows = match title.split_once(": ").filter(|_| title.chars().count() > width()) {
        Some((subject, rest)) => [folded(&format!("{subject}:"), width() - 2), folded(rest, width() - 2)].concat(),
        None => folded(&title, width()),
    };
    for (at, row) in rows.iter().enumerate() {
        writeln!(out, "{}{}", if at == 0 { "" } else { "  " }, paint(row, BOLD))?;
    }
    // In a pipe, each line stays whole for grep.
    let room = if terminal_width().is_some() { width() - INDENT } else { usize::MAX };
    for Line { label, text, command } in lines {
        let mut rows = folded(&printable(text), room);
        match (command.as_deref().map(printable), rows.last_mut()) {
            (Some(command), Some(last)) if last.chars().count() + command.chars().count() < room => {
                *last = format!("{last} {command}")
            }
            (command, _) => rows.extend(command.map(String::from)),
        }
        for (at, row) in rows.iter().enumerate() {
            let label = if at == 0 && !label.is_empty() { format!("{label}:") } else { String::new() };
            // GitHub's runner takes a line that begins with two colons for a command.
            let guard = if row.trim_start().starts_with("::") { "\\" } else { "" };
            writeln!(out, "  {label:0$}{guard}{row}", INDENT - 2)?;
        }
    }
    Ok(())
}

/// For what has no more than a cause and a fix.
pub fn cause_and_fix(cause: &str, fix: Option<&str>) -> Vec<Line> {
    // The fix may be a command, or end in one.
    let fix = fix.filter(|fix| !fix.is_empty()).map(|fix| {
        match ["kubectl ", "revkeeper "].iter().filter_map(|it| fix.find(it)).min() {
            Some(at) => Line { command: Some(fix[at..].into()), ..Line::new("fix", fix[..at].trim_end()) },
            None => Line::new("fix", fix),
        }
    });
    [Line::new("cause", cause)].into_iter().chain(fix).collect()
}

/// A word that is longer than a row has one to itself.
fn folded(text: &str, room: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|_| !text.is_empty()) {
        match rows.last_mut() {
            Some(row) if row.is_empty() || row.chars().count() + word.chars().count() < room => {
                *row = format!("{row} {word}")
            }
            _ => rows.push(word.into()),
        }
    }
    rows
}
