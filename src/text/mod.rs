//! Wording shared by messages, and the handling of text that came from a cluster.

pub mod log;
pub mod redact;

use std::{borrow::Cow, sync::Arc};

use sha2::{Digest, Sha256};

/// Reference-counted, so a copy is cheap and an index can share what many pods have in common.
pub type Text = Arc<str>;

/// The most of a message from the cluster that is kept, in characters. Its deciding words can come last.
pub const LONGEST_MESSAGE: usize = 1000;

/// Whether a character could move a cursor, start a log line or reorder what a reader sees.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The runners of GitHub, Azure and TeamCity take these for commands, wherever in a line they stand.
pub const RUNNER_COMMANDS: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// The text with each such character written as its escape, and with a backslash in each runner's command.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) && !text.contains("##") {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_unprintable(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    RUNNER_COMMANDS.iter().fold(safe, |safe, command| safe.replace(command, &command.replace('[', "\\["))).into()
}

/// At most `chars` characters, with an ellipsis where more followed.
pub fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}...", &text[..end]).into(),
        None => text.into(),
    }
}

/// `1 pod`, `3 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, joined, and how many were left out.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 5;
    let names: Vec<&str> = names.into_iter().collect();
    match names.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..SHOWN].join(", ")),
    }
}

/// `, saying "..."`, or nothing.
pub fn saying(output: Option<&str>) -> String {
    output.map(|output| format!(", saying \"{output}\"")).unwrap_or_default()
}

/// The part of `text` that follows `start`, up to `end` if that comes.
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(start)?;
    Some(rest.split_once(end).map_or(rest, |(part, _)| part))
}

/// A command as a shell takes it, with each word quoted as far as it has to be.
pub fn command_line(words: &[String]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| shell_escape::unix::escape(word.into())).collect();
    quoted.join(" ")
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// The first `bytes` of the SHA-256, in hex.
pub(crate) fn short_hash(text: &str, bytes: usize) -> Text {
    hex(&Sha256::digest(text)[..bytes]).into()
}

/// The candidate that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = clip(typed, 253).to_ascii_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_ascii_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= (candidate.len() / 3).max(1))
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_become_text() {
        assert_eq!(printable("a\u{1b}[2J\r\n\u{9b}\u{202e}é"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é");
    }

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clip("ééé", 2), "éé...");
        assert_eq!(clip("éé", 2), "éé");
    }
}
