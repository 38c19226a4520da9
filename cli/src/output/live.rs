//! Progress that is redrawn in place on a terminal, and is otherwise a line for each change.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use revkeeper_policy::text::{clip, printable};
use terminal_size::{Height, Width};

use crate::flags::Format;

/// Each replacement passes through several waits. In a log, only those that last are worth a line.
const WORTH_A_LINE: Duration = Duration::from_secs(1);

pub struct Row {
    pub subject: String,
    pub state: String,
    /// Whether it will change again.
    pub is_running: bool,
    /// How much is left to do. Each change in it is worth a line in a log.
    pub left: Option<usize>,
}

pub struct Display {
    out: Box<dyn Write + Send>,
    on_terminal: bool,
    subjects: HashMap<String, Subject>,
    /// Lines on the screen that the next drawing replaces.
    live_lines: usize,
}

#[derive(Default)]
struct Subject {
    /// The last line that was printed for good, and the old pods that were left then.
    printed: (String, Option<usize>),
    /// The latest line, and since when.
    latest: Option<(String, Instant)>,
}

impl Subject {
    /// Whether to print this line now. `left` is `None` for one that is not a step on the way.
    fn is_news(&mut self, line: &str, left: Option<usize>, now: Instant) -> bool {
        self.latest.take_if(|(latest, _)| latest != line);
        let has_lasted = now - self.latest.get_or_insert((line.into(), now)).1 >= WORTH_A_LINE;
        let is_news = self.printed.0 != line && (left.is_none() || left != self.printed.1 || has_lasted);
        if is_news {
            self.printed = (line.into(), left);
        }
        is_news
    }
}

/// Rows that can be erased again, since none wraps or scrolls off. Lines are cut short only if they do not all fit.
fn fit(lines: &[String], width: usize, height: usize) -> Vec<String> {
    let fold = |line: &String| Vec::from_iter(Vec::from_iter(line.chars()).chunks(width).map(String::from_iter));
    let folded: Vec<String> = lines.iter().flat_map(fold).collect();
    if folded.len() <= height {
        return folded;
    }
    let shown = if lines.len() > height { height - 1 } else { lines.len() };
    let rest = (shown < lines.len()).then(|| format!("and {} more", lines.len() - shown));
    lines[..shown].iter().map(|line| clip(line, width - "...".len()).to_string()).chain(rest).collect()
}

impl Display {
    /// When the result is data, progress goes to standard error.
    pub fn new(format: Format) -> Self {
        let (out, is_terminal): (Box<dyn Write + Send>, _) = match format {
            Format::Table | Format::Wide => (Box::new(io::stdout()), io::stdout().is_terminal()),
            _ => (Box::new(io::stderr()), io::stderr().is_terminal()),
        };
        let on_terminal = is_terminal && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { out, on_terminal, subjects: HashMap::new(), live_lines: 0 }
    }

    pub fn show(&mut self, rows: impl IntoIterator<Item = Row>) {
        let mut text = if self.live_lines > 0 { format!("\x1b[{}F\x1b[J", self.live_lines) } else { String::new() };
        let mut live = Vec::new();
        for Row { subject, state, is_running, left } in rows {
            let line = printable(&format!("{subject}: {state}")).into_owned();
            if is_running && self.on_terminal {
                live.push(line);
            } else if self.subjects.entry(subject).or_default().is_news(&line, left, Instant::now()) {
                text += &(line + "\n");
            }
        }
        let (Width(columns), Height(rows)) = terminal_size::terminal_size().unwrap_or((Width(80), Height(24)));
        let rows = fit(&live, usize::from(columns).max(10) - 1, usize::from(rows).max(4) - 2);
        self.live_lines = rows.len();
        rows.into_iter().for_each(|row| text += &(row + "\n"));
        // The work goes on even if nobody is reading.
        let _ = self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_each_step_and_only_the_waits_that_last() {
        let (mut subject, start) = (Subject::default(), Instant::now());
        let mut at = |millis, line, left| subject.is_news(line, left, start + Duration::from_millis(millis));
        assert!(at(0, "evicting", Some(2)) && at(10, "terminating", Some(1)));
        assert!(!at(20, "not created", Some(1)) && !at(900, "not ready", Some(1)) && !at(1_899, "not ready", Some(1)));
        assert!(at(1_900, "not ready", Some(1)) && !at(9_000, "not ready", Some(1)));
        assert!(at(9_001, "restarted", None) && !at(9_002, "restarted", None));
    }

    #[test]
    fn the_cause_of_a_wait_is_cut_off_only_when_the_screen_is_full() {
        let lines = ["web: not ready", "api: paused", "db: ok"].map(String::from);
        assert_eq!(fit(&lines, 11, 4), ["web: not re", "ady", "api: paused", "db: ok"]);
        assert_eq!(fit(&lines, 11, 3), ["web: not...", "api: pau...", "db: ok"]);
        assert_eq!(fit(&lines, 11, 2), ["web: not...", "and 2 more"]);
    }
}
