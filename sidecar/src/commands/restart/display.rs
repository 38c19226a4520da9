//! Showing a restart: redrawn in place on a terminal, and otherwise a line for each change.

use std::{
    collections::HashMap,
    io::{self, IsTerminal, Write},
};

use revkeeper_policy::{
    plan::{Progress, Target},
    text::{clip, count, printable},
};
use serde::Serialize;
use terminal_size::{Height, Width};

use super::board::{Job, Stage};
use crate::{cli::Format, output::Printable};

pub struct Display {
    out: Box<dyn Write + Send>,
    on_terminal: bool,
    /// By subject, the last line that was printed for good.
    printed: HashMap<String, String>,
    /// Lines on the screen that the next drawing replaces.
    live_lines: usize,
}

impl Display {
    /// When the result is data, progress goes to standard error.
    pub fn new(format: Format) -> Self {
        let (out, is_terminal): (Box<dyn Write + Send>, _) = match format {
            Format::Table => (Box::new(io::stdout()), io::stdout().is_terminal()),
            _ => (Box::new(io::stderr()), io::stderr().is_terminal()),
        };
        let on_terminal = is_terminal && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { out, on_terminal, printed: HashMap::new(), live_lines: 0 }
    }

    /// `remark` concerns all jobs. With `last`, nothing is left to be redrawn.
    pub fn show(&mut self, jobs: &[Job], remark: Option<&str>, last: bool) {
        let mut text = if self.live_lines > 0 { format!("\x1b[{}F\x1b[J", self.live_lines) } else { String::new() };
        let mut live = Vec::new();
        let states = jobs.iter().map(|job| (job.key.to_string(), job.state(), job.stage == Stage::Running));
        for (subject, state, running) in remark.map(|it| ("waiting".into(), it.into(), true)).into_iter().chain(states)
        {
            let line = printable(&format!("{subject}: {state}")).into_owned();
            if running && self.on_terminal && !last {
                live.push(line);
            } else if self.printed.insert(subject, line.clone()).as_ref() != Some(&line) {
                text += &(line + "\n");
            }
        }
        // A line that wraps or scrolls off could not be erased.
        let (Width(columns), Height(rows)) = terminal_size::terminal_size().unwrap_or((Width(80), Height(24)));
        let room = usize::from(rows).saturating_sub(2).max(2);
        if live.len() > room {
            let hidden = live.split_off(room - 1).len();
            live.push(format!("and {hidden} more"));
        }
        self.live_lines = live.len();
        live.iter().for_each(|line| text += &format!("{}\n", clip(line, usize::from(columns).saturating_sub(4))));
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
            target: Target {
                kind: job.key.kind,
                namespace: job.key.namespace.clone(),
                name: job.key.name.clone(),
                uid: job.uid.clone(),
            },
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
