//! `restart`: pods created before the time in the workload's `revkeeper/restart-before` label.

use super::{Check, Rule, described};
use crate::{
    family::Family,
    model::RESTART_LABEL,
    pass::Pass,
    plan::Action,
    replace::{self, Fleet, MAX_UNAVAILABLE},
    settings::Mode,
};

pub static RULE: Rule = Rule {
    name: "restart",
    finds: described("live pods created before their workload's revkeeper/restart-before label"),
    mode: Mode::Enforce,
    keys: &[MAX_UNAVAILABLE],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(workload) = &family.snapshot.workload else { return };
    match replace::cutoff(workload, RESTART_LABEL) {
        Ok(None) => {}
        Ok(Some(cutoff)) => {
            if let Some(fleet) = Fleet::of(family, pass).filter(|_| !pass.exempts(workload.into())) {
                let progress = fleet.replace(pass, cutoff, "when a restart was asked for");
                pass.restarting(progress);
            }
        }
        Err(unreadable) => drop(pass.find(workload.into(), Action::Report, None, unreadable)),
    }
}
