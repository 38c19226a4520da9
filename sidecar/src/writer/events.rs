//! Summing up writes in Events, where `kubectl describe` shows them.

use std::collections::BTreeMap;

use revkeeper_policy::{
    plan::Directive,
    text::{clip, count, list, printable},
    time::Time,
};
use serde_json::{Value, json};

use super::{Outcome, outcome::past_tense};
use crate::judge::Judged;

/// One Event for each rule and action, on the topmost owner that there is.
pub fn summaries(family: &Judged, outcomes: &[(&Directive, Outcome)], now: Time) -> Vec<Value> {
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
        events.push(json!({
            "metadata": {"generateName": "revkeeper-"},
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
        }));
    }
    events
}

/// `dead-pod` as Events spell reasons: `DeadPod`.
fn camel_case(rule: &str) -> String {
    let words = rule.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
