//! `restart`: pods created before the time in the workload's `revkeeper/restart-before` label.

use std::collections::BTreeSet;

use super::{Check, Rule, Severity};
use crate::{
    family::Family,
    finding::Finding,
    model::RESTART_LABEL,
    pass::Pass,
    remedy::RemedyKind,
    replace::{self, Cause, LivePods, MAX_UNAVAILABLE, MAX_WORKLOADS, Outdated, SURGE_TIMEOUT},
    settings::{Key, Mode},
};

const STRATEGY: Key = Key::STRATEGY.about(
    "`auto`, `evict`, `surge` or `rollout`: see [strategies](../use/restarts.md#strategies). Unset, it is `auto`.",
);

pub static RULE: Rule = Rule {
    name: "restart",
    finds: "live pods created before their workload's revkeeper/restart-before label",
    details: "Pods created before the time in the workload's `revkeeper/restart-before` label. See \
        [restarts](../use/restarts.md).",
    severity: Severity::Info,
    mode: Mode::Enforce,
    keys: &[STRATEGY, MAX_UNAVAILABLE, SURGE_TIMEOUT, MAX_WORKLOADS],
    remedies: &[RemedyKind::EvictPod, RemedyKind::Surge, RemedyKind::Rollout, RemedyKind::RestartByRollout],
    reads: &[],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(workload) = &family.snapshot.workload else { return };
    match replace::cutoff(workload, RESTART_LABEL) {
        Ok(None) => {}
        Ok(Some(cutoff)) => {
            if let Some(live) = LivePods::of(family, pass)
                && !pass.exempts(workload.into())
            {
                let progress = live.replace(pass, &Outdated { cutoff, named: BTreeSet::new(), cause: Cause::Request });
                if progress.outdated == 0 {
                    live.keep_turn(pass, cutoff);
                }
                pass.restarting(progress);
            }
        }
        Err(unreadable) => pass.add(Finding::new(workload, unreadable.to_string())),
    }
}
