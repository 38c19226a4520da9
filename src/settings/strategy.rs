//! The ways in which a restart replaces pods, and how many it may take at once.

use crate::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strategy {
    /// A surge for a Deployment's only pod, unless it allows downtime, and otherwise evictions.
    #[default]
    Auto,
    Evict,
    /// See [`crate::surge`].
    Surge,
    /// The template is stamped once, and the workload's own controller does the rest.
    Rollout,
}

impl Strategy {
    pub const ALL: [Self; 4] = [Self::Auto, Self::Evict, Self::Surge, Self::Rollout];
    pub const EXPECTED: &str = "auto, evict, surge or rollout";

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Evict => "evict",
            Self::Surge => "surge",
            Self::Rollout => "rollout",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|strategy| strategy.name() == name)
    }

    /// The value of [`crate::model::RESTART_WITH_LABEL`]. It names the cutoff, so that it does not outlive its request.
    pub fn for_request(self, cutoff: Time) -> String {
        format!("{}.{}", self.name(), cutoff.unix())
    }
}

/// A number of pods, or a share of those that a workload wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Pods(u32),
    Percent(u32),
}

impl Share {
    pub const EXPECTED: &str = "a whole number, one or more, or a percentage from 1% to 100%";

    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|percent| (1..=100).contains(percent)).map(Self::Percent),
            None => text.parse().ok().filter(|pods| *pods > 0).map(Self::Pods),
        }
    }

    /// Rounded down, as in a Deployment, but at least one.
    pub fn of(self, desired: u32) -> usize {
        let pods = match self {
            Self::Pods(pods) => pods.into(),
            Self::Percent(percent) => u64::from(desired) * u64::from(percent) / 100,
        };
        usize::try_from(pods).unwrap_or(usize::MAX).max(1)
    }
}
