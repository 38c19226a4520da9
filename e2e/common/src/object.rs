//! A Kubernetes object as it was read, with the questions that scenarios ask of it.

use std::{fmt, ops::Deref};

use jiff::Timestamp;
use serde_json::{Value, json};

/// Indexes like the JSON it holds, and displays as kubectl takes it: `pod/web-7cc558855f-x2x9k`.
#[derive(Clone, Debug)]
pub struct Object(pub Value);

impl Object {
    /// Those of a list, with the kind that the API server leaves out of each.
    pub fn items(list: &Value, kind: &str) -> Vec<Self> {
        let typed = |item: &Value| {
            let mut item = item.clone();
            (item["apiVersion"], item["kind"]) = (list["apiVersion"].clone(), kind.into());
            Self(item)
        };
        list["items"].as_array().into_iter().flatten().map(typed).collect()
    }

    pub fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self["metadata"]["uid"].as_str().unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    /// Of a pod, or of a workload's template.
    pub fn image(&self) -> &str {
        let pod = self["spec"].get("template").unwrap_or(self);
        pod["spec"]["containers"][0]["image"].as_str().unwrap_or_default()
    }

    /// A number in the status, where absent means zero.
    pub fn count(&self, field: &str) -> u64 {
        self["status"][field].as_u64().unwrap_or_default()
    }

    pub fn condition(&self, kind: &str) -> &Value {
        let mut conditions = self["status"]["conditions"].as_array().into_iter().flatten();
        conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
    }

    pub fn is_observed(&self) -> bool {
        self["status"]["observedGeneration"] == self["metadata"]["generation"]
    }

    pub fn is_owned(&self) -> bool {
        !self["metadata"]["ownerReferences"][0].is_null()
    }

    /// The reference to it, or null.
    pub fn controller(&self) -> &Value {
        let mut owners = self["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        owners.find(|owner| owner["controller"] == true).unwrap_or(&Value::Null)
    }

    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn is_dead(&self) -> bool {
        matches!(self["status"]["phase"].as_str().unwrap_or_default(), "Failed" | "Succeeded")
    }

    pub fn is_serving(&self) -> bool {
        self.condition("Ready")["status"] == "True" && !self.is_terminating() && !self.is_dead()
    }

    /// Whether revkeeper has recorded any of this workload's config.
    pub fn has_config_record(&self) -> bool {
        let mut labels = self["metadata"]["labels"].as_object().into_iter().flatten();
        labels.any(|(label, _)| label.starts_with("revkeeper/config."))
    }

    /// Whether revkeeper has noted on this workload that a replacement with new config has failed.
    pub fn has_failed_replacement(&self) -> bool {
        self.label("revkeeper/config-restart").is_some_and(|stage| stage.ends_with(".failed"))
    }

    /// The reference by which this would control another object.
    pub fn as_owner(&self) -> Value {
        let (api_version, kind) = (&self["apiVersion"], &self["kind"]);
        json!({"apiVersion": api_version, "kind": kind, "name": self.name(), "uid": self.uid(), "controller": true})
    }

    /// As a directive names it.
    pub fn as_target(&self) -> Value {
        json!({"kind": self["kind"], "namespace": self.namespace(), "name": self.name(), "uid": self.uid()})
    }

    pub fn path(&self) -> String {
        format!("{}/{}", collection(self.kind(), self.namespace()), self.name())
    }

    pub fn kind(&self) -> &str {
        self["kind"].as_str().unwrap_or_default()
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind().to_lowercase(), self.name())
    }
}

pub fn names(objects: &[Object]) -> Vec<&str> {
    objects.iter().map(Object::name).collect()
}

/// The API path of a namespaced kind.
pub fn collection(kind: &str, namespace: &str) -> String {
    let group = match kind {
        "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" => "apis/apps/v1",
        "PodDisruptionBudget" => "apis/policy/v1",
        "Lease" => "apis/coordination.k8s.io/v1",
        _ => "api/v1",
    };
    format!("/{group}/namespaces/{namespace}/{}s", kind.to_lowercase())
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected text, not {value}"))
}

/// `None` if there is no time.
pub fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// A time as the API server writes it, cut to the second.
pub fn stamp(time: Timestamp) -> Value {
    format!("{time:.0}").into()
}
