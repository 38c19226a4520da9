//! Why a workload is in trouble, what has changed, and what to do about it.
//!
//! [`causes`] has a file for each family of causes, and the order in which they are tried. [`conclusion`] adds the
//! log, the [`change`] and the [`way_back`]. Whatever they read beyond the family, they ask [`inquiry`] for.

mod cause;
mod causes;
mod change;
mod conclusion;
mod config_write;
mod health;
mod history;
mod inquiry;
mod way_back;

use self::{
    cause::{Blame, Cause},
    inquiry::Inquiry,
};
pub use self::{config_write::config_names, health::Health};
use crate::{
    pass::Pass,
    protocol::{Code, Fix, Obstacle},
};

/// What keeps it from having its pods. `None` if nothing shows that.
pub fn in_pods(health: &Health<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    Inquiry::new(health, pass).find(causes::in_pods)
}

/// For a workload that is known to be in trouble although [`in_pods`] finds nothing.
pub fn unexplained(health: &Health<'_>, pass: &mut Pass<'_>) -> Obstacle {
    let mut inquiry = Inquiry::new(health, pass);
    let cause = causes::unexplained(&inquiry);
    conclusion::of(&mut inquiry, cause)
}

/// For a DaemonSet that wants no pod.
pub fn on_no_node(health: &Health<'_>, pass: &mut Pass<'_>) -> Obstacle {
    let fix = Fix::mend("check its node selector, affinity and tolerations");
    let mut cause = Cause::new(Code::MatchesNoNode, "it matches no node").fix(fix);
    if !health.workload.is_untouched {
        cause.blame = Blame::Only(&["nodeSelector", "affinity", "tolerations"]);
    }
    conclusion::of(&mut Inquiry::new(health, pass), cause)
}

/// What keeps its Services from reaching its pods.
pub fn in_services(health: &Health<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    Inquiry::new(health, pass).find(causes::service::broken)
}

/// Why a Job has failed, or does not get on.
pub fn in_job(health: &Health<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    Inquiry::new(health, pass).find(causes::job::trouble)
}

/// What a rollout had that has lately been undone.
pub fn rollback(health: &Health<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    Inquiry::new(health, pass).find(causes::rollback::recent)
}

/// An obstacle that the workload's own spec shows, and that takes no lookup.
pub fn plain(health: &Health<'_>, pass: &mut Pass<'_>, code: Code, cause: &str, fix: Option<Fix>) -> Obstacle {
    conclusion::of(&mut Inquiry::new(health, pass), Cause::new(code, cause).fixes(fix))
}

impl<'a> Inquiry<'a, '_, '_> {
    fn find(mut self, find: fn(&mut Self) -> Option<Cause<'a>>) -> Option<Obstacle> {
        let cause = find(&mut self)?;
        Some(conclusion::of(&mut self, cause))
    }
}
