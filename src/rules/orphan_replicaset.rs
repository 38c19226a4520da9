//! `orphan-replicaset`: a ReplicaSet whose Deployment was deleted from over it, and that none would adopt.
//!
//! Its pods may be all that serves, so by default it goes only once a successor has taken over. Then it is drained.
//! Evicting first would only make it start more old pods, and scaling it down would ignore disruption budgets. So
//! the ReplicaSet is deleted without its pods, each annotated with where it came from, and they are evicted in turn.
//! The annotation is all the state there is: any process can carry a drain on, and the successor is checked anew
//! before each pod.

use std::collections::BTreeMap;

use super::Check;
use crate::{
    family::{Family, Member, Set, Standing},
    model::{Labels, Pod, ReplicaSet, Service, Workload},
    pass::{Finding, Pass},
    protocol::{Coverage, Premise, Severity, Snapshot, Write, WriteKind},
    settings::{Key, Mode, Rule},
    text::{count, list},
};

const AFTER: Key = Key::minutes("after", 60).about("From when the state was first observed.");
const REQUIRE_SUCCESSOR: Key =
    Key::flag("requireSuccessor", true).about("Act only once a Deployment of its old name has taken over.");

pub static RULE: Rule = Rule {
    name: "orphan-replicaset",
    finds: "ReplicaSets that a Deployment made and that nothing controls, and the pods drained from them",
    details: "`orphaned` for 1h, and no Deployment would adopt it. Names the Services that still send it traffic. \
        See [draining](#draining-an-orphan).",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[AFTER, REQUIRE_SUCCESSOR],
    writes: &[WriteKind::DeleteReplicaSet, WriteKind::DrainReplicaSet, WriteKind::EvictPod, WriteKind::DeletePod],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    for set in family.with(Standing::Orphaned).filter(|set| !set.meta.is_terminating()) {
        remove(family.snapshot, set, pass);
    }
    drain(family, pass);
}

fn remove(snapshot: &Snapshot, set: &Set<'_>, pass: &mut Pass<'_>) {
    let mut workloads = snapshot.neighbours.workloads.iter().filter(|workload| !workload.meta.is_terminating());
    if let Some(adopter) = workloads.find(|workload| workload.selector.matches(&set.meta.labels)) {
        return pass.keep(set.member(), format!("Deployment {} would adopt it", adopter.meta.name));
    }
    if let Some(reason) = set.keep_label_reason() {
        return pass.keep(set.member(), reason);
    }
    let live = set.live().count();
    let duty = Duty {
        maker: set.maker(),
        pods: set.desired.max(set.total).max(live.try_into().unwrap_or(u32::MAX)),
        services: services(snapshot, set.live().map(|pod| &pod.meta.labels).chain([&set.pod_labels])),
    };
    let traffic = match duty.services.as_deref() {
        Some(services @ [_, ..]) if duty.pods > 0 => {
            format!(" that Service {} still sends traffic to", list(services.iter().map(|service| &*service.meta.name)))
        }
        _ => String::new(),
    };
    let found =
        format!("no Deployment owns or would adopt it, and it has {}{traffic}", count(duty.pods as usize, "pod"));
    let due = pass.after_first_observed(&set.meta.uid, "", pass.settings.wait(AFTER));

    let obstacle = match set.meta.owners.first() {
        Some(owner) => Some(format!("{owner} owns it")),
        None => duty.unfilled(snapshot, pass),
    };
    if let Some(obstacle) = obstacle {
        pass.add(Finding::new(set.member(), format!("{found}; it stays because {obstacle}")).due(due));
        return;
    }
    let draining = if live > 0 { "; its pods leave by eviction, one at a time" } else { "" };
    let write = match duty.pods {
        0 => Write::DeleteReplicaSet,
        pods => Write::DrainReplicaSet { origin: format!("{}/{pods}", set.meta.name).into() },
    };
    let finding = Finding::new(set.member(), format!("{found}{draining}")).due(due).write(write);
    pass.add(finding.resting_on(duty.premise(snapshot, pass)));
}

/// The name and size of the deleted ReplicaSet that this ownerless pod is being drained from.
/// The annotation means nothing while that ReplicaSet lives, or when another would adopt the pod.
/// Nor does it beside a live ReplicaSet of the pod's template: that had adopted the pod, until someone relabelled it.
pub fn draining<'a>(pod: &'a Pod, snapshot: &Snapshot) -> Option<(&'a str, u32)> {
    let (name, pods) = pod.drained_from()?;
    let claims = |set: &ReplicaSet| {
        *set.meta.name == *name || set.selector.matches(&pod.meta.labels) || set.is_owned_with_hash_of(pod)
    };
    let mut sets = snapshot.replica_sets.iter().chain(&snapshot.neighbours.replica_sets);
    let claimed = sets.any(|set| !set.meta.is_terminating() && claims(set));
    (!claimed && pod.meta.owners.is_empty()).then_some((name, pods))
}

fn drain(family: &Family<'_>, pass: &mut Pass<'_>) {
    let snapshot = family.snapshot;
    // The garbage collector releases the pods one by one. Until it is through, the first by name may be yet to come.
    let unreleased =
        snapshot.pods.iter().find(|pod| pod.is_live() && pod.draining.is_some() && pod.meta.controller().is_some());
    let mut leaving = snapshot.pods.iter().find(|pod| pod.meta.is_terminating() && !pod.is_dead());
    let mut pods: Vec<_> = family
        .other_pods_with(Standing::Orphaned)
        .filter_map(|(pod, _)| Some((pod, draining(pod, snapshot)?)))
        .collect();
    // By name alone, so that two processes, or one with a lagging watch, pick the same pod.
    pods.sort_by_key(|&(pod, _)| &pod.meta.name);

    for (pod, (from, size)) in pods {
        if pod.meta.is_terminating() {
            continue;
        }
        if let Some(reason) = Member::from(pod).keep_label_reason() {
            pass.keep(pod.into(), reason);
            continue;
        }
        let found = format!("left by orphaned ReplicaSet {from}, which was deleted");
        let duty = Duty { maker: pod.drained_maker(), pods: size, services: services(snapshot, [&pod.meta.labels]) };
        if pod.is_dead() {
            pass.add(Finding::new(pod, found).write(Write::DeletePod));
        } else if let Some(obstacle) = duty.unfilled(snapshot, pass) {
            pass.add(Finding::new(pod, format!("{found}; it stays because {obstacle}")));
        } else if let Some(owned) = unreleased {
            let reason = format!("{found}; it waits for the garbage collector to release {}", owned.meta.name);
            pass.add(Finding::new(pod, reason));
        } else if let Some(first) = leaving {
            pass.add(Finding::new(pod, format!("{found}; its turn comes after {}", first.meta.name)));
        } else {
            pass.add(Finding::new(pod, found).write(Write::EvictPod).resting_on(duty.premise(snapshot, pass)));
            leaving = Some(pod);
        }
    }
}

fn services<'a>(snapshot: &'a Snapshot, pods: impl IntoIterator<Item = &'a Labels>) -> Option<Vec<&'a Service>> {
    let pods: Vec<&Labels> = pods.into_iter().collect();
    let services = snapshot.neighbours.services.as_ref()?;
    Some(services.iter().filter(|service| pods.iter().any(|labels| service.selects(labels))).collect())
}

/// The pods of each other orphan that has the same successor. One whose drain is just starting is in both lists.
fn other_orphans(snapshot: &Snapshot) -> BTreeMap<&str, u32> {
    let others = snapshot.neighbours.orphans.iter().chain(&snapshot.neighbours.drains);
    others.map(|orphan| (&*orphan.name, orphan.pods)).collect()
}

/// What the orphan does, which a successor has to take over.
struct Duty<'a> {
    maker: Option<&'a str>,
    pods: u32,
    services: Option<Vec<&'a Service>>,
}

impl Duty<'_> {
    fn successor<'s>(&self, snapshot: &'s Snapshot) -> Option<&'s Workload> {
        let mut workloads = snapshot.neighbours.workloads.iter();
        workloads.find(|workload| Some(&*workload.meta.name) == self.maker && !workload.meta.is_terminating())
    }

    /// Each of the successor's pods stands in for one old pod, not for one of every orphan.
    fn pods_needed(&self, snapshot: &Snapshot) -> u32 {
        if self.pods == 0 {
            return 0;
        }
        other_orphans(snapshot).into_values().fold(self.pods, u32::saturating_add)
    }

    /// The successor's status freezes with the controller manager, so its pods have to be counted.
    fn premise(&self, snapshot: &Snapshot, pass: &Pass<'_>) -> Option<Premise> {
        if !pass.settings.flag(REQUIRE_SUCCESSOR) {
            return None;
        }
        let successor = self.successor(snapshot)?;
        let of = snapshot.target(successor.kind, &successor.meta);
        Some(Premise::AtLeastReady { of, pods: self.pods_needed(snapshot) })
    }

    /// What is missing before the orphan can go.
    fn unfilled(&self, snapshot: &Snapshot, pass: &Pass<'_>) -> Option<String> {
        if !pass.settings.flag(REQUIRE_SUCCESSOR) {
            return None;
        }
        if snapshot.coverage == Coverage::Lineage {
            return Some("only the sidecar can tell whether it has a successor".into());
        }
        let Some(name) = self.maker else {
            return Some("its name does not show which Deployment made it".into());
        };
        let Some(successor) = self.successor(snapshot) else {
            return Some(format!("there is no Deployment {name} to take over"));
        };
        let available = successor.available.min(successor.desired);
        if !successor.observed || available < self.pods {
            return Some(format!("Deployment {name} has {available} of the {} pods needed to take over", self.pods));
        }
        let needed = self.pods_needed(snapshot);
        if available < needed {
            return Some(format!(
                "Deployment {name} has {available} of the {needed} pods needed to take over from both it and {}; \
                 scale it up, or remove one of them yourself",
                list(other_orphans(snapshot).into_keys()),
            ));
        }
        // Until the rollout is over, the available pods may not be the ones with the template's labels.
        if self.pods > 0 && successor.updated < successor.total {
            return Some(format!("Deployment {name} is in the middle of a rollout"));
        }
        let Some(services) = &self.services else {
            return Some("the namespace's Services could not be read".into());
        };
        let stranded = services.iter().find(|service| !service.selects(&successor.pod_labels))?;
        Some(format!("Deployment {name} is not behind Service {}", stranded.meta.name))
    }
}
