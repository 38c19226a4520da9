//! Summing up writes in Events, where `kubectl describe` shows them.
//!
//! An owner has one Event for each rule and action. More of the same raises its count, so Events do not pile up.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_guards::Planned;
use revkeeper_policy::{
    protocol::{Directive, Target},
    text::{clip, count, list, printable},
    time::Time,
};
use serde_json::{Value, json};

use super::{Outcome, outcome::past_tense};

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
pub fn summaries(family: &Planned, outcomes: &[(&Directive, Outcome)], now: Time) -> Vec<Summary> {
    let mut groups = BTreeMap::<_, Vec<&Directive>>::new();
    for (directive, _) in outcomes.iter().filter(|(_, outcome)| outcome.is_ok()) {
        let key = (family.top_of(&directive.target), &directive.rule, directive.action(), directive.target.kind);
        groups.entry(key).or_default().push(directive);
    }

    let mut events = Vec::new();
    for ((owner, rule, action, target_kind), done) in groups {
        let message = format!(
            "{rule}: {} {} ({}); {}: {}",
            past_tense(action),
            count(done.len(), target_kind.name()),
            list(done.iter().map(|directive| &*directive.target.name)),
            if done.len() == 1 { "reason" } else { "the first" },
            done[0].reason(),
        );
        let message = printable(&message);
        let event = event(reference_to(&owner), "Normal", &camel_case(&clip(rule, 60)), &clip(&message, 1000), now);
        events.push(Summary { series: format!("{}/{rule}/{}/{target_kind}", owner.uid, action.name()), event });
    }
    events
}

/// An Event of revkeeper's, without its metadata.
pub fn event(involved: Value, r#type: &str, reason: &str, message: &str, now: Time) -> Value {
    let mut event = json!({
        "type": r#type,
        "reason": reason,
        "message": message,
        "source": {"component": "revkeeper"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    event["involvedObject"] = involved;
    event
}

/// An object reference, as Events and reports have it.
pub fn reference_to(Target { kind, namespace, name, uid }: &Target) -> Value {
    json!({"apiVersion": kind.api_version(), "kind": kind, "namespace": namespace, "name": name, "uid": uid})
}

/// `dead-pod` as Events write reasons: `DeadPod`.
pub fn camel_case(rule: &str) -> String {
    let words = rule.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
