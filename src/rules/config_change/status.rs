//! How far a workload is with its config. The labels say that even to someone who may not read the config.

use std::collections::BTreeSet;

use super::{RULE, SETTLE};
use crate::{
    health::Health,
    model::{CONFIG_CHANGING_PREFIX, Workload, is_config_label},
    pass::Pass,
    plan::{Action, Directive},
    status::{ConfigStatus, Replacement, note_of},
    text::list,
    tracking::{Mark, Marks},
};

/// `None` if its config is not tracked.
pub fn status(health: &Health<'_>, pass: &Pass<'_>) -> Option<ConfigStatus> {
    let workload = health.workload;
    let note = note_of(&RULE, pass);
    if !workload.meta.labels.iter().any(|(label, _)| is_config_label(label)) {
        let progress = Replacement { pods_left: 0, done: true, note: Some(note?), until: None };
        return Some(ConfigStatus { progress, ..ConfigStatus::default() });
    }
    let marks = Marks::read(workload).unwrap_or_default();
    let pods = health.new.iter().chain(&health.old).filter(|pod| !pod.meta.has_keep_label());
    let pods_left = pods.filter(|pod| marks.of(pod) == Some(Mark::Outdated)).count().max(pass.unmarked_pods);

    let own = || pass.plan().directives.iter().filter(|directive| *directive.rule == *RULE.name);
    let is_gathering = |it: &Directive| it.not_before.is_some() && it.pending == Some(Action::Patch);
    let changing: Vec<&str> =
        workload.meta.labels.iter().filter_map(|(key, _)| key.strip_prefix(CONFIG_CHANGING_PREFIX)).collect();
    let done = pods_left == 0 && changing.is_empty() && !own().any(is_gathering);

    let changed = names(workload, pass, &Vec::from_iter(marks.changed.keys().map(|id| &**id)));
    let until = marks.stage.waiting().and_then(|waiting| waiting.until).filter(|_| pods_left > 0);
    let by_labels =
        marks.stage.describe_wait().filter(|_| pods_left > 0).map(|why| format!("{changed} changed; {why}"));
    // The labels are the sidecar's word, and this command may have other settings.
    let is_overruled = until.is_some() || own().any(|it| it.patch.is_some() || it.pending == Some(Action::Patch));
    let note = match by_labels {
        _ if !changing.is_empty() && !own().any(is_gathering) => {
            Some(format!("{} changed; further changes are being gathered", names(workload, pass, &changing)))
        }
        Some(by_labels) if is_overruled || note.is_none() => Some(by_labels),
        _ => note,
    };
    let changed_at = marks.changed.values().max().map(|at| format!("{changed} changed at {at}"));
    Some(ConfigStatus {
        progress: Replacement { pods_left, done, note, until },
        settle: marks.stage.recorded.max(marks.stage.began).map(|since| (since, pass.settings_of(&RULE).wait(SETTLE))),
        failed_on: changed_at
            .filter(|_| marks.stage.has_failed && (marks.stage.is_stamped || !health.is_under_way()))
            .map(|cause| (cause, changed)),
    })
}

/// The objects with these IDs, as far as its template and its opt-in name them.
fn names(workload: &Workload, pass: &Pass<'_>, ids: &[&str]) -> String {
    let uses = workload.uses.iter().chain(pass.plan().reads.iter().map(|read| &read.of));
    let names: BTreeSet<String> = uses.filter(|it| ids.contains(&&*it.id())).map(ToString::to_string).collect();
    if names.is_empty() { "its config".into() } else { list(names.iter().map(String::as_str)) }
}
