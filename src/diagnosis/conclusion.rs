//! From a cause to the whole answer: with its log, what has changed, and the fixes in their order.

use std::time::Duration;

use serde_json::Value;

use super::{
    Cause, Inquiry, cause::Blame, change, config_write, history::History, inquiry::wants_previous_log, way_back,
};
use crate::{
    family::kinds::Rollout,
    model::{Pod, Symptom},
    protocol::{Change, Code, Fix, FixKind, Log, Obstacle, Outlook},
    text::{count, log, redact},
    time::brief,
};

pub fn of<'a>(inquiry: &mut Inquiry<'a, '_, '_>, mut cause: Cause<'a>) -> Obstacle {
    // A pod that is only starting costs no further request, unless someone has asked about its workload.
    let goes_deeper = cause.code.is_problem() || inquiry.snapshot.extras.all_checks;
    let log = cause.pod.filter(|_| cause.has_run && goes_deeper).and_then(|pod| read_log(inquiry, pod));
    let has_failed_program = cause.has_run && cause.code.is_problem();
    if let Some(pod) = cause.pod.filter(|_| has_failed_program && log.is_none()) {
        cause.fixes.extend(look_at_log(inquiry, pod));
    }
    let change = if goes_deeper { trace(inquiry, &mut cause, log.as_ref()) } else { None };
    if let Some(log) =
        log.as_ref().filter(|_| has_failed_program && cause.fixes.iter().all(|fix| fix.kind != FixKind::Mend))
    {
        let fix = if log.lines.is_empty() { "check its command and arguments" } else { "mend what its log names" };
        cause.fixes.push(Fix::mend(fix));
    }
    cause.fixes.sort_by_key(|fix| fix.kind);
    if !inquiry.pass.has_plain_names() {
        cause.fixes.clear();
    }
    Obstacle {
        code: cause.code,
        summary: summary(inquiry, &cause),
        outlook: outlook(inquiry, &cause),
        since: since(&cause),
        pod: cause.pod.map(|pod| pod.meta.name.clone()),
        pod_uid: cause.pod.map(|pod| pod.meta.uid.clone()),
        fix: Fix::in_one_line(&cause.fixes),
        unread: inquiry.unread.iter().copied().map(String::from).collect(),
        cause: cause.text,
        objects: cause.objects,
        evidence: cause.evidence,
        fixes: cause.fixes,
        shared: cause.shared,
        log,
        change,
    }
}

fn read_log(inquiry: &mut Inquiry<'_, '_, '_>, pod: &Pod) -> Option<Log> {
    let (lines, container) = (inquiry.log(pod)?, pod.culprit()?.name.clone());
    // A password that the template has is known even where the program prints it bare.
    let variables = inquiry.container(pod, &container)["env"].as_array().into_iter().flatten();
    let is_secret = |variable: &&Value| variable["name"].as_str().is_some_and(redact::names_a_credential);
    let values: Vec<&str> = variables.filter(is_secret).filter_map(|variable| variable["value"].as_str()).collect();
    let lines = log::telling(lines, inquiry.snapshot.extras.log_lines);
    Some(Log { container, lines: lines.iter().map(|line| redact::mask_values(line, &values)).collect() })
}

fn look_at_log(inquiry: &Inquiry<'_, '_, '_>, pod: &Pod) -> Option<Fix> {
    let mut command = inquiry.kubectl(&["logs", &pod.meta.name, "-c", &pod.culprit()?.name]);
    command.extend(wants_previous_log(pod).then(|| "--previous".into()));
    Some(Fix::new(FixKind::Look, "see its log").by(command))
}

/// Works out what has changed, and adds the fixes that follow from that.
fn trace<'a>(inquiry: &mut Inquiry<'a, '_, '_>, cause: &mut Cause<'a>, log: Option<&Log>) -> Option<Change> {
    let health = inquiry.health;
    // Where the new template serves in full, or the fault is in an old pod, the template is not at fault.
    let has_new_fault = cause.pod.is_none_or(|pod| health.is_new(pod));
    let serves_in_full = health.updated() >= (inquiry.workload.desired as usize).max(1) && cause.pod.is_none();
    if cause.blame == Blame::Nothing || !has_new_fault || serves_in_full {
        return None;
    }
    let printed = log.iter().flat_map(|log| &log.lines).map(String::as_str);
    let printed =
        Vec::from_iter(printed.chain(cause.pod.and_then(|pod| pod.termination_message.as_deref()))).join("\n");
    let history = History::of(inquiry, cause, &printed);
    let rests_on_config = cause.has_run || cause.code == Code::MissingKey;
    let writes = if rests_on_config { config_write::suspects(inquiry, cause, &history) } else { None };

    let mut change = history.change(inquiry);
    change.other.splice(0..0, writes.iter().flat_map(|writes| writes.facts.iter().cloned()));
    if cause.code.is_problem() {
        let to_blame = writes.as_ref().filter(|writes| writes.are_to_blame);
        if let Some(writes) = to_blame {
            writes.advise(inquiry, cause);
        }
        if to_blame.is_none() || history.restores_config(inquiry) {
            change::advise(inquiry, cause, &history, writes.is_some());
            let way_back = way_back::advice(inquiry, cause, &history);
            cause.fixes.extend(way_back);
        } else if history.has_served {
            change.fields.clear();
        }
        let of_config = writes.and_then(|writes| writes.way_back(inquiry, &cause.fixes));
        cause.fixes.extend(of_config);
    }
    (!change.fields.is_empty() || !change.other.is_empty()).then_some(change)
}

fn outlook(inquiry: &Inquiry<'_, '_, '_>, cause: &Cause<'_>) -> Outlook {
    match (cause.outlook, cause.pod.map(Pod::symptom)) {
        (Some(outlook), _) => outlook,
        (None, Some(Symptom::InvalidImage)) => Outlook::Never,
        // A node may come.
        (None, Some(Symptom::Unschedulable)) => Outlook::Open,
        (None, Some(symptom)) if symptom.is_hard() => Outlook::Unlikely,
        _ if inquiry.workload.past_deadline && !inquiry.workload.paused => Outlook::Unlikely,
        _ => Outlook::Open,
    }
}

fn since(cause: &Cause<'_>) -> Option<crate::time::Time> {
    let of_pod =
        |pod: &Pod| pod.recent_crash.as_ref().map_or(pod.unready_since(), |it| it.looping_since.or(Some(it.started)));
    cause.since.or_else(|| of_pod(cause.pod?))
}

/// `crash loop in revision 7 for 2m; 3 pods of revision 5 still serve`.
fn summary(inquiry: &Inquiry<'_, '_, '_>, cause: &Cause<'_>) -> String {
    let (health, title) = (inquiry.health, cause.code.title());
    let lasted = since(cause).map(|since| inquiry.snapshot.now.since(since));
    // In its largest unit, so that it seldom changes.
    let rounded = |lasted: Duration| {
        let unit = [86_400, 3_600, 60].into_iter().find(|unit| lasted.as_secs() >= *unit).unwrap_or(1);
        Duration::from_secs(lasted.as_secs() / unit * unit)
    };
    if inquiry.workload.job.is_some() {
        return match lasted {
            Some(lasted) if cause.code == Code::JobFailed => format!("failed {} ago", brief(rounded(lasted))),
            _ => title.into(),
        };
    }
    let lasted = lasted.map(|lasted| format!(" for {}", brief(rounded(lasted)))).unwrap_or_default();
    let mut earlier = health.family.revisions().iter().filter(|it| it.standing.is_superseded() && it.available() > 0);
    let serving = match (earlier.next(), earlier.next()) {
        (Some(only), None) if health.updated() == 0 && health.rollout != Rollout::Complete => {
            let verb = if only.available() == 1 { "serves" } else { "serve" };
            format!("{} of {} still {verb}", count(only.available(), "pod"), only.short_title())
        }
        _ => health.availability(),
    };
    format!("{title}{lasted}; {serving}")
}
