//! Summing up writes in Events, where `kubectl describe` shows them.
//!
//! An owner has one Event for each rule and action. More of the same raises its count, so Events do not pile up.
//!
//! kube's recorder is not used: it writes to `events.k8s.io`, which the first release's roles do not grant.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_policy::{
    plan::Directive,
    text::{clip, count, list, printable},
    time::Time,
};
use serde_json::{Value, json};

use super::{Outcome, outcome::past_tense};
use crate::evaluation::Evaluated;

/// How long the API server keeps an Event by default.
const LIFETIME: Duration = Duration::from_secs(3600);

pub struct Summary {
    /// Owner, rule, action and kind.
    series: String,
    pub event: Value,
}

/// The Events that this process has made: by series, the name, the count and the time of the latest.
#[derive(Default)]
pub struct Series(Mutex<HashMap<String, (String, u32, Time)>>);

impl Series {
    /// The name of the Event that `summary` continues, and the patch that does so.
    pub fn continued(&self, summary: &Summary, now: Time) -> Option<(String, Value)> {
        let mut known = self.0.lock();
        let (name, count, latest) =
            known.get_mut(&summary.series).filter(|(.., latest)| now.since(*latest) < LIFETIME)?;
        (*count, *latest) = (count.saturating_add(1), now);
        Some((name.clone(), json!({"count": count, "lastTimestamp": now, "message": summary.event["message"]})))
    }

    /// Gives `summary` a name of its own, as the first of its series.
    pub fn begin(&self, summary: &mut Summary, now: Time) {
        let name = format!("revkeeper-{:016x}", fastrand::u64(..));
        summary.event["metadata"] = json!({"name": name});
        let mut known = self.0.lock();
        if known.len() == known.capacity() {
            known.retain(|_, (.., latest)| now.since(*latest) < LIFETIME);
        }
        known.insert(summary.series.clone(), (name, 1, now));
    }
}

/// One for each rule and action, on the topmost owner that there is.
pub fn summaries(family: &Evaluated, outcomes: &[(&Directive, Outcome)], now: Time) -> Vec<Summary> {
    let mut groups = BTreeMap::<_, Vec<&Directive>>::new();
    for (directive, _) in outcomes.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Done)) {
        let Some(meta) = family.subject(&directive.target).map(|subject| subject.meta()) else { continue };
        let (kind, owner) = family.owners_of(meta).last().unwrap_or((directive.target.kind, meta));
        let key = ((kind, &owner.name, &owner.uid), &directive.rule, directive.action, directive.target.kind);
        groups.entry(key).or_default().push(directive);
    }

    let mut events = Vec::new();
    for (((kind, name, uid), rule, action, target_kind), done) in groups {
        let message = format!(
            "{rule}: {} {} ({}); {}: {}",
            past_tense(action),
            count(done.len(), target_kind.name()),
            list(done.iter().map(|directive| &*directive.target.name)),
            if done.len() == 1 { "reason" } else { "the first" },
            done[0].reason,
        );
        let event = json!({
            "involvedObject": {
                "apiVersion": kind.api_version(),
                "kind": kind,
                "namespace": family.snapshot.namespace,
                "name": name,
                "uid": uid,
            },
            "type": "Normal",
            "reason": camel_case(&clip(rule, 60)),
            "message": clip(&printable(&message), 1000),
            "source": {"component": "revkeeper"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        events.push(Summary { series: format!("{uid}/{rule}/{}/{target_kind}", action.name()), event });
    }
    events
}

/// `dead-pod` as Events spell reasons: `DeadPod`.
pub fn camel_case(rule: &str) -> String {
    let words = rule.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
