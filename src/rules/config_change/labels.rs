//! All that is known of a workload's config in one evaluation, and the patches that bring its labels up to that.

use std::collections::BTreeMap;

use super::{own_labels, record};
use crate::{
    config::Use,
    model::{CONFIG_WAITING_LABEL, Pod, Text, Workload},
    plan::Patch,
    replace::LivePods,
    text::list,
    tracking::{Change, Mark, Marks, Tracked, Tracking},
};

#[derive(Default)]
pub struct Known<'a> {
    pub objects: Vec<(&'a Use, Tracked)>,
    /// Objects that no pod could start with, by label. What was known of them stays as it was.
    pub unusable: Vec<(Text, Option<Tracked>)>,
    /// What the first of those lacks.
    pub shortfall: Option<String>,
    /// An object whose record was made with another key.
    pub other_scheme: Option<&'a Use>,
    /// Those on the labels, those that were, and the doubts that this evaluation has raised.
    pub marks: Marks,
}

impl Known<'_> {
    pub fn changes(&self) -> impl Iterator<Item = (&Use, &Tracked, &Change)> {
        self.objects.iter().filter_map(|(config, tracked)| Some((*config, tracked, tracked.open_change()?)))
    }

    /// Ends the changes that would add nothing to the labels, such as one that was undone before any pod started.
    pub fn close_if_recorded(&mut self, live: &LivePods<'_>) {
        let on_labels = Marks::read(live.workload).unwrap_or_default();
        for (config, tracked) in &mut self.objects {
            let current = record::text(&tracked.content);
            if tracked.open_change().is_none()
                || live.workload.meta.labels.get(&record::label(config)) != Some(&current)
                || live.pods().any(|pod| tracked.mark_for(pod) > on_labels.of(pod))
            {
                continue;
            }
            if let Some(change) = &mut tracked.change {
                change.recorded = true;
                if tracked.record != current {
                    change.departure = None;
                }
            }
            tracked.record = current;
        }
    }

    pub fn to_remember(&self, live: &LivePods<'_>) -> Tracking {
        let usable = self.objects.iter().map(|(config, tracked)| (record::label(config), tracked.clone()));
        let unusable = self.unusable.iter().filter_map(|(label, tracked)| Some((label.clone(), tracked.clone()?)));
        Tracking {
            workload: live.workload.meta.uid.clone(),
            objects: usable.chain(unusable).collect(),
            marks: self.marks.in_force(live),
        }
    }

    /// The marks once the open changes are recorded.
    pub fn with_changes(&self, live: &LivePods<'_>) -> Marks {
        // Names of pods that have gone are dropped only here, since a lagging watch makes a new pod look gone.
        let mut marks = self.marks.in_force(live);
        // Content that has come back leaves the older pods as they should be, so it gives no cutoff.
        let lasting = self.changes().filter(|(_, tracked, _)| !tracked.is_as_recorded());
        let cutoff = lasting.map(|(.., change)| change.moment.at).max().filter(|cutoff| cutoff.is_real());
        marks.add(Mark::Outdated, &self.pods(Mark::Outdated, live, |_| true), cutoff, live);
        marks.doubt(&self.pods(Mark::Unknown, live, |_| true), live);
        marks
    }

    /// The patch that records the content of today, with these marks.
    pub fn record(&self, live: &LivePods<'_>, marks: &Marks) -> Patch {
        self.patch(live.workload, marks, |tracked| record::text(&tracked.content))
    }

    /// The patch that takes in no open change, and its reason. It is empty as a rule.
    pub fn upkeep(&self, live: &LivePods<'_>) -> (Patch, String) {
        let workload = live.workload;
        let mut marks = self.marks.clone();
        let late = self.pods(Mark::Outdated, live, |tracked| tracked.open_change().is_none());
        marks.add(Mark::Outdated, &late, None, live);
        let patch = self.patch(workload, &marks, |tracked| tracked.record.clone());

        let rewritten = || self.objects.iter().filter(|(config, _)| patch.labels.contains_key(&record::label(config)));
        let first: Vec<String> = rewritten().filter(|(_, it)| !it.stored).map(|(it, _)| it.to_string()).collect();
        let reason = if !first.is_empty() {
            format!("first observed {}: recorded, and nothing restarted", list(first.iter().map(|name| &**name)))
        } else if rewritten().next().is_some() {
            "its config labels were removed or set back by another tool, and are restored".into()
        } else if patch.labels.keys().eq([&CONFIG_WAITING_LABEL.into()]) {
            "its labels do not yet show until when its restart waits".into()
        } else if patch.labels.values().all(Option::is_none) {
            "it no longer uses some config, which is dropped from its record".into()
        } else {
            "its labels do not yet show which of its pods have outdated config".into()
        };
        (patch, reason)
    }

    /// The pods for which `mark` is the strongest that the `chosen` objects give.
    fn pods<'a>(&self, mark: Mark, live: &LivePods<'a>, chosen: impl Fn(&Tracked) -> bool) -> Vec<&'a Pod> {
        let objects: Vec<&Tracked> = self.objects.iter().map(|(_, it)| it).filter(|it| chosen(it)).collect();
        live.pods().filter(|pod| objects.iter().filter_map(|it| it.mark_for(pod)).max() == Some(mark)).collect()
    }

    fn patch(&self, workload: &Workload, marks: &Marks, record: impl Fn(&Tracked) -> Text) -> Patch {
        let mut wanted: BTreeMap<Text, Text> = marks.labels();
        wanted.extend(self.objects.iter().map(|(config, tracked)| (record::label(config), record(tracked))));
        for (label, tracked) in &self.unusable {
            let remembered = tracked.as_ref().map(|tracked| tracked.record.clone());
            if let Some(record) = workload.meta.labels.get(label).map(Text::from).or(remembered) {
                wanted.insert(label.clone(), record);
            }
        }
        let mut patch = Patch::default();
        for label in own_labels(workload).filter(|label| !wanted.contains_key(*label)) {
            patch.labels.insert(label.into(), None);
        }
        for (label, value) in wanted {
            if workload.meta.labels.get(&label) != Some(&value) {
                patch.labels.insert(label, Some(value));
            }
        }
        patch
    }
}
