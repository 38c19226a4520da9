//! An Event, with the cluster's own words kept apart from what a program has printed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;
use crate::{
    text::{LONGEST_MESSAGE, Text, clip, redact},
    time::Time,
};

/// The Normal Events that say why something waits, or that a Warning has been overtaken.
const TELLING: [&str; 9] = [
    "Pulling",
    "Pulled",
    "Killing",
    "Preempted",
    "FailedBinding",
    "ExternalProvisioning",
    "TriggeredScaleUp",
    "NotTriggerScaleUp",
    "SuccessfulCreate",
];
/// How a probe that got no answer has failed, and the words for that.
const SILENCES: [(&str, &str); 5] = [
    ("connection refused", "connection refused"),
    ("context deadline exceeded", "it timed out"),
    ("i/o timeout", "it timed out"),
    ("no route to host", "no route to host"),
    ("connection reset", "connection reset"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// When it last happened.
    pub time: Option<Time>,
    pub reason: Text,
    /// It has nothing that a program has printed.
    pub message: Text,
    /// The masked end of what a probe or a hook printed. A caller that logs or publishes removes it first.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<Text>,
    pub count: u64,
    /// The container that it is about.
    #[serde(skip_serializing_if = "is_default")]
    pub container: Option<Text>,
    /// The name of the second object in it, such as the pod that has preempted this one.
    #[serde(skip_serializing_if = "is_default")]
    pub related: Option<Text>,
}

impl Event {
    /// Reads an Event of either API group, and also gives the object that it is about. `None` if it explains nothing.
    pub fn read(event: &Value) -> Option<(&Value, Self)> {
        let text = |pointers: &[&str]| pointers.iter().find_map(|pointer| event.pointer(pointer)?.as_str());
        let subject = event.get("involvedObject").or(event.get("regarding"))?;
        let reason = text(&["/reason"]).unwrap_or_default();
        let is_own = text(&["/source/component", "/deprecatedSource/component"]) == Some("revkeeper");
        if is_own || (event["type"] != "Warning" && !TELLING.contains(&reason)) {
            return None;
        }
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp", "/eventTime"];
        let counts = ["/series/count", "/count", "/deprecatedCount"];
        let message = text(&["/message", "/note"]).unwrap_or_default().trim();
        let (message, output) =
            split_off_output(reason, message.trim_start_matches("(combined from similar events): "));
        let container = subject["fieldPath"].as_str().and_then(|path| path.split_once('{')?.1.strip_suffix('}'));
        let read = Self {
            time: text(&times).and_then(|time| time.parse().ok()),
            reason: clip(reason, 60).into(),
            message: clip(&message, LONGEST_MESSAGE).into(),
            output: redact::termination_message(output).map(Into::into),
            count: counts.iter().find_map(|pointer| event.pointer(pointer)?.as_u64()).unwrap_or(1).max(1),
            container: container.map(|name| clip(name, 63).into()),
            related: text(&["/related/name"]).map(|name| clip(name, 253).into()),
        };
        Some((subject, read))
    }

    pub fn is_about(&self, container: &str) -> bool {
        self.container.as_deref().is_none_or(|name| name == container)
    }
}

/// Separates the kubelet's own words from those of a probe, a hook or the container's runtime.
fn split_off_output<'a>(reason: &str, message: &'a str) -> (String, &'a str) {
    let (own, output) = match reason {
        "Unhealthy" | "ProbeWarning" => return split_probe(message),
        "FailedPostStartHook" if message != "PostStartHook failed" => ("PostStartHook failed", message),
        "FailedPreStopHook" if message != "PreStopHook failed" => ("PreStopHook failed", message),
        "Failed" if message.contains("container process") || message.contains("OCI runtime") => {
            ("a container could not be started", message)
        }
        _ => (message, ""),
    };
    (own.into(), output)
}

fn split_probe(message: &str) -> (String, &str) {
    let (verdict, output) = message.split_once(':').unwrap_or((message, ""));
    if let Some(code) = output.strip_prefix(" HTTP probe failed with statuscode: ") {
        let body = code.trim_start_matches(|c: char| c.is_ascii_digit());
        let (own, body) = message.split_at(message.len() - body.len());
        return (own.into(), body);
    }
    let is_kubelets = output.starts_with(" Get \"") || output.starts_with(" dial tcp");
    match SILENCES.iter().find(|(error, _)| output.contains(error)) {
        Some((_, words)) if is_kubelets => (format!("{verdict}: {words}"), ""),
        _ if output.starts_with(" command timed out") => (format!("{verdict}: it timed out"), ""),
        _ => (verdict.into(), output),
    }
}
