//! `tree`, `explain` and `simulate`: reading what they need, and printing what [`ownership`] makes of it.

use std::process::ExitCode;

use anyhow::Result;
use futures::TryStreamExt;
use revkeeper_inventory::ownership::{self, Catalog, Findings, Graph, Id};
use revkeeper_policy::{protocol::Snapshot, text::Text};
use revkeeper_sidecar::{
    cluster::{Call, Client},
    evaluator::Evaluator,
};
use serde_json::Value;

use super::{dumps, names::Typed, source};
use crate::{
    failure::bad_input,
    flags::{
        Connection, Detail, Source,
        ownership::{Delete, Explain, Tree},
    },
    listing::Listing,
    logging,
    output::{self, ExplanationView, TreeView, note, progress::Progress},
};

impl Typed<'_> {
    fn find(&self, graph: &Graph) -> Result<Id> {
        graph.find(self.kind, self.name).map_err(bad_input)
    }
}

pub async fn tree(connection: &Connection, args: &Tree) -> Result<ExitCode> {
    let typed = (!args.object.is_empty()).then(|| Typed::one(&args.object)).transpose()?;
    let evaluator = args.policy.start(connection).await?;
    let mut catalog = Catalog::default();
    let found = source::read(connection, &args.source, args.digest.load(&args.policy)?, Some(&mut catalog)).await?;
    let graph = graph(catalog, &args.source);
    let focus = typed.map(|typed| typed.find(&graph)).transpose()?;

    let tree = ownership::tree(
        &graph,
        &findings(&found, &evaluator, focus.map(|id| graph.reference(id).uid), None).await?,
        focus,
    );
    output::print(args.output, &TreeView { tree, fold: !args.no_fold })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn explain(connection: &Connection, args: &Explain) -> Result<ExitCode> {
    let typed = Typed::one(&args.object)?;
    let evaluator = args.policy.start(connection).await?;
    let mut catalog = Catalog::with_templates();
    let found = source::read(connection, &args.source, args.digest.load(&args.policy)?, Some(&mut catalog)).await?;
    let mut graph = graph(catalog, &args.source);
    let id = typed.find(&graph)?;
    if let Some(live) = &found.live {
        fetch_templates(&live.client, &mut graph, id).await;
    }

    let findings = findings(&found, &evaluator, Some(graph.reference(id).uid), Some(&args.detail)).await?;
    let explanation = ownership::explain(&graph, &findings, id, args.detail.values()).map_err(bad_input)?;
    output::print(args.output, &ExplanationView { explanation, all: args.all })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn simulate(connection: &Connection, args: &Delete) -> Result<ExitCode> {
    let typed = Typed::one(&args.object)?;
    let (mut catalog, mut unread) = (Catalog::default(), Vec::new());
    if args.source.files.is_empty() {
        let client = connection.connect().await?;
        let (scopes, progress) = (connection.scopes(Some(client.default_namespace())), Progress::start());
        (catalog, unread) =
            client.catalog_with_progress(&scopes, &|objects, plural| progress.add(objects, plural)).await?;
    } else {
        dumps::read(&args.source, &connection.namespace, Some(&mut catalog))?;
    }
    let graph = graph(catalog, &args.source);
    let id = typed.find(&graph).inspect_err(|_| {
        if !unread.is_empty() {
            note(format!("warning: these could not be listed: {}", unread.join(", ")));
        }
    })?;

    let mut simulation = ownership::simulate(&graph, id, args.cascade).map_err(bad_input)?;
    simulation.unread = unread;
    output::print(args.output, &simulation)?;
    Ok(ExitCode::SUCCESS)
}

fn graph(catalog: Catalog, source: &Source) -> Graph {
    let mut graph = Graph::from(catalog);
    if source.complete {
        graph.set_complete_dump(true);
    }
    graph
}

/// `named` is the UID of the object that was asked about.
async fn findings(
    found: &Listing,
    evaluator: &Evaluator,
    named: Option<Text>,
    detail: Option<&Detail>,
) -> Result<Findings> {
    logging::start(tracing::Level::WARN.into());
    let mut findings = Findings::new(found.now, evaluator.settings().clone());
    let ask = |snapshot: &mut Snapshot| {
        let is_named = snapshot.members().any(|(_, meta)| Some(&meta.uid) == named.as_ref());
        snapshot.extras.all_checks = is_named;
        detail.filter(|_| is_named).inspect(|detail| detail.ask(&mut snapshot.extras));
    };
    let mut families = std::pin::pin!(found.evaluate_each(evaluator, found.cache.index.families(), ask));
    while let Some(family) = families.try_next().await? {
        findings.add(&family.snapshot, family.plan);
    }
    Ok(findings)
}

/// Lists keep only digests, so the two templates that are compared are read again.
async fn fetch_templates(client: &Client, graph: &mut Graph, id: Id) {
    for (kind, id) in graph.compared(id).into_iter().flatten() {
        let object = graph.reference(id);
        match client.read::<Value>(&Call::new("get", kind, Some(&object.namespace)).name(&object.name)).await {
            Ok(found) if graph.supply_template(id, &found["spec"]["template"]) => {}
            Ok(_) => note(format!("warning: the templates are not compared, because {object} has just changed")),
            Err(error) => note(format!("warning: the templates are not compared: {error}")),
        }
    }
}
