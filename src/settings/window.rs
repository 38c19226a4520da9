//! The hours of the week in which restarts may begin.
//!
//! A window follows the wall clock of its time zone. The policy has no zone database, so the caller puts the zone's
//! offsets for the coming days in the snapshot.

use crate::{
    protocol::{DAYS_AHEAD, Offset},
    text::Text,
    time::Time,
};

pub const UTC: &str = "UTC";
pub(crate) const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub(crate) const DAY: i64 = 86_400;
/// 1 January 1970 was a Thursday.
const FIRST_WEEKDAY: i64 = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// From Monday: whether it opens on that day.
    pub(crate) days: [bool; 7],
    /// Seconds since midnight. With `to` before `from`, it closes on the next day.
    pub(crate) from: i64,
    pub(crate) to: i64,
    pub zone: Text,
}

impl Window {
    /// The first moment from `start` on at which it is open. `offsets` is in order of time.
    pub fn next_open(&self, start: Time, offsets: &[Offset]) -> Option<Time> {
        let today = start.unix().div_euclid(DAY);
        let openings = offsets.iter().flat_map(|offset| {
            let opens = move |day| Time::from_unix((today + day) * DAY + self.from - i64::from(offset.seconds));
            // The clocks can also jump into it.
            (-1..DAYS_AHEAD).map(opens).chain([offset.since])
        });
        openings.chain([start]).filter(|time| *time >= start && self.is_open(*time, offsets)).min()
    }

    fn is_open(&self, time: Time, offsets: &[Offset]) -> bool {
        let Some(offset) = offsets.iter().rfind(|offset| offset.since <= time).or(offsets.first()) else {
            return false;
        };
        let since_opening = time.unix() + i64::from(offset.seconds) - self.from;
        let weekday = (since_opening.div_euclid(DAY) + FIRST_WEEKDAY).rem_euclid(7);
        let length = if self.to > self.from { self.to - self.from } else { self.to + DAY - self.from };
        self.days[weekday as usize] && since_opening.rem_euclid(DAY) < length
    }
}
