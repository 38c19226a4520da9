//! Why a request or a question could not be answered.

use serde_json::error::Category;

use crate::{
    model::Kind,
    protocol::SCHEMA,
    settings::Invalid,
    text::{Text, clip},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The message gives the place but not the parser's words, which quote its input: a pod can hold a password.
    #[error("{what} has {} at line {}, column {}", fault(.source), .source.line(), .source.column())]
    Json { what: String, source: serde_json::Error },
    #[error("{0}")]
    Request(&'static str),
    #[error("{kind} {name} came without a UID")]
    NoUid { kind: Kind, name: Text },
    #[error("could not read {kind} {name}: {}", clip(.cause, 160))]
    Host { kind: Kind, name: Text, cause: String },
    #[error("its settings are invalid: {0}")]
    Settings(#[from] Invalid),
    #[error("the snapshot has schema {0}, and this policy reads schema {SCHEMA}")]
    Schema(u32),
}

impl Error {
    pub fn json(what: impl Into<String>, source: serde_json::Error) -> Self {
        Self::Json { what: what.into(), source }
    }
}

fn fault(error: &serde_json::Error) -> &'static str {
    match error.classify() {
        Category::Data => "a missing or mistyped field",
        Category::Eof => "a sudden end",
        Category::Syntax | Category::Io => "invalid or too deeply nested JSON",
    }
}
