//! Timers for states that no object carries a time for, such as being orphaned.
//!
//! The policy has no memory. A plan names its timers in `marks`, and the caller sends back in `firstSeen` when each
//! was first named. Schema 1 has them as text, and only this file knows that text.

use crate::model::Text;

/// Comes before the detail. A slash alone would not do, since a UID in a dump can be any text.
const BEFORE_DETAIL: &str = "/ ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer<'a> {
    pub rule: &'a str,
    /// The UID of the object that is in the state.
    pub object: &'a str,
    /// The timer starts again whenever this changes. It may be empty.
    pub detail: &'a str,
}

impl<'a> Timer<'a> {
    pub fn from_mark(mark: &'a str) -> Self {
        let (head, detail) = mark.split_once(BEFORE_DETAIL).unwrap_or((mark, ""));
        let (rule, object) = head.split_once('/').unwrap_or((head, ""));
        Self { rule, object, detail }
    }

    pub fn to_mark(self) -> Text {
        let Self { rule, object, detail } = self;
        if detail.is_empty() {
            return format!("{rule}/{object}").into();
        }
        format!("{rule}/{object}{BEFORE_DETAIL}{detail}").into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_comes_back_whole_whatever_its_detail() {
        for (object, detail) in [("uid", ""), ("uid-pod/web", "3"), ("uid", "Evicted: a/ b/c")] {
            let timer = Timer { rule: "pod-storm", object, detail };
            assert_eq!(Timer::from_mark(&timer.to_mark()), timer);
        }
    }
}
