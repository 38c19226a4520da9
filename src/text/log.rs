//! A container's log, cut down to the lines that say why it failed.

use anstream::adapter::strip_str;

use super::{Text, clip, redact::mask_credentials};

/// How many of a log's last lines are read. A stack trace can put so many after the error.
pub const LINES_READ: usize = 200;
/// In characters. A longer line loses its middle, since a structured one has its error last.
const LONGEST_LINE: usize = 240;
/// What the lines that are shown may take on average, in bytes.
const BYTES_PER_LINE: usize = 100;
const LEAST_BYTES: usize = 600;
const GAP: &str = "...";

const FAILURE_WORDS: [&str; 9] =
    ["panic", "fatal", "error", "exception", "cannot", "can't", "failed", "denied", "refused"];

/// Its last lines that are not empty, masked and without colours.
pub fn lines(log: &str) -> Vec<Text> {
    // Masking comes before any cut, which could part a credential from the name that gives it away.
    let plain: Vec<String> = log.split(['\n', '\r']).map(|line| strip_str(line).to_string()).collect();
    let masked = mask_credentials(&plain.join("\n"));
    let last = masked.lines().rev().map(str::trim_end).filter(|line| !line.is_empty()).take(LINES_READ);
    let mut lines: Vec<Text> = last.map(shortened).collect();
    lines.reverse();
    lines
}

fn shortened(line: &str) -> Text {
    // What is left of a key whose first line has been cut off.
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    if line.len() >= 40 && line.bytes().all(is_base64) {
        return "***".into();
    }
    let line = line.replace('\t', "  ");
    match line.char_indices().rev().nth(LONGEST_LINE / 2) {
        Some((tail, _)) if line.chars().count() > LONGEST_LINE => {
            format!("{}{}", clip(&line, LONGEST_LINE / 2), &line[tail..]).into()
        }
        _ => line.into(),
    }
}

/// At most `most` of these [`lines`]: the last, without repeats and stack frames, and the last failure in any case.
pub fn telling(lines: &[Text], most: usize) -> Vec<String> {
    let mut kept: Vec<&str> = Vec::new();
    let is_trace = |at: usize| is_frame(&lines[at], lines.get(at + 1), at.checked_sub(1).map(|at| &lines[at]));
    let has_more_than_frames = !(0..lines.len()).all(is_trace);
    // From the end, so that a line that repeats keeps its last place.
    for (at, line) in lines.iter().enumerate().rev() {
        let is_repeat = kept.iter().any(|later| differ_in_numbers(later, line));
        let is_noise = is_repeat || (has_more_than_frames && is_trace(at));
        if !is_noise {
            kept.push(line);
        }
    }
    let mut room = most.saturating_mul(BYTES_PER_LINE).max(LEAST_BYTES);
    let fits = |line: &&&str| room.checked_sub(line.len()).inspect(|rest| room = *rest).is_some();
    let shown = kept.iter().take(most).take_while(fits).count().max(1).min(kept.len());
    let (last, earlier) = kept.split_at(shown);
    let mut chosen = last.to_vec();
    if !last.iter().any(|line| is_failure(line))
        && let Some(failure) = earlier.iter().find(|line| is_failure(line))
    {
        chosen.truncate(shown.saturating_sub(2));
        chosen.extend([GAP, failure].into_iter().skip(usize::from(chosen.is_empty())));
    }
    chosen.into_iter().rev().map(String::from).collect()
}

fn is_failure(line: &str) -> bool {
    let line = line.to_lowercase();
    FAILURE_WORDS.iter().any(|word| line.contains(word))
}

/// As two lines do that differ only in their times, or in the number of the attempt.
fn differ_in_numbers(a: &str, b: &str) -> bool {
    let is_text = |c: &char| !c.is_ascii_digit();
    a.chars().filter(is_text).eq(b.chars().filter(is_text))
}

/// A line of a stack trace from Java, .NET, Node.js, Python or Go.
fn is_frame(line: &str, next: Option<&Text>, previous: Option<&Text>) -> bool {
    let is_python = |line: &str| line.trim_start().starts_with("File \"");
    let is_go = |line: &str| line.starts_with("  ") && line.contains(".go:");
    let text = line.trim_start();
    let is_indented = text.len() < line.len();
    let is_frame = text.starts_with("at ") || text.starts_with("... ") || text.starts_with(['^', '~']);
    is_indented && (is_frame || is_python(line) || previous.is_some_and(|it| is_python(it)))
        || is_go(line)
        || (next.is_some_and(|it| is_go(it)) && (line.ends_with(')') || line.starts_with("created by ")))
        || line.starts_with("goroutine ")
        || line.starts_with("Traceback (most recent")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(log: &str, most: usize) -> Vec<String> {
        telling(&lines(log), most)
    }

    #[test]
    fn stack_frames_give_way_to_the_error() {
        let java = format!("starting\nException: no queue\n{}\t... 12 more\n", "\tat a.B.c(B.java:1)\n".repeat(50));
        assert_eq!(told(&java, 10), ["starting", "Exception: no queue"]);
        let go = "panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:9 +0x1d\n";
        assert_eq!(told(go, 10), ["panic: nil map"]);
        let python =
            "Traceback (most recent call last):\n  File \"a.py\", line 1\n    run()\n    ~~^^\nKeyError: 'DB'\n";
        assert_eq!(told(python, 10), ["KeyError: 'DB'"]);
    }

    #[test]
    fn an_error_is_kept_although_other_lines_follow_it() {
        let log = "FATAL: no schema\nclosing a\nclosing b\nclosing c\nclosing d\n";
        assert_eq!(told(log, 3), ["FATAL: no schema", "...", "closing d"]);
        assert_eq!(told(log, 1), ["FATAL: no schema"]);
    }

    #[test]
    fn a_line_that_repeats_shows_once() {
        assert_eq!(told("up\n10:01 waiting, try 1\n10:02 waiting, try 2\n", 10), ["up", "10:02 waiting, try 2"]);
    }

    #[test]
    fn colours_go_and_credentials_are_masked_across_them() {
        assert_eq!(told("\u{1b}[31mpassword\u{1b}[0m=hunter2\r\n", 10), ["password=***"]);
        let key = format!("{}\n-----END PRIVATE KEY-----\n", "QUJD".repeat(16));
        assert_eq!(told(&key, 10), ["***", "-----END PRIVATE KEY-----"]);
    }

    #[test]
    fn a_log_of_any_size_is_capped_and_keeps_the_end_of_its_last_line() {
        let log: String = ('a'..='z').map(|c| format!("{} the end\n", format!("é{c} ").repeat(20_000))).collect();
        let told = told(&log, 10);
        assert!(told.concat().len() <= 1000 && told.last().unwrap().ends_with("éz  the end"), "{told:?}");
    }
}
