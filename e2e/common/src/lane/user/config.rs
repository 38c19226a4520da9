//! The ways in which a user writes a ConfigMap or Secret.

use http::Method;
use serde_json::{Value, json};

use super::Doing;
use crate::{
    api::APPLY_PATCH,
    lane::{CONFIG, KEYS},
    manifest::{self, merged},
    oracle::{Kind, SPARE_KEY},
};

const VALUE: &str = KEYS[0];
const EXTRA: &str = KEYS[1];

impl Doing<'_> {
    pub(super) fn create_config(&self, value: &str) -> Option<()> {
        self.create(&self.config(&json!({VALUE: value, EXTRA: value})))
    }

    pub(super) fn patch_config(&self, value: &str) -> Option<()> {
        self.patch_data(&self.config(&json!({VALUE: value}))["data"])
    }

    pub(super) fn put_config(&self, value: &str) -> Option<()> {
        self.replace(&self.config_path(), &self.config(&json!({VALUE: value, EXTRA: value})))
    }

    /// As `kubectl apply` does.
    pub(super) fn apply_config_client_side(&self, value: &str) -> Option<()> {
        let config = self.config(&json!({VALUE: value}));
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": config.to_string()});
        let patch = merged(config, json!({"metadata": {"annotations": annotations}}));
        self.patch_as("kubectl-client-side-apply", &self.config_path(), &patch)
    }

    pub(super) fn apply_data(&self, value: &str) -> Option<()> {
        self.apply("argocd-controller", &self.config(&json!({VALUE: value})))
    }

    /// The manager comes to own `stringData`, which is never stored, so the time on `data` stays as it was.
    pub(super) fn apply_string_data(&self, value: &str) -> Option<()> {
        if self.lane.config != Kind::Secret {
            return None;
        }
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": CONFIG}, "stringData": {VALUE: value}});
        self.apply("helm", &secret)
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
        if self.lane.takes_all {
            return None;
        }
        self.patch_data(&self.config(&json!({SPARE_KEY: value}))["data"])
    }

    /// `field` is `labels` or `annotations`.
    pub(super) fn mark_config(&self, field: &str, manager: &str, value: &str) -> Option<()> {
        self.patch_as(manager, &self.config_path(), &json!({"metadata": {field: {"e2e/mark": value}}}))
    }

    pub(super) fn restore_config(&self) -> Option<()> {
        self.create(&merged(self.config(&json!({})), json!({"data": self.notes.backup})))
    }

    pub(super) fn read_data(&self) -> Option<Value> {
        Some(self.api.get(&self.config_path())?["data"].take())
    }

    pub(super) fn patch_data(&self, data: &Value) -> Option<()> {
        self.patch(&self.config_path(), &json!({"data": data}))
    }

    pub(super) fn config_path(&self) -> String {
        self.path(self.lane.config, CONFIG)
    }

    /// On the server, taking over whatever another manager owns.
    fn apply(&self, manager: &str, config: &Value) -> Option<()> {
        let path = format!("{}?fieldManager={manager}&force=true", self.config_path());
        self.api.send(Method::PATCH, &path, APPLY_PATCH, config).map(drop)
    }

    fn config(&self, values: &Value) -> Value {
        manifest::config(&self.lane.config.name(), CONFIG, values)
    }
}
