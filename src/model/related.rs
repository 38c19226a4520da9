//! The objects beside a family that the policy can ask to have looked up.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Selector, Template, Use, is_default},
    text::{Text, clip, redact},
    time::Time,
};

/// A template that a StatefulSet or DaemonSet has or had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerRevision {
    pub name: Text,
    pub number: u64,
    pub template: Option<Template>,
    /// Only those that its pods cannot start without.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: Vec<Use>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    pub time: Option<Time>,
    pub reason: Text,
    /// It has nothing that a program has printed.
    pub message: Text,
    /// The masked end of what a probe or a hook printed. A caller that logs or publishes removes it first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub name: Text,
    pub selector: Selector,
    pub allows_ready: bool,
    pub allows_unready: bool,
}

impl Warning {
    /// Also gives the UID of the object that it is about.
    pub fn read(event: &Value) -> Option<(&str, Self)> {
        let text = |pointers: &[&str]| pointers.iter().find_map(|pointer| event.pointer(pointer)?.as_str());
        let uid = text(&["/involvedObject/uid", "/regarding/uid"])?;
        if event["type"] != "Warning"
            || text(&["/source/component", "/deprecatedSource/component"]) == Some("revkeeper")
        {
            return None;
        }
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp", "/eventTime"];
        let reason = text(&["/reason"]).unwrap_or_default();
        let message = text(&["/message", "/note"]).unwrap_or_default().trim();
        let (message, output) =
            split_off_output(reason, message.trim_start_matches("(combined from similar events): "));
        let warning = Self {
            time: text(&times).and_then(|time| time.parse().ok()),
            reason: clip(reason, 60).into(),
            message: clip(message, 400).into(),
            output: redact::termination_message(output).map(Into::into),
        };
        Some((uid, warning))
    }
}

/// Separates the kubelet's own words from those of a probe, a hook or the container's runtime.
fn split_off_output<'a>(reason: &str, message: &'a str) -> (&'a str, &'a str) {
    match reason {
        "Unhealthy" | "ProbeWarning" => {
            let (verdict, output) = message.split_once(':').unwrap_or((message, ""));
            let Some(code) = output.strip_prefix(" HTTP probe failed with statuscode: ") else {
                return (verdict, output);
            };
            let body = code.trim_start_matches(|c: char| c.is_ascii_digit());
            message.split_at(message.len() - body.len())
        }
        "FailedPostStartHook" if message != "PostStartHook failed" => ("PostStartHook failed", message),
        "FailedPreStopHook" if message != "PreStopHook failed" => ("PreStopHook failed", message),
        "Failed" if message.contains("container process") || message.contains("OCI runtime") => {
            ("a container could not be started", message)
        }
        _ => (message, ""),
    }
}
