//! Cutting the text into documents, and what can be told about it line by line: its size, and kubectl's other output.
//!
//! YAML allows `---` at the start of a line only between documents, and JSON not at all, so no parser is needed.

use std::io::{self, BufRead, BufReader, Read};

use revkeeper_policy::text::clip;

use super::{CUT_OFF, Error, HOW, MAX_BYTES, MAX_OBJECT_BYTES, UNFINISHED_LIST, logs::Logs, meter::Meter};
use crate::decode;

/// Longer lines are taken in pieces.
const PIECE: u64 = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const KUBECTL_MESSAGES: [&str; 7] = [
    "error: ",
    "Error from server",
    "Warning: ",
    "No resources found",
    "The connection to the server",
    "Unable to connect to the server",
    "kubectl : ",
];

/// Reads as the current document, until [`Documents::advance`] moves to the next.
pub struct Documents<'a> {
    input: BufReader<&'a mut dyn Read>,
    /// Text that was taken from the input, and how much of that was passed on.
    piece: Vec<u8>,
    passed: usize,
    /// Whether the piece is the start of the next document, or the input has ended.
    ended: bool,
    line: u64,
    mid_line: bool,
    /// Whether indented lines need no look of their own, as in JSON.
    takes_blocks: bool,
    pub logs: Logs,
    meter: &'a Meter,
    seen: Seen,
    fault: Option<Error>,
}

/// The unindented YAML keys of the current document.
#[derive(Default)]
struct Seen {
    api_version: bool,
    items: bool,
    kind: bool,
}

pub struct Start {
    pub line: u64,
    pub is_json: bool,
}

impl<'a> Documents<'a> {
    pub fn new(input: &'a mut dyn Read, meter: &'a Meter) -> Self {
        Self {
            input: BufReader::with_capacity(PIECE as usize, input),
            piece: Vec::new(),
            passed: 0,
            ended: false,
            line: 0,
            mid_line: false,
            takes_blocks: false,
            logs: Logs::default(),
            meter,
            seen: Seen::default(),
            fault: None,
        }
    }

    /// Moves to the first line of the next document that is not empty.
    pub fn advance(&mut self) -> Result<Option<Start>, Error> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        self.takes_blocks = false;
        let mut in_comment = false;
        loop {
            let text = self.piece[self.passed..].trim_ascii_start();
            in_comment |= text.starts_with(b"#") || text.starts_with(b"%YAML");
            if !in_comment && !text.is_empty() {
                break;
            }
            in_comment &= self.mid_line;
            if !self.take_piece()? {
                return Ok(None);
            }
        }
        let line = self.line;
        (self.ended, self.seen) = (false, Seen::default());
        self.seen.note(&self.piece[self.passed..]);
        if let Some(cause) = other_output(&self.piece[self.passed..]) {
            return Err(self.error(format!("{cause}; {HOW}")));
        }
        // A brace alone does not tell: YAML's flow style, which `-o kyaml` prints, leaves its keys unquoted.
        while first_inside(&self.piece[self.passed..]) == Some(None) && self.extend_piece()? {}
        let is_json = matches!(first_inside(&self.piece[self.passed..]), Some(None | Some(b'"' | b'}' | b']')));
        self.takes_blocks = is_json;
        Ok(Some(Start { line, is_json }))
    }

    /// What is wrong with the text itself, which explains more than a parser's complaint about it.
    pub fn fault(&mut self) -> Option<Error> {
        let cut_off = self.ended && self.seen.items && !self.seen.kind;
        let cause = || format!("{CUT_OFF}: {UNFINISHED_LIST}");
        self.fault.take().or_else(|| cut_off.then(|| self.error(cause())))
    }

    fn error(&self, cause: String) -> Error {
        Error::new(Some((self.line.max(1), 1)), cause)
    }

    /// Replaces the piece with the next, noting whether the document ends before it. False at the end of the input.
    fn take_piece(&mut self) -> Result<bool, Error> {
        let starts_line = !self.mid_line;
        self.piece.clear();
        self.passed = 0;
        if starts_line && self.takes_blocks && !self.logs.is_open() && self.take_block()? {
            return Ok(true);
        }
        if !self.extend_piece()? {
            self.ended = true;
            return Ok(false);
        }
        if self.logs.take(&self.piece, starts_line)
            || (starts_line && self.piece.starts_with(b"Cluster info dumped to"))
        {
            (self.passed, self.ended) = (self.piece.len(), true);
            self.meter.object_bytes.set(0);
            return Ok(true);
        }
        if !decode::is_text(&self.piece) {
            return Err(self.error(decode::NOT_TEXT.into()));
        }
        if let Some(at) = false_number(&self.piece) {
            self.piece.splice(at..at, *b"!!str ");
        }
        if !starts_line || self.piece.starts_with(b" ") {
            return Ok(true);
        }
        // Each of several files that were joined keeps its byte order mark.
        if self.piece.starts_with(BYTE_ORDER_MARK) {
            self.passed = BYTE_ORDER_MARK.len();
        }
        let line = &self.piece[self.passed..];
        if KUBECTL_MESSAGES.iter().any(|message| line.starts_with(message.as_bytes())) {
            let message = String::from_utf8_lossy(line);
            let message = clip(message.trim_end(), 160);
            return Err(self.error(format!("this is a message from kubectl, not part of a dump: {message}")));
        }
        let is_marker = line.starts_with(b"---") || line.starts_with(b"...");
        if is_marker && line.get(3).is_none_or(u8::is_ascii_whitespace) {
            (self.passed, self.ended) = (self.passed + 3, true);
        } else if self.seen.api_version && line.starts_with(b"apiVersion:") {
            // `kubectl get -o yaml >> dump.yaml` writes no marker.
            self.ended = true;
        } else {
            self.seen.note(line);
        }
        Ok(true)
    }

    /// Takes all the whole indented lines that are next and at hand. False if there is none.
    fn take_block(&mut self) -> Result<bool, Error> {
        let at_hand = self.input.buffer();
        let (mut length, mut lines) = (0, 0);
        for end in memchr::memchr_iter(b'\n', at_hand) {
            if at_hand[length] != b' ' {
                break;
            }
            (length, lines) = (end + 1, lines + 1);
        }
        // The line at fault is then found by itself.
        self.takes_blocks = decode::is_text(&at_hand[..length]);
        if !self.takes_blocks {
            return Ok(false);
        }
        self.piece.extend_from_slice(&at_hand[..length]);
        self.input.consume(length);
        self.line += lines;
        self.count(length as u64)
    }

    fn extend_piece(&mut self) -> Result<bool, Error> {
        let length = self.input.by_ref().take(PIECE).read_until(b'\n', &mut self.piece).map_err(unreadable)?;
        if length > 0 {
            self.line += u64::from(!self.mid_line);
            self.mid_line = !self.piece.ends_with(b"\n");
        }
        self.count(length as u64)
    }

    /// Holds the limits on size. Returns whether anything was taken.
    fn count(&mut self, length: u64) -> Result<bool, Error> {
        let Meter { total_bytes, object_bytes, .. } = self.meter;
        total_bytes.update(|bytes| bytes + length);
        object_bytes.update(|bytes| bytes + length);
        if total_bytes.get() > MAX_BYTES {
            return Err(self.error(format!("a dump may have {} GiB at most; split it by namespace", MAX_BYTES >> 30)));
        }
        if object_bytes.get() > MAX_OBJECT_BYTES {
            return Err(self.error(format!("one object may have {} MiB at most", MAX_OBJECT_BYTES >> 20)));
        }
        Ok(length > 0)
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::new(None, decode::unreadable(&error))
}

impl Read for Documents<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() && !self.ended && self.fault.is_none() {
            let length = (&self.piece[self.passed..]).read(&mut buffer[filled..])?;
            filled += length;
            self.passed += length;
            if self.passed == self.piece.len() {
                self.fault = self.take_piece().err();
            }
        }
        match &self.fault {
            Some(fault) if filled == 0 => Err(io::Error::other(fault.clone())),
            _ => Ok(filled),
        }
    }
}

impl Seen {
    fn note(&mut self, line: &[u8]) {
        self.api_version |= line.starts_with(b"apiVersion:");
        self.items |= line.starts_with(b"items:");
        self.kind |= line.starts_with(b"kind:") && line.trim_ascii_end().len() > b"kind:".len();
    }
}

/// If the text opens with brackets or a brace: what follows them, if anything does yet.
fn first_inside(text: &[u8]) -> Option<Option<u8>> {
    let text = text.trim_ascii_start();
    let opens = |byte: &u8| matches!(byte, b'{' | b'[');
    // Looking only so far keeps a file of blank lines from being searched once for each.
    let inside = || text.iter().take(1024).copied().find(|byte| !opens(byte) && !byte.is_ascii_whitespace());
    text.first().is_some_and(opens).then(|| inside().or((text.len() >= 1024).then_some(b'"')))
}

/// What the first line of a document shows it to be, if that is text for people.
fn other_output(line: &[u8]) -> Option<&'static str> {
    let line = String::from_utf8_lossy(line);
    let mut words = line.split_whitespace();
    match words.next()? {
        "NAME" | "NAMESPACE" => Some("this is kubectl's table, which leaves out owners and templates"),
        "Name:" => Some("this is the output of kubectl describe, which leaves out owners' UIDs and templates"),
        word if word.starts_with("```") => Some("this is in a Markdown code fence; remove the ``` lines"),
        _ => None,
    }
}

/// Where the line's value starts, if it is a commit hash such as `7e12345`. That is too large for a number, so kubectl
/// leaves it unquoted. The parser has no setting to keep it as text: it would read every such hash as infinity,
/// and two revisions would look the same. So this is the one thing in the input that gets a tag.
fn false_number(line: &[u8]) -> Option<usize> {
    let line = line.strip_suffix(b"\n")?.trim_ascii_end();
    let at = line.iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b'e')? + 1;
    let (before, value) = line.split_at(at);
    let is_value = value.contains(&b'e') && (before.ends_with(b": ") || before.ends_with(b"- "));
    (is_value && str::from_utf8(value).ok()?.parse::<f64>().ok()?.is_infinite()).then_some(at)
}
