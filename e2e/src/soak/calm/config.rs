//! The ways in which a calm lane's user writes its ConfigMap or Secret. Each gives `None` if it failed.

use http::Method;
use serde_json::{Value, json};

use super::{
    Lane,
    shape::{KEYS, NAME},
};
use crate::{
    manifest::{self, merged},
    soak::version::{Kind, SPARE_KEY},
};

const VALUE: &str = KEYS[0];
const EXTRA: &str = KEYS[1];

impl Lane<'_> {
    pub(super) fn create_config(&self, value: &str) -> Option<()> {
        self.client.create(&self.config(&json!({VALUE: value, EXTRA: value})))
    }

    pub(super) fn patch_config(&self, value: &str) -> Option<()> {
        self.patch_data(&self.config(&json!({VALUE: value}))["data"])
    }

    /// As `kubectl replace` does.
    pub(super) fn put_config(&self, value: &str) -> Option<()> {
        let path = format!("{}?fieldManager=kubectl-replace", self.config_path());
        self.client.send(Method::PUT, &path, &self.config(&json!({VALUE: value, EXTRA: value})))
    }

    /// As `kubectl apply` does.
    pub(super) fn apply_config_client_side(&self, value: &str) -> Option<()> {
        let config = self.config(&json!({VALUE: value}));
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": config.to_string()});
        let path = format!("{}?fieldManager=kubectl-client-side-apply", self.config_path());
        self.client.patch(&path, &merged(config, json!({"metadata": {"annotations": annotations}})))
    }

    pub(super) fn apply_data(&self, value: &str) -> Option<()> {
        self.client.apply(&self.config_path(), "kubectl", &self.config(&json!({VALUE: value})))
    }

    /// The manager comes to own `stringData`, which is never stored, so the time on `data` stays as it was.
    pub(super) fn apply_string_data(&self, value: &str) -> Option<()> {
        if self.shape.config != Kind::Secret {
            return None;
        }
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME}, "stringData": {VALUE: value}});
        self.client.apply(&self.config_path(), "helm", &secret)
    }

    /// It changes the other key too, so that removing this one again is not a round trip.
    pub(super) fn add_key(&self, value: &str) -> Option<()> {
        self.patch_data(&self.config(&json!({VALUE: value, EXTRA: value}))["data"])
    }

    pub(super) fn remove_key(&self) -> Option<()> {
        self.read_data()?.get(EXTRA)?;
        self.patch_data(&json!({EXTRA: null}))
    }

    pub(super) fn change_spare_key(&self, value: &str) -> Option<()> {
        if self.shape.takes_all {
            return None;
        }
        self.patch_data(&self.config(&json!({SPARE_KEY: value}))["data"])
    }

    /// `field` is `labels` or `annotations`.
    pub(super) fn mark_config(&self, field: &str, manager: &str, value: &str) -> Option<()> {
        let path = format!("{}?fieldManager={manager}", self.config_path());
        self.client.patch(&path, &json!({"metadata": {field: {"e2e/mark": value}}}))
    }

    pub(super) fn delete_config(&self) -> Option<()> {
        self.client.send(Method::DELETE, &self.config_path(), &json!({}))
    }

    /// Creates it with data that [`Self::read_data`] gave.
    pub(super) fn restore_config(&self, data: &Value) -> Option<()> {
        self.client.create(&merged(self.config(&json!({})), json!({"data": data})))
    }

    pub(super) fn read_data(&self) -> Option<Value> {
        Some(self.client.get(&self.config_path())?["data"].take())
    }

    pub(super) fn patch_data(&self, data: &Value) -> Option<()> {
        self.client.patch(&self.config_path(), &json!({"data": data}))
    }

    fn config(&self, values: &Value) -> Value {
        manifest::config(&self.shape.config.name(), NAME, values)
    }

    fn config_path(&self) -> String {
        self.client.path(&self.shape.config.name(), NAME)
    }
}
