//! One look at a cluster or a dump, for the commands that do not keep watching.

use std::{
    fs::File,
    io::{IsTerminal, Read},
    path::Path,
};

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use revkeeper_inventory::{
    FamilyKey, Index, dump,
    ownership::{Catalog, Record},
};
use revkeeper_policy::{
    model::{Kind, Text},
    snapshot::{Coverage, Snapshot},
    time::Time,
    wire::Placed,
};

use crate::{
    cli::{Connection, Source},
    cluster::{self, Client, Relists, Scope},
    config::{Configs, DigestKey},
    evaluation::{Evaluated, Memory, evaluate},
    evaluator::Evaluator,
    failure::bad_input,
    output::{note, progress::Progress},
};

const FAMILIES_AT_ONCE: usize = 8;

pub struct Survey {
    pub index: Index,
    /// `None` for a dump.
    pub live: Option<Configs>,
    pub now: Time,
    pub no_wait: bool,
    sight: Coverage,
    services_known: bool,
}

impl Connection {
    pub async fn connect(&self) -> Result<Client> {
        Client::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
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

impl Survey {
    pub async fn of(connection: &Connection, source: &Source, key: DigestKey) -> Result<Self> {
        Self::gather(connection, source, key, None).await
    }

    /// With a `catalog`, every object that is read goes there too, whether or not a rule could look at it.
    pub async fn gather(
        connection: &Connection,
        source: &Source,
        key: DigestKey,
        catalog: Option<&mut Catalog>,
    ) -> Result<Self> {
        let mut survey = if source.files.is_empty() {
            let client = connection.connect().await?;
            Self::list(&client, &connection.scopes(Some(client.default_namespace())), key, catalog).await?
        } else {
            Self::of_dump(source, &connection.namespace, catalog)?
        };
        survey.now = source.now.unwrap_or(survey.now);
        Ok(survey)
    }

    pub async fn of_cluster(client: &Client, scopes: &[Scope], key: DigestKey) -> Result<Self> {
        Self::list(client, scopes, key, None).await
    }

    async fn list(
        client: &Client,
        scopes: &[Scope],
        key: DigestKey,
        mut catalog: Option<&mut Catalog>,
    ) -> Result<Self> {
        let progress = Progress::start();
        let mut index = Index::default();
        let mut services_known = true;
        // Dependents first: an owner or adopter that is made meanwhile is then seen, rather than missed.
        for kind in [Kind::Pod, Kind::ReplicaSet].into_iter().chain(Kind::WORKLOADS).chain([Kind::Service]) {
            let mut listed = 0;
            for scope in scopes {
                match list_into(&mut index, catalog.as_deref_mut(), client, kind, scope, &progress).await {
                    Err(error @ cluster::Error::Forbidden { .. }) if kind == Kind::Service => {
                        note(format!("warning: orphans cannot be shown to have a successor: {error}"));
                        services_known = false;
                    }
                    Err(error @ cluster::Error::Forbidden { .. }) if kind.controls_pods_directly() => {
                        note(format!("warning: {kind}s are left out: {error}"));
                    }
                    outcome => listed += outcome.map(|()| 1)?,
                }
            }
            if let Some(catalog) = catalog.as_mut().filter(|_| listed == scopes.len()) {
                catalog.mark_whole(kind.into());
            }
        }
        let live = Some(Configs { client: client.clone(), key, tracker: None });
        Ok(Self { index, now: client.now(), live, no_wait: false, sight: Coverage::Cluster, services_known })
    }

    pub fn of_dump(source: &Source, namespaces: &[Text], mut catalog: Option<&mut Catalog>) -> Result<Self> {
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
        let sight = if source.complete { Coverage::Complete } else { Coverage::Partial };
        Ok(Self { index, live: None, now: cluster::system_now(), no_wait: false, sight, services_known: true })
    }

    pub fn snapshot(&self, key: &FamilyKey) -> Snapshot {
        let mut snapshot = self.index.snapshot(key, self.now, self.sight);
        (snapshot.no_wait, snapshot.one_shot) = (self.no_wait, true);
        snapshot.neighbours.services.take_if(|_| !self.services_known);
        snapshot
    }

    pub async fn evaluate(&self, evaluator: &Evaluator, key: &FamilyKey, snapshot: Snapshot) -> Result<Evaluated> {
        let judged = evaluate(evaluator, self.live.as_ref(), key, snapshot, &mut Memory::default()).await;
        judged.with_context(|| format!("judging {key}"))
    }

    /// Every family with its plan, in order.
    pub fn judged<'a>(&'a self, evaluator: &'a Evaluator) -> impl Stream<Item = Result<Evaluated>> + 'a {
        let one = async |key: FamilyKey| self.evaluate(evaluator, &key, self.snapshot(&key)).await;
        futures::stream::iter(self.index.families()).map(one).buffered(FAMILIES_AT_ONCE)
    }
}

/// Lists one kind. If the listing has to start again, nothing stays of the pages from before.
async fn list_into(
    index: &mut Index,
    catalog: Option<&mut Catalog>,
    client: &Client,
    kind: Kind,
    scope: &Scope,
    progress: &Progress,
) -> Result<(), cluster::Error> {
    let mut relists = Relists::default();
    loop {
        let (listing, mut records) = (index.begin_listing(), Vec::new());
        let insert = |page: Vec<Placed>| {
            progress.add(page.len(), &kind.plural());
            if catalog.is_some() {
                records.extend(page.iter().map(|placed| Record::of(placed, None)));
            }
            page.into_iter().for_each(|placed| drop(index.insert(placed)));
        };
        match client.list(kind, scope.as_deref(), "", insert).await {
            Ok(_) => index.end_listing(listing, kind, scope.as_deref()),
            Err(error) if relists.allow(&error) => continue,
            Err(error) => return Err(error),
        }
        if let Some(catalog) = catalog {
            records.into_iter().for_each(|record| catalog.insert(record));
        }
        return Ok(());
    }
}

/// A file's size is known beforehand, so one that is too large need not be read to find that out.
fn open_dump(path: &Path) -> Result<File, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > dump::MAX_BYTES) {
        return Err(format!("it is larger than {} GiB; dump fewer namespaces at a time", dump::MAX_BYTES >> 30));
    }
    Ok(file)
}
