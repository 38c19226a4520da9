//! The settings document, which is the same for Kubewarden and the sidecar.
//!
//! Each rule declares its own [keys](Key). The last override that covers a workload and has a key gives its value.

mod key;
mod read;
mod rule;
mod strategy;
mod window;

use std::{collections::BTreeSet, fmt, time::Duration};

use self::key::Given;
pub use self::{
    key::{Form, Key, Mode, Setting},
    rule::{Reading, Rule, strategies_for},
    strategy::{Share, Strategy},
    window::{UTC, Window},
};
use crate::{model::Labels, protocol::Snapshot, text::Text};

pub const EXCLUDED_BY_DEFAULT: [&str; 6] =
    ["kube-system", "kube-public", "kube-node-lease", "kubewarden", "openshift-*", "cattle-*"];

#[derive(Clone, Debug, Default)]
pub struct Settings {
    excluded: Option<Vec<String>>,
    given: Vec<Entry>,
    overrides: Vec<Override>,
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    rule: &'static Rule,
    key: &'static str,
    value: Given,
}

/// Settings for a part of the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
struct Override {
    /// Patterns. `None` is every namespace.
    namespaces: Option<Vec<String>>,
    /// Labels that the workload must have.
    selector: Labels,
    given: Vec<Entry>,
}

impl Override {
    fn covers(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| fits(pattern, namespace)))
    }

    fn selects(&self, labels: Option<&Labels>) -> bool {
        labels.map_or(self.selector.is_empty(), |labels| labels.includes(&self.selector))
    }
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
    pub fn excludes(&self, namespace: &str) -> bool {
        match &self.excluded {
            Some(excluded) => excluded.iter().any(|pattern| fits(pattern, namespace)),
            None => EXCLUDED_BY_DEFAULT.iter().any(|pattern| fits(pattern, namespace)),
        }
    }

    /// The rule's settings wherever no override applies.
    pub fn of(&self, rule: &'static Rule) -> RuleSettings<'_> {
        RuleSettings { settings: self, rule, place: None }
    }

    pub fn for_family<'a>(&'a self, rule: &'static Rule, family: &'a Snapshot) -> RuleSettings<'a> {
        self.for_workload(rule, &family.namespace, family.workload.as_ref().map(|workload| &workload.meta.labels))
    }

    /// Without `labels`, no override with a selector applies.
    pub fn for_workload<'a>(
        &'a self,
        rule: &'static Rule,
        namespace: &'a str,
        labels: Option<&'a Labels>,
    ) -> RuleSettings<'a> {
        RuleSettings { settings: self, rule, place: Some((namespace, labels)) }
    }

    /// The strongest mode that the rule has for any workload in this namespace or, without one, anywhere.
    pub fn strongest_mode(&self, rule: &'static Rule, namespace: Option<&str>) -> Mode {
        let parts = self.overrides.iter().filter(|part| namespace.is_none_or(|namespace| part.covers(namespace)));
        let modes = parts.filter_map(|part| match find(&part.given, rule, Key::mode(rule))? {
            Given::Plain(Setting::Mode(mode)) => Some(*mode),
            _ => None,
        });
        let usual = namespace.map_or(self.of(rule), |namespace| self.for_workload(rule, namespace, None));
        modes.fold(usual.mode(), Mode::max)
    }

    /// Every strategy that the settings give the rule somewhere.
    pub fn strategies(&self, rule: &'static Rule) -> BTreeSet<Strategy> {
        let given = self.overrides.iter().filter_map(|part| match find(&part.given, rule, Key::STRATEGY)? {
            Given::Strategy(strategy) => Some(*strategy),
            _ => None,
        });
        given.chain([self.of(rule).strategy().unwrap_or_default()]).collect()
    }

    /// The time zones of the windows, apart from UTC, each with the path of its key.
    pub fn zones(&self) -> Vec<(String, Text)> {
        let parts = self.overrides.iter().enumerate().map(|(at, part)| (format!("overrides[{at}]."), &part.given));
        let mut zones = Vec::new();
        for (path, entries) in parts.chain([(String::new(), &self.given)]) {
            for Entry { rule: Rule { name: rule, .. }, key, value } in entries {
                if let Given::Window(Some(window)) = value
                    && *window.zone != *UTC
                {
                    zones.push((format!("{path}rules.{rule}.{key}.timeZone"), window.zone.clone()));
                }
            }
        }
        zones
    }
}

fn find<'a>(entries: &'a [Entry], rule: &Rule, key: Key) -> Option<&'a Given> {
    entries.iter().find(|entry| entry.rule == rule && entry.key == key.name).map(|entry| &entry.value)
}

/// Equal when they mean the same, however they are written.
impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        let mut namespaces =
            self.excluded.iter().chain(&other.excluded).flatten().map(String::as_str).chain(EXCLUDED_BY_DEFAULT);
        namespaces.all(|name| self.excludes(name) == other.excludes(name))
            && self.overrides == other.overrides
            && self.given.iter().chain(&other.given).all(|Entry { rule, .. }| {
                let (ours, theirs) = (self.of(rule), other.of(rule));
                let has_same = |key: &Key| ours.get(*key) == theirs.get(*key) && ours.share(*key) == theirs.share(*key);
                (ours.mode(), ours.strategy(), ours.window()) == (theirs.mode(), theirs.strategy(), theirs.window())
                    && rule.keys.iter().all(has_same)
            })
    }
}

#[derive(Clone, Copy)]
pub struct RuleSettings<'a> {
    settings: &'a Settings,
    rule: &'static Rule,
    /// The namespace, and the workload's labels.
    place: Option<(&'a str, Option<&'a Labels>)>,
}

/// Asked for a key of another type, these answer with the value that makes a rule do least.
impl<'a> RuleSettings<'a> {
    /// The index of the override that gives this key its value.
    pub(crate) fn overridden_by(self, key: Key) -> Option<usize> {
        let (namespace, labels) = self.place?;
        let gives = |part: &Override| find(&part.given, self.rule, key).is_some();
        self.settings.overrides.iter().rposition(|part| gives(part) && part.covers(namespace) && part.selects(labels))
    }

    fn given(self, key: Key) -> Option<&'a Given> {
        let entries = self.overridden_by(key).map_or(&self.settings.given, |at| &self.settings.overrides[at].given);
        find(entries, self.rule, key)
    }

    /// The keys of the workload's labels that decide which overrides of this rule apply.
    pub(crate) fn deciding_labels(self) -> BTreeSet<Text> {
        let is_about_it = |part: &&Override| {
            self.place.is_some_and(|(namespace, _)| part.covers(namespace))
                && part.given.iter().any(|entry| entry.rule == self.rule)
        };
        let parts = self.settings.overrides.iter().filter(is_about_it);
        parts.flat_map(|part| part.selector.iter().map(|(key, _)| key.clone())).collect()
    }

    /// The default, where the value is one that a [`Setting`] cannot hold.
    pub fn get(self, key: Key) -> Setting {
        if let Some(Given::Plain(setting)) = self.given(key) { *setting } else { key.default }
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

    pub fn share(self, key: Key) -> Share {
        match (self.given(key), self.get(key)) {
            (Some(Given::Percent(percent)), _) => Share::Percent(*percent),
            (_, Setting::Count(pods)) => Share::Pods(pods),
            _ => Share::Pods(1),
        }
    }

    /// `None` unless it is given.
    pub fn strategy(self) -> Option<Strategy> {
        if let Given::Strategy(strategy) = self.given(Key::STRATEGY)? { Some(*strategy) } else { None }
    }

    pub fn window(self) -> Option<&'a Window> {
        if let Given::Window(window) = self.given(Key::WINDOW)? { window.as_ref() } else { None }
    }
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
