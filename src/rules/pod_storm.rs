//! `pod-storm`: pods that die as fast as they are made. It only reports: deleting them does not end the loop.
//!
//! `dead-pod` may remove the evidence as soon as it appears. So each such death also keeps a timer, with its cause,
//! and still counts after the pod has gone.

use std::{cmp::Reverse, time::Duration};

use super::Check;
use crate::{
    family::Family,
    model::Pod,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Mode, Rule},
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
    details: "Ten pods of a Deployment in 10m that each died within 1m of their creation, with the commonest \
        cause. See [storms](#storms).",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some((deployment, now)) = family.deployment().zip(pass.now()) else { return };
    if family.snapshot.omitted.iter().any(|omitted| omitted.newer > 0) {
        return;
    }
    let mut deaths = early_deaths(family);
    for timer in family.snapshot.memory.timers.iter().filter(|timer| *timer.rule == *RULE.name) {
        if deaths.iter().all(|death| *death.pod != *timer.object) {
            deaths.push(Death { time: timer.since, pod: &timer.object, cause: &timer.detail });
        }
    }
    deaths.retain(|death| now < death.time.plus(WINDOW));
    deaths.sort_by(|a, b| b.cmp(a));
    deaths.truncate(DEATHS);
    for death in &deaths {
        pass.keep_timer(death.pod, death.cause);
        pass.look_again(death.time.plus(WINDOW));
    }
    if deaths.len() < DEATHS {
        return;
    }

    // No count and no pod's name, so that the finding stays the same while the loop runs.
    let causes = || deaths.iter().map(|death| death.cause);
    let commonest = causes().max_by_key(|cause| (causes().filter(|other| other == cause).count(), Reverse(*cause)));
    let reason = format!(
        "its pods die as fast as they are made: {DEATHS} or more in {}, each within {} of its creation ({})",
        brief(WINDOW),
        brief(SHORT_LIFE),
        commonest.unwrap_or_default(),
    );
    let fix =
        format!("cleanup does not end that, so find the cause: kubectl get events -n {}", family.snapshot.namespace);
    pass.add(Finding::new(deployment, reason).fix(fix));
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Death<'a> {
    time: Time,
    /// Its UID.
    pod: &'a str,
    cause: &'a str,
}

fn early_deaths<'a>(family: &Family<'a>) -> Vec<Death<'a>> {
    let pods = family.sets.iter().filter(|set| set.standing().is_revision()).flat_map(|set| set.pods.iter().copied());
    let mut dead: Vec<&Pod> =
        pods.filter(|pod| pod.is_dead() && !pod.meta.is_terminating() && !pod.meta.has_keep_label).collect();
    dead.sort_by(|a, b| a.latest_death_first(b));
    let early = |pod: &'a Pod| {
        let (created, died) = pod.meta.created.zip(pod.since)?;
        let cause = pod.trouble.as_deref().unwrap_or("no cause given");
        (died.since(created) <= SHORT_LIFE).then_some(Death { time: died, pod: &pod.meta.uid, cause })
    };
    dead.into_iter().take(LATEST).filter_map(early).collect()
}
