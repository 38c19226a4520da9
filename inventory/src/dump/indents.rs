//! Most of kubectl's JSON is indentation, and the parser takes a stream a byte at a time. So it is not shown any.

use std::{
    cell::RefCell,
    io::{self, Read},
};

/// What was taken from the latest lines, so that an error can still name its column.
#[derive(Default)]
pub struct Indents {
    /// How many lines were forgotten. The first line is left as it is, and does not count.
    forgotten: usize,
    widths: Vec<usize>,
}

impl Indents {
    /// The first line is 1.
    pub fn of(&self, line: usize) -> usize {
        line.checked_sub(self.forgotten + 2).and_then(|at| self.widths.get(at)).copied().unwrap_or_default()
    }
}

pub struct Unindented<'a, R> {
    inner: R,
    indents: &'a RefCell<Indents>,
    is_in_indent: bool,
}

impl<'a, R> Unindented<'a, R> {
    pub fn new(inner: R, indents: &'a RefCell<Indents>) -> Self {
        Self { inner, indents, is_in_indent: false }
    }

    /// Returns the length of what is left.
    fn unindent(&mut self, text: &mut [u8]) -> usize {
        let Indents { forgotten, widths } = &mut *self.indents.borrow_mut();
        // The parser has used up all that it was given, and is at most a line behind.
        *forgotten += widths.drain(..widths.len().saturating_sub(2)).len();
        let (mut from, mut kept) = (0, 0);
        while from < text.len() {
            if let Some(width) = widths.last_mut().filter(|_| self.is_in_indent) {
                let spaces = leading_spaces(&text[from..]);
                *width += spaces;
                from += spaces;
                if from == text.len() {
                    break;
                }
            }
            let line_break = memchr::memchr(b'\n', &text[from..]);
            let end = line_break.map_or(text.len(), |at| from + at + 1);
            text.copy_within(from..end, kept);
            (from, kept) = (end, kept + end - from);
            self.is_in_indent = line_break.is_some();
            widths.extend(line_break.map(|_| 0));
        }
        kept
    }
}

fn leading_spaces(text: &[u8]) -> usize {
    let whole = 4 * text.as_chunks().0.iter().take_while(|level| *level == b"    ").count();
    whole + text[whole..].iter().take_while(|byte| **byte == b' ').count()
}

impl<R: Read> Read for Unindented<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.inner.read(buffer)?;
            let kept = self.unindent(&mut buffer[..length]);
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wherever_the_text_is_cut_it_loses_only_its_indentation_and_a_fault_keeps_its_place() {
        let text = "  {\n    \"a  b\": [\n\n          1,\r\n      2, x\n    ]\n}";
        let expected = serde_json::from_reader::<_, serde_json::Value>(text.as_bytes()).unwrap_err();
        for piece in 1..=text.len() {
            let indents = RefCell::default();
            let input = || io::BufReader::with_capacity(piece, Unindented::new(text.as_bytes(), &indents));

            let fault = serde_json::from_reader::<_, serde_json::Value>(input()).unwrap_err();
            let column = indents.take().of(fault.line()) + fault.column();

            assert_eq!((fault.line(), column), (expected.line(), expected.column()), "{piece}");
            let left: Vec<u8> = input().bytes().map(Result::unwrap).collect();
            assert_eq!(left, b"  {\n\"a  b\": [\n\n1,\r\n2, x\n]\n}");
        }
    }
}
