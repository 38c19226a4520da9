//! `pod-storm`: pods that die as fast as they are made. It only reports: deleting them does not end the loop.
//!
//! `dead-pod` may remove the evidence as soon as it appears. So each such death is also kept as a mark, with its cause,
//! and still counts after the pod has gone.

use std::{cmp::Reverse, time::Duration};

use super::{Check, Rule};
use crate::{
    family::Family,
    model::Pod,
    pass::Pass,
    plan::Action,
    settings::Mode,
    time::{Time, brief},
};

const DEATHS: usize = 10;
const WINDOW: Duration = Duration::from_secs(600);
const SHORT_LIFE: Duration = Duration::from_secs(60);
/// Only the latest deaths are looked at, and so few that the first page of a large family has them all.
const LATEST: usize = 2 * DEATHS;

pub static RULE: Rule = Rule {
    name: "pod-storm",
    finds: "Deployments whose pods die as fast as they are made",
    mode: Mode::Report,
    keys: &[],
    check: Check::Cleanup(check),
};

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some((deployment, now)) = family.deployment().zip(pass.now()) else { return };
    if family.snapshot.omitted.iter().any(|omitted| omitted.newer > 0) {
        return;
    }
    let mut deaths = early_deaths(family);
    for (mark, seen) in pass.earlier_marks() {
        if deaths.iter().all(|(_, known)| parts(known).0 != parts(mark).0) {
            deaths.push((seen, mark.into()));
        }
    }
    deaths.retain(|(time, _)| now < time.plus(WINDOW));
    deaths.sort_by(|a, b| b.cmp(a));
    deaths.truncate(DEATHS);
    for (time, mark) in &deaths {
        pass.first_seen(mark);
        pass.look_again(time.plus(WINDOW));
    }
    if deaths.len() < DEATHS {
        return;
    }

    // No count and no pod's name, so that the finding stays the same while the loop runs.
    let causes = || deaths.iter().map(|(_, mark)| parts(mark).1);
    let commonest = causes().max_by_key(|cause| (causes().filter(|other| other == cause).count(), Reverse(*cause)));
    let reason = format!(
        "its pods die as fast as they are made: {DEATHS} or more in {}, each within {} of its creation ({}); cleanup \
         does not end that, so find the cause: kubectl get events -n {}",
        brief(WINDOW),
        brief(SHORT_LIFE),
        commonest.unwrap_or_default(),
        family.snapshot.namespace,
    );
    pass.find(deployment.into(), Action::Report, None, reason);
}

/// Each with its time and its mark, `UID/ CAUSE`.
fn early_deaths(family: &Family<'_>) -> Vec<(Time, String)> {
    let pods = family.sets.iter().filter(|set| set.standing().is_revision()).flat_map(|set| set.pods.iter().copied());
    let mut dead: Vec<&Pod> =
        pods.filter(|pod| pod.is_dead() && !pod.meta.is_terminating() && !pod.meta.kept).collect();
    dead.sort_by(|a, b| a.latest_death_first(b));
    let early = |pod: &Pod| {
        let (created, died) = pod.meta.created.zip(pod.since)?;
        let cause = pod.trouble.as_deref().unwrap_or("no cause given");
        (died.since(created) <= SHORT_LIFE).then(|| (died, format!("{}/ {cause}", pod.meta.uid)))
    };
    dead.into_iter().take(LATEST).filter_map(early).collect()
}

fn parts(mark: &str) -> (&str, &str) {
    mark.split_once("/ ").unwrap_or((mark, ""))
}
