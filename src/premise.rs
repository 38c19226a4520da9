//! What a write rests on.
//!
//! A snapshot comes from watches, and any watch can lag without knowing it. So each directive lists the facts that
//! made it right, and the sidecar confirms them with live reads just before it writes. It needs to know no rule for
//! that. Every write also rests on its own target being unchanged, which is not listed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    model::{Kind, Meta, OwnerRef, Text},
    plan::{Action, Target},
    snapshot::Snapshot,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "that", rename_all = "camelCase")]
pub enum Premise {
    /// This object is as the snapshot has it. In a workload, only what a rule reads counts.
    Unchanged { object: Target },
    /// This owner is still the same object, and has no keep label. Anything else about it may have changed.
    NotKept { object: Target },
    /// This owner does not exist.
    Absent { owner: OwnerRef },
    /// This workload's pods that are ready in the snapshot have been ever since, apart from those that the plan removes.
    StillReady { of: Target },
    /// This workload, which is one of the snapshot's neighbours, has at least so many ready pods.
    AtLeastReady { of: Target, pods: u32 },
    /// This ReplicaSet has no pods but those in the snapshot, and they are unchanged.
    NoOtherPods { of: Target },
    /// Nothing has become an adopter, a successor or a Service of the family's orphans, or stopped being one.
    NeighboursUnchanged,
    /// The ConfigMaps and Secrets whose content the snapshot has are unchanged.
    ConfigUnchanged,
    /// This workload has the same values for these labels, by which overrides select it.
    SameLabels { of: Target, keys: BTreeSet<Text> },
    /// One from a later release. It cannot be confirmed, so the write is not made.
    #[serde(other)]
    Unknown,
}

/// Works out the premises that follow from the kind of write alone, whichever rule orders it.
pub struct Implied<'a> {
    snapshot: &'a Snapshot,
    /// The objects that can be owners, by UID.
    owners: BTreeMap<&'a str, (Kind, &'a Meta)>,
}

impl<'a> Implied<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let workloads = snapshot.workload.iter().map(|workload| (workload.kind, &workload.meta));
        let sets = snapshot.replica_sets.iter().map(|set| (Kind::ReplicaSet, &set.meta));
        Self { snapshot, owners: workloads.chain(sets).map(|(kind, meta)| (&*meta.uid, (kind, meta))).collect() }
    }

    pub fn by(&self, action: Action, kind: Kind, target: &Meta) -> Vec<Premise> {
        match action {
            Action::Report => Vec::new(),
            Action::Patch if kind == Kind::Pod => self.of_owners(target),
            // Content from a lagging watch would overwrite a newer record, and then pass for a change.
            Action::Patch => vec![Premise::ConfigUnchanged],
            Action::Evict => self.of_owners(target),
            // A pod that has just been adopted or started would go with its ReplicaSet, without an eviction.
            Action::Delete if kind == Kind::ReplicaSet => {
                let mut premises = self.of_owners(target);
                premises.push(Premise::NoOtherPods { of: self.snapshot.target(kind, target) });
                premises
            }
            // Only dead pods are deleted, and no change to its owners brings one back to life. In a pod storm their
            // status changes all the time, so only the keep label counts.
            Action::Delete if self.controller_of(target).is_some() => {
                let not_kept = |(kind, owner)| Premise::NotKept { object: self.snapshot.target(kind, owner) };
                self.controllers_of(target).map(not_kept).collect()
            }
            Action::Delete => self.of_owners(target),
        }
    }

    /// A rollback or a keep label changes an owner. An orphan can be adopted, and an owner can be restored.
    fn of_owners(&self, meta: &Meta) -> Vec<Premise> {
        let mut premises = Vec::new();
        let mut top = meta;
        for (kind, owner) in self.controllers_of(meta) {
            premises.push(Premise::Unchanged { object: self.snapshot.target(kind, owner) });
            top = owner;
        }
        for owner in top.owners.iter().filter(|owner| self.snapshot.is_absent(owner)) {
            premises.push(Premise::Absent { owner: owner.clone() });
        }
        let is_workload = self.snapshot.workload.as_ref().is_some_and(|workload| workload.meta.uid == top.uid);
        if top.is_ownerless() && !is_workload {
            premises.push(Premise::NeighboursUnchanged);
        }
        premises
    }

    /// A family is two owners deep at most, and references can form a loop.
    fn controllers_of(&self, meta: &Meta) -> impl Iterator<Item = (Kind, &'a Meta)> {
        std::iter::successors(self.controller_of(meta), |(_, owner)| self.controller_of(owner)).take(2)
    }

    fn controller_of(&self, meta: &Meta) -> Option<(Kind, &'a Meta)> {
        let (kind, owner) = *self.owners.get(&*meta.controller()?.uid)?;
        meta.is_controlled_by(kind, owner).then_some((kind, owner))
    }
}
