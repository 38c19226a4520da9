//! One ConfigMap or Secret: what its record is, whether it has changed, and which pods that leaves outdated.

use std::time::Duration;

use super::record::{self, Label};
use crate::{
    config::{Content, Use},
    model::Pod,
    replace::LivePods,
    time::Time,
    tracking::{Bound, Change, Departure, Mark, Moment, Order, Tracked},
};

/// How far the API server's clock can be ahead of our estimate of it.
const CLOCK_LAG: Duration = Duration::from_secs(2);

/// An object as it is now.
pub struct Observation<'a> {
    pub config: &'a Use,
    pub content: &'a Content,
    /// When this content was first seen.
    pub noticed: Time,
}

impl Observation<'_> {
    /// What is known of the object now, and the pods of which it has just turned out that nothing can be known.
    pub fn observe<'a>(
        &self,
        label: &Label<'_>,
        earlier: Option<&Tracked>,
        live: &LivePods<'a>,
    ) -> (Tracked, Vec<&'a Pod>) {
        let (content, current) = (self.content.clone(), record::text(self.content));
        let (record, stored) = match (label, earlier) {
            (Label::Own(text), _) | (Label::Copied(text), None) => ((*text).into(), true),
            // Whatever another tool has done to the label, the pods are as they were.
            (_, Some(earlier)) => (earlier.record.clone(), earlier.stored),
            (Label::Absent | Label::OtherScheme, None) => {
                let write = Moment::of_last_write(self.content);
                let tracked =
                    Tracked { record: current, stored: false, unrecorded_write: Some(write), content, change: None };
                return (tracked, self.older_than(write, live));
            }
        };
        let unrecorded_write = earlier.and_then(|earlier| earlier.unrecorded_write);
        let mut tracked = Tracked { record, stored, unrecorded_write, content, change: None };
        let mut unknown = Vec::new();
        match earlier {
            Some(earlier) if earlier.content.digest != self.content.digest => {
                tracked.change = Some(self.change_since(earlier, live));
            }
            Some(earlier) => {
                tracked.change.clone_from(&earlier.change);
                unknown = self.started_during_unread_version(&earlier.content, live);
            }
            None => {}
        }
        // Pods can be adopted at any time, as by a workload that was deleted without them and made again.
        if let (Some(write), None) = (unrecorded_write, &tracked.change) {
            unknown.extend(self.older_than(write, live));
        }

        let was_just_recorded = earlier.is_some_and(|earlier| earlier.record != tracked.record);
        if was_just_recorded && let Some(change) = &mut tracked.change {
            // Content that returns after another was recorded is a change like any other.
            (change.departure, change.recorded) = (None, tracked.record == current);
        }
        // Another process may have recorded content that this one never saw.
        let is_explained = tracked
            .change
            .as_ref()
            .is_some_and(|change| !was_just_recorded || change.moment.version == self.content.version());
        if tracked.record != current && !is_explained {
            let moment = self.moment_since_record(&tracked.record, label, live);
            tracked.change = Some(Change { moment, departure: None, recorded: false });
        }
        (tracked, unknown)
    }

    /// A change that this process saw happen.
    fn change_since(&self, earlier: &Tracked, live: &LivePods<'_>) -> Change {
        let is_dated = self.content.keys >= earlier.content.keys && self.content.written > earlier.content.written;
        let moment = self.moment(is_dated);
        let departure = if record::text(&earlier.content) == earlier.record {
            let open = earlier.change.as_ref().filter(|change| !change.recorded);
            open.and_then(|change| change.departure.clone()).or_else(|| Some(departure(moment, live)))
        } else {
            earlier.change.as_ref().and_then(|change| change.departure.clone())
        };
        Change { moment, departure, recorded: false }
    }

    /// A change that shows only in that the record is another.
    fn moment_since_record(&self, record: &str, label: &Label<'_>, live: &LivePods<'_>) -> Moment {
        let kept_its_keys = Some(self.content.keys) >= record::keys(record);
        if let Label::Copied(_) = label {
            // The change may have been dealt with before the record was put back. Were it taken as happening now,
            // every pod would go each time the same manifest is applied.
            let bound = if kept_its_keys && self.content.written.is_some() { Bound::Exact } else { Bound::Earliest };
            return Moment::new(self.content, self.content.written.unwrap_or_default(), bound);
        }
        let recorded = live.workload.own_labels.as_ref().and_then(|own| own.written);
        self.moment(kept_its_keys && self.content.written >= recorded)
    }

    /// The time in the object counts only where it can be the change's: removing a key, or the object, leaves none.
    fn moment(&self, is_dated: bool) -> Moment {
        match self.content.written {
            Some(written) if is_dated && written <= self.noticed.plus(CLOCK_LAG) => {
                Moment::new(self.content, written, Bound::Exact)
            }
            _ => Moment::new(self.content, self.noticed, Bound::Latest),
        }
    }

    /// With no record, nothing says whether the last write changed what these pods read.
    fn older_than<'a>(&self, last_write: Moment, live: &LivePods<'a>) -> Vec<&'a Pod> {
        // A pod that was created before an object that it requires has waited for it.
        let is_original = self.config.required && self.content.created.is_some_and(|created| created == last_write.at);
        let ran_before = |pod: &Pod| {
            pod.ready && (last_write.follows_last_write_of(pod) || pod.since.is_some_and(|since| since < last_write.at))
        };
        let older = live.on_wanted_revision().filter(|pod| last_write.order(pod) == Order::Before);
        older.filter(|pod| !is_original || ran_before(pod)).collect()
    }

    /// Two writes can come so close together that the first is never read. If the content is then as it was, a pod
    /// that started in between may have read anything.
    fn started_during_unread_version<'a>(&self, earlier: &Content, live: &LivePods<'a>) -> Vec<&'a Pod> {
        let next = self.content.watched.iter().copied().find(|version| Some(*version) > earlier.version());
        if next.is_none() || next >= self.content.version() || self.content.written == earlier.written {
            return Vec::new();
        }
        let last_write = Moment::of_last_write(self.content);
        let unread = Moment { version: next, ..last_write };
        let had_started = |pod: &Pod| pod.ready && unread.follows_last_write_of(pod);
        live.pods().filter(|pod| !had_started(pod) && last_write.order(pod) != Order::After).collect()
    }
}

/// Notes which pods had started, while their resourceVersions still show it.
fn departure(moment: Moment, live: &LivePods<'_>) -> Departure {
    let started = live.pods().filter(|pod| pod.ready && moment.follows_last_write_of(pod));
    let just_before = Time::from_unix(moment.at.unix() - 1);
    Departure { moment, started_by: started.filter_map(|pod| pod.since).fold(just_before, Time::max) }
}

impl Tracked {
    /// The change that the workload's labels have yet to take in.
    pub fn open_change(&self) -> Option<&Change> {
        self.change.as_ref().filter(|change| !change.recorded || !self.is_as_recorded())
    }

    pub fn is_as_recorded(&self) -> bool {
        self.record == record::text(&self.content)
    }

    /// What the latest change means for this pod. `None` if the pod has the content of today.
    pub fn mark_for(&self, pod: &Pod) -> Option<Mark> {
        let change = self.change.as_ref()?;
        let round_trip = if self.is_as_recorded() { change.departure.as_ref() } else { None };
        if self.open_change().is_none() {
            // Only a pod that a lagging watch has kept back is still to be marked. For any other, the evidence gets
            // weaker with each write to it.
            let is_proven = pod.created_version.is_some() && change.moment.version.is_some();
            let is_within = round_trip.is_none_or(|departure| departure.moment.order(pod) == Order::After);
            if !is_proven || !is_within {
                return None;
            }
        }
        if let Some(departure) = round_trip
            && departure.moment.order(pod) != Order::After
            && pod.ready
            && pod.since <= Some(departure.started_by)
        {
            return None;
        }
        match change.moment.order(pod) {
            Order::Before => Some(Mark::Outdated),
            Order::Unclear => Some(Mark::Unknown),
            Order::After => None,
        }
    }
}
