//! The labels that say which pods do not, or may not, have the recorded config.
//!
//! A cutoff says that for any number of pods, seen or not. It cannot part two pods from the same second, or take a pod
//! and leave older ones, so such pods are named by UID.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    model::{CONFIG_CHANGED_PREFIX, CONFIG_CUTOFF_LABEL, CONFIG_POD_PREFIX, CONFIG_UNKNOWN_LABEL, Labels, Pod},
    restart::{self, BadCutoff, LivePods, Outdated, Stage},
    text::Text,
    time::Time,
};

/// With more pods than this, the cutoff is raised instead, although it may then take pods that it need not.
const MOST_NAMED: usize = 20;
const SECOND: Duration = Duration::from_secs(1);

/// Which pods do not, or may not, have the recorded content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    pub outdated_before: Option<Time>,
    pub unknown_before: Option<Time>,
    /// By UID, those that the two cutoffs do not single out.
    pub pods: BTreeMap<Text, Mark>,
    /// By ID, the objects that the latest restart is for, and when each changed.
    pub changed: BTreeMap<Text, Time>,
    pub stage: Stage,
}

/// What is known of a pod's config. A pod's mark only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// No label speaks of it.
    Current,
    Unknown,
    Outdated,
}

impl Mark {
    fn name(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Unknown => "unknown",
            Self::Outdated => "outdated",
        }
    }
}

impl Marks {
    pub fn read(labels: &Labels) -> Result<Self, BadCutoff> {
        let named = labels.iter().filter_map(|(label, value)| {
            let mark = if **value == *Mark::Outdated.name() { Mark::Outdated } else { Mark::Unknown };
            Some((label.strip_prefix(CONFIG_POD_PREFIX)?.into(), mark))
        });
        let changed = labels.iter().filter_map(|(label, value)| {
            Some((label.strip_prefix(CONFIG_CHANGED_PREFIX)?.into(), Time::from_label(value)?))
        });
        Ok(Self {
            outdated_before: restart::cutoff(labels, CONFIG_CUTOFF_LABEL)?,
            unknown_before: restart::cutoff(labels, CONFIG_UNKNOWN_LABEL)?,
            pods: named.collect(),
            changed: changed.collect(),
            stage: Stage::read(labels)?,
        })
    }

    pub fn labels(&self) -> BTreeMap<Text, Text> {
        let mut labels = BTreeMap::<Text, Text>::new();
        for (label, cutoff) in
            [(CONFIG_CUTOFF_LABEL, self.outdated_before), (CONFIG_UNKNOWN_LABEL, self.unknown_before)]
        {
            labels.extend(cutoff.map(|cutoff| (label.into(), cutoff.unix().to_string().into())));
        }
        for (uid, mark) in &self.pods {
            labels.insert(format!("{CONFIG_POD_PREFIX}{uid}").into(), mark.name().into());
        }
        for (id, at) in &self.changed {
            labels.insert(format!("{CONFIG_CHANGED_PREFIX}{id}").into(), at.unix().to_string().into());
        }
        labels.extend(self.stage.labels().into_iter().filter_map(|(label, value)| Some((label.into(), value?))));
        labels
    }

    /// The pods that they have the engine replace.
    pub fn outdated(&self, live: &LivePods<'_>) -> Outdated {
        let named = self.pods.iter().filter(|(_, mark)| **mark == Mark::Outdated);
        let doubted = live.all().filter(|pod| self.of(pod) == Mark::Unknown);
        Outdated {
            cutoff: self.outdated_before.unwrap_or_default(),
            named: named.map(|(uid, _)| uid.clone()).collect(),
            doubted: doubted.map(|pod| pod.meta.uid.clone()).collect(),
        }
    }

    /// Whether some pod is still to be replaced.
    pub fn has_outdated_pods(&self, live: &LivePods<'_>) -> bool {
        live.all().any(|pod| !live.is_kept(pod) && self.of(pod) == Mark::Outdated)
    }

    pub fn of(&self, pod: &Pod) -> Mark {
        let is_before = |cutoff: Option<Time>| cutoff.is_some_and(|cutoff| pod.is_older_than(cutoff));
        let by_time = if is_before(self.outdated_before) {
            Mark::Outdated
        } else if is_before(self.unknown_before) {
            Mark::Unknown
        } else {
            Mark::Current
        };
        let by_name = self.pods.get(&pod.meta.uid).copied().unwrap_or(Mark::Current);
        by_time.max(by_name)
    }

    /// Marks only ever grow, so labels that were stripped or set back lose nothing.
    pub fn include(&mut self, other: &Self) {
        self.raise(Mark::Outdated, other.outdated_before);
        self.raise(Mark::Unknown, other.unknown_before);
        if !is_later(self.stage.recorded, other.stage.recorded) && !other.changed.is_empty() {
            self.changed.clone_from(&other.changed);
        }
        self.stage.include(&other.stage);
        for (uid, mark) in &other.pods {
            self.name(uid, *mark);
        }
    }

    /// What is worth remembering: no pod that has gone, and no cutoff from the future, which revkeeper never writes.
    pub fn in_force(&self, live: &LivePods<'_>) -> Self {
        let has_passed = |cutoff: &Time| *cutoff <= live.now();
        let named = live.all().filter_map(|pod| Some((pod.meta.uid.clone(), *self.pods.get(&pod.meta.uid)?)));
        Self {
            outdated_before: self.outdated_before.filter(has_passed),
            unknown_before: self.unknown_before.filter(has_passed),
            pods: named.collect(),
            changed: self.changed.clone(),
            stage: self.stage,
        }
    }

    /// Marks `pods`, and as far as that takes no other live pod, whatever was created before `cutoff`.
    pub fn add(&mut self, mark: Mark, pods: &[&Pod], cutoff: Option<Time>, live: &LivePods<'_>) {
        let listed: BTreeSet<&Text> = pods.iter().map(|pod| &pod.meta.uid).collect();
        let spared = live.all().filter(|pod| !listed.contains(&pod.meta.uid) && self.of(pod) < mark);
        // A cutoff that has not passed would take the replacements too.
        let limit = spared.filter_map(|pod| pod.meta.created).fold(live.now(), Time::min);
        if let Some(cutoff) = cutoff.map(|cutoff| cutoff.min(limit))
            // Only the cutoff of a change is of use without a pod, for those that a lagging watch has kept back.
            && (mark == Mark::Outdated || pods.iter().any(|pod| pod.is_older_than(cutoff)))
        {
            self.raise(mark, Some(cutoff));
        }

        let rest: Vec<&Pod> = pods.iter().copied().filter(|pod| self.of(pod) < mark).collect();
        if rest.len() > MOST_NAMED {
            self.raise(mark, just_after(&rest).map(|cutoff| cutoff.min(live.now())));
        }
        for pod in rest {
            if self.of(pod) < mark {
                self.name(&pod.meta.uid, mark);
            }
        }
    }

    /// Marks those of `pods` that have no mark yet as unknown.
    pub fn doubt(&mut self, pods: &[&Pod], live: &LivePods<'_>) {
        let unmarked: Vec<&Pod> = pods.iter().copied().filter(|pod| self.of(pod) == Mark::Current).collect();
        self.add(Mark::Unknown, &unmarked, just_after(&unmarked), live);
    }

    fn raise(&mut self, mark: Mark, cutoff: Option<Time>) {
        match mark {
            Mark::Outdated if is_later(cutoff, self.outdated_before) => self.outdated_before = cutoff,
            Mark::Unknown if is_later(cutoff, self.unknown_before) => self.unknown_before = cutoff,
            _ => {}
        }
        // The pods from before it would all be outdated anyway.
        if !is_later(self.unknown_before, self.outdated_before) {
            self.unknown_before = None;
        }
    }

    fn name(&mut self, uid: &Text, mark: Mark) {
        let named = self.pods.entry(uid.clone()).or_insert(mark);
        *named = mark.max(*named);
    }
}

/// Whether there is a `time`, and no `other` that is as late.
fn is_later(time: Option<Time>, other: Option<Time>) -> bool {
    time.is_some_and(|time| other.is_none_or(|other| time > other))
}

fn just_after(pods: &[&Pod]) -> Option<Time> {
    pods.iter().filter_map(|pod| pod.meta.created).max().map(|created| created.plus(SECOND))
}
