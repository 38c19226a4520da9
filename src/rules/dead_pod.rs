//! `dead-pod`: Failed and Succeeded pods of a Deployment.
//!
//! Kubernetes leaves them until the cluster has 12,500. The current revision's latest are evidence that someone may
//! want to read, so they stay.

use super::Check;
use crate::{
    family::{Family, Set, Standing},
    model::Pod,
    pass::{Finding, Pass},
    protocol::{Severity, Write, WriteKind},
    settings::{Key, Mode, Rule},
    text::count,
};

const AFTER: Key = Key::minutes("after", 60).about("From the death of a pod of the current revision.");
const SUPERSEDED_AFTER: Key =
    Key::minutes("supersededAfter", 5).about("From the death of a pod of any other revision.");
const KEEP_NEWEST: Key =
    Key::count("keepNewest", 2).about("The current revision's latest dead pods stay, whatever their age and the cap.");
const MAX_PER_OWNER: Key =
    Key::count("maxPerOwner", 50).about("Above this many dead pods in a Deployment, the oldest go at once.");

const ARGO_ROLLOUTS: Key = Key::flag("argoRollouts", false).about(
    "Also the dead pods of ReplicaSets that an Argo Rollout controls. Each ReplicaSet counts as a current revision.",
);

pub static RULE: Rule = Rule {
    name: "dead-pod",
    finds: "Failed and Succeeded pods of a Deployment that is not being deleted",
    details: "Dead pods of a Deployment: an old revision's after 5m, the current one's after 1h but for the newest \
        2. Above 50 per Deployment the oldest go at once, as do those that hold up a Recreate.",
    severity: Severity::Info,
    mode: Mode::Enforce,
    keys: &[AFTER, SUPERSEDED_AFTER, KEEP_NEWEST, MAX_PER_OWNER, ARGO_ROLLOUTS],
    writes: &[WriteKind::DeletePod],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    // Which of a Rollout's revisions are wanted is Argo's business, so each has the longer wait.
    let with_argo = pass.settings.flag(ARGO_ROLLOUTS);
    let is_current = |set: &Set<'_>| set.standing() == Standing::Current || (with_argo && is_argos(set));
    let is_covered = |set: &Set<'_>| match family.deployment() {
        Some(_) => set.standing().is_revision(),
        None => with_argo && is_argos(set),
    };
    let sets = || family.sets.iter().filter(|set| is_covered(set) && !set.meta.is_terminating());
    let mut dead: Vec<(&Set<'_>, &Pod)> = Vec::new();
    for set in sets() {
        for &pod in set.pods.iter().filter(|pod| pod.is_dead() && !pod.meta.is_terminating()) {
            match set.pod(pod).keep_label_reason() {
                Some(reason) => pass.keep(set.pod(pod), reason),
                None => dead.push((set, pod)),
            }
        }
    }
    dead.sort_by(|(_, a), (_, b)| a.latest_death_first(b));

    let omitted = |set: &Set<'_>| if set.is_kept { 0 } else { set.omitted.map_or(0, |omitted| omitted.newer) };
    let newer_elsewhere = sets().map(omitted).fold(0, usize::saturating_add);
    let (keep_newest, cap) = (pass.settings.count(KEEP_NEWEST), pass.settings.count(MAX_PER_OWNER));
    let mut spare = keep_newest.saturating_sub(sets().find(|set| is_current(set)).map_or(0, omitted));
    let awaits_recreate = family.awaits_recreate();

    for (rank, (set, pod)) in dead.into_iter().enumerate() {
        let is_current = is_current(set);
        if is_current && spare > 0 {
            spare -= 1;
            let reason = format!("it is among the current revision's latest {}", count(keep_newest, "dead pod"));
            pass.keep(set.pod(pod), reason);
            continue;
        }
        let Some(died) = pod.since else {
            pass.keep(set.pod(pod), "nothing in it says when it died".into());
            continue;
        };
        let (due, urgency) = if rank.saturating_add(newer_elsewhere) >= cap {
            (None, format!(", beyond the {cap} that a Deployment keeps"))
        } else if awaits_recreate && !is_current {
            (None, ", holding up a Recreate rollout".into())
        } else {
            (pass.after(died, pass.settings.wait(if is_current { AFTER } else { SUPERSEDED_AFTER })), String::new())
        };
        let age = match (is_argos(set), is_current) {
            (true, _) => "Argo's",
            (false, true) => "current",
            (false, false) => "old",
        };
        let cause = pod.trouble.as_ref().map(|trouble| format!(": {trouble}")).unwrap_or_default();
        let reason = format!("{:?} at {died} under {age} {}{urgency}{cause}", pod.phase, set.title());
        pass.add(Finding::new(set.pod(pod), reason).due(due).write(Write::DeletePod));
    }
}

fn is_argos(set: &Set<'_>) -> bool {
    set.meta
        .controller()
        .is_some_and(|owner| &*owner.kind == "Rollout" && owner.api_version.starts_with("argoproj.io/"))
}
