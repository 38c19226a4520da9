//! An obstacle as text: in labelled lines for the terminal and the web UI, and in one line for Events, reports and logs.

use serde::Serialize;

use super::{Change, Fix, FixKind, Log, Obstacle};
use crate::text::command_line;

/// JSON has them all.
const MOST_FIELDS: usize = 4;

/// A row of the block under a workload's headline.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Line {
    /// Empty where it goes on from the row before.
    pub label: &'static str,
    pub text: String,
    /// It follows the text, and must not be folded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Line {
    pub fn new(label: &'static str, text: impl Into<String>) -> Self {
        Self { label, text: text.into(), command: None }
    }
}

impl Obstacle {
    pub fn lines(&self) -> Vec<Line> {
        let plain = |texts: Vec<String>| Vec::from_iter(texts.into_iter().map(|text| Line::new("", text)));
        let unread = if self.unread.is_empty() { Vec::new() } else { vec![self.unread.join(", ")] };
        let parts = [
            ("cause", plain([&self.cause].into_iter().chain(&self.evidence).cloned().collect())),
            ("log", plain(self.log.iter().flat_map(Log::rows).collect())),
            ("changed", plain(self.change.iter().flat_map(Change::rows).collect())),
            ("fix", Fix::rows(&self.fixes)),
            ("unread", plain(unread)),
        ];
        let labelled = |(label, mut lines): (&'static str, Vec<Line>)| {
            lines.iter_mut().take(1).for_each(|first| first.label = label);
            lines
        };
        parts.into_iter().flat_map(labelled).collect()
    }

    /// All but the log and the fix. `state` says how the workload stands.
    pub fn in_one_line(&self, state: &str) -> String {
        let mut parts = vec![self.cause.clone()];
        parts.extend(self.evidence.iter().cloned());
        parts.extend((!state.is_empty()).then(|| state.into()));
        let changes = self.change.iter().flat_map(Change::rows);
        parts.extend(changes.map(|row| if row.starts_with("since ") { format!("changed {row}") } else { row }));
        parts.extend((!self.unread.is_empty()).then(|| format!("not read: {}", self.unread.join(", "))));
        parts.join("; ")
    }
}

impl Log {
    fn rows(&self) -> Vec<String> {
        if self.lines.is_empty() {
            vec![format!("(container {} printed nothing)", self.container)]
        } else {
            self.lines.clone()
        }
    }
}

impl Change {
    fn rows(&self) -> Vec<String> {
        let Some(from) = self.from.as_ref().filter(|_| !self.fields.is_empty()) else { return self.other.clone() };
        let mut fields: Vec<String> = self.fields.iter().take(MOST_FIELDS).map(|field| field.text.clone()).collect();
        let more = self.fields.len() - fields.len();
        fields.extend((more > 0).then(|| format!("and {more} more")));
        let works = if self.works { ", the last that worked" } else { "" };
        [format!("since {from}{works}: {}", fields.join("; "))].into_iter().chain(self.other.iter().cloned()).collect()
    }
}

impl Fix {
    fn rows(fixes: &[Self]) -> Vec<Line> {
        let row = |(at, fix): (usize, &Self)| {
            let or = if at == 0 || fix.kind == FixKind::Note { "" } else { "or " };
            let commands: Vec<String> = fix.commands.iter().map(|command| command_line(command)).collect();
            if commands.is_empty() {
                return Line::new("", format!("{or}{}", fix.text));
            }
            Line { label: "", text: format!("{or}{}:", fix.text), command: Some(commands.join(" && ")) }
        };
        fixes.iter().enumerate().map(row).collect()
    }

    pub fn in_one_line(fixes: &[Self]) -> String {
        let mut line = String::new();
        for (Line { text, command, .. }, fix) in Self::rows(fixes).into_iter().zip(fixes) {
            if !line.is_empty() {
                line += if fix.kind == FixKind::Note { "; " } else { ", " };
            }
            line += &text;
            line.extend(command.map(|command| format!(" {command}")));
        }
        line
    }
}
