//! What became of a directive.

use revkeeper_policy::protocol::{Action, Directive};

use crate::cluster::Error;

pub type Outcome = Result<(), NotWritten>;

#[derive(Clone, Debug)]
pub enum NotWritten {
    /// Someone else removed it first.
    Gone,
    /// The target is no longer what was judged.
    Changed,
    /// Something else that the plan rested on is no longer what was judged.
    Stale(String),
    /// A disruption budget says no.
    Blocked(String),
    /// This process may not write just now.
    Withheld(String),
    Failed(Error),
}

impl From<Error> for NotWritten {
    fn from(error: Error) -> Self {
        match (error.code(), error.budget_refusal()) {
            (_, Some(refusal)) => Self::Blocked(refusal.into()),
            (Some(404), _) => Self::Gone,
            (Some(409), _) => Self::Changed,
            _ => Self::Failed(error),
        }
    }
}

/// As metrics and JSON have it.
pub fn outcome_name(outcome: &Outcome) -> &'static str {
    outcome.as_ref().map_or_else(NotWritten::name, |()| "done")
}

pub fn describe_outcome(outcome: &Outcome, directive: &Directive) -> String {
    match outcome {
        Ok(()) => format!("{} {}", past_tense(directive.action()), directive.target),
        Err(why) => why.describe(directive),
    }
}

impl NotWritten {
    fn name(&self) -> &'static str {
        match self {
            Self::Gone => "gone",
            Self::Changed | Self::Stale(_) => "changed",
            Self::Blocked(_) => "blocked",
            Self::Withheld(_) => "withheld",
            Self::Failed(_) => "failed",
        }
    }

    /// Why the API server would not have it, if that is a verdict and not a passing fault.
    pub fn refusal(&self) -> Option<String> {
        match self {
            Self::Blocked(why) => Some(why.clone()),
            Self::Failed(error) => {
                // A pod under two budgets is refused with a 500.
                let why = error.to_string();
                (matches!(error.code(), Some(400 | 403 | 422)) || why.contains("more than one PodDisruptionBudget"))
                    .then_some(why)
            }
            _ => None,
        }
    }

    /// False when a request timed out, say, and may have gone through.
    pub fn is_certain(&self) -> bool {
        match self {
            Self::Failed(error) => error.is_definite(),
            _ => true,
        }
    }

    /// The same, where it happened to `name` and not to the directive's own target.
    pub(super) fn as_evidence(&self, name: &str) -> Self {
        match self {
            Self::Gone | Self::Changed => Self::Stale(name.into()),
            other => other.clone(),
        }
    }

    fn describe(&self, directive: &Directive) -> String {
        let (action, target) = (directive.action(), &directive.target);
        match self {
            Self::Gone => format!("{target} was gone already"),
            Self::Changed => format!("left alone {target}: it changed after it was judged"),
            Self::Stale(what) => format!("left alone {target}: {what} changed after it was judged"),
            Self::Blocked(why) | Self::Withheld(why) => format!("did not {} {target}: {why}", action.name()),
            Self::Failed(error) => format!("failed to {} {target}: {error}", action.name()),
        }
    }
}

pub fn past_tense(action: Action) -> &'static str {
    match action {
        Action::Delete => "deleted",
        Action::Evict => "evicted",
        Action::Patch => "patched",
        Action::Report => "reported",
    }
}
