//! Aligned columns, as kubectl prints them.

use std::io::{self, Write};

use revkeeper_policy::text::printable;

pub fn write<const N: usize>(
    out: &mut dyn Write,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows = rows.map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<[String; N]> = std::iter::once(header.map(String::from)).chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(300));
    for row in &rows {
        for (cell, width) in row.iter().zip(widths).take(N - 1) {
            write!(out, "{cell:width$}   ")?;
        }
        writeln!(out, "{}", row[N - 1])?;
    }
    Ok(())
}
