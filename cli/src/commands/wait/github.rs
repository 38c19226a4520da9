//! Annotations and a step summary, where the command runs under GitHub Actions.

use std::{env, fs::OpenOptions, io::Write};

use revkeeper_policy::text::printable;

use super::summary::Summary;
use crate::output::note;

pub fn report(summary: &Summary) {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return;
    }
    // The runner reads commands from both streams, and standard output may be data.
    for ending in summary.endings().filter(|ending| ending.has_gone_wrong()) {
        let title = escaped(&printable(&ending.title())).replace(':', "%3A").replace(',', "%2C");
        note(format!("::error title={title}::{}", escaped(ending.report().trim_end())));
    }
    for text in summary.notes() {
        note(format!("::notice title=revkeeper wait::{}", escaped(&printable(&text))));
    }
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY") else { return };
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(markdown(summary).as_bytes())) {
        note(format!("warning: cannot write the step summary: {error}"));
    }
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

/// All text from the cluster or the manifest is in code blocks, where nothing is markup.
fn markdown(summary: &Summary) -> String {
    let headline = if summary.is_success() { "The release is complete" } else { "The release has not succeeded" };
    let (wrong, others): (Vec<_>, Vec<_>) = summary.endings().partition(|ending| ending.has_gone_wrong());
    let notes = summary.notes().into_iter().map(|note| format!("{}\n", printable(&note)));
    let rest = String::from_iter(others.iter().map(|ending| ending.report()).chain(notes));
    let blocks = wrong.iter().map(|ending| ending.report()).chain((!rest.is_empty()).then_some(rest));
    format!("### {headline}\n\n{}", String::from_iter(blocks.map(|text| fenced(&text))))
}

/// A block ends only at a fence that is as long as the one that opened it.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n\n")
}
