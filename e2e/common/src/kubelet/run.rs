//! One run of a container whose program reads its config at the start, and fails if that is bad.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::Value;

use super::{BAD_CONFIG, DIES_AFTER_LABEL, NEVER_READY_LABEL, READS_CONFIG_LABEL, seconds};
use crate::object::{Object, items, text};

const SCHEME: &str = "e2e://";
const DIES_AT: &str = "dies-at-";
const NEVER_READY: &str = "never-ready";

/// It is kept in the container's ID, since the config may change while the container runs.
#[derive(Clone, Default, PartialEq)]
pub struct Run {
    pub fate: Fate,
    /// The data of its first ConfigMap or Secret, as JSON, in a pod with [`READS_CONFIG_LABEL`].
    pub read: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    #[default]
    Works,
    DiesAt(Timestamp),
    NeverReady,
}

/// A ConfigMap or Secret in a pod's volumes.
pub struct Mounted<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    is_optional: bool,
}

impl Run {
    /// `None` if it cannot begin yet.
    pub(super) fn begin(pod: &Object, config: &[Value], now: Timestamp) -> Option<Self> {
        let mounted = mounted(pod);
        let sources = || mounted.iter().zip(config);
        let reads_config = pod.label(READS_CONFIG_LABEL).is_some();
        if reads_config && sources().any(|(source, data)| data.is_null() && !source.is_optional) {
            return None;
        }
        let fate = if !sources().any(|(source, data)| is_bad(source.kind, data)) {
            Fate::Works
        } else if pod.label(NEVER_READY_LABEL).is_some() {
            Fate::NeverReady
        } else {
            seconds(pod, DIES_AFTER_LABEL).map_or(Fate::Works, |life| Fate::DiesAt(now + life))
        };
        Some(Self { fate, read: config.first().filter(|_| reads_config).map(Value::to_string) })
    }

    /// The run that a container's status shows.
    pub fn of(container: &Value) -> Self {
        let id = container["containerID"].as_str().and_then(|id| id.strip_prefix(SCHEME)).unwrap_or_default();
        let (fate, read) = id.split_once('/').map_or((id, None), |(fate, read)| (fate, Some(read.into())));
        let fate = match fate.strip_prefix(DIES_AT) {
            Some(time) => Fate::DiesAt(time.parse().expect("a time")),
            None if fate == NEVER_READY => Fate::NeverReady,
            None => Fate::Works,
        };
        Self { fate, read }
    }

    pub(super) fn container_id(&self) -> Option<String> {
        let fate = match self.fate {
            Fate::Works if self.read.is_none() => return None,
            Fate::Works => "works".into(),
            Fate::DiesAt(time) => format!("{DIES_AT}{time}"),
            Fate::NeverReady => NEVER_READY.into(),
        };
        let read = self.read.as_ref().map(|read| format!("/{read}")).unwrap_or_default();
        Some(format!("{SCHEME}{fate}{read}"))
    }
}

/// How long a kubelet waits to start a container again that it has restarted so often.
pub fn back_off(restarts: u64) -> Duration {
    match restarts {
        0 => Duration::ZERO,
        1..=5 => Duration::from_secs(5 << restarts),
        _ => Duration::from_secs(300),
    }
}

/// Whether the data of a ConfigMap or Secret has a bad value.
pub fn is_bad(kind: &str, data: &Value) -> bool {
    let plain = |value: &Value| match kind {
        "Secret" => BASE64_STANDARD.decode(text(value)).expect("base64"),
        _ => text(value).into(),
    };
    data.as_object().into_iter().flatten().any(|(_, value)| plain(value).starts_with(BAD_CONFIG.as_bytes()))
}

/// It is empty for a pod whose behaviour does not depend on its config.
pub fn mounted(pod: &Object) -> Vec<Mounted<'_>> {
    if [READS_CONFIG_LABEL, NEVER_READY_LABEL, DIES_AFTER_LABEL].iter().all(|label| pod.label(label).is_none()) {
        return Vec::new();
    }
    let mut mounted = Vec::new();
    // The API server adds that one, and no controller here makes the ConfigMap in it.
    let volumes = items(&pod["spec"]["volumes"]).filter(|it| !text(&it["name"]).starts_with("kube-api-access-"));
    for source in volumes.flat_map(|it| items(&it["projected"]["sources"]).chain([it])) {
        for (kind, reference) in [("ConfigMap", &source["configMap"]), ("Secret", &source["secret"])] {
            let name = reference["name"].as_str().or(reference["secretName"].as_str());
            mounted.extend(name.map(|name| Mounted { kind, name, is_optional: reference["optional"] == true }));
        }
    }
    mounted
}
