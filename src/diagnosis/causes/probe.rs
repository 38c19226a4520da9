//! A probe that keeps a container unready, or has the kubelet kill it.

use serde::Deserialize;
use serde_json::Value;

use super::recurring;
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::{Culprit, Event, Pod, Port, Ports},
    protocol::{Code, Fix},
    text::{clip, redact::mask_credentials, saying},
};

/// How a container ends that the kubelet has told to: by the signal, or in good order.
const WHEN_KILLED: [i64; 3] = [0, 137, 143];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Readiness,
    Liveness,
    Startup,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Readiness => "readiness",
            Self::Liveness => "liveness",
            Self::Startup => "startup",
        }
    }

    fn blame(self) -> Blame {
        Blame::Likely(match self {
            Self::Readiness => &["readinessProbe", ".ports", ".command", ".args", ".env", "].image"],
            Self::Liveness => {
                &["livenessProbe", "startupProbe", ".ports", "resources", ".command", ".args", ".env", "].image"]
            }
            Self::Startup => &["startupProbe", ".ports", "resources", ".command", ".args", ".env", "].image"],
        })
    }

    fn failure<'e>(self, events: &[&'e Event]) -> Option<&'e Event> {
        let is_its =
            |event: &&Event| &*event.reason == "Unhealthy" && event.message.to_lowercase().starts_with(self.name());
        recurring(events.iter().copied().filter(is_its))
    }
}

/// A probe as its container has it, and how it last failed.
struct Failing<'a> {
    kind: Kind,
    spec: &'a Value,
    event: Option<&'a Event>,
    /// Those of the pod's template, if the probe's port is not among them.
    other_ports: Option<Ports>,
}

impl<'a> Failing<'a> {
    fn of(
        inquiry: &mut Inquiry<'a, '_, '_>,
        pod: &Pod,
        culprit: &Culprit,
        kind: Kind,
        event: Option<&'a Event>,
    ) -> Self {
        let spec = &inquiry.container(pod, &culprit.name)[format!("{}Probe", kind.name())];
        let mut failing = Self { kind, spec, event, other_ports: None };
        let ports = inquiry.template_for(pod).map(Ports::of).filter(|ports| !ports.declared.is_empty());
        let is_unanswered =
            event.is_some_and(|event| event.message.contains("refused") || event.message.contains("errored"));
        failing.other_ports =
            ports.filter(|ports| is_unanswered && failing.port().is_some_and(|it| !ports.declares(&it)));
        failing
    }

    fn port(&self) -> Option<Port> {
        ["httpGet", "tcpSocket", "grpc"].iter().find_map(|handler| Port::deserialize(&self.spec[handler]["port"]).ok())
    }

    fn has(&self, words: &str) -> bool {
        self.event.is_some_and(|event| event.message.contains(words))
    }

    /// `readiness probe (GET :8080/healthz)`. A command is not shown, since it can hold a password.
    fn title(&self) -> String {
        let handler = match (self.port(), self.spec["httpGet"]["path"].as_str()) {
            (Some(port), Some(path)) => format!(" (GET :{port}{})", clip(&mask_credentials(path), 80)),
            (Some(port), None) => format!(" (port {port})"),
            (None, _) if self.spec["exec"].is_object() => " (a command)".into(),
            (None, _) => String::new(),
        };
        format!("{} probe{handler}", self.kind.name())
    }

    /// `: connection refused`, or nothing.
    fn answer(&self) -> String {
        let Some(Event { message, output, .. }) = self.event else { return String::new() };
        let detail =
            message.split_once(": ").map(|(_, detail)| detail.replace("HTTP probe failed with statuscode:", "status"));
        format!("{}{}", detail.map(|detail| format!(": {detail}")).unwrap_or_default(), saying(output.as_deref()))
    }

    /// Whether waiting would not help, because the probe asks in the wrong place.
    fn is_misdirected(&self) -> bool {
        self.other_ports.is_some()
            || ["statuscode: 404", "statuscode: 401", "statuscode: 403"].iter().any(|it| self.has(it))
    }

    fn advise(&self, inquiry: &Inquiry<'_, '_, '_>, cause: Cause<'a>) -> Cause<'a> {
        let name = self.kind.name();
        let timeout = self.spec["timeoutSeconds"].as_u64().unwrap_or(1);
        let port = self.port().map_or("its port".into(), |port| format!("port {port}"));
        let fixes = match (&self.other_ports, self.kind) {
            (Some(ports), _) => {
                vec![inquiry.edit(format!("point the {name} probe at a port that it declares: {ports}"))]
            }
            _ if self.is_misdirected() => {
                vec![inquiry.edit(format!("point the {name} probe at a path that answers with 200"))]
            }
            _ if self.has("timed out") => {
                vec![inquiry.edit(format!("give the {name} probe more than its {timeout}s to answer"))]
            }
            (_, Kind::Readiness) if self.has("refused") => {
                vec![inquiry.edit(format!(
                    "make the program listen on {port} of the pod's address, or correct the probe's port"
                ))]
            }
            _ if self.has("refused") => vec![
                inquiry.edit("if it needs longer to start, allow for that with a startupProbe"),
                Fix::mend(format!("make it listen on {port} of the pod's address")),
            ],
            _ => vec![Fix::mend(format!("mend what the {name} probe checks"))],
        };
        cause.fixes(fixes).blame(self.kind.blame()).with_log()
    }
}

/// `events` are those about the culprit, which has ended.
pub fn kills<'a>(
    inquiry: &mut Inquiry<'a, '_, '_>,
    pod: &'a Pod,
    culprit: &Culprit,
    events: &[&'a Event],
    place: &str,
) -> Option<Cause<'a>> {
    let exit = culprit.exit.as_ref();
    // The kubelet stops writing an Event that repeats, so one from before the last run counts if it has recurred.
    let began = exit.and_then(|exit| Some(exit.at?.unix().saturating_sub_unsigned(exit.lasted?)));
    let is_current =
        |event: &Event| event.count > 1 || event.time.zip(began).is_none_or(|(time, began)| time.unix() >= began);
    let kind = [Kind::Startup, Kind::Liveness].into_iter().find(|kind| {
        let words = format!("failed {} probe", kind.name());
        let says_so = events.iter().any(|it| &*it.reason == "Killing" && it.message.contains(&words) && is_current(it));
        let looks_so = exit.is_some_and(|exit| WHEN_KILLED.contains(&exit.code) && exit.lasted != Some(0));
        let has_killings = events.iter().any(|it| &*it.reason == "Killing");
        says_so
            || (!has_killings
                && looks_so
                && kind.failure(events).is_some_and(|it| it.count > 2 && *kind == Kind::Liveness))
    })?;
    let failing = Failing::of(inquiry, pod, culprit, kind, kind.failure(events));
    let text = format!("the kubelet kills {culprit} because its {} fails{} {place}", failing.title(), failing.answer());
    Some(failing.advise(inquiry, Cause::in_pod(pod, Code::KilledByProbe, text)))
}

/// For a container that runs and is not ready.
pub fn fails<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, culprit: &Culprit, events: &'a [Event]) -> Cause<'a> {
    let events: Vec<&Event> = events.iter().filter(|event| event.is_about(&culprit.name)).collect();
    let has_started = culprit.has_started || Kind::Readiness.failure(&events).is_some();
    let (kind, code) =
        if has_started { (Kind::Readiness, Code::ReadinessProbe) } else { (Kind::Startup, Code::StartupProbe) };
    let (event, name) = (kind.failure(&events), &pod.meta.name);
    let is_starting = inquiry.health.is_starting(pod);
    if is_starting && event.is_none_or(|event| event.count < 3) {
        let text = format!("{culprit} runs, and has not passed its {} probe yet (pod {name})", kind.name());
        return Cause::in_pod(pod, Code::Starting, text).blame(kind.blame()).with_log();
    }
    let failing = Failing::of(inquiry, pod, culprit, kind, event);
    if is_starting && !failing.is_misdirected() {
        let text =
            format!("{culprit} runs, and has not passed its {} yet{} (pod {name})", failing.title(), failing.answer());
        return Cause::in_pod(pod, Code::Starting, text).blame(kind.blame()).with_log();
    }
    let text = format!("{culprit} runs, but its {} fails{} (pod {name})", failing.title(), failing.answer());
    failing.advise(inquiry, Cause::in_pod(pod, code, text))
}
