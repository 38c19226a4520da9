//! Why one object stays or goes.

use revkeeper_policy::{
    family::Standing,
    model::{
        KEEP_LABEL, Kind, Labels, Object, Template,
        template::{Difference, Values, differences},
    },
    protocol::{Directive, Effect, Obstacle},
    rules,
    settings::{Mode, Rule},
    text::{Text, count, list, saying},
    time::{Time, brief},
};
use serde::Serialize;
use serde_json::Value;

use super::{Entry, Findings, Graph, Id, Reference, Type, graph::Node, named, tree};

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub now: Time,
    pub object: Reference,
    /// From the topmost owner down to the object.
    pub chain: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    pub evidence: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<Comparison>,
    /// Those with something to say come first.
    pub rules: Vec<RuleVerdict>,
}

/// A ReplicaSet's template against its Deployment's, which is the current revision.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub from: Reference,
    pub to: Reference,
    pub differences: Vec<Difference>,
}

#[derive(Debug, Serialize)]
pub struct RuleVerdict {
    pub rule: Text,
    pub verdict: Verdict,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    /// The reason ends with this too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Box<Obstacle>>,
}

named!(Verdict {
    Acts = "acts",
    Waits = "waits",
    Reports = "reports",
    Keeps = "keeps",
    Passes = "passes",
    /// It judges requests, and never a stored object.
    Guards = "guards",
    Off = "off",
});

pub fn explain(graph: &Graph, findings: &Findings, id: Id, values: Values) -> Result<Explanation, String> {
    graph.present(id)?;
    let node = &graph.nodes[id];
    let judgement = findings.judgement(node);
    let standing = judgement.as_ref().map(|judgement| judgement.standing);

    let mode = |name: &str| findings.mode(name, &node.record.namespace, graph.workload_labels(id));
    let directives = findings.directives(node).iter().map(|it| of_directive(it, mode(&it.rule), findings.now));
    let kept = findings.kept(node).iter().filter_map(|note| {
        Some(RuleVerdict {
            rule: note.rule.clone()?,
            verdict: Verdict::Keeps,
            reason: note.reason.clone(),
            until: None,
            fix: None,
            diagnosis: None,
        })
    });
    let mut verdicts: Vec<RuleVerdict> = directives.chain(kept).collect();
    let excluded = findings.settings.excludes(&node.record.namespace);
    for rule in rules::all() {
        if verdicts.iter().all(|said| *said.rule != *rule.name) {
            verdicts.push(of_silence(rule, mode(rule.name), excluded.then_some(&node.record.namespace), standing));
        }
    }
    verdicts.sort_by_key(|said| said.verdict);

    let facts = graph.chain(id).into_iter().rev().flat_map(|id| facts(graph, id));
    Ok(Explanation {
        now: findings.now,
        object: graph.reference(id),
        chain: tree::chain(graph, findings, id),
        standing,
        evidence: judgement.map(|judgement| judgement.why).into_iter().chain(facts).collect(),
        template: graph.compare(id, standing, values),
        rules: verdicts,
    })
}

fn of_directive(directive: &Directive, mode: Option<Mode>, now: Time) -> RuleVerdict {
    let (verdict, lead) = match &directive.effect {
        Effect::Waiting { until, then } => {
            let enforced = if then.writes() && mode == Some(Mode::Report) { "report; enforced, it would " } else { "" };
            (
                Verdict::Waits,
                format!("until {until} (in {}), then {enforced}{}: ", brief(until.since(now)), then.name()),
            )
        }
        Effect::Due { write, .. } => (Verdict::Acts, format!("{}: ", write.action().name())),
        Effect::NotEnforced(action) => (Verdict::Reports, format!("enforced, it would {}: ", action.name())),
        Effect::Informational => (Verdict::Reports, String::new()),
    };
    RuleVerdict {
        rule: directive.rule.clone(),
        verdict,
        reason: lead + &directive.reason(),
        until: directive.waits_until(),
        fix: directive.fix.clone(),
        diagnosis: directive.diagnosis.clone(),
    }
}

fn of_silence(rule: &Rule, mode: Option<Mode>, excluded: Option<&Text>, standing: Option<Standing>) -> RuleVerdict {
    let finds = rule.finds;
    let (verdict, reason) = match excluded {
        Some(namespace) => (Verdict::Off, format!("namespace {namespace} is in excludeNamespaces")),
        None if mode == Some(Mode::Off) => (Verdict::Off, "its mode is off".into()),
        None if !rules::is_cleanup(rule) => {
            let reply = if mode == Some(Mode::Enforce) { "refuses" } else { "warns of" };
            (Verdict::Guards, format!("in admission, it {reply} {finds}"))
        }
        None if standing == Some(Standing::Unknown) => (Verdict::Passes, "the standing is unknown".into()),
        None => (Verdict::Passes, format!("no finding: it looks for {finds}")),
    };
    RuleVerdict { rule: rule.name.into(), verdict, reason, until: None, fix: None, diagnosis: None }
}

/// What the rules can see of one object in the chain.
fn facts(graph: &Graph, id: Id) -> impl Iterator<Item = String> {
    let (node, name) = (&graph.nodes[id], graph.reference(id));
    let meta = &node.record.meta;
    let state = match node.object() {
        _ if let Some(cause) = &meta.unreadable => Some(format!("cannot be read: {cause}")),
        Some(Object::Pod(pod)) => {
            let readiness = match (pod.is_dead(), pod.ready) {
                (true, _) => "",
                (_, true) => " and ready",
                _ => " and not ready",
            };
            let since = pod.since.map(|since| format!(" since {since}")).unwrap_or_default();
            let cause = pod.trouble.as_ref().map(|trouble| format!(": {trouble}")).unwrap_or_default();
            let saying = if pod.ready { String::new() } else { saying(pod.termination_message.as_deref()) };
            Some(format!("is {:?}{readiness}{since}{cause}{saying}", pod.phase))
        }
        Some(Object::ReplicaSet(set)) => {
            let wanted = count(set.desired as usize, "pod");
            Some(format!("wants {wanted} and has {}, with {} available", set.total, set.available))
        }
        Some(Object::Workload(it)) => Some(it.unsettled().unwrap_or_else(|| {
            format!("is complete: it wants {} and has them, updated and available", count(it.desired as usize, "pod"))
        })),
        _ => None,
    };
    let finalizers = || list(meta.finalizers.iter().map(|name| &**name));
    let facts = [
        state,
        held_back(node),
        surging(graph, node),
        meta.deleted.map(|deadline| format!("has the deletion timestamp {deadline}")),
        (!meta.finalizers.is_empty()).then(|| format!("has the finalizer {}", finalizers())),
        meta.has_keep_label.then(|| format!("has the label {KEEP_LABEL}")),
        (node.owners.len() > 1).then(|| format!("is owned by {}", graph.list(node.owners.iter().copied()))),
    ];
    facts.into_iter().flatten().map(move |fact| format!("{name} {fact}"))
}

/// A Deployment's own counts leave out the pod that a surge has moved.
fn surging(graph: &Graph, node: &Node) -> Option<String> {
    let Object::Workload(_) = node.object()? else { return None };
    let is_moved = |id: &&Id| matches!(graph.nodes[**id].object(), Some(Object::Pod(pod)) if pod.is_moved());
    let pod = graph.reference(*node.dependents.iter().find(is_moved)?);
    Some(format!("is in a surge, and does not count {pod}, which runs until its replacement is available"))
}

/// What in a workload's strategy keeps pods on an old revision.
fn held_back(node: &Node) -> Option<String> {
    let Object::Workload(workload) = node.object()? else { return None };
    if workload.on_delete {
        return Some("has the OnDelete strategy, so a pod takes a new template only when someone deletes it".into());
    }
    let partition = workload.revisions.as_ref()?.partition;
    (partition > 0).then(|| format!("has partition {partition}, so the pods below that keep their revision"))
}

impl Node {
    fn digest(&self) -> Option<&Template> {
        match self.object()? {
            Object::Workload(workload) => workload.template.as_ref(),
            Object::ReplicaSet(set) => set.template.as_ref(),
            _ => None,
        }
    }
}

impl Graph {
    /// Those of the workload that `id` is or belongs to, by which overrides select it.
    pub(super) fn workload_labels(&self, id: Id) -> Option<&Labels> {
        self.chain(id).into_iter().find_map(|id| match self.nodes[id].object()? {
            Object::Workload(workload) => Some(&workload.meta.labels),
            _ => None,
        })
    }

    /// The ReplicaSet that `id` is or belongs to, and its Deployment. For an orphan, the one with its maker's name.
    pub fn compared(&self, id: Id) -> Option<[(Kind, Id); 2]> {
        let is_pod = self.nodes[id].record.of.is(Kind::Pod);
        let set = if is_pod { self.nodes[id].controller()? } else { id };
        let node = &self.nodes[set];
        let Object::ReplicaSet(object) = node.object()? else { return None };
        let deployment = node.controller().or_else(|| {
            let key = (node.record.namespace.clone(), Type::from(Kind::Deployment), object.maker()?.into());
            self.by_key.get(&key).copied()
        })?;
        let usable = self.nodes[deployment].record.of.is(Kind::Deployment) && self.present(deployment).is_ok();
        usable.then_some([(Kind::ReplicaSet, set), (Kind::Deployment, deployment)])
    }

    /// Supplies a template that was read later. False if it is no longer the one that was judged.
    pub fn supply_template(&mut self, id: Id, template: &Value) -> bool {
        let same = self.nodes[id].digest() == Some(&Template::of(template));
        self.nodes[id].record.template = same.then(|| template.to_string().into());
        same
    }

    fn compare(&self, id: Id, standing: Option<Standing>, values: Values) -> Option<Comparison> {
        let [(_, from), (_, to)] = self.compared(id)?;
        let template = |id: Id| serde_json::from_str::<Value>(self.nodes[id].record.template.as_ref()?).ok();
        let found = if standing == Some(Standing::Current) {
            Vec::new()
        } else {
            differences(&template(from)?, &template(to)?, values)
        };
        Some(Comparison { from: self.reference(from), to: self.reference(to), differences: found })
    }
}
