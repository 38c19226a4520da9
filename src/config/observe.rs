//! One ConfigMap or Secret: the [`Record`] state machine, and which pods each state leaves outdated.
//!
//! ```text
//!              new content            the labels take it in
//!   Steady  ---------------> Changed ----------------------> Recorded
//!                             |   ^                           ^    |
//!    the recorded content     v   | other content             |    | new content
//!              comes back     Undone -------------------------+    +--> Changed
//!                                     its pods are marked, or there are none
//! ```

use std::time::Duration;

use super::{
    marks::Mark,
    order::{CLOCK_LAG, Order, change_time, follows_last_write_of, order},
    record::{self, Label},
};
use crate::{
    model::{Pod, Use},
    protocol::{ChangeTime, ConfigChange, Content, FirstChange, Precision, RecordState, Tracked},
    restart::LivePods,
    time::Time,
};

/// Two writes that are further apart than this are both read, unless a watch breaks.
const READ_WITHIN: Duration = Duration::from_secs(30);

/// An object as it is now.
pub struct Observation<'a> {
    pub config: &'a Use,
    pub content: &'a Content,
    /// When this content was first seen.
    pub noticed: Time,
    /// Whether the labels have gained a restart since this process last looked.
    pub has_new_restart: bool,
}

impl Observation<'_> {
    /// What is known of the object now, and the pods of which it has just turned out that nothing can be known.
    pub fn observe<'a>(
        &self,
        label: &Label<'_>,
        earlier: Option<&Tracked>,
        live: &LivePods<'a>,
    ) -> (Tracked, Vec<&'a Pod>) {
        let content = self.content.clone();
        let (recorded, stored) = match (label, earlier) {
            (Label::Own(text), _) | (Label::Copied(text), None) => ((*text).into(), true),
            // Whatever another tool has done to the label, the pods are as they were.
            (_, Some(earlier)) => (earlier.recorded.clone(), earlier.stored),
            (Label::Absent | Label::OtherScheme, None) => {
                let write = self.last_write();
                let recorded = record::text(self.content);
                let tracked = Tracked {
                    recorded,
                    stored: false,
                    unrecorded_write: Some(write),
                    content,
                    state: RecordState::Steady,
                };
                return (tracked, self.older_than(write, live));
            }
        };
        let state = self.next_state(&recorded, label, earlier, live);
        let unrecorded_write = earlier.and_then(|earlier| earlier.unrecorded_write);

        let mut unknown = Vec::new();
        if let Some(earlier) = earlier.filter(|earlier| earlier.content.digest == self.content.digest) {
            unknown = self.started_during_unread_version(&earlier.content, live);
            // Another process may have recorded a change and its undoing, on the labels that have been overwritten.
            if !matches!(label, Label::Own(_)) && self.has_unwatched_write_since(&earlier.content) {
                unknown.extend(self.older_than(self.last_write(), live));
            }
        }
        // Pods can be adopted at any time, as by a workload that was deleted without them and made again.
        if let (Some(write), RecordState::Steady) = (unrecorded_write, &state) {
            unknown.extend(self.older_than(write, live));
        }
        (Tracked { recorded, stored, unrecorded_write, content, state }, unknown)
    }

    fn next_state(
        &self,
        recorded: &str,
        label: &Label<'_>,
        earlier: Option<&Tracked>,
        live: &LivePods<'_>,
    ) -> RecordState {
        let is_as_recorded = *record::text(self.content) == *recorded;
        let unseen_change = || ConfigChange { time: self.time_since_record(recorded, label, live), first_change: None };
        let state = match earlier {
            None => RecordState::Steady,
            Some(earlier) if earlier.content.digest == self.content.digest => earlier.state.clone(),
            Some(earlier) if is_as_recorded => RecordState::Undone(self.change_since(earlier, live)),
            Some(earlier) => RecordState::Changed(self.change_since(earlier, live)),
        };
        let has_new_record = earlier.is_some_and(|earlier| *earlier.recorded != *recorded);
        // Content that returns after another was recorded is a change like any other, so a new record ends a round trip.
        match state.change().map(|change| ConfigChange { time: change.time, first_change: None }) {
            None if is_as_recorded => RecordState::Steady,
            None => RecordState::Changed(unseen_change()),
            Some(_) if !has_new_record => state,
            Some(change) if is_as_recorded => {
                self.as_recorded(change, state.open_change().is_some() && !self.has_new_restart, live)
            }
            Some(change) if change.time.version == self.content.version() => RecordState::Changed(change),
            // Another process has recorded content that this one never saw.
            Some(_) => RecordState::Changed(unseen_change()),
        }
    }

    /// For a change whose content the labels have taken in, perhaps from another process.
    fn as_recorded(&self, mut change: ConfigChange, lacks_restart: bool, live: &LivePods<'_>) -> RecordState {
        match record::changed(live.workload, self.config) {
            // That one took the content for the first that there was. So the restart, with its limits, is still to come.
            None if lacks_restart => return RecordState::Changed(change),
            // It saw the change sooner, and the pods from in between are replacements. The resourceVersion of a later
            // write would put those before the change.
            Some(at) if at < change.time.at => {
                let compares_with_pods = change.time.compares_with_pods && change.time.touched <= Some(at);
                change.time = ChangeTime { at, precision: Precision::AtLatest, compares_with_pods, ..change.time };
            }
            _ => {}
        }
        RecordState::Recorded(change)
    }

    /// A change that this process saw happen.
    fn change_since(&self, earlier: &Tracked, live: &LivePods<'_>) -> ConfigChange {
        let is_dated = self.content.keys >= earlier.content.keys && self.content.written > earlier.content.written;
        let time = self.time(is_dated);
        let first_change = match &earlier.state {
            RecordState::Changed(change) => change.first_change.clone(),
            RecordState::Undone(ConfigChange { first_change: Some(first), .. }) => Some(first.clone()),
            RecordState::Steady | RecordState::Undone(_) | RecordState::Recorded(_) => Some(first_change(time, live)),
        };
        ConfigChange { time, first_change }
    }

    /// A change that shows only in that the record is another.
    fn time_since_record(&self, record: &str, label: &Label<'_>, live: &LivePods<'_>) -> ChangeTime {
        let written = self.content.written;
        let kept_its_keys = Some(self.content.keys) >= record::keys(record);
        if let Label::Copied(_) = label {
            // The change may have been dealt with before the record was put back. Were it taken as happening now,
            // every pod would go each time the same manifest is applied.
            let precision = if kept_its_keys && written.is_some() { Precision::Exact } else { Precision::AtEarliest };
            return change_time(self.content, written.unwrap_or_default(), precision, self.noticed);
        }
        // Noting that a change was noticed is a write of revkeeper's too, and a later one than the change. That note is
        // not renewed for a further write, nor if an export has put an older one in its place.
        let was_dated = record::noticed(live.workload, self.config).is_some_and(|it| Some(it.changed) <= written);
        let last_own_write = live.workload.own_labels.as_ref().and_then(|own| own.written);
        self.time(kept_its_keys && (was_dated || written >= last_own_write))
    }

    /// The time in the object counts only where it can be the change's: removing a key, or the object, leaves none.
    fn time(&self, is_dated: bool) -> ChangeTime {
        match self.content.written {
            Some(written) if is_dated && written <= self.noticed.plus(CLOCK_LAG) => {
                change_time(self.content, written, Precision::Exact, self.noticed)
            }
            _ => change_time(self.content, self.noticed, Precision::AtLatest, self.noticed),
        }
    }

    /// The last write to the object's data, going by the object alone.
    fn last_write(&self) -> ChangeTime {
        change_time(
            self.content,
            self.content.written.or(self.content.created).unwrap_or_default(),
            Precision::Exact,
            self.noticed,
        )
    }

    /// With no record, nothing says whether the last write changed what these pods read.
    fn older_than<'a>(&self, last_write: ChangeTime, live: &LivePods<'a>) -> Vec<&'a Pod> {
        // A pod that was created before an object that it requires has waited for it.
        let is_original = self.config.required && self.content.created.is_some_and(|created| created == last_write.at);
        let ran_before = |pod: &Pod| {
            pod.ready
                && (follows_last_write_of(&last_write, pod) || pod.since.is_some_and(|since| since < last_write.at))
        };
        let is_older = |pod: &&Pod| order(&last_write, pod) != Order::After;
        live.on_wanted_revision().filter(is_older).filter(|pod| !is_original || ran_before(pod)).collect()
    }

    fn has_unwatched_write_since(&self, earlier: &Content) -> bool {
        let is_followed = self.content.watched.iter().any(|version| Some(*version) > earlier.version());
        self.content.written > earlier.written && !is_followed
    }

    /// Two writes can come so close together that the first is never read. If the content is then as it was, a pod
    /// that started in between may have read anything.
    fn started_during_unread_version<'a>(&self, earlier: &Content, live: &LivePods<'a>) -> Vec<&'a Pod> {
        let next = self.content.watched.iter().copied().find(|version| Some(*version) > earlier.version());
        if next.is_none() || next >= self.content.version() || self.content.written == earlier.written {
            return Vec::new();
        }
        let last_write = self.last_write();
        let unread = ChangeTime { version: next, ..last_write };
        let was_long_ready = |pod: &Pod| pod.since.is_some_and(|since| since.plus(READ_WITHIN) < last_write.at);
        let had_started = |pod: &Pod| pod.ready && (was_long_ready(pod) || follows_last_write_of(&unread, pod));
        let is_older = |pod: &Pod| matches!(order(&last_write, pod), Order::Before | Order::Unclear);
        live.all().filter(|pod| !had_started(pod) && is_older(pod)).collect()
    }
}

/// Notes which pods had started by the second of the change, while their resourceVersions still show it.
fn first_change(time: ChangeTime, live: &LivePods<'_>) -> FirstChange {
    let started = live.all().filter(|pod| pod.ready && follows_last_write_of(&time, pod));
    let just_before = Time::from_unix(time.at.unix() - 1);
    let started_by = started.filter_map(|pod| pod.since).fold(just_before, Time::max);
    FirstChange { time, started_by: started_by.min(time.at.plus(CLOCK_LAG)) }
}

/// What the latest change means for this pod. `None` if the pod has the content of today.
pub fn mark_for(state: &RecordState, pod: &Pod) -> Mark {
    let (change, round_trip) = match state {
        RecordState::Steady => return Mark::Current,
        RecordState::Changed(change) => (change, None),
        RecordState::Undone(change) => (change, change.first_change.as_ref()),
        // Only a pod that a lagging watch has kept back is still to be marked. For any other, the evidence gets weaker
        // with each write to it.
        RecordState::Recorded(change) => {
            let was_watched = pod.created_version.is_some() && change.time.version.is_some();
            let is_within = change.first_change.as_ref().is_none_or(|first| is_after(first, pod));
            if !was_watched || !is_within {
                return Mark::Current;
            }
            (change, None)
        }
    };
    // It had started before the content left, and that has come back.
    if round_trip.is_some_and(|first| !is_after(first, pod) && pod.ready && pod.since <= Some(first.started_by)) {
        return Mark::Current;
    }
    // Nothing breaks this tie, and with no debounce to wait out, the pod's replacement would be in the same one.
    let is_tied = !change.time.compares_with_pods && pod.meta.created >= Some(change.time.at);
    match order(&change.time, pod) {
        Order::Before if is_tied && !matches!(state, RecordState::Changed(_)) => Mark::Unknown,
        Order::Before => Mark::Outdated,
        Order::Unclear | Order::BeforeByVersion => Mark::Unknown,
        Order::After => Mark::Current,
    }
}

fn is_after(first: &FirstChange, pod: &Pod) -> bool {
    matches!(order(&first.time, pod), Order::After | Order::BeforeByVersion)
}
