//! From the flags that say where to look to a filled cache: a cluster, or dumps.

use std::{
    fs::File,
    io::{IsTerminal, Read},
    path::Path,
};

use anyhow::Result;
use revkeeper_inventory::{Index, dump, ownership::Catalog};
use revkeeper_policy::{
    model::{Kind, Text},
    snapshot::Coverage,
    wire::Placed,
};

use crate::{
    cache::{Cache, Gap},
    cli::{Connection, Source},
    cluster::{self, Client, Scope},
    config::{Configs, DigestKey},
    evaluation::OneShot,
    failure::bad_input,
    output::{note, progress::Progress},
};

impl Connection {
    pub async fn connect(&self) -> Result<Client> {
        let client = Client::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        if let Some(warning) = client.warning() {
            note(format!("warning: {warning}"));
        }
        Ok(client)
    }

    /// The namespaces asked for; `otherwise` if neither -n nor -A was given.
    pub fn scopes(&self, otherwise: Scope) -> Vec<Scope> {
        let mut scopes: Vec<Scope> = self.namespace.iter().cloned().map(Some).collect();
        scopes.sort();
        scopes.dedup();
        if scopes.is_empty() {
            scopes.push(otherwise.filter(|_| !self.all_namespaces));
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
) -> Result<OneShot> {
    let mut found = if source.files.is_empty() {
        let client = connection.connect().await?;
        read_cluster(&client, &connection.scopes(Some(client.default_namespace())), key, catalog).await?
    } else {
        OneShot { cache: read_dumps(source, &connection.namespace, catalog)?, live: None, now: cluster::system_now() }
    };
    found.now = source.now.unwrap_or(found.now);
    Ok(found)
}

pub async fn read_cluster(
    client: &Client,
    scopes: &[Scope],
    key: DigestKey,
    catalog: Option<&mut Catalog>,
) -> Result<OneShot> {
    let progress = Progress::start();
    let (cache, gaps) = Cache::list(client, scopes, catalog, &|objects, plural| progress.add(objects, plural)).await?;
    for Gap { kind, refusal } in gaps {
        if kind == Kind::Service {
            note(format!("warning: orphans cannot be shown to have a successor: {refusal}"));
        } else {
            note(format!("warning: {kind}s are left out: {refusal}"));
        }
    }
    Ok(OneShot { cache, live: Some(Configs { client: client.clone(), key, tracker: None }), now: client.now() })
}

pub fn read_dumps(source: &Source, namespaces: &[Text], mut catalog: Option<&mut Catalog>) -> Result<Cache> {
    let mut index = Index::default();
    // An object in no namespace can own objects in any.
    let wanted = |namespace: &Text| namespaces.is_empty() || namespace.is_empty() || namespaces.contains(namespace);
    let mut sink = |placed: Placed| if wanted(&placed.namespace) { index.insert_once(placed) } else { Ok(()) };
    let mut read = |input: &mut dyn Read| match &mut catalog {
        None => dump::read(input, &mut sink),
        Some(catalog) => dump::read_every_kind(input, &mut sink, &mut |record| {
            if wanted(&record.namespace) { catalog.insert_once(record) } else { Ok(()) }
        }),
    };
    for path in &source.files {
        let outcome = if path == Path::new("-") {
            if std::io::stdin().is_terminal() {
                note("Reading a dump from standard input; end it with Ctrl-D.");
            }
            read(&mut std::io::stdin().lock()).map_err(|error| format!("standard input: {error}"))
        } else {
            let file = open_dump(path);
            (file.and_then(|mut file| read(&mut file).map_err(|error| error.to_string())))
                .map_err(|error| format!("{}: {error}", path.display()))
        };
        outcome.map_err(bad_input)?;
    }
    Ok(Cache::of_dump(index, if source.complete { Coverage::Complete } else { Coverage::Partial }))
}

/// A file's size is known beforehand, so one that is too large need not be read to find that out.
fn open_dump(path: &Path) -> Result<File, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > dump::MAX_BYTES) {
        return Err(format!("it is larger than {} GiB; dump fewer namespaces at a time", dump::MAX_BYTES >> 30));
    }
    Ok(file)
}
