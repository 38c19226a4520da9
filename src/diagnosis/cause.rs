//! A cause as its family's file finds it, before the log, the change and the way back are added.

use crate::{
    model::Pod,
    protocol::{Code, Fix, Outlook},
    time::Time,
};

#[must_use]
pub struct Cause<'a> {
    pub code: Code,
    /// It quotes what a program has printed, unless the caller has removed that from the snapshot.
    pub text: String,
    pub pod: Option<&'a Pod>,
    pub objects: Vec<String>,
    pub evidence: Vec<String>,
    pub fixes: Vec<Fix>,
    pub blame: Blame,
    /// `None` leaves that to the pod's symptom.
    pub outlook: Option<Outlook>,
    /// `None` leaves that to the pod.
    pub since: Option<Time>,
    pub shared: Option<String>,
    /// Whether the program has run, so that its log and its config bear on the cause.
    pub has_run: bool,
}

/// Which changes of the template could have brought a cause about. Fields go by any part of their paths.
#[derive(Clone, Debug, PartialEq)]
pub enum Blame {
    /// None, so no other revision would do better.
    Nothing,
    Only(&'static [&'static str]),
    /// Only one that brings in a reference to the object with this name.
    Reference(String),
    /// Any, and these most likely.
    Likely(&'static [&'static str]),
}

impl<'a> Cause<'a> {
    pub fn new(code: Code, text: impl Into<String>) -> Self {
        Self {
            code,
            text: text.into(),
            pod: None,
            objects: Vec::new(),
            evidence: Vec::new(),
            fixes: Vec::new(),
            blame: Blame::Nothing,
            outlook: None,
            since: None,
            shared: None,
            has_run: false,
        }
    }

    pub fn in_pod(pod: &'a Pod, code: Code, text: impl Into<String>) -> Self {
        Self { pod: Some(pod), ..Self::new(code, text) }.object("pod", &pod.meta.name)
    }

    pub fn object(mut self, kind: &str, name: &str) -> Self {
        self.objects.push(format!("{}/{name}", kind.to_ascii_lowercase()));
        self
    }

    pub fn evidence(mut self, facts: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(facts);
        self
    }

    pub fn fix(self, fix: Fix) -> Self {
        self.fixes([fix])
    }

    pub fn fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    pub fn blame(self, blame: Blame) -> Self {
        Self { blame, ..self }
    }

    pub fn outlook(self, outlook: Outlook) -> Self {
        Self { outlook: Some(outlook), ..self }
    }

    pub fn since(self, since: Option<Time>) -> Self {
        Self { since, ..self }
    }

    pub fn shared(self, words: String) -> Self {
        Self { shared: Some(words), ..self }
    }

    pub fn with_log(self) -> Self {
        Self { has_run: true, ..self }
    }
}
