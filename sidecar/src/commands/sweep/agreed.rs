//! The writes that were agreed to and are not settled yet.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use revkeeper_policy::{
    model::{Kind, Pod, Text},
    plan::{Action, Directive, Patch, Target},
};

use crate::{
    cluster::Scope,
    evaluation::{Evaluated, Subject},
    writer::{Outcome, Writer},
};

const FAMILIES_AT_ONCE: usize = 16;
/// Above this many, one pass over everything is cheaper than one for each namespace.
const MOST_NAMESPACES: usize = 20;

/// By the target's UID.
#[derive(Default)]
pub struct Agreed(BTreeMap<Text, Write>);

struct Write {
    directive: Directive,
    /// The target's resourceVersion when it was shown. `None` for a pod that follows its ReplicaSet out.
    version: Option<Text>,
    /// What to say if it is never settled.
    last: Outcome,
}

impl Agreed {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn follows_pods(&self) -> bool {
        self.0.values().any(|write| write.version.is_none())
    }

    pub fn unsettled(&self) -> impl Iterator<Item = (&Directive, &Outcome)> {
        self.0.values().map(|write| (&write.directive, &write.last))
    }

    pub fn add(&mut self, family: &Evaluated, directive: &Directive) {
        let Some(subject) = family.subject(&directive.target) else { return };
        // A drain that an earlier run began is carried on to its end, like one that this run begins.
        if matches!(subject, Subject::Pod(pod) if pod.draining.is_some() && pod.meta.owners.is_empty()) {
            let in_line = |other: &&Directive| other.rule == directive.rule && other.target.kind == Kind::Pod;
            return family.plan.directives.iter().filter(in_line).for_each(|it| self.follow(it, it.target.clone()));
        }
        let (version, last) = (Some(subject.meta().resource_version.clone()), Outcome::Changed);
        self.0.insert(directive.target.uid.clone(), Write { directive: directive.clone(), version, last });
    }

    fn follow(&mut self, lead: &Directive, target: Target) {
        let directive = Directive { action: Action::Evict, target, drain: None, ..lead.clone() };
        self.0.insert(
            directive.target.uid.clone(),
            Write { directive, version: None, last: not_yet("its turn had not come") },
        );
    }

    pub fn concerns(&self, family: &Evaluated) -> bool {
        let snapshot = &family.snapshot;
        let mut members = (snapshot.workload.iter().map(|workload| &workload.meta))
            .chain(snapshot.replica_sets.iter().map(|set| &set.meta))
            .chain(snapshot.pods.iter().map(|pod| &pod.meta));
        members.any(|meta| self.0.contains_key(&meta.uid))
    }

    /// What has to be read again, out of `all`.
    pub fn scopes(&self, all: &[Scope]) -> Vec<Scope> {
        let scopes: BTreeSet<Scope> =
            self.0.values().map(|write| Some(write.directive.target.namespace.clone())).collect();
        if scopes.len() > MOST_NAMESPACES { all.to_vec() } else { scopes.into_iter().collect() }
    }

    fn covers(&self, family: &Evaluated, directive: &Directive) -> bool {
        let (Some(write), Some(subject)) = (self.0.get(&directive.target.uid), family.subject(&directive.target))
        else {
            return false;
        };
        let as_shown = |version: &Text| {
            let stamps = |directive: &Directive| directive.patch.as_ref().is_some_and(Patch::starts_rollout);
            *version == subject.meta().resource_version
                && (write.directive.action, stamps(&write.directive)) == (directive.action, stamps(directive))
        };
        write.directive.rule == directive.rule && write.version.as_ref().is_none_or(as_shown)
    }

    /// Makes the writes that are due, and returns those that are now settled.
    pub async fn round(&mut self, writer: &Writer, families: &[Evaluated]) -> Vec<(Directive, Outcome)> {
        let this = &*self;
        let attempts = families.iter().map(|family| async move {
            let wanted = family.writes().filter(|directive| this.covers(family, directive));
            let outcomes = writer.carry_out(family, wanted, &|| Ok(())).await;
            outcomes.into_iter().map(move |(directive, outcome)| (&directive.target.uid, (family, directive, outcome)))
        });
        let attempts: Vec<_> = futures::stream::iter(attempts).buffer_unordered(FAMILIES_AT_ONCE).collect().await;
        let attempts: BTreeMap<_, _> = attempts.into_iter().flatten().collect();

        let mut settled = Vec::new();
        for (uid, mut write) in std::mem::take(&mut self.0) {
            let follows = write.version.is_none();
            let outcome = match attempts.get(&uid) {
                Some((.., outcome @ Outcome::Stale(_))) => Err(outcome.clone()),
                Some((.., outcome @ (Outcome::Changed | Outcome::Blocked(_)))) if follows => Err(outcome.clone()),
                Some((family, directive, outcome)) => {
                    if matches!(outcome, Outcome::Done) {
                        self.follow_pods_of(family, directive);
                    }
                    write.directive = (*directive).clone();
                    Ok(outcome.clone())
                }
                None => {
                    match families.iter().find_map(|family| Some((family, family.subject(&write.directive.target)?))) {
                        Some((_, subject)) if subject.meta().is_terminating() => Ok(Outcome::Gone),
                        Some((family, Subject::Pod(pod))) if follows => {
                            let ahead = family.writes().filter_map(|it| attempts.get(&it.target.uid));
                            in_line(family, &write.directive, pod, ahead.map(|(.., outcome)| outcome))
                        }
                        Some(_) => Ok(Outcome::Changed),
                        None => Ok(Outcome::Gone),
                    }
                }
            };
            match outcome {
                Ok(outcome) => settled.push((write.directive, outcome)),
                Err(last) => drop(self.0.insert(uid, Write { last, ..write })),
            }
        }
        settled
    }

    fn follow_pods_of(&mut self, family: &Evaluated, directive: &Directive) {
        let Some(Subject::ReplicaSet(set)) = family.subject(&directive.target) else { return };
        for pod in family.pods_of(&set.meta).filter(|pod| !pod.meta.is_terminating()) {
            let (name, uid) = (pod.meta.name.clone(), pod.meta.uid.clone());
            self.follow(directive, Target { kind: Kind::Pod, name, uid, ..directive.target.clone() });
        }
    }
}

fn not_yet(why: &str) -> Outcome {
    Outcome::Withheld(format!("{why}; sweep again to carry on"))
}

/// Settles a pod that follows its ReplicaSet and was not tried in this round, or says why it is still to go.
fn in_line<'a>(
    family: &Evaluated,
    agreed: &Directive,
    pod: &Pod,
    mut ahead: impl Iterator<Item = &'a Outcome>,
) -> Result<Outcome, Outcome> {
    if ahead.any(|outcome| matches!(outcome, Outcome::Failed(_) | Outcome::Withheld(_))) {
        return Ok(not_yet("the pod before it could not be removed"));
    }
    let waits = |directive: &&Directive| directive.rule == agreed.rule && directive.target.uid == pod.meta.uid;
    if let Some(directive) = family.plan.directives.iter().find(waits) {
        return Err(not_yet(&directive.reason));
    }
    // Pods are listed before ReplicaSets, so it may still name one that has gone since.
    let is_held =
        pod.meta.controller().is_some() && family.controller_of(&pod.meta).is_none_or(|(_, set)| set.is_terminating());
    if is_held && pod.draining.is_some() {
        Err(not_yet("the garbage collector had not released it"))
    } else {
        Ok(Outcome::Changed)
    }
}
