//! What the rule reports and leaves to people.

use super::{Mark, Marks, Options, error::Untrackable};
use crate::{
    family::Family,
    model::{ON_CONFIG_CHANGE_ANNOTATION, Workload, reloader::PAUSED_AT},
    pass::{Finding, Pass},
    restart::{self, LivePods},
    text::{clip, count, list},
};

pub fn report(pass: &mut Pass<'_>, workload: &Workload, reason: String) {
    pass.add(Finding::new(workload, &reason).topic(reason));
}

pub fn report_untrackable(live: &LivePods<'_>, why: &Untrackable, pass: &mut Pass<'_>) {
    restart::note_blocked(live, 0, pass);
    report(pass, live.workload, why.to_string());
}

/// The pods that are marked as unknown.
pub fn report_doubts(live: &LivePods<'_>, marks: &Marks, pass: &mut Pass<'_>) {
    let unknown = live.all().filter(|pod| marks.of(pod) == Mark::Unknown);
    let names: Vec<&str> = unknown.map(|pod| &*pod.meta.name).collect();
    if names.is_empty() {
        return;
    }
    let reason = format!(
        "{} may have outdated config ({}): it was written while or after they started, and no record shows what it \
         held before",
        count(names.len(), "pod"),
        list(names),
    );
    pass.add(
        Finding::new(live.workload, reason).topic("unknown").fix(format!("to be sure: {}", live.restart_command())),
    );
}

pub fn report_reloaders_pause(family: &Family<'_>, workload: &Workload, pass: &mut Pass<'_>) {
    if !workload.paused || workload.annotations.get(PAUSED_AT).is_none() {
        return;
    }
    let (name, namespace) = (family.target(workload.into()), &family.snapshot.namespace);
    let fix = format!("once Reloader has been stopped: kubectl rollout resume {name} -n {namespace}");
    pass.add(
        Finding::new(workload, "Reloader has paused it, and revkeeper does not resume it").topic("paused").fix(fix),
    );
}

/// `kubectl rollout undo` puts the old revision's annotations back, and so can take an opt-in away that nobody meant to.
///
/// Each ReplicaSet keeps the annotations that its Deployment had while it was current. An opt-out by hand leaves the
/// annotation on the current one, so only a rollback leaves it on the one before alone.
pub fn report_lost_opt_in(family: &Family<'_>, options: Options, pass: &mut Pass<'_>) {
    let (Some(deployment), Some(current)) = (family.deployment(), family.current()) else { return };
    let Some(undone) = family.superseded().max_by_key(|set| set.revision) else { return };
    let is_honoured = |key: &&str| *key == ON_CONFIG_CHANGE_ANNOTATION || options.honours_wave_and_reloader;
    let Some(key) = undone.opt_in.as_deref().filter(is_honoured) else { return };
    let is_rollback = current.meta.created <= undone.meta.created && current.revision > undone.revision;
    if !is_rollback || current.opt_in.is_some() || deployment.annotations.get(key).is_some() {
        return;
    }
    let reason = format!(
        "the rollback from {} took away its annotation {}, so a change of its config no longer restarts it",
        undone.title(),
        clip(key, 100)
    );
    pass.add(Finding::new(deployment, reason).topic("rolled back").fix("put that annotation back"));
}
