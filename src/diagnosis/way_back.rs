//! How to return to a revision that works, through whichever tool keeps the workload's manifest.
//!
//! A rollback to a revision that cannot start makes an outage worse, and one behind Helm's back breaks its next upgrade.

use std::time::Duration;

use super::{
    Cause, Inquiry,
    history::{History, next_after, rolled_out_at},
    inquiry::command,
};
use crate::{
    family::{Revision, undo_command},
    model::{Pod, Source, is_object_name, surroundings::HelmRevision},
    protocol::{Fix, FixKind, Lookup},
    text::list,
    time::Time,
};

/// Times are cut to the second, and Helm stores its revision only just before it applies it.
const SLACK: Duration = Duration::from_secs(1);
/// Unless a hook delays it, Helm has applied a revision's config within this time.
const APPLIED_WITHIN: Duration = Duration::from_secs(5);

pub fn advice(inquiry: &mut Inquiry<'_, '_, '_>, cause: &Cause<'_>, history: &History<'_>) -> Vec<Fix> {
    let stuck = stuck_pods(inquiry, cause);
    let Some(best) = history.best() else {
        return why_none(inquiry, history).into_iter().chain(after_correction(&stuck)).collect();
    };
    let others = history.usable().filter(|other| !std::ptr::eq(*other, best));
    let others: Vec<String> = others.map(|other| other.revision.title()).collect();
    let doubt = match &others[..] {
        _ if best.revision.available() > 0 => String::new(),
        [] => " (unverified: no pod shows that it works)".into(),
        _ => format!(
            " (unverified: no pod shows that it works, and there is also {})",
            list(others.iter().map(String::as_str))
        ),
    };
    let mut fixes = match inquiry.workload.source.as_deref() {
        None => vec![by_kubectl(inquiry, best.revision, &doubt)],
        Some(Source::Helm { is_edited: true, .. }) => vec![
            by_kubectl(inquiry, best.revision, &doubt),
            Fix::note("kubectl has changed it behind Helm's back, so the next helm upgrade may need --force-conflicts"),
        ],
        Some(Source::Helm { release, namespace, .. }) => {
            vec![by_helm(inquiry, best.revision, release, namespace, &doubt)]
        }
        Some(source) => vec![Fix::new(FixKind::WayBack, format!("go back{doubt}: revert the change in {source}"))],
    };
    replace_stuck_pods(inquiry, &stuck, &mut fixes);
    fixes
}

fn why_none(inquiry: &Inquiry<'_, '_, '_>, history: &History<'_>) -> Option<Fix> {
    if !history.is_rollouts_doing || inquiry.workload.job.is_some() {
        return None;
    }
    let faulty = history.earlier.iter().find_map(|earlier| Some((earlier.revision, earlier.fault.as_ref()?)));
    Some(match (faulty, history.earlier.first()) {
        (Some((revision, fault)), _) => Fix::note(format!("there is no way back, since {} {fault}", revision.title())),
        (None, Some(_)) => Fix::note("going back would not help, since no change of its template explains this"),
        (None, None) if history.is_whole => return None,
        (None, None) => Fix::note("no pod shows an earlier revision, so see").by(inquiry.kubectl(&[
            "rollout",
            "history",
            &inquiry.name(),
        ])),
    })
}

fn by_kubectl(inquiry: &Inquiry<'_, '_, '_>, revision: &Revision<'_>, doubt: &str) -> Fix {
    let namespace = &inquiry.snapshot.namespace;
    if revision.number.is_some() || revision.replica_set.is_some() {
        let undo = undo_command(inquiry.workload, namespace, revision.number);
        let fix = Fix::new(FixKind::WayBack, format!("go back{doubt}"));
        // kubectl does not undo a rollout that is paused.
        let resume = inquiry.workload.paused.then(|| inquiry.kubectl(&["rollout", "resume", &inquiry.name()]));
        return Fix { commands: resume.into_iter().chain([undo]).collect(), ..fix };
    }
    // The name comes from a label, which must not be able to add to a command that someone will paste.
    let name = if is_object_name(&revision.name) { &revision.name } else { "NAME" };
    let text = format!(
        "go back{doubt} with kubectl rollout undo {} --to-revision, and the number that this shows",
        inquiry.name()
    );
    Fix::new(FixKind::Look, text).by(inquiry.kubectl(&["get", &format!("controllerrevision/{name}")]))
}

/// A bare `helm rollback` goes to the revision before, even if that one failed, so it always gets a number.
fn by_helm(
    inquiry: &mut Inquiry<'_, '_, '_>,
    revision: &Revision<'_>,
    release: &str,
    namespace: &str,
    doubt: &str,
) -> Fix {
    if ![release, namespace].into_iter().all(is_object_name) {
        return Fix::new(FixKind::WayBack, format!("go back{doubt} with helm rollback"));
    }
    let replaced = replaced_at(inquiry, revision);
    if let Some(rollback) = replaced.and_then(|replaced| rollback_to_before(inquiry, replaced)) {
        return Fix::new(FixKind::WayBack, format!("go back{doubt}")).by(rollback);
    }
    let upgrade = replaced.map_or("the upgrade that broke it".into(), |at| format!("the upgrade of {at}"));
    let text = format!(
        "go back{doubt} with helm rollback {release} REVISION, to the last that was deployed before {upgrade} in"
    );
    Fix::new(FixKind::Look, text).by(command(&["helm", "history", release, "-n", namespace]))
}

/// The command that undoes the upgrade which was the latest at that time.
fn rollback_to_before(inquiry: &mut Inquiry<'_, '_, '_>, at: Time) -> Option<Vec<String>> {
    let Some(Source::Helm { release, namespace, .. }) = inquiry.workload.source.as_deref() else { return None };
    let history = helm_history(inquiry)?;
    let breaking = history.iter().filter(|it| it.created <= at.plus(SLACK)).map(|it| it.number).max()?;
    let number = history.iter().filter(|it| it.number < breaking && it.was_deployed).map(|it| it.number).max()?;
    let has_plain_names = is_object_name(release) && is_object_name(namespace);
    has_plain_names.then(|| command(&["helm", "rollback", release, &number.to_string(), "-n", namespace]))
}

fn helm_history<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<&'a [HelmRevision]> {
    inquiry.read(Lookup::HelmHistory, "Helm's history", |found| found.helm_history.as_deref())
}

/// The command that puts back config, if it was written just as the workload's Helm release was upgraded.
pub fn of_config(inquiry: &mut Inquiry<'_, '_, '_>, written: Time) -> Option<Vec<String>> {
    if !matches!(inquiry.workload.source.as_deref(), Some(Source::Helm { .. })) {
        return None;
    }
    let is_its = |it: &HelmRevision| it.created <= written.plus(SLACK) && written <= it.created.plus(APPLIED_WITHIN);
    if !helm_history(inquiry)?.iter().any(is_its) {
        return None;
    }
    rollback_to_before(inquiry, written)
}

/// When the next revision took over from this one.
fn replaced_at(inquiry: &Inquiry<'_, '_, '_>, revision: &Revision<'_>) -> Option<Time> {
    let all = inquiry.health.family.revisions();
    let next = next_after(revision, all);
    next.and_then(|next| rolled_out_at(next, all)).or(match inquiry.workload.source.as_deref() {
        Some(Source::Helm { written, .. }) if next.is_none_or(|next| !next.standing.is_superseded()) => *written,
        _ => None,
    })
}

/// A StatefulSet stops at its first unready pod, and under OnDelete nothing replaces any.
fn stuck_pods<'a>(inquiry: &Inquiry<'a, '_, '_>, cause: &Cause<'_>) -> Vec<&'a Pod> {
    let health = inquiry.health;
    if cause.pod.is_none() || !(health.stops_at_unready_pod() || inquiry.workload.on_delete) {
        return Vec::new();
    }
    let mut stuck: Vec<&Pod> =
        health.new.iter().copied().filter(|pod| !pod.ready || pod.recent_crash.is_some()).collect();
    stuck.sort_by_key(|pod| &pod.meta.name);
    stuck
}

fn names(pods: &[&Pod]) -> String {
    list(pods.iter().map(|pod| &*pod.meta.name))
}

fn after_correction(stuck: &[&Pod]) -> Option<Fix> {
    let them = if stuck.len() == 1 { "that" } else { "them" };
    let text = format!("a corrected template reaches {} only once you delete {them}", names(stuck));
    (!stuck.is_empty()).then(|| Fix::note(text))
}

fn replace_stuck_pods(inquiry: &Inquiry<'_, '_, '_>, stuck: &[&Pod], fixes: &mut Vec<Fix>) {
    // A container that runs beside one that has failed may be replaying a log.
    let at_work =
        stuck.iter().filter(|pod| pod.symptom().is_hard()).find_map(|pod| Some((pod, pod.running_container()?)));
    if let Some((pod, container)) = at_work {
        let name = &pod.meta.name;
        return fixes.push(Fix::note(format!(
            "pod {name} then has to be replaced, once its container {container} can be stopped"
        )));
    }
    if stuck.is_empty() {
        return;
    }
    let pods: Vec<String> = stuck.iter().map(|pod| format!("pod/{}", pod.meta.name)).collect();
    let delete = inquiry.kubectl(&Vec::from_iter(["delete"].into_iter().chain(pods.iter().map(String::as_str))));
    match fixes.iter_mut().find(|fix| fix.kind == FixKind::WayBack && !fix.commands.is_empty()) {
        Some(way_back) => way_back.commands.push(delete),
        None => fixes.push(Fix::note("and then replace the broken pods, which its controller does not").by(delete)),
    }
}
