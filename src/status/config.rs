//! How far a workload is with its config. The labels say that even to someone who may not read the config.

use std::time::Duration;

use super::note_of;
use crate::{
    config::{Mark, Marks},
    diagnosis::{Health, config_names},
    model::{CONFIG_CHANGING_PREFIX, is_config_label},
    pass::Pass,
    protocol::{Action, Directive, Effect, Replacement},
    restart,
    rules::{CONFIG_CHANGE, CONFIG_SETTLE},
    time::Time,
};

#[derive(Default)]
pub struct ConfigStatus {
    pub progress: Replacement,
    /// When the latest restart for a change began, and how long its first replacement has to stay up.
    pub settle: Option<(Time, Duration)>,
}

/// `None` if its config is not tracked.
pub fn status(health: &Health<'_>, restarts: &restart::Summaries, pass: &Pass<'_>) -> Option<ConfigStatus> {
    let workload = health.workload;
    let note = note_of(&CONFIG_CHANGE, pass);
    if !workload.meta.labels.iter().any(|(label, _)| is_config_label(label)) {
        let progress = Replacement { pods_left: 0, done: true, note: Some(note?), until: None };
        return Some(ConfigStatus { progress, ..ConfigStatus::default() });
    }
    let marks = Marks::read(&workload.meta.labels).unwrap_or_default();
    let pods = health.new.iter().chain(&health.old).filter(|pod| !pod.meta.has_keep_label);
    let marked = pods.filter(|pod| marks.of(pod) == Mark::Outdated).count();
    let pods_left = match restarts.of(&CONFIG_CHANGE) {
        Some(summary) if summary.awaits_record => marked.max(summary.progress.outdated),
        _ => marked,
    };

    let own = || pass.plan().directives.iter().filter(|directive| *directive.rule == *CONFIG_CHANGE.name);
    let is_gathering = |it: &Directive| matches!(it.effect, Effect::Waiting { then: Action::Patch, .. });
    let changing: Vec<&str> =
        workload.meta.labels.iter().filter_map(|(key, _)| key.strip_prefix(CONFIG_CHANGING_PREFIX)).collect();
    let done = pods_left == 0 && changing.is_empty() && !own().any(is_gathering);

    let changed = config_names(workload, pass, &Vec::from_iter(marks.changed.keys().map(|id| &**id)));
    let (mut until, mut by_labels) = (None, None);
    if pods_left > 0 {
        until = marks.stage.waiting().and_then(|waiting| waiting.until);
        by_labels = marks.stage.describe_wait().map(|why| format!("{changed} changed; {why}"));
    }
    // The labels are the sidecar's word, and this command may have other settings.
    let patches_workload = |it: &Directive| it.action() == Action::Patch && it.target.kind == workload.kind;
    let is_overruled = until.is_some() || own().any(|it| patches_workload(it) || it.pending() == Some(Action::Patch));
    let note = match by_labels {
        _ if !changing.is_empty() && !own().any(is_gathering) => {
            Some(format!("{} changed; further changes are being gathered", config_names(workload, pass, &changing)))
        }
        Some(by_labels) if is_overruled || note.is_none() => Some(by_labels),
        _ => note,
    };
    Some(ConfigStatus {
        progress: Replacement { pods_left, done, note, until },
        settle: marks
            .stage
            .recorded
            .max(marks.stage.began)
            .map(|since| (since, pass.settings_of(&CONFIG_CHANGE).wait(CONFIG_SETTLE))),
    })
}
