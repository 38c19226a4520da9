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

/// The input as UTF-8 without a byte order mark. Bytes that spell no character become U+FFFD, as in kubectl.
pub fn text(mut input: impl Read) -> Result<impl Read, String> {
    let mut head = Vec::new();
    input.by_ref().take(4).read_to_end(&mut head).map_err(|error| unreadable(&error))?;
    // The decoder goes by the mark, so one is supplied where it is missing. JSON and YAML both start in ASCII.
    let mark: &[u8] = match head[..] {
        [0x1f, 0x8b, ..] => {
            return Err("this is gzip data; unpack it first: a .tar.gz with tar xf, and any other with gunzip".into());
        }
        [b'P', b'K', 3, 4] => return Err("this is a zip archive; unpack it first".into()),
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] | [1..=0xff, 0, 0, 0] | [0, 0, 0, 1..=0xff] => {
            return Err("this is UTF-32 or binary data; save it as UTF-8".into());
        }
        [0, 0, ..] | [b'k', b'8', b's', 0] => return Err("this is binary data, not JSON or YAML".into()),
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => &[],
        [_, 0, ..] => &[0xff, 0xfe],
        [0, _, ..] => &[0xfe, 0xff],
        [b'`', b'`', b'`', ..] => return Err("this is in a Markdown code fence; remove the ``` lines".into()),
        _ => &[0xef, 0xbb, 0xbf],
    };
    Ok(DecodeReaderBytesBuilder::new().strip_bom(true).build(mark.chain(io::Cursor::new(head)).chain(input)))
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
