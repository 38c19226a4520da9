//! From a family's snapshot to a plan that can be trusted not to reach beyond that family.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail};
use revkeeper_inventory::{FamilyKey, merge, pages};
use revkeeper_policy::{
    config::{Read, State},
    model::{Kind, Meta, OwnerRef, Pod, ReplicaSet, Role, Text},
    plan::{Directive, Plan, Target},
    snapshot::{Coverage, Snapshot},
    time::Time,
    tracking::Tracking,
};

use crate::{config::Configs, evaluator::Evaluator};

/// The policy asks for what it tracks, then for what a replacement needs in order to start, and then it has all.
const MOST_ROUNDS: usize = 3;

/// What is remembered about a family between two looks. Losing it delays a write, or turns it into a finding.
#[derive(Default)]
pub struct Memory {
    first_seen: BTreeMap<Text, Time>,
    /// A UID that is gone does not come back, so one read is enough.
    absent: Vec<OwnerRef>,
    /// What the last plan read, and the next is likely to.
    reads: Vec<Read>,
    tracking: Option<Tracking>,
}

impl Memory {
    pub fn is_empty(&self) -> bool {
        self.first_seen.is_empty() && self.absent.is_empty() && self.reads.is_empty() && self.tracking.is_none()
    }

    pub fn restart_waits(&mut self) {
        self.first_seen.clear();
    }
}

/// A family, and the plan for it.
pub struct Evaluated {
    pub snapshot: Snapshot,
    pub plan: Plan,
    /// By UID: the kind, and the place in the snapshot's list of that kind.
    places: HashMap<Text, (Kind, usize)>,
    /// Whether a live read that the plan needed failed, so that it is worth trying again.
    pub incomplete: bool,
}

/// With a cluster behind it (`live`), the config that the policy asks about is read, and owners that the snapshot
/// lacks are looked up live, since a watch cannot prove absence.
pub async fn evaluate(
    evaluator: &Evaluator,
    live: Option<&Configs>,
    key: &FamilyKey,
    mut snapshot: Snapshot,
    memory: &mut Memory,
) -> Result<Evaluated> {
    let workloads = snapshot.workload.iter().map(|workload| (workload.meta.uid.clone(), (workload.kind, 0)));
    let sets = snapshot.replica_sets.iter().enumerate().map(|(at, set)| (set.meta.uid.clone(), (Kind::ReplicaSet, at)));
    let pods = snapshot.pods.iter().enumerate().map(|(at, pod)| (pod.meta.uid.clone(), (Kind::Pod, at)));
    let places = workloads.chain(sets).chain(pods).collect();
    snapshot.first_seen.clone_from(&memory.first_seen);
    snapshot.tracking.clone_from(&memory.tracking);
    let is_excluded = evaluator.excludes(&snapshot.namespace);
    let mut judged = Evaluated { snapshot, plan: Plan::default(), places, incomplete: false };

    if let Some(Configs { client, .. }) = live {
        for owner in judged.missing_owners() {
            let known = memory.absent.contains(&owner);
            match if known { Ok(true) } else { client.is_gone(&judged.snapshot.namespace, &owner).await } {
                Ok(gone) => judged.snapshot.absent.extend(gone.then_some(owner)),
                Err(error) => {
                    judged.incomplete = true;
                    tracing::warn!("cannot tell whether {owner} exists: {error}");
                }
            }
        }
        memory.absent.clone_from(&judged.snapshot.absent);
    }

    for round in 1.. {
        if let Some(live) = live {
            judged.read_config(live, key, &mut memory.reads).await;
        }
        let mut plans = Vec::new();
        for page in pages(&judged.snapshot) {
            plans.push(evaluator.plan(&page).await?);
        }
        judged.plan = merge(plans);
        if is_excluded && (judged.writes().next().is_some() || !judged.plan.reads.is_empty()) {
            bail!("the policy's plan is refused: namespace {} is in excludeNamespaces", judged.snapshot.namespace);
        }
        if live.is_none() || judged.plan.reads == memory.reads {
            break;
        }
        if round == MOST_ROUNDS {
            bail!("the policy's plan is refused: it keeps asking about other config");
        }
        if let Some(read) = judged.plan.reads.iter().find(|read| !judged.may_read(read)) {
            bail!("the policy's plan is refused: it asks about {}, which the workload does not name", read.of);
        }
        memory.reads.clone_from(&judged.plan.reads);
    }
    for directive in &judged.plan.directives {
        // One impossible directive discredits the rest.
        judged.check_guards(directive).with_context(|| {
            format!("the policy's plan is refused: it would {} {}", directive.action.name(), directive.target)
        })?;
    }

    let first_seen = |mark: &Text| memory.first_seen.get(mark).copied().unwrap_or(judged.snapshot.now);
    memory.first_seen = judged.plan.marks.iter().map(|mark| (mark.clone(), first_seen(mark))).collect();
    memory.tracking = judged.plan.tracking.take();
    Ok(judged)
}

impl Evaluated {
    /// The member's kind, its place in the snapshot's list of that kind, and its metadata.
    fn member(&self, uid: &str) -> Option<(Kind, usize, &Meta)> {
        let (kind, at) = *self.places.get(uid)?;
        let meta = match kind.role() {
            Role::Pod => &self.snapshot.pods[at].meta,
            Role::ReplicaSet => &self.snapshot.replica_sets[at].meta,
            Role::Workload => &self.snapshot.workload.as_ref()?.meta,
            Role::Service => return None,
        };
        Some((kind, at, meta))
    }

    /// The object that `target` names, if namespace, kind, name and UID all agree.
    pub fn subject(&self, target: &Target) -> Option<Subject<'_>> {
        let (kind, at, meta) = self.member(&target.uid)?;
        let agrees = kind == target.kind && meta.name == target.name && self.snapshot.namespace == target.namespace;
        if !agrees {
            return None;
        }
        match kind.role() {
            Role::Pod => Some(Subject::Pod(&self.snapshot.pods[at])),
            Role::ReplicaSet => Some(Subject::ReplicaSet(&self.snapshot.replica_sets[at])),
            Role::Workload => Some(Subject::Workload(meta)),
            Role::Service => None,
        }
    }

    /// The controller of `meta`, if that is in the snapshot.
    pub fn controller_of(&self, meta: &Meta) -> Option<(Kind, &Meta)> {
        let (kind, _, owner) = self.member(&meta.controller()?.uid)?;
        meta.is_controlled_by(kind, owner).then_some((kind, owner))
    }

    /// Its controller, and that one's. Bounded, because references can form a loop.
    pub fn owners_of<'a>(&'a self, meta: &Meta) -> impl Iterator<Item = (Kind, &'a Meta)> + use<'a> {
        std::iter::successors(self.controller_of(meta), |(_, owner)| self.controller_of(owner)).take(2)
    }

    pub fn pods_of<'a>(&'a self, set: &'a Meta) -> impl Iterator<Item = &'a Pod> {
        self.snapshot.pods.iter().filter(|pod| pod.meta.is_controlled_by(Kind::ReplicaSet, set))
    }

    /// Whether all its owners were shown to be gone, so that Kubernetes itself has condemned it.
    pub fn is_condemned(&self, meta: &Meta) -> bool {
        // A complete dump, which is never written to, vouches for the controller alone.
        let is_not_in_dump = self.snapshot.sight == Coverage::Complete && self.controller_of(meta).is_none();
        let is_gone = |owner: &OwnerRef| self.snapshot.is_absent(owner) || (is_not_in_dump && owner.is_controller());
        meta.controller().is_some() && meta.owners.iter().all(is_gone)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Directive> {
        self.plan.directives.iter().filter(|directive| directive.action.writes())
    }

    fn missing_owners(&self) -> Vec<OwnerRef> {
        let sets = self.snapshot.replica_sets.iter().map(|set| (&set.meta, Kind::Deployment));
        let pods = self.snapshot.pods.iter().map(|pod| (&pod.meta, Kind::ReplicaSet));
        let mut missing: Vec<OwnerRef> = Vec::new();
        for (meta, expected) in sets.chain(pods) {
            let named = meta.controller().is_some_and(|controller| controller.known_kind() == Some(expected));
            if named && self.controller_of(meta).is_none() {
                for owner in meta.owners.iter() {
                    if !missing.contains(owner) {
                        missing.push(owner.clone());
                    }
                }
            }
        }
        missing
    }

    async fn read_config(&mut self, live: &Configs, key: &FamilyKey, reads: &mut Vec<Read>) {
        let workload = self.snapshot.workload.as_ref().map(|workload| workload.meta.uid.clone());
        reads.retain(|read| self.may_read(read));
        self.snapshot.config = live.read(key, &workload.unwrap_or_default(), reads).await;
        let failed = |state: &State| matches!(state, State::Unreadable(_) | State::Forbidden(_));
        let mut states =
            reads.iter().filter(|read| read.content).filter_map(|read| self.snapshot.config.get(&read.of.id()));
        self.incomplete |= states.any(failed);
    }
}

/// What a directive is about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Pod(&'a Pod),
    ReplicaSet(&'a ReplicaSet),
    Workload(&'a Meta),
}

impl<'a> Subject<'a> {
    pub fn meta(self) -> &'a Meta {
        match self {
            Self::Pod(pod) => &pod.meta,
            Self::ReplicaSet(set) => &set.meta,
            Self::Workload(meta) => meta,
        }
    }
}
