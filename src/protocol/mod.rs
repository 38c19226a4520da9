//! What the policy is asked, and what it answers.
//!
//! ```text
//! Snapshot {objects, facts, memory}  ->  policy  ->  Plan {directives, queries, memory}
//! ```
//!
//! The policy has no client and no state. It asks for what it lacks with a [`Query`], and the answer is among the
//! [`Facts`] of the next snapshot. What it has to remember goes out and comes back as [`Memory`].

mod config;
mod coordination;
mod directive;
mod drain;
mod facts;
mod found;
mod gate;
mod memory;
mod obstacle;
mod plan;
mod premise;
mod query;
mod question;
mod snapshot;
mod status;
mod target;
mod tracking;
mod write;

pub(crate) use self::tracking::{ChangeTime, ConfigChange, FirstChange, Precision, RecordState, Tracked};
pub use self::{
    config::{ConfigState, Content, MOST_FOLLOWED, MOST_PATTERNS, Matches, Pattern, Read},
    coordination::{Consumer, Grant, Peers, Risk, Trial, Turn},
    directive::{Directive, Effect, Severity},
    drain::{DrainOutcome, Forecast, NodeRequest},
    facts::{DAYS_AHEAD, Facts, Offset, Refusal},
    found::{Found, UNHEALTHY_POD_HINT},
    gate::{Gate, Verdict},
    memory::{Memory, Timer},
    obstacle::{Change, Code, FieldChange, Fix, FixKind, Line, Log, Obstacle, Outlook},
    plan::{Kept, Plan},
    premise::{Premise, SHELF_LIFE, WRITE_LANDS_WITHIN, WRITE_TIMEOUT},
    query::{Lookup, Query},
    question::{PLAN_ANNOTATION, Question, SCHEMA_ANNOTATION, SETTINGS_ANNOTATION},
    snapshot::{Coverage, Extras, Neighbours, Observed, Omitted, Orphan, SCHEMA, Snapshot},
    status::{Progress, Replacement, RolloutState, Status, Unproven},
    target::Target,
    tracking::Tracking,
    write::{Action, LabelChanges, Patch, Permission, SurgeStep, Write, WriteKind},
};
