//! From the flags that say where to look to a filled cache: a cluster, or dumps.

use anyhow::{Result, anyhow};
use http::{HeaderName, HeaderValue};
use kube::Config;
use revkeeper_inventory::{Index, ownership::Catalog};
use revkeeper_policy::{model::Kind, text::Text};
use revkeeper_sidecar::{
    cache::{Cache, Gap},
    cluster::{Call, Client, Resource, Scope},
    config::DigestKey,
};

use super::dumps;
use crate::{
    failure::bad_input,
    flags::{Connection, Source},
    kubeconfig::{self, Choice},
    listing::Listing,
    output::{note, progress::Progress},
};

impl Connection {
    pub async fn connect(&self) -> Result<Client> {
        let connect = async || {
            let mut choice = kubeconfig::load(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
            let issuer = choice.take_issuer(self.kubeconfig.as_deref(), self.is_unattended);
            let Choice { mut config, warning, .. } = choice;
            self.impersonate(&mut config)?;
            let address = config.cluster_url.to_string();
            let unusable =
                |error| anyhow!("cannot connect to {}: {}", address.trim_end_matches('/'), kubeconfig::explain(&error));
            let mut client = Client::new(config, issuer).await.map_err(unusable)?;
            if let Some(timeout) = self.request_timeout.filter(|timeout| !timeout.is_zero()) {
                client = client.with_timeout(timeout);
            }
            if let Some(warning) = warning {
                note(format!("warning: {warning}"));
            }
            Ok(client)
        };
        self.client.get_or_try_init(connect).await.cloned()
    }

    /// Each flag replaces only its own part of what the kubeconfig says.
    fn impersonate(&self, Config { auth_info, headers, .. }: &mut Config) -> Result<()> {
        let user = self.as_user.clone().or(auth_info.impersonate.take());
        let uid = self.as_uid.clone().or(auth_info.impersonate_uid.take());
        let own_groups = auth_info.impersonate_groups.take().unwrap_or_default();
        let groups = if self.as_group.is_empty() { &own_groups } else { &self.as_group };
        if user.is_none() && (!self.as_group.is_empty() || self.as_uid.is_some()) {
            return Err(bad_input("--as-group and --as-uid need --as"));
        }
        // kube would set these headers too, but refuses a name that is not ASCII.
        let all =
            [("impersonate-user", user.as_slice()), ("impersonate-uid", uid.as_slice()), ("impersonate-group", groups)];
        for (header, names) in all {
            for name in names {
                let value = HeaderValue::from_bytes(name.as_bytes())
                    .map_err(|_| bad_input(format!("cannot act as {name:?}, which has a control character")))?;
                headers.push((HeaderName::from_static(header), value));
            }
        }
        Ok(())
    }

    /// The namespaces asked for; `otherwise` if neither -n nor -A was given.
    pub fn scopes(&self, otherwise: Scope) -> Vec<Scope> {
        let mut scopes: Vec<Scope> = self.namespace.iter().cloned().map(Some).collect();
        scopes.sort();
        scopes.dedup();
        if scopes.is_empty() {
            scopes.push(if self.all_namespaces { None } else { otherwise });
        }
        scopes
    }
}

/// The dumps if any are given, and otherwise the cluster.
pub async fn read(
    connection: &Connection,
    source: &Source,
    key: DigestKey,
    catalog: Option<&mut Catalog>,
) -> Result<Listing> {
    read_into(Index::default(), connection, source, key, catalog).await
}

/// The same, with Jobs and CronJobs.
pub async fn read_with_jobs(connection: &Connection, source: &Source, key: DigestKey) -> Result<Listing> {
    let mut index = Index::default();
    index.keep_jobs();
    read_into(index, connection, source, key, None).await
}

async fn read_into(
    index: Index,
    connection: &Connection,
    source: &Source,
    key: DigestKey,
    catalog: Option<&mut Catalog>,
) -> Result<Listing> {
    let mut found = if source.files.is_empty() {
        let client = connection.connect().await?;
        list(&client, &connection.scopes(Some(client.default_namespace())), index, key, catalog).await?
    } else {
        dumps::read(source, &connection.namespace, catalog)?
    };
    found.now = source.now.unwrap_or(found.now);
    Ok(found)
}

pub async fn read_cluster(
    client: &Client,
    scopes: &[Scope],
    key: DigestKey,
    catalog: Option<&mut Catalog>,
) -> Result<Listing> {
    list(client, scopes, Index::default(), key, catalog).await
}

async fn list(
    client: &Client,
    scopes: &[Scope],
    index: Index,
    key: DigestKey,
    catalog: Option<&mut Catalog>,
) -> Result<Listing> {
    let progress = Progress::start();
    let (cache, gaps) =
        Cache::list(client, scopes, index, catalog, &|objects, plural| progress.add(objects, plural)).await?;
    for Gap { kind, refusal } in &gaps {
        if *kind == Kind::Service {
            note(format!(
                "warning: Services are not checked, and orphans cannot be shown to have a successor: {refusal}"
            ));
        } else {
            note(format!("warning: {kind}s are left out: {refusal}"));
        }
    }
    drop(progress);
    check_namespaces(client, scopes, &cache.index).await?;
    Ok(Listing { left_out: gaps.iter().map(|gap| gap.kind).collect(), ..Listing::live(client, cache, key) })
}

/// An empty list does not show whether a namespace exists, and a typo must not pass for "nothing to do".
pub async fn check_namespaces(client: &Client, scopes: &[Scope], index: &Index) -> Result<()> {
    let is_known = |name: &Text| {
        index
            .namespaces()
            .map(|(known, _)| known)
            .chain(index.batch().map(|(key, _)| &key.namespace))
            .any(|it| it == name)
    };
    for name in scopes.iter().flatten().filter(|name| !is_known(name)) {
        let call = Call::new("get", Resource { api_version: "v1", plural: "namespaces".into() }, None).name(name);
        match client.send(&call.metadata_only()).await {
            Ok(_) => {}
            Err(error) if !error.shows_absent(name) => {
                note(format!("warning: namespace {name} has no workloads, and may not exist: {error}"));
            }
            Err(_) if scopes.len() == 1 => return Err(bad_input(format!("there is no namespace {name}"))),
            Err(_) => note(format!("warning: there is no namespace {name}")),
        }
    }
    Ok(())
}
