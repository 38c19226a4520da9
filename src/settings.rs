//! The settings document, which is the same for Kubewarden and the sidecar.
//!
//! Each rule declares its own keys. Anything else is refused, naming the key.

use std::{fmt, time::Duration};

use serde_json::{Map, Value};

use crate::{
    rules::{self, Rule},
    text::{clip, nearest},
    time::brief,
};

pub const EXCLUDED_BY_DEFAULT: [&str; 4] = ["kube-system", "kube-public", "kube-node-lease", "kubewarden"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// A setting of one rule, with its default. The default's type is the setting's type.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub default: Setting,
    /// What it means, for the manual.
    pub about: &'static str,
    /// For a count: whether zero is refused.
    positive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Mode(Mode),
    Wait(Duration),
    Count(u32),
    Flag(bool),
}

/// As a settings document spells it.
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

impl Key {
    const fn new(name: &'static str, default: Setting) -> Self {
        Self { name, default, about: "", positive: false }
    }

    #[must_use]
    pub const fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    pub const fn seconds(name: &'static str, seconds: u64) -> Self {
        Self::new(name, Setting::Wait(Duration::from_secs(seconds)))
    }

    pub const fn minutes(name: &'static str, minutes: u64) -> Self {
        Self::seconds(name, 60 * minutes)
    }

    pub const fn count(name: &'static str, count: u32) -> Self {
        Self::new(name, Setting::Count(count))
    }

    pub const fn at_least_one(name: &'static str, count: u32) -> Self {
        Self { positive: true, ..Self::count(name, count) }
    }

    pub const fn flag(name: &'static str, flag: bool) -> Self {
        Self::new(name, Setting::Flag(flag))
    }

    const fn mode(rule: &Rule) -> Self {
        Self::new("mode", Setting::Mode(rule.mode))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    excluded: Option<Vec<String>>,
    /// Rule, key and value.
    given: Vec<(&'static str, &'static str, Setting)>,
}

/// Shown as `rules.dead-pod.after: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub path: String,
    pub cause: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.cause)
    }
}

impl std::error::Error for Invalid {}

impl Settings {
    pub fn read(document: &Value) -> Result<Self, Invalid> {
        let mut settings = Self::default();
        for (key, value) in entries("settings", document)? {
            match key.as_str() {
                "excludeNamespaces" => settings.excluded = namespaces(key, value)?,
                "rules" => entries(key, value)?.try_for_each(|(name, keys)| settings.read_rule(name, keys))?,
                _ => return Err(unknown("", "key", key, &["excludeNamespaces", "rules"])),
            }
        }
        Ok(settings)
    }

    fn read_rule(&mut self, name: &str, given: &Value) -> Result<(), Invalid> {
        let Some(rule) = rules::named(name) else {
            return Err(unknown("rules.", "rule", name, &rules::ALL.map(|rule| rule.name)));
        };
        let keys: Vec<Key> = std::iter::once(Key::mode(rule)).chain(rule.keys.iter().copied()).collect();
        for (name, value) in entries(&format!("rules.{name}"), given)? {
            let Some(key) = keys.iter().find(|key| key.name == name) else {
                let known: Vec<&str> = keys.iter().map(|key| key.name).collect();
                return Err(unknown(&format!("rules.{}.", rule.name), "key", name, &known));
            };
            let setting =
                parse(key, value).map_err(|wanted| mistyped(&format!("rules.{}.{name}", rule.name), wanted, value))?;
            self.given.push((rule.name, key.name, setting));
        }
        Ok(())
    }

    pub fn excludes(&self, namespace: &str) -> bool {
        match &self.excluded {
            Some(excluded) => excluded.iter().any(|pattern| fits(pattern, namespace)),
            None => EXCLUDED_BY_DEFAULT.contains(&namespace),
        }
    }

    pub fn of(&self, rule: &'static Rule) -> RuleSettings<'_> {
        RuleSettings { settings: self, rule }
    }
}

/// Equal when they mean the same, however they are spelt.
impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        let mut namespaces =
            self.excluded.iter().chain(&other.excluded).flatten().map(String::as_str).chain(EXCLUDED_BY_DEFAULT);
        namespaces.all(|name| self.excludes(name) == other.excludes(name))
            && rules::ALL.iter().all(|rule| {
                let (ours, theirs) = (self.of(rule), other.of(rule));
                ours.mode() == theirs.mode() && rule.keys.iter().all(|key| ours.get(*key) == theirs.get(*key))
            })
    }
}

#[derive(Clone, Copy)]
pub struct RuleSettings<'a> {
    settings: &'a Settings,
    rule: &'static Rule,
}

/// Asked for a key of another type, these answer with the value that makes a rule do least.
impl RuleSettings<'_> {
    pub fn get(self, key: Key) -> Setting {
        let given = self.settings.given.iter().find(|(rule, name, _)| *rule == self.rule.name && *name == key.name);
        given.map_or(key.default, |(_, _, setting)| *setting)
    }

    pub fn mode(self) -> Mode {
        if let Setting::Mode(mode) = self.get(Key::mode(self.rule)) { mode } else { Mode::Off }
    }

    pub fn wait(self, key: Key) -> Duration {
        if let Setting::Wait(wait) = self.get(key) { wait } else { Duration::MAX }
    }

    pub fn count(self, key: Key) -> usize {
        if let Setting::Count(count) = self.get(key) { count as usize } else { usize::MAX }
    }

    pub fn flag(self, key: Key) -> bool {
        self.get(key) == Setting::Flag(true)
    }
}

/// Reads `value` for `key`, or says what it should have been.
fn parse(key: &Key, value: &Value) -> Result<Setting, &'static str> {
    match key.default {
        // YAML 1.1, which kubectl and Helm follow, turns a bare `off` into false on the way here.
        Setting::Mode(_) if *value == false => Ok(Setting::Mode(Mode::Off)),
        Setting::Mode(_) => [Mode::Off, Mode::Report, Mode::Enforce]
            .into_iter()
            .find(|mode| value == mode.name())
            .map(Setting::Mode)
            .ok_or("off, report or enforce"),
        Setting::Wait(_) if *value == 0 => Ok(Setting::Wait(Duration::ZERO)),
        Setting::Wait(_) => {
            value.as_str().and_then(wait).map(Setting::Wait).ok_or("a duration in s, m, h or d, such as 90s or 1h30m")
        }
        Setting::Count(_) => (value.as_u64().and_then(|count| count.try_into().ok()))
            .filter(|count| *count > 0 || !key.positive)
            .map(Setting::Count)
            .ok_or(if key.positive { "a whole number, one or more" } else { "a whole number, zero or more" }),
        Setting::Flag(_) => value.as_bool().map(Setting::Flag).ok_or("true or false"),
    }
}

fn wait(text: &str) -> Option<Duration> {
    // `5M` would be read as five months, and is far more likely a slip. Kubernetes keeps no times below a second.
    humantime::parse_duration(text).ok().filter(|wait| !text.contains('M') && wait.subsec_nanos() == 0)
}

pub fn is_namespace_name(name: &str) -> bool {
    (1..=63).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Whether `name` is `pattern`, in which `*` stands for any characters or none.
fn fits(pattern: &str, name: &str) -> bool {
    let Some(((head, _), (front, tail))) = pattern.split_once('*').zip(pattern.rsplit_once('*')) else {
        return pattern == name;
    };
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let mut parts = front.split('*').skip(1);
    between.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn namespaces(path: &str, value: &Value) -> Result<Option<Vec<String>>, Invalid> {
    let name = |item: &Value| {
        let name = item.as_str().filter(|name| is_namespace_name(&name.replace('*', "x"))).map(String::from);
        name.ok_or_else(|| mistyped(path, "a namespace's name (`*` stands for any characters)", item))
    };
    match value {
        Value::Null => Ok(None),
        Value::Array(items) => items.iter().map(name).collect::<Result<_, _>>().map(Some),
        _ => Err(mistyped(path, "a list of namespaces", value)),
    }
}

fn entries<'a>(
    path: &str,
    value: &'a Value,
) -> Result<impl Iterator<Item = (&'a String, &'a Value)> + use<'a>, Invalid> {
    match value {
        Value::Null | Value::Object(_) => Ok(value.as_object().into_iter().flat_map(Map::iter)),
        _ => Err(mistyped(path, "a map of keys to values", value)),
    }
}

fn mistyped(path: &str, wanted: &str, found: &Value) -> Invalid {
    Invalid { path: path.into(), cause: format!("expected {wanted}, found {}", clip(&found.to_string(), 60)) }
}

fn unknown(parent: &str, what: &str, name: &str, known: &[&str]) -> Invalid {
    let hint = match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("the {what}s are {}", known.join(", ")),
    };
    Invalid { path: format!("{parent}{}", clip(name, 60)), cause: format!("unknown {what}; {hint}") }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_pattern_covers_the_whole_name() {
        for (pattern, name) in
            [("a", "a"), ("*", "a"), ("a-*", "a-"), ("*-b", "a-b"), ("a*b*c", "abbc"), ("*b*", "abc")]
        {
            assert!(fits(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in
            [("a", "ab"), ("a-*", "ba-"), ("*-b", "a-bc"), ("a*a", "a"), ("a*b*b", "ab"), ("*c*b*", "bc")]
        {
            assert!(!fits(pattern, name), "{pattern} {name}");
        }
    }
}
