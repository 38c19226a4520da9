//! From bytes as people save them to UTF-8, and the YAML dialect that dumps and settings share.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use revkeeper_policy::text::clip;
use serde_saphyr::{NonFiniteFloatPolicy, Options, UserMessageFormatter, budget::BudgetBreach};

/// How deep maps and lists may nest.
pub const MAX_DEPTH: usize = 100;
/// How many keys and values the aliases of one YAML document may stand for.
pub const MAX_ALIASED: usize = 1_000_000;
/// How many anchors, and how many aliases, it may have.
const MAX_ALIASES: usize = 50_000;
/// How much text those may stand for.
pub const MAX_ALIASED_BYTES: usize = 64 << 20;

pub const NOT_TEXT: &str = "this is not UTF-8, and has no byte order mark; if it is text, save it as UTF-8, and if it is \
                            binary data such as a gzip or zip file, unpack it first: a .tar.gz with tar xf";

/// The input without its byte order mark, and turned into UTF-8 if that mark says UTF-16.
pub fn text(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(input)
}

/// Neither JSON nor YAML allows a zero byte. The piece may begin or end in the middle of a character.
pub fn is_text(piece: &[u8]) -> bool {
    let continuing = piece.iter().take(3).take_while(|byte| **byte & 0xc0 == 0x80).count();
    memchr::memchr(0, piece).is_none()
        && str::from_utf8(&piece[continuing..]).err().is_none_or(|error| error.error_len().is_none())
}

/// For a file that is read whole.
pub fn to_string(input: impl Read) -> Result<String, String> {
    match io::read_to_string(text(input)) {
        Ok(text) if !text.contains('\0') => Ok(text),
        Err(error) if error.kind() != io::ErrorKind::InvalidData => Err(unreadable(&error)),
        _ => Err(NOT_TEXT.into()),
    }
}

pub fn unreadable(error: &io::Error) -> String {
    format!("could not be read: {error}")
}

pub fn too_deep() -> String {
    format!("maps and lists are nested more than {MAX_DEPTH} deep")
}

pub fn too_much_aliased() -> String {
    let mebibytes = MAX_ALIASED_BYTES >> 20;
    format!(
        "too many YAML anchors and aliases; there may be {MAX_ALIASES}, which together stand for {MAX_ALIASED} values and {mebibytes} MiB"
    )
}

/// Callers limit the size themselves, so of the parser's own budgets only those for nesting and aliases are left.
/// `string_bytes` is what all strings together may come to.
pub fn yaml_options(string_bytes: usize) -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: string_bytes,
            max_depth: MAX_DEPTH,
            max_aliases: MAX_ALIASES,
            max_anchors: MAX_ALIASES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
        strict_booleans: true,
        ignore_binary_tag_for_string: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    }
}

/// Line and column, both counted from one.
pub type Place = (u64, u64);

/// The place of a YAML error, and its cause without the text around it.
pub fn yaml_fault(error: &serde_saphyr::Error) -> (Option<Place>, String) {
    use serde_saphyr::{Error, MessageFormatter};

    let place = error.location().map(|at| (at.line(), at.column()));
    let cause = match (error.original_error(), error.budget_breach()) {
        (_, Some(BudgetBreach::Depth { .. })) => too_deep(),
        (Error::ExternalMessage { msg, .. }, _) if msg.contains("recursion limit") => too_deep(),
        (Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. }, _) | (_, Some(_)) => {
            too_much_aliased()
        }
        (error, _) => without_values(&UserMessageFormatter.format_message(error)),
    };
    (place, cause)
}

/// A parser's message without the string it quotes, which could be a password, and without Rust's type names.
pub fn without_values(message: &str) -> String {
    let message = [("i64", "a whole number"), ("u32", "a whole number, zero or more")].iter().fold(
        message.to_owned(),
        |message, (name, words)| {
            let expected = format!("expected {words}");
            message.replace(&format!("expected {name}"), &expected).replace(&format!("invalid {name}"), &expected)
        },
    );
    match (message.split_once("string \""), message.rsplit_once(", expected ")) {
        (Some((before, _)), Some((_, expected))) => format!("{before}a string, expected {}", clip(expected, 80)),
        _ => clip(&message, 200).into(),
    }
}
