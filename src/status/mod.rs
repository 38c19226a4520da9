//! Where one workload stands, for `status` and `wait`.

mod config;

use std::time::Duration;

use self::config::ConfigStatus;
use crate::{
    diagnosis::{Health, advice, advice_at_rest, find_cause, recently_crashed},
    family::{
        Family,
        kinds::{Rollout, Wanted},
        proof::{self, Proof},
    },
    model::{Kind, Role, Symptom},
    pass::Pass,
    protocol::{Directive, Lookup, Obstacle, Outlook, Replacement, RolloutState, Snapshot, Status, Unproven},
    restart, rules,
    settings::Rule,
    time::Time,
};

/// A cutoff that is further off than this is a restart for later, and not one that is under way.
const IMMINENT: Duration = Duration::from_secs(5);
/// For so long after a change of config, new pods are taken to be its replacements.
const AFTER_CHANGE: Duration = Duration::from_secs(600);

pub fn of(family: &Family<'_>, restarts: &restart::Summaries, pass: &mut Pass<'_>) -> Option<Status> {
    // The deadline is that rule's, and so are the timers that it takes.
    pass.set_rule(&rules::STALLED_ROLLOUT);
    let workload = family.snapshot.workload.as_ref()?;
    let mut status = Status { desired: workload.desired, available: workload.available, ..Status::default() };
    if let Some(cause) = family.snapshot.unreadable() {
        return Some(Status { obstacle: Some(Obstacle { cause, ..Obstacle::default() }), ..status });
    }
    let Some(health) = Health::of(family) else { return Some(Status { state: RolloutState::Deleting, ..status }) };
    status.revision = match (family.current(), family.wanted_revision()) {
        (Some(current), _) => current.revision.map(|number| number.to_string().into()),
        (None, Wanted::Named(name)) => name.rsplit('-').next().map(Into::into),
        (None, Wanted::NotStarted | Wanted::Unknown(_)) => None,
    };
    status.available = health.available();
    status.updated = health.updated();
    status.ready_since = health.new.iter().filter_map(|pod| pod.since).max();
    (status.old, status.terminating) = (health.old.len(), health.leaving.len());
    status.restart = requested_restart(family, restarts, pass);
    let config = config::status(&health, restarts, pass);
    status.unproven = unproven(&health, family.snapshot, config.as_ref(), pass);
    status.state = state(&health, family.snapshot.now, pass);
    status.obstacle = obstacle(&health, status.state, family.snapshot.extras.all_checks, pass);
    if status.obstacle.is_none() {
        status.obstacle = stranded_pod(family, pass);
    }
    // Going back to another revision would start new pods with the same config.
    if let (Some(obstacle), Some((change, objects))) =
        (&mut status.obstacle, config.as_ref().and_then(|it| it.failed_on.as_ref()))
        && health.new.iter().any(|pod| !pod.ready || pod.recent_crash.is_some())
        && config
            .as_ref()
            .is_some_and(|config| config.progress.pods_left > 0 || health.new.iter().all(|pod| !pod.ready))
    {
        obstacle.cause += &format!("; new pods have failed since {change}");
        let look = obstacle.fix.split(", or go back").next().unwrap_or_default();
        obstacle.fix = format!("{}, and the pods follow; {look}", restart::correction(objects));
    }
    status.config = config.map(|config| config.progress);
    Some(status)
}

fn unproven(
    health: &Health<'_>,
    snapshot: &Snapshot,
    config: Option<&ConfigStatus>,
    pass: &mut Pass<'_>,
) -> Option<Unproven> {
    let workload = health.workload;
    let after_change =
        config.and_then(|config| config.settle).filter(|(since, _)| snapshot.now < since.plus(AFTER_CHANGE));
    let usual =
        after_change.map_or(proof::usual_settle(workload), |(_, settle)| settle.max(proof::usual_settle(workload)));
    let settle = snapshot.extras.stable_for.map_or(usual, Duration::from_secs);
    let mut pending = Vec::new();
    for pod in health.new.iter().filter(|pod| !pod.is_moved()) {
        if proof::needs_probe_events(pod, workload, snapshot.now) {
            pass.look_up(Lookup::Probes { uid: pod.meta.uid.clone() });
        }
        if let Proof::Pending { until, lacks } = proof::proof(pod, workload, settle, snapshot) {
            pending.push(Unproven { pod: pod.meta.name.clone(), why: lacks.describe(pod), until });
        }
    }
    pending.into_iter().max_by_key(|unproven| unproven.until)
}

/// A pod that a surge has moved stays beside its replacement until some process sees to it.
fn stranded_pod(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    let pod = family.moved().find(|pod| pod.is_live())?;
    let about_it = pass.plan().directives.iter().find(|directive| directive.target.uid == pod.meta.uid);
    let is_due = about_it.is_some_and(|directive| directive.write().is_some() || directive.pending().is_some());
    let cause = match about_it {
        Some(directive) if !is_due => {
            format!("a surge has moved pod {}: {}", pod.meta.name, directive.reason_without_fix())
        }
        Some(Directive { obstacle: Some(refusal), .. }) => {
            format!("a surge has moved pod {}, which cannot be evicted: {refusal}", pod.meta.name)
        }
        _ => {
            format!("a surge has moved pod {}, which stays until a sidecar or a command ends that surge", pod.meta.name)
        }
    };
    let fix = if is_due && pass.has_plain_names() {
        format!("if no sidecar enforces here: revkeeper sweep -n {}", family.snapshot.namespace)
    } else {
        String::new()
    };
    Some(Obstacle { cause, fix, ..Obstacle::default() })
}

fn state(health: &Health<'_>, now: Time, pass: &mut Pass<'_>) -> RolloutState {
    let workload = health.workload;
    // The status still looks complete just after a pod has gone or failed.
    let ready = health.new.iter().chain(&health.old).filter(|pod| pod.ready).count();
    let is_short = health.is_short() || ready < workload.desired as usize || recently_crashed(health).is_some();
    if health.is_under_way() {
        let deadline = health.deadline(pass, rules::stall_patience(pass));
        return if deadline.is_none_or(|deadline| deadline <= now) {
            RolloutState::Stalled
        } else {
            RolloutState::Progressing
        };
    }
    let held_back = workload.revisions.as_ref().map_or(0, |revisions| revisions.partition as usize);
    match health.rollout {
        Rollout::Unobserved | Rollout::InProgress => RolloutState::Progressing,
        Rollout::Paused if workload.rolling || !workload.observed || !health.old.is_empty() => RolloutState::Paused,
        Rollout::OnDelete => RolloutState::OnDelete,
        Rollout::Partitioned if is_short || health.old.len() > held_back => RolloutState::Progressing,
        Rollout::Partitioned => RolloutState::Partitioned,
        Rollout::Paused | Rollout::Complete if health.is_surging() => RolloutState::Progressing,
        Rollout::Paused | Rollout::Complete if is_short => RolloutState::Degraded,
        Rollout::Paused | Rollout::Complete => RolloutState::Complete,
    }
}

fn obstacle(health: &Health<'_>, state: RolloutState, wants_all_checks: bool, pass: &mut Pass<'_>) -> Option<Obstacle> {
    // Until the controller has seen the change, the pods and conditions are those of the template before.
    let is_stale = !health.workload.observed && !health.has_refused_replica_set();
    if is_stale {
        return None;
    }
    let held = |cause: &str, fix: &str| Some(Obstacle { cause: cause.into(), fix: fix.into(), ..Obstacle::default() });
    let workload = health.workload;
    match state {
        RolloutState::Complete if workload.desired == 0 && workload.kind == Kind::DaemonSet => {
            return held("it matches no node", "check its node selector, affinity and tolerations");
        }
        RolloutState::Partitioned => {
            return held("its partition holds the old pods back", "lower the partition to go on");
        }
        RolloutState::Complete => return None,
        _ => {}
    }
    let cause = find_cause(health, pass).or_else(|| Some(recently_crashed(health)?.0));
    let is_settling = workload.min_ready > 0 && health.is_short() && !health.new.is_empty();
    let outlook = match &cause {
        None if state == RolloutState::Paused => return held("its rollout is paused", "kubectl rollout resume"),
        None if state == RolloutState::OnDelete => {
            return held("OnDelete replaces no pod by itself", "delete the old pods");
        }
        None if state != RolloutState::Stalled && is_settling => return held("it waits for minReadySeconds", ""),
        None if state != RolloutState::Stalled => return None,
        Some(cause) if cause.symptom == Symptom::InvalidImage => Outlook::Never,
        // A node may come.
        Some(cause) if cause.symptom == Symptom::Unschedulable => Outlook::Open,
        Some(cause) if cause.is_hard() => Outlook::Unlikely,
        _ if health.workload.past_deadline => Outlook::Unlikely,
        _ => Outlook::Open,
    };
    // The way back takes lookups, which a rollout that is going well is not worth.
    let is_worth_it = outlook != Outlook::Open || state == RolloutState::Stalled || wants_all_checks;
    let fix = match &cause {
        _ if !pass.has_plain_names() => String::new(),
        Some(cause) if !is_worth_it => cause.next_step.clone(),
        Some(cause) if !health.is_under_way() => advice_at_rest(health, cause, pass),
        _ => advice(health, cause.as_ref(), pass),
    };
    let pod = cause.as_ref().and_then(|cause| cause.pod).map(|pod| pod.meta.uid.clone());
    Some(Obstacle { cause: cause.map_or("the rollout does not advance".into(), |cause| cause.text), fix, outlook, pod })
}

fn requested_restart(family: &Family<'_>, restarts: &restart::Summaries, pass: &Pass<'_>) -> Option<Replacement> {
    let Some(restart::Summary { progress, .. }) = restarts.of(&rules::RESTART) else {
        // A request that cannot be read makes no progress, and must not look like no request.
        let unreadable = |note| Replacement { pods_left: 0, done: true, note: Some(note), until: None };
        return note_of(&rules::RESTART, pass).map(unreadable);
    };
    let done = progress.outdated == 0 || progress.cutoff > family.snapshot.now.plus(IMMINENT);
    let note =
        if progress.outdated == 0 { None } else { progress.waiting.clone().or_else(|| note_of(&rules::RESTART, pass)) };
    Some(Replacement { pods_left: progress.outdated, done, note, until: None })
}

/// What a rule has to say about the workload, or against its next eviction.
fn note_of(rule: &Rule, pass: &Pass<'_>) -> Option<String> {
    let mut directives = pass.plan().directives.iter().filter(|directive| *directive.rule == *rule.name);
    directives.find_map(|directive| match directive.target.kind.role() {
        Role::Workload => Some(directive.reason()),
        _ if directive.write().is_none() && directive.pending().is_none() => Some(directive.reason()),
        _ => directive.obstacle.clone(),
    })
}
