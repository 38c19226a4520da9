//! Judging as the release in the cluster does: by its settings unless told otherwise, and with `--installed` in full.

mod deployment;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use revkeeper_policy::{
    settings::{EXCLUDED_BY_DEFAULT, Settings},
    text::{Text, list},
};
use revkeeper_sidecar::{
    cluster::{Call, Client, Error, Partial, Resource, Scope, lease},
    config::KeySecret,
};
use serde_json::Value;

pub use self::deployment::{Deployment, Unusable, items};
use crate::{
    failure::bad_input,
    flags::{Connection, Fallback, Installed, Lease, Policy, Run},
    output::note,
};

/// A sidecar's Deployment, with its flags.
pub struct Install {
    deployment: Deployment,
    watched: Vec<Text>,
    run: Run,
}

impl Install {
    fn name(&self) -> String {
        format!("{}/{}", self.deployment.namespace(), self.deployment.name())
    }

    pub fn covers(&self, scopes: &[Scope]) -> bool {
        self.watched.is_empty()
            || scopes.iter().any(|scope| scope.as_ref().is_none_or(|name| self.watched.contains(name)))
    }

    fn watches_all_of(&self, scopes: &[Scope]) -> bool {
        self.watched.is_empty()
            || scopes.iter().all(|scope| scope.as_ref().is_some_and(|name| self.watched.contains(name)))
    }

    fn lease_namespace(&self) -> Text {
        self.run.lease.lease_namespace.clone().unwrap_or_else(|| self.deployment.namespace().into())
    }

    fn key(&self) -> KeySecret {
        let lease_name = self.run.lease.lease_name.as_deref().unwrap_or(lease::DEFAULT_NAME);
        self.deployment.mounted_key().unwrap_or_else(|| KeySecret::beside_lease(&self.lease_namespace(), lease_name))
    }

    /// Its settings, for a command that may reach beyond its namespaces. It has no reason to exclude a namespace that
    /// it does not watch, so there the default exclusions hold too.
    pub async fn settings(&self, client: &Client) -> Result<(Settings, Value), Unusable> {
        let (settings, mut document) = self.deployment.settings(client).await?;
        if let Some(excluded) = document.get_mut("excludeNamespaces").and_then(Value::as_array_mut) {
            let unwatched = EXCLUDED_BY_DEFAULT.into_iter().filter(|name| !self.covers(&[Some((*name).into())]));
            excluded.extend(unwatched.filter(|name| !settings.excludes(name)).map(Value::from));
        }
        Ok((settings, document))
    }

    /// `None` is all namespaces.
    pub async fn enforced(&self, client: &Client) -> Result<Option<BTreeSet<Text>>, Error> {
        if !self.run.enforce {
            return Ok(Some(BTreeSet::new()));
        }
        let Some(selector) = &self.run.enforce_namespace_selector else {
            return Ok((!self.watched.is_empty()).then(|| self.watched.iter().cloned().collect()));
        };
        let call = Call::new("list", Resource { api_version: "v1", plural: "namespaces".into() }, None);
        let watched = |Partial { metadata }| self.covers(&[Some(metadata.name.clone())]).then_some(metadata.name);
        let (selected, _) = client.pick(call.metadata_only().query("labelSelector", selector), watched).await?;
        Ok(Some(selected.into_iter().collect()))
    }
}

/// Someone who may not list Deployments everywhere may still be allowed to where an install usually is.
pub async fn find(client: &Client, namespace: Option<&str>) -> Result<Vec<Install>, Error> {
    let deployments = match Deployment::sidecars(client, namespace).await {
        Err(Error::Forbidden { .. }) if namespace.is_none() => {
            Deployment::sidecars(client, Some(lease::DEFAULT_NAME)).await?
        }
        found => found?,
    };
    let install = |deployment: Deployment| {
        let (connection, run) = deployment.flags()?;
        Some(Install { deployment, watched: connection.namespace, run })
    };
    Ok(deployments.into_iter().filter_map(install).collect())
}

impl Policy {
    /// With `--installed`, fills in what the release in the cluster has, and what `lease` leaves open.
    pub(super) async fn adopt_named_install(
        &mut self,
        connection: &Connection,
        lease: Option<&mut Lease>,
    ) -> Result<()> {
        let Some(chosen) = &self.installed else { return Ok(()) };
        let client = connection.connect().await?;
        let scopes = connection.scopes(Some(client.default_namespace()));
        let mut installs =
            find(&client, chosen.split_once('/').map(|(namespace, _)| namespace)).await.context("--installed")?;
        if !chosen.is_empty() {
            installs.retain(|install| install.name() == *chosen);
        } else if installs.iter().any(|install| install.covers(&scopes)) {
            installs.retain(|install| install.covers(&scopes));
        }
        let install = match &installs[..] {
            [install] => install,
            [] => {
                return Err(bad_input(format!("--installed: the chart has installed no sidecar {chosen}").trim_end()));
            }
            several => {
                let names: Vec<String> = several.iter().map(Install::name).collect();
                let names = list(names.iter().map(String::as_str));
                return Err(bad_input(format!(
                    "--installed: there are {names}; choose with --installed=NAMESPACE/NAME"
                )));
            }
        };
        let context = || format!("--installed: {}", install.deployment.title());
        let (_, settings) = install.deployment.settings(&client).await.with_context(context)?;
        // Whoever asks for a restart wants it made, whether or not the sidecar would.
        let enforced = if lease.is_some() { None } else { install.enforced(&client).await.with_context(context)? };
        // Another release may have the namespaces that this one lacks, and its stop switch has to be seen too.
        if let Some(lease) = lease
            && install.watches_all_of(&scopes)
        {
            lease.lease_namespace.get_or_insert_with(|| install.lease_namespace());
            lease.lease_name = lease.lease_name.take().or_else(|| install.run.lease.lease_name.clone());
        }
        self.install = Installed { settings, enforced, key: install.key() }.into();
        Ok(())
    }

    /// Unless a flag says otherwise, takes the settings of the release that watches the command's namespaces.
    ///
    /// Where that release enforces is left out, so that `sweep` is of use beside one that only reports.
    pub(super) async fn adopt_visible_install(&self, connection: &Connection) -> Result<()> {
        let is_overruled = self.settings.is_some() || self.installed.is_some() || self.no_installed;
        if is_overruled || self.fallback == Fallback::Defaults {
            return Ok(());
        }
        let client = connection.connect().await?;
        let mut installs = match find(&client, None).await {
            Err(Error::Forbidden { .. }) => return Ok(()),
            found => found?,
        };
        let scopes = connection.scopes(Some(client.default_namespace()));
        installs.retain(|install| install.covers(&scopes));
        match agreed_settings(&client, &installs).await {
            Ok(Some(install)) => _ = self.install.set(install),
            Ok(None) => {}
            Err(unclear) if self.fallback == Fallback::InstallOrFail => {
                return Err(bad_input(format!("{unclear}; --settings or --no-installed says which settings to use")));
            }
            Err(unclear) => note(format!("warning: the default settings are used, because {unclear}")),
        }
        Ok(())
    }
}

/// The settings that all of these have, or why there are none such.
async fn agreed_settings(client: &Client, installs: &[Install]) -> Result<Option<Installed>, String> {
    let Some((first, others)) = installs.split_first() else { return Ok(None) };
    let unusable =
        |install: &Install, why| format!("the settings of the install {} cannot be used: {why}", install.name());
    let (settings, document) = first.settings(client).await.map_err(|why| unusable(first, why))?;
    for other in others {
        if other.settings(client).await.map_err(|why| unusable(other, why))?.0 != settings {
            return Err(format!(
                "the installs {} and {} have different settings, and neither -n nor --installed=NAMESPACE/NAME picks one",
                first.name(),
                other.name()
            ));
        }
    }
    Ok(Some(Installed { settings: document, enforced: None, key: first.key() }))
}
