//! `broken-service`: a Service that does not reach the pods of a workload that is itself fine. It only reports.

use super::Check;
use crate::{
    diagnosis::{self, Health},
    family::Family,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Key, Mode, Rule},
};

const AFTER: Key = Key::minutes("after", 2).about("From when the fault was first observed.");

pub static RULE: Rule = Rule {
    name: "broken-service",
    finds: "Services that select none of their workload's pods, lack its port, or select another workload's pods too",
    details: "A Service that selected a workload, or is named after it, and for 2m has had none of its pods, has lacked \
        their port, or has selected another workload's pods too. See [Services](../use/stuck-rollouts.md#services).",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    if family.snapshot.routes.is_empty() {
        return;
    }
    let Some(health) = Health::of(family) else { return };
    let Some(cause) = diagnosis::in_services(&health, pass) else { return };
    // A Service and its workload are applied one after the other, so they can disagree for a moment.
    let due = pass.after_first_observed(&health.workload.meta.uid, cause.code.title(), pass.settings.wait(AFTER));
    pass.add(Finding::diagnosed(health.workload, cause, "").due(due));
}
