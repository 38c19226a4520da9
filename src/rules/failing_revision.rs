//! `failing-revision`: a workload that is short of pods although no rollout is under way.

use super::Check;
use crate::{
    diagnosis::{self, Health},
    family::Family,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Key, Mode, Reading, Rule},
};

const AFTER: Key = Key::minutes("after", 10).about("From when the first pod stopped being ready, or was refused.");

pub static RULE: Rule = Rule {
    name: "failing-revision",
    finds: "workloads that are short of pods with no rollout under way",
    details: "A workload that has been short of pods for 10m with no rollout under way, or whose pods \
        keep crashing or being evicted, with [the cause](../use/stuck-rollouts.md#the-cause).",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[],
    reads: &[Reading::Events, Reading::Revisions, Reading::Surroundings, Reading::ConfigExistence],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(health) = Health::of(family) else { return };
    let workload = health.workload;
    if pass.now().is_none() || !workload.observed || health.is_under_way() {
        return;
    }
    if !health.is_short() {
        let looping = health.recently_crashed().and_then(|(_, crash)| Some((crash.looping_since?, crash.until)));
        let dying = || health.dying().and_then(|(pods, until)| Some((pods.last()?.since?, until)));
        if let Some((since, until)) = looping.or_else(dying)
            && let Some(cause) = diagnosis::in_pods(&health, pass)
        {
            pass.look_again(until);
            pass.add(Finding::diagnosed(workload, cause, "").due(pass.after(since, pass.settings.wait(AFTER))));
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
    let cause = diagnosis::in_pods(&health, pass).unwrap_or_else(|| diagnosis::unexplained(&health, pass));
    pass.add(Finding::diagnosed(workload, cause, &format!("it has {}", health.availability())).due(due));
}
