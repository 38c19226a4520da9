//! The graph laid out as a list, each object after its owner.

use std::collections::HashMap;

use revkeeper_policy::{
    family::Standing,
    model::{Kind, Labels, Object, Phase},
    protocol::{Directive, Effect},
    settings::Mode,
    text::Text,
    time::{Time, brief},
};
use serde::Serialize;

use super::{Findings, Graph, Id, Presence, Reference};

/// How many of a run of like pods are listed before the rest fold.
pub fn shown_of_run(pods: usize) -> usize {
    if pods > 5 { 2 } else { pods }
}

#[derive(Debug, Serialize)]
pub struct Tree {
    pub now: Time,
    pub objects: Vec<Entry>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(skip)]
    pub id: Id,
    #[serde(flatten)]
    pub object: Reference,
    pub depth: usize,
    /// The UID of the owner that it is listed under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_owners: Vec<Reference>,
    pub presence: Presence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// In place of a number, for a StatefulSet or DaemonSet and its pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision_hash: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    /// Available pods out of those wanted, or a pod's own state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<String>,
    /// The directives in a few words: `delete in 4m (dead-pod)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "crate::view::directives")]
    pub directives: Vec<Directive>,
    #[serde(skip)]
    pub fold: Fold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fold {
    #[default]
    Shown,
    /// The first of this many in a row that add nothing to the ones above them.
    First(usize),
    Rest,
}

/// With a `focus`, that object under its owners and above its dependents. Without, every tree that has a workload or
/// a pod, or in which one object owns another.
pub fn tree(graph: &Graph, findings: &Findings, focus: Option<Id>) -> Tree {
    let mut objects = Vec::new();
    let mut stack = Vec::new();
    if let Some(focus) = focus {
        objects = chain(graph, findings, focus);
        stack.extend(objects.pop());
    } else {
        let worth_showing = |id: &Id| {
            let node = &graph.nodes[*id];
            let runs_pods = matches!(node.object(), Some(Object::Workload(_) | Object::ReplicaSet(_) | Object::Pod(_)));
            node.parent.is_none() && (runs_pods || !node.dependents.is_empty())
        };
        let mut roots: Vec<Id> = graph.ids().filter(worth_showing).collect();
        roots.sort_by_cached_key(|id| graph.nodes[*id].order());
        stack.extend(roots.into_iter().rev().map(|id| Entry::of(graph, findings, id, None, 0)));
    }

    // What a shared object owns is listed once: under its parent if that is in sight, else where it first comes up.
    let mut opened = vec![false; graph.nodes.len()];
    while let Some(entry) = stack.pop() {
        let node = &graph.nodes[entry.id];
        let is_home =
            focus.is_some() || node.parent.map(|id| &graph.nodes[id].record.meta.uid) == entry.parent.as_ref();
        if is_home && !std::mem::replace(&mut opened[entry.id], true) {
            let below =
                node.dependents.iter().map(|id| Entry::of(graph, findings, *id, Some(entry.id), entry.depth + 1));
            stack.extend(folded(graph, below.collect()).into_iter().rev());
        }
        objects.push(entry);
    }
    Tree { now: findings.now, objects }
}

pub(super) fn chain(graph: &Graph, findings: &Findings, id: Id) -> Vec<Entry> {
    let chain = graph.chain(id).into_iter().enumerate();
    chain.map(|(depth, id)| Entry::of(graph, findings, id, graph.nodes[id].parent, depth)).collect()
}

/// Brings like pods together, live ones first, and marks the long runs.
fn folded(graph: &Graph, siblings: Vec<Entry>) -> Vec<Entry> {
    let mut runs: Vec<Vec<Entry>> = Vec::new();
    let mut run_of = HashMap::new();
    for entry in siblings {
        let node = &graph.nodes[entry.id];
        let plain = node.record.of.is(Kind::Pod) && node.dependents.is_empty() && entry.other_owners.is_empty();
        let directives: Vec<_> = entry
            .directives
            .iter()
            .map(|it| (it.rule.clone(), it.action(), it.pending(), it.waits_until().is_some()))
            .collect();
        let likeness = (
            entry.status.clone(),
            entry.standing,
            entry.revision_hash.clone(),
            entry.plan.is_some(),
            directives,
            node.record.meta.finalizers.clone(),
        );
        let at = if plain { *run_of.entry(likeness).or_insert(runs.len()) } else { runs.len() };
        runs.resize_with(runs.len().max(at + 1), Vec::new);
        runs[at].push(entry);
    }
    let pod = |run: &Vec<Entry>| match graph.nodes[run[0].id].object() {
        Some(Object::Pod(pod)) => Some((!pod.is_serving(), !pod.is_live(), !run[0].directives.is_empty())),
        _ => None,
    };
    runs.chunk_by_mut(|a, b| pod(a).is_some() == pod(b).is_some()).for_each(|runs| runs.sort_by_key(pod));
    for run in &mut runs {
        let shown = shown_of_run(run.len());
        let hidden = run.len() - shown;
        for (at, entry) in run[shown..].iter_mut().enumerate() {
            entry.fold = if at == 0 { Fold::First(hidden) } else { Fold::Rest };
        }
    }
    runs.into_iter().flatten().collect()
}

impl Entry {
    fn of(graph: &Graph, findings: &Findings, id: Id, under: Option<Id>, depth: usize) -> Self {
        let node = &graph.nodes[id];
        let meta = &node.record.meta;
        let directives = findings.directives(node);
        let kept = findings.kept(node).iter().filter_map(|note| Some(format!("keep ({})", note.rule.as_ref()?)));
        let plan =
            directives.iter().map(|directive| briefly(directive, findings, graph.workload_labels(id))).chain(kept);
        let status = match node.object() {
            _ if node.presence == Presence::Gone => Some("Gone".into()),
            _ if node.presence == Presence::Unread => Some("NotRead".into()),
            _ if meta.is_terminating() => Some("Terminating".into()),
            Some(Object::Workload(it)) if it.paused => Some(format!("{}/{} Paused", it.available, it.desired)),
            Some(Object::Workload(it)) => Some(format!("{}/{}", it.available, it.desired)),
            Some(Object::ReplicaSet(it)) => Some(format!("{}/{}", it.available, it.desired)),
            Some(Object::Pod(pod)) if pod.is_serving() => Some("Ready".into()),
            Some(Object::Pod(pod)) if let Some(status) = pod.diagnosis.as_ref().and_then(|it| it.status.as_ref()) => {
                Some(status.to_string())
            }
            Some(Object::Pod(pod)) if pod.phase == Phase::Running => Some("NotReady".into()),
            Some(Object::Pod(pod)) => Some(format!("{:?}", pod.phase)),
            _ => None,
        };
        Self {
            id,
            object: graph.reference(id),
            depth,
            parent: under.map(|owner| graph.nodes[owner].record.meta.uid.clone()),
            other_owners: node.owners.iter().filter(|id| Some(**id) != under).map(|id| graph.reference(*id)).collect(),
            presence: node.presence,
            revision: node.revision(),
            revision_hash: findings.revision_hash(node),
            standing: findings.judgement(node).map(|judgement| judgement.standing),
            status,
            created: meta.created,
            age: meta.created.map(|created| brief(findings.now.since(created))),
            plan: plan.reduce(|all, next| format!("{all}, {next}")),
            directives: directives.to_vec(),
            fold: Fold::Shown,
        }
    }

    /// Whether a sweep would write to it now.
    pub fn is_due(&self) -> bool {
        self.directives.iter().any(|directive| directive.action().writes())
    }
}

fn briefly(directive: &Directive, findings: &Findings, workload: Option<&Labels>) -> String {
    let mode = findings.mode(&directive.rule, &directive.target.namespace, workload);
    format!("{} ({})", action_in_brief(directive, mode, findings.now), directive.rule)
}

/// What becomes of a directive whose rule has this mode: `delete`, `would evict in 4m`, `report`.
pub fn action_in_brief(directive: &Directive, mode: Option<Mode>, now: Time) -> String {
    match &directive.effect {
        Effect::Due { write, .. } if directive.obstacle.is_some() => format!("cannot {} yet", write.action().name()),
        Effect::Due { write, .. } => write.action().name().into(),
        Effect::Waiting { until, then } => {
            let would = if then.writes() && mode != Some(Mode::Enforce) { "would " } else { "" };
            format!("{would}{} in {}", then.name(), brief(until.since(now)))
        }
        Effect::NotEnforced(action) => format!("would {}", action.name()),
        Effect::Informational => "report".into(),
    }
}
