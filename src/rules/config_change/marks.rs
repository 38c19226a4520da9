//! The labels that say which pods do not, or may not, have the recorded config.
//!
//! A cutoff says that for any number of pods, seen or not. It cannot part two pods from the same second, or take a pod
//! and leave older ones, so such pods are named by UID.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    model::{
        CONFIG_BEGAN_LABEL, CONFIG_CUTOFF_LABEL, CONFIG_POD_PREFIX, CONFIG_UNKNOWN_LABEL, CONFIG_WAITING_LABEL, Pod,
        Text, Workload,
    },
    replace::{self, BadCutoff, LivePods},
    time::Time,
    tracking::{Held, Mark, Marks},
};

/// With more pods than this, the cutoff is raised instead, although it may then take pods that it need not.
const MOST_NAMED: usize = 20;
const SECOND: Duration = Duration::from_secs(1);

impl Mark {
    fn name(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Outdated => "outdated",
        }
    }
}

impl Marks {
    pub fn read(workload: &Workload) -> Result<Self, BadCutoff> {
        let named = workload.meta.labels.iter().filter_map(|(label, value)| {
            let mark = if **value == *Mark::Outdated.name() { Mark::Outdated } else { Mark::Unknown };
            Some((label.strip_prefix(CONFIG_POD_PREFIX)?.into(), mark))
        });
        Ok(Self {
            outdated_before: replace::cutoff(workload, CONFIG_CUTOFF_LABEL)?,
            unknown_before: replace::cutoff(workload, CONFIG_UNKNOWN_LABEL)?,
            pods: named.collect(),
            held: workload.meta.labels.get(CONFIG_WAITING_LABEL).map(held).transpose()?,
            began: replace::cutoff(workload, CONFIG_BEGAN_LABEL)?,
        })
    }

    pub fn labels(&self) -> BTreeMap<Text, Text> {
        let cutoffs = [
            (CONFIG_CUTOFF_LABEL, self.outdated_before),
            (CONFIG_UNKNOWN_LABEL, self.unknown_before),
            (CONFIG_BEGAN_LABEL, self.began),
        ];
        let cutoffs = cutoffs.into_iter().filter_map(|(label, time)| Some((label.into(), time?.unix().to_string())));
        let named = self.pods.iter().map(|(uid, mark)| (format!("{CONFIG_POD_PREFIX}{uid}"), mark.name().to_string()));
        let waiting = self.waiting().map(|Held { since, until }| {
            (CONFIG_WAITING_LABEL.into(), format!("{}.{}", since.unix(), until.unwrap_or_default().unix()))
        });
        cutoffs
            .chain(named)
            .chain(waiting)
            .map(|(label, value): (String, String)| (label.into(), value.into()))
            .collect()
    }

    pub fn waiting(&self) -> Option<Held> {
        self.held.filter(|held| Some(held.since) > self.began)
    }

    /// Keeps the restart of the outdated pods from beginning, or from going on.
    pub fn hold(&mut self, now: Time, until: Option<Time>) {
        let earliest = now.max(self.began.unwrap_or_default().plus(SECOND));
        self.held = Some(Held { since: self.waiting().map_or(earliest, |held| held.since), until });
    }

    pub fn begin(&mut self, now: Time) {
        self.began = Some(now).max(self.held.take().map(|held| held.since));
    }

    pub fn of(&self, pod: &Pod) -> Option<Mark> {
        let is_before = |cutoff: Option<Time>| cutoff.is_some_and(|cutoff| replace::is_older(pod, cutoff));
        let by_time = if is_before(self.outdated_before) {
            Some(Mark::Outdated)
        } else if is_before(self.unknown_before) {
            Some(Mark::Unknown)
        } else {
            None
        };
        by_time.max(self.pods.get(&pod.meta.uid).copied())
    }

    /// Marks only ever grow, so labels that were stripped or set back lose nothing.
    pub fn include(&mut self, other: &Self) {
        self.raise(Mark::Outdated, other.outdated_before);
        self.raise(Mark::Unknown, other.unknown_before);
        self.began = self.began.max(other.began);
        if other.held.map(|held| held.since) > self.held.map(|held| held.since) {
            self.held = other.held;
        }
        for (uid, mark) in &other.pods {
            self.name(uid, *mark);
        }
    }

    /// What is worth remembering: no pod that has gone, and no cutoff from the future, which revkeeper never writes.
    pub fn in_force(&self, live: &LivePods<'_>) -> Self {
        let has_passed = |cutoff: &Time| *cutoff <= live.now();
        let named = live.pods().filter_map(|pod| Some((pod.meta.uid.clone(), *self.pods.get(&pod.meta.uid)?)));
        Self {
            outdated_before: self.outdated_before.filter(has_passed),
            unknown_before: self.unknown_before.filter(has_passed),
            pods: named.collect(),
            held: self.waiting(),
            began: self.began,
        }
    }

    /// Marks `pods`, and as far as that takes no other live pod, whatever was created before `cutoff`.
    pub fn add(&mut self, mark: Mark, pods: &[&Pod], cutoff: Option<Time>, live: &LivePods<'_>) {
        let listed: BTreeSet<&Text> = pods.iter().map(|pod| &pod.meta.uid).collect();
        let spared = live.pods().filter(|pod| !listed.contains(&pod.meta.uid) && self.of(pod) < Some(mark));
        // A cutoff that has not passed would take the replacements too.
        let limit = spared.filter_map(|pod| pod.meta.created).fold(live.now(), Time::min);
        if let Some(cutoff) = cutoff.map(|cutoff| cutoff.min(limit))
            // Only the cutoff of a change is of use without a pod, for those that a lagging watch has kept back.
            && (mark == Mark::Outdated || pods.iter().any(|pod| replace::is_older(pod, cutoff)))
        {
            self.raise(mark, Some(cutoff));
        }

        let rest: Vec<&Pod> = pods.iter().copied().filter(|pod| self.of(pod) < Some(mark)).collect();
        if rest.len() > MOST_NAMED {
            self.raise(mark, just_after(&rest).map(|cutoff| cutoff.min(live.now())));
        }
        for pod in rest {
            if self.of(pod) < Some(mark) {
                self.name(&pod.meta.uid, mark);
            }
        }
    }

    /// Marks those of `pods` that have no mark yet as unknown.
    pub fn doubt(&mut self, pods: &[&Pod], live: &LivePods<'_>) {
        let unmarked: Vec<&Pod> = pods.iter().copied().filter(|pod| self.of(pod).is_none()).collect();
        self.add(Mark::Unknown, &unmarked, just_after(&unmarked), live);
    }

    fn raise(&mut self, mark: Mark, cutoff: Option<Time>) {
        match mark {
            Mark::Outdated => self.outdated_before = self.outdated_before.max(cutoff),
            Mark::Unknown => self.unknown_before = self.unknown_before.max(cutoff),
        }
        if self.unknown_before <= self.outdated_before {
            self.unknown_before = None;
        }
    }

    fn name(&mut self, uid: &Text, mark: Mark) {
        let named = self.pods.entry(uid.clone()).or_insert(mark);
        *named = mark.max(*named);
    }
}

fn held(value: &str) -> Result<Held, BadCutoff> {
    let times = value.split_once('.').and_then(|(since, until)| Time::from_label(since).zip(Time::from_label(until)));
    let (since, until) = times.ok_or_else(|| BadCutoff { label: CONFIG_WAITING_LABEL, value: value.into() })?;
    Ok(Held { since, until: Some(until).filter(|until| until.is_real()) })
}

fn just_after(pods: &[&Pod]) -> Option<Time> {
    pods.iter().filter_map(|pod| pod.meta.created).max().map(|created| created.plus(SECOND))
}
