//! What the pods cannot show of a restart for a change of config, and the labels that keep it.
//!
//! A failed replacement goes with `kubectl rollout undo` or a scale-down, and a canary is chosen among several workloads.
//! Both have to outlast the process that saw them.

use std::time::Duration;

use super::{BadCutoff, cutoff};
use crate::{
    model::{CONFIG_BEGAN_LABEL, CONFIG_RESTART_LABEL, CONFIG_WAITING_LABEL, Labels},
    text::Text,
    time::Time,
};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stage {
    /// When the change was recorded. The next three fields are about that change, and start afresh with the next.
    pub recorded: Option<Time>,
    pub role: Option<Role>,
    /// Whether the template has been stamped for it.
    pub is_stamped: bool,
    /// Whether a replacement has failed before any was proven. It is cleared if the restart then succeeds.
    pub has_failed: bool,
    /// When a limit last held a restart back, and when one last began. It waits while the first is the later.
    held_back: Option<Waiting>,
    pub began: Option<Time>,
}

/// A workload's part in the [canary](super::canary).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Another workload tries the change first.
    AwaitsCanary,
    /// The change has failed in two others.
    Held,
    /// It began at this time, when no workload had proven the change.
    Canary(Time),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waiting {
    pub since: Time,
    /// `None` if it waits for no time.
    pub until: Option<Time>,
}

impl Stage {
    pub fn read(labels: &Labels) -> Result<Self, BadCutoff> {
        let label = |label| labels.get(label);
        let bad = |label, value: &str| BadCutoff { label, value: value.into() };
        let stage = match label(CONFIG_RESTART_LABEL) {
            Some(value) => Self::parse(value).ok_or_else(|| bad(CONFIG_RESTART_LABEL, value))?,
            None => Self::default(),
        };
        let waiting = |value| Waiting::parse(value).ok_or_else(|| bad(CONFIG_WAITING_LABEL, value));
        Ok(Self {
            held_back: label(CONFIG_WAITING_LABEL).map(waiting).transpose()?,
            began: cutoff(labels, CONFIG_BEGAN_LABEL)?,
            ..stage
        })
    }

    /// `RECORDED[.awaits-canary|.held|.canary-SINCE][.stamped][.failed]`.
    fn parse(value: &str) -> Option<Self> {
        let mut words = value.split('.');
        let mut stage = Self { recorded: Some(Time::from_label(words.next()?)?), ..Self::default() };
        for word in words {
            match word {
                "awaits-canary" => stage.role = Some(Role::AwaitsCanary),
                "held" => stage.role = Some(Role::Held),
                "stamped" => stage.is_stamped = true,
                "failed" => stage.has_failed = true,
                _ => stage.role = Some(Role::Canary(Time::from_label(word.strip_prefix("canary-")?)?)),
            }
        }
        Some(stage)
    }

    /// Each of its labels, with `None` for one that is not to be there.
    pub fn labels(&self) -> [(&'static str, Option<Text>); 3] {
        let role = self.role.map(|role| match role {
            Role::AwaitsCanary => ".awaits-canary".into(),
            Role::Held => ".held".into(),
            Role::Canary(since) => format!(".canary-{}", since.unix()),
        });
        let stamped = if self.is_stamped { ".stamped" } else { "" };
        let failed = if self.has_failed { ".failed" } else { "" };
        let restart = self.recorded.map(|at| format!("{}{}{stamped}{failed}", at.unix(), role.unwrap_or_default()));
        let waiting = self.waiting().map(|it| format!("{}.{}", it.since.unix(), it.until.unwrap_or_default().unix()));
        [
            (CONFIG_RESTART_LABEL, restart.map(Text::from)),
            (CONFIG_WAITING_LABEL, waiting.map(Text::from)),
            (CONFIG_BEGAN_LABEL, self.began.map(|began| began.unix().to_string().into())),
        ]
    }

    /// The stage of a further change, which is recorded now. Each is later than the last, which tells them apart.
    ///
    /// A canary that has failed and `is_unfinished` is the canary again. Otherwise each wrong correction would reach two
    /// more workloads.
    #[must_use]
    pub fn for_next_change(self, now: Time, is_unfinished: bool) -> Self {
        let recorded = self.recorded.map_or(now, |last| now.max(last.plus(SECOND)));
        let role = (self.is_canary() && self.has_failed && is_unfinished).then_some(Role::Canary(now));
        Self { recorded: Some(recorded), role, held_back: self.held_back, began: self.began, ..Self::default() }
    }

    /// Adds what the labels said before another tool removed them or set them back.
    pub fn include(&mut self, earlier: &Self) {
        let began = self.began.max(earlier.began);
        let held_back = [earlier.held_back, self.held_back].into_iter().flatten().max_by_key(|it| it.since);
        if earlier.recorded > self.recorded {
            *self = *earlier;
        } else if earlier.recorded == self.recorded {
            self.is_stamped |= earlier.is_stamped;
        }
        (self.began, self.held_back) = (began, held_back);
    }

    pub fn waiting(&self) -> Option<Waiting> {
        self.held_back.filter(|waiting| Some(waiting.since) > self.began)
    }

    pub fn is_canary(&self) -> bool {
        matches!(self.role, Some(Role::Canary(_)))
    }

    /// Keeps the restart from beginning, or from going on, until its limits allow.
    pub(super) fn wait(&mut self, now: Time, until: Option<Time>) {
        let earliest = now.max(self.began.unwrap_or_default().plus(SECOND));
        self.held_back = Some(Waiting { since: self.waiting().map_or(earliest, |waiting| waiting.since), until });
    }

    pub(super) fn begin(&mut self, now: Time) {
        self.began = Some(now).max(self.held_back.take().map(|waiting| waiting.since));
    }

    /// For when a deploy has replaced the pods while their restart waited.
    pub fn stop_waiting(&mut self) {
        self.held_back = None;
        if !self.is_canary() {
            self.role = None;
        }
    }

    /// What the labels say that the restart waits for, to a reader who may not have the sidecar's settings.
    pub fn describe_wait(&self) -> Option<String> {
        if self.role == Some(Role::Held) {
            return Some("it is held, since the change has failed in two other workloads".into());
        }
        if self.has_failed {
            return Some("a new pod has failed, so the old ones stay".into());
        }
        if let Some(until) = self.waiting().and_then(|waiting| waiting.until) {
            return Some(format!("its restart waits until {until}"));
        }
        if self.role == Some(Role::AwaitsCanary) {
            return Some("another workload tries the change first".into());
        }
        self.waiting().map(|_| "its restart waits for its turn".into())
    }
}

impl Waiting {
    fn parse(value: &str) -> Option<Self> {
        let (since, until) = value.split_once('.')?;
        Some(Self { since: Time::from_label(since)?, until: Some(Time::from_label(until)?).filter(|it| it.is_real()) })
    }
}
