//! What the policy made of each object.

use std::collections::HashMap;

use revkeeper_policy::{
    family::{Family, Judgement, kinds::Wanted, standing},
    model::{Labels, Object},
    protocol::{Directive, Kept, Plan, Snapshot},
    rules,
    settings::{Mode, Settings},
    text::Text,
    time::Time,
};

use super::graph::Node;

pub struct Findings {
    pub now: Time,
    pub(super) settings: Settings,
    by_uid: HashMap<Text, Finding>,
}

#[derive(Default)]
struct Finding {
    judgement: Option<Judgement>,
    revision_hash: Option<Text>,
    directives: Vec<Directive>,
    kept: Vec<Kept>,
}

impl Findings {
    /// `settings` are those that the plans are made with.
    pub fn new(now: Time, settings: Settings) -> Self {
        Self { now, settings, by_uid: HashMap::new() }
    }

    pub(super) fn mode(&self, rule: &str, namespace: &str, workload: Option<&Labels>) -> Option<Mode> {
        Some(self.settings.for_workload(rules::named(rule)?, namespace, workload).mode())
    }

    /// Takes in one family, and the plan that was given for it.
    pub fn add(&mut self, snapshot: &Snapshot, plan: Plan) {
        let family = Family::of(snapshot);
        for set in &family.sets {
            self.entry(&set.meta.uid).judgement = Some(set.judgement.clone());
            let why = format!("it takes the standing of its ReplicaSet: {}", set.judgement.why);
            for pod in &set.pods {
                self.entry(&pod.meta.uid).judgement = Some(Judgement { standing: set.standing(), why: why.clone() });
            }
        }
        self.add_revision_hashes(&family);
        for (pod, judgement) in family.other_pods {
            self.entry(&pod.meta.uid).judgement = Some(judgement);
        }
        for directive in plan.directives {
            self.entry(&directive.target.uid).directives.push(directive);
        }
        for note in plan.kept {
            self.entry(&note.target.uid).kept.push(note);
        }
    }

    /// A workload without ReplicaSets has no revision numbers in it or its pods, so its revisions go by their hashes.
    fn add_revision_hashes(&mut self, family: &Family<'_>) {
        let Some(workload) = family.snapshot.workload.as_ref().filter(|it| it.kind.controls_pods_directly()) else {
            return;
        };
        let prefix = format!("{}-", workload.meta.name);
        let hash = |revision: &str| Text::from(revision.strip_prefix(&prefix).unwrap_or(revision));
        if let Wanted::Named(wanted) = family.wanted_revision() {
            self.entry(&workload.meta.uid).revision_hash = Some(hash(wanted));
        }
        for pod in family.direct_pods() {
            self.entry(&pod.meta.uid).revision_hash = family.revision_of(pod).map(hash);
        }
    }

    pub(super) fn revision_hash(&self, node: &Node) -> Option<Text> {
        self.of(node)?.revision_hash.clone()
    }

    fn entry(&mut self, uid: &Text) -> &mut Finding {
        self.by_uid.entry(uid.clone()).or_default()
    }

    fn of(&self, node: &Node) -> Option<&Finding> {
        node.object().and_then(|object| self.by_uid.get(&object.meta().uid))
    }

    /// For ReplicaSets and pods.
    pub(super) fn judgement(&self, node: &Node) -> Option<Judgement> {
        self.of(node).and_then(|finding| finding.judgement.clone()).or_else(|| match node.object()? {
            // It is in no family, because nothing ties it to a workload.
            Object::Pod(pod) => Some(standing::of_other_pod(pod, &Snapshot::default())),
            _ => None,
        })
    }

    pub(super) fn directives(&self, node: &Node) -> &[Directive] {
        self.of(node).map_or(&[], |finding| &finding.directives)
    }

    pub(super) fn kept(&self, node: &Node) -> &[Kept] {
        self.of(node).map_or(&[], |finding| &finding.kept)
    }
}
