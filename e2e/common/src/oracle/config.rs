//! What a lane's ConfigMap or Secret has held, and so which pods may be replaced, and which have to be.
//!
//! revkeeper can tell only that a pod read its config between its creation and its last becoming Ready, so that span
//! says whether the pod may be replaced. What the pod has really read says whether it has to be.

use std::sync::Arc;

use super::{Event, REPLACED_LABEL, Sight, Span, Version, history::overlaps, version::Content};

/// A record may rest on a reading that is so many seconds old.
const READING_AGE: i64 = 7;
/// A sidecar that watches sees a change within so many seconds, by a clock that can be a second off.
const NOTICED_WITHIN: i64 = 2;
/// A process that is blind for longer than this after a change has listed again, and so seen its record.
const MEMORY: i64 = 180;
/// It records a change within six debounces.
const MOST_DEBOUNCES: i64 = 6;

#[derive(Clone, Default)]
pub struct Config {
    changes: Vec<Arc<Change>>,
    /// The seconds from a change until it is recorded, at most.
    recorded_within: i64,
    /// When the object was last written to in any way.
    written: i64,
    /// Each new value that revkeeper gave the workload's record, and when. The digests mean nothing to the oracle.
    records: Vec<(i64, Arc<str>)>,
    /// When a user removed the record or put an older one back, if it is still so.
    reverted: Option<i64>,
    /// When the workload had no record, or one that a user had written.
    unrecorded: Vec<Span>,
    /// Just after a user put back older labels, which had the same record as the newer ones.
    rewound: Vec<Span>,
    /// From when the workload was deleted until its successor had a record.
    remade: Vec<Span>,
    /// When the workload had the keep label, under which its config is not read.
    kept: Vec<Span>,
    /// Pods from before this are covered by a recorded change, whatever the object holds now.
    cutoff: i64,
}

struct Change {
    /// What it changed to. It is empty if the object was deleted.
    content: Content,
    /// It happened in one of the seconds from `earliest` to `latest`.
    earliest: i64,
    latest: i64,
    /// Removing a key or the object leaves no time on it.
    is_undated: bool,
    /// Nor can one that is in the same second as the write before be told from such a removal.
    shows_its_time: bool,
}

/// What revkeeper can know of a pod that runs with other content than today's, as docs/use/config-tracking.md has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    /// Nothing: it is one of the cases that leave no trace.
    Traceless,
    /// That the pod may be outdated, which a finding has to say.
    Doubtful,
    Outdated,
}

impl Config {
    pub fn new(debounce: i64) -> Self {
        Self { recorded_within: (debounce + 1) * MOST_DEBOUNCES + READING_AGE, ..Self::default() }
    }

    pub fn note_write(&mut self, event: &Event, old: Option<&Version>) {
        let (new, latest) = (event.version.as_deref(), event.seen.as_second());
        self.written = latest;
        let content = new.map(|new| new.content.clone()).unwrap_or_default();
        if self.today() == Some(&content) {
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
        let (earliest, shows_its_time) = (stamped.unwrap_or(latest - 1), !is_undated && stamped.is_some());
        self.changes.push(Change { content, earliest, latest, is_undated, shows_its_time }.into());
    }

    pub fn note_workload(&mut self, now: i64, old: Option<&Version>, new: Option<&Version>, sight: &Sight) {
        if new.is_some_and(Version::is_kept) {
            begin(&mut self.kept, now);
        } else {
            end(&mut self.kept, now);
        }
        let Some((old, new)) = old.zip(new).filter(|(_, new)| !new.terminating) else {
            (self.records, self.reverted, self.cutoff) = (Vec::new(), None, 0);
            begin(&mut self.unrecorded, now);
            return begin(&mut self.remade, now);
        };
        if old.labels.get(REPLACED_LABEL) != new.labels.get(REPLACED_LABEL) {
            begin(&mut self.unrecorded, now);
            if old.record() != new.record() {
                self.reverted = self.reverted.or(Some(now));
            } else if new.record().is_some() {
                self.rewound.push(now..=now + READING_AGE);
            }
            return;
        }
        // A process that has missed the start of a round trip cannot tell which pods are from before it.
        let since_record = self.recorded().max(now - MEMORY - self.recorded_within)..=now;
        if old.record() == new.record() && restarted(old) != restarted(new) && !sight.is_unbroken(&since_record) {
            self.cutoff = self.cutoff.max(self.reach(*since_record.start(), now, &Sight::none()));
        }
        self.note_late_marks(now, old, new, sight);
        let Some(record) = new.record().filter(|record| old.record() != Some(record)) else { return };
        end(&mut self.unrecorded, now);
        end(&mut self.remade, now);
        // To a process that never saw the newer record, the older one shows a change that it has only now noticed.
        if let Some(reverted) = self.reverted.take()
            && !sight.is_unbroken(&(self.changed().clamp(reverted - MEMORY, reverted)..=now))
        {
            self.cutoff = now + NOTICED_WITHIN;
        }
        match self.records.last() {
            Some((_, last)) if **last == **record => return,
            Some((previous, _)) => self.cutoff = self.cutoff.max(self.reach(*previous, now, sight)),
            // A process can see a change before its first record has landed.
            None if restarted(new).is_some() => {
                self.cutoff = self.reach(self.remade.last().map_or(0, |span| *span.start()), now, sight)
            }
            None => {}
        }
        self.records.push((now, record.as_str().into()));
    }

    /// A process that sees a change late cannot tell which pods are from after it, unless a record has its time. None
    /// has for the end of a round trip, nor if another process has taken the content for the first that there was.
    fn note_late_marks(&mut self, now: i64, old: &Version, new: &Version, sight: &Sight) {
        let is_as_recorded = self.records.last().is_some_and(|(_, last)| new.record().is_some_and(|it| **it == **last));
        let is_new_name = |key: &String| key.starts_with("revkeeper/config-pod.") && !old.labels.contains_key(key);
        let marks_pods = restarted(old) != restarted(new) || new.labels.keys().any(is_new_name);
        // An export can have brought back the restart of an earlier change.
        let had_restart = restarted(old).and_then(|at| at.parse().ok()) >= Some(self.changed() - NOTICED_WITHIN);
        let is_undated = self.changed() > self.recorded() || (!had_restart && now <= self.changed() + MEMORY);
        if is_as_recorded && marks_pods && is_undated && !self.was_watched(&(self.changed()..=now), sight) {
            self.cutoff = self.cutoff.max(self.reach(self.recorded().min(self.changed()), now, sight));
        }
    }

    /// The latest cutoff that the changes between two records can justify.
    fn reach(&self, previous: i64, now: i64, sight: &Sight) -> i64 {
        let mut changes =
            self.changes.iter().skip(1).rev().take_while(|change| change.latest >= previous - READING_AGE);
        let Some(last) = changes.clone().next() else { return 0 };
        let span = last.earliest..=now;
        if self.was_watched(&span, sight) && sight.is_unbroken(&span) {
            return last.latest + NOTICED_WITHIN + 1;
        }
        if changes.any(|change| !change.shows_its_time) {
            return now + NOTICED_WITHIN;
        }
        // A later write by the same manager replaces the time of the change, whatever it wrote.
        self.written + 1
    }

    pub fn today(&self) -> Option<&Content> {
        self.changes.last().map(|change| &change.content)
    }

    /// The first second in which today's content may have been there.
    pub fn changed(&self) -> i64 {
        self.changes.last().map_or(0, |change| change.earliest)
    }

    /// When revkeeper last gave the record a new value.
    pub fn recorded(&self) -> i64 {
        self.records.last().map_or(0, |(at, _)| *at)
    }

    pub fn has_changed_in(&self, span: &Span) -> bool {
        self.changes.iter().skip(1).any(|change| span.contains(&change.latest))
    }

    pub fn may_be_outdated(&self, pod: &Version) -> bool {
        let mut spans = self.changes.windows(2).rev().take_while(|pair| pod.created <= pair[1].latest);
        let may_have_read = |began: &Change| !pod.ready || began.earliest <= pod.ready_since;
        pod.created < self.cutoff || spans.any(|pair| Some(&pair[0].content) != self.today() && may_have_read(&pair[0]))
    }

    /// `None` if the pod has today's content, or has read none yet.
    pub fn staleness(&self, pod: &Version, sight: &Sight) -> Option<Staleness> {
        let (read, last) = (pod.read.as_ref()?, self.changes.last()?);
        if *read == last.content {
            return None;
        }
        let own =
            self.changes.iter().rposition(|change| change.content == *read && change.earliest <= pod.started + 1)?;
        let mut since = &self.changes[own + 1..];
        // Once today's content is there, a round trip that is not recorded says nothing more of this pod.
        let arrival = since.iter().position(|change| change.content == last.content)?;
        if since.get(arrival + 1).is_some_and(|left| !self.recorded_another_since(left.latest)) {
            since = &since[..=arrival];
        }
        if let Some(left) = self.changes[..own].iter().rposition(|change| change.content == last.content)
            && !self.recorded_another_since(self.changes[left + 1].latest)
        {
            let span = self.changes[left + 1].earliest - NOTICED_WITHIN..=last.latest + self.recorded_within;
            if !self.was_watched(&span, sight) || overlaps(&self.remade, &span) {
                return Some(Staleness::Traceless);
            }
            let was_too_brief_to_read = since.first()?.earliest <= self.changes[own].latest + 1;
            if was_too_brief_to_read {
                return Some(Staleness::Doubtful);
            }
        }
        let has_undated = since.iter().any(|change| change.is_undated);
        // A change that nobody watched shows only in what it has left, so only the last of those counts.
        let shown = since.iter().filter(|change| {
            Arc::ptr_eq(change, &since[since.len() - 1]) || self.was_watched(&self.span_of(change), sight)
        });
        shown.map(|change| self.shown_by(change, pod, has_undated, sight)).max()
    }

    /// What one change that came after the pod had read its config shows of that pod.
    fn shown_by(&self, change: &Change, pod: &Version, has_undated: bool, sight: &Sight) -> Staleness {
        let span = self.span_of(change);
        let was_watched = self.was_watched(&span, sight);
        // The labels are all that tells of the change, for as long as the pod is there.
        let span = *span.start()..=i64::MAX;
        if self.rewound.iter().any(|it| it.start() >= span.start() && !self.was_watched(it, sight)) {
            return Staleness::Traceless;
        }
        // A sidecar that watches puts the record back at once.
        let mut unrecorded = self.unrecorded.iter().rev().filter(|it| overlaps(std::slice::from_ref(it), &span));
        if overlaps(&self.remade, &span) || unrecorded.any(|it| !self.was_watched(it, sight)) {
            return if has_undated { Staleness::Traceless } else { Staleness::Doubtful };
        }
        // Another write has renewed the object's time since the record, and that passes for the time of the removal.
        if !was_watched && has_undated && self.has_changed_in(&(self.record_before(change) - READING_AGE..=pod.created))
        {
            return Staleness::Traceless;
        }
        if pod.created >= change.earliest && (!was_watched || sight.has_split_versions) {
            return Staleness::Doubtful;
        }
        Staleness::Outdated
    }

    fn was_watched(&self, span: &Span, sight: &Sight) -> bool {
        sight.is_prompt(span) && !overlaps(&self.kept, span)
    }

    fn span_of(&self, change: &Change) -> Span {
        change.earliest - NOTICED_WITHIN..=change.latest + self.recorded_within
    }

    fn record_before(&self, change: &Change) -> i64 {
        self.records.iter().rfind(|(at, _)| *at < change.earliest).map_or(0, |(at, _)| *at)
    }

    fn recorded_another_since(&self, since: i64) -> bool {
        let Some((_, latest)) = self.records.last() else { return false };
        self.records.iter().any(|(at, record)| *at >= since && record != latest)
    }
}

/// When the latest change was recorded, going by the workload's labels.
fn restarted(workload: &Version) -> Option<&str> {
    workload.labels.get("revkeeper/config-restart")?.split('.').next()
}

/// Opens a span, unless the last is still open.
fn begin(spans: &mut Vec<Span>, now: i64) {
    if spans.last().is_none_or(|last| *last.end() != i64::MAX) {
        spans.push(now..=i64::MAX);
    }
}

fn end(spans: &mut [Span], now: i64) {
    if let Some(open) = spans.last_mut().filter(|last| *last.end() == i64::MAX) {
        *open = *open.start()..=now;
    }
}
