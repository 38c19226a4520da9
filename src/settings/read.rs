//! Reading the settings document. Whatever it does not know is refused, naming the key.

use serde_json::{Map, Value};

use super::{
    Entry, Invalid, Key, Override, Rule, Settings, is_namespace_name,
    window::{DAY, DAYS, UTC, Window},
};
use crate::{
    model::Labels,
    text::{Text, clip, nearest},
};

impl Settings {
    /// `rules` are those that there are. [`crate::rules::read_settings`] supplies them.
    pub(crate) fn read(document: &Value, rules: &[&'static Rule]) -> Result<Self, Invalid> {
        let mut settings = Self::default();
        for (key, value) in entries("settings", document)? {
            match key.as_str() {
                "excludeNamespaces" => settings.excluded = namespaces(key, value)?,
                "rules" => settings.given = rules_in(key, value, rules)?,
                "overrides" => {
                    let all = items(key, "a list of overrides", value)?.iter().enumerate();
                    settings.overrides =
                        all.map(|(at, it)| part(&format!("{key}[{at}]"), it, rules)).collect::<Result<_, _>>()?;
                }
                _ => return Err(unknown("", "key", key, &["excludeNamespaces", "rules", "overrides"])),
            }
        }
        Ok(settings)
    }
}

fn rules_in(path: &str, value: &Value, rules: &[&'static Rule]) -> Result<Vec<Entry>, Invalid> {
    let mut all = Vec::new();
    for (name, given) in entries(path, value)? {
        let Some(&rule) = rules.iter().find(|rule| rule.name == name) else {
            return Err(unknown(
                &format!("{path}."),
                "rule",
                name,
                &Vec::from_iter(rules.iter().map(|rule| rule.name)),
            ));
        };
        let path = format!("{path}.{name}");
        let keys: Vec<Key> = std::iter::once(Key::mode(rule)).chain(rule.keys.iter().copied()).collect();
        for (name, value) in entries(&path, given)? {
            let Some(key) = keys.iter().find(|key| key.name == name) else {
                let known: Vec<&str> = keys.iter().map(|key| key.name).collect();
                return Err(unknown(&format!("{path}."), "key", name, &known));
            };
            all.push(Entry { rule, key: key.name, value: key.parse(&format!("{path}.{name}"), value)? });
        }
    }
    Ok(all)
}

fn part(path: &str, value: &Value, rules: &[&'static Rule]) -> Result<Override, Invalid> {
    let mut part = Override::default();
    for (key, value) in entries(path, value)? {
        let here = format!("{path}.{key}");
        match key.as_str() {
            "namespaces" if value.as_array().is_some_and(Vec::is_empty) => {
                return Err(mistyped(&here, "at least one namespace", value));
            }
            "namespaces" => part.namespaces = namespaces(&here, value)?,
            "selector" => part.selector = selector(&here, value)?,
            "rules" => part.given = rules_in(&here, value, rules)?,
            _ => return Err(unknown(&format!("{path}."), "key", key, &["namespaces", "selector", "rules"])),
        }
    }
    if part.namespaces.is_none() && part.selector.is_empty() {
        return Err(Invalid { path: path.into(), cause: "an override needs namespaces, a selector or both".into() });
    }
    Ok(part)
}

fn selector(path: &str, value: &Value) -> Result<Labels, Invalid> {
    let label = |(key, value): (&String, &Value)| {
        let wanted = match value {
            Value::String(text) if text.contains('*') => "a label's whole value (a selector takes no patterns)",
            Value::String(text) => return Ok((Text::from(&**key), Text::from(&**text))),
            Value::Object(_) | Value::Array(_) => "a label's value (the selector is a plain map, such as {tier: db})",
            _ => "a label's value, in quotes",
        };
        Err(mistyped(&format!("{path}.{}", clip(key, 60)), wanted, value))
    };
    entries(path, value)?.map(label).collect()
}

fn namespaces(path: &str, value: &Value) -> Result<Option<Vec<String>>, Invalid> {
    let name = |item: &Value| {
        let name = item.as_str().filter(|name| is_namespace_name(&name.replace('*', "x"))).map(String::from);
        name.ok_or_else(|| mistyped(path, "a namespace's name (`*` stands for any characters)", item))
    };
    if value.is_null() {
        return Ok(None);
    }
    items(path, "a list of namespaces", value)?.iter().map(name).collect::<Result<_, _>>().map(Some)
}

pub fn window(path: &str, value: &Value) -> Result<Option<Window>, Invalid> {
    const KEYS: [&str; 4] = ["days", "from", "to", "timeZone"];
    if value.is_null() || value == "none" {
        return Ok(None);
    }
    if let Some((key, _)) = entries(path, value)?.find(|(key, _)| !KEYS.contains(&key.as_str())) {
        return Err(unknown(&format!("{path}."), "key", key, &KEYS));
    }
    let wrong = |key: &str, wanted: &str| mistyped(&format!("{path}.{key}"), wanted, &value[key]);
    let wanted = "a time from \"00:00\" to \"24:00\", in quotes";
    let time = |key| value[key].as_str().and_then(time_of_day).ok_or_else(|| wrong(key, wanted));
    let (from, to) = (time("from")? % DAY, time("to")?);
    if from == to {
        return Err(wrong("to", "another time than from; a whole day is \"00:00\" to \"24:00\""));
    }
    let is_zone = |name: &&str| {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte))
    };
    let zone = if value["timeZone"].is_null() { Some(UTC) } else { value["timeZone"].as_str().filter(is_zone) };
    let zone = zone.ok_or_else(|| wrong("timeZone", "a time zone such as Europe/Berlin"))?.into();
    let days = weekdays(&value["days"]).ok_or_else(|| wrong("days", "a list of days, such as [Mon, Tue]"))?;
    Ok(Some(Window { days, from, to, zone }))
}

/// Seconds since midnight.
fn time_of_day(text: &str) -> Option<i64> {
    let (hours, minutes) = text.split_once(':').filter(|(_, minutes)| minutes.len() == 2)?;
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    Some(i64::from(hours) * 3600 + i64::from(minutes) * 60).filter(|seconds| minutes < 60 && *seconds <= DAY)
}

fn weekdays(value: &Value) -> Option<[bool; 7]> {
    let mut days = [value.is_null(); 7];
    for name in value.as_array().into_iter().flatten() {
        let name = name.as_str()?;
        days[DAYS.iter().position(|day| name.eq_ignore_ascii_case(day) || name.eq_ignore_ascii_case(&day[..3]))?] =
            true;
    }
    days.contains(&true).then_some(days)
}

fn items<'a>(path: &str, wanted: &str, value: &'a Value) -> Result<&'a [Value], Invalid> {
    match value {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(mistyped(path, wanted, value)),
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

pub fn mistyped(path: &str, wanted: &str, found: &Value) -> Invalid {
    Invalid { path: path.into(), cause: format!("expected {wanted}, found {}", clip(&found.to_string(), 60)) }
}

fn unknown(parent: &str, what: &str, name: &str, known: &[&str]) -> Invalid {
    let hint = match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("the {what}s are {}", known.join(", ")),
    };
    Invalid { path: format!("{parent}{}", clip(name, 60)), cause: format!("unknown {what}; {hint}") }
}
