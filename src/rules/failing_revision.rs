//! `failing-revision`: a workload that is short of pods although no rollout is under way.

use super::Check;
use crate::{
    diagnosis::{Health, advice_at_rest, find_cause, recently_crashed},
    family::Family,
    model::RecentCrash,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Key, Mode, Reading, Rule},
};

const AFTER: Key = Key::minutes("after", 10).about("From when the first pod stopped being ready, or was refused.");

pub static RULE: Rule = Rule {
    name: "failing-revision",
    finds: "workloads that are short of pods with no rollout under way",
    details: "A workload that has been short of pods for 10m with no rollout under way, with \
        [the cause](../use/stuck-rollouts.md#the-cause).",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[],
    reads: &[Reading::Events, Reading::Revisions, Reading::ConfigExistence],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(health) = Health::of(family) else { return };
    let workload = health.workload;
    if pass.now().is_none() || !workload.observed || health.is_under_way() {
        return;
    }
    if !health.is_short() {
        if let Some((cause, RecentCrash { until, looping_since: Some(since), .. })) = recently_crashed(&health) {
            pass.look_again(*until);
            pass.add(
                Finding::new(workload, cause.text)
                    .fix(cause.next_step)
                    .due(pass.after(*since, pass.settings.wait(AFTER))),
            );
        }
        return;
    }
    let since = health.troubled_since(pass);
    let due = pass.after(since, pass.settings.wait(AFTER));
    // Pods come and go all the time. Before the wait is over, only a fault or an outage is worth a line.
    let is_outage = health.available() == 0 && health.has_lost_a_ready_pod();
    if let Some(due) = due
        && !health.shows_trouble()
        && !is_outage
    {
        return pass.look_again(due);
    }
    let finding = match find_cause(&health, pass) {
        Some(cause) => Finding::new(workload, format!("{}; it has {}", cause.text, health.availability()))
            .fix(advice_at_rest(&health, &cause, pass)),
        None => Finding::new(workload, format!("it has {}, and nothing in its pods says why", health.availability()))
            .fix(format!("see kubectl describe {} -n {}", family.target(workload.into()), family.snapshot.namespace)),
    };
    pass.add(finding.due(due));
}
