//! One finding in a plan, and what is to be done about it.

use serde::{Deserialize, Serialize};

use crate::{
    model::is_default,
    protocol::{Action, Obstacle, Premise, SurgeStep, Target, Write},
    text::Text,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directive {
    /// It stays the same for as long as the finding lasts, however its text changes.
    pub id: Text,
    pub rule: Text,
    pub severity: Severity,
    pub target: Target,
    pub cause: String,
    /// On an eviction: why a disruption budget would refuse it now.
    #[serde(default, skip_serializing_if = "is_default")]
    pub obstacle: Option<String>,
    /// What a person should do about it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fix: Option<String>,
    /// Where the finding is that a workload is in trouble: the cause and the fix in their parts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub diagnosis: Option<Box<Obstacle>>,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Effect {
    /// The write is to be made now, once its premises have been confirmed in this order.
    Due {
        write: Write,
        #[serde(default, skip_serializing_if = "is_default")]
        rests_on: Vec<Premise>,
    },
    /// Its wait is not over. It then becomes this action, which may be a report, if its rule is enforced.
    Waiting { until: Time, then: Action },
    /// The write would be made now, if its rule were enforced.
    NotEnforced(Action),
    /// There is nothing to write.
    Informational,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Routine upkeep.
    Info,
    /// Something runs that nobody meant to, or does not go.
    Warning,
    /// The workload is failing, or is about to.
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl Directive {
    /// `None` unless it is to be made now.
    pub fn write(&self) -> Option<&Write> {
        if let Effect::Due { write, .. } = &self.effect { Some(write) } else { None }
    }

    pub fn rests_on(&self) -> &[Premise] {
        if let Effect::Due { rests_on, .. } = &self.effect { rests_on } else { &[] }
    }

    /// What is done now.
    pub fn action(&self) -> Action {
        self.write().map_or(Action::Report, Write::action)
    }

    /// The write that only a wait, or the rule's mode, holds back.
    pub fn pending(&self) -> Option<Action> {
        match self.effect {
            Effect::Waiting { then: action, .. } | Effect::NotEnforced(action) if action.writes() => Some(action),
            _ => None,
        }
    }

    pub fn waits_until(&self) -> Option<Time> {
        if let Effect::Waiting { until, .. } = self.effect { Some(until) } else { None }
    }

    pub fn begins_surge(&self) -> bool {
        matches!(self.write(), Some(Write::Surge(SurgeStep::Move { .. })))
    }

    /// Whether it takes back the move of a pod, which is a write of revkeeper's own.
    pub fn undoes_surge(&self) -> bool {
        matches!(self.write(), Some(Write::Surge(SurgeStep::HandBack { .. } | SurgeStep::Release)))
    }

    /// The cause, the obstacle and the fix in one line.
    pub fn reason(&self) -> String {
        joined(self.reason_without_fix(), self.fix.as_deref())
    }

    pub fn reason_without_fix(&self) -> String {
        joined(self.cause.clone(), self.obstacle.as_deref())
    }
}

fn joined(first: String, second: Option<&str>) -> String {
    match second {
        Some(second) => format!("{first}; {second}"),
        None => first,
    }
}
