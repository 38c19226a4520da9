//! JSON values, one after another.

use std::{
    cell::RefCell,
    io::{self, BufReader, Read},
};

use serde_json::error::Category;

use super::{
    CUT_OFF, Error,
    indents::{Indents, Unindented},
    objects::Reading,
};
use crate::decode::{self, MAX_DEPTH};

pub fn read(document: impl Read, reading: &mut Reading<'_>) -> Result<(), Error> {
    let indents = RefCell::default();
    let fault = |error| fault(&error, &indents.borrow());
    let input = Shallow { inner: Unindented::new(document, &indents), depth: 0, in_string: false, escaped: false };
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(64 << 10, input));
    loop {
        reading.root(&mut json).map_err(fault)?;
        // `end` only peeks, so after its complaint about trailing characters the next value is still there.
        match json.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => return Err(fault(error)),
            Err(_) => {}
        }
    }
}

fn fault(error: &serde_json::Error, indents: &Indents) -> Error {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let cause = match error.classify() {
        Category::Eof => format!("{CUT_OFF}: the JSON ends in the middle"),
        Category::Syntax => format!("invalid JSON: {message}"),
        Category::Data | Category::Io => decode::without_values(message),
    };
    Error::new(
        (error.line() > 0).then(|| (error.line() as u64, (indents.of(error.line()) + error.column()) as u64)),
        cause,
    )
}

/// Fails at the bracket that nests too deep. The parser has a limit too, but not for the fields that it skips.
struct Shallow<R> {
    inner: R,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

/// By byte. One look here passes over all the others.
static MATTERS: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'"' | b'\\' | b'{' | b'}' | b'[' | b']');
        byte += 1;
    }
    table
};

impl<R: Read> Read for Shallow<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.depth > MAX_DEPTH {
            return Err(io::Error::other(decode::too_deep()));
        }
        let length = self.inner.read(buffer)?;
        for (at, byte) in buffer[..length].iter().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                _ if !MATTERS[usize::from(*byte)] => {}
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => self.escaped = *byte == b'\\',
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                b'{' | b'[' => {
                    self.depth += 1;
                    if self.depth > MAX_DEPTH {
                        return Ok(at + 1);
                    }
                }
                _ => {}
            }
        }
        Ok(length)
    }
}
