//! What is in a workload's way, in its parts. [`render`] turns that into text, for every place that shows it.

mod code;
mod render;

use serde::{Deserialize, Serialize};

pub use self::{code::Code, render::Line};
use crate::{
    model::{is_default, template::Difference},
    text::Text,
    time::Time,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Obstacle {
    pub code: Code,
    /// What is wrong in a few words, and what still serves.
    pub summary: String,
    pub cause: String,
    /// [`Self::fixes`] in one line.
    pub fix: String,
    pub outlook: Outlook,
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<Time>,
    /// The pod that it lies in.
    #[serde(skip_serializing_if = "is_default")]
    pub pod: Option<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub pod_uid: Option<Text>,
    /// The objects that it names, as kubectl takes them.
    #[serde(skip_serializing_if = "is_default")]
    pub objects: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub evidence: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub log: Option<Log>,
    #[serde(skip_serializing_if = "is_default")]
    pub change: Option<Change>,
    #[serde(skip_serializing_if = "is_default")]
    pub fixes: Vec<Fix>,
    /// What would have made it more exact.
    #[serde(skip_serializing_if = "is_default")]
    pub unread: Vec<String>,
    /// Where it lies outside the workload: words that are the same for every workload that it holds up.
    #[serde(skip_serializing_if = "is_default")]
    pub shared: Option<String>,
}

/// Whether an obstacle can go away by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outlook {
    Never,
    /// If it does not within moments, it will not.
    Unlikely,
    #[default]
    Open,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub container: Text,
    /// Empty if it printed nothing.
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Change {
    /// The revision that the template is compared with, as in `revision 5`.
    pub from: Option<String>,
    /// Whether its pods show that it works.
    pub works: bool,
    /// The one that fits the symptom best comes first.
    pub fields: Vec<FieldChange>,
    /// What has changed outside the template, or that nothing has.
    #[serde(skip_serializing_if = "is_default")]
    pub other: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    #[serde(flatten)]
    pub difference: Difference,
    /// As in `env QUEUE_URL was removed`.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub kind: FixKind,
    pub text: String,
    /// Argument lists that carry it out, in this order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commands: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FixKind {
    /// It removes the cause.
    Mend,
    /// Its commands only show more.
    Look,
    /// It returns to an earlier revision.
    WayBack,
    /// It is no further choice, and bears on those before it.
    Note,
}

impl Fix {
    pub fn new(kind: FixKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), commands: Vec::new() }
    }

    pub fn mend(text: impl Into<String>) -> Self {
        Self::new(FixKind::Mend, text)
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::new(FixKind::Note, text)
    }

    #[must_use]
    pub fn by(mut self, command: Vec<String>) -> Self {
        self.commands.push(command);
        self
    }
}
