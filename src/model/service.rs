//! A Service, and the workloads that it sends traffic to.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Kind, Labels, Meta, Port, Ports, is_default};
use crate::text::Text;

/// People name a Service and its workload alike, but for one of these.
const SUFFIXES: [&str; 6] = ["-service", "-svc", "-deployment", "-deploy", "-statefulset", "-app"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    pub meta: Meta,
    pub selector: Labels,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ports: Arc<[ServicePort]>,
    /// Whether clients connect to its pods by themselves, so that its ports do not matter.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_headless: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServicePort {
    pub port: u16,
    pub target: Port,
}

/// A Service that selects a workload, did so, or is named after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub service: Service,
    /// The other workloads that it selects, and that want pods.
    #[serde(default, skip_serializing_if = "is_default")]
    pub others: Vec<Backend>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backend {
    pub kind: Kind,
    pub name: Text,
    pub ports: Ports,
    /// Whether another Service that selects it is named after it.
    pub has_own_service: bool,
}

impl Service {
    /// A Service without a selector has its endpoints set by hand, and selects nothing.
    pub fn selects(&self, labels: &Labels) -> bool {
        !self.selector.is_empty() && labels.includes(&self.selector)
    }

    pub fn is_named_after(&self, workload: &str) -> bool {
        let stem = |name| SUFFIXES.iter().find_map(|suffix| str::strip_suffix(name, suffix)).unwrap_or(name);
        let name = &*self.meta.name;
        stem(name) == stem(workload) || stem(name) == workload || name == stem(workload)
    }
}
