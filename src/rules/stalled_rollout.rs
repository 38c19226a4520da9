//! `stalled-rollout`: a rollout that has failed or does not advance. It only reports: the old pods may be what serves.

use std::time::Duration;

use super::Check;
use crate::{
    diagnosis::{self, Health},
    family::Family,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Key, Mode, Reading, Rule},
};

const AFTER: Key =
    Key::minutes("after", 10).about("From the last advance, for a workload without a progress deadline.");

pub static RULE: Rule = Rule {
    name: "stalled-rollout",
    finds: "rollouts that have failed, or have not advanced in time",
    details: "A rollout of any kind that has failed, or has not advanced for its progress deadline or, without one, for \
        10m. It gives [the cause and a checked way back](../use/stuck-rollouts.md). What is paused, partitioned or \
        OnDelete does not count.",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[],
    reads: &[Reading::Events, Reading::Revisions, Reading::Surroundings, Reading::ConfigExistence],
};

pub const CHECK: Check = Check::Cleanup(check);

pub fn patience(pass: &Pass<'_>) -> Duration {
    pass.settings.wait(AFTER)
}

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(health) = Health::of(family).filter(Health::is_under_way) else { return };
    let workload = health.workload;
    let due = match pass.now() {
        Some(now) => health.deadline(pass, patience(pass)).filter(|deadline| now < *deadline),
        // An audit has no clock, so only the workload's own verdict counts.
        None if workload.past_deadline => None,
        None => return,
    };
    // Every rollout waits for pods. Before its time is up, only one that is going wrong is worth a line.
    if let Some(due) = due
        && !health.shows_trouble()
    {
        return pass.look_again(due);
    }
    let cause = diagnosis::in_pods(&health, pass);
    let state = match due {
        Some(due) if cause.as_ref().is_none_or(|cause| !cause.code.is_problem()) => return pass.look_again(due),
        Some(_) => "is held up",
        None if workload.past_deadline => "is past its progress deadline",
        None => "has stalled",
    };
    let cause = cause.unwrap_or_else(|| diagnosis::unexplained(&health, pass));
    let state = format!("the rollout {state} with {}{}", health.availability(), health.remnant());
    pass.add(Finding::diagnosed(workload, cause, &state).due(due));
}
