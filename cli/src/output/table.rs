//! Aligned columns, as kubectl prints them.

use std::io::{self, Write};

use revkeeper_policy::text::printable;

use super::style::{PLAIN, Style, paint};

pub type Cell = (String, Style);

pub fn write<const N: usize>(
    out: &mut dyn Write,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows = std::iter::once(header.map(String::from)).chain(rows);
    write_styled(out, "", &rows.map(|row| row.map(|cell| (cell, PLAIN)).into()).collect::<Vec<_>>())
}

pub fn write_styled(out: &mut dyn Write, indent: &str, rows: &[Vec<Cell>]) -> io::Result<()> {
    let width = |text: &str| printable(text).chars().count();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, (text, _)) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(width(text)).min(300);
    }
    for row in rows {
        let mut line = String::from(indent);
        for ((text, style), column) in row.iter().zip(&widths) {
            line += &paint(text, *style);
            line.extend(std::iter::repeat_n(' ', column.saturating_sub(width(text)) + 3));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// A header row.
pub fn titles(titles: &[&str]) -> Vec<Cell> {
    titles.iter().map(|title| (title.to_string(), super::style::BOLD)).collect()
}
