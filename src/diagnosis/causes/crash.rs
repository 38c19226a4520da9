//! A container that ends when it should not: by itself, for lack of memory, by its probe, or before it starts.

use std::time::Duration;

use super::{own_pod, probe};
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::{
        ContainerRole, Culprit, Exit, Pod, Symptom,
        surroundings::{ContainerSpec, amounts},
        template::nanos,
    },
    protocol::{Code, Fix, Lookup},
    text::{between, count, saying},
    time::brief,
};

const OF_PROGRAM: Blame = Blame::Likely(&[".command", ".args", ".env", "].image", "olume", "securityContext"]);
const KILLED: i64 = 137;

/// Whether a container that runs has yet to outlive its last run, by the measure that proves a pod.
pub fn is_between_crashes(inquiry: &Inquiry<'_, '_, '_>, culprit: &Culprit) -> bool {
    let Some(Exit { at: Some(at), lasted: Some(lasted), .. }) = culprit.exit else { return false };
    // The kubelet can have waited for up to five minutes in between.
    let back_off = 10u64.saturating_mul(1 << culprit.restarts.saturating_sub(1).min(5)).min(300);
    lasted <= 600 && inquiry.snapshot.now < at.plus(Duration::from_secs(back_off + lasted + lasted / 2 + 5))
}

pub fn of<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let unknown = Culprit::default();
    let culprit = pod.culprit().unwrap_or(&unknown);
    let place = place(pod, culprit);
    let said = saying(pod.termination_message.as_deref());
    let (waiting, reason) = (culprit.waiting.as_deref(), culprit.exit.as_ref().and_then(|exit| exit.reason.as_deref()));
    if waiting == Some("RunContainerError") || matches!(reason, Some("StartError" | "ContainerCannotRun")) {
        return cannot_start(inquiry, pod, culprit, &place);
    }
    if reason == Some("OOMKilled") {
        return out_of_memory(inquiry, pod, culprit, "is OOMKilled", &place);
    }

    let events = inquiry.events(&pod.meta);
    let events: Vec<_> = events.iter().filter(|event| event.is_about(&culprit.name)).collect();
    let hook = events.iter().find(|event| &*event.reason == "FailedPostStartHook");
    if hook.is_some() || waiting == Some("PostStartHookError") {
        let said = saying(pod.termination_message.as_deref().or(hook.and_then(|event| event.output.as_deref())));
        let text = format!("the postStart hook of {culprit} fails, so the kubelet kills it{said} {place}");
        let fix = inquiry.edit("correct or remove the hook");
        return Cause::in_pod(pod, Code::HookFails, text).fix(fix).blame(Blame::Likely(&["postStart"])).with_log();
    }
    if let Some(cause) = probe::kills(inquiry, pod, culprit, &events, &place) {
        return cause;
    }
    let code = culprit.exit.as_ref().map(|exit| exit.code);
    let spec = inquiry.pod_spec(pod).and_then(|spec| spec.containers.get(&culprit.name));
    if code == Some(KILLED) && spec.is_some_and(|spec| spec.limits.contains_key("memory")) && !pod.is_dead() {
        return out_of_memory(inquiry, pod, culprit, "is killed (code 137), most likely for lack of memory,", &place);
    }
    if let Some(cause) = own_pod::holds_host_network(inquiry, pod, &place) {
        return cause;
    }

    let is_looping = pod.symptom() == Symptom::CrashLoop || culprit.restarts > 1;
    let text = format!("{culprit} {}{said} {place}", ending(culprit.exit.as_ref(), is_looping));
    let cause = Cause::in_pod(pod, if is_looping { Code::CrashLoop } else { Code::Crashed }, text).with_log();
    if is_injected(inquiry, pod, culprit, spec) {
        let fact = format!("{culprit} is not in its template, so an admission webhook has added it");
        return cause
            .evidence([fact])
            .fix(Fix::mend("mend what the webhook injects, or turn that off for this workload"));
    }
    let cause = cause.blame(OF_PROGRAM);
    match code {
        Some(0) if culprit.role == ContainerRole::Main => {
            cause.fix(inquiry.edit("make its command keep running in the foreground; what should end belongs in a Job"))
        }
        _ => cause,
    }
}

fn is_injected(inquiry: &mut Inquiry<'_, '_, '_>, pod: &Pod, culprit: &Culprit, spec: Option<&ContainerSpec>) -> bool {
    spec.is_some() && inquiry.template_for(pod).is_some() && inquiry.container(pod, &culprit.name).is_null()
}

/// `(CrashLoopBackOff, 4 restarts, pod web-1)`.
fn place(pod: &Pod, culprit: &Culprit) -> String {
    let state = if culprit.is_running { Some("running again") } else { culprit.waiting.as_deref() };
    let restarts = (culprit.restarts > 0).then(|| count(culprit.restarts as usize, "restart"));
    let parts = state.map(String::from).into_iter().chain(restarts).chain([format!("pod {}", pod.meta.name)]);
    format!("({})", Vec::from_iter(parts).join(", "))
}

/// `exits with code 2, 1s after it starts`.
fn ending(exit: Option<&Exit>, is_looping: bool) -> String {
    let Some(exit) = exit else { return "keeps ending".into() };
    let meaning = match exit.code {
        126 => " (not executable)",
        127 => " (command not found)",
        132 => " (SIGILL)",
        134 => " (SIGABRT)",
        KILLED => " (SIGKILL)",
        139 => " (SIGSEGV)",
        143 => " (SIGTERM)",
        _ => "",
    };
    let (exits, starts) = if is_looping { ("exits", "starts") } else { ("exited", "started") };
    format!("{exits} with code {}{meaning}{}", exit.code, after(exit, starts))
}

fn after(exit: &Exit, starts: &str) -> String {
    match exit.lasted {
        None => String::new(),
        Some(0) => format!(" as soon as it {starts}"),
        Some(seconds) => format!(", {} after it {starts}", brief(Duration::from_secs(seconds))),
    }
}

/// The process never ran, so it has no log.
fn cannot_start<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, culprit: &Culprit, place: &str) -> Cause<'a> {
    let message = pod.termination_message.as_deref().unwrap_or("StartError");
    // Each layer of the runtime puts its own words first.
    let error = message.find("exec: ").map_or(message, |at| &message[at..]).trim_end_matches(": unknown");
    let program = between(error, "exec: \"", "\"");
    // A whole command line in place of a program can hold a password.
    let (error, fix) = match program.map(|program| (program, program.split_once(' '))) {
        Some((line, Some((program, _)))) => (
            error.replace(line, &format!("{program} ...")),
            "give each word of its command as an item of its own".into(),
        ),
        Some((program, None)) => {
            (error.into(), format!("correct its command, or use an image in which {program} can be run"))
        }
        None => (error.into(), "correct its command, or the mount or limit that the runtime names".into()),
    };
    Cause::in_pod(pod, Code::StartError, format!("{culprit} cannot be started: {error} {place}"))
        .fix(inquiry.edit(fix))
        .blame(Blame::Likely(&[".command", "].image", "olume", "workingDir", "resources"]))
}

fn out_of_memory<'a>(
    inquiry: &mut Inquiry<'a, '_, '_>,
    pod: &'a Pod,
    culprit: &Culprit,
    verb: &str,
    place: &str,
) -> Cause<'a> {
    let own = amounts(&inquiry.container(pod, &culprit.name)["resources"]["limits"]).remove("memory");
    let spec = inquiry.pod_spec(pod).and_then(|spec| spec.containers.get(&culprit.name));
    let limit = spec.map_or(own.as_ref(), |spec| spec.limits.get("memory"));
    let after = culprit.exit.as_ref().map(|exit| after(exit, "starts")).unwrap_or_default();
    let at_limit = limit.map(|limit| format!(" at its memory limit of {limit}")).unwrap_or_default();
    let cause = Cause::in_pod(pod, Code::OutOfMemory, format!("{culprit} {verb}{at_limit}{after} {place}")).with_log();
    let blame = Blame::Likely(&["limits.memory", "].image", ".env", ".args", ".command"]);
    let is_known = inquiry.template_for(pod).is_some();
    let Some(limit) = limit else {
        let fact = is_known.then(|| "it has no memory limit, so its node has run out of memory".into());
        return cause
            .evidence(fact)
            .fix(inquiry.edit("request the memory that it needs, or make it use less"))
            .blame(blame);
    };
    match &own {
        Some(own) if nanos(own) != nanos(limit) => cause
            .evidence([format!(
                "its template has a limit of {own}, so an admission webhook or an autoscaler has changed that"
            )])
            .fix(Fix::mend(format!("stop whatever sets the limit to {limit}, and then replace the pod")))
            .fixes(mutators(inquiry)),
        None if is_known => {
            let ranges = inquiry.read(Lookup::LimitRanges, "LimitRanges", |found| found.limit_ranges.as_deref());
            let range = ranges.unwrap_or_default().iter().find(|range| range.defaults.get("memory") == Some(limit));
            let giver = range.map_or("a LimitRange or a webhook".into(), |range| format!("LimitRange {}", range.name));
            let cause = range.iter().fold(cause, |cause, range| cause.object("limitrange", &range.name));
            cause
                .evidence([format!("its template sets no limit, and {giver} has added this one")])
                .fix(inquiry.edit(format!("give {culprit} a memory limit above {limit}")))
                .blame(blame)
        }
        _ => cause.fix(inquiry.edit(format!("raise the memory limit of {culprit}, or make it use less"))).blame(blame),
    }
}

/// The webhooks that could have changed a pod.
fn mutators(inquiry: &mut Inquiry<'_, '_, '_>) -> Option<Fix> {
    let webhooks = inquiry.read(Lookup::Webhooks, "webhook configurations", |found| found.webhooks.as_deref())?;
    let mut names: Vec<&str> =
        webhooks.iter().filter(|it| it.configuration.starts_with("mutating")).map(|it| &*it.name).collect();
    names.dedup();
    (!names.is_empty()).then(|| Fix::note(format!("the mutating webhooks are {}", crate::text::list(names))))
}
