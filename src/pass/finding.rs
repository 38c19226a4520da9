//! What a rule has found. [`Pass::add`](super::Pass::add) turns it into a directive.

use crate::{
    family::Member,
    protocol::{Obstacle, Premise, Severity, Write},
    time::Time,
};

/// When a finding may be acted on. `None` is at once.
pub type Due = Option<Time>;

#[must_use]
pub struct Finding<'a> {
    pub subject: Member<'a>,
    pub cause: String,
    pub due: Due,
    pub write: Option<Write>,
    pub rests_on: Vec<Premise>,
    pub fix: Option<String>,
    pub diagnosis: Option<Box<Obstacle>>,
    /// `None` is the rule's.
    pub severity: Option<Severity>,
    pub topic: String,
}

impl<'a> Finding<'a> {
    /// A finding that is due at once and has no write. The cause is shown after the subject's name.
    pub fn new(subject: impl Into<Member<'a>>, cause: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            cause: cause.into(),
            due: None,
            write: None,
            rests_on: Vec::new(),
            fix: None,
            diagnosis: None,
            severity: None,
            topic: String::new(),
        }
    }

    /// A finding that a workload is in trouble. `state` says how it stands.
    pub fn diagnosed(subject: impl Into<Member<'a>>, obstacle: Obstacle, state: &str) -> Self {
        let fix = Some(obstacle.fix.clone()).filter(|fix| !fix.is_empty());
        let finding = Self::new(subject, obstacle.in_one_line(state));
        Self { fix, diagnosis: Some(obstacle.into()), ..finding }
    }

    pub fn due(self, due: Due) -> Self {
        Self { due, ..self }
    }

    /// What a person should do about it.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity: Some(severity), ..self }
    }

    /// Tells it from the rule's other findings about the same object. Its ID follows from this, and not from the cause.
    pub fn topic(self, topic: impl Into<String>) -> Self {
        Self { topic: topic.into(), ..self }
    }

    /// The write is ordered once the finding is due, if the rule is enforced.
    pub fn write(self, write: Write) -> Self {
        Self { write: Some(write), ..self }
    }

    /// Adds what the write rests on besides its subject and that one's owners, such as the pods that make it spare.
    pub fn resting_on(mut self, premises: impl IntoIterator<Item = Premise>) -> Self {
        self.rests_on.extend(premises);
        self
    }
}
