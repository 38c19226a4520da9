//! A Deployment that a chart has made, and what it shows of a sidecar's flags and settings.

use clap::Parser;
use revkeeper_inventory::settings_file;
use revkeeper_policy::{
    model::{ConfigKind, Kind},
    rules,
    settings::Settings,
};
use revkeeper_sidecar::{
    cluster::{Call, Client, Error},
    config::KeySecret,
};
use serde_json::Value;

use crate::flags::{Cli, Command, Connection, Run};

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("its settings are not as this release's chart gives them")]
    NotTheCharts,
    #[error("{place} is missing")]
    Missing { place: String },
    #[error(transparent)]
    Unreadable(Error),
    #[error("the settings in {place} are invalid: {cause}")]
    Invalid { place: String, cause: String },
}

pub struct Deployment(pub Value);

impl Deployment {
    /// `selector` is the query that picks them, such as `("labelSelector", "app=web")`.
    pub async fn find(
        client: &Client,
        namespace: Option<&str>,
        selector: (&'static str, &str),
    ) -> Result<Vec<Self>, Error> {
        let call = Call::new("list", Kind::Deployment, namespace).query(selector.0, selector.1);
        Ok(client.pick(call, |found| Some(Self(found))).await?.0)
    }

    pub fn namespace(&self) -> &str {
        self.0["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn title(&self) -> String {
        format!("Deployment {}/{}", self.namespace(), self.name())
    }

    pub fn pod_spec(&self) -> &Value {
        &self.0["spec"]["template"]["spec"]
    }

    pub fn account(&self) -> &str {
        self.pod_spec()["serviceAccountName"].as_str().unwrap_or("default")
    }

    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace(), self.account())
    }

    pub async fn sidecars(client: &Client, namespace: Option<&str>) -> Result<Vec<Self>, Error> {
        Self::find(client, namespace, ("labelSelector", "app.kubernetes.io/name=revkeeper")).await
    }

    pub fn flags(&self) -> Option<(Connection, Run)> {
        let container = items(&self.pod_spec()["containers"]).find(|container| container["name"] == "revkeeper")?;
        let words = items(&container["args"]).filter_map(Value::as_str);
        match Cli::try_parse_from(["revkeeper"].into_iter().chain(words)).ok()? {
            Cli { connection, command: Command::Run(run) } => Some((connection, run)),
            _ => None,
        }
    }

    /// The Secret from which its pods get the digest key as a file.
    pub fn mounted_key(&self) -> Option<KeySecret> {
        let secret = &items(&self.pod_spec()["volumes"]).find(|volume| volume["name"] == "digest")?["secret"];
        Some(KeySecret {
            namespace: self.namespace().into(),
            name: secret["secretName"].as_str()?.into(),
            entry: secret["items"][0]["key"].as_str()?.into(),
        })
    }

    /// The settings in its ConfigMap, and their document.
    pub async fn settings(&self, client: &Client) -> Result<(Settings, Value), Unusable> {
        let volume = items(&self.pod_spec()["volumes"]).find(|volume| volume["name"] == "config");
        let name = volume.and_then(|volume| volume["configMap"]["name"].as_str()).ok_or(Unusable::NotTheCharts)?;
        let place = format!("ConfigMap {}/{name}", self.namespace());
        let found: Value =
            match client.read(&Call::new("get", ConfigKind::ConfigMap, Some(self.namespace())).name(name)).await {
                Ok(found) => found,
                Err(error) if error.shows_absent(name) => return Err(Unusable::Missing { place }),
                Err(error) => return Err(Unusable::Unreadable(error)),
            };
        let invalid =
            |cause: &dyn std::fmt::Display| Unusable::Invalid { place: place.clone(), cause: cause.to_string() };
        let parse = |text: &str| match settings_file::parse(text.as_bytes()) {
            Ok(file) if file.document.is_null() => Err(invalid(&"the file is empty")),
            Ok(file) => Ok(file.document),
            Err(error) => Err(invalid(&error)),
        };
        let document = match (found["data"]["settings.json"].as_str(), found["data"]["policies.yml"].as_str()) {
            (Some(text), _) => parse(text)?,
            // A policy-server in the same pod has them.
            (None, Some(text)) => parse(text)?["revkeeper"]["settings"].clone(),
            (None, None) => return Err(invalid(&"there is no settings.json")),
        };
        Ok((rules::read_settings(&document).map_err(|error| invalid(&error))?, document))
    }
}

/// The items of a JSON array, or none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
