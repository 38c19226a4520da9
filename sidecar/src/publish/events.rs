//! A Warning Event on the workload when a rule's finding opens there, and a Normal one when it ends.

use std::{collections::BTreeMap, time::Duration};

use revkeeper_policy::{
    protocol::Severity,
    text::{clip, printable},
    time::Time,
};
use serde_json::{Value, json};

use super::Publisher;
use crate::{
    cluster::{Call, Error, Resource},
    controller::Finding,
    writer::{camel_case, event, reference_to},
};

/// On a Warning Event for as long as its finding is open, with the install's name.
const OPEN_LABEL: &str = "revkeeper/open";
/// The API server drops an Event an hour after its last write.
const REFRESH: Duration = Duration::from_secs(1800);
/// A disruption budget refuses for a moment in many restarts. After this long, it takes a person.
const LONG_REFUSAL: Duration = Duration::from_secs(120);
/// A text that keeps changing is brought up to date this often.
const REWORD: Duration = Duration::from_secs(60);

/// The UID of the workload, and the reason that stands for the rule.
type Key = (String, String);

/// The open Events. `None` until they have been read from the cluster.
#[derive(Default)]
pub struct Events(Option<BTreeMap<Key, Value>>);

impl Events {
    pub async fn publish(&mut self, publisher: &Publisher, findings: &[&Finding]) -> Result<(), Error> {
        let open = match &mut self.0 {
            Some(open) => open,
            unread => unread.insert(read(publisher).await?),
        };
        let now = publisher.client.now();
        let mut wanted = BTreeMap::<Key, Vec<&Finding>>::new();
        for finding in findings.iter().filter(|finding| is_worth_an_event(finding, now) || is_waiting(finding)) {
            wanted
                .entry((finding.owner.uid.to_string(), camel_case(&finding.directive.rule)))
                .or_default()
                .push(finding);
        }

        // One namespace that refuses Events, as when it is being deleted, must not keep them from the others.
        let mut outcome = Ok(());
        // A rule that waits again, as after a restart of the sidecar or a further change of config, has not ended.
        for key in Vec::from_iter(open.keys().filter(|key| !wanted.contains_key(*key)).cloned()) {
            match end(publisher, &open[&key]).await {
                Ok(false) => return Ok(()),
                Ok(true) => drop(open.remove(&key)),
                Err(error) => outcome = Err(error),
            }
        }
        for (key, mut findings) in wanted {
            findings.retain(|finding| finding.opened.is_some() && is_worth_an_event(finding, now));
            let Some(message) = message(&findings) else { continue };
            let written = match open.get(&key) {
                None => begin(publisher, findings[0], &key.1, &message).await,
                Some(event) => refresh(publisher, event, &message).await,
            };
            match written {
                Ok(event) => open.extend(event.map(|event| (key, event))),
                // It has expired, or someone has deleted it, so the next round makes another.
                Err(error) if error.code() == Some(404) => drop(open.remove(&key)),
                Err(error) => outcome = Err(error),
            }
        }
        // A write that timed out may have gone through.
        if outcome.as_ref().is_err_and(|error| !error.is_definite()) {
            self.0 = None;
        }
        outcome
    }
}

fn is_worth_an_event(finding: &Finding, now: Time) -> bool {
    let stays_refused = finding.blocked.is_some() && finding.opened.is_some_and(|it| now.since(it) >= LONG_REFUSAL);
    finding.directive.severity > Severity::Info || stays_refused
}

/// Its severity is not final yet: a change of config is routine while it is gathered, and a warning if nothing acts on it.
fn is_waiting(finding: &Finding) -> bool {
    finding.directive.waits_until().is_some()
}

async fn read(publisher: &Publisher) -> Result<BTreeMap<Key, Value>, Error> {
    let mut open = BTreeMap::new();
    for scope in &publisher.scopes {
        let call = Call::new("list", events(), scope.as_deref())
            .query("labelSelector", format!("{OPEN_LABEL}={}", publisher.name));
        let keep = |event: Value| {
            drop(open.insert((text(&event, "/involvedObject/uid").into(), text(&event, "/reason").into()), event))
        };
        publisher.client.each(call, keep).await?;
    }
    Ok(open)
}

fn message(findings: &[&Finding]) -> Option<String> {
    let Finding { directive, owner, .. } = findings.first()?;
    let subject = if directive.target == *owner { String::new() } else { format!("{}: ", directive.target) };
    let more = if findings.len() > 1 { format!(" (and {} more like this)", findings.len() - 1) } else { String::new() };
    Some(clip(&printable(&format!("{subject}{}{more}", findings[0].with_refusal(&directive.reason()))), 2000).into())
}

/// Returns the Event if it was written.
async fn begin(publisher: &Publisher, finding: &Finding, reason: &str, message: &str) -> Result<Option<Value>, Error> {
    let (owner, now) = (&finding.owner, publisher.client.now());
    let name = format!("revkeeper-{:016x}", fastrand::u64(..));
    let mut event = event(reference_to(owner), "Warning", reason, message, now);
    event["metadata"] = json!({"name": name, "namespace": owner.namespace, "labels": {OPEN_LABEL: publisher.name}});
    let call = Call::new("create", events(), Some(&owner.namespace)).body(event.clone());
    Ok(publisher.send(&call).await?.then_some(event))
}

/// Returns the Event if it was written.
async fn refresh(publisher: &Publisher, event: &Value, message: &str) -> Result<Option<Value>, Error> {
    let now = publisher.client.now();
    let age = now.since(text(event, "/lastTimestamp").parse::<Time>().unwrap_or_default());
    if age < if event["message"] == message { REFRESH } else { REWORD } {
        return Ok(None);
    }
    let mut refreshed = event.clone();
    (refreshed["message"], refreshed["lastTimestamp"]) = (json!(message), json!(now));
    Ok(publisher.send(&patch(event, json!({"message": message, "lastTimestamp": now}))).await?.then_some(refreshed))
}

/// Returns whether it is done. The Normal Event's name follows from the Warning's, so a second try makes no second one.
async fn end(publisher: &Publisher, warning: &Value) -> Result<bool, Error> {
    let now = publisher.client.now();
    let reason = format!("{}Ended", text(warning, "/reason"));
    let message = format!("The finding that opened at {} has ended.", text(warning, "/firstTimestamp"));
    let mut normal = event(warning["involvedObject"].clone(), "Normal", &reason, &message, now);
    normal["metadata"] = json!({"name": format!("{}-ended", text(warning, "/metadata/name"))});
    let create = Call::new("create", events(), Some(text(warning, "/metadata/namespace"))).body(normal);
    for call in [create, patch(warning, json!({"metadata": {"labels": {OPEN_LABEL: null}}}))] {
        match publisher.send(&call).await {
            Ok(false) => return Ok(false),
            Err(error) if !matches!(error.code(), Some(404 | 409)) && !error.shows_namespace_going() => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(true)
}

fn patch(event: &Value, changes: Value) -> Call<'_> {
    Call::new("patch", events(), Some(text(event, "/metadata/namespace")))
        .name(text(event, "/metadata/name"))
        .body(changes)
}

fn text<'a>(event: &'a Value, pointer: &str) -> &'a str {
    event.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn events() -> Resource {
    Resource { api_version: "v1", plural: "events".into() }
}
