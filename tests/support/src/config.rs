//! ConfigMaps and Secrets in a case, by `KIND NAME`: what the sidecar would answer, and what the workload has recorded.

use std::collections::BTreeMap;

use revkeeper_policy::{
    model::OwnLabels,
    protocol::{ConfigState, Content, Matches, Pattern, Plan, Read, Snapshot},
    text::Text,
    time::{Time, brief},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    builder::{ago, now},
    hosts,
};

/// An object that the case does not list goes unanswered, as in a dump.
#[derive(Default, Deserialize)]
pub struct Config(BTreeMap<String, Sketch>);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Sketch {
    /// The value of its label on the workload. The digest's scheme is `v1-k`.
    record: Option<String>,
    /// Time since the change that the labels note: one that is recorded, and one that is only seen.
    changed: Option<String>,
    changing: Option<String>,
    /// Time since revkeeper last wrote to the workload, whose labels are then all its own.
    labelled: Option<String>,
    /// `missing`, `forbidden`, `unreadable` or `pending`.
    fault: Option<String>,
    /// There is no digest key, so only its existence is shown.
    keyless: bool,
    /// `old` unless given.
    digest: Option<String>,
    /// The digest at `firstSeen`, if that was another.
    earlier_digest: Option<String>,
    /// 1 unless given.
    keys: Option<usize>,
    lacking: Vec<Text>,
    /// Time since its data was written.
    written: Option<String>,
    /// The same for anything in it, and for its creation.
    touched: Option<String>,
    created: Option<String>,
    /// Later than the pods' unless given.
    version: Option<u32>,
    /// Its resourceVersion comes from another counter than the pods'.
    separate_etcd: bool,
    /// It has Reloader's annotation `ignore`, or `match`.
    ignored: bool,
    matches: bool,
    /// With a pattern in place of the name: what it matches. `fault` is then why it is refused.
    names: Vec<Text>,
}

impl Config {
    /// Asks again with the answers to the plan's reads, as the sidecar does.
    pub fn plan(&self, family: &Snapshot, settings: &Value) -> Plan {
        let (mut family, mut answered) = (family.clone(), Vec::new());
        for _ in 0..4 {
            let plan = hosts::plan(&family, settings);
            let matches: Vec<_> = plan.patterns().filter_map(|it| Some((it.clone(), self.matches(it)?))).collect();
            if plan.reads().eq(&answered) && matches == family.facts.matches {
                return plan;
            }
            family.facts.matches = matches;
            for read in plan.reads() {
                let Some(sketch) = self.0.get(&read.of.to_string()) else { continue };
                family.facts.config.insert(read.of.id(), sketch.state(read, family.now < now()));
                let workload = family.workload.as_mut().unwrap();
                let labels = &mut workload.meta.labels;
                let record = sketch.record.as_deref().filter(|_| read.content).map(|text| (label(read), text.into()));
                let note = |prefix: &str, times: Vec<&String>| {
                    let times: Vec<String> = times.into_iter().map(|since| ago(since).unix().to_string()).collect();
                    (format!("revkeeper/{prefix}.{}", read.of.id()).into(), times.join(".").into())
                };
                let changed = sketch.changed.as_ref().map(|since| note("config-changed", vec![since]));
                let changing = sketch.changing.as_ref().map(|since| note("config-changing", vec![since, since]));
                *labels = labels.iter().cloned().chain(record).chain(changed).chain(changing).collect();
                if let Some(since) = &sketch.labelled {
                    let keys = labels.iter().map(|(key, _)| key.clone()).collect();
                    workload.own_labels = Some(OwnLabels { keys, written: Some(ago(since)) });
                }
            }
            answered = plan.reads().cloned().collect();
        }
        panic!("the policy keeps asking about other config");
    }

    fn matches(&self, Pattern { kind, text }: &Pattern) -> Option<Matches> {
        let sketch = self.0.get(&format!("{kind:?} {text}"))?;
        Some(sketch.fault.clone().map_or_else(|| Matches::Names(sketch.names.clone()), Matches::Refused))
    }
}

impl Sketch {
    fn state(&self, read: &Read, is_earlier: bool) -> ConfigState {
        let digest = self.earlier_digest.as_ref().filter(|_| is_earlier).or(self.digest.as_ref());
        let content = (read.content && !self.keyless).then(|| Content {
            migrated: None,
            scheme: "v1-k".into(),
            digest: digest.map_or("old", String::as_str).into(),
            keys: self.keys.unwrap_or(1),
            lacking: self.lacking.clone(),
            written: self.written.as_deref().map(ago),
            resource_version: self.version.unwrap_or(8).to_string().into(),
            touched: self.touched.as_ref().or(self.written.as_ref()).map(|since| ago(since)),
            created: self.created.as_deref().map(ago),
            watched: Vec::new(),
            compares_with_pods: !self.separate_etcd,
            ignored: self.ignored,
            matches: self.matches,
        });
        match self.fault.as_deref() {
            None => content.map_or(ConfigState::Exists(self.written.as_deref().map(ago)), ConfigState::Present),
            Some("missing") => ConfigState::Missing(content),
            Some("forbidden") => ConfigState::Forbidden("not allowed".into()),
            Some("unreadable") => ConfigState::Unreadable("timed out".into()),
            Some("pending") => ConfigState::Pending,
            Some(other) => panic!("no such fault: {other}"),
        }
    }
}

fn label(read: &Read) -> Text {
    format!("revkeeper/config.{}", read.of.id()).into()
}

/// `Secret db`, with ` exists` where its content is not asked for.
pub fn reads(plan: &Plan) -> Vec<String> {
    plan.reads().map(|read| format!("{}{}", read.of, if read.content { "" } else { " exists" })).collect()
}

/// What the plan patches: records by their object, `cutoff` and `unknownBefore` as a time ago, the marks of
/// single pods, `began`, `changing`, the words of its `stage`, `stampedFor`, how long it `waits`, `stamp`, `restarted`, and `removed` labels.
pub fn patch(plan: &Plan) -> Value {
    let mut found = json!({});
    for patch in plan.directives.iter().filter_map(|directive| directive.write()?.patch()) {
        for (name, value) in &patch.labels {
            match (plan.reads().find(|read| label(read) == *name), value) {
                (_, None) => found[&**name] = "removed".into(),
                (Some(read), Some(record)) => found[read.of.to_string()] = json!(record),
                (None, Some(mark)) if let Some(pod) = name.strip_prefix("revkeeper/config-pod.uid-") => {
                    found[pod] = json!(mark);
                }
                (None, Some(_)) if name.starts_with("revkeeper/config-changed.") => {}
                (None, Some(_)) if name.starts_with("revkeeper/config-changing.") => found["changing"] = true.into(),
                (None, Some(stage)) if &**name == "revkeeper/config-restart" => {
                    let words = stage
                        .split('.')
                        .skip(1)
                        .map(|word| word.trim_end_matches(|c: char| c == '-' || c.is_ascii_digit()));
                    let words: Vec<&str> = words.filter(|word| *word != "stamped" || patch.stamp.is_none()).collect();
                    if !words.is_empty() {
                        found["stage"] = words.join(" ").into();
                    }
                    assert!(patch.stamp.is_none() || stage.contains(".stamped"), "a stamp that is not noted");
                }
                (None, Some(held)) if &**name == "revkeeper/config-waiting" => {
                    let until = Time::from_label(held.split_once('.').unwrap().1).unwrap();
                    found["waits"] = brief(until.since(now())).into();
                }
                (None, Some(cutoff)) => {
                    let key = match &**name {
                        "revkeeper/config-before" => "cutoff",
                        "revkeeper/config-unknown-before" => "unknownBefore",
                        "revkeeper/config-began" => "began",
                        "revkeeper/restart-stamped" => "stampedFor",
                        other => panic!("no such label: {other}"),
                    };
                    let cutoff = Time::from_label(cutoff).unwrap();
                    found[key] = brief(now().since(cutoff)).into();
                }
            }
        }
        for (key, time) in [("stamp", patch.stamp), ("restarted", patch.restarted)] {
            if let Some(time) = time {
                found[key] = (time == now()).into();
            }
        }
    }
    found
}
