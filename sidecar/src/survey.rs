//! One look at a cluster or a dump, for the commands that do not keep watching.

use std::{fs::File, io::IsTerminal, path::Path};

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use revkeeper_inventory::{FamilyKey, Index, dump};
use revkeeper_policy::{
    model::{Kind, Text},
    snapshot::{Sight, Snapshot},
    time::Time,
};

use crate::{
    cli::{Connection, Source},
    cluster::{self, Client, Scope},
    config::{Configs, DigestKey},
    evaluator::Evaluator,
    failure::bad_input,
    judge::{Judged, Memory, judge},
    output::note,
};

const FAMILIES_AT_ONCE: usize = 8;

pub struct Survey {
    pub index: Index,
    /// `None` for a dump.
    pub live: Option<Configs>,
    pub now: Time,
    pub no_wait: bool,
    sight: Sight,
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
        let mut survey = if source.files.is_empty() {
            let client = connection.connect().await?;
            Self::of_cluster(&client, &connection.scopes(Some(client.default_namespace())), key).await?
        } else {
            Self::of_dump(source, &connection.namespace)?
        };
        survey.now = source.now.unwrap_or(survey.now);
        Ok(survey)
    }

    pub async fn of_cluster(client: &Client, scopes: &[Scope], key: DigestKey) -> Result<Self> {
        let mut index = Index::default();
        let mut services_known = true;
        // Dependents first: an owner or adopter that is made meanwhile is then seen, rather than missed.
        for kind in [Kind::Pod, Kind::ReplicaSet, Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet, Kind::Service] {
            for scope in scopes {
                let insert = |page: Vec<_>| page.into_iter().for_each(|placed| drop(index.insert(placed)));
                match client.list(kind, scope.as_deref(), "", insert).await {
                    Err(error @ cluster::Error::Forbidden { .. }) if kind == Kind::Service => {
                        note(format!("warning: orphans cannot be shown to have a successor: {error}"));
                        services_known = false;
                    }
                    Err(error @ cluster::Error::Forbidden { .. })
                        if matches!(kind, Kind::StatefulSet | Kind::DaemonSet) =>
                    {
                        note(format!("warning: {kind}s are left out: {error}"));
                    }
                    outcome => drop(outcome?),
                }
            }
        }
        let live = Some(Configs { client: client.clone(), key, tracker: None });
        Ok(Self { index, now: client.now(), live, no_wait: false, sight: Sight::Cluster, services_known })
    }

    fn of_dump(source: &Source, namespaces: &[Text]) -> Result<Self> {
        let mut index = Index::default();
        let mut sink = |placed: revkeeper_policy::wire::Placed| {
            let wanted = namespaces.is_empty() || namespaces.contains(&placed.namespace);
            if wanted { index.insert_once(placed) } else { Ok(()) }
        };
        for path in &source.files {
            let outcome = if path == Path::new("-") {
                if std::io::stdin().is_terminal() {
                    note("Reading a dump from standard input; end it with Ctrl-D.");
                }
                dump::read(std::io::stdin().lock(), &mut sink).map_err(|error| format!("standard input: {error}"))
            } else {
                let file = open_dump(path);
                (file.and_then(|file| dump::read(file, &mut sink).map_err(|error| error.to_string())))
                    .map_err(|error| format!("{}: {error}", path.display()))
            };
            outcome.map_err(bad_input)?;
        }
        let sight = if source.complete { Sight::Complete } else { Sight::Partial };
        Ok(Self { index, live: None, now: cluster::system_now(), no_wait: false, sight, services_known: true })
    }

    pub fn snapshot(&self, key: &FamilyKey) -> Snapshot {
        let mut snapshot = self.index.snapshot(key, self.now, self.sight);
        snapshot.no_wait = self.no_wait;
        snapshot.neighbours.services.take_if(|_| !self.services_known);
        snapshot
    }

    pub async fn judge(&self, evaluator: &Evaluator, key: &FamilyKey, snapshot: Snapshot) -> Result<Judged> {
        let judged = judge(evaluator, self.live.as_ref(), key, snapshot, &mut Memory::default()).await;
        judged.with_context(|| format!("judging {key}"))
    }

    /// Every family with its plan, in order.
    pub fn judged<'a>(&'a self, evaluator: &'a Evaluator) -> impl Stream<Item = Result<Judged>> + 'a {
        let one = async |key: FamilyKey| self.judge(evaluator, &key, self.snapshot(&key)).await;
        futures::stream::iter(self.index.families()).map(one).buffered(FAMILIES_AT_ONCE)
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
