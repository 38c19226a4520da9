//! `restart`: pods created before the time in the workload's `revkeeper/restart-before` label, and those on a node
//! that a user has named.

use super::Check;
use crate::{
    family::Family,
    model::{RESTART_LABEL, RESTART_STAMPED_LABEL, RESTART_WITH_LABEL, Workload},
    pass::{Finding, Pass},
    protocol::{Severity, WriteKind},
    restart::{self, Demand, MAX_UNAVAILABLE, MAX_WORKLOADS, SURGE_TIMEOUT},
    settings::{Key, Mode, Rule, Strategy},
    text::clip,
    time::Time,
};

const STRATEGY: Key = Key::STRATEGY.about(
    "`auto`, `evict`, `surge` or `rollout`: see [strategies](../use/restarts.md#strategies). Unset, it is `auto`.",
);
const SETTLE: Key = Key::duration(restart::SETTLE).about(
    "How long the first replacement has to stay up to be [proven](../use/restarts.md#proven-pods). Unset, it is 4s, \
     or 30s if a container has no readiness probe.",
);

pub static RULE: Rule = Rule {
    name: "restart",
    finds: "live pods created before their workload's revkeeper/restart-before label",
    details: "Pods created before the time in the workload's `revkeeper/restart-before` label. See \
        [restarts](../use/restarts.md).",
    severity: Severity::Info,
    mode: Mode::Enforce,
    keys: &[STRATEGY, SETTLE, MAX_UNAVAILABLE, SURGE_TIMEOUT, MAX_WORKLOADS],
    writes: &[
        WriteKind::EvictPod,
        WriteKind::Surge,
        WriteKind::StampForRequest,
        WriteKind::StampForOnlyPod,
        WriteKind::GiveNotice,
    ],
    reads: &[],
};

pub const CHECK: Check = Check::Restart(&[demand, demand_for_node]);

/// It is this rule's, and not that of `drain`, because a request needs no one's consent to be enforced.
fn demand_for_node(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Demand> {
    restart::asked_off_node(family, &super::DRAIN, pass)
}

fn demand(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Demand> {
    let workload = family.snapshot.workload.as_ref()?;
    let cutoff = match restart::cutoff(&workload.meta.labels, RESTART_LABEL) {
        Ok(cutoff) => cutoff?,
        Err(unreadable) => {
            pass.add(Finding::new(workload, unreadable.to_string()));
            return None;
        }
    };
    let mut demand = Demand::before(cutoff, "a restart was asked for", workload, pass)?;
    demand.strategy = strategy(workload, cutoff, pass);
    demand.stage.is_stamped =
        workload.meta.labels.get(RESTART_STAMPED_LABEL).and_then(Time::from_label) == Some(cutoff);
    Some(demand)
}

/// The strategy that came with the request, or else the workload's own, or else that of the settings.
fn strategy(workload: &Workload, cutoff: Time, pass: &Pass<'_>) -> Result<Strategy, String> {
    let usual = restart::own_strategy(workload)?.or(pass.settings.strategy()).unwrap_or_default();
    let Some(value) = workload.meta.labels.get(RESTART_WITH_LABEL) else { return Ok(usual) };
    match value.split_once('.').and_then(|(name, cutoff)| Strategy::named(name).zip(Time::from_label(cutoff))) {
        Some((requested, its_cutoff)) if its_cutoff == cutoff => Ok(requested),
        Some(_) => Ok(usual),
        None => Err(format!("label {RESTART_WITH_LABEL} is \"{}\", not STRATEGY.CUTOFF; remove it", clip(value, 63))),
    }
}
