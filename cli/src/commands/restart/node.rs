//! `restart --node`: the workloads that have pods on a cordoned node, and the request that each round makes for them.
//!
//! Nothing is written to a workload. The request lasts while the command runs, and a surge that has begun outlasts it.

use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use revkeeper_policy::{
    model::{Cordon, Kind},
    protocol::{NodeRequest, Snapshot},
    text::{Text, list},
};
use revkeeper_sidecar::{
    cluster::{Client, Scope},
    config::DigestKey,
    evaluator::Evaluator,
};

use super::{
    select,
    task::{Job, Stage},
};
use crate::{
    commands::node::{self, Group, OnNode},
    failure::bad_input,
    output::note,
};

pub struct Request {
    asked: NodeRequest,
    /// As it was last read. `None` once it has been lifted, or the node has gone.
    cordon: Mutex<Option<Cordon>>,
}

impl Request {
    pub fn node(&self) -> &Text {
        &self.asked.node
    }

    pub fn add_to(&self, snapshot: &mut Snapshot) {
        snapshot.extras.node_request = Some(self.asked.clone());
        snapshot.facts.cordons.extend(self.cordon.lock().clone().map(|cordon| (self.node().clone(), Some(cordon))));
    }

    /// Reads the node again, and returns why the request has ended, if it has.
    pub async fn refresh(&self, client: &Client) -> Result<Option<String>> {
        let node = client.node(self.node()).await?;
        let how = if node.is_some() { "is no longer cordoned" } else { "has been deleted" };
        let mut cordon = self.cordon.lock();
        *cordon = node.and_then(|node| node.cordon);
        Ok(cordon.is_none().then(|| format!("node {} {how}", self.node())))
    }
}

pub async fn jobs(
    client: &Client,
    name: &Text,
    scopes: &[Scope],
    key: DigestKey,
    evaluator: &Evaluator,
) -> Result<(Request, Vec<Job>)> {
    let node = node::find(client, name).await?;
    if node.cordon.is_none() {
        return Err(bad_input(format!(
            "node {name} is not cordoned, so the replacements could be put on it again; first run: kubectl cordon {name}"
        )));
    }
    let OnNode { found, workloads, others } = node::read(client, &node, scopes, key).await?;
    say_what_is_left(&others);
    let since = select::next_second(&found, &workloads);
    let request = Request { asked: NodeRequest { node: name.clone(), since }, cordon: node.cordon.into() };

    let mut jobs = Vec::new();
    for key in workloads {
        let mut snapshot = Snapshot { now: since, ..found.snapshot(&key) };
        request.add_to(&mut snapshot);
        let plan = found.evaluate(evaluator, &key, snapshot.clone()).await?.plan;
        let mut stage = select::first_stage(&snapshot, plan.restart.as_ref(), evaluator.settings());
        let mut job = Job::new(
            key,
            snapshot.workload.as_ref().map(|it| it.meta.uid.clone()).unwrap_or_default(),
            plan.restart.clone().unwrap_or_default(),
            false,
            Stage::Running,
        );
        job.note_kept_pods(&plan);
        if evaluator.settings().excludes(&job.key.namespace) {
            stage = Stage::Skipped("its namespace is in excludeNamespaces".into());
        } else if stage == Stage::Running && job.progress.outdated == 0 {
            stage = Stage::Skipped(job.why_kept().unwrap_or("it has no pod on the node any more".into()));
        }
        job.stage = stage;
        jobs.push(job);
    }
    // A replacement from before that second would be taken for a pod that was there already.
    tokio::time::sleep(client.until(since).min(Duration::from_secs(3))).await;
    Ok((request, jobs))
}

fn say_what_is_left(others: &[Group]) {
    let stays = |group: &&Group| {
        group.controller().is_some_and(|owner| owner.known_kind() == Some(Kind::DaemonSet) || &*owner.kind == "Node")
    };
    let title = |group: &Group| {
        let (kind, name) = group.subject();
        format!("{}/{name} in {}", kind.to_lowercase(), group.namespace)
    };
    let left = Vec::from_iter(others.iter().filter(|group| !stays(group)).map(title));
    if !left.is_empty() {
        let names = list(left.iter().map(String::as_str));
        note(format!("Left to the drain, since they are of no Deployment or StatefulSet: {names}."));
    }
}
