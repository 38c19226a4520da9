//! What a pod template's probes say about how long its pods take to show that they work.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;

/// A liveness probe that first runs later than this is not waited for.
const LIVENESS_WITHIN: u32 = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Probes {
    /// Whether every main container has a readiness probe.
    #[serde(skip_serializing_if = "is_default")]
    pub has_readiness: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub liveness: Option<Liveness>,
    /// The longest that a startup probe, or the delay of a readiness probe, lets a container take, in seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub starts_within: u32,
}

/// In seconds, for the slowest of the liveness probes that are waited for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Liveness {
    /// From a container's start until the probe has surely run.
    pub first_run: u32,
    /// From a first failure until the kubelet has killed a container that goes on failing.
    pub kills_within: u32,
}

impl Probes {
    pub fn of(template: &Value) -> Self {
        let containers = template["spec"]["containers"].as_array().map_or(&[][..], Vec::as_slice);
        let liveness = containers.iter().filter_map(|container| Liveness::of(&container["livenessProbe"]));
        let starts_within = |container: &Value| {
            let (startup, delay) = (&container["startupProbe"], "initialDelaySeconds");
            let tries = if startup.is_object() { field(startup, "failureThreshold", 3) } else { 0 };
            let probing = field(startup, "periodSeconds", 10).saturating_mul(tries);
            probing.saturating_add(field(startup, delay, 0)).max(field(&container["readinessProbe"], delay, 0))
        };
        Self {
            starts_within: containers.iter().map(starts_within).max().unwrap_or_default(),
            has_readiness: containers.iter().all(|container| container["readinessProbe"].is_object()),
            liveness: liveness.reduce(|a, b| Liveness {
                first_run: a.first_run.max(b.first_run),
                kills_within: a.kills_within.max(b.kills_within),
            }),
        }
    }
}

impl Liveness {
    fn of(probe: &Value) -> Option<Self> {
        probe.as_object()?;
        let field = |name, default| field(probe, name, default);
        let (period, timeout) = (field("periodSeconds", 10), field("timeoutSeconds", 1));
        // The kubelet probes on a ticker that runs throughout the initial delay.
        let first_run = field("initialDelaySeconds", 0).saturating_add(period);
        let kills_within = period.max(timeout).saturating_mul(field("failureThreshold", 3));
        (first_run <= LIVENESS_WITHIN).then(|| Self { first_run: first_run.saturating_add(timeout), kills_within })
    }
}

fn field(probe: &Value, name: &str, default: u32) -> u32 {
    probe[name].as_u64().map_or(default, |value| value.try_into().unwrap_or(u32::MAX))
}
