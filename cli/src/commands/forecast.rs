//! `status --node`: what a drain of that node would do.

use std::process::ExitCode;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{Kind, Node},
    protocol::Snapshot,
    text::Text,
};
use revkeeper_sidecar::{config::DigestKey, evaluator::Evaluator};

use super::{
    node::{self, Group, OnNode},
    source,
};
use crate::{
    failure::bad_input,
    flags::{Connection, rollout},
    listing::{FAMILIES_AT_ONCE, Listing},
    output::{self, Drain, DrainEntry, Subject},
};

pub async fn run(
    connection: &Connection,
    args: &rollout::Status,
    name: &Text,
    evaluator: &Evaluator,
) -> Result<ExitCode> {
    let (node, OnNode { found, workloads, others }) = if args.source.files.is_empty() {
        let client = connection.connect().await?;
        let node = node::find(&client, name).await?;
        let on_node = node::read(&client, &node, &connection.scopes(None), DigestKey::Unused).await?;
        (Some(node), on_node)
    } else {
        in_dump(source::read_with_jobs(connection, &args.source, DigestKey::Unused).await?, name)?
    };

    let of_workloads = workloads.into_iter().map(|key| {
        let subject =
            Subject { kind: key.kind.name().into(), namespace: key.namespace.clone(), name: key.name.clone() };
        (subject, found.snapshot(&key), key)
    });
    let judge = async |(target, mut snapshot, key): (Subject, Snapshot, FamilyKey)| {
        snapshot.extras.forecast = Some(name.clone());
        let forecast = found.evaluate(evaluator, &key, snapshot).await?.plan.forecast;
        anyhow::Ok(forecast.map(|forecast| DrainEntry { target, forecast }))
    };
    let all = of_workloads.chain(others.into_iter().map(|group| alone(group, &found)));
    let entries: Vec<_> = futures::stream::iter(all).map(judge).buffered(FAMILIES_AT_ONCE).try_collect().await?;
    let mut drain =
        Drain::new(name, node.map(|node| node.cordon), entries.into_iter().flatten().collect(), args.problems);
    drain.namespaces.clone_from(&connection.namespace);
    output::print(args.output, &drain).map(|()| ExitCode::SUCCESS)
}

/// Pods that are judged without the rest of their family.
fn alone(group: Group, found: &Listing) -> (Subject, Snapshot, FamilyKey) {
    let (kind, name) = group.subject();
    let Group { namespace, pods } = group;
    let key = FamilyKey { namespace: namespace.clone(), kind: Kind::Pod, name: pods[0].meta.name.clone() };
    let subject = Subject { kind, namespace, name };
    let mut snapshot = Snapshot { pods, ..found.snapshot(&key) };
    found.cache.index.fill_facts(&mut snapshot);
    (subject, snapshot, key)
}

fn in_dump(found: Listing, name: &Text) -> Result<(Option<Node>, OnNode)> {
    let index = &found.cache.index;
    let node =
        index.cordon_of(name).map(|cordon| Node { name: name.clone(), cordon: cordon.clone(), ..Node::default() });
    let (workloads, others) = (index.families_on(name), Group::all(index.other_pods_on(name)));
    if node.is_none() && workloads.is_empty() && others.is_empty() {
        return Err(bad_input(format!("the dump has no node {name}, and no pod on one")));
    }
    Ok((node, OnNode { found, workloads, others }))
}
