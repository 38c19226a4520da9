//! Why a pod is not ready, as far as its own spec and status show. [`crate::diagnosis`] adds what its Events say.

use std::time::Duration;

use super::{
    meta::{Condition, cause},
    pod::{Container, Named, Spec, States, Status, Waiting},
};
use crate::{
    model::{ContainerRole, Culprit, Diagnosis, Exit, RecentCrash, Symptom},
    text::{LONGEST_MESSAGE, Text, between, clip, count, list, redact},
    time::{Time, brief, parse_duration},
};

/// The kubelet's waits between the restarts of a container double from the first to the last, in seconds.
const BACK_OFF: (i64, i64) = (10, 300);
/// After a run of this length the kubelet forgets its back-off, so the next crash is no part of an earlier loop.
const BACK_OFF_RESET: Duration = Duration::from_secs(600);
/// A container that ran for longer than this before it ended is taken to work.
const SHORT_RUN: Duration = Duration::from_secs(180);

pub fn of_dead(status: &Status) -> Option<Diagnosis> {
    let mut ends = status.containers().filter_map(|container| container.state.as_ref()?.terminated.as_ref());
    let end = ends.find(|end| end.exit_code != Some(0)).map_or(Some("Completed"), |end| end.reason.as_deref());
    let has_run =
        status.containers().any(|container| container.state.as_ref().is_some_and(|it| it.terminated.is_some()));
    let word = status.reason.as_deref().or(if has_run { end } else { None })?;
    let culprit = failed_container(status).map(|(container, role)| as_culprit(container, role));
    Some(Diagnosis { status: Some(clip(word, 40).into()), culprit, ..Diagnosis::default() })
}

/// The first container of a dead pod that has ended with an error.
pub fn failed_container(status: &Status) -> Option<(&Container, ContainerRole)> {
    let init = status.init_container_statuses.iter().flatten().map(|container| (container, ContainerRole::Init));
    let main = status.container_statuses.iter().flatten().map(|container| (container, ContainerRole::Main));
    // A native sidecar is killed once the others have ended, so it comes last.
    main.chain(init).find(|(it, _)| it.state.as_ref().and_then(States::exit).is_some_and(|(code, _)| code != 0))
}

/// Also gives the cause in words, if there is more to say than that it is not ready.
pub fn of_unready(spec: &Spec, status: &Status, created: Option<Time>) -> (Diagnosis, Option<String>) {
    let unmet = |name| Condition::find(&status.conditions, name, "False");
    let since = unmet("Ready").and_then(|ready| ready.last_transition_time).filter(|time| time.is_real()).or(created);
    let started = status.start_time.filter(|time| time.is_real());
    let of_pod = |symptom, text| (Diagnosis { symptom, since, started, ..Diagnosis::default() }, text);

    let gates: Vec<&str> = spec.scheduling_gates.iter().flatten().filter_map(|gate| gate.name.as_deref()).collect();
    if !gates.is_empty() {
        let (diagnosis, text) =
            of_pod(Symptom::Unscheduled, Some(format!("it is held by scheduling gate {}", list(gates))));
        return (Diagnosis { status: Some("SchedulingGated".into()), ..diagnosis }, text);
    }
    if let Some(unscheduled) = unmet("PodScheduled") {
        let message = unscheduled.message.as_deref().map(without_tail);
        return of_pod(Symptom::Unschedulable, cause(unscheduled.reason.as_deref(), message));
    }
    if spec.node_name.is_none() && status.containers().next().is_none() {
        let cause = match spec.scheduler_name.as_deref() {
            None | Some("default-scheduler") => "default-scheduler has not placed it yet".into(),
            Some(other) => format!("no scheduler named {} has looked at it", clip(other, 100)),
        };
        return of_pod(Symptom::Unscheduled, Some(cause));
    }
    // The node controller marks the pod alone, and leaves the conditions that the kubelet wrote as they were.
    let is_marked = unmet("Ready").is_some_and(|ready| ready.reason.as_deref().is_none_or(|it| it == "NodeNotReady"));
    let was_fine = Condition::find(&status.conditions, "ContainersReady", "True").is_some();
    if (is_marked && was_fine) || status.reason.as_deref() == Some("NodeLost") {
        let node = spec.node_name.as_deref().unwrap_or_default();
        return of_pod(Symptom::NodeLost, Some(format!("its node {node} has stopped reporting")));
    }

    let is_prepared = Condition::find(&status.conditions, "PodReadyToStartContainers", "True").is_some();
    let Some((container, role, symptom)) = culprit(spec, status, is_prepared) else {
        if let Some((gate, text)) = unmet("Ready").and_then(|ready| failed_gate(status, ready)) {
            let (diagnosis, text) = of_pod(Symptom::Probe, Some(text));
            return (Diagnosis { gate: Some(gate), ..diagnosis }, text);
        }
        let symptom = if status.containers().next().is_some() { Symptom::Probe } else { Symptom::Unknown };
        return of_pod(symptom, unmet("Ready").and_then(Condition::cause));
    };
    let mut diagnosis = Diagnosis {
        symptom,
        since,
        started,
        culprit: Some(as_culprit(container, role)),
        gate: None,
        status: kubectl_status(container, role, status),
        running: running_container(status),
    };
    if symptom == Symptom::CrashLoop {
        // Without a readiness probe the pod is Ready for a moment at each restart, which resets the condition's time.
        diagnosis.since = since.into_iter().chain(loop_began(container)).min().max(created);
    }
    (diagnosis, Some(format!("{}{}", role.prefix(), container.says(&describe(container, role)))))
}

/// Also gives the container that it is about.
pub fn of_ready(status: &Status) -> Option<(RecentCrash, &Container)> {
    let of_container = |container: &Container| {
        let (restarts, last) = (container.restart_count?, container.last_state.as_ref()?.terminated.as_ref()?);
        let started = container.state.as_ref()?.running.as_ref()?.started_at?;
        let lasted = last.length()?;
        (lasted <= SHORT_RUN).then(|| RecentCrash {
            started,
            until: started.plus(lasted + lasted / 2 + Duration::from_secs(5)),
            looping_since: if restarts > 1 { loop_began(container) } else { None },
            culprit: as_culprit(container, ContainerRole::Main),
            cause: container
                .says(&format!(
                    "{} {} after it started, and is running again, after {}",
                    ended(&container.last_state).unwrap_or_else(|| "ended".into()),
                    brief(lasted),
                    count(restarts as usize, "restart"),
                ))
                .into(),
        })
    };
    let all = status.containers().filter_map(|container| Some((of_container(container)?, container)));
    all.max_by_key(|(recent_crash, _)| recent_crash.until)
}

/// What the container printed as it last ended, or what its hook or its runtime did as it failed to start.
pub fn termination_message(container: &Container) -> Option<Text> {
    let state = container.state.as_ref()?;
    let output = match (&state.waiting, &state.terminated) {
        (Some(waiting), _) if quotes_a_program(waiting) => &waiting.message,
        (_, Some(end)) => &end.message,
        _ => &container.last_state.as_ref()?.terminated.as_ref()?.message,
    };
    redact::termination_message(output.as_deref()?).map(Into::into)
}

/// A hook's error has its command and its output. A runtime's can have the container's command or environment.
fn quotes_a_program(waiting: &Waiting) -> bool {
    waiting.reason.as_deref().is_some_and(|reason| reason.contains("Hook") || reason == "RunContainerError")
}

fn running_container(status: &Status) -> Option<Text> {
    let mut main = status.container_statuses.iter().flatten();
    let running = main.find(|container| container.state.as_ref().is_some_and(|state| state.running.is_some()))?;
    Some(clip(running.name.as_deref().unwrap_or_default(), 63).into())
}

/// The latest time at which its crash loop can have begun.
///
/// `restartCount` covers the pod's whole life, so it is the back-off that shows how many restarts belong to this loop.
/// That stops growing after five minutes, and only from then on is the count all there is to go by.
fn loop_began(container: &Container) -> Option<Time> {
    let last = container.last_state.as_ref()?.terminated.as_ref()?;
    let end = last.finished_at.filter(|end| end.is_real())?;
    let back_off = i64::try_from(back_off_after(end, container.state.as_ref()?)?.as_secs()).ok()?;
    if is_long_run(&container.last_state) {
        return Some(end);
    }
    let (first, longest) = BACK_OFF;
    let waits = (1..container.restart_count.unwrap_or_default().min(20)).map(|nth| (first << (nth - 1)).min(longest));
    // Each wait before this one was at most half as long.
    let earlier = waits.take_while(|wait| back_off >= longest || 2 * wait <= back_off);
    Some(Time::from_unix(end.unix() - earlier.sum::<i64>()))
}

/// How long the kubelet waits, or has waited, to start a container again whose last run ended at `end`.
fn back_off_after(end: Time, state: &States) -> Option<Duration> {
    if let Some(waiting) = &state.waiting {
        let (wait, _) = waiting.message.as_deref()?.strip_prefix("back-off ")?.split_once(' ')?;
        return parse_duration(wait);
    }
    let run = state.running.as_ref().or(state.terminated.as_ref())?;
    // A container that could not be started has only the time at which that failed.
    let started = run.started_at.filter(|at| at.is_real()).or(run.finished_at)?;
    Some(started.since(end)).filter(|gap| *gap <= BACK_OFF_RESET)
}

fn is_long_run(state: &Option<States>) -> bool {
    state.as_ref().and_then(|state| state.terminated.as_ref()?.length()).is_some_and(|length| length > BACK_OFF_RESET)
}

fn as_culprit(container: &Container, role: ContainerRole) -> Culprit {
    let state = container.state.as_ref();
    let waiting = state.and_then(|state| state.waiting.as_ref());
    let message = waiting.filter(|it| !quotes_a_program(it) && it.reason.as_deref() != Some("CrashLoopBackOff"));
    let end = state.into_iter().chain(&container.last_state).find_map(|state| state.terminated.as_ref());
    Culprit {
        name: clip(container.name.as_deref().unwrap_or_default(), 63).into(),
        role,
        waiting: waiting.map(|waiting| clip(waiting.reason.as_deref().unwrap_or_default(), 40).into()),
        message: message.and_then(|waiting| Some(clip(waiting.message.as_deref()?, LONGEST_MESSAGE).into())),
        is_running: state.is_some_and(|state| state.running.is_some()),
        has_started: container.started == Some(true),
        exit: end.map(|end| Exit {
            code: end.exit_code.unwrap_or_default(),
            reason: end.reason.as_deref().map(|reason| clip(reason, 40).into()),
            at: end.finished_at.filter(|at| at.is_real()),
            lasted: end.length().map(|length| length.as_secs()),
        }),
        restarts: container.restart_count.unwrap_or_default(),
    }
}

/// The scheduler's reasons, without what it goes on to say of claims to deallocate and of preemption.
fn without_tail(message: &str) -> &str {
    let tails = [" no new claims to deallocate", " preemption: ", ". not found", " still not schedulable"];
    let end = tails.iter().filter_map(|tail| message.find(tail)).min().unwrap_or(message.len());
    message[..end].trim_end_matches(['.', ',', ' '])
}

/// The readiness gate that the Ready condition names, and what is known of it.
fn failed_gate(status: &Status, ready: &Condition) -> Option<(Text, String)> {
    let gate = between(ready.message.as_deref()?, "readiness gate \"", "\"")?;
    let state = match status.conditions.iter().flatten().find(|condition| condition.r#type == gate) {
        None => "no controller has set it".into(),
        Some(condition) => condition.cause().unwrap_or_else(|| format!("it is {}", clip(&condition.status, 20))),
    };
    Some((gate.into(), format!("readiness gate {gate} has not passed ({state})")))
}

/// The container with the most telling symptom. Those that only wait for an init container have none.
fn culprit<'a>(spec: &Spec, status: &'a Status, is_prepared: bool) -> Option<(&'a Container, ContainerRole, Symptom)> {
    let is_sidecar = |container: &Container| {
        let is_it = |it: &Named| it.name == container.name && it.restart_policy.as_deref() == Some("Always");
        spec.init_containers.iter().flatten().any(is_it)
    };
    let init = status.init_container_statuses.iter().flatten();
    let init = init
        .map(|container| (container, if is_sidecar(container) { ContainerRole::Sidecar } else { ContainerRole::Init }));
    let all = init.chain(status.container_statuses.iter().flatten().map(|container| (container, ContainerRole::Main)));
    let ailing = all.filter_map(|(container, role)| Some((container, role, symptom(container, role, is_prepared)?)));
    // Of equals, the first is the one that the others wait for.
    ailing.min_by_key(|(.., symptom)| *symptom)
}

fn symptom(container: &Container, role: ContainerRole, is_prepared: bool) -> Option<Symptom> {
    let state = container.state.as_ref()?;
    let latest_run = if state.terminated.is_some() { &container.state } else { &container.last_state };
    // A loop needs short runs, however often the container was restarted before.
    let is_looping = container.restart_count > Some(0) && !is_long_run(latest_run);
    if let Some(waiting) = &state.waiting {
        return Some(match waiting.reason.as_deref().unwrap_or_default() {
            "InvalidImageName" => Symptom::InvalidImage,
            "CrashLoopBackOff" if is_long_run(latest_run) => Symptom::Crashed,
            "CrashLoopBackOff" => Symptom::CrashLoop,
            "CreateContainerConfigError" | "CreateContainerError" => Symptom::Config,
            // Behind an init container that runs, it must not outrank that one.
            "PodInitializing" if role == ContainerRole::Main => Symptom::Unknown,
            "ContainerCreating" | "PodInitializing" | "" if is_prepared => Symptom::Starting,
            "ContainerCreating" | "PodInitializing" | "" => Symptom::Preparing,
            reason if reason.contains("Image") || reason.contains("Registry") || reason.contains("Signature") => {
                Symptom::ImagePull
            }
            _ if is_looping => Symptom::CrashLoop,
            _ => Symptom::Crashed,
        });
    }
    match &state.terminated {
        Some(end) if role == ContainerRole::Init && end.exit_code == Some(0) => None,
        // A crash loop spends long stretches here, between an exit and the kubelet's next look.
        Some(_) if is_looping => Some(Symptom::CrashLoop),
        Some(_) => Some(Symptom::Crashed),
        None if state.running.is_none() => None,
        None if role == ContainerRole::Init => Some(Symptom::Starting),
        None if container.ready == Some(true) => None,
        None => Some(Symptom::Probe),
    }
}

/// Completes "container app ...".
fn describe(container: &Container, role: ContainerRole) -> String {
    let restarts = match container.restart_count.unwrap_or_default() {
        0 => String::new(),
        restarts => format!(", after {}", count(restarts as usize, "restart")),
    };
    if let Some(exit) = ended(&container.state) {
        return exit + &restarts;
    }
    let waiting = container.state.as_ref().and_then(|state| state.waiting.as_ref());
    let now = match waiting {
        // Its message only repeats the names of the pod and the container.
        Some(waiting) if waiting.reason.as_deref() == Some("CrashLoopBackOff") => "is in CrashLoopBackOff".into(),
        Some(waiting) if quotes_a_program(waiting) => {
            format!("is waiting ({})", clip(waiting.reason.as_deref().unwrap_or_default(), 40))
        }
        Some(waiting) => match cause(waiting.reason.as_deref(), waiting.message.as_deref()) {
            Some(why) => format!("is waiting ({why})"),
            None => "is waiting".into(),
        },
        None if role == ContainerRole::Init => "is still running".into(),
        None if container.started == Some(true) => "is running, but has not passed its readiness probe".into(),
        None => "is running, but has not passed its startup probe".into(),
    };
    match ended(&container.last_state) {
        Some(exit) => format!("{exit} and {now}{restarts}"),
        None => now,
    }
}

fn ended(state: &Option<States>) -> Option<String> {
    state.as_ref()?.exit().map(|(_, exit)| exit)
}

fn kubectl_status(container: &Container, role: ContainerRole, status: &Status) -> Option<Text> {
    let state = container.state.as_ref()?;
    let waiting = state.waiting.as_ref().and_then(|waiting| waiting.reason.as_deref());
    let reason = waiting.or(state.terminated.as_ref().map(|end| end.reason.as_deref().unwrap_or("Error")));
    let is_initialised = Condition::find(&status.conditions, "Initialized", "True").is_some();
    if role == ContainerRole::Main || is_initialised {
        return reason.map(|reason| clip(reason, 40).into());
    }
    let init = status.init_container_statuses.as_deref().unwrap_or_default();
    let progress = format!("{}/{}", init.iter().take_while(|it| it.name != container.name).count(), init.len());
    let reason = reason.filter(|reason| *reason != "PodInitializing");
    Some(format!("Init:{}", clip(reason.unwrap_or(&progress), 40)).into())
}
