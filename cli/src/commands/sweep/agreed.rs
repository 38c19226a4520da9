//! The writes that were agreed to and are not settled yet.

use std::collections::BTreeMap;

use revkeeper_guards::{Planned, Subject};
use revkeeper_policy::{
    model::{Kind, Pod},
    protocol::{Directive, Effect, Snapshot, Target, Write},
    text::Text,
};
use revkeeper_sidecar::{
    controller::Reconciled,
    writer::{NotWritten, Outcome, describe_outcome},
};

const CARRY_ON: &str = "; sweep again to carry on";

/// By the target's UID.
#[derive(Default)]
pub struct Agreed(BTreeMap<Text, AgreedWrite>);

struct AgreedWrite {
    directive: Directive,
    /// The target's resourceVersion when it was shown. `None` for a pod that follows its ReplicaSet out.
    version: Option<Text>,
    /// What to say if it is never settled.
    last: Outcome,
}

enum Fate {
    Settled(Outcome),
    /// It is tried again in the next round.
    Open(Outcome),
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

    /// What the first write that is not settled waits for.
    pub fn first_wait(&self) -> Option<String> {
        let (directive, outcome) = self.unsettled().next()?;
        Some(describe_outcome(outcome, directive).trim_end_matches(CARRY_ON).to_owned())
    }

    pub fn add(&mut self, family: &Planned, directive: &Directive) {
        let Some(subject) = family.subject(&directive.target) else { return };
        // A drain that an earlier run began is carried on to its end, like one that this run begins.
        if matches!(subject, Subject::Pod(pod) if pod.draining.is_some() && pod.meta.owners.is_empty()) {
            let in_line = |other: &&Directive| other.rule == directive.rule && other.target.kind == Kind::Pod;
            return family.plan.directives.iter().filter(in_line).for_each(|it| self.follow(it, it.target.clone()));
        }
        let (version, last) = (Some(subject.meta().resource_version.clone()), not_yet("it had not been tried"));
        self.0.insert(directive.target.uid.clone(), AgreedWrite { directive: directive.clone(), version, last });
    }

    fn follow(&mut self, lead: &Directive, target: Target) {
        let effect = Effect::Due { write: Write::EvictPod, rests_on: Vec::new() };
        let directive = Directive { target, effect, ..lead.clone() };
        self.0.insert(
            directive.target.uid.clone(),
            AgreedWrite { directive, version: None, last: not_yet("its turn had not come") },
        );
    }

    pub fn concerns(&self, snapshot: &Snapshot) -> bool {
        snapshot.members().any(|(_, meta)| self.0.contains_key(&meta.uid))
    }

    pub fn covers(&self, family: &Planned, directive: &Directive) -> bool {
        let (Some(write), Some(subject)) = (self.0.get(&directive.target.uid), family.subject(&directive.target))
        else {
            return false;
        };
        let as_shown = |version: &Text| {
            let stamps = |directive: &Directive| directive.write().is_some_and(Write::starts_rollout);
            *version == subject.meta().resource_version
                && (write.directive.action(), stamps(&write.directive)) == (directive.action(), stamps(directive))
                && !directive.begins_surge()
        };
        write.directive.rule == directive.rule && write.version.as_ref().is_none_or(as_shown)
    }

    /// Takes in what a round has done, and returns the writes that are now settled. `stop` says why nothing may be
    /// written in a namespace.
    pub fn settle(&mut self, round: &[Reconciled], stop: impl Fn(&str) -> Option<String>) -> Vec<(Directive, Outcome)> {
        let mut attempts = BTreeMap::new();
        for Reconciled { family, outcomes, .. } in round {
            attempts.extend(
                outcomes.iter().map(|(directive, outcome)| (&directive.target.uid, (family, directive, outcome))),
            );
        }
        let mut settled = Vec::new();
        for (uid, mut write) in std::mem::take(&mut self.0) {
            let follows = write.version.is_none();
            let fate = match attempts.get(&uid).copied() {
                Some((.., outcome @ Err(NotWritten::Stale(_)))) => Fate::Open(outcome.clone()),
                Some((.., outcome @ Err(NotWritten::Changed | NotWritten::Blocked(_)))) if follows => {
                    Fate::Open(outcome.clone())
                }
                Some((family, directive, outcome)) => {
                    if outcome.is_ok() {
                        self.follow_pods_of(family, directive);
                    }
                    write.directive = directive.clone();
                    Fate::Settled(outcome.clone())
                }
                None if let Some(why) = stop(&write.directive.target.namespace) => {
                    Fate::Settled(Err(NotWritten::Withheld(why)))
                }
                None => untried(&write, round),
            };
            match fate {
                Fate::Settled(outcome) => settled.push((write.directive, outcome)),
                Fate::Open(last) => drop(self.0.insert(uid, AgreedWrite { last, ..write })),
            }
        }
        settled
    }

    fn follow_pods_of(&mut self, family: &Planned, directive: &Directive) {
        let Some(Subject::ReplicaSet(set)) = family.subject(&directive.target) else { return };
        for pod in family.pods_of(&set.meta).filter(|pod| !pod.meta.is_terminating()) {
            let (name, uid) = (pod.meta.name.clone(), pod.meta.uid.clone());
            self.follow(directive, Target { kind: Kind::Pod, name, uid, ..directive.target.clone() });
        }
    }
}

fn not_yet(why: &str) -> Outcome {
    Err(NotWritten::Withheld(format!("{why}{CARRY_ON}")))
}

/// What became of a write that this round did not try.
fn untried(write: &AgreedWrite, round: &[Reconciled]) -> Fate {
    match round.iter().find_map(|reconciled| Some((reconciled, reconciled.family.subject(&write.directive.target)?))) {
        None => Fate::Settled(Err(NotWritten::Gone)),
        Some((_, subject)) if subject.meta().is_terminating() => Fate::Settled(Err(NotWritten::Gone)),
        Some((reconciled, Subject::Pod(pod))) if write.version.is_none() => in_line(reconciled, &write.directive, pod),
        Some(_) => Fate::Settled(Err(NotWritten::Changed)),
    }
}

/// Settles a pod that follows its ReplicaSet, or says why it is still to go.
fn in_line(Reconciled { family, outcomes, .. }: &Reconciled, agreed: &Directive, pod: &Pod) -> Fate {
    if outcomes.iter().any(|(_, outcome)| matches!(outcome, Err(NotWritten::Failed(_) | NotWritten::Withheld(_)))) {
        return Fate::Settled(not_yet("the pod before it could not be removed"));
    }
    let waits = |directive: &&Directive| directive.rule == agreed.rule && directive.target.uid == pod.meta.uid;
    if let Some(directive) = family.plan.directives.iter().find(waits) {
        return Fate::Open(not_yet(&directive.reason()));
    }
    // Pods are listed before ReplicaSets, so it may still name one that has gone since.
    let is_held =
        pod.meta.controller().is_some() && family.controller_of(&pod.meta).is_none_or(|(_, set)| set.is_terminating());
    if is_held && pod.draining.is_some() {
        Fate::Open(not_yet("the garbage collector had not released it"))
    } else {
        Fate::Settled(Err(NotWritten::Changed))
    }
}
