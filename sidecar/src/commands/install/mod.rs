//! `--installed`: judging as the release in the cluster does, and saying so when a command does not.

mod deployment;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use revkeeper_policy::{model::Text, text::list};

pub use self::deployment::{Deployment, Unusable, items};
use crate::{
    cli::{Connection, Installed, Lease, Policy, Run},
    cluster::{Call, Client, Error, Partial, Resource, Scope, lease},
    evaluation::OneShot,
    evaluator::Evaluator,
    failure::bad_input,
    output::note,
};

/// A sidecar's Deployment, with its flags.
struct Install {
    deployment: Deployment,
    watched: Vec<Text>,
    run: Run,
}

impl Install {
    fn name(&self) -> String {
        format!("{}/{}", self.deployment.namespace(), self.deployment.name())
    }

    fn covers(&self, scopes: &[Scope]) -> bool {
        self.watched.is_empty()
            || scopes.iter().any(|scope| scope.as_ref().is_none_or(|name| self.watched.contains(name)))
    }

    fn watches_all_of(&self, scopes: &[Scope]) -> bool {
        self.watched.is_empty()
            || scopes.iter().all(|scope| scope.as_ref().is_some_and(|name| self.watched.contains(name)))
    }

    /// `None` is all namespaces.
    async fn enforced(&self, client: &Client) -> Result<Option<BTreeSet<Text>>, Error> {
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
async fn find(client: &Client, namespace: Option<&str>) -> Result<Vec<Install>, Error> {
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
    pub(super) async fn adopt_install(&mut self, connection: &Connection, lease: Option<&mut Lease>) -> Result<()> {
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
        if let Some(lease) = lease.filter(|_| install.watches_all_of(&scopes)) {
            lease.lease_namespace.get_or_insert_with(|| {
                install.run.lease.lease_namespace.clone().unwrap_or_else(|| install.deployment.namespace().into())
            });
            lease.lease_name = lease.lease_name.take().or_else(|| install.run.lease.lease_name.clone());
        }
        self.install = Some(Installed { settings, enforced });
        Ok(())
    }

    /// Says on standard error if an install with other settings can be seen. Nothing in here fails a command.
    pub(super) async fn mention_install(&self, client: &Client, scopes: &[Scope], evaluator: &Evaluator) {
        let (None, Some(own)) = (&self.install, evaluator.settings()) else { return };
        for install in find(client, None).await.unwrap_or_default().iter().filter(|install| install.covers(scopes)) {
            if install.deployment.settings(client).await.is_ok_and(|(theirs, _)| theirs != own) {
                return note(format!(
                    "note: the install {} has other settings; --installed uses those",
                    install.name()
                ));
            }
        }
    }

    pub(super) async fn mention_install_in(&self, found: &OneShot, connection: &Connection, evaluator: &Evaluator) {
        if let Some(live) = &found.live {
            self.mention_install(&live.client, &connection.scopes(Some(live.client.default_namespace())), evaluator)
                .await;
        }
    }
}
