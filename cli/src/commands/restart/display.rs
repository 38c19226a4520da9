//! What `restart` prints.

use std::io::{self, Write};

use revkeeper_policy::{
    protocol::{Progress, Target},
    text::{count, printable},
};
use serde::Serialize;

use super::task::{Job, Stage};
use crate::output::{Printable, live::Row};

/// `remark` concerns all jobs. With `last`, nothing is left to be redrawn.
pub fn rows(jobs: &[Job], remark: Option<String>, last: bool) -> impl Iterator<Item = Row> {
    let remark = remark.map(|state| Row { subject: "waiting".into(), state, is_running: true, left: None });
    remark.into_iter().chain(jobs.iter().map(move |job| {
        let is_running = job.stage == Stage::Running && !last;
        Row {
            subject: job.key.to_string(),
            state: job.state(),
            is_running,
            left: is_running.then_some(job.progress.outdated),
        }
    }))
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
                    "would {} {}{}{}",
                    if job.resumed { "resume, and replace" } else { "replace" },
                    count(job.progress.outdated, "pod"),
                    waiting.as_ref().map(|why| format!(", but wait at first: {why}")).unwrap_or_default(),
                    job.remark(),
                ),
            },
            resumed: job.resumed,
            progress: Progress {
                waiting: job.progress.waiting.clone().or(job.hindrance.clone()),
                ..job.progress.clone()
            },
        };
        Self { dry_run, workloads: jobs.iter().map(entry).collect() }
    }
}

impl Printable for Summary {
    fn objects(&self) -> Option<Vec<&Target>> {
        Some(
            self.workloads
                .iter()
                .filter(|entry| entry.state == if self.dry_run { "unfinished" } else { "done" })
                .map(|entry| &entry.target)
                .collect(),
        )
    }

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
