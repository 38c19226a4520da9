//! Showing a restart: redrawn in place on a terminal, and otherwise a line for each change.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use revkeeper_policy::{
    plan::{Progress, Target},
    text::{clip, count, printable},
};
use serde::Serialize;
use terminal_size::{Height, Width};

use super::task::{Job, Stage};
use crate::{cli::Format, output::Printable};

/// Each replacement passes through several waits. In a log, only those that last are worth a line.
const WORTH_A_LINE: Duration = Duration::from_secs(1);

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
            Format::Table => (Box::new(io::stdout()), io::stdout().is_terminal()),
            _ => (Box::new(io::stderr()), io::stderr().is_terminal()),
        };
        let on_terminal = is_terminal && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { out, on_terminal, subjects: HashMap::new(), live_lines: 0 }
    }

    /// `remark` concerns all jobs. With `last`, nothing is left to be redrawn.
    pub fn show(&mut self, jobs: &[Job], remark: Option<&str>, last: bool) {
        let mut text = if self.live_lines > 0 { format!("\x1b[{}F\x1b[J", self.live_lines) } else { String::new() };
        let mut live = Vec::new();
        let remark = remark.map(|it| ("waiting".into(), it.into(), true, None));
        let states = jobs.iter().map(|job| {
            let running = job.stage == Stage::Running && !last;
            (job.key.to_string(), job.state(), running, running.then_some(job.progress.outdated))
        });
        for (subject, state, running, left) in remark.into_iter().chain(states) {
            let line = printable(&format!("{subject}: {state}")).into_owned();
            if running && self.on_terminal {
                live.push(line);
            } else if self.subjects.entry(subject).or_default().is_news(&line, left, Instant::now()) {
                text += &(line + "\n");
            }
        }
        let (Width(columns), Height(rows)) = terminal_size::terminal_size().unwrap_or((Width(80), Height(24)));
        let rows = fit(&live, usize::from(columns).max(10) - 1, usize::from(rows).max(4) - 2);
        self.live_lines = rows.len();
        rows.into_iter().for_each(|row| text += &(row + "\n"));
        // The restart goes on even if nobody is reading.
        let _ = self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush());
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    dry_run: bool,
    workloads: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    target: Target,
    /// `done`, `unfinished`, `skipped` or `failed`.
    state: &'static str,
    message: String,
    resumed: bool,
    #[serde(flatten)]
    progress: Progress,
}

impl Summary {
    pub fn new(jobs: &[Job], dry_run: bool) -> Self {
        let entry = |job: &Job| Entry {
            target: Target::new(job.key.clone(), job.uid.clone()),
            state: match job.stage {
                Stage::Running => "unfinished",
                Stage::Done => "done",
                Stage::Skipped(_) => "skipped",
                Stage::Failed(_) => "failed",
            },
            message: match (dry_run && job.stage == Stage::Running, &job.progress.waiting) {
                (false, _) => job.state(),
                (true, waiting) => format!(
                    "would {} {}{}",
                    if job.resumed { "resume, and replace" } else { "replace" },
                    count(job.progress.outdated, "pod"),
                    waiting.as_ref().map(|why| format!(", but wait at first: {why}")).unwrap_or_default(),
                ),
            },
            resumed: job.resumed,
            progress: job.progress.clone(),
        };
        Self { dry_run, workloads: jobs.iter().map(entry).collect() }
    }
}

impl Printable for Summary {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.dry_run {
            for Entry { target, message, .. } in &self.workloads {
                writeln!(out, "{}", printable(&format!("{target} in {}: {message}", target.namespace)))?;
            }
            return writeln!(out, "Dry run: nothing was changed.");
        }
        let done = self.workloads.iter().filter(|entry| entry.state == "done").count();
        writeln!(out, "Restarted {done} of {}.", count(self.workloads.len(), "workload"))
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
