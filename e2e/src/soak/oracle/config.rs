//! What a lane's one ConfigMap or Secret has held, and so what each pod may have started with.
//!
//! A pod reads its config at some moment between its creation and its last becoming Ready. The oracle asks two
//! questions of that span: whether the pod may be replaced, and whether it has to be. Where times that are cut to the
//! second leave a doubt, the answers are yes and no.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use super::BEFORE;
use crate::soak::{
    history::Event,
    version::{REPLACED_LABEL, Version},
};

#[derive(Clone, Default)]
pub struct Config {
    changes: Vec<Arc<Change>>,
    /// When the object was last written to in any way.
    written: i64,
    /// Each new value that revkeeper gave the workload's record, and when. The digests mean nothing to the oracle.
    records: Vec<(i64, Arc<str>)>,
    /// When a user put an older record back, if that is still there.
    reverted: Option<i64>,
    /// Pods from before this are covered by a recorded change, whatever the object holds now.
    cutoff: i64,
    blind: Arc<[RangeInclusive<i64>]>,
}

struct Change {
    /// What it changed to. `None` is the object's deletion.
    content: Option<BTreeMap<String, String>>,
    order: u64,
    /// It happened in one of the seconds from `earliest` to `latest`.
    earliest: i64,
    latest: i64,
    /// Removing a key or the object leaves no time on it.
    is_undated: bool,
}

/// How a pod comes to run with other content than today's. The later a variant, the less excuse there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    /// It was created in the second of the change, which only a sidecar that saw its creation can tell apart.
    SameSecond,
    /// The content came back to what it was, and nothing shows that a sidecar saw it in between.
    UnseenRoundTrip,
    Outdated,
}

impl Config {
    pub fn knowing(blind: &[RangeInclusive<i64>]) -> Self {
        Self { blind: blind.into(), ..Self::default() }
    }

    pub fn note_write(&mut self, event: &Event, old: Option<&Version>) {
        let (new, latest) = (event.version.as_deref(), event.seen.as_second());
        self.written = latest;
        let content = new.map(|new| new.content.clone());
        if self.changes.last().is_some_and(|last| last.content == content) {
            return;
        }
        let (is_undated, stamped) = match (old, new) {
            (_, None) => (true, None),
            (None, Some(new)) => (false, Some(new.created)),
            (Some(old), Some(new)) => {
                let lost_a_key = old.content.keys().any(|key| !new.content.contains_key(key));
                (lost_a_key, (new.written > old.written).then_some(new.written))
            }
        };
        let earliest = stamped.unwrap_or(latest - 1);
        self.changes.push(Change { content, order: event.order, earliest, latest, is_undated }.into());
    }

    pub fn note_workload(&mut self, now: i64, old: Option<&Version>, new: &Version) {
        let Some(old) = old else {
            (self.records, self.reverted, self.cutoff) = (Vec::new(), None, 0);
            return;
        };
        let Some(record) = new.record().filter(|record| old.record() != Some(record)) else { return };
        if old.labels.get(REPLACED_LABEL) != new.labels.get(REPLACED_LABEL) {
            self.reverted = self.reverted.or(Some(now));
            return;
        }
        // To a sidecar that never saw the newer record, the older one shows a change that it has only now noticed.
        if let Some(reverted) = self.reverted.take()
            && self.blind.iter().any(|blind| *blind.start() <= now && reverted <= *blind.end())
        {
            self.cutoff = now;
        }
        match self.records.last() {
            Some((_, last)) if **last == **record => return,
            Some((previous, _)) => self.cutoff = self.cutoff.max(self.reach(*previous, now)),
            None => {}
        }
        self.records.push((now, record.as_str().into()));
    }

    /// The latest cutoff that the changes between two records can justify.
    fn reach(&self, previous: i64, now: i64) -> i64 {
        // The previous record may have rested on a reading that was some seconds old.
        let mut changes = self.changes.iter().skip(1).filter(|change| change.latest >= previous - BEFORE.as_secs());
        if changes.clone().next().is_none() {
            return 0;
        }
        if changes.any(|change| change.is_undated) {
            return now;
        }
        // A later write by the same manager replaces the time of the change, whatever it wrote.
        self.written + 1
    }

    pub fn may_be_outdated(&self, pod: &Version) -> bool {
        let overlaps = |(_, began, ended): (usize, &Change, &Change)| {
            pod.created <= ended.latest && (!pod.ready || began.earliest <= pod.ready_since)
        };
        pod.created < self.cutoff || self.other_contents().any(overlaps)
    }

    /// `None` if the pod has today's content.
    pub fn staleness(&self, pod: &Version) -> Option<Staleness> {
        let today = &self.changes.last()?.content;
        let staleness = |(index, began, ended): (usize, &Change, &Change)| {
            if ended.order < pod.born || (pod.born < began.order && pod.ready_since <= began.latest) {
                return None;
            }
            let (before, after) = self.changes.split_at(index);
            if pod.created >= after.iter().find(|change| change.content == *today)?.earliest {
                return Some(Staleness::SameSecond);
            }
            if before.iter().any(|change| change.content == *today) && !self.recorded_another_since(began.latest) {
                return Some(Staleness::UnseenRoundTrip);
            }
            Some(Staleness::Outdated)
        };
        self.other_contents().filter_map(staleness).max()
    }

    fn recorded_another_since(&self, since: i64) -> bool {
        let Some((_, latest)) = self.records.last() else { return false };
        self.records.iter().any(|(at, record)| *at >= since && record != latest)
    }

    /// Each time that the object held other content than today's: its index, and the changes that began and ended it.
    fn other_contents(&self) -> impl Iterator<Item = (usize, &Change, &Change)> {
        let today = self.changes.last().map(|change| &change.content);
        let spans = self.changes.windows(2).enumerate().map(|(index, pair)| (index, &*pair[0], &*pair[1]));
        spans.filter(move |(_, began, _)| Some(&began.content) != today)
    }
}
