//! Where one workload stands, for `status` and `wait`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    family::Family,
    health::Health,
    kinds::{Rollout, Wanted},
    lookup::Lookup,
    model::{Kind, Role, Symptom, Text, is_default},
    pass::Pass,
    plan::Action,
    proof::{self, Proof},
    restart, rules,
    snapshot::Snapshot,
    time::Time,
};

/// A cutoff that is further off than this is a restart for later, and not one that is under way.
const IMMINENT: Duration = Duration::from_secs(5);
/// For so long after a change of config, new pods are taken to be its replacements.
const AFTER_CHANGE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub state: State,
    /// The wanted revision's number, or its hash where it has none.
    pub revision: Option<Text>,
    pub desired: u32,
    pub available: u32,
    /// The ready pods of the wanted revision, and when the last of them became ready.
    pub updated: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub ready_since: Option<Time>,
    /// The Ready pod of the wanted revision that will be the last to be [proven](crate::proof), unless all are.
    #[serde(skip_serializing_if = "is_default")]
    pub unproven: Option<Unproven>,
    /// The live pods of earlier revisions.
    pub old: usize,
    /// The pods of any revision that are still terminating.
    pub terminating: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub obstacle: Option<Obstacle>,
    /// Only if a restart was ever asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub restart: Option<Replacement>,
    /// Only if its config is tracked.
    #[serde(skip_serializing_if = "is_default")]
    pub config: Option<Replacement>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Complete,
    Progressing,
    /// The rollout has failed, or has not advanced in time.
    Stalled,
    /// No rollout is under way, and it is short of pods.
    Degraded,
    Paused,
    /// It is complete as far as its partition lets it be.
    Partitioned,
    OnDelete,
    Deleting,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Obstacle {
    pub cause: String,
    pub fix: String,
    pub outlook: Outlook,
    /// The UID of the pod that it lies in.
    #[serde(skip_serializing_if = "is_default")]
    pub pod: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unproven {
    /// The pod's name.
    pub pod: Text,
    /// Completes "pod web-1 ...".
    pub why: String,
    pub until: Time,
}

/// What `config-change` has to add to a status.
#[derive(Default)]
pub(crate) struct ConfigStatus {
    pub progress: Replacement,
    /// When the latest restart for a change began, and how long its first replacement has to stay up.
    pub settle: Option<(Time, Duration)>,
    /// If a replacement has failed: what changed and when, and the objects alone.
    pub failed_on: Option<(String, String)>,
}

/// Whether an obstacle can go away by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outlook {
    Never,
    /// If it does not within moments, it will not.
    Unlikely,
    #[default]
    #[serde(other)]
    Open,
}

/// A restart, or the restart for a change of config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Replacement {
    pub pods_left: usize,
    /// Whether there is nothing to wait for now.
    pub done: bool,
    /// What it waits for, or what cannot be told.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
    /// When it can begin, if a window or `minInterval` holds it back.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<Time>,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Progressing => "progressing",
            Self::Stalled => "stalled",
            Self::Degraded => "degraded",
            Self::Paused => "paused",
            Self::Partitioned => "partitioned",
            Self::OnDelete => "on delete",
            Self::Deleting => "deleting",
            Self::Unknown => "unknown",
        }
    }
}

pub(crate) fn of(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Status> {
    let workload = family.snapshot.workload.as_ref()?;
    let mut status = Status { desired: workload.desired, available: workload.available, ..Status::default() };
    if let Some(cause) = family.snapshot.unreadable() {
        return Some(Status { obstacle: Some(Obstacle { cause, ..Obstacle::default() }), ..status });
    }
    let Some(health) = Health::of(family) else { return Some(Status { state: State::Deleting, ..status }) };
    status.revision = match (family.current(), family.wanted_revision()) {
        (Some(current), _) => current.revision.map(|number| number.to_string().into()),
        (None, Wanted::Named(name)) => name.rsplit('-').next().map(Into::into),
        (None, Wanted::NotStarted | Wanted::Unknown(_)) => None,
    };
    status.available = health.available();
    status.updated = health.updated();
    status.ready_since = health.new.iter().filter_map(|pod| pod.since).max();
    (status.old, status.terminating) = (health.old.len(), health.leaving.len());
    status.restart = restart(family, pass);
    let config = rules::config_status(&health, pass);
    status.unproven = unproven(&health, family.snapshot, config.as_ref(), pass);
    status.state = state(&health, family.snapshot.now, pass);
    status.obstacle = obstacle(&health, status.state, family.snapshot.asked_about, pass);
    if status.obstacle.is_none() {
        status.obstacle = stranded_pod(family, pass);
    }
    // Going back to another revision would start new pods with the same config.
    if let (Some(obstacle), Some((change, objects))) =
        (&mut status.obstacle, config.as_ref().and_then(|it| it.failed_on.as_ref()))
        && health.new.iter().any(|pod| !pod.ready || pod.probation.is_some())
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
    let usual = after_change.map_or(workload.probes.settle(), |(_, settle)| settle.max(workload.probes.settle()));
    let settle = snapshot.stable_for.map_or(usual, Duration::from_secs);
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
    let is_due = about_it.is_some_and(|directive| directive.action.writes() || directive.pending.is_some());
    let cause = match about_it {
        Some(directive) if !is_due => format!("a surge has moved pod {}: {}", pod.meta.name, directive.cause()),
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

fn state(health: &Health<'_>, now: Time, pass: &mut Pass<'_>) -> State {
    let workload = health.workload;
    // The status still looks complete just after a pod has gone or failed.
    let ready = health.new.iter().chain(&health.old).filter(|pod| pod.ready).count();
    let is_short = health.is_short() || ready < workload.desired as usize || health.on_probation().is_some();
    if health.is_under_way() {
        let deadline = health.deadline(pass, rules::stall_patience(pass));
        return if deadline.is_none_or(|deadline| deadline <= now) { State::Stalled } else { State::Progressing };
    }
    let held_back = workload.revisions.as_ref().map_or(0, |revisions| revisions.partition as usize);
    match health.rollout {
        Rollout::Unobserved | Rollout::InProgress => State::Progressing,
        Rollout::Paused if workload.rolling || !workload.observed || !health.old.is_empty() => State::Paused,
        Rollout::OnDelete => State::OnDelete,
        Rollout::Partitioned if is_short || health.old.len() > held_back => State::Progressing,
        Rollout::Partitioned => State::Partitioned,
        Rollout::Paused | Rollout::Complete if health.is_surging() => State::Progressing,
        Rollout::Paused | Rollout::Complete if is_short => State::Degraded,
        Rollout::Paused | Rollout::Complete => State::Complete,
    }
}

fn obstacle(health: &Health<'_>, state: State, is_asked_about: bool, pass: &mut Pass<'_>) -> Option<Obstacle> {
    // Until the controller has seen the change, the pods and conditions are those of the template before.
    let is_stale = !health.workload.observed && !health.has_refused_replica_set();
    if is_stale {
        return None;
    }
    let held = |cause: &str, fix: &str| Some(Obstacle { cause: cause.into(), fix: fix.into(), ..Obstacle::default() });
    let workload = health.workload;
    match state {
        State::Complete if workload.desired == 0 && workload.kind == Kind::DaemonSet => {
            return held("it matches no node", "check its node selector, affinity and tolerations");
        }
        State::Partitioned => return held("its partition holds the old pods back", "lower the partition to go on"),
        State::Complete => return None,
        _ => {}
    }
    let cause = health.cause(pass).or_else(|| Some(health.on_probation()?.0));
    let is_settling = workload.min_ready > 0 && health.is_short() && !health.new.is_empty();
    let outlook = match &cause {
        None if state == State::Paused => return held("its rollout is paused", "kubectl rollout resume"),
        None if state == State::OnDelete => return held("OnDelete replaces no pod by itself", "delete the old pods"),
        None if state != State::Stalled && is_settling => return held("it waits for minReadySeconds", ""),
        None if state != State::Stalled => return None,
        Some(cause) if cause.symptom == Symptom::InvalidImage => Outlook::Never,
        // A node may come.
        Some(cause) if cause.symptom == Symptom::Unschedulable => Outlook::Open,
        Some(cause) if cause.is_hard() => Outlook::Unlikely,
        _ if health.workload.past_deadline => Outlook::Unlikely,
        _ => Outlook::Open,
    };
    // The way back takes lookups, which a rollout that is going well is not worth.
    let is_worth_it = outlook != Outlook::Open || state == State::Stalled || is_asked_about;
    let fix = match &cause {
        _ if !pass.has_plain_names() => String::new(),
        Some(cause) if !is_worth_it => cause.next_step.clone(),
        Some(cause) if !health.is_under_way() => health.advice_at_rest(cause, pass),
        _ => health.advice(cause.as_ref(), pass),
    };
    let pod = cause.as_ref().and_then(|cause| cause.pod).map(|pod| pod.meta.uid.clone());
    Some(Obstacle { cause: cause.map_or("the rollout does not advance".into(), |cause| cause.text), fix, outlook, pod })
}

fn restart(family: &Family<'_>, pass: &Pass<'_>) -> Option<Replacement> {
    let Some(progress) = &pass.plan().restart else {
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
pub(crate) fn note_of(rule: &rules::Rule, pass: &Pass<'_>) -> Option<String> {
    let mut directives = pass.plan().directives.iter().filter(|directive| *directive.rule == *rule.name);
    directives.find_map(|directive| match directive.target.kind.role() {
        Role::Workload => Some(directive.reason.clone()),
        _ if directive.action == Action::Report && directive.pending.is_none() => Some(directive.reason.clone()),
        _ => directive.obstacle.clone(),
    })
}
