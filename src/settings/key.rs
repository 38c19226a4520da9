//! The keys that rules declare, and the values that each takes.

use std::{fmt, time::Duration};

use serde_json::Value;

use super::{
    Invalid,
    read::{mistyped, window},
};
use crate::{
    settings::{Rule, Share, Strategy, Window},
    time::{brief, parse_duration},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Off,
    Report,
    Enforce,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Report => "report",
            Self::Enforce => "enforce",
        }
    }
}

/// A setting of one rule, with its default.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    /// It is `Flag(false)` for a key that has none: see [`Self::shown_default`].
    pub default: Setting,
    /// What it means, for the manual.
    pub about: &'static str,
    pub form: Form,
}

/// The values that a key takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    Mode,
    Duration,
    /// A duration above zero.
    Timeout,
    Count,
    /// A count above zero.
    Positive,
    Flag,
    /// A count above zero, or a percentage.
    Share,
    Strategy,
    Window,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Mode(Mode),
    Wait(Duration),
    Count(u32),
    Flag(bool),
}

/// As a settings document has it.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mode(mode) => f.write_str(mode.name()),
            Self::Wait(wait) => f.write_str(&brief(*wait)),
            Self::Count(count) => count.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
        }
    }
}

/// What a document has for a key.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Given {
    Plain(Setting),
    Percent(u32),
    Strategy(Strategy),
    /// `None` lifts a window that would apply otherwise.
    Window(Option<Window>),
}

impl Key {
    const fn new(name: &'static str, form: Form, default: Setting) -> Self {
        Self { name, default, about: "", form }
    }

    #[must_use]
    pub const fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    pub const fn seconds(name: &'static str, seconds: u64) -> Self {
        Self::new(name, Form::Duration, Setting::Wait(Duration::from_secs(seconds)))
    }

    pub const fn minutes(name: &'static str, minutes: u64) -> Self {
        Self::seconds(name, 60 * minutes)
    }

    pub const fn timeout(name: &'static str, seconds: u64) -> Self {
        Self { form: Form::Timeout, ..Self::seconds(name, seconds) }
    }

    /// A duration whose default depends on the workload.
    pub const fn duration(name: &'static str) -> Self {
        Self::new(name, Form::Duration, Setting::Flag(false))
    }

    pub const fn count(name: &'static str, count: u32) -> Self {
        Self::new(name, Form::Count, Setting::Count(count))
    }

    pub const fn at_least_one(name: &'static str, count: u32) -> Self {
        Self::new(name, Form::Positive, Setting::Count(count))
    }

    pub const fn share(name: &'static str, count: u32) -> Self {
        Self::new(name, Form::Share, Setting::Count(count))
    }

    pub const fn flag(name: &'static str, flag: bool) -> Self {
        Self::new(name, Form::Flag, Setting::Flag(flag))
    }

    pub(crate) const STRATEGY: Self = Self::new("strategy", Form::Strategy, Setting::Flag(false));
    pub(crate) const WINDOW: Self = Self::new("window", Form::Window, Setting::Flag(false));

    pub(super) const fn mode(rule: &Rule) -> Self {
        Self::new("mode", Form::Mode, Setting::Mode(rule.mode))
    }

    /// `None` for a key that is not set unless it is given.
    pub fn shown_default(&self) -> Option<Setting> {
        (self.form == Form::Flag || self.default != Setting::Flag(false)).then_some(self.default)
    }

    pub(super) fn parse(&self, path: &str, value: &Value) -> Result<Given, Invalid> {
        let count = value.as_u64().and_then(|count| count.try_into().ok());
        let positive = count.filter(|count| *count > 0).map(Setting::Count);
        // Kubernetes keeps no times below a second.
        let wait = value.as_str().and_then(parse_duration).filter(|wait| wait.subsec_nanos() == 0);
        let (setting, wanted) = match self.form {
            // YAML 1.1, which kubectl and Helm follow, turns a bare `off` into false on the way here.
            Form::Mode if *value == false => return Ok(Given::Plain(Setting::Mode(Mode::Off))),
            Form::Mode => (
                [Mode::Off, Mode::Report, Mode::Enforce]
                    .into_iter()
                    .find(|mode| value == mode.name())
                    .map(Setting::Mode),
                "off, report or enforce",
            ),
            Form::Duration if *value == 0 => return Ok(Given::Plain(Setting::Wait(Duration::ZERO))),
            Form::Duration => (wait.map(Setting::Wait), "a duration in s, m, h or d, such as 90s or 1h30m"),
            Form::Timeout => {
                (wait.filter(|it| !it.is_zero()).map(Setting::Wait), "a duration above zero, such as 90s or 1h30m")
            }
            Form::Count => (count.map(Setting::Count), "a whole number, zero or more"),
            Form::Positive => (positive, "a whole number, one or more"),
            Form::Flag => (value.as_bool().map(Setting::Flag), "true or false"),
            Form::Share => match value.as_str().and_then(Share::parse) {
                Some(Share::Percent(percent)) => return Ok(Given::Percent(percent)),
                _ => (positive, Share::EXPECTED),
            },
            Form::Strategy => match value.as_str().and_then(Strategy::named) {
                Some(strategy) => return Ok(Given::Strategy(strategy)),
                None => (None, Strategy::EXPECTED),
            },
            Form::Window => return window(path, value).map(Given::Window),
        };
        setting.map(Given::Plain).ok_or_else(|| mistyped(path, wanted, value))
    }
}
