//! A Job that has failed, or whose pods do not get on.

use std::time::Duration;

use super::{crash, in_pods};
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::{Job, JobEnd, Phase, Pod, Source},
    protocol::{Code, Fix, FixKind, Outlook},
    text::{clip, count},
    time::brief,
};

pub fn trouble<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let job = inquiry.workload.job.as_deref()?;
    let failed = inquiry.health.dead.iter().copied().find(|pod| pod.phase == Phase::Failed);
    let (reason, message, at) = match &job.end {
        Some(JobEnd::Complete) => return None,
        Some(JobEnd::Failed { reason, message, at }) => (reason, message, *at),
        None => return unfinished(inquiry, job, failed),
    };
    let hook = job.hook.as_ref().map(|hook| format!("it is a {hook} hook, so Helm has stopped the release at it"));
    let verdict = format!("the Job has failed: {reason} ({})", clip(message, 200));
    let cause = match (&**reason, failed) {
        ("DeadlineExceeded", _) => {
            let limit =
                job.deadline.map(|seconds| format!(" of {}", brief(Duration::from_secs(seconds)))).unwrap_or_default();
            let text = format!("it did not finish within its activeDeadlineSeconds{limit} (DeadlineExceeded)");
            Cause::new(Code::JobFailed, text)
                .fix(inquiry.edit("if it only needs longer, raise activeDeadlineSeconds"))
                .fix(
                    Fix::new(FixKind::Look, "see whether its pods could start")
                        .by(inquiry.kubectl(&["events", "--types=Warning"])),
                )
        }
        (_, Some(pod)) => of_dead_pod(inquiry, pod).evidence([verdict]),
        (_, None) => Cause::new(Code::JobFailed, format!("{verdict}, and its pods are gone"))
            .fix(inquiry.edit("set restartPolicy to Never, so that a pod that fails stays with its log")),
    };
    let again = match (&job.hook, inquiry.workload.source.as_deref()) {
        (Some(_), _) => "once that is mended, run the Helm command again",
        (None, Some(Source::Operator { kind, .. })) if &**kind == "CronJob" => "its CronJob runs it again on schedule",
        _ => "a Job that has failed does not run again, so delete it and make it anew once that is mended",
    };
    Some(
        Cause { code: Code::JobFailed, ..cause }.evidence(hook).fix(Fix::note(again)).outlook(Outlook::Never).since(at),
    )
}

/// A Job may have pods that fail, up to its `backoffLimit`, and pods that are never ready.
fn unfinished<'a>(inquiry: &mut Inquiry<'a, '_, '_>, job: &Job, failed: Option<&'a Pod>) -> Option<Cause<'a>> {
    if inquiry.workload.paused {
        return Some(Cause::new(Code::Paused, "it is suspended"));
    }
    let is_at_work = |cause: &Cause<'_>| {
        let exit = cause.pod.and_then(|pod| pod.culprit()?.exit.as_ref());
        matches!(cause.code, Code::ReadinessProbe | Code::Terminating) || exit.is_some_and(|exit| exit.code == 0)
    };
    match in_pods(inquiry).filter(|cause| !is_at_work(cause)) {
        Some(cause) if matches!(cause.code, Code::CrashLoop | Code::Crashed | Code::OutOfMemory) => {
            Some(cause.outlook(Outlook::Open))
        }
        Some(cause) if cause.code.is_problem() && cause.blame != Blame::Nothing => {
            Some(cause.fix(Fix::note("a Job keeps its template, so after a change of that, delete the Job")))
        }
        Some(cause) if cause.code.is_problem() => Some(cause),
        starting => {
            let Some(pod) = failed.filter(|_| job.succeeded == 0 || job.has_failed_index) else { return starting };
            let then = if job.has_failed_index { "will fail, since an index has no tries left" } else { "tries again" };
            let fact = format!("{} failed so far, and the Job {then}", count(job.failed.max(1) as usize, "pod"));
            Some(of_dead_pod(inquiry, pod).evidence([fact]).outlook(Outlook::Open))
        }
    }
}

fn of_dead_pod<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod) -> Cause<'a> {
    let trouble = pod.trouble.as_deref().unwrap_or("no cause is given");
    if pod.culprit().is_some() && trouble.starts_with("container ") {
        return crash::of(inquiry, pod);
    }
    Cause::in_pod(pod, Code::Crashed, format!("pod {} has failed: {trouble}", pod.meta.name))
        .fix(Fix::mend("mend what the message names"))
}
