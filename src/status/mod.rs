//! Where one workload stands, for `status` and `wait`.

mod config;
mod forecast;
mod obstacle;
mod verdict;

use std::time::Duration;

use self::config::ConfigStatus;
pub use self::forecast::forecast;
use crate::{
    diagnosis::{self, Health},
    family::{
        Family,
        kinds::{Rollout, Wanted},
        proof::{self, Proof},
    },
    model::{JobEnd, Role, Workload},
    pass::Pass,
    protocol::{Coverage, Lookup, Replacement, RolloutState, Snapshot, Status, Unproven, Verdict},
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
        let verdict = family.snapshot.extras.gate.as_ref().map(|_| Verdict::Failed);
        return Some(Status { obstacle: Some(obstacle::unreadable(cause, None)), verdict, ..status });
    }
    let Some(health) = Health::of(family) else { return Some(Status { state: RolloutState::Deleting, ..status }) };
    let snapshot = family.snapshot;
    if snapshot.coverage == Coverage::Partial && workload.total > 0 && snapshot.members().count() == 1 {
        return Some(by_its_counts(workload, status));
    }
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
    status.obstacle = obstacle::of(family, &health, status.state, pass);
    status.config = config.map(|config| config.progress);
    Some(with_verdict(status, &health, snapshot, pass))
}

fn with_verdict(status: Status, health: &Health<'_>, snapshot: &Snapshot, pass: &mut Pass<'_>) -> Status {
    let Some(gate) = &snapshot.extras.gate else { return status };
    let verdict = verdict::of(gate, health, &status, snapshot, pass);
    Status { verdict: Some(verdict), rolled_out: health.rolled_out_at(), ..status }
}

/// For a dump that has the workload and none of its pods.
fn by_its_counts(workload: &Workload, status: Status) -> Status {
    let state = match workload.unsettled() {
        None => RolloutState::Complete,
        Some(_) if workload.paused => RolloutState::Paused,
        Some(_) if workload.past_deadline => RolloutState::Stalled,
        Some(_) if workload.rolling || !workload.observed => RolloutState::Progressing,
        Some(_) => RolloutState::Degraded,
    };
    let obstacle = workload.unsettled().map(|how| {
        let deadline = if workload.past_deadline { "is past its progress deadline, and " } else { "" };
        let cause = format!("it {deadline}{how}; the dump has none of its pods, so it does not show why");
        obstacle::unreadable(cause, Some("save its ReplicaSets, pods and Events too"))
    });
    let old = workload.total.saturating_sub(workload.updated);
    let updated = workload.available.saturating_sub(old) as usize;
    let revision = workload.revision.map(|number| number.to_string().into());
    Status { state, revision, updated, old: old as usize, obstacle, ..status }
}

/// Its counts are of completions.
pub fn of_job(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Status> {
    let workload = family.snapshot.workload.as_ref()?;
    let (desired, available) = (workload.desired, workload.available);
    let status = Status { desired, available, updated: available as usize, ..Status::default() };
    let Some(health) = Health::of(family) else { return Some(Status { state: RolloutState::Deleting, ..status }) };
    let state = match workload.job.as_ref().map(|job| &job.end) {
        // A CronJob that has made no Job yet.
        None => {
            let state = if workload.paused { RolloutState::Paused } else { RolloutState::Complete };
            return Some(with_verdict(Status { state, ..Status::default() }, &health, family.snapshot, pass));
        }
        Some(Some(JobEnd::Complete)) => RolloutState::Complete,
        Some(Some(JobEnd::Failed { .. })) => RolloutState::Failed,
        Some(None) if workload.paused => RolloutState::Paused,
        Some(None) => RolloutState::Running,
    };
    let status = Status { state, obstacle: diagnosis::in_job(&health, pass), ..status };
    Some(with_verdict(status, &health, family.snapshot, pass))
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

fn state(health: &Health<'_>, now: Time, pass: &mut Pass<'_>) -> RolloutState {
    let workload = health.workload;
    // The status still looks complete just after a pod has gone or failed.
    let ready = health.new.iter().chain(&health.old).filter(|pod| pod.ready).count();
    let is_short = health.is_short() || ready < workload.desired as usize || health.recently_crashed().is_some();
    let mut unready = health.new.iter().chain(&health.old).filter(|pod| !pod.ready).peekable();
    // As after a scale-up.
    let is_starting =
        unready.peek().is_some() && unready.all(|pod| health.is_starting(pod)) && health.recently_crashed().is_none();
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
        Rollout::Paused | Rollout::Complete if is_starting && workload.trouble.is_none() => RolloutState::Progressing,
        Rollout::Paused | Rollout::Complete if is_short => RolloutState::Degraded,
        Rollout::Paused | Rollout::Complete => RolloutState::Complete,
    }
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
