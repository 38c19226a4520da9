//! All that is known of a workload's config in one evaluation, and the patches that bring its labels up to that.

use std::collections::BTreeMap;

use super::{
    marks::{Mark, Marks},
    observe::mark_for,
    own_labels,
    record::{self, Noticed},
};
use crate::{
    model::{CONFIG_CHANGING_PREFIX, CONFIG_RECORD_PREFIX, Pod, Use},
    protocol::{ConfigChange, LabelChanges, Observed, RecordState, Tracked, Tracking},
    restart::LivePods,
    text::{Text, list},
};

#[derive(Default)]
pub struct Known<'a> {
    pub objects: Vec<(&'a Use, Tracked)>,
    /// Objects that no pod could start with, by label. What was known of them stays as it was.
    pub unusable: Vec<(Text, Option<Tracked>)>,
    /// By label, the records of those of them of which nothing else is known.
    pub unread: BTreeMap<Text, Text>,
    /// What the first of those lacks.
    pub shortfall: Option<String>,
    /// Those on the labels, those that were, and the doubts that this evaluation has raised.
    pub marks: Marks,
    /// Whether the labels have gained a restart since this process last looked.
    pub has_new_restart: bool,
}

impl Known<'_> {
    pub fn changes(&self) -> impl Iterator<Item = (&Use, &Tracked, &ConfigChange)> {
        self.objects.iter().filter_map(|(config, tracked)| Some((*config, tracked, tracked.state.open_change()?)))
    }

    /// Ends the changes that would add nothing to the labels, such as one that was undone before any pod started.
    pub fn close_if_recorded(&mut self, live: &LivePods<'_>) {
        let on_labels = Marks::read(&live.workload.meta.labels).unwrap_or_default();
        for (config, tracked) in &mut self.objects {
            let current = record::text(&tracked.content);
            let is_on_labels = live.workload.meta.labels.get(&record::label(config)) == Some(&current);
            if !is_on_labels || live.all().any(|pod| mark_for(&tracked.state, pod) > on_labels.of(pod)) {
                continue;
            }
            tracked.state = match &tracked.state {
                RecordState::Steady | RecordState::Recorded(_) => continue,
                RecordState::Undone(change) => RecordState::Recorded(change.clone()),
                RecordState::Changed(change) => {
                    RecordState::Recorded(ConfigChange { time: change.time, first_change: None })
                }
            };
            tracked.recorded = current;
        }
    }

    pub fn to_remember(&self, live: &LivePods<'_>) -> Tracking {
        let usable = self.objects.iter().map(|(config, tracked)| (record::label(config), tracked.clone()));
        let unusable = self.unusable.iter().filter_map(|(label, tracked)| Some((label.clone(), tracked.clone()?)));
        Tracking {
            workload: live.workload.meta.uid.clone(),
            objects: usable.chain(unusable).collect(),
            unread: self.unread.clone(),
            marks: self.marks.in_force(live).labels().into_iter().collect(),
        }
    }

    /// The marks once the open changes are recorded.
    pub fn with_changes(&self, live: &LivePods<'_>) -> Marks {
        // Names of pods that have gone are dropped only here, since a lagging watch makes a new pod look gone.
        let mut marks = self.marks.in_force(live);
        let is_unfinished = marks.has_outdated_pods(live) || live.all().any(|pod| !pod.ready);
        if !is_unfinished {
            marks.changed.clear();
        }
        marks.changed.extend(self.changes().map(|(config, _, change)| (config.id(), change.time.at)));
        marks.stage = marks.stage.for_next_change(live.now(), is_unfinished);
        // Content that has come back leaves the older pods as they should be, so it gives no cutoff.
        let lasting = self.changes().filter(|(_, tracked, _)| matches!(tracked.state, RecordState::Changed(_)));
        let cutoff = lasting.map(|(.., change)| change.time.at).max().filter(|cutoff| cutoff.is_real());
        marks.add(Mark::Outdated, &self.pods(Mark::Outdated, live, |_| true), cutoff, live);
        marks.doubt(&self.pods(Mark::Unknown, live, |_| true), live);
        if !marks.has_outdated_pods(live) {
            marks.stage.stop_waiting();
        }
        marks
    }

    /// The patch that records the present content, with these marks.
    pub fn record(&self, live: &LivePods<'_>, marks: &Marks) -> LabelChanges {
        self.patch(live, marks.labels(), |tracked| record::text(&tracked.content))
    }

    /// The patch that takes in no open change, and its reason. It is empty as a rule. With `notes_changes`, it shows
    /// that there are some, for those who cannot read the config.
    pub fn upkeep(&self, live: &LivePods<'_>, notes_changes: bool) -> (LabelChanges, String) {
        let mut marks = self.marks.clone();
        let late = |mark| self.pods(mark, live, |tracked| tracked.state.open_change().is_none());
        marks.add(Mark::Outdated, &late(Mark::Outdated), None, live);
        marks.doubt(&late(Mark::Unknown), live);
        let mut wanted = marks.labels();
        for (config, _, change) in self.changes() {
            let now = notes_changes.then_some(Noticed { seen: live.now(), changed: change.time.at });
            wanted.extend(record::noticed(live.workload, config).or(now).map(|it| it.label(config)));
        }
        let patch = self.patch(live, wanted, |tracked| tracked.recorded.clone());

        let rewritten = || self.objects.iter().filter(|(config, _)| patch.contains_key(&record::label(config)));
        let first: Vec<String> = rewritten().filter(|(_, it)| !it.stored).map(|(it, _)| it.to_string()).collect();
        let notices = || patch.iter().filter(|(label, _)| label.starts_with(CONFIG_CHANGING_PREFIX));
        let reason = if !first.is_empty() {
            format!("first observed {}: recorded, and nothing restarted", list(first.iter().map(|name| &**name)))
        } else if rewritten().any(|(_, tracked)| tracked.content.migrated.is_some()) {
            "its record is rewritten under the digest key, and nothing is restarted for that".into()
        } else if rewritten().next().is_some() {
            "its config labels were removed or set back by another tool, and are restored".into()
        } else if notices().any(|(_, value)| value.is_some()) {
            "its labels do not yet show that its config is changing".into()
        } else if notices().next().is_some() {
            "its config is as it was recorded again, and no pod started meanwhile".into()
        } else if patch.keys().all(|label| label.starts_with(CONFIG_RECORD_PREFIX)) {
            "it no longer uses some config, which is dropped from its record".into()
        } else {
            "its labels do not yet show which of its pods have outdated config".into()
        };
        (patch, reason)
    }

    /// The pods for which `mark` is the strongest that the `chosen` objects give.
    fn pods<'a>(&self, mark: Mark, live: &LivePods<'a>, chosen: impl Fn(&Tracked) -> bool) -> Vec<&'a Pod> {
        let objects: Vec<&Tracked> = self.objects.iter().map(|(_, it)| it).filter(|it| chosen(it)).collect();
        live.all().filter(|pod| objects.iter().map(|it| mark_for(&it.state, pod)).max() == Some(mark)).collect()
    }

    /// Brings the workload's config labels to `wanted` and a record of each object.
    fn patch(
        &self,
        live: &LivePods<'_>,
        mut wanted: BTreeMap<Text, Text>,
        record: impl Fn(&Tracked) -> Text,
    ) -> LabelChanges {
        let workload = live.workload;
        wanted.extend(self.objects.iter().map(|(config, tracked)| (record::label(config), record(tracked))));
        for (label, tracked) in &self.unusable {
            let remembered = tracked.as_ref().map(|tracked| &tracked.recorded).or(self.unread.get(label)).cloned();
            if let Some(record) = workload.meta.labels.get(label).map(Text::from).or(remembered) {
                wanted.insert(label.clone(), record);
            }
        }
        // A sidecar with other settings may follow more objects than a command does.
        let may_drop =
            |label: &str| live.snapshot().observed != Observed::Once || !label.starts_with(CONFIG_RECORD_PREFIX);
        let mut patch = LabelChanges::new();
        for label in own_labels(workload).filter(|label| !wanted.contains_key(*label) && may_drop(label)) {
            patch.insert(label.into(), None);
        }
        for (label, value) in wanted {
            if workload.meta.labels.get(&label) != Some(&value) {
                patch.insert(label, Some(value));
            }
        }
        patch
    }
}
